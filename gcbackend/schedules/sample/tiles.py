"""How a launch shares out its result. See `shaders/sample/schedule.glsl`."""

import math
from typing import NamedTuple

from gcbackend.core.integers import ceil_div
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES
from gcbackend.core.tuning.sample import SampleTuning
from gcbackend.core.view import View
from gcbackend.schedules.images import Image
from gcbackend.schedules.sample.sampling import SampleWindow
from gcbackend.schedules.sample.views import CHANNEL, PIXEL, ROW, has_runs, is_interleaved

# The most pixels that a tile has along either axis.
_TILE_SIDE = 4


class SampleTile(NamedTuple):
    """What one invocation makes. By default, one element."""

    lanes: int = 1
    run: int = 1
    rows: int = 1
    stack: int = 1
    # True to finish each row before the next is loaded.
    serial: bool = False

    def count_in_plane(self, result: Image) -> int:
        blocks = ceil_div(result.height, self.rows * self.stack) * ceil_div(result.width, self.run)
        return blocks * self.stack * result.channels // self.lanes


def has_constant_stride(window: SampleWindow, tuning: SampleTuning) -> bool:
    return window.stride is not None and max(window.stride) <= tuning.largest_constant_stride


def is_regular(window: SampleWindow, tuning: SampleTuning) -> bool:
    """Whether the shader knows where all of a tile's taps are, from its first."""
    return window.contained and has_constant_stride(window, tuning)


def choose_tile(
    window: SampleWindow,
    source: View,
    dest: View,
    tuning: SampleTuning,
    shrinkage: int,
    cost: int,
    shares_taps: bool,
) -> SampleTile:
    """`shrinkage` is how many times the result's width goes into the source's.

    `cost` is that of the expressions for one element of the result. `shares_taps` says that the
    sampler's `tile_defines` are on offer.
    """
    widest = max(source.itemsize, window.dtype.itemsize, dest.itemsize)
    height, channels = dest.shape[ROW], dest.shape[CHANNEL]
    lanes = 3 if channels == 3 else math.gcd(channels, tuning.most_lanes, VECTOR_BYTES // widest)
    if dest.size < tuning.fewest_tiled_cells * lanes:
        return SampleTile(lanes)

    run = 1
    if lanes == channels and has_runs(dest) and window.size <= tuning.most_unrolled_taps:
        cell_bytes = (lanes if is_interleaved(dest) else 1) * dest.itemsize
        run = _choose_run(dest.shape[PIXEL], cell_bytes, not (shrinkage and window.upright))
    if cost > tuning.most_tiled_cost:
        return SampleTile(lanes, run)
    regular, rows = is_regular(window, tuning), _TILE_SIDE
    if not shares_taps:
        if lanes * widest == VECTOR_BYTES or window.size > tuning.most_tiled_taps:
            rows = 1
        elif run * lanes > tuning.longest_tall_run and (regular or not window.upright):
            rows //= 2
    if tuning.has_few_registers and lanes > 1 and not is_interleaved(dest):
        rows = 1
    # A turned pixel shares no address with its neighbours.
    loads = run * window.size * (1 if window.upright else 2)
    while rows > 1 and rows * loads > tuning.most_tile_loads:
        rows //= 2
    if rows == _TILE_SIDE and run > 1 and window.upright and not regular:
        if shrinkage >= tuning.serial_shrinkage and run * lanes >= tuning.shortest_serial_run:
            return SampleTile(lanes, run, min(2, height), serial=True)
        if shrinkage >= tuning.flat_shrinkage:
            rows = 1
    stack = 1 if window.upright else tuning.turned_stack
    return SampleTile(lanes, run, rows, stack) if rows * stack <= height else SampleTile(lanes, run)


def _choose_run(width: int, cell_bytes: int, has_few_loads: bool) -> int:
    filling = WORD_BYTES // math.gcd(WORD_BYTES, cell_bytes)
    # Where positions cost more than loads, a run is worth more than the word that it must fill.
    run = _TILE_SIDE if has_few_loads and cell_bytes <= WORD_BYTES else filling
    return run if run <= width else 1
