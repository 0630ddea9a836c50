"""`bilateral` is within 1 of OpenCV."""

import cv2
import numpy as np
import pytest

import gcbackend as gcb

BORDERS = {
    "reflect101": cv2.BORDER_REFLECT_101,
    "reflect": cv2.BORDER_REFLECT,
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
}


def speckled(shape, dtype="uint8"):
    return np.random.default_rng(0).normal(120, 30, shape).clip(0, 255).astype(dtype)


def check(result, x, *arguments, **options):
    tolerance = 1 if x.dtype == np.uint8 else 1e-2
    expected = cv2.bilateralFilter(x, *arguments, **options)
    np.testing.assert_allclose(result.numpy(), expected.astype(float), rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("shape", "dtype", "size"),
    [
        ((30, 64), "uint8", 3),
        ((30, 37, 3), "uint8", 7),
        ((12, 32, 3), "float32", 5),
        ((5, 7, 3), "uint8", 13),
    ],
)
def test_values(gpu, shape, dtype, size):
    x = speckled(shape, dtype)
    for sigmas in (30, 2), (200, 0.8), (0, 3), (30, 0):
        check(gcb.bilateral(x, size, *sigmas), x, size, *sigmas)


@pytest.mark.parametrize("border", BORDERS)
def test_sizes_and_borders(border):
    with gcb.device("reference"):
        for shape in (20, 23), (20, 23, 3), (2, 3):
            for size in 1, 3, 9:
                x = speckled(shape)
                result = gcb.bilateral(x, size, 40, 3, border=border)
                check(result, x, size, 40, 3, borderType=BORDERS[border])


def test_planar_channels_are_weighed_together(cramped):
    x = speckled((40, 50, 3))
    result = gcb.bilateral(x.transpose(2, 0, 1), 3, 40, 2, layout="CHW")
    check(result.transpose(1, 2, 0), x, 3, 40, 2)


def test_sigmas_in_tensors_under_jit(gpu):
    x = speckled((30, 64))
    smooth = gcb.jit(lambda x, sigma: gcb.bilateral(x, 3, sigma, 2))
    for sigma in 10.0, 50.0:
        check(smooth(x, np.array(sigma)), x, 3, sigma, 2)


def test_flat_and_empty_images(gpu):
    flat = np.full((3, 4), 1e30, np.float32)
    np.testing.assert_array_equal(gcb.bilateral(flat, 3, np.inf, np.inf), flat)
    assert gcb.bilateral(flat[:0], 3, 1, 1).shape == (0, 4)


def test_bad_arguments():
    x = speckled((8, 8))
    with gcb.device("reference"):
        for size in 0, 4, 65:
            with pytest.raises(ValueError, match="odd number from 1 to 63"):
                gcb.bilateral(x, size, 1, 1)
        for sigma in -1, np.nan:
            with pytest.raises(ValueError, match="sigma_space must be 0 or more"):
                gcb.bilateral(x, 3, 1, sigma)
        with pytest.raises(ValueError, match="at most 4 channels"):
            gcb.bilateral(speckled((8, 8, 5)), 3, 1, 1)
        with pytest.raises(TypeError, match="int32"):
            gcb.bilateral(x.astype(np.int32), 3, 1, 1)
        with pytest.raises(ValueError, match="border='constant'"):
            gcb.bilateral(x, 3, 1, 1, constant=5)
