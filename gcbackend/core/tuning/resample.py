"""The thresholds of the resample schedule."""

from gcbackend.core.tuning.gpu import MIB, Gpu


class ResampleTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
        # The intermediate of a band stays in the L2 cache, unless that would take many launches.
        self.band_bytes = max(gpu.l2_cache_bytes // 2, 16 * MIB)

        # Across, a tile is so many pixels wide: its rows are then whole sectors.
        self.tile_pixels = 32
        # An invocation uses each weight in several rows, if their words and sums fit the registers.
        self.most_rows, self.most_held_words = 4, gpu.registers // 2

        # Down, a tile is one cache line wide, so that it has many rows to share what they read.
        self.tile_bytes = gpu.cache_line_bytes
        # Rows that start at whole vectors have a shader of their own, which a small result skips.
        self.smallest_specialised_bytes = gpu.compile_bytes

        # A sweep has a shader for each shrinking factor, which only a large source is worth.
        self.smallest_swept_bytes = 1 << 62 if gpu.compiles_slowly else 8 * gpu.compile_bytes
        # The rest of the registers hold addresses, and what is being worked on.
        self.most_swept_words = gpu.registers * 5 // 8
        # From so many taps across, the way in which it stores matters little.
        self.long_taps = 16
        # The first is quicker, unless the second wastes fewer invocations at the end of a row.
        self.sweep_group_sizes = 2 * gpu.subgroup_size, gpu.subgroup_size
        # A tile filters some of the rows of the one above again, so it has at least so many...
        self.fewest_swept_rows = 8
        # ...and more while the second number of invocations remain. Below the first, passes win.
        self.fewest_sweepers, self.enough_sweepers = 384 * gpu.cores, 768 * gpu.cores
