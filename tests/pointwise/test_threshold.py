"""`threshold` against NumPy and OpenCV."""

import cv2
import numpy as np
import pytest
from pointwise_samples import INTEGERS, assert_same, edge_integers, every_value
from skimage import data

import gcbackend as gcb


def test_a_photograph_equals_opencv(device):
    image = data.astronaut()
    assert_same(gcb.threshold(image, 99.5), cv2.threshold(image, 99.5, 255, cv2.THRESH_BINARY)[1])
    assert_same(gcb.threshold(data.camera(), 40, 90), cv2.inRange(data.camera(), 40, 90))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_are_compared_exactly(either, dtype):
    x, top = edge_integers(dtype), int(np.iinfo(dtype).max)
    exact, (yes, no) = x.astype(object), np.array([7, 1], dtype)
    bounds = [-np.inf, -(2**70), -1, -0.5, 0, 3.5, top - 1, top, np.inf]
    for lower in bounds:
        result = gcb.threshold(x, lower, true_value=7, false_value=1)
        assert_same(result, np.where(exact > lower, yes, no))
        for upper in bounds[bounds.index(lower) :]:
            result = gcb.threshold(x, lower, upper, true_value=7, false_value=1)
            assert_same(result, np.where((exact >= lower) & (exact <= upper), yes, no))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_floats_are_compared_as_numpy_does(either, dtype):
    tiny = float(np.finfo(dtype).smallest_subnormal)
    bounds = [-np.inf, -2.5, -tiny, -0.0, 0.0, tiny, 0.1, np.inf]
    x = np.array([*bounds, np.nan, -np.nan, 0.1001, 0.0999, 3], dtype)
    for lower in bounds:
        assert_same(gcb.threshold(x, lower), dtype(255) * (x > dtype(lower)))
        for upper in bounds[bounds.index(lower) :]:
            inside = (x >= dtype(lower)) & (x <= dtype(upper))
            assert_same(gcb.threshold(x, lower, upper), dtype(255) * inside)


def test_the_two_values_saturate(either):
    assert_same(gcb.threshold(np.int8([-5, 5]), 0, false_value=-999), np.int8([-128, 127]))


@pytest.mark.parametrize("axis", [None, 0])
def test_a_quantised_threshold_is_in_real_values(either, axis):
    stored = every_value("uint8")[None]
    x = gcb.asarray(stored, quantization=gcb.Quantization(0.5, 100, axis))
    expected = np.where(stored > 96, 106, 100).astype(np.uint8)
    assert_same(gcb.threshold(x, -2, true_value=3), expected)


@pytest.mark.parametrize("dtype", ["uint8", "int32", "uint32"])
def test_bounds_in_tensors_are_exact_and_unchecked(either, dtype):
    x, top = edge_integers(dtype), int(np.iinfo(dtype).max)
    exact, (yes, no) = x.astype(object), np.array([255, 0], dtype)
    bounds = [-np.inf, -(2.0**31) - 0.5, -1e-300, 0.0, 3.5, top - 0.5, top, top + 0.5, np.nan]
    held = list(gcb.asarray(np.array(bounds)))
    with np.errstate(invalid="ignore"):
        for lower, low in zip(bounds, held, strict=True):
            assert_same(gcb.threshold(x, low), np.where(exact > lower, yes, no))
            for upper, high in zip(bounds, held, strict=True):
                inside = (exact >= lower) & (exact <= upper)
                assert_same(gcb.threshold(x, low, high), np.where(inside, yes, no))


def test_each_number_may_be_in_its_own_tensor(device):
    numbers = np.float64(0.1), np.int64(2), np.uint8([9]), np.float16([[-1]])
    lower, upper, yes, no = map(gcb.asarray, numbers)
    x = np.float32([0.0999, 0.1, 2, 2.001, np.nan])
    result = gcb.threshold(x, lower, upper, true_value=yes, false_value=no)
    assert_same(result, np.float32([-1, 9, 9, -1, -1]))


def test_refusals(either):
    with pytest.raises(TypeError, match="lower must be a real number"):
        gcb.threshold([1], "5")
    for reversed_bounds in lambda: gcb.threshold([1], 25, 1), lambda: gcb.kernels.Threshold(25, 1):
        with pytest.raises(ValueError, match=r"lower is 25 and upper is 1.*true_value="):
            reversed_bounds()
    with pytest.raises(ValueError, match="NaN"):
        gcb.threshold([1], 0, np.nan)
