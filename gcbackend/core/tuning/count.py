"""The thresholds of histograms, and of finding and writing elements by mask or index."""

from gcbackend.core.tuning.gpu import Gpu


class CountTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
