"""The strided copy behind every move: simplify it, split it to fit, and choose a strategy."""

import math
from itertools import takewhile

from gcbackend.core.box import DEST, SOURCE, Box
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.tuning.copy import CopyTuning
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Expr, Load
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.copy.direct import plan_direct
from gcbackend.schedules.copy.elements import as_elements, expr_between, resizes
from gcbackend.schedules.copy.packing import plan_packed
from gcbackend.schedules.copy.transpose import is_transposition, plan_transpose


def plan_copy(
    builder: PlanBuilder, box: Box, source: int, dest: int, expr: Expr | None = None
) -> None:
    """Copy the items of a box, of any size, between two buffers. No two destinations overlap."""
    if box.size:
        for part in as_elements(box, expr).parts(builder.limits):
            _plan_rows(builder, part.widened(), source, dest, expr)


def plan_in_tiles(builder: PlanBuilder, source: Operand, dest: Load) -> None:
    """Copy through the source's expression, or decline if the copy gains nothing from tiles."""
    box, tuning = Box.of(source.view, dest.view), builder.tuning.copy
    rows, written = box.in_dest_order().widened(), Operand(*dest)
    if not _needs_tiles(rows, tuning):
        raise DeclinedError
    expr = expr_between(source, written)
    if resizes(rows) and not is_transposition(rows, tuning):
        raise DeclinedError
    plan_copy(builder, box, source.number, written.number, expr)


def _plan_rows(builder: PlanBuilder, rows: Box, source: int, dest: int, expr: Expr | None) -> None:
    tuning = builder.tuning.copy
    if not _needs_tiles(rows, tuning) or _lines_in_use(rows, builder) <= tuning.most_direct_lines:
        plan_direct(builder, rows, source, dest, expr)
    elif odd := _odd_blocks(rows, tuning):
        even = rows.axes[0].size - odd
        _plan_rows(builder, rows.cut(0, 0, even), source, dest, expr)
        plan_direct(builder, rows.cut(0, even, even + odd).fused(), source, dest, expr)
    elif is_transposition(rows, tuning):
        plan_transpose(builder, rows, source, dest, expr)
    elif resizes(rows) or not plan_packed(builder, rows, source, dest, expr):
        plan_direct(builder, rows, source, dest, expr)


def _odd_blocks(rows: Box, tuning: CopyTuning) -> int:
    """Of many small blocks, each rearranged within itself: the few that spoil tiles' alignment."""
    count, (source_step, dest_step) = rows.axes[0]
    if source_step != dest_step or dest_step > tuning.small_block_bytes:
        return 0
    odd = count % (VECTOR_BYTES // math.gcd(VECTOR_BYTES, dest_step))
    return odd if odd < count else 0


def _lines_in_use(rows: Box, builder: PlanBuilder) -> int:
    """The source's cache lines that a copy in the destination's order reads before it returns."""
    line, axes = builder.tuning.gpu.cache_line_bytes, reversed(rows.in_dest_order().axes)
    apart = takewhile(lambda axis: abs(axis.strides[SOURCE]) > line // 4, axes)
    return math.prod(axis.size for axis in apart)


def _needs_tiles(rows: Box, tuning: CopyTuning) -> bool:
    row_bytes = rows.items[SOURCE]
    is_short = row_bytes < tuning.long_row_bytes[rows.alignment(SOURCE, DEST)]
    return is_short and bool(rows.axes) and rows.size * row_bytes >= tuning.smallest_tiled_bytes
