"""The thresholds of the copy schedule."""

from gcbackend.core.integers import power_of_two_down
from gcbackend.core.tuning.gpu import Gpu


class CopyTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
        self.sector_bytes = sector = gpu.sector_bytes
        # Below this, a launch costs more than any access pattern does, and planning tiles more.
        self.smallest_tiled_bytes = gpu.launch_bytes // 128
        # Rows this long do better without tiles, by the alignment of their bytes.
        self.long_row_bytes = {
            1: sector,
            2: sector,
            4: 3 * sector,
            8: 3 * sector,
            16: gpu.cache_line_bytes,
        }
        # Blocks up to this size are packed several to a tile.
        self.small_block_bytes = 1024
        # Where shared memory is only cache, a direct copy that reads from so few cache lines at a
        # time finds them there as well.
        cached_lines = gpu.l1_cache_bytes // gpu.cache_line_bytes // 4
        self.most_direct_lines = 0 if gpu.has_shared_memory else cached_lines

        self.direct = DirectTuning(gpu)
        self.transpose = TransposeTuning(gpu)
        self.shuffle = ShuffleTuning(gpu)
        self.packing = PackingTuning(gpu)
        self.parts = PartsTuning(gpu, self.shuffle.usual_slots)
        self.gather = GatherTuning(gpu)


class DirectTuning:
    def __init__(self, gpu: Gpu) -> None:
        # Rows of fewer grains are moved grain by grain.
        self.shortest_spliced_grains = 8
        # Except these, if they come from outside the L1 cache: each byte would be a request of its
        # own. Other lengths are no faster spliced.
        self.spliced_row_bytes = (3, 5)
        # What an invocation's loads have in flight. Rows at random places arrive sooner if more
        # invocations wait for them; other workgroup sizes and non-temporal loads gain nothing.
        self.vectors_in_flight, self.gathered_vectors_in_flight = 2, 1
        # A pad's workgroup waits for the ends of its rows, so it has more under way meanwhile.
        self.padded_vectors_in_flight = 2 if gpu.has_few_registers else 3
        # Each grain in flight takes registers for its address as well.
        self.most_grains_in_flight = gpu.registers // 4
        # Moving a byte grain by grain takes as long as moving so many in vectors.
        self.piecemeal_cost = 4
        # And so few bytes moved that way take less time than another launch.
        self.slight_piecemeal_bytes = gpu.launch_bytes // 4


class TransposeTuning:
    """A tile must fit the 16 KiB of shared memory that every device has."""

    def __init__(self, gpu: Gpu) -> None:
        self.tile_widths = (64, 128, 256, 512)
        # Larger tiles leave room for too few workgroups at a time.
        self.tile_bytes, self.most_tile_bytes = 8192, 12288
        # Smaller ones keep too few loads in flight, however well they fit.
        self.full_load_bytes = 1536
        self.vectors_each = 2
        # Where it takes so few tiles to cover a row or a column, they are resized to fit it.
        self.few_tiles = 6
        # A longer column takes several tiles, and is slow to write if they share sectors.
        self.short_column_bytes = 512
        # Tiles meet at whole sectors, but the halo for a larger one would crowd out the tile.
        self.sector_bytes = min(max(gpu.sector_bytes, 16), 32)
        # What starting a run costs, and what a column's two ragged ends do, in bytes moved.
        self.row_cost, self.column_cost, self.shared_sector_cost = 16, 10, 24
        self.ragged_cost = 128
        # The share of a tile that must be useful: to beat a shuffle, and where none would do.
        self.least_useful, self.least_useful_alone = 0.6, 0.4
        # Neighbouring tiles share sectors of the source, which stay cached for about so many tiles.
        self.band_height = 256


class ShuffleTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.usual_slots = 512
        self.smallest_group, self.largest_group = gpu.group_size, 4 * gpu.group_size
        self.banks = min(gpu.shared_memory_banks, gpu.group_size)
        # Loads from more tensors than this wait for each other.
        self.many_sources = 8
        # An invocation runs out of registers with more.
        self.most_slots_each = gpu.registers // 28
        # The slots for each invocation: usually, and where a smaller workgroup is better.
        self.slots_each, self.more_slots_each = 2, 4
        # The tiles that a workgroup loads at once: usually, and for words from many sources.
        self.tiles, self.scattered_tiles = (1, 2) if gpu.has_few_registers else (2, 4)


class PackingTuning:
    def __init__(self, gpu: Gpu) -> None:
        # What starting a run costs, in bytes moved: aligned and unaligned, to read and to write.
        self.run_costs = (12, 18), (28, 120)
        self.tile_cost = 256
        # An unaligned source takes two loads a slot.
        self.unaligned_factor = 1.1
        # By multiples of the usual tile. Larger ones have longer runs, but leave room for fewer
        # workgroups at a time.
        self.size_factors = {1: 1.0, 2: 1.15, 4: 1.3}
        # Fewer large tiles would leave cores idle.
        self.fewest_large_tiles = 2 * power_of_two_down(gpu.cores)
        # Those that are tried, three to a doubling.
        self.run_lengths = [round(gpu.sector_bytes * 2 ** (step / 3)) for step in range(28)]


class PartsTuning:
    def __init__(self, gpu: Gpu, usual_slots: int) -> None:
        # Each part is a case in the shader. Concat takes more, since a second launch would leave
        # both writing parts of sectors.
        self.most_shuffled_dests, self.most_shuffled_sources = 32, 96
        # Parts are read in runs of a tile's height, which must not get too short.
        self.least_tile_height = 4
        self.wide_bytes = gpu.cache_line_bytes
        # A larger tile than usual pays if it then writes whole vectors.
        self.most_slots = 2 * usual_slots
        # Parts this wide on average do better in one join than in two shuffles, which take turns.
        # Against more shuffles, half the width is enough. Narrower groups and larger tiles are no
        # faster.
        self.joined_bytes = 3 * gpu.cache_line_bytes
        self.join_turns = 2
        # With more whole groups of rows than this, the odd rows are worth a launch of their own.
        self.few_row_groups = 16


class GatherTuning:
    def __init__(self, gpu: Gpu) -> None:
        # Longer rows are read well straight from memory.
        self.longest_tiled_row = 2 * gpu.sector_bytes
        # A tile of less than this leaves most of its workgroup idle.
        self.smallest_tile_bytes = 2 * gpu.group_size
        # A block is worth staging if it is at most so many times the sectors that are picked.
        self.most_staged_ratio = 2
        # What one workgroup checks in about the time of a launch.
        self.checked_tuples = 64 * gpu.group_size

        # Less than this leaves cores without a persistent workgroup, which stores at least two
        # vectors an invocation, and does not repay the barriers between panels.
        self.large_bytes = gpu.launch_bytes
        self.persistent_group_size = 8 * gpu.group_size
        # An ordinary workgroup covers much of a smaller block.
        self.smallest_cached_block = gpu.l1_cache_bytes * 3 // 64
        # The indices and the reserved shared memory take the rest of the L1 cache.
        self.fully_cached_block = gpu.l1_cache_bytes * 4 // 5
        # Blocks are shared out until there are about so many, or cores stand idle towards the end.
        self.persistent_groups = 8 * power_of_two_down(gpu.cores)

        # A panel should still be in the L2 cache when it is read, while the next is filled.
        self.panel_bytes = power_of_two_down(gpu.l2_cache_bytes // 2)
        # The source is at least so many times as large as the panels held at one time.
        self.source_ratio = 4
        # Transposing costs about so many times what reading the same bytes does.
        self.transposing_cost = 4
        # A lone panel is filled and read in turns, which pays only if it is this high and long.
        self.lone_height, self.lone_length = 4, gpu.l1_cache_bytes * 3 // 2
