"""Softmax and the integral image on views, and on GPUs with other facts."""

import math

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from support.sampling import largest_error, noise

import gcbackend as gcb


def softmax(axis):
    return lambda x, out: gcb.softmax(x, axis, out=out), lambda x: special.softmax(x, axis)


INTEGRAL = gcb.integral, lambda x: x.cumsum(0).cumsum(1)
# The call and its oracle, the shape, the two dtypes, and the launches.
CALLS = {
    "rows": (softmax(1), (5, 12), "float16", "float16", 1),
    "columns": (softmax(0), (5, 12), "float16", "float16", 1),
    "float32 columns": (softmax(0), (5, 12), "float32", "float32", 1),
    "grey": (INTEGRAL, (5, 12), "uint8", "uint32", 2),
    "colour": (INTEGRAL, (5, 6, 4), "uint8", "uint32", 2),
}


def dispatches_between(view_in, view_out, size, call, dtype, result_dtype):
    """Checks every element of the destination's parent."""
    function, oracle = call
    values, expected = noise(size, dtype), noise(size, result_dtype)
    x, parent = gcb.asarray(values), gcb.asarray(expected)
    before = x.device.stats().dispatches
    function(view_in(x), out=view_out(parent))
    dispatches = x.device.stats().dispatches - before
    result = parent.numpy()
    assert_allclose(view_out(result), oracle(view_in(values).astype(float)), 1e-3, 6e-8)
    view_out(expected)[...] = view_out(result)
    assert_array_equal(result, expected)
    return dispatches


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("starts", [(72, 4), (3, 7), (1, 2)])
def test_dense_views_at_any_offset(gpu, name, starts):
    call, shape, *dtypes, launches = CALLS[name]
    views = [lambda x, n=n: x[n : n + math.prod(shape)].reshape(shape) for n in starts]
    needs_copy = name in ("rows", "grey") and starts == (1, 2)
    assert dispatches_between(*views, 200, call, *dtypes) <= launches + 2 * needs_copy


@pytest.mark.parametrize("name", ["rows", "grey"])
@pytest.mark.parametrize("view", [lambda x: x[1:6, 3:10], lambda x: x[::-1], lambda x: x.T])
def test_views_with_gaps_or_in_another_order(device, name, view):
    call, _, *dtypes, _ = CALLS[name]
    dispatches_between(view, view, (7, 13), call, *dtypes)


def test_a_broadcast_input_and_a_result_in_place(device):
    row = noise(9, "float32")
    x = gcb.softmax(gcb.broadcast_to(row, (3, 9)))
    assert_allclose(x.numpy(), [special.softmax(row)] * 3, 1e-5)
    expected = x.numpy().cumsum(0).cumsum(1)
    assert_allclose(gcb.integral(x, out=x).numpy(), expected, 1e-5)


@pytest.mark.parametrize("name", ["rows", "columns", "grey"])
def test_views_past_one_binding(cramped, name):
    call, _, *dtypes, _ = CALLS[name]
    views = [lambda x, n=n: x[n : n + 3 * 2600].reshape(3, 2600) for n in (5, 9)]
    dispatches_between(*views, 8000, call, *dtypes)


def test_quantised_lines_in_segments_fit_four_bindings(cramped):
    stored = noise((1, 9001)) // 2
    stored[0, 8000] = 255
    x = gcb.asarray(stored, quantization=gcb.Quantization(0.125, 3))
    assert largest_error(gcb.softmax(x), (256 * special.softmax(stored / 8)).clip(0, 255)) <= 0.501
    assert_array_equal(gcb.integral(x), ((stored - 3.0) / 8).cumsum(1))


@pytest.mark.parametrize("shape", [(9, 70), (300, 21), (2, 7001)])
def test_other_gpus(unusual, shape):
    for call, dtypes in (softmax(0), ["float32"] * 2), (INTEGRAL, ["uint8", "uint32"]):
        dispatches_between(*[lambda x: x] * 2, shape, call, *dtypes)
    values = noise(shape, "float32")
    assert_allclose(gcb.softmax(values).numpy(), special.softmax(values.astype(float), 1), 1e-5)
