"""How a sampling launch shares out its output. See `shaders/geometry/schedule.glsl`."""

import math
from typing import NamedTuple

import numpy as np

from gcbackend.core.integers import ceil_div
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Shader
from gcbackend.operators.geometry.sampler import Sampler
from gcbackend.operators.numbers import dtype_code

GROUP_SIZE = 128
# Below this many cells, small tiles keep more of a GPU busy, and compile sooner.
_FEWEST_TILED_CELLS = 1 << 16
_LARGEST_UNROLLED_WINDOW = 49


class Tiling(NamedTuple):
    """By default, a tile is one element."""

    lanes: int = 1
    run: int = 1
    rows: int = 1
    stack: int = 1

    def tiles_in_plane(self, sampler: Sampler) -> int:
        _, height, width, channels = sampler.result.shape
        blocks = ceil_div(height, self.rows * self.stack) * ceil_div(width, self.run)
        return blocks * self.stack * channels // self.lanes


def choose_tiling(sampler: Sampler) -> Tiling:
    channels, itemsize = sampler.result.channels, sampler.dtype.itemsize
    lanes = 3 if channels == 3 else math.gcd(channels, 8, VECTOR_BYTES // itemsize)
    if math.prod(sampler.result.shape) < _FEWEST_TILED_CELLS * lanes:
        return Tiling(lanes)
    run = _choose_run(sampler, lanes * itemsize) if lanes == channels else 1
    rows = _choose_rows(sampler, lanes * itemsize)
    # A turned row crosses many source rows, so neighbouring invocations cover a patch instead.
    stack = 1 if sampler.formula.upright else 4
    fits = rows * stack <= sampler.result.height
    return Tiling(lanes, run, rows, stack) if fits else Tiling(lanes, run)


def _choose_run(sampler: Sampler, cell_bytes: int) -> int:
    width, filling = sampler.result.width, WORD_BYTES // math.gcd(WORD_BYTES, cell_bytes)
    # Where positions cost more than loads, a run is worth more than the word that it must fill.
    has_few_loads = width > sampler.source.width or not sampler.formula.upright
    run = 4 if has_few_loads and cell_bytes <= WORD_BYTES else filling
    # Whole words are stored faster one by one than in ragged runs.
    return 1 if run > width or (width % run and filling == 1) or not _is_unrolled(sampler) else run


def _choose_rows(sampler: Sampler, cell_bytes: int) -> int:
    formula = sampler.formula
    has_loads_enough = cell_bytes == VECTOR_BYTES or math.prod(formula.taps) > 9
    return 1 if has_loads_enough and not formula.tile_defines else 4


def _is_unrolled(sampler: Sampler) -> bool:
    return math.prod(sampler.formula.taps) <= _LARGEST_UNROLLED_WINDOW


def sampling_shader(sampler: Sampler, tiling: Tiling, **step_defines: int) -> Shader:
    formula, source, dtype = sampler.formula, sampler.source, sampler.dtype
    if formula.largest and formula.taps == (1, 1) and not sampler.scales:
        # A lone tap is only copied.
        dtype = np.dtype(f"u{dtype.itemsize}")
    run_bytes = tiling.run * tiling.lanes * dtype.itemsize
    row_bytes = source.width * source.channels * dtype.itemsize
    defines: dict[str, int | str] = {
        **{name.upper(): value for name, value in tiling._asdict().items()},
        "GROUP_SIZE": GROUP_SIZE,
        "RAGGED": bool(sampler.result.width % tiling.run or run_bytes % WORD_BYTES),
        "WORD_ROWS": tiling.run * tiling.rows > 1 and row_bytes % WORD_BYTES == 0,
        "DTYPE": dtype_code(dtype),
        "CHANNELS": source.channels,
        "QUANTISED": sampler.scales is not None,
        "ARITHMETIC": sampler.arithmetic,
        "DROPPED_BITS": sampler.dropped_bits,
        "WEIGHT_BITS": (max(formula.totals) - 1).bit_length(),
        "TAPS": f"ivec2{formula.taps[::-1]}" if _is_unrolled(sampler) else "p.taps",
        "BORDER": sampler.border.number,
        "CONTAINED": formula.contained,
        **formula.defines,
        **step_defines,
    }
    # Wider windows would make an undefined border wider too.
    if tiling.rows > 1 and sampler.border.name != "undefined":
        defines |= formula.tile_defines
    return Shader.variant(formula.path, **defines)
