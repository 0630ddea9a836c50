"""Transposition of long rows into long columns: transpose.comp.

Transposing in registers, with no shared memory, is no faster, nor are several tiles a workgroup.
"""

from itertools import chain

from gcbackend.core.box import DEST, SOURCE, Box, axes_table
from gcbackend.core.integers import ceil_div, divisor, round_up
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Parameter
from gcbackend.core.target import Target
from gcbackend.core.tuning.copy import CopyTuning
from gcbackend.expr.terms import Expr
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.elements import copy_shader, resizes
from gcbackend.schedules.copy.indices import INDEX, NO_INDICES, Indices
from gcbackend.schedules.copy.matrices import Matrices, MatrixTile, count


def is_transposition(box: Box, tuning: CopyTuning, indices: Indices = NO_INDICES) -> bool:
    """Whether a box is a transposition that fills tiles well."""
    matrices, own = Matrices.of(box, indices), tuning.transpose
    if not matrices.can_transpose:
        return False
    tile, (column_bytes,) = matrices.best_tile(own), matrices.columns.items
    useful = tile.fill * column_bytes / (column_bytes + (own.ragged_cost if tile.halo else 0))
    # Otherwise shuffle.comp is the better; but it does not resize or look up, and it is slow to
    # place parts of words.
    if resizes(box) or indices.axes or (tile.halo and matrices.item < WORD_BYTES):
        return useful >= own.least_useful_alone
    # Small matrices are best packed, many to a tile.
    return useful >= own.least_useful and tile.row_bytes >= own.tile_widths[0] and tile.load == 1


def plan_transpose(
    builder: PlanBuilder,
    box: Box,
    source: int,
    dest: int,
    expr: Expr | None,
    indices: Indices = NO_INDICES,
) -> None:
    """Plan a transposition that fits its bindings."""
    limits, tuning = builder.limits, builder.tuning.copy.transpose
    matrices = Matrices.of(box, indices)
    tile = matrices.best_tile(tuning)
    # A tall, narrow matrix is best read a row of tiles at a time.
    is_narrow = tile.across <= tuning.band_height and 2 * tile.across < tile.down
    bands = tile.down if is_narrow else ceil_div(tile.down, tuning.band_height)
    band_height = ceil_div(tile.down, bands)
    groups = bands * band_height * tile.across
    tables = (
        axes_table(matrices.others),
        axes_table(matrices.column, (SOURCE, INDEX if indices.axes else SOURCE)),
        axes_table(matrices.row, (DEST, DEST)),
        axes_table(matrices.others, (INDEX, INDEX)) if indices.axes else [],
        indices.table(),
    )
    ends = indices.source_binding(box, source, limits), box.binding(DEST, dest, limits)
    parameters: dict[str, Parameter] = {
        "groups_per_matrix": groups,
        "by_groups_per_matrix": divisor(groups),
        "band_height": band_height,
        "by_band_height": divisor(band_height),
        "groups_across": tile.across,
        "by_groups_across": divisor(tile.across),
        "starts": [start - x.offset for start, x in zip(box.offsets, ends, strict=False)],
        "row_bytes": matrices.item * count(matrices.row),
        "column_bytes": matrices.item * count(matrices.column),
        **indices.parameters(box, limits),
    }
    bindings = builder.table(list(chain(*tables))), *ends, *indices.bindings(box, limits)
    defines = _defines(matrices, tile, builder.target)
    shader, fused = copy_shader(builder, "copy/transpose.comp", defines, expr, len(bindings))
    builder.launch(shader, parameters, groups * count(matrices.others), bindings + fused)


def _defines(matrices: Matrices, tile: MatrixTile, target: Target) -> dict[str, int]:
    item, tuning = matrices.item, target.tuning
    # An invocation takes at least as many vectors as fill the words of a column.
    bytes_each = VECTOR_BYTES * max(tuning.copy.transpose.vectors_each, WORD_BYTES // item)
    invocations = ceil_div(tile.row_bytes * tile.column_bytes // item, bytes_each)
    whole_subgroups = round_up(invocations, tuning.gpu.subgroup_size)
    return {
        "GROUP_SIZE": min(whole_subgroups, target.limits.max_invocations),
        "ITEM": item,
        "ROW_VECTORS": tile.row_bytes // VECTOR_BYTES,
        "COLUMN_WORDS": tile.column_bytes // WORD_BYTES,
        "HALO": tile.halo,
        "ROWS_ALIGNED": matrices.rows.alignment(0) == VECTOR_BYTES,
        # Their lengths too, or a whole vector would reach past a column's end.
        "COLUMNS_ALIGNED": matrices.columns.alignment(0) == VECTOR_BYTES,
        "MATRIX_RANK": max(len(matrices.others), 1),
        "ROW_RANK": len(matrices.column),
        "COLUMN_RANK": len(matrices.row),
        **matrices.indices.defines(),
    }
