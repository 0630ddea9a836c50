"""The thresholds of the map schedule."""

from typing import NamedTuple

from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.tuning.gpu import Gpu


class RowShare(NamedTuple):
    """The most invocations that stay in one row, and the chunks that each takes."""

    lanes: int
    chunks: int


class MapTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
        # In rows of fewer chunks, the loose ends cost more than finding each element by itself.
        self.long_row_chunks = 2 * gpu.subgroup_size
        # So that the shares of a row meet at the edges of cache lines.
        self.lanes_a_cache_line = gpu.cache_line_bytes // VECTOR_BYTES
        self.streaming = RowShare(2 * gpu.group_size, 2)
        # Rows that draw on the same cache lines advance together: a subgroup at a time where a few
        # are interleaved, and several rows to a subgroup where there are more.
        self.most_interleaved = 4
        self.interleaved = RowShare(gpu.subgroup_size, 3)
        self.transposing = RowShare(4, 1)
        # The words of an `arange` or a `linspace` that an invocation stores.
        self.sequence_words = 4
        # Drivers take long over more, and a pass through memory is no longer what costs.
        self.most_terms = 256
        self.most_branches = 12
        self.most_cost = 1024
