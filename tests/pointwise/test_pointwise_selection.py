"""Threshold and lookup against NumPy and OpenCV."""

import cv2
import numpy as np
import pytest
from pointwise_samples import INTEGERS, assert_same, edge_integers, every_value, random
from skimage import data

import gcbackend as gcb


def test_a_photograph_equals_opencv(device):
    image, table = data.astronaut(), random(256, "uint8")
    assert_same(gcb.threshold(image, 99.5), cv2.threshold(image, 99.5, 255, cv2.THRESH_BINARY)[1])
    assert_same(gcb.threshold(data.camera(), 40, 90), cv2.inRange(data.camera(), 40, 90))
    assert_same(gcb.lookup(image, table), cv2.LUT(image, table))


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


@pytest.mark.parametrize(
    ("dtype", "entries"),
    [("int8", "float32"), ("uint8", "int64"), ("uint16", "uint8"), ("int16", "float16")],
)
def test_a_table_starts_at_the_lowest_value(either, dtype, entries):
    x, table = every_value(dtype)[1:], random(len(every_value(dtype)), entries)
    assert_same(gcb.lookup(x, gcb.asarray(table)), table[x.astype(int) - np.iinfo(dtype).min])


def test_a_table_larger_than_a_binding(cramped):
    x, table = random(2503, "uint16"), random(65536, "uint8")
    assert_same(gcb.lookup(x, table), table[x])


def test_a_lookup_has_the_tables_quantization(either):
    table = gcb.zeros(256, "int8", quantization=gcb.Quantization(0.5, 2))
    assert gcb.lookup(np.uint8([1]), table).quantization == table.quantization
    out = gcb.empty(1, "int8", quantization=gcb.Quantization(3))
    with pytest.raises(ValueError, match="out has Quantization"):
        gcb.lookup(np.uint8([1]), table, out=out)


def test_refusals(either):
    with pytest.raises(ValueError, match=r"\(255,\).*uint8 needs \(256,\)"):
        gcb.lookup(np.uint8([1]), range(255))
    with pytest.raises(TypeError, match=r"float32.*uint8, int8, uint16 or int16"):
        gcb.lookup([1.0], range(256))
    with pytest.raises(TypeError, match="lower must be a real number"):
        gcb.threshold([1], "5")
    for reversed_bounds in lambda: gcb.threshold([1], 25, 1), lambda: gcb.kernels.Threshold(25, 1):
        with pytest.raises(ValueError, match=r"lower is 25 and upper is 1.*true_value="):
            reversed_bounds()
    with pytest.raises(ValueError, match="NaN"):
        gcb.threshold([1], 0, np.nan)
