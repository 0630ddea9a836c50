"""The plan shared by concat and split: a matrix whose columns are dealt out among parts.

The axes before the one that is cut count its rows.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.bindings import binding_capacity
from gcbackend.core.box import Axis, Box
from gcbackend.core.indexing import key_along
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.copy.copying import plan_copy
from gcbackend.schedules.copy.elements import element_sizes
from gcbackend.schedules.copy.join import most_joined, plan_join
from gcbackend.schedules.copy.row_tiles import row_tiles
from gcbackend.schedules.copy.shuffle import FIRST_PART, slot_capacity


class _Columns(NamedTuple):
    """A part, and the positions along the whole's axis that it stands for."""

    buffer: int
    view: View
    positions: range
    # In bytes, within a row of the whole.
    start: int
    width: int

    @property
    def stop(self) -> int:
        return self.start + self.width


def plan_parts(
    builder: PlanBuilder,
    whole: Operand,
    axis: int,
    parts: Sequence[tuple[Operand, range]],
    *,
    splits: bool,
) -> None:
    """Copy between the whole and parts of its rank, each for some positions along an axis.

    Only the whole may have an expression, which must keep the size of its elements.
    """
    resizes = len(set(element_sizes(whole.expr))) > 1
    if resizes or whole.axis is not None or any(part.expr for part, _ in parts):
        raise DeclinedError
    step = math.prod(whole.view.shape[axis + 1 :]) * whole.view.itemsize
    columns = [
        _Columns(part.number, part.view, positions, positions.start * step, len(positions) * step)
        for part, positions in parts
    ]
    _PartsPlanner(builder, whole, axis, splits).add(columns)


class _PartsPlanner:
    def __init__(self, builder: PlanBuilder, whole: Operand, axis: int, splits: bool) -> None:
        self._builder, self._whole, self._axis, self._splits = builder, whole, axis, splits
        self._tuning = builder.tuning.copy
        self._rows = math.prod(whole.view.shape[:axis])
        self._width = whole.view.nbytes // self._rows

    def add(self, parts: Sequence[_Columns]) -> None:
        limits, tuning = self._builder.limits, self._tuning.parts
        most = tuning.most_shuffled_dests if self._splits else tuning.most_shuffled_sources
        most = min(most, limits.max_bindings - FIRST_PART - 1)
        widest = slot_capacity(1, self._builder.target) * VECTOR_BYTES // tuning.least_tile_height
        least = tuning.joined_bytes // (2 if self._width > 2 * widest else 1)
        joined = not self._splits and self._width > max(widest, least * len(parts))
        wide: list[_Columns] = []
        for group in self._groups([part for part in parts if part.width], most, widest):
            if joined or not self._is_worth_shuffling([part.width for part in group]):
                wide += group
            elif self._suits_tiles(self._whole.view):
                self._shuffle(group)
            elif not self._has_long_runs(group):
                raise DeclinedError
            else:
                wide += group
        # Launches that read one tensor run together, but those that write one take turns.
        joinable = [part for part in wide if not self._splits and self._is_joinable(part)]
        for group in self._groups(joinable, most_joined(limits), binding_capacity(limits)):
            box = self._box(group)
            if len(group) > 1 and len(box.axes) == 1:
                sources = [part.buffer for part in group]
                plan_join(self._builder, box, self._whole.number, sources, self._whole.expr)
            else:
                self._copy(group)
        starts = {part.start for part in joinable}
        self._copy([part for part in wide if part.start not in starts])

    def _groups(
        self, parts: Sequence[_Columns], most: int, widest: int
    ) -> Iterator[Sequence[_Columns]]:
        """At most so many adjacent parts, and so many bytes unless they are of one part."""
        first, sector = 0, self._tuning.sector_bytes
        while first < len(parts):
            last = first
            while (
                last + 1 < min(len(parts), first + most)
                and parts[last + 1].start == parts[last].stop
                and parts[last + 1].stop - parts[first].start <= widest
            ):
                last += 1
            if last + 1 < len(parts):
                # A slightly smaller group is better if it ends on a rounder address.
                endings = range(last, (first + last) // 2, -1)
                last = max(endings, key=lambda n: math.gcd(parts[n].stop, sector), default=last)
            yield parts[first : last + 1]
            first = last + 1

    def _is_worth_shuffling(self, widths: Sequence[int]) -> bool:
        # Rows at odd bytes are cheap to read one part at a time, though dear to write so.
        tuning = self._tuning.parts
        is_wide = sum(widths) >= tuning.wide_bytes * len(widths)
        is_awkward = is_wide or _aligned_slots(widths) > tuning.most_slots
        by_parts = self._splits and math.gcd(*widths) % WORD_BYTES and is_awkward
        is_large = self._rows > 1 and self._rows * sum(widths) >= self._tuning.smallest_tiled_bytes
        return len(widths) > 1 and is_large and not by_parts

    def _has_rows(self, view: View) -> bool:
        """Whether each of its rows is contiguous."""
        return View(view.dtype, view.shape[self._axis :], view.strides[self._axis :]).is_dense

    def _suits_tiles(self, view: View) -> bool:
        """A transposed view does not: it has rows that are neighbours, but in different tiles."""
        strides = [abs(view.strides[axis]) for axis in view.varying_axes if axis < self._axis]
        is_narrow = view.nbytes < self._rows * self._tuning.sector_bytes
        is_transposed = bool(strides) and min(strides) < self._tuning.sector_bytes < strides[-1]
        return self._has_rows(view) and not (is_narrow and is_transposed)

    def _is_joinable(self, part: _Columns) -> bool:
        return self._has_rows(part.view) and self._has_rows(self._whole.view)

    def _has_long_runs(self, parts: Sequence[_Columns]) -> bool:
        """Whether their places in the whole are good to copy one at a time."""
        forwards = (Box.of(place, place).in_dest_order() for place in map(self._place, parts))
        return all(box.runs(0).items[0] >= self._tuning.sector_bytes for box in forwards)

    def _place(self, part: _Columns) -> View:
        view = self._whole.view
        return view.at(key_along(view.shape, self._axis, part.positions))

    def _box(self, group: Sequence[_Columns]) -> Box:
        """Rows, with a view for the group's columns of the whole and then one for each part."""
        views, widths = [self._whole.view, *(x.view for x in group)], [x.width for x in group]
        strides = zip(*(view.strides[: self._axis] for view in views), strict=True)
        offsets = views[0].offset + group[0].start, *(view.offset for view in views[1:])
        box = Box(
            tuple(map(Axis, views[0].shape, strides)), offsets, (sum(widths), *widths)
        ).fused()
        return box if box.axes else box._replace(axes=(Axis(1, (self._width, *widths)),))

    def _copy(self, parts: Sequence[_Columns]) -> None:
        for part in parts:
            ends = [(part.view, part.buffer), (self._place(part), self._whole.number)]
            views, buffers = zip(*(ends[::-1] if self._splits else ends), strict=True)
            plan_copy(self._builder, Box.of(*views), buffers[0], buffers[1], self._whole.expr)

    def _staged(self, part: _Columns) -> _Columns:
        """Declining would do the same, but only after a search for the parts at fault."""
        if self._splits:
            raise DeclinedError
        dense = View.dense(part.view.dtype, part.view.shape)
        buffer = self._builder.temporary(dense.nbytes)
        plan_copy(self._builder, Box.of(part.view, dense), part.buffer, buffer)
        return part._replace(buffer=buffer, view=dense)

    def _shuffle(self, group: Sequence[_Columns]) -> None:
        group = [part if self._suits_tiles(part.view) else self._staged(part) for part in group]
        box, widths = self._box(group), [part.width for part in group]
        grain = min(box.alignment(*range(len(box.items))), WORD_BYTES)
        buffers = {0: self._whole.number}, {n: part.buffer for n, part in enumerate(group, 1)}
        sources, dests = buffers if self._splits else buffers[::-1]
        usual, most = self._tuning.shuffle.usual_slots, self._tuning.parts.most_slots
        aligns_dest = self._splits or sum(widths) == self._width
        is_roomy = aligns_dest and usual < _aligned_slots(widths) <= most
        capacity = slot_capacity(grain, self._builder.target, most if is_roomy else usual)
        # For each grain in a row of the whole: its offset there, its part, and its offset in that.
        across = np.arange(0, sum(widths), grain)
        owners = np.repeat(np.arange(len(widths)), np.floor_divide(widths, grain))
        within = across - (np.cumsum(widths) - widths)[owners]
        for shuffle, axes, read, written in row_tiles(
            self._builder, box, sources, dests, grain, capacity
        ):
            if self._splits:
                picks = shuffle.picks(read.T + across, written.T[:, owners] + within)
            else:
                picks = shuffle.picks(read.T[:, owners] + within, written.T + across)
            shuffle.launch(*picks, axes, self._whole.expr)


def _aligned_slots(widths: Sequence[int]) -> int:
    """The slots of the lowest tile that holds whole vectors of every part."""
    return sum(widths) // math.gcd(VECTOR_BYTES, *widths)
