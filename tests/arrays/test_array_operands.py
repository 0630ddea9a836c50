"""NumPy's arrays as operands, in a plain call and as the arguments of a jitted function."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gcbackend as gcb

DOUBLES = np.array([2.25, -0.5, 1.0])


@pytest.fixture(params=["plain", "jit"])
def call(request, reference):
    return lambda f, *args: (gcb.jit(f) if request.param == "jit" else f)(*args)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (gcb.sort, np.float32([-0.5, 1, 2.25])),
        (gcb.argsort, np.int32([1, 2, 0])),
        (lambda x: gcb.top_k(x, 1)[0], np.float32([2.25])),
        (gcb.sum, np.float32(2.75)),
    ],
)
def test_float64_counts_as_float32(call, function, expected):
    assert_array_equal(call(function, DOUBLES).numpy(), expected, strict=True)


def test_an_array_has_its_methods(call):
    assert_allclose(call(lambda x: x.round(1), DOUBLES), [2.2, -0.5, 1], rtol=1e-6)


@pytest.mark.parametrize(("dtype", "value"), [("float16", 0.5), ("uint8", 7), ("float32", 7)])
def test_an_array_is_assigned_whatever_its_width(call, dtype, value):
    def assign(x, value):
        x[x > 2] = value
        x[0] = value

    x = gcb.asarray([1, 2, 3], dtype)
    call(assign, x, np.array(value))
    assert x.tolist() == [value, 2, value]


def test_floats_are_not_assigned_to_integers(call):
    with pytest.raises(TypeError, match="dtype float64"):
        call(lambda x, values: x.__setitem__(..., values), gcb.zeros(3, "int32"), DOUBLES)


def test_a_copy_of_int64_may_outgrow_int32(call):
    def grown(values):
        values = values.copy()
        values[0] = 2**40
        return values + 1

    assert call(grown, np.array([1, 2])).tolist() == [2**40 + 1, 3]


def test_a_quantised_tensor_meets_an_array_with_its_real_values(call):
    q = gcb.asarray([4, 6, 8], "uint8", quantization=gcb.Quantization(0.5))
    for function in lambda q, a: q * a, lambda q, a: a * q:
        assert_array_equal(call(function, q, DOUBLES), np.float32([4.5, -1.5, 4]), strict=True)


def test_numpy_keeps_the_precision_of_a_float64_tensor(reference):
    x = gcb.asarray(DOUBLES)
    for other in np.float64(0.1), DOUBLES / 3:
        assert_array_equal(x * other, DOUBLES * other, strict=True)
        assert_array_equal(np.divide(other, x), other / DOUBLES, strict=True)
    assert (x[0] * [1, 2]).tolist() == [2.25, 4.5]


def test_a_list_compares_alike_on_either_side(reference):
    x = gcb.asarray([0.1])
    assert gcb.equal([0.1], [0.1]).item()
    assert gcb.less([0.1], x).item() is gcb.greater(x, [0.1]).item() is True
