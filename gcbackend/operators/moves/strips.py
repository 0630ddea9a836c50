"""Gathers of single elements along an axis that is too long for shared memory.

Each element read at a random place costs a whole sector. But every block of the source is asked for
the same places, so once a strip of blocks is transposed, one index finds a row of useful bytes.
"""

from gcbackend.core.integers import round_down
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.operators.builder import PlanBuilder
from gcbackend.operators.launches import binding_capacity
from gcbackend.operators.moves.boxes import SECTOR_BYTES, SOURCE, TARGET, Axis, Box
from gcbackend.operators.moves.copying import plan_copy
from gcbackend.operators.moves.indices import Lookup
from gcbackend.operators.moves.residence import CORE_CACHE_BYTES, resident_rows
from gcbackend.operators.moves.transform import Transform
from gcbackend.operators.moves.transpose import is_transposition, plan_transpose

# A strip should still be in the cache when it is read.
_STRIP_BYTES = 16 << 20
# Two strips are held at a time, which is then at most a quarter of the source.
_SMALLEST_STRIP_COUNT = 8
# Smaller gathers do not repay the barriers between strips.
_SMALLEST_BYTES = 4 << 20
# The indices and the reserve of a resident workgroup take the rest of a core's cache.
_LARGEST_CACHED_BYTES = CORE_CACHE_BYTES * 4 // 5


def plan_strips(
    builder: PlanBuilder, box: Box, source: int, target: int, lookup: Lookup, transform: Transform
) -> bool:
    """Plan a gather that fits its bindings, if it is of this kind."""
    item = box.items[SOURCE]
    if len(box.axes) != 2 or len(lookup.axes) != 1 or item not in (1, 2, 4):
        return False
    (blocks, chosen), (offered,) = box.axes, lookup.axes
    block_step, target_step, index_step = blocks.strides
    source_bytes = blocks.size * offered.size * item
    room = min(source_bytes // _SMALLEST_STRIP_COUNT, binding_capacity(builder.limits))
    width = min(max(_STRIP_BYTES // offered.size, SECTOR_BYTES), room // offered.size)
    width = round_down(width, 2 * SECTOR_BYTES) or round_down(width, VECTOR_BYTES)
    # Single bytes take too many instructions to read one by one, even from a core's cache.
    is_cached = item > 1 and offered.size * item <= _LARGEST_CACHED_BYTES
    if (
        index_step
        or chosen.strides[SOURCE]
        or offered.strides != (item,)
        or not width
        or (is_cached and resident_rows(box, lookup, builder.limits))
        or box.size * item < _SMALLEST_BYTES
        # Transposing the whole source is wasted on a few of its elements.
        or chosen.size * SECTOR_BYTES < 4 * offered.size * item
    ):
        return False

    height, turned = width // item, lookup._replace(axes=(Axis(offered.size, (width,)),))
    rows = Box((Axis(height, (item, target_step, 0)), chosen), (0, *box.offsets[1:]), box.items)
    if not is_transposition(rows, transform, turned):
        return False
    strips = [builder.temporary(width * offered.size) for _ in range(2)]
    turning = Axis(offered.size, (item, width)), Axis(height, (block_step, item))
    for number, first in enumerate(range(0, blocks.size, height)):
        # The last strip steps back to be whole, and repeats some of its neighbour's work.
        part, strip = box.cut(0, min(first, blocks.size - height), blocks.size), strips[number % 2]
        plan_copy(builder, Box(turning, (part.offsets[SOURCE], 0), (item, item)), source, strip)
        offsets = 0, *part.offsets[TARGET:]
        plan_transpose(builder, rows._replace(offsets=offsets), strip, target, turned, transform)
    return True
