"""The thresholds of finding connected regions."""

from gcbackend.core.tuning.gpu import Gpu


class RegionsTuning:
    def __init__(self, gpu: Gpu) -> None:
        # A tile has a span for each invocation. Larger tiles leave fewer seams.
        self.group_size = gpu.group_size
        # The spans across a tile, a power of two. Its rows are read in whole cache lines.
        self.tile_columns = max(gpu.cache_line_bytes // 32, 1)
        # A batch that needs more scratch memory than this, and than its result, goes in parts.
        self.ample_scratch_bytes = 12 * gpu.launch_bytes
        # Hysteresis cuts a larger forest into pages, so that most can lie in the result's memory.
        # Each page is some more launches.
        self.largest_whole_forest = 9 * gpu.launch_bytes
        self.smallest_page_bytes = 3 * gpu.launch_bytes
