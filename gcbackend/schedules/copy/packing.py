"""Copies with short inner axes: several of them are packed into one tile of shuffle.comp."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.box import DEST, SOURCE, Axis, Box
from gcbackend.core.integers import ceil_div, round_down, round_up
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES
from gcbackend.core.target import Target
from gcbackend.core.tuning.copy import CopyTuning, PackingTuning
from gcbackend.expr.terms import Expr
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.shuffle import (
    Integers,
    Runs,
    Shuffle,
    TileAxis,
    slot_capacity,
    slots_for,
)


class _RunShape(NamedTuple):
    """A tile's runs in the source, or in the destination."""

    # The axes that a run covers.
    inner: list[int]
    length: int
    runs: int
    aligned: bool


class _PackedTile(NamedTuple):
    extents: tuple[int, ...]
    source: _RunShape
    dest: _RunShape


def plan_packed(builder: PlanBuilder, box: Box, source: int, dest: int, expr: Expr | None) -> bool:
    """Plan a box that fits its bindings, if some tile has runs worth having at both ends."""
    limits = builder.limits
    whole, sector = tuple(axis.size for axis in box.axes), builder.tuning.copy.sector_bytes
    # If even the whole box has no runs of a sector, no tile has.
    if any(_runs_of(box, whole, view, sector).length < sector for view in (SOURCE, DEST)):
        return False
    grain = min(box.alignment(SOURCE, DEST), WORD_BYTES)
    tile = _cheapest_tile(box, grain, builder.target)
    if tile is None:
        return False

    axes = [Axis(extent, axis.strides) for extent, axis in zip(tile.extents, box.axes, strict=True)]
    runs = []
    for view, buffer, shape in (SOURCE, source, tile.source), (DEST, dest, tile.dest):
        binding = box.binding(view, buffer, limits)
        outer = [axis for k, axis in enumerate(axes) if k not in shape.inner]
        start = box.offsets[view] - binding.offset + _lowest(axes, shape.inner, view)
        starts = start + _offsets([(axis.size, axis.strides[view]) for axis in outer])
        runs.append(Runs([binding], starts, shape.length, shape.aligned))

    # The source run of each destination grain, and its place in that run.
    run_steps, byte_steps, count = [], [], tile.source.runs
    for k, axis in enumerate(axes):
        inside = k in tile.source.inner
        count //= 1 if inside else axis.size
        run_steps.append((axis.size, 0 if inside else count))
        byte_steps.append((axis.size, axis.strides[SOURCE] if inside else 0))
    grains = box.items[SOURCE] // grain
    shuffle = Shuffle(builder, grain, *runs)
    read = shuffle.source.place(
        _offsets([*run_steps, (grains, 0)]),
        _offsets([*byte_steps, (grains, grain)]) - _lowest(axes, tile.source.inner, SOURCE),
    )
    written = shuffle.dest.place(*np.divmod(np.arange(len(read)) * grain, tile.dest.length))
    shuffle.launch(*shuffle.picks(read, written), _tile_axes(box, tile.extents), expr)
    return True


def _cheapest_tile(box: Box, grain: int, target: Target) -> _PackedTile | None:
    tuning, usual = target.tuning.copy, target.tuning.copy.shuffle.usual_slots
    best, least, nbytes = None, math.inf, box.size * box.items[SOURCE]
    for times, factor in tuning.packing.size_factors.items():
        too_few = nbytes < tuning.packing.fewest_large_tiles * times * usual * VECTOR_BYTES
        # No tile costs less than reading and writing its bytes.
        if (times > 1 and too_few) or least <= 2 * nbytes * factor:
            break
        for tile in _largest_tiles(box, slot_capacity(grain, target, times * usual), tuning):
            cost = factor * _cost(box, tile, tuning.packing)
            if cost < least and min(tile.source.length, tile.dest.length) >= tuning.sector_bytes:
                best, least = tile, cost
    return best


def _largest_tiles(box: Box, capacity: int, tuning: CopyTuning) -> Iterator[_PackedTile]:
    """For each length of source run, the tile with the longest destination runs that still fits."""
    sector, lengths = tuning.sector_bytes, tuning.packing.run_lengths
    options = [
        list(dict.fromkeys(_extents(box, view, length, sector) for length in lengths))
        for view in (SOURCE, DEST)
    ]
    for for_source in options[SOURCE]:
        while options[DEST]:
            extents = tuple(map(max, for_source, options[DEST][-1]))
            source, dest = (_runs_of(box, extents, view, sector) for view in (SOURCE, DEST))
            loads = source.runs * slots_for(source.length, shifted=False)
            stores = dest.runs * slots_for(dest.length, shifted=not dest.aligned)
            if max(loads, stores) <= capacity:
                yield _PackedTile(extents, source, dest)
                break
            options[DEST].pop()


def _extents(box: Box, view: int, length: int, sector: int) -> tuple[int, ...]:
    """The smallest tile whose runs in one view come close to `length` bytes."""
    extents, reach = [1] * len(box.axes), box.items[view]
    for k in _inner_first(box, view):
        size, stride = box.axes[k].size, abs(box.axes[k].strides[view])
        if stride > min(reach + _gap(view, sector), length):
            break
        extents[k] = _even_share(size, length // stride, sector // math.gcd(sector, stride))
        reach += (extents[k] - 1) * stride
    return tuple(extents)


def _even_share(size: int, most: int, step: int) -> int:
    """An extent of at most `most` that covers `size` with little overlap, in steps if it can."""
    if most >= size:
        return size
    most = round_down(most, step) or most
    return min(most, round_up(ceil_div(size, ceil_div(size, most)), step))


def _gap(view: int, sector: int) -> int:
    """A source run may as well include gaps shorter than a sector."""
    return sector if view == SOURCE else 0


def _runs_of(box: Box, extents: tuple[int, ...], view: int, sector: int) -> _RunShape:
    inner, length = [], box.items[view]
    for k in _inner_first(box, view):
        stride = abs(box.axes[k].strides[view])
        if stride > length + _gap(view, sector):
            break
        inner.append(k)
        length += (extents[k] - 1) * stride
    outer = [k for k in range(len(extents)) if k not in inner]
    axes = [Axis(extent, axis.strides) for extent, axis in zip(extents, box.axes, strict=True)]
    steps = [box.axes[k].strides[view] for k in outer if extents[k] > 1]
    for size, extent, strides in _tile_axes(box, extents):
        steps += extent * strides[view], (size - extent) * strides[view]
    start = box.offsets[view] + _lowest(axes, inner, view)
    aligned = math.gcd(start, length, *steps) % VECTOR_BYTES == 0
    return _RunShape(inner, length, math.prod(extents[k] for k in outer), aligned)


def _cost(box: Box, tile: _PackedTile, tuning: PackingTuning) -> float:
    each = tuning.tile_cost
    for view, shape in (SOURCE, tile.source), (DEST, tile.dest):
        each += shape.runs * (shape.length + tuning.run_costs[view][not shape.aligned])
    count = math.prod(ceil_div(x.size, x.extent) for x in _tile_axes(box, tile.extents))
    return each * count * (1 if tile.source.aligned else tuning.unaligned_factor)


def _tile_axes(box: Box, extents: tuple[int, ...]) -> list[TileAxis]:
    """The axes that take several tiles, in the order that writes neighbours soonest."""
    pairs = zip(reversed(box.axes), reversed(extents), strict=True)
    return [TileAxis(size, extent, strides) for (size, strides), extent in pairs if extent < size]


def _inner_first(box: Box, view: int) -> list[int]:
    moving = (k for k, axis in enumerate(box.axes) if axis.strides[view])
    return sorted(moving, key=lambda k: abs(box.axes[k].strides[view]))


def _lowest(axes: Sequence[Axis], inner: Sequence[int], view: int) -> int:
    """Where a run starts, counted from its first item: before it, if an axis runs backwards."""
    return sum(min(0, (axes[k].size - 1) * axes[k].strides[view]) for k in inner)


def _offsets(axes: Sequence[tuple[int, int]]) -> Integers:
    """Every sum of index times step over these (size, step) pairs, the last one fastest."""
    offsets = np.zeros(1, np.int64)
    for size, step in axes:
        offsets = np.add.outer(offsets, np.arange(size, dtype=np.int64) * step).ravel()
    return offsets
