"""Gathers of single elements along an axis that is too long for shared memory.

Each element read at a random place costs a whole sector. But every block of the source is asked for
the same places, so once a strip of blocks is transposed, one index finds a row of useful bytes.
"""

from gcbackend.core.bindings import binding_capacity
from gcbackend.core.box import DEST, SOURCE, Axis, Box
from gcbackend.core.integers import round_down
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.copying import plan_copy
from gcbackend.schedules.copy.indices import Lookup
from gcbackend.schedules.copy.matrices import Matrices
from gcbackend.schedules.copy.residence import CORE_CACHE_BYTES, resident_rows
from gcbackend.schedules.copy.transform import Transform
from gcbackend.schedules.copy.transpose import plan_transpose
from gcbackend.schedules.legacy import SECTOR_BYTES

# A strip should still be in the cache when it is read.
_STRIP_BYTES = 16 << 20
# The source is at least so many times as large as the strips held at one time.
_SOURCE_RATIO = 4
# A lone strip is filled and read in turns, which pays only if it is this high and this long.
_LONE_HEIGHT, _LONE_LENGTH = 4, 400_000
# Smaller gathers do not repay the barriers between strips.
_SMALLEST_BYTES = 4 << 20
# The indices and the reserve of a resident workgroup take the rest of a core's cache.
_LARGEST_CACHED_BYTES = CORE_CACHE_BYTES * 4 // 5


def plan_strips(
    builder: PlanBuilder, box: Box, source: int, dest: int, lookup: Lookup, transform: Transform
) -> bool:
    """Plan a gather that fits its bindings, if it is of this kind."""
    item = box.items[SOURCE]
    if len(box.axes) != 2 or len(lookup.axes) != 1 or item not in (1, 2, 4):
        return False
    (blocks, chosen), (offered,) = box.axes, lookup.axes
    block_step, dest_step, index_step = blocks.strides
    room = blocks.size * item // _SOURCE_RATIO
    width = _width(room, offered.size, item, builder.limits)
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
    rows = Box((Axis(height, (item, dest_step, 0)), chosen), (0, *box.offsets[1:]), box.items)
    if not Matrices.of(rows, turned, transform).can_transpose:
        return False
    strips = [builder.temporary(width * offered.size) for _ in range(min(room // width, 2))]
    turning = Axis(offered.size, (item, width)), Axis(height, (block_step, item))
    for number, first in enumerate(range(0, blocks.size, height)):
        # The last strip steps back to be whole, and repeats some of its neighbour's work.
        part = box.cut(0, min(first, blocks.size - height), blocks.size)
        strip = strips[number % len(strips)]
        plan_copy(builder, Box(turning, (part.offsets[SOURCE], 0), (item, item)), source, strip)
        offsets = 0, *part.offsets[DEST:]
        plan_transpose(builder, rows._replace(offsets=offsets), strip, dest, turned, transform)
    return True


def _width(room: int, length: int, item: int, limits: Limits) -> int:
    """The bytes that one index finds in a strip, or 0 if too few to gain.

    The widths of the strips held at one time add up to `room` at most.
    """
    most = min(room, binding_capacity(limits) // length)
    # One of a pair is filled while the other is read.
    paired = min(most, room // 2, max(_STRIP_BYTES // length, SECTOR_BYTES))
    if paired >= VECTOR_BYTES:
        return round_down(paired, 2 * SECTOR_BYTES) or round_down(paired, VECTOR_BYTES)
    height = min(most, VECTOR_BYTES) // item
    return height * item if height >= _LONE_HEIGHT and length >= _LONE_LENGTH else 0
