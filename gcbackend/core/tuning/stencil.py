"""The thresholds of the stencil schedule."""

from gcbackend.core.tuning.gpu import Gpu


class StencilTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
