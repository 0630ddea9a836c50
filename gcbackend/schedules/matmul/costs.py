"""Estimates how long each way to sum a product takes, and chooses the quickest."""

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from gcbackend.core.integers import ceil_div, round_down
from gcbackend.core.numbers import FLOAT32
from gcbackend.core.target import Target
from gcbackend.core.view import View
from gcbackend.schedules.matmul.product import Product, has_vectors
from gcbackend.schedules.matmul.tiles import QUAD, Tiling

# A slice has a multiple of so many channels, so that its cells stay aligned.
_SLICE_CHANNELS = 2 * QUAD


class Strategy(NamedTuple):
    # None if each invocation sums by itself.
    tiling: Tiling | None
    # Whether the source, and the weights, are first copied so that their channels are innermost.
    packs: tuple[bool, ...] = (False, False)
    # If not 0, workgroups sum slices of so many channels, and a second product adds those up.
    slice_channels: int = 0


class _Factor(NamedTuple):
    """The source or the weights."""

    # The most channels that one load can take, as it lies and once packed.
    lanes: int
    packed_lanes: int
    packed_bytes: int

    @staticmethod
    def of(view: View) -> "_Factor":
        def lanes(view: View) -> int:
            return next((count for count in (2 * QUAD, QUAD) if has_vectors(view, count)), 1)

        dense = packed(view)
        return _Factor(lanes(view), lanes(dense), dense.extent[1])


class _Sizes(NamedTuple):
    """All of a product that its time depends on."""

    batches: int
    rows: int
    columns: int
    window: int
    channels: int
    is_float16: bool
    factors: tuple[_Factor, _Factor]


def packed(view: View) -> View:
    """A dense view of the same shape, in which what repeats is still stored once."""
    varying = view.varying_axes
    distinct = [length if axis in varying else 1 for axis, length in enumerate(view.shape)]
    return View.dense(view.dtype, distinct).broadcast_to(view.shape)


def choose_strategy(product: Product, target: Target, may_slice: bool) -> Strategy:
    source, weights, _ = product.views
    sizes = _Sizes(
        product.batches,
        product.rows,
        product.columns,
        math.prod(weights.shape[-3:-1]),
        weights.shape[-1],
        source.dtype != FLOAT32,
        (_Factor.of(source), _Factor.of(weights)),
    )
    return _quickest(sizes, target, may_slice)


@lru_cache(maxsize=256)
def _quickest(sizes: _Sizes, target: Target, may_slice: bool) -> Strategy:
    limits, cooperates = target.limits, sizes.is_float16 and target.traits.cooperative_matrices
    tilings = [
        tiling
        for tiling in map(Tiling._make, target.tuning.matmul.tiles)
        if tiling.group_size <= limits.max_invocations
        and tiling.shared_bytes <= limits.max_shared_bytes
        and (cooperates or not tiling.is_cooperative)
    ]
    strategies = (
        Strategy(tiling, packs, channels)
        for tiling in (None, *tilings)
        for packs in _packings(sizes, target)
        for channels in (0, *(_slicings(sizes, target) if may_slice else ()))
    )
    return min(strategies, key=lambda strategy: _cycles(strategy, sizes, target))


def _packings(sizes: _Sizes, target: Target) -> Iterator[tuple[bool, ...]]:
    most = min(target.tuning.matmul.most_packed_bytes, target.limits.max_tensor_bytes)
    gains = [x.packed_lanes > x.lanes and x.packed_bytes <= most for x in sizes.factors]
    return itertools.product(*({False, gain} for gain in gains))


def _slicings(sizes: _Sizes, target: Target) -> Iterator[int]:
    """While the slices' sums are few."""
    count, sums = 2, sizes.batches * sizes.rows * sizes.columns * FLOAT32.itemsize
    while count * sums <= target.tuning.gpu.launch_bytes:
        if not (channels := round_down(sizes.channels // count, _SLICE_CHANNELS)):
            return
        yield channels
        count *= 2


def _cycles(strategy: Strategy, sizes: _Sizes, target: Target) -> float:
    tuning, cores, extra = target.tuning.matmul, target.tuning.matmul.cores, 0.0
    lanes = []
    for factor, packs in zip(sizes.factors, strategy.packs, strict=True):
        lanes.append(factor.packed_lanes if packs else factor.lanes)
        extra += packs * (
            tuning.launch_cycles + 2 * factor.packed_bytes * tuning.byte_cycles / cores
        )
    if channels := strategy.slice_channels:
        slices, rest = divmod(sizes.channels, channels)
        sizes = sizes._replace(batches=sizes.batches * slices, channels=channels)
        moved = 2 * sizes.batches * sizes.rows * sizes.columns * FLOAT32.itemsize
        extra += (1 + bool(rest)) * tuning.launch_cycles + moved * tuning.byte_cycles / cores
        extra += tuning.start_cycles + min(slices, 16) * tuning.step_cycles
    if strategy.tiling:
        return extra + _tile_cycles(strategy.tiling, sizes, lanes, target)
    return extra + _direct_cycles(sizes, target)


def _tile_cycles(tile: Tiling, sizes: _Sizes, lanes: list[int], target: Target) -> float:
    tuning, gpu = target.tuning.matmul, target.tuning.gpu
    tiles = sizes.batches * ceil_div(sizes.rows, tile.rows) * ceil_div(sizes.columns, tile.columns)
    steps, area = ceil_div(sizes.window * sizes.channels, tile.depth), tile.rows * tile.columns
    tap = area * (tuning.cooperative_cycles if tile.is_cooperative else tuning.product_cycles)
    for lines, count in zip((tile.rows, tile.columns), lanes, strict=True):
        tap += lines * (tuning.cell_cycles + tuning.window_cycles * (sizes.window > 1)) / tile.cell
        tap += lines * tuning.element_cycles * (count < tile.cell)
    work = steps * tile.depth * tap + area * tile.teams * tuning.sum_cycles
    resident = min(gpu.shared_bytes_per_core // tile.shared_bytes or 1, tuning.most_resident)
    each = ceil_div(tiles, tuning.cores)
    return each * work + ceil_div(each, resident) * (
        tuning.start_cycles + steps * tuning.step_cycles
    )


def _direct_cycles(sizes: _Sizes, target: Target) -> float:
    tuning, gpu = target.tuning.matmul, target.tuning.gpu
    run = 1 if sizes.columns % QUAD else QUAD
    each = ceil_div(
        sizes.batches * sizes.rows * sizes.columns // run, tuning.cores * gpu.group_size
    )
    steps = ceil_div(sizes.window * sizes.channels, QUAD)
    work = gpu.group_size * steps * (1 + run) * tuning.direct_cycles
    waits = tuning.start_cycles + steps * tuning.step_cycles
    return each * work + ceil_div(each, tuning.most_resident) * waits
