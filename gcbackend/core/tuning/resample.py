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
