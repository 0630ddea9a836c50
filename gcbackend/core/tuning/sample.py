"""The thresholds of the sample schedule."""

from gcbackend.core.tuning.gpu import MIB, Gpu


class SampleTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
        # With fewer cells, an invocation for each keeps more of the GPU busy, and compiles sooner.
        self.fewest_tiled_cells = gpu.launch_bytes // 64
        # The shader for a smaller result is the same at any scale, and so serves every crop.
        self.smallest_specialised_bytes = gpu.compile_bytes

        # A tile has at most 4 rows of 4 pixels, which beat the smaller ones wherever registers and
        # the L1 cache allow. They do not for windows of more taps...
        self.most_tiled_taps = 9
        # ...and allow half the rows for longer runs, if the rows have little to share.
        self.longest_tall_run = 4
        # Drivers load all of a tile's taps at once, so no more than these fit the registers.
        self.most_tile_loads = gpu.registers // 2 if gpu.has_few_registers else 144
        # Where registers are few, a tile with a run in each of several planes has one row.
        self.has_few_registers = gpu.has_few_registers
        # The rows of a tile read further apart the more an image shrinks. From the first factor
        # on, long runs take two rows, one after the other; from the second, any run takes one.
        self.serial_shrinkage, self.flat_shrinkage = 2, 4
        self.shortest_serial_run = 9
        # The factor for boxes, whose sizes a plan cannot see. Their positions cost enough to be
        # worth sharing among the pixels of a full tile, which an enlargement has.
        self.assumed_shrinkage = 0
        # A turned row crosses many source rows, so a subgroup covers so many rows instead.
        self.turned_stack = 4
        # A pixel's channels are shared out among invocations, at most so many to each.
        self.most_lanes = 8

        # Linear warps and maps of bytes go in patches, which have shaders of their own and hold a
        # run's positions and weights in registers...
        self.smallest_patched_bytes = gpu.compile_bytes if gpu.registers >= 64 else 1 << 62
        # ...unless whole patches are this much wider than the result.
        self.most_patch_overhang = 1.25
        # Where they read the source in place, a subgroup covers two rows of so many pixels.
        self.patch_width, self.patch_stack = 64, 2
        # Planes share a patch's positions and weights, as long as enough workgroups are left.
        self.most_shared_planes, self.fewest_patches = 16, 32 * gpu.cores
        # An affine warp stages the largest whose footprint leaves room for others on its core. A
        # GPU with few registers needs more workgroups there to hide its latency.
        self.staged_patches = (80, 64), (64, 64), (32, 64), (32, 32)
        sharers = 8 if gpu.has_few_registers else 3
        stages = gpu.has_shared_memory and not gpu.compiles_slowly
        self.footprint_bytes = gpu.shared_bytes_per_core // sharers if stages else 0
        # Finding a footprint costs each invocation as much as several pixels, so it makes many.
        self.staged_pixels = 8 if gpu.has_few_registers else 16
        # It makes up to so many words of them, and at least a run, before it stores any.
        self.most_words_at_once = 1 if gpu.has_few_registers else 6
        # With these words in a staged row, modulo 32, few reads share a bank at any angle.
        self.staged_pitches = 3, 7, 25

        # Up to 7x7, constant loops and strides show the driver which taps windows share.
        self.largest_constant_stride = 7
        self.most_unrolled_taps = self.largest_constant_stride**2
        # A larger window is shared by a workgroup, whose sums go through a temporary.
        self.most_solo_taps = 1024
        self.largest_temporary_bytes = 32 * MIB

        # Expressions are inlined for every tap. Past so many instructions for a pixel, a tile is
        # slow to compile; past the second number, even one window takes seconds.
        self.most_tiled_cost, self.most_window_cost = 128, 1024
        # What it takes to find an element of a further plane, such as a chroma, and to load it.
        self.plane_load_cost = 2
        # A window this cheap converts its own taps even where the image grows: a pixel's channels
        # share most of the work, neighbours share taps, and no converted frame takes memory.
        self.most_converting_cost = 192
