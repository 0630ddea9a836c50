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

        # An integral image goes in bands if its result would not stay in the cache for a second
        # pass, and if they occupy the cores. Their tiles need shared memory.
        self.smallest_banded_bytes = gpu.l2_cache_bytes // 2 if gpu.has_shared_memory else 1 << 62
        self.fewest_bands = gpu.cores * 7 // 8
        # A band's rows cost registers and shared memory, and each band costs a row of sums.
        self.band_rows = 8 if gpu.has_few_registers else 16
        self.band_group_size = (1 if gpu.has_few_registers else 2) * gpu.group_size

        # The rest is for reductions and cumulative sums.
        self.smallest_specialised_bytes = gpu.compile_bytes
        # A cell may be three vectors, which is the least that holds whole pixels of three channels.
        self.cell_bytes = (3 if gpu.has_few_registers else 4) * VECTOR_BYTES
        # The words of a longer cell are so far from its neighbour's that each load is slow.
        self.most_wordwise_bytes = 3 * VECTOR_BYTES
        # The states of a cell's lines, which take registers and shared memory.
        self.held_bytes = (2 if gpu.has_few_registers else 4) * VECTOR_BYTES
        # What a member has in flight: so many bytes in so many cells, or so many single elements.
        self.round_bytes = (2 if gpu.has_few_registers else 4) * VECTOR_BYTES
        self.most_turns = 2 if gpu.registers < 64 else 4 if gpu.has_few_registers else 8
        self.plain_turns = 1 if gpu.compiles_slowly else min(self.most_turns, 4)
        # Compilers work on a round's elements side by side, so large states take many registers.
        self.round_state_bytes = 128 if gpu.has_few_registers else 1024
        # A round repeats a fused expression for each element, up to so many instructions in all.
        self.most_round_cost = 128 if gpu.compiles_slowly else 2048
        # A member takes enough cells to outweigh its team's tree, if that leaves the cores busy.
        self.fewest_member_cells, self.usual_member_cells = 4, 64
        self.busy_invocations = 8 * gpu.cores * gpu.group_size
        # Along rows, a reduction's workgroups come in waves, so that the last is soon over.
        self.waves_along = 4
        # Lines are sliced if they occupy fewer invocations. It costs a scan a second read.
        self.enough_reducing = self.busy_invocations
        self.enough_scanning = gpu.cores * gpu.group_size
        # With fewer slices, or fewer cells a member, another launch costs more than it saves.
        self.fewest_slices, self.fewest_sliced_cells = 4, 16
        # A few long lines then need fewer slices, or none.
        self.large_group_size = min((1 if gpu.has_few_registers else 4) * gpu.group_size, 1024)
        # Down columns, the teams of a usual workgroup read two cache lines of each row.
        self.reducing_abreast = 2 * self.neighbouring_teams
        # The results of longer lines are too few for it to matter how they are stored.
        self.longest_relayed_line = 256
        # Along rows, a member of a scan writes this much between two exchanges with its team.
        self.scanned_run_bytes = 2 * VECTOR_BYTES
