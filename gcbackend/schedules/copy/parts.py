"""The plan shared by concat and split: a matrix whose columns are dealt out among parts."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.bindings import binding_capacity
from gcbackend.core.box import Axis, Box
from gcbackend.core.info import TensorInfo
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.copying import SMALLEST_TILED_BYTES, plan_copy
from gcbackend.schedules.copy.join import most_joined, plan_join
from gcbackend.schedules.copy.row_tiles import row_tiles
from gcbackend.schedules.copy.shuffle import FIRST_PART, USUAL_SLOTS, Integers, slot_capacity
from gcbackend.schedules.copy.transform import PLAIN, Transform
from gcbackend.schedules.legacy import SECTOR_BYTES, Port

# Each part is a case in the shader. Concat takes more, since a second launch would leave both
# writing parts of sectors.
_MOST_SHUFFLED_DESTS, _MOST_SHUFFLED_SOURCES = 32, 96
# Parts are read in runs of a tile's height, which must not get too short.
_LEAST_TILE_HEIGHT = 4
_WIDE_PART_BYTES = 128
# A larger tile than usual pays if it then writes whole vectors.
_MOST_SLOTS = 2 * USUAL_SLOTS
# Parts this wide on average do better in one join than in two shuffles, which take turns. Against
# more shuffles, half the width is enough.
_JOINED_PART_BYTES = 384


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
    # It keeps the elements' size.
    transform: Transform = PLAIN


def whole_transform(
    whole: TensorInfo, port: Port, parts: Sequence[TensorInfo], part_ports: Sequence[Port]
) -> Transform | None:
    """The steps on the whole's side, if they are all that the ports ask and suit `plan_parts`."""
    transform = Transform(steps=(port.steps,) if port.steps else ())
    in_place = not port.offset and port.is_dense(whole.shape)
    alike = not transform.resizes and (port.steps is None or port.steps.axis is None)
    plain = list(part_ports) == [Port.plain(part) for part in parts]
    return transform if in_place and alike and plain else None


def plan_parts(builder: PlanBuilder, whole: Whole, parts: Sequence[Part]) -> None:
    """Copy between the whole and these parts of it."""
    limits = builder.limits
    wide: list[Part] = []
    most = _MOST_SHUFFLED_DESTS if whole.is_source else _MOST_SHUFFLED_SOURCES
    most = min(most, limits.max_bindings - FIRST_PART - 1)
    widest = slot_capacity(1, limits) * VECTOR_BYTES // _LEAST_TILE_HEIGHT
    least = _JOINED_PART_BYTES // (2 if whole.width > 2 * widest else 1)
    joined = not whole.is_source and whole.width > max(widest, least * len(parts))
    for group in _groups([part for part in parts if part.width], most, widest):
        if not joined and _is_worth_shuffling(whole, [part.width for part in group]):
            _plan_shuffled(builder, whole, group)
        else:
            wide += group
    # Launches that read one tensor run side by side, but those that write one take turns.
    most = 1 if whole.is_source else most_joined(limits)
    for group in _groups(wide, most, binding_capacity(limits)):
        box, operands = _as_box(whole, group), [part.operand for part in group]
        if len(group) > 1:
            plan_join(builder, box, whole.operand, operands, whole.transform)
        elif whole.is_source:
            plan_copy(builder, box, whole.operand, operands[0], whole.transform)
        else:
            plan_copy(builder, box.only(1, 0), operands[0], whole.operand, whole.transform)


def _groups(parts: Sequence[Part], most: int, widest: int) -> Iterator[Sequence[Part]]:
    """Runs of at most so many adjacent parts, and so many bytes unless they are of one part."""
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


def _as_box(whole: Whole, group: Sequence[Part]) -> Box:
    """Rows, with a side for the group's columns of the whole and then one for each part."""
    widths = [part.width for part in group]
    rows = Axis(whole.rows, (whole.width, *widths))
    return Box((rows,), (group[0].start, *[0] * len(group)), (sum(widths), *widths))


def _is_worth_shuffling(whole: Whole, widths: Sequence[int]) -> bool:
    # Rows at odd bytes are cheap to read one part at a time, though dear to write so.
    wide = sum(widths) >= _WIDE_PART_BYTES * len(widths) or _aligned_slots(widths) > _MOST_SLOTS
    odd_and_wide = math.gcd(*widths) % 4 and wide
    large = whole.rows > 1 and whole.rows * sum(widths) >= SMALLEST_TILED_BYTES
    return len(widths) > 1 and large and not (whole.is_source and odd_and_wide)


def _aligned_slots(widths: Sequence[int]) -> int:
    """The slots of the lowest tile that holds whole vectors of every part."""
    return sum(widths) // math.gcd(VECTOR_BYTES, *widths)


def _plan_shuffled(builder: PlanBuilder, whole: Whole, group: Sequence[Part]) -> None:
    widths = [part.width for part in group]
    unit = math.gcd(4, whole.width, group[0].start, *widths)
    sides = {0: whole.operand}, {side: part.operand for side, part in enumerate(group, 1)}
    sources, dests = sides if whole.is_source else sides[::-1]
    aligns_dest = whole.is_source or sum(widths) == whole.width
    roomy = aligns_dest and USUAL_SLOTS < _aligned_slots(widths) <= _MOST_SLOTS
    capacity = slot_capacity(unit, builder.limits, _MOST_SLOTS if roomy else USUAL_SLOTS)
    box = _as_box(whole, group)
    for shuffle, tiling in row_tiles(builder, box, sources, dests, unit, capacity):
        origins = _split_origins if whole.is_source else _concat_origins
        runs, offsets = origins(widths, tiling.extent, unit)
        if whole.is_source and sum(widths) == whole.width:
            runs, offsets = np.zeros_like(runs), runs * whole.width + offsets
        shuffle.launch(*shuffle.picks(runs, offsets), [tiling], whole.transform)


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
