import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import WIDTHS, assert_same, counting, dtypes, noise, plan_of, shaders_of, shapes

import gcbackend as gcb
from gcbackend.ops.gather import _take_along_axis_op, gather_op
from gcbackend.ops.result_type import ResultType

PERSISTENT_GROUP_SIZE = 1024
INDEX_DTYPES = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]


def draw_indices(shape, length, margin=0):
    return np.random.default_rng(1).integers(-length - margin, length + margin, shape, np.int32)


def filled_take(x, indices, axis):
    length = x.shape[axis]
    padded = np.concatenate([x, np.zeros_like(x.take([0], axis))], axis)
    return padded.take(np.where(np.abs(indices + 0.5) < length, indices % length, length), axis)


@settings(max_examples=30)
@given(shapes(1, 4), shapes(0, 2, 0), dtypes, st.data())
def test_small_tensors_equal_numpy(device, shape, index_shape, dtype, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    x, indices = noise(shape, dtype), draw_indices(index_shape, shape[axis])
    assert_same(gcb.gather(x, indices, axis), x.take(indices, axis))


@pytest.mark.parametrize(
    ("shape", "axis", "count", "dtype", "shader"),
    [
        ((50, 768), 0, 70, "float32", "vectors"),
        ((500, 50), 0, 700, "float16", "vectors"),
        ((3, 500, 11), 1, 7, "uint8", "vectors"),
        ((5000,), 0, 7001, "uint8", "words"),
        ((16384, 3), 1, 3, "uint8", "shuffle"),
        ((20011, 3), 1, 4, "uint8", "shuffle"),
        ((9, 6000), 1, 5001, "float32", "shuffle"),
        ((301, 17, 3), 1, 21, "float16", "shuffle"),
    ],
)
def test_each_strategy_fills_as_numpy_would(gpu, shape, axis, count, dtype, shader):
    x, indices = noise(shape, dtype), draw_indices(count, shape[axis], margin=2)
    indices[1] = shape[axis]
    infos = gcb.TensorInfo(shape, dtype), gcb.TensorInfo(count, "int32")
    assert shader in shaders_of(gather_op(*infos, axis, 0, "fill", ResultType()))
    assert_same(gcb.gather(x, indices, axis, mode="fill"), filled_take(x, indices, axis))


@pytest.mark.parametrize("dtype", INDEX_DTYPES)
def test_every_mode_over_the_whole_range_of_each_index_dtype(device, dtype):
    x, bounds = counting(7) + 1, np.iinfo(dtype)
    wanted = [bounds.min, -(2**32) - 1, -8, -7, -1, 0, 6, 7, 2**32 + 1, bounds.max - 1, bounds.max]
    values = [value for value in wanted if bounds.min <= value <= bounds.max]
    indices = gcb.asarray(np.array(values, dtype))
    expected = {
        "wrap": [x[value % 7] for value in values],
        "clip": [x[min(max(value, 0), 6)] for value in values],
        "fill": [x[value] if -7 <= value < 7 else 0 for value in values],
    }
    for mode, elements in expected.items():
        assert gcb.gather(x, indices, mode=mode).numpy().tolist() == elements


@pytest.mark.parametrize("dtype", WIDTHS[:4])
@pytest.mark.parametrize(
    ("shape", "axis", "count"),
    [((9001,), 0, 1500), ((300, 33), 0, 200), ((3, 2, 5000), 1, 3), ((700, 9), 1, 5)],
)
def test_tensors_past_one_binding(cramped, dtype, shape, axis, count):
    x, indices = noise(shape, dtype), draw_indices(count, shape[axis], margin=1)
    assert_same(gcb.gather(x, indices, axis, mode="fill"), filled_take(x, indices, axis))


def test_a_table_past_the_guaranteed_binding(gpu):
    with gcb.device(gpu.spec, limits="minimum"):
        assert gcb.gather(counting(2**25 + 1), [0, -1]).numpy().tolist() == [0, 2**25]


def test_more_than_two_to_the_31_elements(gpu):
    shape = 65537, 32768
    if gpu.limits.max_tensor_bytes < 65537 * 32768:
        with pytest.raises(MemoryError):
            gcb.zeros(shape, "uint8")
        return
    x = gcb.zeros(shape, "uint8")
    x[-1] = 7
    assert_same(gcb.gather(x, [-1, 0]), np.uint8([[7], [0]]).repeat(32768, 1))


def test_shapes_of_indices(device):
    assert gcb.gather(counting(3, 2), 0).shape == (2,)
    assert gcb.gather(counting(3, 2), [0]).shape == (1, 2)
    assert gcb.gather(counting(3, 2), []).shape == (0, 2)
    assert gcb.gather(counting(3, 2), [5], axis=None).numpy().tolist() == [5]
    inner = gcb.gather(counting(2, 3), [[2, 0], [1, 1]], 1)
    assert inner.numpy().tolist() == [[[2, 0], [1, 1]], [[5, 3], [4, 4]]]
    assert gcb.gather(counting(5, 5), np.array([3, 1], ">i8")).numpy()[:, 0].tolist() == [15, 5]


@pytest.mark.parametrize("index", [3, -4, 2**32 + 1, 2**70])
def test_a_host_index_out_of_range_raises_at_the_call(device, index):
    out = gcb.asarray([8, 9])
    with pytest.raises(IndexError, match=f"index {index} "):
        gcb.gather(counting(3), [0, index], out=out)
    assert out.numpy().tolist() == [8, 9]


def test_a_device_index_out_of_range_marks_all_that_follows(device):
    x = gcb.asarray(counting(3, 2))
    bad = gcb.gather(x, gcb.asarray(np.int64([0, 2**32 + 1])))
    for marked in bad, bad.reshape(-1), gcb.permute(bad), gcb.split(gcb.concat([x, bad]), 5)[0]:
        with pytest.raises(IndexError, match="out of range"):
            marked.numpy()
    assert_same(gcb.gather(x, gcb.asarray([-3, 2]), out=bad), counting(3, 2)[[0, 2]])


def test_a_long_chain_keeps_its_mark(device):
    order = gcb.asarray([1, 0])
    x = gcb.gather(counting(2), gcb.asarray([0, 2]))
    for _ in range(150):
        x = gcb.gather(x, order)
    with pytest.raises(IndexError):
        x.numpy()


def test_the_last_of_many_indices_is_checked(cramped):
    indices = np.zeros((1500, 2), "int16")
    assert gcb.gather_nd(counting(9, 4), gcb.asarray(indices)).numpy().max() == 0
    indices[-1] = 0, 4
    with pytest.raises(IndexError):
        gcb.gather_nd(counting(9, 4), gcb.asarray(indices)).numpy()


def test_out_may_be_the_indices(device):
    indices = gcb.asarray([2, 0, 1])
    assert gcb.gather(np.int32([70, 80, 90]), indices, out=indices).numpy().tolist() == [90, 70, 80]


def test_an_empty_axis(device):
    x = counting(0, 2)
    assert_same(gcb.gather(x, [0], mode="fill"), np.int32([[0, 0]]))
    for mode in "raise", "clip", "wrap":
        with pytest.raises(IndexError):
            gcb.gather(x, gcb.asarray([0]), mode=mode).numpy()


@pytest.mark.parametrize(("axis", "batch_dims"), [(1, 1), (2, 1), (2, 2), (3, -1)])
def test_batch_dims(device, axis, batch_dims):
    x = noise((2, 3, 4, 5), "int16")
    indices = draw_indices((2, 3, 6), x.shape[axis])
    batch = batch_dims % 3
    parts = [x[place].take(indices[place], axis - batch) for place in np.ndindex(x.shape[:batch])]
    expected = np.reshape(parts, x.shape[:batch] + parts[0].shape)
    assert_same(gcb.gather(x, indices, axis, batch_dims=batch_dims), expected)


@pytest.mark.parametrize("index_shape", [(4, 9, 6), (1, 2, 6), (4, 3, 1), (3, 7, 2)])
def test_take_along_axis(device, index_shape):
    x, indices = noise((4, 5, 6), "float16"), draw_indices(index_shape, 5)
    rows, _, columns = (slice(None if n == 1 else n) for n in index_shape)
    expected = np.take_along_axis(x[rows, :, columns], indices, 1)
    assert_same(gcb.take_along_axis(x, indices, 1), expected)


def test_take_along_axis_broadcasts_x_and_splits(cramped):
    for shape in (1, 70), (60, 70):
        x, indices = noise(shape, "float32"), draw_indices((60, 50), 70)
        assert_same(gcb.take_along_axis(x, indices), np.take_along_axis(x, indices, -1))


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_gather_nd(device, depth):
    x, indices = noise((4, 5, 6), "float64"), draw_indices((2, 3, depth), 4)
    assert_same(gcb.gather_nd(x, indices), x[tuple(np.moveaxis(indices, -1, 0))])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: gcb.gather(x, [0.0]), TypeError, "indices must be integers"),
        (lambda x: gcb.gather(x, [True]), TypeError, "indices must be integers"),
        (lambda x: gcb.gather(x, [0], 2), ValueError, "axis 2 is out of range"),
        (lambda x: gcb.gather(x, [0], mode="nearest"), ValueError, "'raise', 'fill'"),
        (lambda x: gcb.gather(x, [[0]], 0, batch_dims=1), ValueError, "from 0 to 0"),
        (lambda x: gcb.gather(x, [[0]], 1, batch_dims=1), ValueError, "same lengths"),
        (lambda x: gcb.gather(x, [0], dtype="float32"), ValueError, "not quantised"),
        (lambda x: gcb.take_along_axis(x, [0]), ValueError, "rank of x"),
        (lambda x: gcb.take_along_axis(x, [[0]] * 3), ValueError, "longer than x"),
        (lambda x: gcb.gather_nd(x, [0, 0, 0]), ValueError, "length from 1 to 2"),
        (lambda x: gcb.gather_nd(x, [0, 3]), IndexError, "axis 1 of length 3"),
    ],
)
def test_bad_arguments_are_named(device, call, error, words):
    with pytest.raises(error, match=words):
        call(counting(2, 3))


@pytest.mark.parametrize(
    ("shape", "axis", "count"),
    [
        ((50, 8), 0, 8192),
        ((50, 8), 0, 20001),
        ((50,), 0, 20001),
        ((3, 9000), 1, 9000),
        ((50, 0), 0, 9000),
    ],
)
@pytest.mark.parametrize("place", [0, 4321, -1])
def test_one_bad_index_among_many_is_noticed(device, shape, axis, count, place):
    x, indices = noise(shape, "uint8"), np.arange(count, dtype=np.int32) % shape[axis]
    assert_same(gcb.gather(x, gcb.asarray(indices), axis), x.take(indices, axis))
    indices[place] = shape[axis]
    with pytest.raises(IndexError, match="out of range"):
        gcb.gather(x, gcb.asarray(indices), axis).numpy()


@pytest.mark.parametrize(
    ("blocks", "length", "dtype", "panels"),
    [
        (131, 50021, "uint8", 2),
        (67, 50021, "float16", 2),
        (35, 50021, "float32", 2),
        (18, 56001, "uint8", 1),
        (29, 50021, "uint8", 1),
        (21, 50021, "float16", 1),
        (17, 50021, "float32", 1),
    ],
)
def test_elements_of_a_long_axis_are_gathered_in_panels(lowered, blocks, length, dtype, panels):
    x = noise((blocks, length), dtype)
    indices = np.int32(noise((length * 6 // 11,), "uint32") % (length + 1))
    infos = gcb.TensorInfo(x.shape, dtype), gcb.TensorInfo(indices.shape, "int32")
    plan = plan_of(gather_op(*infos, 1, 0, "fill", ResultType()))
    assert len(plan.temporaries) == panels
    assert sum(plan.temporaries) <= x.nbytes // 4
    indices[7] = length
    expected = np.pad(x, ((0, 0), (0, 1)))[:, indices]
    assert_same(gcb.gather(x, indices, 1, mode="fill"), expected)


def last_launch(gather, x, indices, *arguments, limits):
    infos = gcb.TensorInfo(x.shape, x.dtype), gcb.TensorInfo(indices.shape, indices.dtype)
    plan = plan_of(gather(*infos, *arguments, "fill", ResultType()), limits)
    assert not plan.temporaries
    return plan.launches[-1]


@pytest.fixture
def roomy(gpu):
    if gpu.limits.max_invocations < PERSISTENT_GROUP_SIZE:
        pytest.skip("this device's workgroups are too small to be persistent")
    return gpu


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((37, 30011), "float16"), ((61, 17389, 3), "uint8"), ((1031, 5003, 3), "float32")],
)
def test_a_workgroup_stays_with_a_block_that_fits_its_cache(roomy, shape, dtype):
    x = noise(shape, dtype)
    indices = draw_indices(4_200_000 // x[:, 0].nbytes + 2001, shape[1], margin=2)
    launch = last_launch(gather_op, x, indices, 1, 0, limits=roomy.limits)
    assert dict(launch.shader.defines)["GROUP_SIZE"] == PERSISTENT_GROUP_SIZE
    expected = filled_take(x, indices, 1)
    assert launch.groups >= 128
    assert launch.work >= expected.size
    assert_same(gcb.gather(x, indices, 1, mode="fill"), expected)


def test_a_persistent_workgroup_takes_several_rounds_and_notices_a_bad_index(roomy):
    x, indices = noise((1031, 4099), "float64"), draw_indices((1031, 4099), 4099)
    launch = last_launch(_take_along_axis_op, x, indices, 1, limits=roomy.limits)
    assert launch.parameters["rounds"] == 2
    x, expected = gcb.asarray(x), np.take_along_axis(x, indices, 1)
    assert_same(gcb.take_along_axis(x, gcb.asarray(indices), 1), expected)
    indices[1, 0] = 4099
    with pytest.raises(IndexError, match="out of range"):
        gcb.take_along_axis(x, gcb.asarray(indices), 1).numpy()


@pytest.mark.parametrize("width", [3, 5])
def test_short_odd_rows_of_a_large_table_are_spliced(gpu, width):
    x, indices = noise((2, 90001, width), "uint8"), draw_indices(7001, 90001, margin=900)
    launch = last_launch(gather_op, x, indices, 1, 0, limits=gpu.limits)
    assert launch.shader.path == "copy/vectors.comp"
    assert_same(gcb.gather(x, indices, 1, mode="fill"), filled_take(x, indices, 1))


def test_spliced_rows_still_fuse_with_a_cast(gpu):
    x, indices = noise((100_003, 3), "uint8"), draw_indices(400_000, 100_003) % 100_003
    fused = gcb.jit(lambda x, indices: gcb.cast(gcb.gather(x, indices, mode="clip"), "float16"))
    operands, before = (gcb.asarray(x), gcb.asarray(indices)), gpu.stats().dispatches
    assert_same(fused(*operands), x[indices].astype("float16"))
    assert gpu.stats().dispatches == before + 1


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        # A row fills a tile, but for the slot that it is shifted into.
        ((6, 2048), "uint32"),
        ((6, 4096), "uint32"),
        # Rows are whole words, which start within a word.
        ((64, 256, 2), "uint16"),
        ((64, 64, 8), "uint8"),
    ],
)
def test_a_staged_gather_reads_and_writes_at_any_element(gpu, shape, dtype):
    flat, indices = noise((3 + np.prod(shape),), dtype), draw_indices(shape[1], shape[1])

    @gcb.jit
    def after_head(flat, indices):
        rows = gcb.gather(flat[3:].reshape(shape), indices, 1, mode="wrap")
        return gcb.concat([flat[:3], rows.reshape(-1)])

    expected = np.append(flat[:3], flat[3:].reshape(shape)[:, indices])
    assert_same(after_head(gcb.asarray(flat), gcb.asarray(indices)), expected)
