"""The thresholds of the reduce schedule."""

from gcbackend.core.tuning.gpu import Gpu


class ReduceTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
