"""Chooses between the two schedules in `shaders/stencils`, and the shape of a tile."""

from typing import NamedTuple

from gcbackend.core.integers import ceil_div, round_down
from gcbackend.core.limits import MINIMUM, Limits
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.operators.stencils.formula import Pass
from gcbackend.operators.stencils.surfaces import Piece

THREADS = MINIMUM.max_invocations
_WORD_BYTES = 4
# Vectors across a tile. There are few, because each is another shader to compile.
_TILE_COLUMNS = (32, 8)
# A plane smaller than this would leave most of a tile idle.
_SMALLEST_TILED_BYTES = 1024
TUNE = {"vector": 1, "rows": None, "shared": 1 << 20}


class Schedule(NamedTuple):
    defines: dict[str, int]
    # Tiles, or words of output, across and down each plane.
    grid: tuple[int, int]
    groups: int


class Work(NamedTuple):
    """What a schedule needs to know of one launch."""

    step: Pass
    piece: Piece
    channels: int
    source_bytes: int
    target_bytes: int
    # Whether every row starts on a vector.
    source_aligned: bool
    target_aligned: bool

    @property
    def elements(self) -> range:
        """The piece's part of each flat row."""
        columns = self.piece.columns
        return range(columns.start * self.channels, columns.stop * self.channels)

    @property
    def run(self) -> int:
        """The elements in a vector of output."""
        return VECTOR_BYTES // self.target_bytes

    @property
    def margins(self) -> tuple[int, int]:
        """The elements read to the left and right of each one."""
        reach, other_channels = self.step.reach, self.step.mixes_channels * (self.channels - 1)
        left, right = (side * self.channels + other_channels for side in (reach.left, reach.right))
        return left, right


class Tile(NamedTuple):
    columns: int
    # For each invocation.
    rows: int

    @property
    def output_rows(self) -> int:
        return THREADS // self.columns * self.rows

    def loaded(self, work: Work) -> tuple[int, int]:
        """The vectors across and the rows down that a workgroup loads, as in tile.glsl."""
        halo = sum(ceil_div(margin * work.source_bytes, VECTOR_BYTES) for margin in work.margins)
        pitch = halo + self.columns * work.source_bytes // work.target_bytes
        return pitch, work.step.reach.top + self.output_rows + work.step.reach.bottom

    def shared_bytes(self, work: Work) -> int:
        pitch, rows = self.loaded(work)
        return (
            max(pitch * rows, self.columns * self.output_rows) * VECTOR_BYTES + rows * _WORD_BYTES
        )


def choose_schedule(work: Work, limits: Limits) -> Schedule:
    tiles = fitting_tiles(work, limits)
    plane_bytes = len(work.elements) * len(work.piece.rows) * work.target_bytes
    if not tiles or plane_bytes < _SMALLEST_TILED_BYTES:
        return _direct(work)

    def cost(tile: Tile) -> int:
        pitch, rows = tile.loaded(work)
        # Starting a workgroup costs about two vectors for each invocation.
        return _tiled(work, tile).groups * (pitch * rows + THREADS * (2 + 3 * tile.rows))

    return _tiled(work, min(tiles, key=cost))


def fitting_tiles(work: Work, limits: Limits) -> list[Tile]:
    """The tallest tile of each width that shared memory holds."""
    if max(work.source_bytes, work.target_bytes) > _WORD_BYTES:
        return []
    tiles = []
    for columns in _TILE_COLUMNS:
        shapes = (
            Tile(columns, rows)
            for rows in range(work.step.rows and (TUNE["rows"] or work.step.rows), 0, -1)
        )
        tiles += [
            tile
            for tile in shapes
            if tile.shared_bytes(work) <= min(TUNE["shared"], limits.max_shared_bytes)
        ][:1]
    return tiles


def _tiled(work: Work, tile: Tile) -> Schedule:
    elements, run = work.elements, work.run
    some_channels = len(work.piece.channels) < work.channels
    on_vectors = not (elements.start % run or elements.stop % run)
    shifted_stores = some_channels or not (work.target_aligned and on_vectors)
    first = round_down(elements.start, run) - shifted_stores * run
    advance = (tile.columns - shifted_stores) * run
    on_source_vectors = not any(n * work.source_bytes % VECTOR_BYTES for n in (first, advance))
    defines = {
        "TILED": True,
        "VECTOR_TILE": TUNE["vector"],
        "THREADS": THREADS,
        "COLUMNS": tile.columns,
        "ROWS": tile.rows,
        "LEFT_MARGIN": work.margins[0],
        "RIGHT_MARGIN": work.margins[1],
        "SHIFTED_LOADS": not (work.source_aligned and on_source_vectors),
        "SHIFTED_STORES": shifted_stores,
        "SOME_CHANNELS": some_channels,
    }
    across = ceil_div(elements.stop - first, advance)
    down = ceil_div(len(work.piece.rows), tile.output_rows)
    return Schedule(defines, (across, down), across * down * len(work.piece.planes))


def _direct(work: Work) -> Schedule:
    owned = max(_WORD_BYTES, work.target_bytes)
    # A row may start anywhere in its first word.
    across = ceil_div((len(work.elements) - 1) * work.target_bytes + owned, owned)
    down = len(work.piece.rows)
    groups = ceil_div(across * down * len(work.piece.planes), THREADS)
    return Schedule({"TILED": False, "THREADS": THREADS}, (across, down), groups)
