"""Slicing, slice assignment, reshape and pad."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices
from samples import assert_same, counting, dtypes, noise, shapes

import gcbackend as gcb

NUMPY_MODES = {
    "replicate": "edge",
    "reflect": "symmetric",
    "reflect101": "reflect",
    "wrap": "wrap",
    "constant": "constant",
}
LARGE_KEYS = [
    np.s_[..., ::-1],
    np.s_[::-1, ::-1],
    np.s_[..., 1],
    np.s_[3:-2, 5:-7],
    np.s_[::2, ::2],
    np.s_[:, :, :2],
]


def check_get_and_set(x, key):
    tensor = gcb.asarray(x)
    assert_same(tensor[key], x[key])
    expected, value = x.copy(), noise(np.shape(x[key]), x.dtype, seed=1)
    tensor[key] = expected[key] = value
    assert_same(tensor, expected)


@settings(max_examples=40)
@given(shapes(0, 4, 0), dtypes, st.data())
def test_small_tensors_equal_numpy(device, shape, dtype, data):
    check_get_and_set(noise(shape, dtype), data.draw(basic_indices(shape, allow_newaxis=True)))


@pytest.mark.parametrize("key", LARGE_KEYS, ids=str)
def test_tiled_slices_equal_numpy(gpu, key):
    check_get_and_set(noise((203, 301, 3), "uint8"), key)


@pytest.mark.parametrize("key", LARGE_KEYS, ids=str)
def test_slices_past_one_binding(cramped, key):
    check_get_and_set(noise((41, 53, 3), "float16"), key)


@pytest.mark.parametrize(
    "value", [7, [1, 2, 3], np.uint8([[[4], [5]]]), np.ones((1, 1, 1, 3), "u1")]
)
def test_values_broadcast(device, value):
    expected = noise((9000, 4, 3), "uint8")
    tensor = gcb.asarray(expected)
    tensor[1:, 1:3] = expected[1:, 1:3] = value
    assert_same(tensor, expected)


def test_a_tensor_may_be_assigned_to_itself(device):
    tensor = gcb.asarray(counting(5000))
    tensor[::-1] = tensor
    assert_same(tensor, counting(5000)[::-1])


def test_reshape_shares_storage(device):
    tensor = gcb.asarray(counting(2, 3))
    tensor.reshape(3, -1)[0] = 9
    assert tensor.reshape((6,)).numpy().tolist() == [9, 9, 2, 3, 4, 5]


@settings(max_examples=30)
@given(shapes(1, 3), dtypes, st.sampled_from(list(NUMPY_MODES)), st.data())
def test_pad_equals_numpy(device, shape, dtype, border, data):
    pairs = st.tuples(st.integers(0, 11), st.integers(0, 11))
    x, widths = noise(shape, dtype), [data.draw(pairs) for _ in shape]
    # Padding positions spares NumPy's own pad from handling NaNs.
    positions = np.pad(counting(*shape) + 1, widths, NUMPY_MODES[border])
    expected = np.concatenate([np.zeros(1, dtype), x.ravel()])[positions]
    assert_same(gcb.pad(x, widths, border=border), expected)


@pytest.mark.parametrize("border", NUMPY_MODES)
def test_pad_past_one_binding(cramped, border):
    x, widths = noise((50, 41, 3), "uint8"), [(2, 60), (45, 3), (0, 0)]
    assert_same(gcb.pad(x, widths, border=border), np.pad(x, widths, NUMPY_MODES[border]))


@pytest.mark.parametrize("border", NUMPY_MODES)
def test_pad_is_one_launch(gpu, border):
    x, widths = noise((2, 3, 5, 70), "uint8"), [(1, 0), (0, 7), (2, 2), (40, 3)]
    tensor, before = gcb.asarray(x), gpu.stats().dispatches
    padded = gcb.pad(tensor, widths, border=border)
    assert gpu.stats().dispatches == before + 1
    assert_same(padded, np.pad(x, widths, NUMPY_MODES[border]))


@pytest.mark.parametrize("border", ["replicate", "reflect", "reflect101", "wrap"])
def test_a_far_border_is_cut_to_fit_a_binding(cramped, border):
    x = noise((1500,), "uint32")
    padded = gcb.pad(x, (4000, 3100), border=border)
    assert_same(padded, np.pad(x, (4000, 3100), NUMPY_MODES[border]))


@pytest.mark.parametrize("widths", [2, (1, 2), [(1, 2)], [[1], [2]], np.array([[0, 1], [2, 3]])])
def test_pad_takes_numpys_forms_of_widths(device, widths):
    x = counting(2, 3, dtype="complex64")
    assert_same(gcb.pad(x, widths, constant=1 - 2j), np.pad(x, widths, constant_values=1 - 2j))


def test_pad_extends_an_empty_axis_with_a_constant(device):
    assert_same(gcb.pad(counting(0, 1), 1, constant=5), np.full((2, 3), 5, "int32"))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: x[2], IndexError, "index 2 is out of range for axis 0"),
        (lambda x: x[0, 0, 0], IndexError, "too many indices"),
        (lambda x: x[..., ...], IndexError, "one ellipsis"),
        (lambda x: x[1.0], IndexError, "as indices, got float"),
        (lambda x: x[::0], ValueError, "step"),
        (lambda x: x.__setitem__(0, [1, 2]), ValueError, "does not broadcast"),
        (lambda x: x.__setitem__(0, np.ones(3)), TypeError, "dtype float64"),
        (lambda x: x.__setitem__(0, gcb.zeros(3, "int8")), TypeError, "dtype int8"),
        (lambda x: x.reshape(4, -1), ValueError, "cannot reshape"),
        (lambda x: x.reshape(-1, -1), ValueError, "cannot reshape"),
        (lambda x: gcb.pad(x, -1), ValueError, "negative"),
        (lambda x: gcb.pad(x, 1.5), TypeError, "integers"),
        (lambda x: gcb.pad(x, [1, 2, 3]), ValueError, "2 pairs"),
        (lambda x: gcb.pad(x, 1, border="edge"), ValueError, "'replicate'"),
        (lambda x: gcb.pad(x, 1, constant=2**40), ValueError, "does not fit int32"),
        (lambda x: gcb.pad(x[:0], 1, border="wrap"), ValueError, "axis 0 is empty"),
    ],
)
def test_bad_arguments_are_named_and_change_nothing(device, call, error, words):
    x = gcb.asarray(counting(2, 3))
    with pytest.raises(error, match=words):
        call(x)
    assert_same(x, counting(2, 3))


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
def test_a_transposed_store_ends_with_its_slice(device, dtype):
    expected = noise((2000, 320), dtype)
    target, columns = gcb.asarray(expected), noise((301, 2000), dtype)

    def assign(target, columns):
        target[:, :301] = columns.T

    gcb.jit(assign)(target, columns)
    assign(expected, columns)
    assert_same(target, expected)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_grey_broadcast_into_colours_leaves_alpha(device, dtype):
    expected, grey = noise((120, 640, 4), dtype), noise((120, 640, 1), dtype)[::-1]
    rgba = gcb.asarray(expected)
    rgba[..., :3] = expected[..., :3] = grey
    assert_same(rgba, expected)
