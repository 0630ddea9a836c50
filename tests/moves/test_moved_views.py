"""Views as the operands of moves, and values that are data."""

import numpy as np
import pytest
from samples import assert_same, counting, noise

import gcbackend as gcb


def viewed(rng, shape, dtype):
    """A parent array, and a function that takes a random view of this shape from it."""
    order = rng.permutation(len(shape)) if rng.random() < 0.2 else np.arange(len(shape))
    lengths, key = [], []
    for length in np.take(shape, order).tolist():
        step = rng.choice([1, 1, 1, 1, -1, 2]).item()
        before, after = rng.choice([0, 0, 1, 5], 2).tolist()
        lengths.append(before + length * abs(step) + after)
        first = before if step > 0 else after
        key.append(
            (
                slice(None, None, step // abs(step)),
                slice(first, first + length * abs(step), abs(step)),
            )
        )
    flips, crops = (tuple(each) for each in zip(*key, strict=True))
    parent = noise(lengths, dtype, rng.integers(99))
    return parent, lambda x: x[flips][crops].transpose(np.argsort(order).tolist())


def check(rng, call, oracle, *shapes, dtype):
    """On random views, and into one. Every byte of its parent is compared."""
    inputs = [viewed(rng, shape, dtype) for shape in shapes]
    expected = oracle(*(view(parent) for parent, view in inputs))
    tensors = [view(gcb.asarray(parent)) for parent, view in inputs]
    parent, view = viewed(rng, expected.shape, dtype)
    call(*tensors, out=view(tensor := gcb.asarray(parent)))
    view(parent)[...] = expected
    assert_same(tensor, parent)


def check_every_move(seed):
    rng = np.random.default_rng(seed)
    dtype = ["uint8", "uint16", "uint32", "uint8", "uint64"][seed % 5]
    shape = rows, columns, channels = rng.integers((2, 30, 2), (9, 150, 6)).tolist()
    axis = seed % 3
    indices = rng.integers(-shape[axis], shape[axis], shape[axis] + 1)
    on_device, axes = gcb.asarray(indices[::-1])[::-1], rng.permutation(3).tolist()
    border, mode = [("constant", "constant"), ("reflect", "symmetric")][seed % 2]
    wider = rows, columns, rng.choice([1, 3, 70]).item()
    moves = [
        (lambda x, out: gcb.permute(x, axes, out=out), lambda x: x.transpose(axes), shape),
        (
            lambda x, out: gcb.gather(x, on_device, axis, mode="wrap", out=out),
            lambda x: x.take(indices, axis),
            shape,
        ),
        (
            lambda x, out: gcb.pad(x, (2, 1), border=border, out=out),
            lambda x: np.pad(x, (2, 1), mode),
            shape,
        ),
        (lambda *x, out: gcb.concat(x, 2, out=out), lambda *x: np.concatenate(x, 2), shape, wider),
        (
            lambda *x, out: gcb.stack(x, axis, out=out),
            lambda *x: np.stack(x, axis),
            *[shape[:2]] * 3,
        ),
    ]
    for call, oracle, *shapes in moves:
        check(rng, call, oracle, *shapes, dtype=dtype)
    parent, view = viewed(rng, shape, dtype)
    for channel, part in enumerate(gcb.unstack(view(gcb.asarray(parent)), -1)):
        assert_same(part, view(parent)[..., channel])
    assert channel == channels - 1


@pytest.mark.parametrize("seed", range(6))
def test_every_move_reads_and_writes_any_view(lowered, seed):
    check_every_move(seed)


@pytest.mark.parametrize("seed", range(6, 8))
def test_views_past_one_binding(cramped, seed):
    check_every_move(seed)


def test_views_on_other_gpus(unusual):
    check_every_move(8)


FRAME, OTHER = noise((2, 120, 200, 3), "uint8")
ORDER = np.int32([2, 0, 1, 1])


def crop(frame):
    return frame[3:115, 7:183]


def take(x, axis):
    return np.take(x, gcb.asarray(ORDER) if isinstance(x, gcb.Tensor) else ORDER, axis, mode="clip")


# The dispatches that the same call takes on dense tensors.
UNCOPIED = {
    "concat of rows": (1, lambda a, b: np.concatenate([crop(a), crop(b)], 1)),
    "concat of channels": (1, lambda a, b: np.concatenate([crop(a), b[:112, :176, 1:]], 2)),
    "stack of planes": (1, lambda a, b: np.stack([a[8:, :, 2], b[:-8, :, 0], a[:7:-1, :, 1]], -1)),
    "concat of columns": (
        1,
        lambda a, b: np.concatenate(np.split(a.reshape(-1, 9), 3, 1)[::-1], 1),
    ),
    "gather of rows": (1, lambda a, b: take(crop(a), 0)),
    "gather of channels": (2, lambda a, b: take(crop(a), 2)),
}


@pytest.mark.parametrize("case", UNCOPIED)
def test_a_crop_is_not_copied_before_a_move(gpu, case):
    dispatches, call = UNCOPIED[case]
    tensors, before = (gcb.asarray(FRAME), gcb.asarray(OTHER)), gpu.stats().dispatches
    result = call(*tensors)
    assert gpu.stats().dispatches - before == dispatches
    assert_same(result, call(FRAME, OTHER))


def test_a_crop_is_split_and_permuted_into_a_batch_with_no_copy(gpu):
    x, batch = crop(gcb.asarray(FRAME)), gcb.zeros((3, 3, 112, 176), "uint8")
    before = gpu.stats().dispatches
    planes = gcb.unstack(x, -1)
    gcb.permute(x, (2, 0, 1), out=batch[1])
    gcb.stack(planes, out=batch[2])
    assert gpu.stats().dispatches - before == 3
    chw = crop(FRAME).transpose(2, 0, 1)
    assert_same(batch, np.stack([0 * chw, chw, chw]))


def test_broadcast_parts_and_indices(lowered):
    x, alpha = gcb.asarray(FRAME), gcb.broadcast_to(np.uint8(255), (120, 200, 1))
    assert_same(
        gcb.concat([x, alpha], 2), np.pad(FRAME, [(0, 0), (0, 0), (0, 1)], constant_values=255)
    )
    assert_same(gcb.gather(x, gcb.broadcast_to(ORDER, (2, 4)), 1), FRAME.take([ORDER] * 2, 1))
    pairs = np.int32([[5, 0, 119], [7, 199, 3]])
    assert_same(gcb.gather_nd(x, gcb.asarray(pairs).T, mode="clip"), FRAME[*pairs])


@pytest.mark.parametrize("axis", range(2))
def test_a_view_of_a_quantised_table_is_dequantised_in_one_pass(gpu, axis):
    stored = noise((9, 50), "int8")
    scales = np.float32(2.0 ** (np.arange(stored.shape[axis]) % 5))
    table = gcb.asarray(stored, quantization=gcb.Quantization(scales, axis=axis))
    out, before = gcb.zeros((4, 44)), gpu.stats().dispatches
    gcb.gather(table[:1:-1, 3:45], [4, 0, 6], dtype="float32", out=out[:0:-1, 1:43])
    assert gpu.stats().dispatches - before == 1
    real = (stored * np.expand_dims(scales, 1 - axis))[:1:-1, 3:45][[4, 0, 6]]
    assert_same(out, np.pad(real[::-1], ((1, 0), (1, 1))))


@pytest.mark.parametrize(
    "indices", [[2, 1, 0], 1, [-1, -2], [[0], [2], [4], [6]], [1, 2, 4, 4], [-1, 0, 1], [5, 1]]
)
@pytest.mark.parametrize("mode", ["raise", "clip"])
def test_evenly_spaced_indices_and_those_that_only_seem_so(device, indices, mode):
    x = counting(3, 7, 2)
    assert_same(gcb.gather(x, indices, 1, mode=mode), x.take(indices, 1, mode=mode))


def test_evenly_spaced_indices_are_a_copy(gpu):
    x = gcb.asarray(FRAME, layout="HWC")
    with gcb.profile() as profile:
        before, swapped = gpu.stats().dispatches, gcb.gather(x, [2, 1, 0], -1)
    assert gpu.stats().dispatches - before == 1
    assert [event.name for event in profile.events] == ["gather"]
    assert swapped.layout == "HWC"
    assert_same(swapped, FRAME[..., ::-1])
    with pytest.raises(IndexError, match="index 3 "):
        gcb.gather(x, [3, 2, 1], -1)


@pytest.mark.parametrize("layout", [None, "CHW"])
def test_pad_takes_a_colour(device, layout):
    axes = (2, 0, 1) if layout else (0, 1, 2)
    x = gcb.asarray(FRAME[:5, :7].transpose(axes), layout=layout)
    widths = np.take([(1, 2), (3, 1), (0, 0)], axes, 0)
    expected = np.full((8, 11, 3), (9, 0, 255), np.uint8)
    expected[1:6, 3:10] = FRAME[:5, :7]
    for colour in (9, 0, 255), np.uint8([9, 0, 255]), gcb.asarray([8.6, -3, 300]):
        assert_same(gcb.pad(x, widths, constant=colour), expected.transpose(axes))
    with pytest.raises(ValueError, match="cannot be padded"):
        gcb.pad(x, 1, constant=(9, 0, 255))
    with pytest.raises(ValueError, match="x has 3 channels"):
        gcb.pad(x, widths, constant=(9, 0))


def test_a_new_constant_needs_no_new_compile(gpu):
    x, jitted = gcb.asarray(FRAME[0]), gcb.jit(lambda x, value: gcb.pad(x, 2, constant=value))
    gcb.pad(x, 2, constant=1), jitted(x, np.array(1))
    before = gpu.stats().compiles
    for value in 7, 200:
        expected = np.pad(FRAME[0], 2, constant_values=value)
        assert_same(gcb.pad(x, 2, constant=value), expected)
        assert_same(jitted(x, np.array(value)), expected)
    assert gpu.stats().compiles == before
