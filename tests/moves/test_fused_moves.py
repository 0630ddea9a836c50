"""Moves whose operands have expressions, planned as `jit` plans them."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import assert_same, noise, shaders_in

import gcbackend as gcb
from gcbackend import TensorInfo
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Apply, element
from gcbackend.ops.concat import concat_op
from gcbackend.ops.gather import gather_op
from gcbackend.ops.pad import _pad_op
from gcbackend.ops.result_type import ResultType
from gcbackend.ops.split import split_op
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.copying import plan_in_tiles

PAIRS = [("u1", "u1"), ("u1", "u4"), ("u2", "u4"), ("u4", "u4"), ("u4", "u1"), ("u2", "u1")]


def mixing(source, result):
    """Mixes every bit of an element into those of its result."""
    mask = np.iinfo(result).max
    code = f"uvec2(({{0}}.x * 3u + ({{0}}.x >> 8) + ({{0}}.x >> 19) + 7u) & {mask}u, 0u)"
    return Apply(code, (element(np.dtype(source)),), np.dtype(result))


def mixed(array, result):
    bits = array.astype(np.uint32)
    return (bits * 3 + (bits >> 8) + (bits >> 19) + 7).astype(result)


def operand(number, array, expr=None, base=None):
    offset = 0 if base is None else array.ctypes.data - base.ctypes.data
    return Operand(number, View(array.dtype, array.shape, array.strides, offset).tidied(), expr)


def whole(number, tensor, expr=None):
    return Operand.whole(number, tensor.info)._replace(expr=expr)


def run(add, *arguments, tensors):
    """The shaders that ran, or None if an operand was declined."""
    builder = PlanBuilder(len(tensors), gcb.device()._target)
    if not builder.tries(partial(add, builder, *arguments)):
        return None
    plan = builder.finish()
    gcb.device()._backend.run(plan, [tensor._memory for tensor in tensors])
    return shaders_in(plan)


def permuted_through(x, axes, result):
    out = gcb.empty(x.transpose(axes).shape, result)
    source = operand(0, x.transpose(axes), mixing(x.dtype, result))
    if shaders := run(plan_in_tiles, source, whole(1, out).load, tensors=[gcb.asarray(x), out]):
        assert_same(out, mixed(x.transpose(axes), result))
    return shaders


@pytest.mark.parametrize(("source", "result"), PAIRS)
@pytest.mark.parametrize("shape", [(256, 256), (509, 251)])
def test_a_transposition_takes_an_expression_between_any_widths(gpu, shape, source, result):
    assert permuted_through(noise(shape, source), (1, 0), result) == {"transpose"}


@pytest.mark.parametrize(("source", "result"), PAIRS)
def test_an_expression_survives_being_cut_to_fit(cramped, source, result):
    assert permuted_through(noise((257, 255), source), (1, 0), result)


def test_short_axes_take_an_expression_that_keeps_the_width(gpu):
    assert permuted_through(noise((20001, 3), "u1"), (1, 0), "u1") == {"shuffle"}
    assert permuted_through(noise((20001, 3), "u1"), (1, 0), "u4") is None


def gathered_through(shape, axis, source, result, mode, *, on_load=False):
    x, indices = noise(shape, source), np.int32(noise((shape[axis] + 3,), "u2") % shape[axis])
    expected, missing = x.take(indices, axis), mode == "fill"
    if missing:
        indices[1], np.moveaxis(expected, axis, 0)[1] = shape[axis], 0
    seen = TensorInfo(shape, result if on_load else source)
    op = gather_op(seen, TensorInfo(len(indices), "i4"), axis, 0, mode, ResultType())
    expr, out = mixing(source, result), gcb.empty(expected.shape, result)
    sources = operand(0, x, expr if on_load else None), operand(1, indices)
    dest, tensors = whole(2, out, None if on_load else expr), [*map(gcb.asarray, (x, indices)), out]
    if shaders := run(op.plan, sources, [dest], tensors=tensors):
        assert_same(out, mixed(expected, result))
    return shaders


@pytest.mark.parametrize(("source", "result"), PAIRS)
@pytest.mark.parametrize(("width", "shader"), [(48, "vectors"), (13, "vectors"), (3, "words")])
def test_a_gather_takes_an_expression_between_any_widths(gpu, width, shader, source, result):
    assert gathered_through((50, width), 0, source, result, "fill") == {shader}


@pytest.mark.parametrize(("source", "result"), PAIRS)
def test_a_load_expression_on_a_table_that_is_read_in_passes(cramped, source, result):
    assert gathered_through((300, 37), 0, source, result, "clip", on_load=True)


def test_a_gather_declines_what_would_be_wrong_or_slow(gpu):
    assert "shuffle" in gathered_through((3000, 300), 1, "u1", "u1", "fill")
    assert gathered_through((3000, 300), 1, "u1", "u4", "fill") is None
    assert gathered_through((50, 48), 0, "u1", "u4", "fill", on_load=True) is None


@pytest.mark.parametrize(("border", "mode"), [("constant", "constant"), ("reflect", "symmetric")])
def test_pad_takes_an_expression_before_and_after_its_border(gpu, border, mode):
    x, widths = noise((9, 41), "u1"), ((2, 1), (3, 5))
    crop = x[1:, 2:]
    constant = gcb.zeros((), "u4")
    infos = [TensorInfo(crop.shape, "u4"), constant.info][: 1 + (border == "constant")]
    op = _pad_op(widths, border, *infos)
    out = gcb.empty(op.outputs[0].shape, "u2")
    sources = [operand(0, crop, mixing("u1", "u4"), x), whole(1, constant)][: len(infos)]
    dest = whole(2, out, mixing("u4", "u2"))
    assert run(op.plan, sources, [dest], tensors=[gcb.asarray(x), constant, out])
    assert_same(out, mixed(np.pad(mixed(crop, "u4"), widths, mode), "u2"))


@pytest.mark.parametrize(("rows", "widths"), [(9001, (1, 2, 1)), (3, (701, 333)), (5, (3, 4))])
def test_concat_and_split_take_an_expression_on_the_whole(gpu, rows, widths):
    joined = noise((rows, sum(widths)), "u2")
    arrays = np.split(joined, np.cumsum(widths[:-1]), 1)
    out, *tensors = everything = [gcb.empty(joined.shape, "u2"), *map(gcb.asarray, arrays)]
    parts = [whole(*each) for each in enumerate(tensors, 1)]
    with_expr, infos = [whole(0, out, mixing("u2", "u2"))], tuple(part.info for part in tensors)
    assert run(concat_op(infos, 1, ResultType()).plan, parts, with_expr, tensors=everything)
    assert_same(out, mixed(joined, "u2"))
    assert run(split_op(out.info, widths, 1).plan, with_expr, parts, tensors=everything)
    for tensor, array in zip(tensors, arrays, strict=True):
        assert_same(tensor, mixed(mixed(array, "u2"), "u2"))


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
