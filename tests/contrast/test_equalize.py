"""`equalize` and `clahe` have OpenCV's values exactly."""

import cv2
import numpy as np
import pytest

import gcbackend as gcb


def murky(shape, seed=0):
    """A slope with noise, so that tiles differ and their histograms have peaks."""
    noise = np.random.default_rng(seed).normal(0, 9, shape)
    return (noise + np.linspace(60, 150, noise.size).reshape(shape)).astype(np.uint8)


def opencv_clahe(x, clip_limit=40.0, tiles=(8, 8)):
    return cv2.createCLAHE(float(clip_limit), tiles[::-1]).apply(np.ascontiguousarray(x))


def each_plane(function, x):
    """Of an NHWC array."""
    return np.array([[function(plane) for plane in xs] for xs in np.moveaxis(x, 3, 1)]).transpose(
        0, 2, 3, 1
    )


def test_equalize(device):
    ends = np.full((48, 64), 255, np.uint8)
    ends[7, 7] = 0
    for x in murky((48, 64)), np.full((48, 64), 77, np.uint8), ends, murky((48, 64)) // 64 + 9:
        np.testing.assert_array_equal(gcb.equalize(x), cv2.equalizeHist(x))


def test_clahe(device):
    for x in murky((96, 192)), murky((96, 176)), np.full((96, 192), 77, np.uint8):
        for limit in 40.0, 2.3, 0.01, 0, -1:
            np.testing.assert_array_equal(
                gcb.clahe(x, limit, (2, 3)), opencv_clahe(x, limit, (2, 3))
            )


def test_any_shape_and_tiles():
    rng = np.random.default_rng(1)
    with gcb.device("reference"):
        for seed in range(60):
            x, tiles = murky(rng.integers(1, 70, 2), seed), tuple(rng.integers(1, 12, 2).tolist())
            limit = rng.choice([0.5, 3, 40])
            np.testing.assert_array_equal(gcb.clahe(x, limit, tiles), opencv_clahe(x, limit, tiles))
            np.testing.assert_array_equal(gcb.equalize(x), cv2.equalizeHist(x))


def test_tiles_smaller_than_their_padding(gpu):
    for shape in (3, 5), (1, 1), (10, 9):
        np.testing.assert_array_equal(gcb.clahe(murky(shape)), opencv_clahe(murky(shape)))


def test_the_limit_is_rounded_as_float64_rounds_it(gpu):
    x = murky((40, 128))
    # Times 10, a tile's even share, most of these are whole only once the product is rounded.
    for limit in 0.3, 0.7, 2.3, 1.9, np.nextafter(0.3, 0), np.nextafter(2.0, 0), 1e-300, 1e8:
        expected = opencv_clahe(x, limit, (1, 2))
        np.testing.assert_array_equal(gcb.clahe(x, limit, (1, 2)), expected)
    np.testing.assert_array_equal(gcb.clahe(x, np.inf, (1, 2)), opencv_clahe(x, 0, (1, 2)))
    for limit in np.float32([5, 2.3]), np.uint8([5, 3]):
        result = gcb.clahe(x, gcb.asarray(limit)[1], (1, 2))
        np.testing.assert_array_equal(result, opencv_clahe(x, limit[1], (1, 2)))


def test_batches_and_channels():
    x = murky((2, 21, 30, 3))
    expected = each_plane(opencv_clahe, x)
    with gcb.device("reference"):
        np.testing.assert_array_equal(gcb.clahe(x), expected)
        planar = gcb.clahe(x.transpose(0, 3, 1, 2), layout="NCHW")
        np.testing.assert_array_equal(planar, expected.transpose(0, 3, 1, 2))
        np.testing.assert_array_equal(gcb.equalize(x), each_plane(cv2.equalizeHist, x))


def test_in_bands(cramped):
    x = murky((2, 13, 11, 2))
    expected = each_plane(lambda plane: opencv_clahe(plane, 2, (5, 4)), x)
    np.testing.assert_array_equal(gcb.clahe(x, 2, (5, 4)), expected)


def test_views_in_place_and_under_jit(gpu):
    x = murky((50, 80))
    expected, image = x.copy(), gcb.asarray(x)
    expected[1:49, 3:67] = opencv_clahe(cv2.equalizeHist(x[1:49, 3:67]), 2, (1, 2))

    @gcb.jit
    def enhance(crop, limit):
        gcb.clahe(gcb.equalize(crop), limit, (1, 2), out=crop)

    enhance(image[1:49, 3:67], np.array(2.0))
    np.testing.assert_array_equal(image, expected)


@pytest.mark.parametrize("function", [gcb.equalize, gcb.clahe])
def test_empty_images(any_spec, function):
    with gcb.device(any_spec):
        for shape in (0, 8), (8, 0), (0, 8, 8, 3), (8, 8, 0):
            assert function(np.zeros(shape, np.uint8)).numpy().shape == shape


def test_bad_arguments():
    x = murky((16, 16))
    with gcb.device("reference"):
        with pytest.raises(TypeError, match="takes uint8"):
            gcb.equalize(x.astype(np.uint16))
        with pytest.raises(ValueError, match="2 to 4 axes"):
            gcb.equalize(x[0])
        scaled = gcb.asarray(x, quantization=gcb.Quantization(0.5, 0))
        for source, out in (scaled, None), (x, scaled):
            with pytest.raises(TypeError, match="quantised"):
                gcb.equalize(source, out=out)
        with pytest.raises(ValueError, match="NaN"):
            gcb.clahe(x, np.nan)
        for tiles in 0, (8, 257), (2, 2, 2), ():
            with pytest.raises(ValueError, match="from 1 to 256"):
                gcb.clahe(x, tiles=tiles)
