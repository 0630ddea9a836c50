"""Shuffles whose tiles are a number of whole rows: narrow parts, and gathers along short axes."""

import bisect
import math
from collections.abc import Iterator, Mapping

import numpy as np

from gcbackend.core.box import Box
from gcbackend.core.integers import round_down
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.shuffle import Runs, Shuffle, Tiling, slots_for
from gcbackend.schedules.legacy import split_to_fit


def row_tiles(
    builder: PlanBuilder,
    box: Box,
    sources: Mapping[int, int],
    dests: Mapping[int, int],
    unit: int,
    capacity: int,
) -> Iterator[tuple[Shuffle, Tiling]]:
    """Shuffles that cover a box of one axis, whose items are rows. One row must fit a tile.

    `sources` and `dests` map the box's sides to operands. Where there are several, each is dense.
    """
    limits, strides = builder.limits, box.axes[0].strides
    # So many rows are whole vectors on every side.
    granule = VECTOR_BYTES // math.gcd(VECTOR_BYTES, *strides)
    steps = tuple(strides[min(sides)] if len(sides) == 1 else 1 for sides in (sources, dests))
    for part in _whole_granules(box, granule, limits):

        def overflows(height: int, part: Box = part) -> bool:
            source, dest = (_runs(part, sides, height, limits) for sides in (sources, dests))
            loads = _slot_count(source, shifted=False)
            return max(loads, _slot_count(dest, shifted=not dest.aligned)) > capacity

        most = min(part.size, capacity * VECTOR_BYTES // min(part.items))
        height = most
        if overflows(most) or most < part.size:
            step = 1 if most < granule or overflows(granule) else granule
            height = step * bisect.bisect(range(step, most + 1, step), False, key=overflows)
        source, dest = (_runs(part, sides, height, limits) for sides in (sources, dests))
        yield Shuffle(builder, unit, source, dest), Tiling(part.size, height, steps)


def _whole_granules(box: Box, granule: int, limits: Limits) -> Iterator[Box]:
    """Parts that fit their bindings. Odd rows at the end go apart, so the rest stay aligned."""
    for part in split_to_fit(box, limits):
        even = round_down(part.size, granule) if part.size > 16 * granule else part.size
        yield part.cut(0, 0, even)
        if even < part.size:
            yield part.cut(0, even, part.size)


def _runs(box: Box, operands: Mapping[int, int], height: int, limits: Limits) -> Runs:
    sides = list(operands)
    bindings = [box.binding(side, operand, limits) for side, operand in operands.items()]
    starts = np.take(box.offsets, sides) - [binding.offset for binding in bindings]
    widths, strides = np.take(box.items, sides), np.take(box.axes[0].strides, sides)
    if widths[0] == strides[0]:
        lengths = widths * height
    else:
        starts, lengths = starts + strides * np.arange(height), widths.repeat(height)
    moves = (strides * height, strides * (box.size - height)) if height < box.size else ()
    aligned = not np.any(np.concatenate([starts, lengths, *moves]) % VECTOR_BYTES)
    if len(sides) == 1:
        return Runs(bindings, starts, lengths, aligned)
    return Runs(bindings, starts, lengths, aligned, np.arange(len(sides)), strides)


def _slot_count(runs: Runs, *, shifted: bool) -> int:
    return int(slots_for(runs.lengths, shifted=shifted).sum())
