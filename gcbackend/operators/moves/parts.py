"""The plan shared by concat and split: a matrix whose columns are dealt out among parts."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.operators.builder import PlanBuilder
from gcbackend.operators.moves.boxes import SECTOR_BYTES, Axis, Box
from gcbackend.operators.moves.copying import SMALLEST_TILED_BYTES, plan_copy
from gcbackend.operators.moves.row_tiles import row_tiles
from gcbackend.operators.moves.shuffle import FIRST_PART, Integers, slot_capacity

# Each part is a case in the shader.
_MOST_PARTS = 32
_FEW_PARTS = 8
# Parts are read in runs of a tile's height, which must not get too short.
_LEAST_TILE_HEIGHT = 4
_WIDE_PART_BYTES = 128


class Part(NamedTuple):
    operand: int
    # In bytes, within a row of the whole.
    start: int
    width: int

    @property
    def stop(self) -> int:
        return self.start + self.width


class Whole(NamedTuple):
    operand: int
    rows: int
    width: int
    is_source: bool


def plan_parts(builder: PlanBuilder, whole: Whole, parts: Sequence[Part]) -> None:
    """Copy between the whole and these parts of it. Narrow neighbours share a launch."""
    for group in _groups([part for part in parts if part.width], builder.limits):
        if _shares_a_launch(whole, [part.width for part in group]):
            _plan_group(builder, whole, group)
            continue
        for part in group:
            rows = Axis(whole.rows, (whole.width, part.width))
            box = Box((rows,), (part.start, 0), (part.width, part.width))
            if whole.is_source:
                plan_copy(builder, box, whole.operand, part.operand)
            else:
                plan_copy(builder, box.sides(1, 0), part.operand, whole.operand)


def _groups(parts: Sequence[Part], limits: Limits) -> Iterator[Sequence[Part]]:
    """Runs of adjacent parts, each few and narrow enough for one tile."""
    widest = slot_capacity(1, limits) * VECTOR_BYTES // _LEAST_TILE_HEIGHT
    most = min(_MOST_PARTS, limits.max_bindings - FIRST_PART - 1)
    first = 0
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
            last = max(endings, key=lambda n: math.gcd(parts[n].stop, SECTOR_BYTES), default=last)
        yield parts[first : last + 1]
        first = last + 1


def _shares_a_launch(whole: Whole, widths: Sequence[int]) -> bool:
    if len(widths) > _FEW_PARTS:
        return True
    # Rows at odd bytes are cheap to read one part at a time, though dear to write so.
    odd_and_wide = math.gcd(*widths) % 4 and sum(widths) >= _WIDE_PART_BYTES * len(widths)
    large = whole.rows > 1 and whole.rows * sum(widths) >= SMALLEST_TILED_BYTES
    return len(widths) > 1 and large and not (whole.is_source and odd_and_wide)


def _plan_group(builder: PlanBuilder, whole: Whole, group: Sequence[Part]) -> None:
    widths = [part.width for part in group]
    box = Box(
        (Axis(whole.rows, (whole.width, *widths)),),
        (group[0].start, *[0] * len(group)),
        (sum(widths), *widths),
    )
    unit = math.gcd(4, *widths)
    sides = {0: whole.operand}, {side: part.operand for side, part in enumerate(group, 1)}
    sources, targets = sides if whole.is_source else sides[::-1]
    capacity = slot_capacity(unit, builder.limits)
    for shuffle, tiling in row_tiles(builder, box, sources, targets, unit, capacity):
        origins = _split_origins if whole.is_source else _concat_origins
        runs, offsets = origins(widths, tiling.extent, unit)
        if whole.is_source and sum(widths) == whole.width:
            runs, offsets = np.zeros_like(runs), runs * whole.width + offsets
        shuffle.launch(*shuffle.picks(runs, offsets), [tiling])


def _concat_origins(widths: Sequence[int], height: int, unit: int) -> tuple[Integers, Integers]:
    """For each unit of the whole's tile: its part, and its offset in that part's tile."""
    parts = np.repeat(np.arange(len(widths)), np.floor_divide(widths, unit))
    offsets = np.hstack([np.arange(0, height * w, unit).reshape(height, -1) for w in widths])
    return np.tile(parts, height), offsets.ravel()


def _split_origins(widths: Sequence[int], height: int, unit: int) -> tuple[Integers, Integers]:
    """For each unit of each part's tile in turn: its row in the whole's, and its offset there."""
    tile = np.arange(0, height * sum(widths), unit).reshape(height, -1)
    columns = np.split(tile, np.cumsum(widths[:-1]) // unit, axis=1)
    return np.divmod(np.concatenate([part.ravel() for part in columns]), sum(widths))
