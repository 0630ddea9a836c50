"""Transposition of long rows into long columns: transpose.comp."""

from itertools import chain

from gcbackend.core.box import DEST, SOURCE, Box, axes_table
from gcbackend.core.integers import ceil_div, divisor, round_up
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Parameter, Shader
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.indices import INDEX, NO_LOOKUP, Lookup
from gcbackend.schedules.copy.matrices import Matrices, Tile, count
from gcbackend.schedules.copy.transform import PLAIN, Transform

# What a column's two ragged ends cost, in bytes moved.
_RAGGED_COST = 128
_NARROWEST_TILE = 64
# Tiles side by side share sectors of the source, which stay in the cache for about so many tiles.
_BAND_HEIGHT = 256
# Invocations run in sets of this many.
_WARP = 32


def is_transposition(box: Box, transform: Transform, lookup: Lookup = NO_LOOKUP) -> bool:
    """Whether a box is a transposition that fills tiles well."""
    matrices = Matrices.of(box, lookup, transform)
    if not matrices.can_transpose:
        return False
    tile, (column_bytes,) = matrices.best_tile(), matrices.columns.items
    useful = tile.fill * column_bytes / (column_bytes + (_RAGGED_COST if tile.halo else 0))
    # Otherwise shuffle.comp is the better; but it does not resize or look up, and it is slow to
    # place parts of words.
    if transform.resizes or lookup.axes or (tile.halo and matrices.item < WORD_BYTES):
        return useful >= 0.4
    # Small matrices are best packed, many to a tile.
    return useful >= 0.6 and tile.row_bytes >= _NARROWEST_TILE and tile.load == 1


def plan_transpose(
    builder: PlanBuilder,
    box: Box,
    source: int,
    dest: int,
    lookup: Lookup = NO_LOOKUP,
    transform: Transform = PLAIN,
) -> None:
    """Plan a transposition that fits its bindings."""
    limits, matrices = builder.limits, Matrices.of(box, lookup, transform)
    tile = matrices.best_tile()
    bands = _bands(tile)
    band_height = ceil_div(tile.down, bands)
    groups = bands * band_height * tile.across
    tables = (
        axes_table(matrices.others),
        axes_table(matrices.column, (SOURCE, INDEX if lookup.axes else SOURCE)),
        axes_table(matrices.row, (DEST, DEST)),
        axes_table(matrices.others, (INDEX, INDEX)) if lookup.axes else [],
        lookup.table(),
    )
    bindings = lookup.source_binding(box, source, limits), box.binding(DEST, dest, limits)
    parameters: dict[str, Parameter] = {
        "groups_per_matrix": groups,
        "by_groups_per_matrix": divisor(groups),
        "band_height": band_height,
        "by_band_height": divisor(band_height),
        "groups_across": tile.across,
        "by_groups_across": divisor(tile.across),
        "starts": [start - x.offset for start, x in zip(box.offsets, bindings, strict=False)],
        "row_bytes": matrices.item * count(matrices.row),
        "column_bytes": matrices.item * count(matrices.column),
        **lookup.parameters(box, limits),
    }
    builder.launch(
        _shader(matrices, tile, limits),
        parameters,
        groups * count(matrices.others),
        (builder.table(list(chain(*tables))), *bindings, *lookup.bindings(box, limits)),
    )


def _bands(tile: Tile) -> int:
    """The bands to cut a matrix into. A tall, narrow one is best read a row of tiles at a time."""
    is_narrow = tile.across <= _BAND_HEIGHT and 2 * tile.across < tile.down
    return tile.down if is_narrow else ceil_div(tile.down, _BAND_HEIGHT)


def _shader(matrices: Matrices, tile: Tile, limits: Limits) -> Shader:
    item = matrices.item
    # Two vectors an invocation, or as many as it takes to fill the words of a column.
    bytes_each = VECTOR_BYTES * max(2, 4 // item)
    invocations = ceil_div(tile.row_bytes * tile.column_bytes // item, bytes_each)
    return matrices.transform.shader(
        "copy/transpose.comp",
        GROUP_SIZE=min(round_up(invocations, _WARP), limits.max_invocations),
        ITEM=item,
        ROW_VECTORS=tile.row_bytes // VECTOR_BYTES,
        COLUMN_WORDS=tile.column_bytes // 4,
        HALO=tile.halo,
        ROWS_ALIGNED=matrices.rows.alignment(0) == VECTOR_BYTES,
        # Their lengths too, or a whole vector would reach past a column's end.
        COLUMNS_ALIGNED=matrices.columns.alignment(0) == VECTOR_BYTES,
        MATRIX_RANK=max(len(matrices.others), 1),
        ROW_RANK=len(matrices.column),
        COLUMN_RANK=len(matrices.row),
        **matrices.lookup.defines(),
    )
