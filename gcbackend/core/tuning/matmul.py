"""The tiles of the matmul schedule, and the costs by which it chooses among them."""

from typing import NamedTuple

from gcbackend.core.tuning.gpu import Gpu


class Tile(NamedTuple):
    """What a workgroup sums, in steps of `depth` taps. See shaders/matmul/tiles.glsl."""

    rows: int
    columns: int
    depth: int
    block_rows: int
    block_columns: int
    teams: int = 1
    is_cooperative: bool = False


class MatmulTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.tiles = (Tile(32, 32, 32, 4, 4, 2),)
