"""How a launch shares out its result. See `shaders/sample/schedule.glsl`."""

import math
from typing import NamedTuple

from gcbackend.core.integers import ceil_div
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES
from gcbackend.core.tuning.sample import SampleTuning
from gcbackend.expr.operand import Operand
from gcbackend.schedules.images import Image
from gcbackend.schedules.sample.sampling import Sampling
from gcbackend.schedules.sample.views import has_runs, is_interleaved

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


def has_constant_stride(sampling: Sampling, tuning: SampleTuning) -> bool:
    stride = sampling.sampler.stride
    return stride is not None and max(stride) <= tuning.largest_constant_stride


def is_regular(sampling: Sampling, tuning: SampleTuning) -> bool:
    """Whether the shader knows where all of a tile's taps are, from its first."""
    return sampling.sampler.contained and has_constant_stride(sampling, tuning)


def choose_tile(
    sampling: Sampling, source: Operand, dest: Operand, tuning: SampleTuning, shares_taps: bool
) -> SampleTile:
    """`shares_taps` says that the sampler's `tile_defines` are on offer."""
    sampler, result, stored = sampling.sampler, sampling.result, dest.view
    widest = max(source.view.itemsize, sampling.dtype.itemsize, stored.itemsize)
    channels = result.channels
    lanes = 3 if channels == 3 else math.gcd(channels, tuning.most_lanes, VECTOR_BYTES // widest)
    if stored.size < tuning.fewest_tiled_cells * lanes:
        return SampleTile(lanes)

    run = 1
    if lanes == channels and has_runs(stored) and sampling.taps <= tuning.most_unrolled_taps:
        run = _choose_run(sampling, (lanes if is_interleaved(stored) else 1) * stored.itemsize)
    if sampling.taps * source.cost + dest.cost > tuning.most_tiled_cost:
        return SampleTile(lanes, run)
    regular, rows = is_regular(sampling, tuning), _TILE_SIDE
    if not shares_taps:
        if lanes * widest == VECTOR_BYTES or sampling.taps > tuning.most_tiled_taps:
            rows = 1
        elif run * lanes > tuning.longest_tall_run and (regular or not sampler.upright):
            rows //= 2
    if tuning.has_few_registers and lanes > 1 and not is_interleaved(stored):
        rows = 1
    # A turned pixel shares no address with its neighbours.
    loads = run * sampling.taps * (1 if sampler.upright else 2)
    while rows > 1 and rows * loads > tuning.most_tile_loads:
        rows //= 2
    if rows == _TILE_SIDE and run > 1 and sampler.upright and not regular:
        shrinkage = sampling.source.width // result.width
        if shrinkage >= tuning.serial_shrinkage and run * lanes >= tuning.shortest_serial_run:
            return SampleTile(lanes, run, min(2, result.height), serial=True)
        if shrinkage >= tuning.flat_shrinkage:
            rows = 1
    stack = 1 if sampler.upright else tuning.patch_rows
    fits = rows * stack <= result.height
    return SampleTile(lanes, run, rows, stack) if fits else SampleTile(lanes, run)


def _choose_run(sampling: Sampling, cell_bytes: int) -> int:
    width, filling = sampling.result.width, WORD_BYTES // math.gcd(WORD_BYTES, cell_bytes)
    # Where positions cost more than loads, a run is worth more than the word that it must fill.
    has_few_loads = width > sampling.source.width or not sampling.sampler.upright
    run = _TILE_SIDE if has_few_loads and cell_bytes <= WORD_BYTES else filling
    return run if run <= width else 1
