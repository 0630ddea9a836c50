"""One axis of a resampling: its arithmetic, in NumPy and as launches of `shaders/resample/`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.bindings import bind, binding_capacity, fits
from gcbackend.core.box import Box
from gcbackend.core.integers import ceil_div, divisor
from gcbackend.core.numbers import Array, DType, cast_values, dtype_code
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Parameter, Variant
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.schedules.bands import bands
from gcbackend.schedules.builder import DeclinedError, PlanBuilder, largest_group
from gcbackend.schedules.copy.copying import plan_copy
from gcbackend.schedules.resample.weights import TAPS_A_TURN, WEIGHT_BITS, Windows
from gcbackend.schedules.sample.views import CHANNEL, FEW_CHANNELS, PICTURE, PIXEL, PLANE, ROW


class Pass(NamedTuple):
    """Along `ROW` or `PIXEL` of the five axes in `sample/views.py`."""

    axis: int
    windows: Windows
    # Of its result.
    dtype: DType
    # True for Pillow's integer arithmetic, from 8 bits to 8 bits.
    is_fixed: bool
    # Otherwise the result is `sum * gain + bias`.
    gain: float = 1.0
    bias: float = 0.0

    def resized(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*shape[: self.axis], len(self.windows.first), *shape[self.axis + 1 :])

    def of(self, pixels: range, length: int) -> tuple["Pass", range]:
        """The pass for some output pixels, and the source pixels that are then its whole axis."""
        windows = self.windows.of(pixels)
        reads = windows.reads(length)
        return self._replace(windows=Windows(windows.first - reads.start, windows.weights)), reads

    def compute(self, x: Array) -> Array:
        result = np.empty(self.resized(x.shape), self.dtype)
        sources, results = np.moveaxis(x, self.axis, -1), np.moveaxis(result, self.axis, -1)
        first, weights = self.windows
        is_tap = (weights != 0) | np.signbit(weights)
        positions = np.minimum(
            first[:, None] + np.arange(self.windows.taps), x.shape[self.axis] - 1
        )
        weights = self.windows.fixed() if self.is_fixed else weights
        for *lines, pixels, _ in bands((*results.shape, self.windows.taps), [-1]):
            taps = sources[*lines][..., positions[pixels]]
            sums = (np.where(is_tap[pixels], taps, 0) * weights[pixels]).sum(-1)
            results[*lines, pixels] = cast_values(self._rounded(sums), self.dtype)
        return result

    def _rounded(self, sums: Array) -> Array:
        if self.is_fixed:
            return np.asarray((sums + (1 << (WEIGHT_BITS - 1))) >> WEIGHT_BITS)
        sums = sums * self.gain + self.bias
        return sums if self.dtype.kind == "f" else np.trunc(sums + np.copysign(0.5, sums))


def plan_pass(builder: PlanBuilder, whole: Pass, source: Operand, dest: Operand) -> None:
    """The pixels of each row follow one another, in both operands."""
    if whole.axis == PIXEL and source.view.shape[CHANNEL] > FEW_CHANNELS:
        # So many channels make rows of their own, and a pass across is then one down.
        source, dest = (x._replace(view=_channels_as_rows(x.view)) for x in (source, dest))
        whole = whole._replace(axis=ROW)
    elif whole.axis == ROW:
        source, dest = (x._replace(view=_one_channel(x.view)) for x in (source, dest))
    limits, taps = builder.limits, whole.windows.taps
    # The rows of a window that no binding holds are brought together, a strip at a time.
    rows = min(taps, source.view.shape[ROW]) if whole.axis == ROW else 1
    is_staged = (rows - 1) * abs(source.view.strides[ROW]) > binding_capacity(limits) // 2

    def views(part: Part) -> tuple[Pass, View, View]:
        partial, reads = whole.of(part[whole.axis], source.view.shape[whole.axis])
        key = (*part[: whole.axis], reads, *part[whole.axis + 1 :])
        return partial, source.view.at(key), dest.view.at(part)

    def footprints(part: Part) -> Iterator[Footprint]:
        _, read, written = views(part)
        if is_staged:
            read = View.dense(read.dtype, read.shape)
            yield Footprint(read.nbytes, builder.tuning.resample.band_bytes, read.strides)
        for view in read, written:
            yield Footprint.bound(view.extent, (*view.strides[:CHANNEL], 0), limits)
        strides = [int(axis == whole.axis) for axis in range(len(part))]
        table_bytes = len(part[whole.axis]) * (VECTOR_BYTES + taps * WORD_BYTES)
        yield Footprint(table_bytes, limits.max_binding_bytes, strides)

    parts = [views(part) for part in split(tuple(map(range, dest.view.shape)), footprints)]
    strip = builder.temporary(max(read.nbytes for _, read, _ in parts)) if is_staged else None
    for partial, read, written in parts:
        taken = Operand(source.buffer, read)
        if strip is not None:
            taken = Operand(strip, View.dense(read.dtype, read.shape))
            plan_copy(builder, Box.of(read, taken.view), source.number, strip)
        _plan_part(builder, partial, taken, Operand(dest.buffer, written))


def _one_channel(view: View) -> View:
    (*outer, width, channels), size = view.shape, view.itemsize
    shape, strides = (*outer, width * channels, 1), (*view.strides[:PIXEL], size, size)
    return view._replace(shape=shape, strides=strides)


def _channels_as_rows(view: View) -> View:
    return view.permuted((PICTURE, ROW, PIXEL, CHANNEL, PLANE))


class Tiling(NamedTuple):
    path: str
    group_size: int
    defines: Mapping[str, int | str]
    # See `pass.glsl`.
    tile_size: int
    # How many tiles cover a plane, down and across.
    counts: tuple[int, int]


def _across(builder: PlanBuilder, group: int, taps: int, source: View, dest: View) -> Tiling:
    tuning, (*_, height, width, channels) = builder.tuning.resample, dest.shape
    held_words = channels * source.itemsize + 1 + channels
    rows = max(min(tuning.most_held_words // held_words, tuning.most_rows), 1)
    defines = {
        "CHANNELS": channels,
        "ROWS": rows,
        "TILE_WIDTH": tuning.tile_pixels,
        "ALIGNED": row_alignment(dest) >= WORD_BYTES,
        "OVERHANGS": taps > source.shape[PIXEL],
    }
    tile_height = group // tuning.tile_pixels * rows
    counts = ceil_div(height, tile_height), ceil_div(width, tuning.tile_pixels)
    return Tiling("resample/across.comp", group, defines, 0, counts)


def _down(builder: PlanBuilder, group: int, source: View, dest: View) -> Tiling:
    tuning, (*_, height, width, _) = builder.tuning.resample, dest.shape
    dest_step, source_step = row_alignment(dest), row_alignment(source)
    is_aligned = dest_step == source_step == VECTOR_BYTES and source.itemsize >= dest.itemsize
    vectors = ceil_div(width * dest.itemsize + VECTOR_BYTES - dest_step, VECTOR_BYTES)
    bits = (min(vectors, tuning.tile_bytes // VECTOR_BYTES) - 1).bit_length()
    defines = {"ALIGNED": is_aligned and dest.nbytes >= tuning.smallest_specialised_bytes}
    counts = ceil_div(height, group >> bits), ceil_div(vectors, 1 << bits)
    return Tiling("resample/down.comp", group, defines, bits, counts)


def row_alignment(view: View) -> int:
    steps = (view.strides[axis] for axis in view.varying_axes if axis <= ROW)
    return math.gcd(VECTOR_BYTES, view.offset, *steps)


def _plan_part(builder: PlanBuilder, each: Pass, source: Operand, dest: Operand) -> None:
    group = largest_group(builder.tuning.resample.group_size, builder.limits)
    (first, weights), taps = each.windows, each.windows.taps
    if each.axis == ROW:
        tiling = _down(builder, group, source.view, dest.view)
    else:
        tiling = _across(builder, group, taps, source.view, dest.view)
    words = each.windows.fixed() if each.is_fixed else (weights / 2).astype(np.float32).view("i4")
    launch(builder, each, tiling, source, dest, [table_of(first, words)], dest.view.size * taps)


def launch(
    builder: PlanBuilder,
    each: Pass,
    tiling: Tiling,
    source: Operand,
    dest: Operand,
    tables: Sequence[bytes | Array],
    work: int,
) -> None:
    """Of any shader that includes `pass.glsl`. It declines what does not fit its bindings."""
    read, written = (bind(x.number, *x.view.extent, builder.limits) for x in (source, dest))
    bindings = read, written, *map(builder.table, tables)
    if not all(fits(binding, builder.limits) for binding in bindings):
        raise DeclinedError
    shader = Variant.of(
        tiling.path,
        GROUP_SIZE=tiling.group_size,
        SOURCE=dtype_code(source.view.dtype),
        DEST=dtype_code(dest.view.dtype),
        WEIGHT_BITS=WEIGHT_BITS if each.is_fixed else 0,
        **tiling.defines,
    )
    (pictures, planes, height, width, _), (down, across) = dest.view.shape, tiling.counts
    parameters: dict[str, Parameter] = {
        "source_steps": (*source.view.strides[:PIXEL], source.view.offset - read.offset),
        "dest_steps": (*dest.view.strides[:PIXEL], dest.view.offset - written.offset),
        "counts": (across, down, planes, each.windows.taps // TAPS_A_TURN),
        "by_across": divisor(across),
        "by_down": divisor(down),
        "by_planes": divisor(planes),
        "size": (width, height),
        "last_vector": read.size // VECTOR_BYTES - 1,
        "gain": each.gain,
        "bias": each.bias,
        "tile_size": tiling.tile_size,
    }
    groups = pictures * planes * down * across
    builder.launch(shader, parameters, groups, bindings, work)


def table_of(first: Array, words: Array) -> bytes:
    """See `table` in `pass.glsl`."""
    rows = np.concatenate([first[:, None].repeat(TAPS_A_TURN, 1), words], 1, dtype=np.int32)
    return rows.reshape(len(first), -1, TAPS_A_TURN).swapaxes(0, 1).tobytes()
