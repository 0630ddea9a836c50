"""The thresholds of the reduce schedule. A cell is four elements, and a team shares a line."""

from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.tuning.gpu import Gpu


class ReduceTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
        # Teams that work on neighbouring lines read a whole cache line between them.
        self.neighbouring_teams = max(gpu.cache_line_bytes // VECTOR_BYTES, 1)
        # The cells of a member, where the axis is the innermost and where it is not: enough loads
        # in flight to hide their latency.
        self.cells_along, self.cells_across = 4, min(max(gpu.registers // 20, 2), 8)

        # A softmax whose line stays in registers reads it once, so long lines get large workgroups,
        # and the line gets two fifths of their registers.
        self.largest_softmax_group = 4 * gpu.group_size
        self.most_softmax_cells = max(gpu.registers // 10, self.cells_across)
        # Short rows are spread thinly, so that neighbouring invocations read neighbouring cells:
        # one cell each in a team of up to the first size, and two each up to the second.
        self.one_cell_team, self.two_cell_team = 4, gpu.subgroup_size // 2

        # So few lines side by side are one stretch of memory, as a line along the last axis is.
        self.most_interleaved = 4
        # A longer column takes more rounds, not more members, whose sums cost shared memory reads.
        self.largest_scan_team = gpu.subgroup_size
