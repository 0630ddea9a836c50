"""Both passes of a large 8-bit resampling in one launch. See `shaders/resample/sweep.comp`."""

import math
from typing import NamedTuple

import numpy as np

from gcbackend.core.integers import ceil_div, round_up
from gcbackend.core.numbers import Array
from gcbackend.core.plan import WORD_BYTES
from gcbackend.core.tuning.resample import ResampleTuning
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.schedules.builder import DeclinedError, PlanBuilder, largest_group
from gcbackend.schedules.resample.passes import Pass, Tiling, launch, row_alignment, table_of
from gcbackend.schedules.resample.weights import TAPS_A_TURN, Windows
from gcbackend.schedules.sample.views import FEW_CHANNELS, PIXEL

# llvmpipe ends an invocation's loops early after so many turns in all.
_MOST_TURNS = 1 << 15


class _Taps(NamedTuple):
    """Those that have any weight, in the order of the output pixels."""

    outputs: Array
    sources: Array
    weights: Array

    @staticmethod
    def of(windows: Windows) -> "_Taps":
        weights = windows.fixed()
        outputs, taps = np.nonzero(weights)
        return _Taps(outputs, windows.first[outputs] + taps, weights[outputs, taps])


class _Runs(NamedTuple):
    """The pass across, as windows at the same distances in every run's stretch of the source."""

    leads: list[int]
    starts: Array
    # For each run, pixel and tap.
    weights: Array

    @staticmethod
    def of(taps: _Taps, source_width: int, width: int, run: int) -> "_Runs":
        leads = np.rint(np.arange(run) * source_width / width).astype(int)
        runs, pixels = np.divmod(taps.outputs, run)
        starts = np.full(ceil_div(width, run), taps.sources.max())
        np.minimum.at(starts, runs, taps.sources - leads[pixels])
        places = taps.sources - leads[pixels] - starts[runs]
        weights = np.zeros((len(starts), run, places.max() + 1), np.int32)
        weights[runs, pixels, places] = taps.weights
        return _Runs(leads.tolist(), starts, weights)

    def held_words(self, channels: int, open_rows: int) -> int:
        """The registers for its weights, its sums, and the stretches of two rows."""
        _, run, taps = self.weights.shape
        stretch = ceil_div((self.leads[-1] + taps) * channels, WORD_BYTES)
        return int(run * taps + 2 * stretch + run * open_rows * channels)


def _open_rows(taps: _Taps, height: int) -> tuple[Array, Array]:
    """The two parts of the shader's `rows`: where to read on, and each source row's weights."""
    ends = np.full(height + 1, taps.sources.min())
    np.maximum.at(ends, taps.outputs + 1, taps.sources + 1)
    ends = np.maximum.accumulate(ends)
    ahead = taps.outputs + 1 - np.searchsorted(ends, taps.sources, "right")
    weights = np.zeros((ends[-1], ahead.max() + 1), np.int32)
    weights[taps.sources, ahead] = taps.weights
    return ends, weights


def plan_sweep(
    builder: PlanBuilder, across: Pass, down: Pass, source: Operand, dest: Operand
) -> None:
    """Declines unless the work is large, and what an invocation holds fits its registers."""
    tuning, (pictures, planar, height, width, channels) = builder.tuning.resample, dest.view.shape
    is_large = source.view.nbytes >= tuning.smallest_swept_bytes
    if not (is_large and across.is_fixed and across.axis == PIXEL and channels <= FEW_CHANNELS):
        raise DeclinedError
    ends, down_weights = _open_rows(_Taps.of(down.windows), height)
    open_rows, planes = down_weights.shape[1], pictures * planar
    runs = _longest_runs(tuning, across, source.view, dest.view, open_rows)
    count, run, taps = runs.weights.shape
    # For each source row, the loops have about a turn for each word that is held.
    turns_a_row = int(np.diff(ends).max()) * runs.held_words(channels, open_rows)
    tile_rows = _tile_rows(tuning, planes * count, height, _MOST_TURNS // turns_a_row - open_rows)

    wanted = min(tuning.sweep_group_sizes, key=lambda size: round_up(count, size))
    group = largest_group(wanted, builder.limits)
    defines: dict[str, int | str] = {
        "CHANNELS": channels,
        "RUN": run,
        "TAPS": taps,
        "LEADS": f"ivec4{(*runs.leads, 0, 0, 0)[:4]}",
        "OPEN_ROWS": open_rows,
        "SHIFTED": math.gcd(row_alignment(dest.view), run * channels, WORD_BYTES) < WORD_BYTES,
    }
    counts = ceil_div(height, tile_rows), ceil_div(count, group)
    tiling = Tiling("resample/sweep.comp", group, defines, tile_rows, counts)
    rows = np.concatenate([ends.repeat(TAPS_A_TURN), _in_vectors(down_weights).ravel()])
    tables = table_of(runs.starts, _in_vectors(runs.weights.reshape(count, -1))), rows
    work = planes * len(down_weights) * width * channels * (taps + open_rows)
    launch(builder, down, tiling, source, dest, tables, work)


def _longest_runs(
    tuning: ResampleTuning, across: Pass, source: View, dest: View, open_rows: int
) -> _Runs:
    """Of those that fit the registers."""
    taps, (*_, width, channels) = _Taps.of(across.windows), dest.shape
    for run in 4, 2, 1:
        runs = _Runs.of(taps, source.shape[PIXEL], width, run)
        # A run that shares its words is stored with atomics, which only long windows make up for.
        is_stored_well = run * channels % WORD_BYTES == 0 or across.windows.taps >= tuning.long_taps
        if is_stored_well and runs.held_words(channels, open_rows) <= tuning.most_swept_words:
            return runs
    raise DeclinedError


def _tile_rows(tuning: ResampleTuning, runs: int, height: int, most: int) -> int:
    """`runs` are those in one row of every plane."""
    fewest = tuning.fewest_swept_rows
    if most < fewest or runs * height < fewest * tuning.fewest_sweepers:
        raise DeclinedError
    rows = min(max(runs * height // tuning.enough_sweepers, fewest), most)
    return ceil_div(height, ceil_div(height, rows))


def _in_vectors(rows: Array) -> Array:
    return np.pad(rows, [(0, 0), (0, -rows.shape[1] % TAPS_A_TURN)])
