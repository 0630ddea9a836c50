"""Every number that was chosen for speed. None changes a move or an integer result."""

from gcbackend.core.tuning.copy import CopyTuning
from gcbackend.core.tuning.fusion import FusionTuning
from gcbackend.core.tuning.gpu import Gpu
from gcbackend.core.tuning.map import MapTuning
from gcbackend.core.tuning.reduce import ReduceTuning
from gcbackend.core.tuning.rows import GPUS
from gcbackend.core.tuning.sample import SampleTuning
from gcbackend.core.tuning.stencil import StencilTuning


class Tuning:
    """A GPU's facts, and each schedule's thresholds for it."""

    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self.copy = CopyTuning(gpu)
        self.map = MapTuning(gpu)
        self.stencil = StencilTuning(gpu)
        self.sample = SampleTuning(gpu)
        self.reduce = ReduceTuning(gpu)
        self.fusion = FusionTuning(gpu)


ROWS = {name: Tuning(gpu) for name, gpu in GPUS.items()}
DEFAULT = ROWS["nvidia"]
