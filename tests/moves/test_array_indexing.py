"""Reading and writing with arrays of indices and with masks, as in NumPy."""

import random

import numpy as np
import pytest
from samples import WIDTHS, assert_same, counting, noise

import gcbackend as gcb


@pytest.fixture
def reference():
    with gcb.device("reference"):
        yield


def on_device(key):
    return tuple(gcb.asarray(x) if isinstance(x, np.ndarray) else x for x in key)


def mask_of(*shape, seed=0):
    return np.asarray(np.random.default_rng(seed).random(shape) < 0.5)


def distinct(length, *shape, dtype="int32"):
    """Indices of which some are negative, and no two name one position."""
    rng = np.random.default_rng(length)
    positions = rng.choice(length, shape, replace=False)
    return np.asarray(positions - length * (rng.random(shape) < 0.3), dtype)


def check(x, key, value_shape=None, view=lambda x: x, placed=on_device):
    tensor, expected = gcb.asarray(x), x.copy()
    assert_same(view(tensor)[placed(key)], view(x)[key])
    value = noise(np.shape(view(x)[key]) if value_shape is None else value_shape, x.dtype, seed=1)
    view(tensor)[placed(key)] = view(expected)[key] = value
    assert_same(tensor, expected)


def random_key(shape, rng):
    """One or two arrays among basic indices."""
    key, axis, count, arrays = [], 0, rng.randint(0, 2), 0
    while axis < len(shape):
        kinds = ["slice", "integer", "none", *["ellipsis"] * all(x is not ... for x in key)]
        kind = rng.choice([*kinds, *[["indices", "mask"] * 2, ["more"], []][arrays]])
        length, used = shape[axis], 1
        if kind == "mask":
            used, arrays = rng.randint(0, len(shape) - axis), 2
            key.append(mask_of(*shape[axis : axis + used], seed=rng.randrange(99)))
        elif kind in ("indices", "more"):
            lengths = rng.choice([(), (count,), (count, 1)] if not arrays else [(), (1,), (1, 1)])
            key.append(distinct(length, *lengths, dtype=rng.choice(["int8", "int32", "int64"])))
            arrays += 1
        elif kind == "ellipsis":
            used = rng.randint(0, len(shape) - axis)
            key.append(...)
        else:
            used = kind != "none"
            cut = slice(rng.choice([None, 1]), None, rng.choice([1, 2, -1]))
            key.append(
                {"slice": cut, "integer": rng.randrange(-length, length), "none": None}[kind]
            )
        axis += used
    return tuple(key)


def check_random_keys(count, dtypes):
    rng = random.Random(0)
    for _ in range(count):
        x = noise([rng.randint(2, 5) for _ in range(rng.randint(1, 4))], rng.choice(dtypes))
        key = random_key(x.shape, rng)
        shape = [rng.choice([n, n, n, 1]) for n in np.shape(x[key])][rng.choice([0, 0, 1, 9]) :]
        check(x, key, shape, placed=rng.choice([on_device, tuple]))


def test_random_keys_have_numpys_shapes_and_values(reference):
    check_random_keys(1000, WIDTHS)


def test_random_keys_on_a_gpu(gpu):
    check_random_keys(8, ["uint8"])


@pytest.mark.parametrize("dtype", WIDTHS)
def test_elements_and_rows_of_every_width(gpu, dtype):
    check(noise((700,), dtype), (distinct(700, 600),))
    check(noise((50, 48), dtype), (distinct(50, 20),), value_shape=())
    check(noise((30, 21), dtype), (mask_of(30, 21),), value_shape=())


def test_masks_and_views(device):
    x = noise((40, 31, 3), "uint8")
    check(x, (mask_of(40, 31),))
    check(x, (mask_of(25, 38),), view=lambda x: x[:1:-1, 2:27].transpose(1, 0, 2))
    check(x, (mask_of(40, 31),), value_shape=(3,))


@pytest.mark.parametrize(
    "key",
    [
        np.s_[distinct(70, 50),],
        np.s_[::-1, distinct(53, 40)],
        np.s_[mask_of(70, 53),],
        np.s_[distinct(70, 60), ::-1, np.arange(60) % 3],
    ],
)
def test_past_one_binding(cramped, key):
    check(noise((70, 53, 3), "uint8"), key)


@pytest.mark.parametrize(
    ("dtype", "row"),
    [("uint8", ()), ("int32", ()), ("uint64", ()), ("uint8", (3,)), ("int32", (70,))],
)
def test_of_writes_to_one_index_one_wins_whole(gpu, dtype, row):
    check_one_wins(dtype, row, 50)


def test_one_wins_past_one_binding(cramped):
    check_one_wins("uint16", (), 2500)


def check_one_wins(dtype, row, length):
    indices = np.random.default_rng(0).integers(-length, length, 1500)
    values, tensor = noise((1500, *row), dtype), gcb.zeros((length, *row), dtype)
    tensor[gcb.asarray(indices)] = values
    for position, written in enumerate(tensor.numpy()):
        rivals = values[indices % length == position].tolist()
        assert written.tolist() in (rivals or [np.zeros(row).tolist()])


@pytest.mark.parametrize("bad", [5, -6, 2**32 + 1])
@pytest.mark.parametrize("count", [1, 40_000])
def test_a_bad_index_on_the_device_writes_nothing_and_raises_when_read(device, bad, count):
    tensor = gcb.asarray(counting(15))
    tensor[5:10][gcb.asarray(np.array([1] * count + [bad]))] = -1
    with pytest.raises(IndexError, match="out of range"):
        tensor.numpy()
    tensor._memory.error_flags = ()
    assert_same(tensor, np.where(counting(15) == 6, -1, counting(15)))


def test_a_bad_pair_raises_when_read(device):
    chosen = gcb.zeros((4, 4))[gcb.asarray([0, 1]), gcb.asarray([1, 4])]
    with pytest.raises(IndexError, match="out of range"):
        chosen.numpy()


def test_updates_in_place_and_overlap(device):
    def update(t, order):
        t[t > 300] += 1
        t[order] = t[::-1]
        t[1:][t[:-1] < 100] = t[0]
        t[t[:1] * 0] = 7

    expected, order = counting(600), distinct(600, 600)
    update(tensor := gcb.asarray(expected), gcb.asarray(order))
    update(expected, order)
    assert_same(tensor, expected)


def test_the_indices_of_nonzero_select_as_their_mask_does(device):
    x, mask = noise((20, 30), "float32"), mask_of(20, 30)
    assert_same(gcb.asarray(x)[gcb.nonzero(mask)], x[mask])


@pytest.mark.parametrize(
    "key", [[1, 0], [], [[0], [-1]], [True, False], ((0, 1), (2, 2)), range(2), (0, [True] * 3)]
)
def test_sequences(reference, key):
    check(counting(2, 3), key, placed=lambda key: key)


@pytest.mark.parametrize("key", [True, np.False_, (1, True), (..., False)])
def test_a_bool_is_a_0d_mask(reference, key):
    array = np.arange(6, dtype=np.int32).reshape(2, 3)
    x = gcb.asarray(array)
    np.testing.assert_array_equal(x[key], array[key], strict=True)
    x[key] = array[key] = 9
    assert x.tolist() == array.tolist()


def test_a_0d_mask_of_a_0d_tensor(reference):
    for mask in True, False:
        check(counting(), (np.array(mask),), value_shape=())


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_under_jit_nothing_is_read(device, dtype):
    def edit(t, mask, rows, row):
        t[mask] = 0.5
        t[rows] = t[:3, ::-1]
        t[:, rows] = 2
        return t[row], t[rows, rows]

    jitted, x = gcb.jit(edit), noise((9, 20), dtype)
    tensor, expected = gcb.asarray(x), x.copy()
    for seed in 0, 1:
        arguments = mask_of(9, 20, seed=seed), distinct(9 - seed, 3) % 9, np.array(seed)
        before = device.stats().downloaded_bytes
        results = jitted(tensor, *arguments)
        assert device.stats().downloaded_bytes == before
        for actual, wanted in zip(results, edit(expected, *arguments), strict=True):
            assert_same(actual, wanted)
        assert_same(tensor, expected)


def test_a_bad_index_under_jit_raises_when_read(device):
    tensor = gcb.zeros(4, "int32")
    gcb.jit(lambda t, i: t.__setitem__(i, 1))(tensor, np.array([4]))
    with pytest.raises(IndexError, match="out of range"):
        tensor.numpy()


def test_layouts_follow_the_axes(reference):
    batch = gcb.zeros((4, 3, 5, 6), layout="NCHW")
    assert batch[[2, 0]].layout == batch[mask_of(4)].layout == "NCHW"
    assert batch[gcb.asarray(1)].layout == "CHW"


def test_quantised_values_are_requantised(reference):
    tensor = gcb.asarray([2, 4, 6], "int8", quantization=gcb.Quantization(0.5))
    tensor[[2, 0]] = gcb.asarray([1, 5], "int8", quantization=gcb.Quantization(1.0))
    tensor[[False, True, False]] = gcb.asarray(4, "int8", quantization=gcb.Quantization(1.0))
    assert tensor.numpy().tolist() == [10, 8, 2]
    assert tensor[mask_of(3)].quantization == tensor.quantization


def test_numpys_own_indexing_gives_an_array(reference):
    taken = np.take_along_axis(gcb.asarray(counting(2, 3)), np.array([[2], [0]]), 1)
    assert type(taken) is np.ndarray
    assert taken.tolist() == [[2], [3]]


def assign(key, value):
    return lambda x: x.__setitem__(key, value)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: x[0, [3]], IndexError, "index 3 is out of range for axis 1 of length 3"),
        (assign((..., [0, -4]), 1), IndexError, "index -4 is out of range for axis 1"),
        (lambda x: x[[2**70]], IndexError, "does not fit"),
        (lambda x: x[[0.0]], IndexError, "integers or bools"),
        (lambda x: x[gcb.zeros(1)], IndexError, "integers or bools"),
        (lambda x: x[mask_of(3)], IndexError, r"mask of shape \(3,\) does not match"),
        (lambda x: x[0, mask_of(2, 3)], IndexError, "too many indices"),
        (lambda x: x[[0, 1], [0, 1, 2]], IndexError, "must broadcast"),
        (assign([0, 1], [1, 2]), ValueError, "does not broadcast"),
        (assign([True, True], np.zeros((3, 3), "int32")), ValueError, "does not broadcast"),
        (assign([True, True], 0.5), ValueError, "do not fit"),
        (lambda x: assign([0], gcb.zeros(3))(x), TypeError, "dtype float32"),
        (lambda x: assign([0], 1)(gcb.broadcast_to(x, (2, 3))), ValueError, "read-only"),
        (gcb.jit(lambda x: x[x > 0]), TypeError, "jit cannot trace"),
        (gcb.jit(lambda x: assign(x > 2, x[0])(x)), TypeError, "jit cannot trace"),
    ],
)
def test_bad_arguments_are_named_and_change_nothing(reference, call, error, words):
    x = gcb.asarray(counting(2, 3))
    with pytest.raises(error, match=words):
        call(x)
    assert_same(x, counting(2, 3))
