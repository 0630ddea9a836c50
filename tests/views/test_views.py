"""Slices, rows and transposes are views, as NumPy's are."""

import copy
import gc
import pickle

import numpy as np
import pytest

import gcbackend as gcb

GRID = np.arange(4 * 6 * 3, dtype=np.uint8).reshape(4, 6, 3)


class Functions:
    """What a write is spelt with, on arrays or on tensors."""

    def __init__(self, on_device):
        self.add = gcb.add if on_device else np.add
        self.fill = gcb.Tensor.copy_from if on_device else np.copyto


WRITES = [
    "t[0][1] = 5",
    "roi = t[:1]; roi += 5",
    "for row in t: row += 1",
    "f.fill(t[2], GRID[0])",
    "f.fill(t[1:, ::-2, 1], GRID[:3, :3, 0])",
    "t.T[0] = 5",
    "f.add(GRID.T, 1, out=t.T)",
    "f.add(GRID[2:], 1, out=np.split(t, 2)[0])",
    "np.transpose(t, (1, 0, 2))[2] = 9",
    "t.transpose(2, 0, 1)[1, ::2] *= 2",
    "t[1:3].reshape(-1)[5:20:3] = 7",
    "t[:, 1:5].reshape(-1)[:] = 7",
    "t.copy()[...] = 7",
    "t[1:] = t[:-1]",
    "t[:, ::-1] += t",
    "t[..., 0], t[..., 2] = t[..., 2].copy(), t[..., 0].copy()",
    "t[1, 2, 0] += 3",
    "t[2:2] = 1",
]


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("statement", WRITES)
def test_a_write_through_a_view_lands(device, statement, jit):
    names = {"np": np, "GRID": GRID}
    exec(f"def write(t, f):\n    {statement}", names)
    tensor, expected = gcb.asarray(GRID), GRID.copy()
    write, functions = gcb.jit(names["write"]) if jit else names["write"], Functions(True)
    for _ in range(2):
        write(tensor, functions)
        names["write"](expected, Functions(False))
    np.testing.assert_array_equal(tensor.numpy(), expected)


def test_a_view_launches_and_allocates_nothing(device):
    tensor = gcb.asarray(GRID)
    before = device.stats()
    views = [tensor[1:, ::2], tensor.T, *tensor, *np.split(tensor, [1, 3], 1), tensor[None, 0, 0]]
    views += [tensor.reshape(-1), tensor[1:].reshape(9, -1), gcb.broadcast_to(tensor, (2, 4, 6, 3))]
    after = device.stats()
    assert (after.dispatches, after.live_bytes) == (before.dispatches, before.live_bytes)


def test_a_view_keeps_its_parent_alive(device):
    gc.collect()
    before = device.stats().live_bytes
    view = gcb.asarray(GRID)[2, 1:]
    gcb.zeros(GRID.shape, "uint8")
    np.testing.assert_array_equal(view.numpy(), GRID[2, 1:])
    assert device.stats().live_bytes - before == GRID.nbytes
    del view
    assert device.stats().live_bytes == before


def test_functions_that_move_still_give_tensors_of_their_own(device):
    tensor = gcb.asarray(GRID)
    for result in gcb.permute(tensor), gcb.split(tensor, 2)[0], gcb.unstack(tensor)[1]:
        assert result.strides == np.empty(result.shape, result.dtype).strides
        result[...] = 0
    np.testing.assert_array_equal(tensor.numpy(), GRID)


@pytest.mark.parametrize("jit", [False, True])
def test_a_dense_copy_is_the_size_of_the_view(any_spec, jit):
    values = np.random.default_rng(0).normal(size=(512, 512)).astype(np.float32)

    def update(t):
        t[:8] += t[1:9]
        gcb.softmax(t.T[:8], out=t[8:16, ::-1])

    with gcb.device(any_spec, limits={"max_memory_bytes": values.nbytes * 9 // 8}):
        tensor = gcb.asarray(values)
        (gcb.jit(update) if jit else update)(tensor)
        values[:8] += values[1:9].copy()
        powers = np.exp(values.T[:8])
        values[8:16, ::-1] = powers / powers.sum(-1, keepdims=True)
        np.testing.assert_allclose(tensor.T[:8].numpy(), values.T[:8], rtol=1e-4)
        np.testing.assert_allclose(tensor.numpy(), values, rtol=1e-4)


@pytest.mark.parametrize(
    "write",
    [
        lambda v: v.__setitem__(0, 1),
        lambda v: v[0].T.__iadd__(1),
        lambda v: v.reshape(2, 1, 3).copy_from(np.ones((2, 1, 3), "f4")),
        lambda v: gcb.relu(np.ones((2, 3), "f4"), out=v),
        lambda v: gcb.gather(np.ones((2, 3), "f4"), gcb.asarray([1, 0]), out=v),
        lambda v: gcb.kernels.Box().configure(gcb.zeros((2, 3)), v),
        lambda v: gcb.kernels.Permute().configure(gcb.zeros((3, 2)), v, None),
        gcb.jit(lambda v: v.__imul__(2)),
        lambda v: gcb.jit(lambda x: x[1:])(v).__setitem__(..., 1),
    ],
)
def test_writing_to_a_read_only_view_raises(write):
    with gcb.device("reference"):
        row = gcb.asarray([1.0, 2.0, 3.0])
        with pytest.raises(ValueError, match="read-only"):
            write(gcb.broadcast_to(row, (2, 3)))
        assert row.numpy().tolist() == [1, 2, 3]


def test_broadcast_to_repeats_and_follows_its_source(device):
    column = gcb.asarray([[1], [2]])
    view = gcb.broadcast_to(column, (3, 2, 4))
    column += 1
    np.testing.assert_array_equal((view + 1).numpy(), np.broadcast_to([[3], [4]], (3, 2, 4)))
    view.copy()[0] = 5
    with pytest.raises(ValueError, match=r"\(2, 1\) does not broadcast to \(3, 4\)"):
        gcb.broadcast_to(column, (3, 4))


def test_a_view_is_copied_and_pickled_by_value(device):
    tensor = gcb.asarray(GRID, layout="HWC")
    view = tensor[1:, ::-2]
    twins = [pickle.loads(pickle.dumps(view)), copy.deepcopy(view), gcb.asarray(view)]
    twins += [view.to_device("reference"), tensor[1:].to_device("reference")[:, ::-2]]
    tensor[...] = 0
    for twin in twins:
        assert twin.layout == "HWC"
        np.testing.assert_array_equal(twin.numpy(), GRID[1:, ::-2])
    assert view.__getstate__()["version"] == 1
    assert len(view.__getstate__()["data"]) == view.nbytes


def test_a_write_to_one_view_leaves_anothers_index_error(device):
    batch, table = gcb.zeros((2, 3)), gcb.asarray([1.0, 2.0])
    gcb.gather(table, gcb.asarray([0, 5, 1]), out=batch[0])
    gcb.gather(table, gcb.asarray([0, 1, 1]), out=batch[1])
    batch[1].copy_from([1, 2, 3])
    gcb.jit(lambda row: row.copy_from([1, 2, 3]))(batch[1])
    with pytest.raises(IndexError, match="out of range"):
        batch[0].numpy()
    batch.T[...] = 4
    assert (batch.numpy() == 4).all()


def test_a_valid_region_follows_a_view():
    tensor = gcb.zeros((6, 8), device="reference")
    tensor.valid_region = gcb.ValidRegion((1, 2), (4, 3))
    mask = np.zeros((6, 8), bool)
    mask[1:5, 2:5] = True
    for key in np.s_[2:, :4], np.s_[::-1, ::2], np.s_[3], np.s_[0], np.s_[None, ::-4, 5:]:
        region, expected = tensor[key].T.valid_region, mask[key].T
        found = np.zeros_like(expected)
        found[tuple(slice(a, a + n) for a, n in zip(region.anchor, region.shape, strict=True))] = 1
        np.testing.assert_array_equal(found, expected)


def test_outputs_of_a_split_may_be_views_of_one_tensor(device):
    whole, kernel = gcb.zeros((4, 7, 3), "uint8"), gcb.kernels.SplitV()
    kernel.configure(gcb.asarray(GRID), None, 1, [whole[:, 4:], whole[:, :3]])
    expected = np.zeros((4, 7, 3), np.uint8)
    expected[:, 4:], expected[:, :3] = GRID[:, :3], GRID[:, 3:]
    for run in kernel.run, gcb.jit(kernel.run):
        whole[...] = 0
        run()
        np.testing.assert_array_equal(whole.numpy(), expected)
    with pytest.raises(ValueError, match="share"):
        kernel.configure(gcb.asarray(GRID), None, 1, [whole[:, 2:5], whole[:, :3]])


@pytest.mark.parametrize("shares", [np.shares_memory, np.may_share_memory])
def test_numpy_tells_a_view_from_a_copy(shares):
    tensor = gcb.asarray(GRID, device="reference")
    assert shares(tensor, tensor[1].T)
    assert not shares(tensor[0], tensor[1])
    assert not shares(tensor, tensor.copy())
    assert not shares(GRID, tensor)
