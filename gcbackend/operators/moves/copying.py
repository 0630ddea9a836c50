"""The strided copy behind permute, split, concat, slicing and pad: simplify, split, choose."""

import math

from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.operators.builder import PlanBuilder
from gcbackend.operators.moves.boxes import SOURCE, TARGET, Axis, Box, split_to_fit
from gcbackend.operators.moves.conversion import Conversion
from gcbackend.operators.moves.direct import plan_direct
from gcbackend.operators.moves.packing import plan_packed
from gcbackend.operators.moves.transpose import plan_transpose

# Below this, a launch costs more than any access pattern does, and planning tiles more still.
SMALLEST_TILED_BYTES = 32768
_SMALL_BLOCK_BYTES = 1024
# Rows this long do better without tiles, by the alignment of their bytes.
_LONG_ROW_BYTES = {1: 32, 2: 32, 4: 96, 8: 96, 16: 128}


def plan_copy(
    builder: PlanBuilder, box: Box, source: int, target: int, conversion: Conversion | None = None
) -> None:
    """Copy the items of a box, of any size, between two operands. No two targets overlap."""
    if not box.size:
        return
    box = _in_target_order(box)
    if conversion:
        for part in split_to_fit(box.fused(), builder.limits):
            plan_direct(builder, part.fused(), source, target, conversion=conversion)
        return
    for part in split_to_fit(box.narrowed(1).fused(), builder.limits):
        _plan_rows(builder, part.widened(), source, target)


def _plan_rows(builder: PlanBuilder, rows: Box, source: int, target: int) -> None:
    if not _needs_tiles(rows):
        plan_direct(builder, rows, source, target)
    elif odd := _odd_blocks(rows):
        even = rows.axes[0].size - odd
        _plan_rows(builder, rows.cut(0, 0, even), source, target)
        plan_direct(builder, rows.cut(0, even, even + odd).fused(), source, target)
    elif not any(plan(builder, rows, source, target) for plan in (plan_transpose, plan_packed)):
        plan_direct(builder, rows, source, target)


def _odd_blocks(rows: Box) -> int:
    """Of many small blocks, each rearranged within itself: the few that spoil tiles' alignment."""
    count, (source_step, target_step) = rows.axes[0]
    if source_step != target_step or target_step > _SMALL_BLOCK_BYTES:
        return 0
    return count % (VECTOR_BYTES // math.gcd(VECTOR_BYTES, target_step))


def _needs_tiles(rows: Box) -> bool:
    row_bytes = rows.items[SOURCE]
    long_rows = row_bytes >= _LONG_ROW_BYTES[rows.alignment(SOURCE, TARGET)]
    return not long_rows and rows.size * row_bytes >= SMALLEST_TILED_BYTES


def _in_target_order(box: Box) -> Box:
    """The same copy, with axes that walk the target forwards."""
    axes, offsets = [], list(box.offsets)
    for size, strides in box.axes:
        backwards = strides[TARGET] < 0
        if backwards:
            offsets = [
                start + (size - 1) * step for start, step in zip(offsets, strides, strict=True)
            ]
        axes.append(Axis(size, tuple(-step if backwards else step for step in strides)))
    axes.sort(key=lambda axis: -axis.strides[TARGET])
    return Box(tuple(axes), tuple(offsets), box.items)
