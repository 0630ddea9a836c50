"""The thresholds of the copy schedule."""

from gcbackend.core.tuning.gpu import Gpu


class CopyTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
        # Below this, a launch costs more than any access pattern does, and planning tiles more.
        self.smallest_tiled_bytes = gpu.launch_bytes // 128
