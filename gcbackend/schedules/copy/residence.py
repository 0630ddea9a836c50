"""Gathers from blocks that are too large for shared memory, but fit the cache beside it.

A short row at a random place costs a whole sector, unless the same core has fetched it before. So
one large workgroup, alone on its core, stays with a block for many rows.
"""

from itertools import takewhile

from gcbackend.core.box import SOURCE, Box
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.schedules.copy.indices import Lookup
from gcbackend.schedules.legacy import SECTOR_BYTES

RESIDENT_GROUP_SIZE = 1024
CORE_CACHE_BYTES = 256 << 10

# An ordinary workgroup covers much of a smaller block.
_SMALLEST_BLOCK_BYTES = 12 << 10
# A workgroup stores at least 32 KiB, so less than this leaves cores without one.
_SMALLEST_BYTES = 4 << 20
# Blocks are shared out until there are about so many, or cores stand idle towards the end.
_WANTED_GROUPS = 1024


def resident_rows(box: Box, lookup: Lookup, limits: Limits) -> int:
    """The rows for each such workgroup to gather, or 0 if the box gains nothing from them."""
    if (
        not lookup.axes
        or box.items[SOURCE] >= VECTOR_BYTES
        or box.size * box.items[SOURCE] < _SMALLEST_BYTES
        or limits.max_invocations < RESIDENT_GROUP_SIZE
    ):
        return 0
    inner = takewhile(lambda axis: abs(axis.strides[SOURCE]) <= lookup.reach, reversed(box.axes))
    picks = box._replace(axes=tuple(inner))
    start, stop = picks.extent(SOURCE)
    block_bytes = stop - start + lookup.reach
    # A lone block stays in every core's cache as it is, and sparse picks seldom share a sector.
    gains = picks.size < box.size and picks.size * SECTOR_BYTES >= block_bytes
    fits = _SMALLEST_BLOCK_BYTES <= block_bytes <= CORE_CACHE_BYTES
    return min(picks.size, box.size // _WANTED_GROUPS) if gains and fits else 0
