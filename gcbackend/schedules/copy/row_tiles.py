"""Shuffles whose tiles are a number of whole rows: narrow parts, and gathers along short axes."""

import bisect
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.box import Box
from gcbackend.core.integers import round_down
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.shuffle import Integers, Runs, Shuffle, TileAxis, slots_for


class RowTile(NamedTuple):
    shuffle: Shuffle
    axes: list[TileAxis]
    # The byte at which each row of the tile starts among the slots, as `[view, row]`.
    source_rows: Integers
    dest_rows: Integers


def row_tiles(
    builder: PlanBuilder,
    box: Box,
    sources: Mapping[int, int],
    dests: Mapping[int, int],
    grain: int,
    capacity: int,
    rank: int | None = None,
) -> Iterator[RowTile]:
    """Tiles that cover a box whose items are rows. One row must fit a tile.

    `sources` and `dests` map the box's views to buffers. A tile extends along `rank` axes at most.
    """
    for part in _aligned_parts(builder, box):
        # A source run may as well include gaps shorter than a sector.
        source = _RowRuns(builder, part, sources, builder.tuning.copy.sector_bytes - 1)
        dest = _RowRuns(builder, part, dests, 0)
        extents = _largest_extents(part, source, dest, capacity, rank)
        (read, source_rows), (written, dest_rows) = source.of(extents), dest.of(extents)
        shuffle = Shuffle(builder, grain, read, written)
        axes = [
            TileAxis(size, extent, tuple(strides[view] for view in (*sources, *dests)))
            for (size, strides), extent in zip(part.axes, extents, strict=True)
        ]
        yield RowTile(
            shuffle, axes[::-1], shuffle.source.place(*source_rows), shuffle.dest.place(*dest_rows)
        )


def _aligned_parts(builder: PlanBuilder, box: Box) -> Iterator[Box]:
    """Parts that fit their bindings. Odd rows at the end go apart, so the rest stay aligned."""
    step, few = _aligned_step(box, 0), builder.tuning.copy.parts.few_row_groups
    for part in box.parts(builder.limits):
        size = part.axes[0].size
        even = round_down(size, step) if len(box.axes) == 1 and size > few * step else size
        yield part.cut(0, 0, even)
        if even < size:
            yield part.cut(0, even, size)


def _aligned_step(box: Box, axis: int) -> int:
    """So many positions along an axis are whole vectors in every view."""
    return VECTOR_BYTES // math.gcd(VECTOR_BYTES, *box.axes[axis].strides)


def _largest_extents(
    box: Box, source: "_RowRuns", dest: "_RowRuns", capacity: int, rank: int | None
) -> list[int]:
    """Inner axes are taken whole for as long as they fit."""
    extents = [1] * len(box.axes)
    for axis in range(len(extents))[::-1][:rank]:

        def overflows(extent: int, axis: int = axis) -> bool:
            tile = [*extents[:axis], extent, *extents[axis + 1 :]]
            read, written = source.of(tile)[0], dest.of(tile)[0]
            loads = slots_for(read.lengths, shifted=False).sum()
            stores = slots_for(written.lengths, shifted=not written.aligned).sum()
            return bool(max(loads, stores) > capacity)

        size, step = box.axes[axis].size, _aligned_step(box, axis)
        most = min(size, capacity * VECTOR_BYTES // (min(box.items) * math.prod(extents)))
        if most < size or overflows(most):
            step = 1 if most < step or overflows(step) else step
            extents[axis] = step * bisect.bisect(range(step, most + 1, step), False, key=overflows)
            break
        extents[axis] = size
    return extents


class _RowRuns:
    """Joins the rows of some views into runs, across gaps of at most so many bytes."""

    def __init__(
        self, builder: PlanBuilder, box: Box, buffers: Mapping[int, int], gap: int
    ) -> None:
        views, self._gap = list(buffers), gap
        self._bindings = [box.binding(*each, builder.limits) for each in buffers.items()]
        self._starts = np.take(box.offsets, views) - [each.offset for each in self._bindings]
        self._widths = np.take(box.items, views)[:, None]
        self._axes = [(size, np.take(strides, views)) for size, strides in box.axes]

    def of(self, extents: Sequence[int]) -> tuple[Runs, tuple[Integers, Integers]]:
        """The first tile's runs; and the run of each `[view, row]`, and its offset there."""
        rows, moves = self._starts[:, None], []
        for (size, strides), extent in zip(self._axes, extents, strict=True):
            steps = np.outer(strides, np.arange(extent))
            rows = (rows[:, :, None] + steps[:, None, :]).reshape(len(rows), -1)
            moves += [strides * extent, strides * (size - extent)] if extent < size else []
        order = np.argsort(rows, axis=1, kind="stable")
        ascending = np.take_along_axis(rows, order, 1)
        opens = np.ones(rows.shape, bool)
        opens[:, 1:] = np.diff(ascending) > self._widths + self._gap
        starts = ascending[opens]
        lengths = (ascending + self._widths)[np.roll(opens, -1, 1)] - starts
        aligned = not np.any(np.concatenate([starts, lengths, *moves]) % VECTOR_BYTES)
        run = np.empty_like(rows)
        np.put_along_axis(run, order, np.cumsum(opens).reshape(rows.shape) - 1, 1)
        runs = Runs(self._bindings, starts, lengths, aligned, np.nonzero(opens)[0])
        return runs, (run, rows - starts[run])
