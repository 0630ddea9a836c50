"""The tiles of the matmul schedule, and the costs by which it chooses among them."""

from typing import NamedTuple

from gcbackend.core.tuning.gpu import Gpu


class Tile(NamedTuple):
    """What a workgroup sums, in steps of `depth` taps. See shaders/matmul/tiles.glsl."""

    rows: int
    columns: int
    depth: int
    block_rows: int = 4
    block_columns: int = 4
    teams: int = 1
    is_cooperative: bool = False


# Each tile is another shader to compile, so there are few. Large ones load the least. Small ones
# give every core a share of a small product, and take deep steps so as to wait for memory seldom.
# Narrow ones are for layers with few channels, and for groups.
_WITH_MANY_REGISTERS = (
    Tile(128, 64, 16, 8, 8),
    Tile(64, 64, 16, 8, 4),
    Tile(64, 32, 16),
    Tile(128, 16, 16),
    Tile(128, 4, 16, teams=4),
    Tile(32, 16, 64, teams=4),
    Tile(16, 16, 128, teams=16),
    Tile(1, 8, 512, 1, 4, teams=64),
    Tile(128, 128, 64, 64, 64, is_cooperative=True),
    Tile(64, 64, 64, 32, 32, is_cooperative=True),
    Tile(64, 32, 32, 16, 32, is_cooperative=True),
    Tile(128, 16, 32, 32, 16, is_cooperative=True),
    Tile(32, 32, 128, 16, 16, teams=2, is_cooperative=True),
    Tile(16, 16, 256, 16, 16, teams=8, is_cooperative=True),
    Tile(16, 16, 512, 16, 16, teams=8, is_cooperative=True),
)
# An invocation loads only one or two cells at a step.
_WITH_FEW_REGISTERS = (
    Tile(64, 32, 8),
    Tile(32, 32, 16, teams=2),
    Tile(16, 16, 32, teams=8),
    Tile(2, 8, 128, 1, 4, teams=32),
)
# Blocks of 4 by 4 would spill.
_WITH_FEWEST_REGISTERS = (
    Tile(32, 32, 16, 2, 4),
    Tile(16, 16, 32, 2, 4, teams=4),
    Tile(2, 8, 128, 1, 4, teams=32),
)
# Barriers are dear there, and teams gain nothing.
_ON_A_PROCESSOR = (Tile(64, 64, 16, 8, 8),)


def _tiles_for(gpu: Gpu) -> tuple[Tile, ...]:
    if gpu.compiles_slowly:
        return _ON_A_PROCESSOR
    if gpu.registers < 64:
        return _WITH_FEWEST_REGISTERS
    return _WITH_FEW_REGISTERS if gpu.has_few_registers else _WITH_MANY_REGISTERS


class MatmulTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.tiles = _tiles_for(gpu)
        # A processor runs few workgroups at once, whatever its row says.
        self.cores = 2 if gpu.compiles_slowly else gpu.cores
        # Whether the next step's cells wait in registers while this step's are multiplied.
        self.prefetches = not (gpu.has_few_registers or gpu.compiles_slowly)

        # The rest are a core's cycles, fitted to an H100's times for the layers of common networks.
        # A workgroup waits so long at each step. Those on one core wait together.
        self.step_cycles = 370
        self.most_resident = 8
        # The share of a tile's work that is lost once on each core, with no other to fill its gaps.
        self.idle_share = 0.36
        # A multiply-add, by itself and in a cooperative matrix.
        self.product_cycles, self.cooperative_cycles = 0.0072, 0.0009
        # A cell that is loaded; what finding it in a window adds; each element that comes singly.
        self.cell_cycles, self.window_cycles, self.element_cycles = 0.25, 0.09, 0.2
        # A team's sum, on its way out through shared memory.
        self.sum_cycles = 0.33
        # A cell that an invocation loads for itself alone. A processor has no quicker way.
        self.direct_cycles = 0.1 if gpu.compiles_slowly else 0.3
        # Packing an operand, or adding up slices: the launch, and each byte read or written.
        self.launch_cycles, self.byte_cycles = gpu.launch_bytes // (4 * gpu.cores), 0.08
        if gpu.compiles_slowly:
            # The launch also takes a shader of its own.
            self.launch_cycles *= 4
        # Larger operands are read as they lie, to keep temporaries small.
        self.most_packed_bytes = 64 * gpu.launch_bytes
