"""The strided copy behind permute, split, concat, slicing and pad: simplify, split, choose."""

import math

from gcbackend.core.box import DEST, SOURCE, Box
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Load
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.copy.direct import plan_direct
from gcbackend.schedules.copy.packing import plan_packed
from gcbackend.schedules.copy.transform import PLAIN, Transform
from gcbackend.schedules.copy.transpose import is_transposition, plan_transpose
from gcbackend.schedules.legacy import split_to_fit

# Below this, a launch costs more than any access pattern does, and planning tiles more still.
SMALLEST_TILED_BYTES = 32768
_SMALL_BLOCK_BYTES = 1024
# Rows this long do better without tiles, by the alignment of their bytes.
_LONG_ROW_BYTES = {1: 32, 2: 32, 4: 96, 8: 96, 16: 128}


def plan_copy(
    builder: PlanBuilder, box: Box, source: int, dest: int, transform: Transform = PLAIN
) -> None:
    """Copy the items of a box, of any size, between two operands. No two destinations overlap."""
    if box.size:
        for part in split_to_fit(transform.elements(box.in_dest_order()), builder.limits):
            _plan_rows(builder, part.widened(), source, dest, transform)


def plan_in_tiles(builder: PlanBuilder, source: Operand, dest: Load) -> None:
    """Copy through the source's expression, or decline if the copy gains nothing from tiles."""
    raise DeclinedError


def _plan_rows(
    builder: PlanBuilder, rows: Box, source: int, dest: int, transform: Transform
) -> None:
    if transform.conversion or not _needs_tiles(rows):
        plan_direct(builder, rows, source, dest, transform=transform)
    elif odd := _odd_blocks(rows):
        even = rows.axes[0].size - odd
        _plan_rows(builder, rows.cut(0, 0, even), source, dest, transform)
        rest = rows.cut(0, even, even + odd).fused()
        plan_direct(builder, rest, source, dest, transform=transform)
    elif is_transposition(rows, transform):
        plan_transpose(builder, rows, source, dest, transform=transform)
    elif transform.resizes or not plan_packed(builder, rows, source, dest, transform):
        plan_direct(builder, rows, source, dest, transform=transform)


def _odd_blocks(rows: Box) -> int:
    """Of many small blocks, each rearranged within itself: the few that spoil tiles' alignment."""
    count, (source_step, dest_step) = rows.axes[0]
    if source_step != dest_step or dest_step > _SMALL_BLOCK_BYTES:
        return 0
    return count % (VECTOR_BYTES // math.gcd(VECTOR_BYTES, dest_step))


def _needs_tiles(rows: Box) -> bool:
    row_bytes = rows.items[SOURCE]
    long_rows = row_bytes >= _LONG_ROW_BYTES[rows.alignment(SOURCE, DEST)]
    return not long_rows and rows.size * row_bytes >= SMALLEST_TILED_BYTES
