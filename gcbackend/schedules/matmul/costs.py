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
from gcbackend.schedules.matmul.product import Product, by_column, has_vectors
from gcbackend.schedules.matmul.tiles import QUAD, Tiling

# Slices and padded operands have a multiple of so many channels, so that every cell is aligned.
_ALIGNED_CHANNELS = 2 * QUAD


class Strategy(NamedTuple):
    # None if each invocation sums by itself.
    tiling: Tiling | None
    # Whether the source, and the weights, are first copied so that their channels are innermost.
    packs: tuple[bool, ...] = (False, False)
    # The channels of zeros that are then added to both.
    padding: int = 0
    # If not 0, workgroups sum slices of so many channels, and a second product adds those up.
    slice_channels: int = 0


class _Factor(NamedTuple):
    """The source or the weights."""

    # The most elements that one load can take.
    lanes: int
    # Once it is packed.
    channel_bytes: int

    @staticmethod
    def of(view: View, *others: View) -> "_Factor":
        """The others have the same elements, and another last axis that loads may follow."""
        counts = (n for n in (2 * QUAD, QUAD) for x in (view, *others) if has_vectors(x, n))
        lanes = next(counts, 1)
        return _Factor(lanes, packed(view, 1).extent[1])


class _Sizes(NamedTuple):
    """All of a product that its time depends on."""

    batches: int
    rows: int
    columns: int
    window: int
    channels: int
    is_float16: bool
    factors: tuple[_Factor, _Factor]


def packed(view: View, channels: int) -> View:
    """A dense view with so many channels, in which lines that repeat are still stored once."""
    *lines, _ = view.shape
    distinct = [length if axis in view.varying_axes else 1 for axis, length in enumerate(lines)]
    return View.dense(view.dtype, [*distinct, channels]).broadcast_to((*lines, channels))


def choose_strategy(product: Product, target: Target, may_slice: bool) -> Strategy:
    return _quickest(_sizes_of(product), target, may_slice)


def least_cycles(product: Product, target: Target) -> float:
    sizes = _sizes_of(product)
    return _cycles(_quickest(sizes, target, True), sizes, target)


def _sizes_of(product: Product) -> _Sizes:
    source, weights, _ = product.views
    return _Sizes(
        product.batches,
        product.rows,
        product.columns,
        math.prod(weights.shape[-3:-1]),
        weights.shape[-1],
        source.dtype != FLOAT32,
        (_Factor.of(source), _Factor.of(weights, by_column(weights))),
    )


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
        Strategy(tiling, packs, padding, channels)
        for packs, padding in _packings(sizes, target)
        for channels in (0, *(_slicings(sizes, target) if may_slice else ()))
        for tiling in (None, *tilings)
    )
    return min(strategies, key=lambda strategy: _cycles(strategy, sizes, target))


def _packings(sizes: _Sizes, target: Target) -> Iterator[tuple[tuple[bool, ...], int]]:
    most = min(target.tuning.matmul.most_packed_bytes, target.limits.max_tensor_bytes)
    lanes = math.gcd(sizes.channels, _ALIGNED_CHANNELS)
    padding = -sizes.channels % (_ALIGNED_CHANNELS if sizes.is_float16 else QUAD)
    fits = [x.channel_bytes * (sizes.channels + padding) <= most for x in sizes.factors]
    gains = (
        fit and lanes >= QUAD and lanes > x.lanes
        for x, fit in zip(sizes.factors, fits, strict=True)
    )
    yield from ((packs, 0) for packs in itertools.product(*({False, gain} for gain in gains)))
    # Shorter lines take longer to pad than to read singly.
    if padding and all(fits) and sizes.channels > _ALIGNED_CHANNELS:
        yield (True, True), padding


def _slicings(sizes: _Sizes, target: Target) -> Iterator[int]:
    """While the slices' sums are few."""
    count, sums = 2, sizes.batches * sizes.rows * sizes.columns * FLOAT32.itemsize
    while count * sums <= target.tuning.gpu.launch_bytes:
        if not (channels := round_down(sizes.channels // count, _ALIGNED_CHANNELS)):
            return
        yield channels
        count *= 2


def _cycles(strategy: Strategy, sizes: _Sizes, target: Target) -> float:
    tuning, launches, moved, extra = target.tuning.matmul, 0, 0, 0.0
    sizes, lanes = sizes._replace(channels=sizes.channels + strategy.padding), []
    for factor, packs in zip(sizes.factors, strategy.packs, strict=True):
        lanes.append(math.gcd(sizes.channels, _ALIGNED_CHANNELS) if packs else factor.lanes)
        launches += packs + bool(strategy.padding)
        moved += packs * 2 * factor.channel_bytes * sizes.channels
    if channels := strategy.slice_channels:
        slices, rest = divmod(sizes.channels, channels)
        extra = _adding_cycles(sizes.batches * sizes.rows, sizes.columns, slices, target)
        sizes = sizes._replace(batches=sizes.batches * slices, channels=channels)
        launches += 1 + bool(rest)
        moved += 2 * sizes.batches * sizes.rows * sizes.columns * FLOAT32.itemsize
    extra += launches * tuning.launch_cycles + moved * tuning.byte_cycles / tuning.cores
    if strategy.tiling:
        return extra + _tile_cycles(strategy.tiling, sizes, lanes, target)
    return extra + _direct_cycles(sizes, target)


@lru_cache(maxsize=256)
def _adding_cycles(rows: int, columns: int, slices: int, target: Target) -> float:
    """Of the product that adds up the slices' sums."""
    ones = _Factor(1, FLOAT32.itemsize)
    sums = _Factor(1 if columns % QUAD else QUAD, rows * columns * FLOAT32.itemsize)
    sizes = _Sizes(rows, 1, columns, 1, slices, False, (ones, sums))
    return _cycles(_quickest(sizes, target, False), sizes, target)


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
    waits = ceil_div(each, resident) * steps
    return (each + tuning.idle_share) * work + waits * tuning.step_cycles


def _direct_cycles(sizes: _Sizes, target: Target) -> float:
    tuning, gpu = target.tuning.matmul, target.tuning.gpu
    run = 1 if sizes.columns % QUAD else QUAD
    each = ceil_div(
        sizes.batches * sizes.rows * sizes.columns // run, tuning.cores * gpu.group_size
    )
    steps = ceil_div(sizes.window * sizes.channels, QUAD)
    work = gpu.group_size * steps * (1 + run) * tuning.direct_cycles
    return each * work + ceil_div(each, tuning.most_resident) * steps * tuning.step_cycles
