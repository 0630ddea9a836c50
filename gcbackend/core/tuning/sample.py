"""The thresholds of the sample schedule."""

from gcbackend.core.tuning.gpu import Gpu


class SampleTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
