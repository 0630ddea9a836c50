"""A box seen as matrices to transpose, and the tile that covers them best."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from gcbackend.core.box import DEST, SOURCE, Axis, Box
from gcbackend.core.integers import ceil_div, round_down, round_up
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.tuning.copy import TransposeTuning
from gcbackend.schedules.copy.elements import in_source
from gcbackend.schedules.copy.indices import INDEX, Indices


class MatrixTile(NamedTuple):
    """The bytes staged of each row and of each column. A column's first `halo` are not its own."""

    row_bytes: int
    column_bytes: int
    halo: int
    # How many cover a matrix.
    across: int
    down: int
    # The share of their bytes that are the matrix's.
    fill: float
    # The share of a full load that each carries, up to 1.
    load: float


class Matrices(NamedTuple):
    """Each group of axes is outermost first."""

    box: Box
    indices: Indices
    # Contiguous in the source.
    row: tuple[Axis, ...]
    # Contiguous in the destination.
    column: tuple[Axis, ...]
    others: tuple[Axis, ...]

    @classmethod
    def of(cls, box: Box, indices: Indices) -> Self:
        """Grow the row and the column by contiguous axes; the shorter of the two chooses first."""
        others = list(box.axes)
        groups: tuple[list[Axis], list[Axis]] = [], []
        while True:
            lengths = [box.items[view] * count(groups[view]) for view in (SOURCE, DEST)]
            choices = [
                (lengths[view], view, axis)
                for axis in others
                # One index serves a whole row.
                for view in ((DEST,) if any(axis.strides[INDEX:]) else (SOURCE, DEST))
                if axis.strides[view] == lengths[view]
            ]
            if not choices:
                row, column = map(tuple, groups)
                return cls(box, indices, row, column, tuple(others))
            _, view, axis = min(choices)
            groups[view].insert(0, axis)
            others.remove(axis)

    @property
    def item(self) -> int:
        return self.box.items[SOURCE]

    @property
    def rows(self) -> Box:
        length = self.item * count(self.row)
        axes = self.others + self.column + self.indices.axes
        return Box(axes, self.box.offsets, (length,)).only(SOURCE)

    @property
    def columns(self) -> Box:
        length = self.box.items[DEST] * count(self.column)
        return Box(self.others + self.row, self.box.offsets, (length, length)).only(DEST)

    @property
    def can_transpose(self) -> bool:
        """Whether there are rows and columns, and they start and end on whole items."""
        pairs = zip((self.rows, self.columns), self.box.items, strict=False)
        return bool(self.row and self.column) and not any(x.alignment(0) % n for x, n in pairs)

    def best_tile(self, tuning: TransposeTuning) -> MatrixTile:
        # Tiles meet at multiples of this in the destination.
        sector = tuning.sector_bytes
        joint = sector if self.columns.items[0] > tuning.short_column_bytes else VECTOR_BYTES
        # Memory is quickest in long runs. Workgroups that run together continue each other's
        # columns, so a long row matters more, unless they would share sectors.
        shares = joint < sector and self.columns.largest_lead(0, sector)
        column_cost = in_source(
            self.box, tuning.shared_sector_cost if shares else tuning.column_cost
        )

        def merit(tile: MatrixTile) -> float:
            own = tile.column_bytes - tile.halo
            costs = 1 + tuning.row_cost / tile.row_bytes + column_cost / own
            return tile.load * math.sqrt(tile.fill) / costs

        return max(self._tiles(joint, tuning), key=merit)

    def _tiles(self, joint: int, tuning: TransposeTuning) -> Iterator[MatrixTile]:
        box, rows, columns, few = self.box, self.rows, self.columns, tuning.few_tiles
        (width,), height = rows.items, in_source(box, columns.items[0])
        lead = in_source(box, columns.largest_lead(0, joint))
        halo = in_source(box, joint) if lead else 0
        reach, column_step = lead + height, max(in_source(box, joint), VECTOR_BYTES)
        row_step = (
            VECTOR_BYTES if rows.largest_lead(0, tuning.sector_bytes) else tuning.sector_bytes
        )
        for wanted in tuning.tile_widths:
            parts = max(1, round(width / wanted))
            row_bytes = _even_share(width, parts, row_step) if parts <= few else wanted
            room = round_down(tuning.tile_bytes * self.item // row_bytes - halo, column_step)
            room = max(room, column_step, halo)
            parts = ceil_div(reach, room)
            own = min(_even_share(reach, parts, column_step), room) if parts <= few else room
            across, down = ceil_div(width, row_bytes), ceil_div(reach, own)
            area = row_bytes * (halo + own)
            if wanted == tuning.tile_widths[0] or area <= tuning.most_tile_bytes * self.item:
                fill = width * height / (across * down * area)
                load = min(area / (self.item * tuning.full_load_bytes), 1)
                yield MatrixTile(row_bytes, halo + own, halo, across, down, fill, load)


def _even_share(length: int, parts: int, step: int) -> int:
    """What each of a few parts must hold, coarsely, since each size is a shader of its own."""
    share = ceil_div(length, parts)
    return round_up(share, max(step, 1 << share.bit_length() >> 3))


def count(axes: Sequence[Axis]) -> int:
    return math.prod(axis.size for axis in axes)
