"""Arithmetic against Python's integers and NumPy's floats, with NumPy's broadcasting."""

import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from pointwise_samples import FLOATS, INTEGERS, assert_same, edge_integers, fitted, random

import gcbackend as gcb

ORACLES = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "absdiff": lambda x, y: abs(x - y),
}


def all_pairs(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_saturate_exactly(either, name, dtype):
    x, y = all_pairs(np.concatenate([edge_integers(dtype), random(20, dtype)]))
    exact = ORACLES[name](x.astype(object), y.astype(object))
    assert_same(getattr(gcb, name)(x, y), fitted(exact, dtype))


@pytest.mark.parametrize("name", ["add", "subtract", "multiply"])
@pytest.mark.parametrize("dtype", ["int16", "uint32"])
def test_integers_wrap(either, name, dtype):
    x, y = all_pairs(edge_integers(dtype))
    assert_same(getattr(gcb, name)(x, y, saturate=False), ORACLES[name](x, y))


@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize("dtype", FLOATS)
def test_floats_equal_numpy(either, name, dtype):
    x, y = random(4099, dtype, seed=1), random(4099, dtype, seed=2)
    assert_same(getattr(gcb, name)(x, y), ORACLES[name](x, y))


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        ((5, 16), (16,), "int32"),
        ((5, 16), (5, 1), "uint8"),
        ((7, 9, 3), (3,), "uint8"),
        ((2, 3, 5, 7), (3, 1, 1), "int16"),
        ((37, 1), (1, 41), "int32"),
        ((3, 1031), (1031,), "uint8"),
        ((3, 1), (3, 1031), "int16"),
        ((2, 1) * 4, (1, 3) * 4, "int32"),
        ((), (9,), "int32"),
        ((), (), "int32"),
        ((0, 3), (1,), "int32"),
    ],
)
def test_broadcasting(device, first, second, dtype):
    x, y = random(first, dtype, seed=1), random(second, dtype, seed=2)
    assert_same(gcb.subtract(x, y), fitted(x.astype(object) - y.astype(object), dtype))


@settings(max_examples=12)
@given(mutually_broadcastable_shapes(num_shapes=2, min_dims=1, max_dims=4, max_side=13))
def test_any_broadcast_in_small_bindings(cramped, shapes):
    x, y = (random(shape, "float32", seed) for seed, shape in enumerate(shapes.input_shapes))
    assert_same(gcb.subtract(x, y), x - y)


def test_a_broadcast_row_longer_than_a_binding(cramped):
    x, y = random((3, 5003), "uint8"), random(5003, "uint8", seed=1)
    assert_same(gcb.add(x, y, saturate=False), x + y)


def test_a_scalar_takes_the_tensors_dtype(either):
    x = np.array([0, 100, 250], np.uint8)
    for ten in 10, np.int64(10), np.array(10):
        assert_same(gcb.add(x, ten), np.uint8([10, 110, 255]))
    assert_same(gcb.subtract(120, x), np.uint8([120, 20, 0]))
    assert_same(gcb.add(100, np.uint8(200)), np.uint8(255))
    halves = random(50, "float16")
    assert_same(gcb.multiply(halves, 0.1), halves * np.float16(0.1))


def test_a_float_with_an_integer_tensor_gives_float32(either):
    x = np.array([0, 100, 250], np.uint8)
    assert_same(gcb.multiply(x, 2), np.uint8([0, 200, 255]))
    assert_same(gcb.multiply(x, 2.0), np.float32([0, 200, 500]))
    assert_same(gcb.add(1, 2.5), np.float32(3.5))


@pytest.mark.parametrize("name", ORACLES)
def test_quantised_operands_round_as_float32_does(either, name):
    first, second = all_pairs(np.arange(256, dtype=np.uint8))
    x = gcb.asarray(first, quantization=gcb.Quantization(0.1, 7))
    y = gcb.asarray(second, quantization=gcb.Quantization(0.3, 128))
    out = gcb.empty(first.shape, "uint8", quantization=gcb.Quantization(0.2, 100))
    tenths = np.float32([0.1, 0.2, 0.3])
    real = ORACLES[name](
        (first - np.float32(7)) * tenths[0], (second - np.float32(128)) * tenths[2]
    )
    expected = (np.rint(real / tenths[1]) + 100).clip(0, 255).astype(np.uint8)
    assert_same(getattr(gcb, name)(x, y, out=out), expected)


def test_a_scalar_beside_a_quantised_tensor_is_a_real_number(either):
    x = gcb.asarray(np.int8([-128, 0, 126]), quantization=gcb.Quantization(0.25, 3))
    result = gcb.add(x, 0.5)
    assert result.quantization == x.quantization
    assert_same(result, np.int8([-126, 2, 127]))


def test_plain_integers_are_quantised_into_a_quantised_out(either):
    x, out = np.uint8([0, 1, 200]), gcb.empty(3, "uint8", quantization=gcb.Quantization(0.5, 1))
    assert_same(gcb.add(x, 1, out=out), np.uint8([3, 5, 255]))
    assert_same(gcb.threshold(x, 0, true_value=9, out=out), np.uint8([1, 19, 19]))


def test_per_axis_scales_follow_their_broadcast_axis(either):
    first, second = random((3, 1), "int8") // 4, random((2, 3, 5), "int8") // 8
    x = gcb.asarray(first, quantization=gcb.Quantization([1, 0.5, 0.25], axis=0))
    y = gcb.asarray(second, quantization=gcb.Quantization([1, 0.5], axis=0))
    result = gcb.add(x, y)
    assert result.quantization == gcb.Quantization([1, 0.5, 0.25], axis=1)
    steps = first + second * np.reshape([1, 0.5], (2, 1, 1)) * np.reshape([1, 2, 4], (3, 1))
    assert_same(result, np.rint(steps).astype(np.int8))


def test_three_sets_of_scales_share_the_smallest_binding(gpu):
    stored, scales = random((8, 16), "int8") // 4, np.ones(8)
    with gcb.device(gpu.spec, limits={"max_binding_bytes": 512}):
        x = gcb.asarray(stored, quantization=gcb.Quantization(scales, axis=0))
        y = gcb.asarray(stored, quantization=gcb.Quantization(np.ones(16), axis=1))
        assert_same(gcb.add(x, y), 2 * stored)


def test_refusals(either):
    x = gcb.zeros((2, 3), "uint8")
    with pytest.raises(TypeError, match=r"bool.*cast\(x, 'uint8'\)"):
        gcb.add([True], [False])
    with pytest.raises(ValueError, match=r"\(2, 3\).*\(2,\).*do not broadcast"):
        gcb.add(x, gcb.zeros(2, "uint8"))
    with pytest.raises(ValueError, match=r"y 300 does not fit uint8.*0 to 255"):
        gcb.add(x, 300)
    with pytest.raises(TypeError, match="only one of x and y is quantised"):
        gcb.add(x, gcb.zeros(3, "uint8", quantization=gcb.Quantization(2)))
    with pytest.raises(TypeError, match=r"cast\(y, 'float32'\)"):
        gcb.add(1, gcb.zeros(3, "float64"))
