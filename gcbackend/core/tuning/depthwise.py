"""The thresholds of depthwise convolution. An invocation sums a block of the result."""

from gcbackend.core.tuning.gpu import Gpu


class DepthwiseTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
        # The elements of a cell, which are loaded and stored as one. Channels each have weights of
        # their own to hold, while a plane's columns share theirs.
        self.lanes, self.planar_lanes = (2, 2) if gpu.has_few_registers else (4, 8)
        # A block's rows and cells across, best first. Taller ones read each row fewer times, and
        # in a plane the neighbouring invocations must take the neighbouring cells.
        self.interleaved_blocks = ((4, 2), (2, 2), (2, 1))[gpu.has_few_registers :]
        self.planar_blocks = ((8, 1), (4, 1), (2, 1))[gpu.has_few_registers :]
        # With fewer invocations, a launch takes as long as one of them, so blocks stay small.
        self.enough_invocations = 4 * gpu.cores * gpu.group_size
        # Windows further apart than this have too few loads in common to gain from a block.
        self.longest_shared_step = 2
        # The registers for the source elements that a block covers, and for the weights.
        self.most_covered = (gpu.registers + 1) // 4
        self.most_weights = 100 if not gpu.has_few_registers else 18
        # Each is an instruction of the shader's text.
        self.most_products = 36 if gpu.compiles_slowly else 576
