"""Shares a separable pass out among workgroups, a tile each (tiles.glsl)."""

from collections.abc import Iterator
from typing import NamedTuple

from gcbackend.core.integers import ceil_div, round_down, round_up
from gcbackend.core.plan import WORD_BYTES
from gcbackend.schedules.builder import largest_group
from gcbackend.schedules.stencil.grid import Grid, Workload, choose_block, row_starts

# Those that an invocation takes down.
_COLUMNS = 4
# Rows so far apart start at the same place in a vector, whatever their pitch.
_PAIR_ROWS = 16


class Tile(NamedTuple):
    threads: int
    # Of elements, or of pairs: in all, and in shared memory at once.
    rows: int
    round_rows: int
    is_paired: bool = False

    @property
    def height(self) -> int:
        return self.rows + self.is_paired * _PAIR_ROWS


def suits_tiles(work: Workload) -> bool:
    """Whether a tile fits, and beats the formula's other ways."""
    run, tuning = work.run, work.target.tuning.stencil
    tile = next(_tiles_that_fit(work), None)
    if tile is None or (_is_small(work) and not run.rounds):
        return False
    if choose_block(work) is None:
        return True
    if work.is_paired and not tile.is_paired:
        return False
    # A block computes its margins again, and they grow with the window and with the channels.
    is_large = max(run.height, run.width) > tuning.largest_untiled_side
    if is_large or work.channels > tuning.most_short_channels:
        return True
    is_ragged_colour = work.channels > 2 and work.has_shifted_stores
    return not run.rounds and (is_ragged_colour or run.total_words > 1)


def in_tiles(work: Workload) -> Grid:
    tile, tuning = next(_tiles_that_fit(work)), work.target.tuning.stencil
    lanes, (left, right) = work.lanes, work.margins
    # A row's first aligned vector may start so far before the piece.
    skew = work.has_shifted_stores * (lanes - 1)
    lead_in = round_up(left + skew, _COLUMNS)
    overlap = ceil_div(lead_in + right, lanes)
    elements = work.elements.stop - round_down(work.elements.start, _COLUMNS)
    across = ceil_div(elements + skew, lanes) + overlap
    down = ceil_div(len(work.piece.rows), tile.height)
    stored = tile.threads * _COLUMNS // lanes - overlap
    groups = ceil_div(across * down * len(work.piece.planes) - overlap, stored)

    # The most bytes that every load is aligned to.
    starts = row_starts(work.source)
    unit = next(n for n in (4, 2, 1) if not any(x % n for x in starts)) * work.source.itemsize
    defines = {
        "IN_BLOCKS": True,
        "HOLDS_ROWS": True,
        "THREADS": tile.threads,
        "TILE_ROWS": tile.rows,
        "ROUND_ROWS": tile.round_rows,
        "CAN_PAIR": tile.is_paired,
        "LEAD_IN": lead_in,
        "OVERLAP": overlap,
        "UNIT_BYTES": max(unit, WORD_BYTES),
        "SHIFTED_LOADS": unit < WORD_BYTES,
        "SHIFTED_STORES": work.has_shifted_stores,
        "SOME_CHANNELS": work.has_some_channels,
        "SHORT_PIXELS": work.channels <= tuning.most_short_channels,
        "TALL_WINDOW": work.run.height > tuning.tallest_unrolled_window,
        "MAY_UNROLL_ROUNDS": max(work.run.height, work.run.width) in tuning.unrolled_round_sides,
    }
    return Grid(defines, (across, down), 1, groups, 1 + (work.run.height - 1) / tile.height)


def _is_small(work: Workload) -> bool:
    return work.source.size < work.target.tuning.stencil.smallest_tall_elements


def _tiles_that_fit(work: Workload) -> Iterator[Tile]:
    """The tallest first."""
    run, tuning = work.run, work.target.tuning.stencil
    threads = largest_group(tuning.tile_threads, work.target.limits)
    is_wide = max(work.source.itemsize, work.dest.itemsize) > WORD_BYTES
    is_long = max(run.height, run.width) > tuning.largest_tiled_side
    if is_wide or is_long or sum(work.margins) > tuning.most_tile_margins * threads * _COLUMNS:
        return
    # With fewer rows, some invocations would have no vector to take across.
    least = work.lanes // _COLUMNS
    choices = tuning.tile_rows(work.source.itemsize, run.height, run.rounds)
    heights = [least] if _is_small(work) else [rows for rows in choices if rows >= least]
    in_round = max(least, tuning.round_rows // run.total_words)
    tiles = [Tile(threads, _PAIR_ROWS, in_round, is_paired=True)] if work.is_paired else []
    tiles += [Tile(threads, rows, min(rows, in_round)) for rows in heights]
    for tile in tiles:
        is_held = _registers(work, tile) <= tuning.most_block_words
        if is_held and tile.height * _COLUMNS <= run.most_tiled:
            yield tile


def _registers(work: Workload, tile: Tile) -> int:
    """Those taken on the way down or across, whichever are more."""
    run, row_totals = work.run, _COLUMNS * work.run.total_words
    row_words = _COLUMNS if work.has_prologue else _COLUMNS * work.source.itemsize // WORD_BYTES
    down = (tile.height + run.height - 1) * row_words + tile.rows * row_totals
    # Where a pixel is longer than a vector, only some of the window's elements are read.
    window = min(work.lanes + sum(work.margins), work.lanes * run.width)
    across = (window + work.lanes) * run.total_words + (tile.rows - tile.round_rows) * row_totals
    return max(down, across) + run.held_words
