"""Split, concat, stack and unstack."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import WIDTHS, assert_same, counting, dtypes, noise, plan_of, shaders_of, shapes

import gcbackend as gcb
from gcbackend.ops.concat import concat_op
from gcbackend.ops.result_type import ResultType
from gcbackend.ops.split import split_op


def check_both_ways(whole, sizes, axis):
    expected = np.split(whole, np.cumsum(sizes)[:-1], axis)
    parts = gcb.split(whole, sizes, axis)
    for part, array in zip(parts, expected, strict=True):
        assert_same(part, array)
    assert_same(gcb.concat(parts, axis), whole)


@settings(max_examples=30)
@given(shapes(1, 4, 0), dtypes, st.lists(st.integers(0, 9), min_size=1, max_size=5), st.data())
def test_small_tensors_equal_numpy(device, shape, dtype, sizes, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    shape = list(shape)
    shape[axis] = sum(sizes)
    check_both_ways(noise(shape, dtype), sizes, axis)


@pytest.mark.parametrize(
    ("rows", "sizes", "dtype"),
    [
        (16384, [1, 1, 1], "uint8"),
        (20011, [1, 1, 1], "uint8"),
        (100, [333, 1, 667], "uint8"),
        (300, [64, 128, 32, 32], "float16"),
        (1001, [3, 0, 15, 1100, 11, 7], "float16"),
        (131, [13] * 40, "float32"),
        (1500, [1, 2], "complex128"),
    ],
)
def test_narrow_parts_are_shuffled_together(gpu, rows, sizes, dtype):
    whole = noise((rows, sum(sizes)), dtype)
    infos = tuple(gcb.TensorInfo((rows, size), dtype) for size in sizes)
    assert "shuffle" in shaders_of(concat_op(infos, 1, ResultType()))
    check_both_ways(whole, sizes, 1)


def test_odd_parts_that_no_tile_can_align_are_split_one_by_one(gpu):
    sizes = (33, 117, 9, 3, 44, 200, 50, 156, 58, 129, 113, 11, 35, 99, 105, 65)
    whole = noise((4001, sum(sizes)), "uint8")
    operation = split_op(gcb.TensorInfo(whole.shape, whole.dtype), sizes, 1)
    assert "shuffle" not in shaders_of(operation, replace(gpu.limits, max_bindings=32))
    check_both_ways(whole, sizes, 1)


def test_a_split_into_more_odd_parts_than_one_launch_takes_writes_whole_vectors(gpu):
    sizes = (33, 27, 41, 30) * 10
    limits = replace(gpu.limits, max_bindings=32, max_shared_bytes=32768)
    whole = noise((4000, sum(sizes)), "uint8")
    plan = plan_of(split_op(gcb.TensorInfo(whole.shape, whole.dtype), sizes, 1), limits)
    assert [dict(x.shader.defines)["DEST_ALIGNED"] for x in plan.launches] == [1, 1]
    check_both_ways(whole, sizes, 1)


def test_a_concat_of_dozens_of_odd_parts_is_one_launch_of_whole_vectors(gpu):
    sizes = (3, 7, 11, 2) * 12 + (1,)
    limits = replace(gpu.limits, max_bindings=64)
    infos = tuple(gcb.TensorInfo((1600, size), "uint8") for size in sizes)
    plan = plan_of(concat_op(infos, 1, ResultType()), limits)
    assert [dict(x.shader.defines)["DEST_ALIGNED"] for x in plan.launches] == [1]
    check_both_ways(noise((1600, sum(sizes)), "uint8"), sizes, 1)


@pytest.mark.parametrize(
    "sizes", [[360, 176, 3674], [3001, 8, 40, 3003], [2049, 4, 12, 3], [*[4] * 33, 1]]
)
def test_parts_of_whole_words_in_rows_at_odd_bytes(gpu, sizes):
    check_both_ways(noise((2100, sum(sizes)), "uint8"), sizes, 1)


@pytest.mark.parametrize(
    ("rows", "sizes", "dtype"),
    [
        (9, [1024, 4, 2048], "float32"),
        (9, [2999, 1, 3001, 2100], "uint8"),
        (1, [7] * 30, "float16"),
        (40, [251] * 21, "uint8"),
    ],
)
def test_wide_or_small_parts_are_joined_together(gpu, rows, sizes, dtype):
    infos = tuple(gcb.TensorInfo((rows, size), dtype) for size in sizes)
    assert shaders_of(concat_op(infos, 1, ResultType())) == {"join"}
    check_both_ways(noise((rows, sum(sizes)), dtype), sizes, 1)


@pytest.mark.parametrize("limits", ["minimum", {"max_binding_bytes": 16384, "max_bindings": 6}])
def test_narrow_parts_under_lower_limits(gpu, limits):
    with gcb.device(gpu.spec, limits=limits):
        check_both_ways(noise((4099, 17), "uint8"), [1, 7, 2, 3, 4], 1)


def test_mixed_dtypes_are_promoted(gpu):
    x, y = counting(2, 3, dtype="uint8") + 250, counting(2, 3, dtype="int8") - 3
    assert_same(gcb.concat([gcb.asarray(x), y]), np.concatenate([x, y]))
    out = gcb.zeros((2, 2, 4), "int16")[..., 1:]
    assert_same(gcb.stack([x, gcb.asarray(y)], out=out), np.stack([x, y]))


@pytest.mark.parametrize(
    ("other", "dtype"),
    [
        (np.array([7], "int64"), "int32"),
        (np.array([2**40], "int64"), "int64"),
        (np.array([0.5], ">f8"), "float32"),
        (np.array([True]), "int32"),
        (np.array([7], "uint32"), "int64"),
    ],
)
def test_an_array_is_promoted_as_an_operand_is(other, dtype):
    parts = [gcb.asarray([1, 2], device="reference"), other]
    for join in gcb.concat, gcb.jit(gcb.concat):
        assert_same(join(parts), np.array([1, 2, other[0]], dtype))


def test_no_axis_flattens_the_parts(gpu):
    x = counting(2, 3)
    joined = gcb.concat([gcb.asarray(x).T, x, x[0, 1]], axis=None)
    assert_same(joined, np.concatenate([x.T, x, x[0, 1]], axis=None))


@pytest.mark.parametrize("dtype", WIDTHS[:3])
@pytest.mark.parametrize("axis", [0, 1])
def test_tensors_past_one_binding(cramped, dtype, axis):
    check_both_ways(noise((101, 101), dtype), [33, 1, 67], axis)
    check_both_ways(noise((2, 9001), dtype), [4500, 4501], 1)


def test_more_parts_than_bindings(device):
    whole = counting(200, 3)
    assert_same(gcb.concat([row[None] for row in whole]), whole)
    assert [part.numpy().tolist() for part in gcb.split(whole, 200)] == whole[:, None].tolist()


def test_forms_of_sizes(device):
    x = counting(2, 6)
    for sizes in [2, -1, 1], np.array([2, 3, 1], "uint8"), gcb.asarray([2, 3, -1]):
        assert [part.shape[1] for part in gcb.split(x, sizes, -1)] == [2, 3, 1]
    assert [part.shape[1] for part in gcb.split(x, np.int64(3), 1)] == [2, 2, 2]
    assert [part.shape[1] for part in gcb.split(x, [6, -1], 1)] == [6, 0]


def test_results_own_their_storage(device):
    x = gcb.asarray(counting(4))
    (part,), joined = gcb.split(x, 1), gcb.concat([x])
    x[...] = 0
    assert_same(part, counting(4))
    assert_same(joined, counting(4))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_stack_and_unstack(device, axis):
    arrays = [noise((4, 5), "int16", seed) for seed in range(3)]
    stacked = gcb.stack(arrays, axis)
    assert_same(stacked, np.stack(arrays, axis))
    for part, array in zip(gcb.unstack(stacked, axis), arrays, strict=True):
        assert_same(part, array)


def test_scalars_stack_and_empty_axes_unstack(device):
    assert_same(gcb.stack([np.int8(1), np.int8(2)]), np.int8([1, 2]))
    assert gcb.unstack(counting(0, 3)) == []


def test_one_tensor_may_be_joined_twice(device):
    x = gcb.asarray(noise((20000, 1), "uint8"))
    assert_same(gcb.concat([x, x], 1), np.hstack([x, x]))


def test_layouts_last_while_the_rank_does(device):
    x = gcb.zeros((2, 4, 3), layout="HWC")
    assert gcb.concat(gcb.split(x, 3, 2), 1).layout == "HWC"
    assert gcb.stack([x, x]).layout == "NHWC"
    assert gcb.unstack(x)[0].layout is None


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: gcb.split(x, 4, 1), ValueError, "4 equal parts"),
        (lambda x: gcb.split(x, 0, 1), ValueError, "0 equal parts"),
        (lambda x: gcb.split(x, [2, 3], 1), ValueError, "not cut points"),
        (lambda x: gcb.split(x, [7, -1], 1), ValueError, "add up"),
        (lambda x: gcb.split(x, [-1, -1], 1), ValueError, "at most one -1"),
        (lambda x: gcb.split(x, [3.0, 3.0], 1), TypeError, "sizes must be integers"),
        (lambda x: gcb.split(x, 2, 2), ValueError, "axis 2 is out of range"),
        (lambda x: gcb.split(x[:0], 10**12), ValueError, "at most 1048576 parts"),
        (lambda x: gcb.split(x, np.broadcast_to(0, 10**12)), ValueError, "sizes has"),
        (lambda x: gcb.stack(range(10**9)), ValueError, "at most 1048576 parts"),
        (lambda x: gcb.concat(np.broadcast_to(0, (10**6, 10**6))), MemoryError, "bytes"),
        (lambda x: gcb.concat([np.zeros(1 << 20)] * 10**4), MemoryError, "bytes"),
        (lambda x: gcb.gather(x, np.broadcast_to(1, 10**12)), MemoryError, "bytes"),
        (lambda x: gcb.concat([]), ValueError, "at least one"),
        (lambda x: gcb.concat([x, x.T]), ValueError, r"tensor 1 has shape \(6, 2\)"),
        (lambda x: gcb.concat([x, x.astype("c8")]), TypeError, "no common dtype"),
        (lambda x: gcb.concat([x[0, 0]]), ValueError, "use stack"),
        (lambda x: gcb.stack([x, x[:1]]), ValueError, "one shape"),
    ],
)
def test_bad_arguments_are_named(device, call, error, words):
    with pytest.raises(error, match=words):
        call(counting(2, 6))
