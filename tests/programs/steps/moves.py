"""Permute, assignment, concat, split, pad and the gathers."""

import itertools
import math

import numpy as np
from programs import oracles
from programs.drawing import (
    BORDERS,
    FLOATS,
    MOVABLE,
    any_input,
    any_quantization,
    any_shape,
    border_value,
    broadcastable,
    moved_input,
    step,
    with_lengths,
)
from programs.program import Operand, spelled

import gcbackend as gcb


def _move(p, text, oracle, inputs, shape):
    p.call(text, oracle, inputs, shape, inputs[0].dtype, quantization=inputs[0].quantization)


def _listed(operands):
    return f"[{', '.join(map(str, operands))}]"


@step(10)
def permute(p):
    x = moved_input(p)
    axes = p.choice(p.form.sample(range(x.ndim), x.ndim), [*range(1, x.ndim), 0])
    shape = [x.shape[axis] for axis in axes]
    _move(p, f"gcb.permute({x}, {axes})", lambda x: x.transpose(axes), [x], shape)


@step(8)
def assign(p):
    shape = any_shape(p)
    x = p.input(p.choice(shape, broadcastable(p, shape)), MOVABLE, exact=False)
    dest = p.dest(shape, x.dtype, None, is_view=True)
    if p.chance(0.1):
        p.write(f"{dest.assignable} = 7", lambda: np.full(shape, 7, x.dtype), [], dest)
    else:
        p.write(f"{dest.assignable} = {x}", lambda x: np.broadcast_to(x, shape), [x], dest)


@step(2)
def copy_from(p):
    shape = any_shape(p)
    x = p.constant(shape, p.choice(*MOVABLE)) if p.chance(0.5) else any_input(p, MOVABLE)
    dest = p.dest(x.shape, x.dtype, None, is_view=True)
    p.write(f"{dest}.copy_from({x})", lambda x: x, [x], dest)


@step(2)
def shift(p):
    """A source and a destination that overlap in all but one row."""
    x = any_input(p, MOVABLE, exact=False)
    axis = p.form.randrange(x.ndim)
    if "broadcast_to" in x.text or x.shape[axis] < 2:
        return assign(p)
    shape = with_lengths(x.shape, axis, x.shape[axis] - 1)
    keys = p.form.sample(["1:", ":-1", ":0:-1"], 2)
    source, dest = (Operand(f"{x}[{':, ' * axis}{key}]", shape, x.variable) for key in keys)
    return p.write(f"{dest} = {source}", lambda x: x, [source], dest)


@step(5)
def concat(p):
    p.styles += ["head"] * 2
    first = moved_input(p)
    axis, stacks = p.form.randrange(first.ndim), p.chance(0.25)
    parts = [first]
    for _ in range(p.choice(1, 1, 2, 4)):
        length = p.choice(first.shape[axis], min(first.shape[axis], p.choice(1, 3, 16)))
        shape = first.shape if stacks else with_lengths(first.shape, axis, length)
        parts.append(p.input(shape, [first.dtype], exact=False, quantization=first.quantization))
    if stacks:
        axis = p.choice(axis, first.ndim)
        shape = (*first.shape[:axis], len(parts), *first.shape[axis:])
    else:
        shape = with_lengths(first.shape, axis, sum(x.shape[axis] for x in parts))
    name, join = ("stack", np.stack) if stacks else ("concat", np.concatenate)
    _move(p, f"gcb.{name}({_listed(parts)}, {axis})", lambda *x: join(x, axis), parts, shape)


@step(3)
def split(p):
    x = moved_input(p)
    axis = p.form.randrange(x.ndim)
    length = x.shape[axis]
    if length < 2:
        return permute(p)
    cuts = sorted({p.choice(1, min(16, length - 1), length // 2, length - 1) for _ in range(3)})
    sizes = [b - a for a, b in itertools.pairwise([0, *cuts, length])]
    shapes = [with_lengths(x.shape, axis, size) for size in sizes]
    text = f"gcb.split({x}, {sizes}, {axis})"
    return p.results(
        text, lambda x: np.split(x, cuts, axis), [x], shapes, x.dtype, True, x.quantization
    )


@step(3)
def pad(p):
    x, border = moved_input(p), p.choice(*BORDERS)
    widths = [(0, 0)] * x.ndim
    for _ in range(2):
        widths[p.form.randrange(x.ndim)] = p.choice(0, 1, 4), p.choice(0, 1, 3)
    shape = [n + sum(pair) for n, pair in zip(x.shape, widths, strict=True)]
    has_channels = x.shape[-1] <= 5 and widths[-1] == (0, 0) and not x.variable.has_layout
    constant = border_value(p, x, x.shape[-1:] * has_channels)
    text = f"gcb.pad({x}, {widths}, border='{border}', constant={constant})"
    _move(p, text, lambda x, value: oracles.pad(x, widths, border, value), [x, constant], shape)


@step(2)
def roll(p):
    x = moved_input(p)
    axes = p.form.sample(range(x.ndim), p.form.randint(1, min(x.ndim, 3)))
    shifts = [p.choice(1, -1, 16, x.shape[axis] // 2) for axis in axes]
    _move(p, f"gcb.roll({x}, {shifts}, {axes})", lambda x: np.roll(x, shifts, axes), [x], x.shape)


@step(2)
def tile_or_repeat(p):
    x = moved_input(p)
    axis, count = p.form.randrange(x.ndim), p.choice(2, 2, 3)
    shape = with_lengths(x.shape, axis, count * x.shape[axis])
    if p.chance(0.5):
        _move(p, f"gcb.repeat({x}, {count}, {axis})", lambda x: x.repeat(count, axis), [x], shape)
    else:
        counts = with_lengths((1,) * x.ndim, axis, count)
        _move(p, f"gcb.tile({x}, {counts})", lambda x: np.tile(x, counts), [x], shape)


def _indices(p, shape, below):
    dtype = p.choice("int32", "int32", "int64")
    if p.chance(0.5):
        return p.constant(shape, dtype, below)
    return p.input(shape, [dtype], below=below)


def _gather(p, x, axis, count):
    mode = p.choice("raise", "raise", "wrap", "clip")
    length = x.shape[axis]
    if mode != "raise" and p.chance(0.3):
        indices = p.input((count,), ["int32"])
    else:
        indices = _indices(p, (count,), length + 2 * (mode != "raise"))
    text, shape = (
        f"gcb.gather({x}, {indices}, {axis}, mode='{mode}')",
        with_lengths(x.shape, axis, count),
    )

    def oracle(x, at):
        return x.take(at if mode == "clip" else at % length, axis, mode="clip")

    _move(p, text, oracle, [x, indices], shape)


@step(6)
def gather(p):
    x = moved_input(p)
    axis = p.choice(x.ndim - 1, p.form.randrange(x.ndim))
    _gather(p, x, axis, max(x.shape[axis] + p.choice(0, 0, -1, 1, -16), 1))


@step(2)
def gather_from_long_rows(p):
    """Rows that outgrow shared memory, or the L1 cache too, in a tensor that outweighs a launch."""
    real = ("uint8", 130, 50_000), ("int32", 34, 53_000), ("int16", 72, 30_000)
    small = ("int32", 33, 6800), ("int16", 6, 11_000)
    dtype, rows, length = p.choice(*small if p.small else real)
    length += 16 * p.detail.randrange(length // 300) + p.choice(0, 0, 5)
    _gather(p, p.input((rows, length), [dtype]), 1, length - p.choice(0, 3))


@step(1)
def take_along_axis(p):
    if p.chance(0.4):
        # Rows that fit the L1 cache, for a persistent workgroup each.
        x, axis = p.input((6, 3000) if p.small else (70, 32_000), ["int16", "int32"]), 1
    else:
        x = moved_input(p)
        axis = p.form.randrange(x.ndim)
    indices = _indices(p, x.shape, x.shape[axis])
    text = f"gcb.take_along_axis({x}, {indices}, {axis})"
    _move(p, text, lambda x, at: np.take_along_axis(x, at, axis), [x, indices], x.shape)


@step(1.5)
def gather_nd(p):
    x = moved_input(p)
    depth = p.form.randint(1, min(x.ndim, 3))
    count = min(math.prod(x.shape[:depth]), p.length(300))
    indices = _indices(p, (count, depth), min(x.shape[:depth]))
    text, shape = f"gcb.gather_nd({x}, {indices})", (count, *x.shape[depth:])
    _move(p, text, lambda x, at: x[tuple(at.T)], [x, indices], shape)


@step(3)
def converting_move(p):
    shape, dtype = any_shape(p), p.choice("int8", "uint8", "int16")
    kind = p.choice("gather", "concat", "assign")
    old, new = any_quantization(p, None if kind == "assign" else shape), gcb.Quantization(0.7, 1)
    x, axis = p.input(shape, [dtype], quantization=old), p.form.randrange(len(shape))
    if kind != "assign" and p.chance(0.5):
        new, dtype = None, p.choice(*FLOATS)
    option = f"quantization={spelled(new)}" if new else f"dtype='{dtype}'"

    def convert(x):
        real = oracles.dequantize(x, old)
        return oracles.quantize(real, new, dtype) if new else real.astype(dtype)

    if kind == "assign":
        dest = p.dest(shape, x.dtype, new, is_view=True)
        return p.write(f"{dest.assignable} = {x}", convert, [x], dest)
    result = {"dtype": dtype, "quantization": new, "exact": dtype != "float16"}
    if kind == "gather":
        at = _indices(p, (shape[axis],), shape[axis])
        text = f"gcb.gather({x}, {at}, {axis}, {option})"
        return p.call(text, lambda x, at: convert(x).take(at, axis), [x, at], shape, **result)
    parts = [x, p.input(shape, [x.dtype], quantization=old)]
    text, shape = (
        f"gcb.concat({_listed(parts)}, {axis}, {option})",
        with_lengths(shape, axis, 2 * shape[axis]),
    )
    return p.call(text, lambda *x: np.concatenate([*map(convert, x)], axis), parts, shape, **result)
