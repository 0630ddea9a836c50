"""The thresholds of the reduce schedule. A cell is loaded at once, and a team shares a line."""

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

        # The rest is for reductions and cumulative sums.
        self.smallest_specialised_bytes = gpu.compile_bytes
        # A cell may be three vectors, which is the least that holds whole pixels of three channels.
        self.cell_bytes = (3 if gpu.has_few_registers else 4) * VECTOR_BYTES
        # The states of a cell's lines, which take registers and shared memory.
        self.held_bytes = 4 * VECTOR_BYTES
        # What a member has in flight: so many bytes in so many cells, or so many single elements.
        self.round_bytes = (2 if gpu.has_few_registers else 4) * VECTOR_BYTES
        # Compilers work on a round's elements side by side, so large states take many registers.
        self.round_state_bytes = 256 if gpu.has_few_registers else 1024
        self.most_turns, self.plain_turns = 8, 1 if gpu.compiles_slowly else 4
        # A round repeats a fused expression for each element, up to so many instructions in all.
        self.most_round_cost = 128 if gpu.compiles_slowly else 2048
        # A member takes enough cells to outweigh its team's tree, if that leaves a few waves of
        # workgroups, so that the last of them ends soon.
        self.fewest_member_cells, self.usual_member_cells = 4, 32
        self.busy_invocations = 32 * gpu.cores * gpu.group_size
        # Lines are sliced if they occupy fewer invocations. It costs a scan a second read.
        self.enough_reducing = 8 * gpu.cores * gpu.group_size
        self.enough_scanning = gpu.cores * gpu.group_size
        # With fewer slices, or fewer cells a member, another launch costs more than it saves.
        self.fewest_slices, self.fewest_sliced_cells = 4, 16
        # Down columns, the teams of a workgroup read two cache lines of each row.
        self.reducing_abreast = 2 * self.neighbouring_teams
        # The results of longer lines are too few for it to matter how they are stored.
        self.longest_relayed_line = 256
        # Along rows, a member of a scan writes this much between two exchanges with its team.
        self.scanned_run_bytes = 2 * VECTOR_BYTES
