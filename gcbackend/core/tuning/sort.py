"""The thresholds of the sort schedule."""

from gcbackend.core.tuning.gpu import Gpu


class SortTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
