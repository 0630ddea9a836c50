"""A box seen as matrices to transpose, and the tile that covers them best."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from gcbackend.core.box import DEST, SOURCE, Axis, Box
from gcbackend.core.integers import ceil_div, round_down, round_up
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.schedules.copy.indices import INDEX, Lookup
from gcbackend.schedules.copy.transform import Transform
from gcbackend.schedules.legacy import SECTOR_BYTES

_TILE_WIDTHS = (64, 128, 256, 512)
# Where it takes so few tiles to cover a side, they are stretched or shrunk to fit it.
_FEW = 6
# Larger tiles leave room for too few workgroups at a time.
_TILE_BYTES = 8192
_MOST_TILE_BYTES = 12288
# Smaller ones keep too few loads in flight, however well they fit.
_FULL_LOAD_BYTES = 1536
# A longer column takes several tiles, and is slow to write if they share sectors.
_SHORT_COLUMN_BYTES = 512
# What starting a run costs, in bytes moved.
_ROW_COST, _COLUMN_COST, _SHARED_SECTOR_COST = 16, 10, 24


class Tile(NamedTuple):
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
    lookup: Lookup
    transform: Transform
    # Contiguous in the source.
    row: tuple[Axis, ...]
    # Contiguous in the destination.
    column: tuple[Axis, ...]
    others: tuple[Axis, ...]

    @classmethod
    def of(cls, box: Box, lookup: Lookup, transform: Transform) -> Self:
        """Grow the row and the column by contiguous axes; the shorter of the two chooses first."""
        others = list(box.axes)
        groups: tuple[list[Axis], list[Axis]] = [], []
        while True:
            lengths = [box.items[side] * count(groups[side]) for side in (SOURCE, DEST)]
            choices = [
                (lengths[side], side, axis)
                for axis in others
                # One index serves a whole row.
                for side in ((DEST,) if any(axis.strides[INDEX:]) else (SOURCE, DEST))
                if axis.strides[side] == lengths[side]
            ]
            if not choices:
                row, column = map(tuple, groups)
                return cls(box, lookup, transform, row, column, tuple(others))
            _, side, axis = min(choices)
            groups[side].insert(0, axis)
            others.remove(axis)

    @property
    def item(self) -> int:
        return self.box.items[SOURCE]

    @property
    def rows(self) -> Box:
        length = self.item * count(self.row)
        axes = self.others + self.column + self.lookup.axes
        return Box(axes, self.box.offsets, (length,)).only(SOURCE)

    @property
    def columns(self) -> Box:
        length = self.box.items[DEST] * count(self.column)
        return Box(self.others + self.row, self.box.offsets, (length, length)).only(DEST)

    @property
    def can_transpose(self) -> bool:
        """Whether there are rows and columns, and they start and end on whole items."""
        sides = zip((self.rows, self.columns), self.box.items, strict=False)
        return bool(self.row and self.column) and not any(x.alignment(0) % n for x, n in sides)

    @property
    def _joint(self) -> int:
        """Tiles meet at multiples of this in the destination."""
        return SECTOR_BYTES if self.columns.items[0] > _SHORT_COLUMN_BYTES else VECTOR_BYTES

    def best_tile(self) -> Tile:
        # Memory is quickest in long runs. Workgroups that run together continue each other's
        # columns, so a long row matters more, unless they would share sectors.
        ragged = self._joint < SECTOR_BYTES and self.columns.largest_lead(0, SECTOR_BYTES)
        column_cost = self.transform.in_source(_SHARED_SECTOR_COST if ragged else _COLUMN_COST)

        def merit(tile: Tile) -> float:
            own = tile.column_bytes - tile.halo
            costs = 1 + _ROW_COST / tile.row_bytes + column_cost / own
            return tile.load * math.sqrt(tile.fill) / costs

        return max(self._tiles(), key=merit)

    def _tiles(self) -> Iterator[Tile]:
        rows, columns, in_source = self.rows, self.columns, self.transform.in_source
        (width,), height = rows.items, in_source(columns.items[0])
        joint = self._joint
        lead = in_source(columns.largest_lead(0, joint))
        halo = in_source(joint) if lead else 0
        reach, column_step = lead + height, max(in_source(joint), VECTOR_BYTES)
        row_step = VECTOR_BYTES if rows.largest_lead(0, SECTOR_BYTES) else SECTOR_BYTES
        for wanted in _TILE_WIDTHS:
            row_bytes = _even_share(width, max(1, round(width / wanted)), row_step) or wanted
            room = round_down(_TILE_BYTES * self.item // row_bytes - halo, column_step)
            room = max(room, column_step, halo)
            own = min(_even_share(reach, ceil_div(reach, room), column_step) or room, room)
            across, down = ceil_div(width, row_bytes), ceil_div(reach, own)
            area = row_bytes * (halo + own)
            if wanted == _TILE_WIDTHS[0] or area <= _MOST_TILE_BYTES * self.item:
                fill = width * height / (across * down * area)
                load = min(area / (self.item * _FULL_LOAD_BYTES), 1)
                yield Tile(row_bytes, halo + own, halo, across, down, fill, load)


def _even_share(length: int, parts: int, step: int) -> int | None:
    """What each of a few parts must hold, coarsely, since each size is a shader of its own."""
    share = ceil_div(length, parts)
    return round_up(share, max(step, 1 << share.bit_length() >> 3)) if parts <= _FEW else None


def count(axes: Sequence[Axis]) -> int:
    return math.prod(axis.size for axis in axes)
