"""Gathers of single elements along an axis that is too long for the L1 cache.

Each element read at a random place costs a whole sector. But every block of the source is asked for
the same places, so once some blocks are transposed into a panel, one index finds a row of useful
bytes. Items of other sizes gain nothing from it.
"""

from gcbackend.core.bindings import binding_capacity
from gcbackend.core.box import DEST, SOURCE, Axis, Box
from gcbackend.core.integers import round_down
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.target import Target
from gcbackend.expr.terms import Expr
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.copying import plan_copy
from gcbackend.schedules.copy.indices import Indices
from gcbackend.schedules.copy.matrices import Matrices
from gcbackend.schedules.copy.persistent import persistent_rows
from gcbackend.schedules.copy.transpose import plan_transpose


def plan_in_panels(
    builder: PlanBuilder, box: Box, source: int, dest: int, expr: Expr | None, indices: Indices
) -> bool:
    """Plan a gather that fits its bindings, if it is of this kind."""
    item, tuning = box.items[SOURCE], builder.tuning.copy.gather
    if len(box.axes) != 2 or len(indices.axes) != 1 or item not in (1, 2, 4):
        return False
    (blocks, chosen), (offered,) = box.axes, indices.axes
    block_step, dest_step, index_step = blocks.strides
    room = blocks.size * item // tuning.source_ratio
    width = _width(room, offered.size, item, builder.target)
    # Single bytes take too many instructions to read one by one, even from the L1 cache.
    is_cached = item > 1 and offered.size * item <= tuning.fully_cached_block
    picked_bytes = chosen.size * builder.tuning.gpu.sector_bytes
    if (
        index_step
        or chosen.strides[SOURCE]
        or offered.strides != (item,)
        or not width
        or (is_cached and persistent_rows(box, indices, builder.target))
        or box.size * item < tuning.large_bytes
        # Transposing the whole source is wasted on a few of its elements.
        or picked_bytes < tuning.transposing_cost * offered.size * item
    ):
        return False

    height, turned = width // item, indices._replace(axes=(Axis(offered.size, (width,)),))
    rows = Box((Axis(height, (item, dest_step, 0)), chosen), (0, *box.offsets[1:]), box.items)
    if not Matrices.of(rows, turned).can_transpose:
        return False
    panels = [builder.temporary(width * offered.size) for _ in range(min(room // width, 2))]
    turning = Axis(offered.size, (item, width)), Axis(height, (block_step, item))
    for number, first in enumerate(range(0, blocks.size, height)):
        # The last panel steps back to be whole, and repeats some of its neighbour's work.
        part = box.cut(0, min(first, blocks.size - height), blocks.size)
        panel = panels[number % len(panels)]
        plan_copy(builder, Box(turning, (part.offsets[SOURCE], 0), (item, item)), source, panel)
        offsets = 0, *part.offsets[DEST:]
        plan_transpose(builder, rows._replace(offsets=offsets), panel, dest, expr, turned)
    return True


def _width(room: int, length: int, item: int, target: Target) -> int:
    """The bytes that one index finds in a panel, or 0 if too few to gain.

    The widths of the panels held at one time add up to `room` at most.
    """
    sector, tuning = target.tuning.gpu.sector_bytes, target.tuning.copy.gather
    most = min(room, binding_capacity(target.limits) // length)
    # One of a pair is filled while the other is read.
    paired = min(most, room // 2, max(tuning.panel_bytes // length, sector))
    if paired >= VECTOR_BYTES:
        return round_down(paired, 2 * sector) or round_down(paired, VECTOR_BYTES)
    height = min(most, VECTOR_BYTES) // item
    return height * item if height >= tuning.lone_height and length >= tuning.lone_length else 0
