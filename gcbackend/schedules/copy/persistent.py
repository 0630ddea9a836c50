"""Gathers from blocks that are too large for shared memory, but fit the L1 cache.

A short row at a random place costs a whole sector, unless the same core has fetched it before. So
one large workgroup, alone on its core, persists with a block for many rows.
"""

from itertools import takewhile

from gcbackend.core.box import SOURCE, Box
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.target import Target
from gcbackend.schedules.copy.indices import Indices


def persistent_rows(box: Box, indices: Indices, target: Target) -> int:
    """The rows for each such workgroup to gather, or 0 if the box gains nothing from them."""
    gpu, tuning = target.tuning.gpu, target.tuning.copy.gather
    if (
        not indices.axes
        or not gpu.has_shared_memory
        or box.items[SOURCE] >= VECTOR_BYTES
        or box.size * box.items[SOURCE] < tuning.large_bytes
        or target.limits.max_invocations < tuning.persistent_group_size
    ):
        return 0
    inner = takewhile(lambda axis: abs(axis.strides[SOURCE]) <= indices.reach, reversed(box.axes))
    picks = box._replace(axes=tuple(inner))
    start, stop = indices.source_extent(picks)
    # A lone block stays in every core's cache as it is, and sparse picks seldom share a sector.
    gains = picks.size < box.size and picks.size * gpu.sector_bytes >= stop - start
    fits = tuning.smallest_cached_block <= stop - start <= gpu.l1_cache_bytes
    return min(picks.size, box.size // tuning.persistent_groups) if gains and fits else 0
