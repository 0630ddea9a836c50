"""Moves with steps and strides on either side, planned as `jit` plans them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import assert_same, noise

import gcbackend as gcb
from gcbackend import TensorInfo
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy import gathering, joining, padding, splitting, strided
from gcbackend.schedules.copy.conversion import Request
from gcbackend.schedules.copy.copying import plan_stepped_copy
from gcbackend.schedules.fusion import Port, Steps

PAIRS = [("u1", "u1"), ("u1", "u4"), ("u2", "u4"), ("u4", "u4"), ("u4", "u1"), ("u2", "u1")]


def steps(source, result):
    """Mixes every bit of an element into those of its result."""
    mask = np.iinfo(result).max
    body = f"return (bits * 3u + (bits >> 8) + (bits >> 19) + 7u) & {mask}u;"
    return Steps(np.dtype(source), np.dtype(result), body)


def stepped(array, result):
    bits = array.astype(np.uint32)
    return (bits * 3 + (bits >> 8) + (bits >> 19) + 7).astype(result)


def run(plan, *tensors):
    gcb.device()._backend.run(plan, [tensor._memory for tensor in tensors])


def shaders(plan):
    return {launch.shader.path[6:-5] for launch in plan.launches}


def port_of(view, base, steps=None):
    return Port(view.dtype, view.ctypes.data - base.ctypes.data, view.strides, steps)


def permuted_through(x, axes, result):
    ((_, _, box),) = strided.permute(TensorInfo(x.shape, x.dtype), axes).copies([None])
    scale = np.dtype(result).itemsize / x.itemsize
    box = box._replace(
        axes=tuple(a._replace(strides=(a.strides[0], int(a.strides[1] * scale))) for a in box.axes),
        items=(x.itemsize, np.dtype(result).itemsize),
    )
    builder = PlanBuilder(2, gcb.device().limits)
    if not plan_stepped_copy(builder, box, 0, 1, steps(x.dtype, result)):
        return None
    out = gcb.empty(x.transpose(axes).shape, result)
    run(plan := builder.finish(), gcb.asarray(x), out)
    assert_same(out, stepped(x.transpose(axes), result))
    return shaders(plan)


@pytest.mark.parametrize(("source", "result"), PAIRS)
@pytest.mark.parametrize("shape", [(256, 256), (509, 251)])
def test_a_transposition_takes_steps_between_any_widths(gpu, shape, source, result):
    assert permuted_through(noise(shape, source), (1, 0), result) == {"transpose"}


@pytest.mark.parametrize(("source", "result"), PAIRS)
def test_steps_survive_being_cut_to_fit(cramped, source, result):
    assert permuted_through(noise((257, 255), source), (1, 0), result)


def test_short_axes_take_steps_that_keep_the_width(gpu):
    assert permuted_through(noise((20001, 3), "u1"), (1, 0), "u1") == {"shuffle"}
    assert permuted_through(noise((20001, 3), "u1"), (1, 0), "u4") is None


def gathered_through(shape, axis, source, result, mode, *, on_load=False):
    x, indices = noise(shape, source), np.int32(noise((shape[axis] + 3,), "u2") % shape[axis])
    expected, missing = x.take(indices, axis), mode == "fill"
    if missing:
        indices[1], np.moveaxis(expected, axis, 0)[1] = shape[axis], 0
    seen = TensorInfo(shape, result if on_load else source)
    operation = gathering.gather(seen, TensorInfo(len(indices), "i4"), axis, 0, mode, Request())
    both = steps(source, result)
    out = gcb.empty(expected.shape, result)
    sources = port_of(x, x, both if on_load else None), Port.plain(operation.inputs[1])
    target = Port.plain(out.info)._replace(steps=None if on_load else both)
    plan = operation.fused_plan(sources, [target], gcb.device().limits)
    if plan:
        run(plan, gcb.asarray(x), gcb.asarray(indices), out)
        assert_same(out, stepped(expected, result))
    return plan and shaders(plan)


@pytest.mark.parametrize(("source", "result"), PAIRS)
@pytest.mark.parametrize(("width", "shader"), [(48, "spans"), (13, "spans"), (3, "units")])
def test_a_gather_takes_steps_between_any_widths(gpu, width, shader, source, result):
    assert gathered_through((50, width), 0, source, result, "fill") == {shader}


@pytest.mark.parametrize(("source", "result"), PAIRS)
def test_load_steps_on_a_table_that_is_read_in_passes(cramped, source, result):
    assert gathered_through((300, 37), 0, source, result, "clip", on_load=True)


def test_a_gather_declines_what_would_be_wrong_or_slow(gpu):
    assert "shuffle" in gathered_through((3000, 300), 1, "u1", "u1", "fill")
    assert gathered_through((3000, 300), 1, "u1", "u4", "fill") is None
    assert gathered_through((50, 48), 0, "u1", "u4", "fill", on_load=True) is None


def test_a_gather_reads_and_writes_in_place(gpu):
    x, whole = noise((40, 30, 8), "u2"), noise((9, 70), "u2", seed=1)
    table, place, indices = x[3:, ::-1, 2], whole[::-1, 5:35], np.arange(9, dtype="i4") * 4
    operation = gathering.gather(
        TensorInfo(table.shape, "u2"), TensorInfo(9, "i4"), 0, 0, "fill", Request()
    )
    sources, out = (port_of(table, x), port_of(indices, indices)), gcb.asarray(whole)
    plan = operation.fused_plan(sources, [port_of(place, whole)], gpu.limits)
    run(plan, gcb.asarray(x), gcb.asarray(indices), out)
    place[...] = table[indices]
    assert_same(out, whole)


@pytest.mark.parametrize(("border", "mode"), [("constant", "constant"), ("reflect", "symmetric")])
def test_pad_takes_steps_before_and_after_its_border(gpu, border, mode):
    x, widths = noise((9, 41), "u1"), ((2, 1), (3, 5))
    crop = x[1:, 2:]
    operation = padding.pad(TensorInfo(crop.shape, "u4"), widths, border, bytes(4))
    out = gcb.empty(operation.outputs[0].shape, "u2")
    target = Port.plain(out.info)._replace(steps=steps("u4", "u2"))
    plan = operation.fused_plan([port_of(crop, x, steps("u1", "u4"))], [target], gpu.limits)
    run(plan, gcb.asarray(x), out)
    assert_same(out, stepped(np.pad(stepped(crop, "u4"), widths, mode), "u2"))


@pytest.mark.parametrize(("rows", "widths"), [(9001, (1, 2, 1)), (3, (701, 333)), (5, (3, 4))])
def test_concat_and_split_take_steps_on_the_whole(gpu, rows, widths):
    whole = noise((rows, sum(widths)), "u2")
    parts = np.split(whole, np.cumsum(widths[:-1]), 1)
    tensors, out = [gcb.asarray(part) for part in parts], gcb.empty(whole.shape, "u2")
    infos = tuple(tensor.info for tensor in tensors)
    ports, port = list(map(Port.plain, infos)), port_of(whole, whole, steps("u2", "u2"))
    run(joining.concat(infos, 1, Request()).fused_plan(ports, [port], gpu.limits), *tensors, out)
    assert_same(out, stepped(whole, "u2"))
    run(splitting.split(out.info, widths, 1).fused_plan([port], ports, gpu.limits), out, *tensors)
    for tensor, part in zip(tensors, parts, strict=True):
        assert_same(tensor, stepped(stepped(part, "u2"), "u2"))


@pytest.mark.parametrize("axis", range(2))
@pytest.mark.parametrize("width", [1, 37, 64])
@pytest.mark.parametrize(("real", "result"), [("float32", "float16"), ("float16", "int32")])
def test_a_dequantising_gather_takes_a_cast(gpu, axis, width, real, result):
    stored, indices = noise((9, width), "int8"), np.int32([8, 0, 3, 3])
    scales = 2.0 ** (np.arange(stored.shape[axis]) % 5)
    table = gcb.asarray(stored, quantization=gcb.Quantization(scales, axis=axis))
    fused = gcb.jit(lambda x, i: gcb.cast(gcb.gather(x, i, mode="clip", dtype=real), result))
    before = gpu.stats().dispatches
    rows = fused(table, gcb.asarray(indices))
    assert gpu.stats().dispatches - before == 1
    assert_same(rows, (stored * np.expand_dims(scales, 1 - axis))[indices].astype(result))


@settings(max_examples=25)
@given(
    st.sampled_from([(512, 64, 2), (8, 2048, 4), (37, 301, 5), (4, 4096, 3)]),
    st.sampled_from(["uint8", "uint16", "uint32"]),
    st.permutations(range(3)),
    st.integers(0, 7),
    st.integers(1, 7),
)
def test_tiled_moves_start_at_any_element(gpu, shape, dtype, axes, skipped, ahead):
    flat, axis = noise((skipped + np.prod(shape),), dtype), axes[0]
    indices = np.int32(noise((shape[axis],), "uint16") % shape[axis])

    @gcb.jit
    def moves(flat, indices):
        x = flat[skipped:].reshape(shape)
        made = gcb.gather(x, indices, axis, mode="clip"), gcb.permute(x, axes)
        return [gcb.concat([flat[:ahead], y.reshape(-1)]) for y in made]

    x, results = flat[skipped:].reshape(shape), moves(gcb.asarray(flat), gcb.asarray(indices))
    for result, expected in zip(results, (x.take(indices, axis), x.transpose(axes)), strict=True):
        assert_same(result, np.append(flat[:ahead], expected))
