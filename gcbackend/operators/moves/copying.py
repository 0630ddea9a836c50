"""The strided copy behind permute, split, concat, slicing and pad: simplify, split, choose."""

from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.operators.builder import PlanBuilder
from gcbackend.operators.moves.boxes import SOURCE, TARGET, Axis, Box, split_to_fit
from gcbackend.operators.moves.conversion import Conversion
from gcbackend.operators.moves.direct import plan_direct
from gcbackend.operators.moves.packing import plan_packed
from gcbackend.operators.moves.transpose import plan_transpose

# Below this, a launch costs more than any access pattern does, and planning tiles more still.
SMALLEST_TILED_BYTES = 32768
# Rows this long are read and written well as they are: (aligned, unaligned).
_LONG_ROW_BYTES = (128, 256)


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
        rows = part.widened()
        if not (
            _needs_tiles(rows)
            and (
                plan_transpose(builder, rows, source, target)
                or plan_packed(builder, rows, source, target)
            )
        ):
            plan_direct(builder, rows, source, target)


def _needs_tiles(rows: Box) -> bool:
    row_bytes = rows.items[SOURCE]
    aligned = min(rows.alignment(SOURCE), rows.alignment(TARGET)) == VECTOR_BYTES
    long_rows = row_bytes >= _LONG_ROW_BYTES[not aligned]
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
