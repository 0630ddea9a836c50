"""Activation, Threshold and Lookup as kernel objects: windows, parts and validation."""

import numpy as np
import pytest
from pointwise_samples import assert_same, random

import gcbackend as gcb
from gcbackend.kernels import Activation, Lookup, Threshold

TABLE = random(256, "int16")
# The kernel, its input's dtype, and its oracle.
CASES = {
    "activation": (lambda: Activation("bounded_relu", a=2), "float32", lambda x: x.clip(0, 2)),
    "threshold": (
        lambda: Threshold(9, 99),
        "uint8",
        lambda x: np.uint8(255) * ((x >= 9) & (x <= 99)),
    ),
    "lookup": (lambda: Lookup(TABLE), "uint8", lambda x: TABLE[x]),
}


def check_parts(case, shape, axes):
    """Run the window's parts last first; each must write its own elements and no others."""
    make, dtype, oracle = CASES[case]
    kernel, x = make(), random(shape, dtype)
    whole = oracle(x)
    expected = np.full(shape, 77, whole.dtype)
    output = gcb.asarray(expected)
    kernel.configure(gcb.asarray(x), output, 1)
    parts = [kernel.window]
    for axis in axes:
        parts = [part.split(axis, index, 3) for part in parts for index in range(3)]
    for part in reversed(parts):
        kernel.run(part)
        key = tuple(slice(start, end) for start, end, _ in part)
        expected[key] = whole[key]
        assert_same(output, expected)
    assert_same(output, whole)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    ("shape", "axes"),
    [((5, 13), [1]), ((100,), [0]), ((4, 61, 3), [0, 1]), ((2, 2, 4, 3, 3), [2, 4]), ((2, 9), [0])],
)
def test_parts_in_any_order(either, case, shape, axes):
    check_parts(case, shape, axes)


@pytest.mark.parametrize("case", CASES)
def test_parts_past_one_binding(cramped, case):
    check_parts(case, (4, 4099), [1])


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 11)])
def test_calling_and_running_whole(either, case, shape):
    make, dtype, oracle = CASES[case]
    kernel, x = make(), random(shape, dtype)
    assert_same(kernel(x), oracle(x))
    output = gcb.empty(shape, oracle(x).dtype)
    kernel.configure(gcb.asarray(x), output)
    kernel.run()
    assert_same(output, oracle(x))


def test_parts_with_scales_per_axis(either):
    stored = random((3, 40), "int8")
    x = gcb.asarray(stored, quantization=gcb.Quantization([1, 2, 4], axis=0))
    output = gcb.zeros((3, 40), "int8", quantization=gcb.Quantization(4))
    kernel = Activation("identity")
    kernel.configure(x, output)
    kernel.run([(1, 3, 1), (3, 38, 1)])
    expected = np.zeros_like(stored)
    expected[1:, 3:38] = np.rint(stored * [[0.25], [0.5], [1]])[1:, 3:38]
    assert_same(output, expected)


def test_an_undefined_border_is_left_out(either):
    output, kernel = gcb.asarray(np.full((4, 6), 7, np.uint8)), Threshold(-1)
    kernel.configure(gcb.zeros((4, 6), "uint8"), output, None, True, gcb.BorderSize(1))
    kernel.run()
    assert_same(output, np.pad(np.full((2, 4), 255, np.uint8), 1, constant_values=7))
    assert output.valid_region == gcb.ValidRegion((1, 1), (2, 4))


def test_validate_takes_the_constructors_options():
    pixels, floats = gcb.TensorInfo((4, 4), "uint8"), gcb.TensorInfo((4, 4), "float32")
    assert Activation.validate(floats, floats, name="elu", a=2)
    assert "'gelu'" in Activation.validate(floats, floats, name="mish").message
    assert "cast" in Activation.validate(pixels, pixels, name="relu").message
    assert Threshold.validate(pixels, pixels, lower=3)
    assert "float32" in Threshold.validate(pixels, floats, lower=3).message
    assert Lookup.validate(pixels, floats, table=[0.5] * 256)
    assert "(256,)" in Lookup.validate(pixels, floats, table=[0.5] * 3).message
