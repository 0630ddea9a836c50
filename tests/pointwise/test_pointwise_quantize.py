"""Quantising against NumPy's correctly rounded float32 division, and against ONNX."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from pointwise_samples import INTEGERS, assert_same, edge_integers, every_value, fitted, random

import gcbackend as gcb


def quantised(real, scale, zero_point, dtype):
    with np.errstate(all="ignore"):
        steps = np.nan_to_num(np.rint(real / np.float32(scale)))
    return fitted([int(step) + zero_point for step in steps], dtype)


def run_onnx(operator, axis, **inputs):
    node = onnx.helper.make_node(operator, list(inputs), ["y"], axis=axis)
    return ReferenceEvaluator(node).run(None, inputs)[0]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_ties_and_their_neighbours(either, dtype):
    zero_point = int(np.iinfo(dtype).max) // 3 * 2
    steps = np.concatenate([edge_integers("int64"), random(300, dtype), np.arange(-300, 300)])
    for scale in 0.03, 1 / 255, 7.0, 0.5, 1.1754944e-38, 3e38:
        with np.errstate(over="ignore", invalid="ignore"):
            ties = ((steps + 0.5) * float(np.float32(scale))).astype(np.float32)
            near = [np.nextafter(ties, 0), np.nextafter(ties, 2 * ties)]
        x = np.concatenate([ties, *near, np.float32([np.nan, -np.nan, np.inf, -np.inf, 0])])
        result = gcb.quantize(x, gcb.Quantization(scale, zero_point), dtype)
        assert_same(result, quantised(x, scale, zero_point, dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_dequantize_rounds_the_exact_difference(either, dtype):
    stored = np.concatenate([edge_integers(dtype), random(999, dtype)])
    for zero_point in np.iinfo(dtype).min, 5, np.iinfo(dtype).max:
        x = gcb.asarray(stored, quantization=gcb.Quantization(0.3, zero_point))
        difference = (stored.astype(np.int64) - zero_point).astype(np.float32)
        assert_same(gcb.dequantize(x), difference * np.float32(0.3))


@pytest.mark.parametrize("axis", [None, 0])
def test_requantising_does_not_multiply_by_a_reciprocal(either, axis):
    stored = every_value("uint8")[None]
    x = gcb.asarray(stored, quantization=gcb.Quantization(0.03, axis=axis))
    expected = np.rint(stored * np.float32(0.03) / np.float32(0.06)).astype(np.uint8)
    assert_same(gcb.quantize(x, gcb.Quantization(0.06), "uint8"), expected)


def check_per_axis(shape, axis, dtype):
    real = random(shape, "float32")
    scale = np.linspace(0.01, 0.2, shape[axis], dtype=np.float32)
    zero = random(shape[axis], dtype) // 4
    result = gcb.quantize(real, gcb.Quantization(scale, zero, axis), dtype)
    stored = run_onnx("QuantizeLinear", axis, x=real, scale=scale, zero=zero)
    assert_same(result, stored)
    restored = run_onnx("DequantizeLinear", axis, x=stored, scale=scale, zero=zero)
    assert_same(gcb.dequantize(result), restored)


@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [((6, 32), 0, "int8"), ((3, 5, 7), 1, "uint8"), ((9, 8), -1, "int16")],
)
def test_per_axis(device, shape, axis, dtype):
    check_per_axis(shape, axis, dtype)


def test_more_scales_than_a_binding_holds(cramped):
    check_per_axis((2, 1100), 1, "int8")


def test_refusals(either):
    quantization = gcb.Quantization(0.5)
    with pytest.raises(TypeError, match="8-, 16- or 32-bit integers, got float32"):
        gcb.quantize([1.0], quantization, "float32")
    with pytest.raises(TypeError, match="must be a Quantization"):
        gcb.quantize([1.0], [0.5, 0], "int8")
    with pytest.raises(ValueError, match="out has Quantization"):
        out = gcb.empty(1, "int8", quantization=gcb.Quantization(2))
        gcb.quantize([1.0], quantization, "int8", out=out)
    with pytest.raises(TypeError, match="no quantization"):
        gcb.dequantize([1])
    with pytest.raises(TypeError, match=r"dequantize\(x\)"):
        gcb.relu(gcb.zeros(1, "int16", quantization=quantization))
