"""Python's operators on tensors. The oracle is the same expression on arrays."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gcbackend as gcb

PIXELS = np.array([[0, 10, 200], [255, 128, 7]], np.uint8)
SIGNED = np.array([-100, 3, 100], np.int8)
REALS = np.array([[0.1], [-2.5]], np.float32)
BINARY = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
BINARY += ["and_", "or_", "xor", "lshift", "rshift"]

each_operator = pytest.mark.parametrize("combine", [operator.add, operator.sub, operator.mul])


def assert_on_device(result, expected):
    assert isinstance(result, gcb.Tensor)
    assert_array_equal(result.numpy(), expected, strict=True)


@each_operator
@pytest.mark.parametrize("other", [PIXELS[::-1], SIGNED, REALS], ids=lambda other: other.dtype.name)
def test_arrays_and_tensors_promote_broadcast_and_wrap(gpu, combine, other):
    x, y = gcb.asarray(PIXELS), gcb.asarray(other)
    for pair in (x, y), (x, other), (PIXELS, y):
        assert_on_device(combine(*pair), combine(PIXELS, other))


@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize("other", [3, [1, 2, 3], np.uint8(3), np.uint16([1, 300, 3])], ids=str)
def test_every_operator_is_plain_reflected_and_in_place(name, other):
    combine, update = getattr(operator, name), getattr(operator, f"i{name.rstrip('_')}")
    values = PIXELS.astype("float32") + 1 if name == "truediv" else PIXELS | 1
    array = np.asarray(other, getattr(other, "dtype", values.dtype))
    x = alias = gcb.asarray(values, device="reference")
    assert_on_device(combine(x, other), combine(values, array))
    assert_on_device(combine(other, x), combine(array, values))
    assert update(x, other) is alias
    assert_on_device(x, update(values, array))


def test_an_update_computes_in_the_promoted_dtype(gpu):
    for name, values, other in [
        ("ifloordiv", SIGNED, np.int32([300, -2, 256])),
        ("itruediv", np.float16([60000, -3, 1]), np.float32([1e5, 7, 0.1])),
    ]:
        update = getattr(operator, name)
        assert_on_device(update(gcb.asarray(values), other), update(values.copy(), other))


def test_unary_operators_and_masks(gpu):
    x, first, second = gcb.asarray(SIGNED), PIXELS > 9, PIXELS % 2 == 0
    for unary in operator.pos, abs, operator.invert:
        assert_on_device(unary(x), unary(SIGNED))
    assert_on_device(~gcb.asarray(first), ~first)
    for combine in operator.add, operator.mul, operator.xor:
        assert_on_device(combine(gcb.asarray(first), second), combine(first, second))


@each_operator
def test_numbers_on_either_side(gpu, combine):
    for array, number in (PIXELS, 100), (REALS, 0.3), (REALS, np.float32(2)):
        assert_on_device(combine(gcb.asarray(array), number), combine(array, number))
        assert_on_device(combine(number, gcb.asarray(array)), combine(number, array))


@pytest.mark.parametrize(
    "values",
    [PIXELS, np.int8([-128, 0, 5]), np.float16([0, -2.5]), np.float32([0, -0.0, np.inf])],
    ids=lambda values: values.dtype.name,
)
def test_negation_wraps_and_keeps_the_sign_of_zero(gpu, values):
    result = -gcb.asarray(values)
    assert_on_device(result, -values)
    assert_array_equal(np.signbit(result), np.signbit(-values))


def test_python_floats_and_lists_stay_within_32_bits(gpu):
    x = gcb.asarray(PIXELS)
    assert_on_device(x * 0.5, PIXELS.astype("float32") / 2)
    assert_on_device(x * np.sqrt(0.25), PIXELS.astype("float32") / 2)
    assert_on_device(np.float64(1) - x, 1 - PIXELS.astype("float32"))
    assert_on_device(x * [1, 0.5, 2], PIXELS * np.float32([1, 0.5, 2]))
    assert_on_device([1, 0, 2] * x, PIXELS * np.uint8([1, 0, 2]))


@pytest.mark.parametrize(
    "other",
    [np.arange(3) * 1j, np.ma.array(SIGNED, mask=[0, 1, 0])],
    ids=["complex", "masked"],
)
def test_numpy_computes_what_no_device_can(gpu, other):
    x = gcb.asarray(PIXELS)
    for result in x * other, other * x:
        assert type(result) is type(other)
        assert_array_equal(result, PIXELS * other, strict=True)


def test_an_array_is_updated_in_place(gpu):
    total = alias = PIXELS.copy()
    total += gcb.asarray(PIXELS)
    assert total is alias
    assert_array_equal(total, PIXELS * 2)


def test_a_tensor_is_updated_in_place(device):
    def update(x):
        alias = x.reshape(-1)
        x += x
        x -= 3
        x *= np.arange(3) / 2
        x[1, 1:] += 10
        return alias

    values = PIXELS.astype("float32")
    assert_on_device(update(gcb.asarray(values)), update(values))


def test_an_update_by_any_array_reaches_the_tensor(gpu):
    x = alias = gcb.asarray(PIXELS)
    x += np.ma.array(PIXELS)
    assert x is alias
    assert_on_device(x, PIXELS * 2)


def test_quantised_tensors_combine_real_values(gpu):
    x = gcb.asarray([130, 250], "uint8", quantization=gcb.Quantization(0.5, 128))
    assert gcb.dequantize(x + x).numpy().tolist() == [2, 63.5]
    x -= 1
    assert (np.ones(2, "uint8") * x).tolist() == [0, 60]
    with pytest.raises(ValueError, match="always saturates"):
        gcb.add(x, x, saturate=False)


def test_refusals_name_their_cause_and_change_nothing(gpu):
    x = gcb.asarray(PIXELS)
    with pytest.raises(TypeError, match=r"float32.*cannot replace"):
        x *= 0.5
    with pytest.raises(ValueError, match="out has shape"):
        x += np.zeros((2, 2, 3), "uint8")
    with pytest.raises(ValueError, match="300 does not fit uint8"):
        x + 300
    with pytest.raises(TypeError, match=r"float32.*cannot replace"):
        x /= 2
    with pytest.raises(TypeError, match=r"takes integers.*float32"):
        x & 0.5
    with pytest.raises(TypeError, match="use cast"):
        gcb.zeros(3, "float64") / 2
    with pytest.raises(ValueError, match="two devices"):
        x + x.to_device("reference")
    with pytest.raises(TypeError, match="unsupported operand"):
        x + None
    assert_array_equal(x, PIXELS)
