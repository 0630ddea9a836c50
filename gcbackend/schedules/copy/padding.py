"""A copy that continues its source past the ends of any axes: pad.comp."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.bindings import bind, fits
from gcbackend.core.box import Box, axes_table
from gcbackend.core.integers import ceil_div, divisor, round_up
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Parameter, Variant
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand, Widths
from gcbackend.expr.terms import Expr, chained
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import DeclinedError, PlanBuilder, largest_group, table_bytes
from gcbackend.schedules.fusion import fuse

# The shader adds a place to a period of twice this, and divides only what is below 2**31.
_LONGEST = 1 << 29
# See pad.comp. That of "wrap" is never reached.
_MIRRORS = {Border.REFLECT: -1, Border.REFLECT101: 0, Border.WRAP: 2 * _LONGEST}
# The views of a box over the destination. The last one's offsets are the expressions' `position`.
_WRITTEN, _CONSTANT, _CHANNEL = range(3)


class _Axis(NamedTuple):
    """The destination's `size` places are those from `first` on, of a source of this `length`."""

    size: int
    first: int
    length: int
    stride: int

    @property
    def is_padded(self) -> bool:
        return self.first != 0 or self.size != self.length

    def cut(self, span: range, border: Border) -> tuple["_Axis", int]:
        """A span as the padding of no more than it reads, and the place where that starts."""
        if not self.is_padded:
            return _Axis(len(span), 0, len(span), self.stride), span.start
        start, last = self.first + span.start, self.first + span.stop - 1
        # The extremes are at the span's ends, or where it passes an end of the source.
        leg = max(self.length - (border is Border.REFLECT101), 1)
        turn = round_up(start, leg)
        places = [start, turn - 1, turn, turn + leg - 1, turn + leg, last]
        nearest = border if border in _MIRRORS else Border.REPLICATE
        read = nearest.sources(np.array(places, np.int64).clip(start, last), self.length).tolist()
        low, length = min(read), max(read) - min(read) + 1
        if border in _MIRRORS:
            first, period = read[0] - low, _period(length, border)
            if border is not Border.WRAP and start % (2 * leg) >= leg:
                first = period + _MIRRORS[border] - first
            # Of the source's repetitions, the one nearest the span's middle is moved in vectors.
            first -= period * round((first + (len(span) - length) / 2) / period)
        else:
            first = min(max(start - low, -len(span)), length)
        return _Axis(len(span), first, length, self.stride), low


def _period(length: int, border: Border) -> int:
    """After which a border repeats itself. For the others, the length."""
    is_mirrored = border in (Border.REFLECT, Border.REFLECT101)
    return max(2 * (length - (border is Border.REFLECT101)), 1) if is_mirrored else length


def plan_pad(
    builder: PlanBuilder,
    border: Border,
    widths: Widths,
    source: Operand,
    constant: Operand | None,
    dest: Operand,
) -> None:
    """The source has elements. A constant border's `constant` broadcasts to the destination."""
    _Padding(builder, border, widths, source, constant, dest).plan()


class _Padding:
    """Its axes walk the destination forwards, and its elements are of a word at most."""

    def __init__(
        self,
        builder: PlanBuilder,
        border: Border,
        widths: Widths,
        source: Operand,
        constant: Operand | None,
        dest: Operand,
    ) -> None:
        self._builder, self._border = builder, border
        self._source, self._constant, self._dest = source, constant, dest
        self._exprs: dict[str, Expr | None] = {
            "from_source": chained(source.expr, dest.expr),
            "from_constant": constant and chained(constant.expr, dest.expr),
        }
        channel_axes = {each.axis for each in (source, constant, dest) if each} - {None}
        if len(channel_axes) > 1 or (source.axis is not None and any(widths[source.axis])):
            raise DeclinedError
        shape, dtype = dest.view.shape, dest.view.dtype
        steps = tuple(int(axis in channel_axes) for axis in range(len(shape)))
        filling = constant.view if constant else View(dtype, (), ())
        views = [source.view, dest.view, filling.broadcast_to(shape), View(dtype, shape, steps)]
        if not any(self._exprs.values()):
            grain = math.gcd(WORD_BYTES, *(Box.of(view).alignment(0) for view in views[:-1]))
            grain_steps = grain, grain, grain * bool(constant), 0
            views = [_in_grains(x, grain, step) for x, step in zip(views, grain_steps, strict=True)]
            widths = *widths, (0, 0)

        signs = [-1 if stride < 0 else 1 for stride in views[1].strides]
        order = sorted(range(len(signs)), key=lambda axis: -abs(views[1].strides[axis]))
        read, *others = (
            view.at(range(n)[::sign] for n, sign in zip(view.shape, signs, strict=True))
            for view in views
        )
        self._read = read = read.permuted(order)
        self._box = Box.of(*(view.permuted(order) for view in others))
        firsts = [-widths[axis][signs[axis] < 0] for axis in order]
        sizes = [axis.size for axis in self._box.axes]
        self._axes = list(map(_Axis, sizes, firsts, read.shape, read.strides))

    def plan(self) -> None:
        if not (self._source.is_plain and self._dest.is_plain) and self._is_slower_than_staging():
            raise DeclinedError
        for part in split(self._box.whole, self._footprints):
            self._launch(self._box.within(part).fused(), *self._cut(part))

    def _is_slower_than_staging(self) -> bool:
        """Small elements that are found one by one are, and any that waste what is fetched."""
        tuning, item = self._builder.tuning.copy, self._box.items[_WRITTEN]
        if self._box.size * item <= tuning.direct.slight_piecemeal_bytes:
            return False
        axes, (run_bytes,) = _merged(self._axes), self._box.runs(_WRITTEN).items
        is_scattered = not _row(axes, self._read.itemsize).length
        is_wasteful = item < WORD_BYTES or abs(axes[-1].stride) > tuning.sector_bytes
        return run_bytes < tuning.sector_bytes or (is_scattered and is_wasteful)

    def _cut(self, part: Part) -> tuple[list[_Axis], View]:
        """The axes of a part, and what it reads."""
        cuts = [axis.cut(span, self._border) for axis, span in zip(self._axes, part, strict=True)]
        key = (range(low, low + axis.length) for axis, low in cuts)
        return [axis for axis, _ in cuts], self._read.at(key)

    def _footprints(self, part: Part) -> Iterator[Footprint]:
        limits, box, (_, read) = self._builder.limits, self._box.within(part), self._cut(part)
        written = box.footprint(_WRITTEN, limits)
        yield from (written, box.footprint(_CONSTANT, limits))
        yield Footprint(box.size, _LONGEST, written.strides)
        yield Footprint.bound(read.extent, read.strides, limits)
        yield Footprint(max(read.shape), _LONGEST, [length > _LONGEST for length in read.shape])

    def _launch(self, box: Box, axes: Sequence[_Axis], read: View) -> None:
        builder, border, constant = self._builder, self._border, self._constant
        limits, tuning = builder.limits, builder.tuning.copy
        axes, runs, channels = _merged(axes), box.runs(_WRITTEN), box.only(_CONSTANT, _CHANNEL)
        varies = any(any(axis.strides) for axis in channels.axes)
        channel_table = axes_table(channels.fused().axes) if varies else []
        run_table = axes_table(runs.axes, (0, 0)) if runs.axes else []
        table = bytearray(table_bytes([*_table(axes, border), *run_table, *channel_table]))

        source = bind(self._source.number, *read.extent, limits)
        dest = box.binding(_WRITTEN, self._dest.number, limits)
        constants = [box.binding(_CONSTANT, constant.number, limits)] if constant else []
        fused = fuse(builder, 3 + len(constants), "uint bits, uint position", table, **self._exprs)
        bound_table = builder.table(bytes(table))
        if fused.snippets and not fits(bound_table, limits):
            raise DeclinedError

        item, group_size = box.items[_WRITTEN], largest_group(tuning.group_size, limits)
        turns = ceil_div(tuning.direct.padded_vectors_in_flight * item, max(read.itemsize, item))
        shader = Variant.of(
            "copy/pad.comp",
            *fused.snippets,
            GROUP_SIZE=group_size,
            TURNS=turns,
            RANK=len(axes),
            RUN_RANK=len(runs.axes),
            CHANNEL_RANK=len(channel_table) // 4,
            PERIODIC=border in _MIRRORS,
            HAS_CONSTANT=constant is not None,
            SOURCE_ITEM=read.itemsize,
            CONSTANT_ITEM=box.items[_CONSTANT],
            DEST_ITEM=item,
            FUSED_SOURCE=self._exprs["from_source"] is not None,
            FUSED_CONSTANT=self._exprs["from_constant"] is not None,
        )
        (run_bytes,), row = runs.items, _row(axes, read.itemsize)
        slots_per_run = ceil_div(run_bytes + runs.largest_lead(0, VECTOR_BYTES), VECTOR_BYTES)
        first_constant = box.offsets[_CONSTANT] - sum(each.offset for each in constants)
        parameters: dict[str, Parameter] = {
            "slot_count": runs.size * slots_per_run,
            "slots_per_run": slots_per_run,
            "by_slots_per_run": divisor(slots_per_run),
            "run_bytes": run_bytes,
            "row_length": row.size,
            "by_row_length": divisor(row.size),
            "stretch_start": max(-row.first, 0),
            "stretch_stop": min(max(row.length - row.first, 0), row.size),
            "mirror": _MIRRORS.get(border, 0),
            "source_start": read.offset - source.offset,
            "dest_start": box.offsets[_WRITTEN] - dest.offset,
            "first_channel": (first_constant, box.offsets[_CHANNEL]),
        }
        groups = ceil_div(runs.size * slots_per_run, group_size * turns)
        bindings = bound_table, source, dest, *constants, *fused.bindings
        work = groups * group_size * turns * VECTOR_BYTES
        builder.launch(shader, parameters, groups, bindings, work)


def _in_grains(view: View, grain: int, step: int) -> View:
    """With a last axis along each element."""
    shape = *view.shape, view.itemsize // grain
    return View(np.dtype(f"u{grain}"), shape, (*view.strides, step), view.offset)


def _merged(axes: Sequence[_Axis]) -> list[_Axis]:
    """The same elements in the same order, with as few axes as possible."""
    merged: list[_Axis] = []
    for axis in axes:
        if axis.size == 1 and not axis.is_padded:
            continue
        is_plain = merged and not (axis.is_padded or merged[-1].is_padded)
        if is_plain and merged[-1].stride == axis.size * axis.stride:
            size = merged.pop().size * axis.size
            axis = _Axis(size, 0, size, axis.stride)
        merged.append(axis)
    return merged or [_Axis(1, 0, 1, 0)]


def _row(axes: Sequence[_Axis], itemsize: int) -> _Axis:
    """The inner axes as one, along which the source is contiguous. Otherwise it has no places."""
    *outer, row = axes
    if row.stride != itemsize and row.length > 1:
        return _Axis(1, 0, 0, itemsize)
    if outer and not row.is_padded and outer[-1].stride == row.size * itemsize:
        size, first, length, _ = outer[-1]
        return _Axis(size * row.size, first * row.size, length * row.size, itemsize)
    return row


def _table(axes: Sequence[_Axis], border: Border) -> Iterator[int]:
    """For the shader's `origin_of`."""
    for size, first, length, stride in reversed(axes):
        period = _period(length, border)
        yield from (size, *divisor(size), stride)
        yield from (first % period if border in _MIRRORS else first, period, *divisor(period))
