"""Every number that was chosen for speed. None changes a move or an integer result."""

from functools import cache

from gcbackend.core.arguments import as_choice
from gcbackend.core.tuning.copy import CopyTuning
from gcbackend.core.tuning.count import CountTuning
from gcbackend.core.tuning.depthwise import DepthwiseTuning
from gcbackend.core.tuning.fusion import FusionTuning
from gcbackend.core.tuning.gpu import H100, Gpu
from gcbackend.core.tuning.map import MapTuning
from gcbackend.core.tuning.matmul import MatmulTuning
from gcbackend.core.tuning.median import MedianTuning
from gcbackend.core.tuning.pixels import PixelsTuning
from gcbackend.core.tuning.reduce import ReduceTuning
from gcbackend.core.tuning.regions import RegionsTuning
from gcbackend.core.tuning.resample import ResampleTuning
from gcbackend.core.tuning.rows import GPUS
from gcbackend.core.tuning.sample import SampleTuning
from gcbackend.core.tuning.sort import SortTuning
from gcbackend.core.tuning.stencil import StencilTuning

__all__ = ["DEFAULT", "H100", "LEAST", "ROWS", "Gpu", "Tuning", "named_row", "tuning_for"]


class Tuning:
    """A GPU's facts, and each schedule's thresholds for it."""

    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self.copy = CopyTuning(gpu)
        self.map = MapTuning(gpu)
        self.stencil = StencilTuning(gpu)
        self.median = MedianTuning(gpu)
        self.pixels = PixelsTuning(gpu)
        self.sample = SampleTuning(gpu)
        self.resample = ResampleTuning(gpu)
        self.reduce = ReduceTuning(gpu)
        self.sort = SortTuning(gpu)
        self.count = CountTuning(gpu)
        self.regions = RegionsTuning(gpu)
        self.matmul = MatmulTuning(gpu)
        self.depthwise = DepthwiseTuning(gpu)
        self.fusion = FusionTuning(gpu)


@cache
def tuning_for(gpu: Gpu) -> Tuning:
    """The same facts give the same object, and so the same device."""
    return Tuning(gpu)


def named_row(name: str) -> Tuning:
    return ROWS[as_choice(name, ROWS, "tuning")]


def _least() -> Tuning:
    """The smallest shaders that still work, at any cost in speed: no blocks and no tiles."""
    least, never = Tuning(GPUS["generic"]), 1 << 62
    least.copy.smallest_tiled_bytes = least.copy.gather.large_bytes = never
    least.stencil.smallest_blocked_bytes = least.pixels.smallest_run_bytes = never
    least.stencil.largest_tiled_side = 0
    least.sample.fewest_tiled_cells = least.sample.smallest_specialised_bytes = never
    least.sample.smallest_patched_bytes = never
    least.stencil.most_unrolled_cells = least.sample.most_unrolled_taps = 9
    least.reduce.cells_along = least.reduce.cells_across = least.reduce.most_softmax_cells = 2
    least.reduce.smallest_specialised_bytes = least.reduce.smallest_banded_bytes = never
    least.resample.most_rows, least.resample.smallest_swept_bytes = 1, never
    least.depthwise.most_covered = least.depthwise.most_weights = 1
    least.median.largest_network = 9
    least.matmul.tiles = ()
    return least


ROWS = {name: tuning_for(gpu) for name, gpu in GPUS.items()}
DEFAULT = ROWS["nvidia"]
# For a driver that refuses even the generic row's shader.
LEAST = _least()
