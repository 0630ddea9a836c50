"""Chooses between the two schedules in `shaders/stencil`, and the shape of blocks and strips."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

from gcbackend.core.integers import ceil_div, round_down
from gcbackend.core.limits import MINIMUM
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES
from gcbackend.schedules.images import Image
from gcbackend.schedules.stencil.formula import Pass
from gcbackend.schedules.stencil.surfaces import Piece

_THREADS = MINIMUM.max_invocations
# Blocks across a strip, at most. Narrow ones share more rows, and wide ones read longer runs.
_STRIP_COLUMNS = 32
# Shifted rows of fewer blocks take strips half as wide, so that fewer groups meet a slow edge.
_SHORT_ROW_BLOCKS = 512
# Below this, blocks are not worth the time that their shader takes to compile.
_SMALLEST_BLOCKED_BYTES = 1024
# Each pitch is another shader to compile, which only a large image repays.
_SMALLEST_SKEWED_BYTES = 16 << 20
# What an invocation's registers hold: words of all its rows, more if no side has a border to fill;
# or elements of one row at a time.
_MOST_HELD_WORDS = 100
_MOST_COLUMN_WORDS = 152
_MOST_ROW_ELEMENTS = 144
# From here on, picking a row out of vectors costs less than loading each word.
_LONG_SPAN_WORDS = 10


class Schedule(NamedTuple):
    defines: dict[str, int]
    # Blocks or words of output, across a strip and down each plane.
    grid: tuple[int, int]
    strips: int
    groups: int
    # How many times each element is loaded.
    loads: float


class Work(NamedTuple):
    """What a schedule needs to know of one launch."""

    step: Pass
    piece: Piece
    channels: int
    source_bytes: int
    dest_bytes: int
    # Whether blocks must have few rows, since they repeat their code for every element.
    is_short: bool
    # Whether every row starts on what one load takes, and is whole vectors of the destination.
    source_aligned: bool = True
    dest_aligned: bool = True
    # For skewed blocks, the elements by which each row starts later in a vector than the last.
    pitch: int | None = None

    @property
    def elements(self) -> range:
        """The piece's part of each flat row."""
        columns = self.piece.columns
        return range(columns.start * self.channels, columns.stop * self.channels)

    @property
    def run(self) -> int:
        """The elements in a vector of output."""
        return VECTOR_BYTES // self.dest_bytes

    @property
    def margins(self) -> tuple[int, int]:
        """The elements read to the left and right of each one."""
        reach, other_channels = self.step.reach, self.step.mixes_channels * (self.channels - 1)
        left, right = (side * self.channels + other_channels for side in (reach.left, reach.right))
        return left, right

    @property
    def span(self) -> int:
        """The words that a block reads from each row."""
        parts = (*self.margins, self.run)
        return sum(ceil_div(elements * self.source_bytes, WORD_BYTES) for elements in parts)

    def placed(self, source: Sequence[int], dest: Sequence[int], image: Image) -> Self:
        """Each side is the bytes to the next row, to the next plane and to the first element."""
        unit = min(self.run, VECTOR_BYTES // self.source_bytes)
        read = [nbytes // self.source_bytes for nbytes in source]
        written = [nbytes // self.dest_bytes for nbytes in dest]
        in_step = not any((a - b) % unit for a, b in zip(read, written, strict=True))
        pitch = written[0] % self.run
        is_large = math.prod(image.shape) * self.dest_bytes >= _SMALLEST_SKEWED_BYTES
        row = image.width * image.channels
        return self._replace(
            source_aligned=not any(elements % unit for elements in read),
            dest_aligned=not any(elements % self.run for elements in (*written, row)),
            pitch=pitch if in_step and (is_large or not pitch) else None,
        )


class Block(NamedTuple):
    rows: int
    holds_rows: bool


def choose_schedule(work: Work) -> Schedule:
    block = choose_block(work)
    row_bytes = len(work.elements) * work.dest_bytes
    is_small = row_bytes * len(work.piece.rows) * len(work.piece.planes) < _SMALLEST_BLOCKED_BYTES
    if block is None or is_small or row_bytes <= WORD_BYTES:
        return _direct(work)
    return _in_blocks(work, block)


def choose_block(work: Work) -> Block | None:
    """None if the neighbourhood is more than registers hold."""
    step, elements = work.step, work.run + sum(work.margins)
    if max(work.source_bytes, work.dest_bytes) > WORD_BYTES or elements > _MOST_ROW_ELEMENTS:
        return None
    words = _MOST_HELD_WORDS if any(work.margins) else _MOST_COLUMN_WORDS
    room = words // work.span - step.reach.top - step.reach.bottom
    rows = min(step.held_rows, room, step.most_held // work.run)
    # A block that had to be cut short is better streamed, where the formula allows.
    if rows > 0 and (rows == step.held_rows or not step.streamed_rows):
        return Block(1 if work.is_short else rows, holds_rows=True)
    rows = min(step.streamed_rows, 2) if work.is_short else step.streamed_rows
    rows = min(rows, step.most_streamed // work.run)
    return Block(rows, holds_rows=False) if rows else None


def _unit_bytes(work: Work, block: Block) -> int:
    """What one load takes."""
    if work.source_aligned or (work.pitch is not None and block.holds_rows):
        return min(VECTOR_BYTES, work.run * work.source_bytes)
    return VECTOR_BYTES if work.span >= _LONG_SPAN_WORDS else WORD_BYTES


def _in_blocks(work: Work, block: Block) -> Schedule:
    elements, run = work.elements, work.run
    some_channels = len(work.piece.channels) < work.channels
    on_vectors = not (elements.start % run or elements.stop % run)
    shifted_stores = some_channels or not (work.dest_aligned and on_vectors)
    skewed = shifted_stores and work.pitch is not None
    defines = {
        "IN_BLOCKS": True,
        "THREADS": _THREADS,
        "ROWS": block.rows,
        "HOLDS_ROWS": block.holds_rows,
        "LEFT_MARGIN": work.margins[0],
        "RIGHT_MARGIN": work.margins[1],
        "UNIT_BYTES": _unit_bytes(work, block),
        "SHIFTED_LOADS": not work.source_aligned,
        "SHIFTED_STORES": shifted_stores,
        "SKEWED": skewed,
        "PITCH": work.pitch or 0,
        "SOME_CHANNELS": some_channels,
    }
    first = round_down(elements.start, run) - shifted_stores * run
    across = ceil_div(elements.stop - (elements.start - 2 * (run - 1) if skewed else first), run)
    # Strips overlap by the column that lends, and groups by the block that does.
    widest = _STRIP_COLUMNS // (2 if shifted_stores and across < _SHORT_ROW_BLOCKS else 1)
    strips = ceil_div(across - shifted_stores, widest)
    columns = ceil_div(across - shifted_stores, strips) + shifted_stores
    down = ceil_div(len(work.piece.rows), block.rows)
    groups = strips * ceil_div(columns * down * len(work.piece.planes), _THREADS - shifted_stores)
    rows = work.step.reach.top + block.rows + work.step.reach.bottom
    loads = rows * (run + sum(work.margins)) / (block.rows * run)
    return Schedule(defines, (columns, down), strips, groups, loads)


def _direct(work: Work) -> Schedule:
    owned = max(WORD_BYTES, work.dest_bytes)
    # A row may start anywhere in its first word.
    across = ceil_div((len(work.elements) - 1) * work.dest_bytes + owned, owned)
    down = len(work.piece.rows)
    groups = ceil_div(across * down * len(work.piece.planes), _THREADS)
    unit = max(WORD_BYTES, work.source_bytes)
    defines = {"IN_BLOCKS": False, "HOLDS_ROWS": False, "THREADS": _THREADS, "UNIT_BYTES": unit}
    return Schedule(defines, (across, down), 1, groups, work.step.taps)
