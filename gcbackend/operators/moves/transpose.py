"""Transposition of long rows into long columns: transpose.comp."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gcbackend.core.integers import ceil_div
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, Parameter, Shader
from gcbackend.operators.builder import PlanBuilder
from gcbackend.operators.launches import divisor
from gcbackend.operators.moves.boxes import SOURCE, TARGET, Axis, Box, axes_table

_ITEM_SIZES = (1, 2, 4, 8, 16)
# Writing part of a memory sector makes the cache fetch the rest.
_HALO_BYTES = 16
_TILE_SIDES = (64, 128, 256, 512)
_LARGEST_TILE = {1: 8192, 2: 8192, 4: 8192, 8: 8192, 16: 8192}
_BYTES_PER_INVOCATION = 32
_TILES = 2
# With more of each tile left empty, shuffle.comp does better.
_LEAST_FILL = 0.6


class Tile(NamedTuple):
    """The bytes staged of each row and of each column. A column's first `halo` are not its own."""

    row_bytes: int
    column_bytes: int
    halo: int

    @property
    def owned(self) -> int:
        return self.column_bytes - self.halo


class Matrices(NamedTuple):
    """A box's axes in three groups, each outermost first."""

    # Contiguous in the source.
    row: tuple[Axis, ...]
    # Contiguous in the target.
    column: tuple[Axis, ...]
    others: tuple[Axis, ...]


def plan_transpose(builder: PlanBuilder, box: Box, source: int, target: int) -> bool:
    """Plan a box that fits its bindings, if it is a transposition that fills tiles well."""
    limits, item = builder.limits, box.items[SOURCE]
    if item not in _ITEM_SIZES or min(box.alignment(SOURCE), box.alignment(TARGET)) < item:
        return False
    matrices = _as_matrices(box)
    row_bytes, column_bytes = (item * _count(axes) for axes in matrices[:2])
    rows = Box(matrices.others + matrices.column, box.offsets, (row_bytes, 0))
    columns = Box(matrices.others + matrices.row, box.offsets, (0, column_bytes))
    halo = 0 if columns.alignment(TARGET) == VECTOR_BYTES else _HALO_BYTES
    reach = column_bytes + (columns.largest_lead(TARGET, halo) if halo else 0)

    def counts(tile: Tile) -> tuple[int, int]:
        return ceil_div(row_bytes, tile.row_bytes), ceil_div(reach, tile.owned)

    def fill(tile: Tile) -> float:
        staged = math.prod(counts(tile)) * tile.row_bytes * tile.column_bytes
        return row_bytes * column_bytes / staged

    def merit(tile: Tile) -> float:
        # Memory is quickest in long runs, written ones above all.
        return math.sqrt(fill(tile)) / (1 + 16 / tile.row_bytes + 24 / tile.owned)

    tile = max(_tiles(item, halo, limits), key=merit)
    if fill(tile) < _LEAST_FILL:
        return False

    across, down = counts(tile)
    tiles = min(_TILES, down)
    down = ceil_div(down, tiles)
    tables = [axes_table(matrices.others)]
    tables += (
        axes_table(matrices.column, (SOURCE, SOURCE)),
        axes_table(matrices.row, (TARGET, TARGET)),
    )
    tile_bytes = tile.row_bytes * tile.column_bytes // item
    shader = Shader.variant(
        "moves/transpose.comp",
        GROUP_SIZE=_group_size(tile_bytes, item, limits),
        TILES=tiles,
        ITEM=item,
        ROW_VECTORS=tile.row_bytes // VECTOR_BYTES,
        COLUMN_WORDS=tile.column_bytes // 4,
        HALO=halo,
        ROWS_ALIGNED=rows.alignment(SOURCE) == VECTOR_BYTES,
        MATRIX_RANK=len(tables[0]) // 4,
        ROW_RANK=len(matrices.column),
        COLUMN_RANK=len(matrices.row),
    )
    bindings = box.binding(SOURCE, source, limits), box.binding(TARGET, target, limits)
    parameters: dict[str, Parameter] = {
        "groups_per_matrix": across * down,
        "by_groups_per_matrix": divisor(across * down),
        "groups_down": down,
        "by_groups_down": divisor(down),
        "starts": [start - x.offset for start, x in zip(box.offsets, bindings, strict=True)],
        "row_bytes": row_bytes,
        "column_bytes": column_bytes,
    }
    table = builder.table([word for words in tables for word in words])
    builder.launch(shader, parameters, across * down * _count(matrices.others), (table, *bindings))
    return True


def _as_matrices(box: Box) -> Matrices:
    """Grow the row and the column by contiguous axes; the shorter of the two chooses first."""
    others = list(box.axes)
    groups: tuple[list[Axis], list[Axis]] = [], []
    while True:
        lengths = [box.items[side] * _count(groups[side]) for side in (SOURCE, TARGET)]
        choices = [
            (lengths[side], side, axis)
            for axis in others
            for side in (SOURCE, TARGET)
            if axis.strides[side] == lengths[side]
        ]
        if not choices:
            return Matrices(tuple(groups[SOURCE]), tuple(groups[TARGET]), tuple(others))
        _, side, axis = min(choices)
        groups[side].insert(0, axis)
        others.remove(axis)


def _tiles(item: int, halo: int, limits: Limits) -> Iterator[Tile]:
    """The tile shapes that keep a workgroup busy and fit shared memory with their padding."""
    for row_bytes in _TILE_SIDES:
        for column_bytes in _TILE_SIDES:
            size, columns = row_bytes * column_bytes // item, row_bytes // item
            if (
                4096 <= size <= _LARGEST_TILE[item]
                and size + 5 * columns <= limits.max_shared_bytes
            ):
                yield Tile(row_bytes, column_bytes, halo)


def _group_size(tile_bytes: int, item: int, limits: Limits) -> int:
    return min(tile_bytes // max(_BYTES_PER_INVOCATION, 64 // item), 1 << (limits.max_invocations.bit_length() - 1))


def _count(axes: Sequence[Axis]) -> int:
    return math.prod(axis.size for axis in axes)
