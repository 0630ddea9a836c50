"""Roll, tile, repeat and take, and the array API's views. NumPy is the oracle."""

import numpy as np
import pytest
from samples import WIDTHS, assert_same, counting, noise

import gcbackend as gcb

COPIES = [
    "roll(x, 7)",
    "roll(x, -1, axis=-1)",
    "roll(x, (3, -200), axis=(0, 1))",
    "roll(x.T, 1, axis=(0, 1, 2))",
    "tile(x, (2, 1, 1))",
    "tile(x[::-1], 3)",
    "repeat(x, 2, axis=1)",
    "repeat(x, [2, 0, 1], axis=-1)",
]
MORE_COPIES = [
    "roll(x, 0, axis=1)",
    "roll(x, (1, 2), axis=(1, 1))",
    "roll(x, (1, 2), axis=0)",
    "roll(x[:0], 2, axis=0)",
    "roll(x[0, 0, 0, ...], 2)",
    "roll(x[:4, :4].reshape(2, 2, 2, 2, 3), 1, axis=(0, 1, 2, 3, 4))",
    "tile(x, (2, 1, 0, 1))",
    "tile(x[0, 0, 0, ...], (2, 3))",
    "tile(x, ())",
    "repeat(x.T, 2)",
    "repeat(x, [3], axis=0)",
    "repeat(x, 0, axis=0)",
    "repeat(x[:0], [], axis=0)",
    "repeat(x[0, 0, 0, ...], 2)",
    "take(x, [5, -1, 0])",
    "take(x, [2, 0], axis=2)",
]
VIEWS = [
    "reshape(x, (6, -1))",
    "permute_dims(x, (2, 0, -1, 1))",
    "matrix_transpose(x)",
    "moveaxis(x, 0, -1)",
    "moveaxis(x, (0, 3), (2, 1))",
    "expand_dims(x, axis=-2)",
    "expand_dims(x, axis=(0, 5))",
    "squeeze(x)",
    "squeeze(x, axis=(-3,))",
    "flip(x)",
    "flip(x, axis=(0, -1))",
]


def check(call, array):
    tensor = gcb.asarray(array)
    assert_same(
        eval(f"gcb.{call}", {"gcb": gcb, "x": tensor}), eval(f"np.{call}", {"np": np, "x": array})
    )


@pytest.mark.parametrize("call", COPIES)
def test_copies_equal_numpy(lowered, call):
    check(call, noise((120, 101, 3), "uint8"))


@pytest.mark.parametrize("call", [COPIES[2], COPIES[4], COPIES[6]])
def test_copies_past_one_binding(cramped, call):
    check(call, noise((30, 41, 3), "float32"))


@pytest.mark.parametrize("dtype", WIDTHS)
def test_every_form_of_argument(dtype):
    with gcb.device("reference"):
        for call in COPIES + MORE_COPIES:
            check(call, noise((5, 4, 3), dtype))


def test_a_copy_takes_few_launches(gpu):
    x = gcb.zeros((8, 8, 4))
    for call, most in [("tile(x, (2, 3, 4))", 1), ("repeat(x, 3)", 1), ("roll(x, 1, (0, 1))", 4)]:
        before = gpu.stats().dispatches
        eval(f"gcb.{call}", {"gcb": gcb, "x": x})
        assert 0 < gpu.stats().dispatches - before <= most


def test_out_may_overlap_the_input(gpu):
    array = counting(6, 8)
    x = gcb.asarray(array)
    gcb.roll(x, (1, 2), (0, 1), out=x)
    gcb.roll(x[:, :4], 5, out=x[:, 4:])
    gcb.tile(x[:3, :2], 2, out=x[::2, 1:5])
    array = np.roll(array, (1, 2), (0, 1))
    array[:, 4:] = np.roll(array[:, :4], 5)
    array[::2, 1:5] = np.tile(array[:3, :2], 2)
    assert_same(x, array)


def test_a_shift_in_a_tensor_is_not_read(gpu):
    array, rolled = counting(4, 5), gcb.jit(lambda x, shift: gcb.roll(x, shift, (0, 1)))
    for shift in (1, -2), (2**40 + 1, 7):
        assert_same(rolled(array, np.array(shift)), np.roll(array, shift, (0, 1)))


def test_counts_in_a_tensor_are_read():
    x, counts = (gcb.asarray(each, device="reference") for each in ([7, 8, 9], [0, 2, 1]))
    assert gcb.repeat(x, counts).tolist() == [8, 8, 9]
    with pytest.raises(TypeError, match="jit"):
        gcb.jit(gcb.repeat)(x, counts)


@pytest.mark.parametrize("call", ["roll(x, 1, 1)", "tile(x, 2)", "repeat(x, 2, 1)", "flip(x)"])
def test_scales_and_layouts_follow_the_elements(call):
    scales = gcb.Quantization([0.5, 2, 4], [0, 1, 2], axis=1)
    x = gcb.asarray(counting(2, 3), "int8", quantization=scales, layout="WH", device="reference")
    result = eval(f"gcb.{call}", {"gcb": gcb, "x": x})
    assert result.tolist() == eval(f"np.{call}", {"np": np, "x": x.tolist()}).tolist()
    assert result.layout == "WH"


@pytest.mark.parametrize("call", VIEWS)
def test_a_write_through_a_view_lands(call):
    array = counting(2, 1, 3, 4)
    tensor = gcb.asarray(array, device="reference")
    view, expected = (
        eval(f"xp.{call}", {"xp": xp, "x": x}) for xp, x in [(gcb, tensor), (np, array)]
    )
    assert_same(view, expected)
    view[0] = expected[0] = -1
    assert_same(tensor, array)


@pytest.mark.parametrize(
    ("call", "layout"),
    [
        ("expand_dims(x)", "NCHW"),
        ("squeeze(x[:1])", "HW"),
        ("moveaxis(x, 0, -1)", "HWC"),
        ("matrix_transpose(x)", "CWH"),
        ("roll(x, 1)", "CHW"),
        ("tile(x, (2, 1, 1, 1))", "NCHW"),
    ],
)
def test_layouts_follow_the_axes(call, layout):
    x = gcb.zeros((3, 4, 5), layout="CHW", device="reference")
    assert eval(f"gcb.{call}", {"gcb": gcb, "x": x}).layout == layout


def test_reshape_copies_when_told_to():
    x = gcb.zeros((2, 3), device="reference")
    assert np.shares_memory(gcb.reshape(x, -1, copy=False), x)
    assert not np.shares_memory(gcb.reshape(x, -1, copy=True), x)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ("reshape(x.T, -1, copy=False)", ValueError, "copy=False"),
        ("matrix_transpose(x[0])", ValueError, "two axes"),
        ("moveaxis(x, (0, 1), 0)", ValueError, "source has 2 axes"),
        ("expand_dims(x, axis=3)", IndexError, "axis 3 is out of range"),
        ("squeeze(x, 0)", ValueError, "its length is 2"),
        ("flip(x, (0, -2))", ValueError, "twice"),
        ("broadcast_arrays(x, x.T)", ValueError, "cannot be broadcast"),
        ("roll(x, (1, 2, 3), (0, 1))", ValueError, "shift has 3 values"),
        ("roll(x, 1.5)", TypeError, "shift must be integers"),
        ("roll(x, x[0, 0])", TypeError, "shift must be integers"),
        ("roll(x, 1, 2)", ValueError, "axis 2 is out of range"),
        ("tile(x, -1)", ValueError, "negative"),
        ("tile(x, 10**12)", MemoryError, "bytes"),
        ("repeat(x, [1, -1], 0)", ValueError, "negative"),
        ("repeat(x, [1, 2], 1)", ValueError, "or 3 counts"),
        ("repeat(x, 1.5)", TypeError, "repeats must be integers"),
        ("repeat(x, [1, 10**12], 0)", MemoryError, "add up to"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        eval(f"gcb.{call}", {"gcb": gcb, "x": gcb.zeros((2, 3), device="reference")})
