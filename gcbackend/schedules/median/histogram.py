"""Medians under a large window, by counting its cells: histogram.comp."""

import numpy as np

from gcbackend.core.integers import ceil_div
from gcbackend.core.numbers import Array
from gcbackend.core.plan import WORD_BYTES, Variant
from gcbackend.schedules.builder import largest_group
from gcbackend.schedules.median.bands import Band, check_fits

# A histogram has one for each value of a byte, and one for each sixteen of those.
_COUNTERS = 256 + 16
_CELLS_A_TURN = 4
# Some drivers stop an invocation whose loops take many more turns.
_MOST_TURNS = 30_000
# What it takes to find a rank in a histogram.
_FINDING_TURNS = 40
# Counting a cell costs as much as so many reads.
_CELL_WORK = 2


class Histograms:
    block = 1, 1, 1

    def __init__(self, footprint: Array) -> None:
        self.sides = footprint.shape
        self._cells = np.argwhere(footprint)
        # After a step down, the cells that have entered and left. There are as many of each.
        changes = np.diff(footprint.astype(np.int8), axis=1, prepend=0, append=0)
        self._edges = [np.argwhere(changes == sign) - (0, 1, 0) for sign in (-1, 1)]

    def plan(self, band: Band) -> None:
        builder, cells, digits = band.builder, len(self._cells), band.source.view.itemsize
        limits, tuning = builder.limits, builder.tuning.median
        window, edges = self._offsets(band)
        table = builder.table(np.concatenate([window, edges]))
        check_fits(table.size, builder)

        # A team's turns in its first row, and at worst in each later one: the highest byte's
        # histogram always slides, and the others may have to start again as well.
        filling = len(window) + _COUNTERS
        first, later = digits * filling, digits * len(edges) + (digits - 1) * filling
        finding = digits * _FINDING_TURNS
        least_members = ceil_div(first, _MOST_TURNS - finding)
        counter_bytes = 2 if cells < 1 << 16 else WORD_BYTES
        shared_bytes = min(tuning.histogram_bytes, limits.max_shared_bytes)
        fitting = min(
            tuning.most_teams,
            shared_bytes // (digits * _COUNTERS * counter_bytes + WORD_BYTES),
            limits.max_invocations // least_members,
        )
        # A workgroup's results are whole words. Even the least limits allow that.
        teams = largest_group(max(fitting, WORD_BYTES // digits), limits)
        wanted = min(tuning.histogram_group_size, limits.max_invocations) // teams
        members = max(wanted, least_members)
        spare_turns = _MOST_TURNS - finding - ceil_div(first, members)
        rows = self._rows(band, teams, 1 + spare_turns // (ceil_div(later, members) + finding))

        shader = Variant.of(
            "median/histogram.comp",
            THREADS=teams * members,
            TEAMS=teams,
            COUNTER_BITS=8 * counter_bytes,
            **band.defines,
        )
        work = teams * ((first + (rows - 1) * later) * _CELLS_A_TURN * _CELL_WORK + rows * finding)
        sizes = {"block_rows": rows, "cells": cells, "edge_vectors": len(edges)}
        band.launch(shader, (1, rows, teams), 1, work, [table], **sizes)

    def _offsets(self, band: Band) -> tuple[Array, Array]:
        """The two parts of the shader's table, with a row for each turn."""
        view = band.source.view
        steps = view.strides[1] // view.itemsize, view.strides[2] // view.itemsize, band.channels

        def in_rows_of(count: int, cells: Array) -> Array:
            return np.pad(cells @ steps, (0, -len(cells) % count)).reshape(-1, count)

        edges = np.hstack([in_rows_of(_CELLS_A_TURN // 2, cells) for cells in self._edges])
        return in_rows_of(_CELLS_A_TURN, self._cells), edges

    def _rows(self, band: Band, teams: int, most: int) -> int:
        """How far a window slides."""
        tuning, (volumes, slices, rows, elements) = band.builder.tuning.median, band.dest.view.shape
        all_rows = volumes * slices * rows * ceil_div(elements, teams)
        wanted = max(tuning.heights_slid * self.sides[1], tuning.fewest_rows_slid)
        most = min(most, wanted, all_rows // tuning.fewest_histogram_groups or 1)
        return ceil_div(rows, ceil_div(rows, most))
