"""`otsu` finds OpenCV's threshold, and settles ties exactly."""

import cv2
import numpy as np
import pytest

import gcbackend as gcb


def two_peaks(dtype, seed):
    rng, top = np.random.default_rng(seed), np.iinfo(dtype).max
    peaks = rng.choice(rng.uniform(0, top, 2), (40, 64), p=[0.3, 0.7])
    return rng.normal(peaks, top / 16).clip(0, top).astype(dtype)


def opencv_otsu(x):
    return cv2.threshold(x, 0, 1, cv2.THRESH_OTSU)[0]


def test_bytes(device):
    images = [two_peaks("uint8", seed) for seed in range(3)]
    for x in *images, np.full((40, 64), 9, np.uint8), 255 - images[0] % 2, images[0] % 2:
        result = gcb.otsu(x)
        assert (result.shape, result.dtype, result.numpy()) == ((), np.uint8, opencv_otsu(x))
    assert gcb.otsu(np.zeros((0, 3), np.uint8)).numpy() == 0


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_the_first_of_equal_variances_wins(any_spec, dtype):
    top = np.iinfo(dtype).max
    # Either side of the middle value gives the same variance, until one element moves.
    x = np.repeat(np.array([1, top // 2, top - 2], dtype), [1000, 560, 1000])
    with gcb.device(any_spec):
        assert gcb.otsu(x).numpy() == 1
        x[-1] += 1
        assert gcb.otsu(x).numpy() == top // 2


def test_where_registers_are_few(gpu_spec):
    x = two_peaks("uint16", 4)
    with gcb.device(gpu_spec, tuning="videocore"):
        assert gcb.otsu(x).numpy() == opencv_otsu(x)


def test_a_lone_value_among_millions_is_no_class(gpu):
    x = np.full((2049, 4096), 3, np.uint8)
    x[0, 0] = 200
    image = gcb.asarray(x)
    assert gcb.otsu(image).numpy() == opencv_otsu(x) == 0
    assert gcb.otsu(image[:2048]).numpy() == opencv_otsu(x[:2048]) == 3


def test_views_past_a_binding(cramped):
    x, out = two_peaks("uint16", 5), gcb.asarray(np.uint16([7, 7, 7]))
    gcb.otsu(gcb.asarray(x)[::-1], out=out[1])
    assert out.numpy().tolist() == [7, opencv_otsu(x), 7]


def test_as_a_threshold_under_jit(gpu):
    x = two_peaks("uint8", 6)
    binarize = gcb.jit(lambda x: gcb.threshold(x, gcb.otsu(x)))
    np.testing.assert_array_equal(binarize(x), cv2.threshold(x, 0, 255, cv2.THRESH_OTSU)[1])


def test_other_dtypes_are_refused():
    with gcb.device("reference"), pytest.raises(TypeError, match="uint8 or uint16"):
        gcb.otsu(np.zeros(4, np.float32))
