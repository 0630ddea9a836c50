"""Copies with short inner axes: several of them are packed into one tile of shuffle.comp."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.box import DEST, SOURCE, Axis, Box
from gcbackend.core.integers import ceil_div, round_down, round_up
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.shuffle import (
    USUAL_SLOTS,
    Integers,
    Runs,
    Shuffle,
    Tiling,
    slot_capacity,
    slots_for,
)
from gcbackend.schedules.copy.transform import Transform
from gcbackend.schedules.legacy import SECTOR_BYTES

# A source run may as well include gaps shorter than a sector.
_GAPS = {SOURCE: SECTOR_BYTES, DEST: 0}
# What starting a run costs, in bytes moved: (aligned, unaligned) for each side.
_RUN_COSTS = {SOURCE: (12, 18), DEST: (28, 120)}
_TILE_COST = 256
# An unaligned source takes two loads a slot.
_UNALIGNED_FACTOR = 1.1
# Larger tiles have longer runs, but leave room for fewer workgroups at a time.
_SIZE_FACTORS = {USUAL_SLOTS: 1.0, 2 * USUAL_SLOTS: 1.15, 4 * USUAL_SLOTS: 1.3}
# Fewer large tiles would leave cores idle.
_FEWEST_LARGE_TILES = 256
_RUN_LENGTHS = [round(32 * 2 ** (step / 3)) for step in range(28)]


class _Side(NamedTuple):
    """A tile as runs on one side."""

    # The axes that a run spans.
    inner: list[int]
    length: int
    runs: int
    aligned: bool


class _Tile(NamedTuple):
    extents: tuple[int, ...]
    source: _Side
    dest: _Side


def plan_packed(
    builder: PlanBuilder, box: Box, source: int, dest: int, transform: Transform
) -> bool:
    """Plan a box that fits its bindings, if some tile has runs worth having on both sides."""
    limits = builder.limits
    if any(_is_scattered(box, side) for side in (SOURCE, DEST)):
        return False
    unit = min(box.alignment(SOURCE, DEST), 4)
    tile = _cheapest_tile(box, unit, limits)
    if tile is None:
        return False

    axes = [Axis(extent, axis.strides) for extent, axis in zip(tile.extents, box.axes, strict=True)]
    runs = []
    for side, operand, shape in (SOURCE, source, tile.source), (DEST, dest, tile.dest):
        binding = box.binding(side, operand, limits)
        outer = [axis for k, axis in enumerate(axes) if k not in shape.inner]
        start = box.offsets[side] - binding.offset + _lowest(axes, shape.inner, side)
        starts = start + _offsets([(axis.size, axis.strides[side]) for axis in outer])
        runs.append(Runs([binding], starts, shape.length, shape.aligned))

    # The source run of each destination unit, and its place in that run.
    run_steps, byte_steps, count = [], [], tile.source.runs
    for k, axis in enumerate(axes):
        inside = k in tile.source.inner
        count //= 1 if inside else axis.size
        run_steps.append((axis.size, 0 if inside else count))
        byte_steps.append((axis.size, axis.strides[SOURCE] if inside else 0))
    units = box.items[SOURCE] // unit
    shuffle = Shuffle(builder, unit, *runs)
    picks, skew = shuffle.picks(
        _offsets([*run_steps, (units, 0)]),
        _offsets([*byte_steps, (units, unit)]) - _lowest(axes, tile.source.inner, SOURCE),
    )
    shuffle.launch(picks, skew, _tilings(box, tile.extents), transform)
    return True


def _is_scattered(box: Box, side: int) -> bool:
    """Whether even the whole box has no runs of a sector, which saves looking for a tile."""
    whole = tuple(axis.size for axis in box.axes)
    return _side(box, whole, side).length < SECTOR_BYTES


def _cheapest_tile(box: Box, unit: int, limits: Limits) -> _Tile | None:
    best, least, nbytes = None, math.inf, box.size * box.items[SOURCE]
    for slots, factor in _SIZE_FACTORS.items():
        too_few = nbytes < _FEWEST_LARGE_TILES * slots * VECTOR_BYTES
        # No tile costs less than reading and writing its bytes.
        if (slots > USUAL_SLOTS and too_few) or least <= 2 * nbytes * factor:
            break
        for tile in _largest_tiles(box, slot_capacity(unit, limits, slots)):
            cost = factor * _cost(box, tile)
            if cost < least and min(tile.source.length, tile.dest.length) >= SECTOR_BYTES:
                best, least = tile, cost
    return best


def _largest_tiles(box: Box, capacity: int) -> Iterator[_Tile]:
    """For each length of source run, the tile with the longest destination runs that still fits."""
    options = [
        list(dict.fromkeys(_extents(box, side, length) for length in _RUN_LENGTHS))
        for side in (SOURCE, DEST)
    ]
    for for_source in options[SOURCE]:
        while options[DEST]:
            extents = tuple(map(max, for_source, options[DEST][-1]))
            source, dest = _side(box, extents, SOURCE), _side(box, extents, DEST)
            loads = source.runs * slots_for(source.length, shifted=False)
            stores = dest.runs * slots_for(dest.length, shifted=not dest.aligned)
            if max(loads, stores) <= capacity:
                yield _Tile(extents, source, dest)
                break
            options[DEST].pop()


def _extents(box: Box, side: int, length: int) -> tuple[int, ...]:
    """The smallest tile whose runs on one side come close to `length` bytes."""
    extents, span = [1] * len(box.axes), box.items[side]
    for k in _inner_first(box, side):
        size, stride = box.axes[k].size, abs(box.axes[k].strides[side])
        if stride > min(span + _GAPS[side], length):
            break
        extents[k] = _even_share(
            size, length // stride, SECTOR_BYTES // math.gcd(SECTOR_BYTES, stride)
        )
        span += (extents[k] - 1) * stride
    return tuple(extents)


def _even_share(size: int, most: int, granule: int) -> int:
    """An extent of at most `most` that covers `size` with little overlap, in granules if it can."""
    if most >= size:
        return size
    most = round_down(most, granule) or most
    return min(most, round_up(ceil_div(size, ceil_div(size, most)), granule))


def _side(box: Box, extents: tuple[int, ...], side: int) -> _Side:
    inner, length = [], box.items[side]
    for k in _inner_first(box, side):
        stride = abs(box.axes[k].strides[side])
        if stride > length + _GAPS[side]:
            break
        inner.append(k)
        length += (extents[k] - 1) * stride
    outer = [k for k in range(len(extents)) if k not in inner]
    axes = [Axis(extent, axis.strides) for extent, axis in zip(extents, box.axes, strict=True)]
    steps = [box.axes[k].strides[side] for k in outer if extents[k] > 1]
    for size, extent, strides in _tilings(box, extents):
        steps += extent * strides[side], (size - extent) * strides[side]
    start = box.offsets[side] + _lowest(axes, inner, side)
    aligned = math.gcd(start, length, *steps) % VECTOR_BYTES == 0
    return _Side(inner, length, math.prod(extents[k] for k in outer), aligned)


def _cost(box: Box, tile: _Tile) -> float:
    each = _TILE_COST
    for side, shape in (SOURCE, tile.source), (DEST, tile.dest):
        each += shape.runs * (shape.length + _RUN_COSTS[side][not shape.aligned])
    count = math.prod(ceil_div(x.size, x.extent) for x in _tilings(box, tile.extents))
    return each * count * (1 if tile.source.aligned else _UNALIGNED_FACTOR)


def _tilings(box: Box, extents: tuple[int, ...]) -> list[Tiling]:
    """The axes that take several tiles, in the order that writes neighbours soonest."""
    pairs = zip(reversed(box.axes), reversed(extents), strict=True)
    return [Tiling(size, extent, strides) for (size, strides), extent in pairs if extent < size]


def _inner_first(box: Box, side: int) -> list[int]:
    moving = (k for k, axis in enumerate(box.axes) if axis.strides[side])
    return sorted(moving, key=lambda k: abs(box.axes[k].strides[side]))


def _lowest(axes: Sequence[Axis], inner: Sequence[int], side: int) -> int:
    """Where a run starts, counted from its first item: before it, if an axis runs backwards."""
    return sum(min(0, (axes[k].size - 1) * axes[k].strides[side]) for k in inner)


def _offsets(axes: Sequence[tuple[int, int]]) -> Integers:
    """Every sum of index times step over these (size, step) pairs, the last one fastest."""
    offsets = np.zeros(1, np.int64)
    for size, step in axes:
        offsets = np.add.outer(offsets, np.arange(size) * step).ravel()
    return offsets
