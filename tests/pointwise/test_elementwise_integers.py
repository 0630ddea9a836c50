"""The integer functions against NumPy, and saturation against Python's integers."""

import operator

import numpy as np
import pytest
from pointwise_samples import INTEGERS, assert_same, edge_integers, fitted, random

import gcbackend as gcb

UNARY = {
    "abs": np.abs,
    "negative": np.negative,
    "sign": np.sign,
    "square": np.square,
    "bitwise_invert": np.invert,
    "floor": np.copy,
}
BINARY = {
    "floor_divide": np.floor_divide,
    "remainder": np.remainder,
    "pow": np.power,
    "bitwise_left_shift": np.left_shift,
    "bitwise_right_shift": np.right_shift,
    "bitwise_and": np.bitwise_and,
    "bitwise_or": np.bitwise_or,
    "bitwise_xor": np.bitwise_xor,
    "maximum": np.maximum,
    "minimum": np.minimum,
}
SATURATING = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "absdiff": lambda x, y: abs(x - y),
}
# Each pair compiles a shader, so other dtypes come only where the code differs.
CASES = [(name, "int8") for name in UNARY | BINARY]
CASES += [(name, "uint32") for name in ("floor_divide", "pow", "bitwise_right_shift")]
CASES += [(name, "int64") for name in ("sign", "floor_divide", "pow", "minimum")]
CASES += [(name, "int64") for name in ("bitwise_left_shift", "bitwise_right_shift")]
CASES += [("remainder", "int32"), ("floor_divide", "uint64")]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def pairs(dtype, step=1):
    """The ends of the range, numbers around each power of two, and others of every size."""
    others = random(60, dtype) >> (np.arange(60) % (8 * np.dtype(dtype).itemsize)).astype(dtype)
    values = np.concatenate([edge_integers(dtype), others])
    return np.repeat(values, len(values))[::step], np.tile(values, len(values))[::step]


def check(name, dtype):
    x, y = pairs(dtype)
    operands = (x,) if name in UNARY else (x, np.maximum(y, 0) if name == "pow" else y)
    assert_same(getattr(gcb, name)(*map(gcb.asarray, operands)), (UNARY | BINARY)[name](*operands))


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_shaders_equal_numpy(gpu, name, dtype):
    check(name, dtype)


@pytest.mark.parametrize("dtype", [*INTEGERS, "int64", "uint64"])
def test_the_reference_equals_numpy(dtype):
    with gcb.device("reference"):
        for name in UNARY | BINARY:
            check(name, dtype)


@pytest.mark.parametrize(
    ("name", "dtype"), [*((name, "int64") for name in SATURATING), ("multiply", "uint64")]
)
def test_64_bit_functions_saturate(either, name, dtype):
    x, y = pairs(dtype, step=2)
    exact = SATURATING[name](x.astype(object), y.astype(object))
    assert_same(getattr(gcb, name)(gcb.asarray(x), gcb.asarray(y)), fitted(exact, dtype))


def test_64_bit_operators_wrap_and_promote(either):
    x, y = pairs("int64")
    first, second = gcb.asarray(x), gcb.asarray(y)
    assert_same(first * second, x * y)
    assert_same(first - (2**62 + 1), x - (2**62 + 1))
    assert_same(gcb.asarray(x.astype("i2")) + y.astype("u4"), x.astype("i2") + y.astype("u4"))
    assert_same(first / second, x.astype("f4") / y.astype("f4"))
    assert_same(gcb.where(x < y, first, -(2**40)), np.where(x < y, x, -(2**40)))


@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_a_negative_exponent(either, dtype):
    cases = [(1, -5, 1), (-1, -5, -1), (-1, -2, 1), (2, -1, 0), (0, -1, 0), (3, 2, 9)]
    x, y, expected = np.array(cases * 1000, dtype).T.copy()
    assert_same(gcb.asarray(x) ** gcb.asarray(y), expected)
    for exponent in -1, y, np.int8(-1):
        with pytest.raises(ValueError, match="negative power"):
            gcb.asarray(x) ** exponent
