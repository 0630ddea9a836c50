"""The thresholds by which `jit` decides what is worth fusing."""

from gcbackend.core.tuning.gpu import Gpu


class FusionTuning:
    def __init__(self, gpu: Gpu) -> None:
        # So many instructions for each element hide behind its loads.
        self.cheap_cost = gpu.instructions_per_byte + 2
        # A shader may have its store, or a reduction its load, in several places. Each has these.
        self.most_branches = 3
        # So few parts of a split, however narrow, share their cache lines well enough.
        self.few_parts = 4
        # A constant with no more elements travels with the launch, and needs no binding of its own.
        self.most_folded_elements = 8
