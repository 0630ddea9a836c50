"""How a sampling launch shares out its output. See `shaders/sample/schedule.glsl`."""

import math
from typing import NamedTuple

from gcbackend.core.integers import ceil_div
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES
from gcbackend.schedules.sample.sampler import Sampler

GROUP_SIZE = 128
# Below this many cells, small tiles keep more of a GPU busy, and compile sooner.
_FEWEST_TILED_CELLS = 1 << 16
# Fused steps of more instructions an element would make a tile slow to compile.
_MOST_TILED_STEPS = 128


class Tiling(NamedTuple):
    """By default, a tile is one element."""

    lanes: int = 1
    run: int = 1
    rows: int = 1
    stack: int = 1
    # True to finish each row before the next is loaded.
    serial: bool = False

    def tiles_in_plane(self, sampler: Sampler) -> int:
        _, height, width, channels = sampler.result.shape
        blocks = ceil_div(height, self.rows * self.stack) * ceil_div(width, self.run)
        return blocks * self.stack * channels // self.lanes

    def groups(self, sampler: Sampler, tiles: int) -> int:
        return ceil_div(tiles, GROUP_SIZE - self.stack * self.relays(sampler))

    def strands(self, sampler: Sampler) -> int:
        """How many planes of the result a cell's lanes go to."""
        return 1 if sampler.stored.is_interleaved else self.lanes

    def run_bytes(self, sampler: Sampler) -> int:
        return self.run * self.lanes // self.strands(sampler) * sampler.stored.dtype.itemsize

    def run_alignment(self, sampler: Sampler) -> int:
        """The largest power of two, up to a vector, that divides every run's start and length."""
        stored = sampler.stored
        between_runs = self.run * stored.strides.pixel
        return math.gcd(stored.row_alignment, between_runs, self.run_bytes(sampler))

    def relays(self, sampler: Sampler) -> bool:
        """Whether neighbours join the words that their runs share. See `runs.glsl`."""
        writes_all = sampler.border.name != "undefined"
        return writes_all and self.run > 1 and self.run_alignment(sampler) < WORD_BYTES


def choose_tiling(sampler: Sampler) -> Tiling:
    channels, stored = sampler.result.channels, sampler.stored
    widest = max(sampler.loaded.dtype.itemsize, sampler.dtype.itemsize, stored.dtype.itemsize)
    lanes = 3 if channels == 3 else math.gcd(channels, 8, VECTOR_BYTES // widest)
    if math.prod(sampler.result.shape) < _FEWEST_TILED_CELLS * lanes:
        return Tiling(lanes)
    cell_bytes = (lanes if stored.is_interleaved else 1) * stored.dtype.itemsize
    run = _choose_run(sampler, cell_bytes) if lanes == channels and stored.has_runs else 1
    rows = _choose_rows(sampler, lanes * widest, run * lanes)
    if rows == 4 and run > 1 and sampler.formula.upright and not sampler.formula.regular:
        # The runs of a much smaller image read so widely that four rows overflow the cache.
        shrinkage = sampler.source.width // sampler.result.width
        if shrinkage >= 2 and run * lanes > 8:
            return Tiling(lanes, run, min(2, sampler.result.height), serial=True)
        if shrinkage >= 4:
            return Tiling(lanes, run)
    # A turned row crosses many source rows, so neighbouring invocations cover a patch instead.
    stack = 1 if sampler.formula.upright else 4
    fits = rows * stack <= sampler.result.height
    return Tiling(lanes, run, rows, stack) if fits else Tiling(lanes, run)


def _choose_run(sampler: Sampler, cell_bytes: int) -> int:
    width, filling = sampler.result.width, WORD_BYTES // math.gcd(WORD_BYTES, cell_bytes)
    # Where positions cost more than loads, a run is worth more than the word that it must fill.
    has_few_loads = width > sampler.source.width or not sampler.formula.upright
    run = 4 if has_few_loads and cell_bytes <= WORD_BYTES else filling
    return 1 if run > width or not sampler.is_unrolled else run


def _choose_rows(sampler: Sampler, cell_bytes: int, run_elements: int) -> int:
    formula, taps = sampler.formula, math.prod(sampler.formula.taps)
    if taps * sampler.loaded.cost + sampler.stored.cost > _MOST_TILED_STEPS:
        return 1
    if formula.tile_defines:
        return 4
    if cell_bytes == VECTOR_BYTES or taps > 9:
        return 1
    # These rows have few taps or positions in common, and four long ones take too many registers.
    return 2 if run_elements > 4 and (formula.regular or not formula.upright) else 4
