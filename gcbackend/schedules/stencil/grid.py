"""Shares one launch out among invocations: in blocks (blocks.glsl), or in words (direct.glsl)."""

import math
from typing import NamedTuple

from gcbackend.core.integers import ceil_div, round_down, round_up
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES
from gcbackend.core.regions import BorderSize
from gcbackend.core.target import Target
from gcbackend.core.tuning.stencil import BlockRows
from gcbackend.core.view import View
from gcbackend.schedules.builder import largest_group
from gcbackend.schedules.stencil.formula import StencilPass


class Piece(NamedTuple):
    """Some positions along each axis of an `Image`."""

    planes: range
    rows: range
    columns: range
    channels: range

    @property
    def size(self) -> int:
        return math.prod(map(len, self))


class Grid(NamedTuple):
    defines: dict[str, int]
    # Blocks or words of output, across a strip and down each plane.
    shape: tuple[int, int]
    strips: int
    groups: int
    # How many times each element is loaded.
    loads: float


class Block(NamedTuple):
    rows: int
    holds_rows: bool


class Workload(NamedTuple):
    """One pass over a piece. The views have the whole `Image`'s shape."""

    target: Target
    run: StencilPass
    piece: Piece
    source: View
    dest: View
    # Whether blocks must have few rows, since they repeat their code for every element.
    is_short: bool
    has_prologue: bool

    @property
    def channels(self) -> int:
        return self.dest.shape[-1]

    @property
    def elements(self) -> range:
        """The piece's part of each flat row."""
        columns = self.piece.columns
        return range(columns.start * self.channels, columns.stop * self.channels)

    @property
    def lanes(self) -> int:
        """The elements in a vector of output."""
        return VECTOR_BYTES // self.dest.itemsize

    @property
    def unit(self) -> int:
        """The elements in one of a block's loads."""
        return min(self.lanes, VECTOR_BYTES // self.source.itemsize)

    @property
    def is_paired(self) -> bool:
        return bool(self.run.defines.get("CAN_PAIR")) and self.dest.itemsize == 1

    @property
    def values(self) -> int:
        """The words in which a vector's elements are computed. Bytes may go in pairs."""
        return self.lanes // 2 if self.is_paired else self.lanes * self.run.total_words

    @property
    def margins(self) -> tuple[int, int]:
        """The elements read to the left and right of each one."""
        halo, others = self.run.halo, self.run.mixes_channels * (self.channels - 1)
        return halo.left * self.channels + others, halo.right * self.channels + others

    @property
    def has_some_channels(self) -> bool:
        return len(self.piece.channels) < self.channels

    @property
    def has_shifted_stores(self) -> bool:
        """Whether the piece is anything but whole, aligned vectors."""
        ends = self.elements.start, self.elements.stop, self.dest.shape[-2] * self.channels
        return self.has_some_channels or any(
            elements % self.lanes for elements in (*row_starts(self.dest), *ends)
        )

    @property
    def span(self) -> int:
        """The words that a block reads from each row."""
        parts = (*self.margins, self.lanes)
        return sum(ceil_div(elements * self.source.itemsize, WORD_BYTES) for elements in parts)


def choose_grid(work: Workload) -> Grid:
    block, piece = choose_block(work), work.piece
    row_bytes = len(work.elements) * work.dest.itemsize
    nbytes = row_bytes * len(piece.rows) * len(piece.planes)
    is_small = nbytes < work.target.tuning.stencil.smallest_blocked_bytes
    threads = largest_group(work.target.tuning.stencil.group_size, work.target.limits)
    if is_small or row_bytes <= WORD_BYTES:
        return _in_words(work, threads)
    if block is None:
        return _in_stretches(work, threads) or _in_words(work, threads)
    return _in_blocks(work, block, threads)


def choose_block(work: Workload) -> Block | None:
    """None if the neighbourhood is more than registers hold."""
    run, tuning = work.run, work.target.tuning.stencil
    is_wide = max(work.source.itemsize, work.dest.itemsize) > WORD_BYTES
    if is_wide or work.lanes + sum(work.margins) > tuning.most_row_elements:
        return None
    (held, streamed), short = run.rows, tuning.short_block
    most_held, most_streamed = _rows_that_fit(work) if tuning.has_few_registers else run.rows
    words = tuning.most_held_words if any(work.margins) else tuning.most_column_words
    room = words // work.span - run.halo.top - run.halo.bottom
    rows = min(held, most_held, room, run.most_held // work.lanes)
    # A block that had to be cut short is better streamed, where the formula allows.
    if rows > 0 and (rows == held or not min(streamed, most_streamed)):
        return Block(short.held if work.is_short else rows, holds_rows=True)
    rows = min(streamed, short.streamed) if work.is_short else streamed
    rows = min(rows, most_streamed, run.most_streamed // work.lanes)
    return Block(rows, holds_rows=False) if rows else None


def _rows_that_fit(work: Workload) -> BlockRows:
    """The most whose totals fit the registers, beside what they read."""
    tuning, halo_rows = work.target.tuning.stencil, work.run.halo.top + work.run.halo.bottom
    # A shifted row is loaded with a vector to spare.
    is_shifted = any(elements % work.lanes for elements in row_starts(work.dest))
    room = tuning.most_block_words - is_shifted * VECTOR_BYTES // WORD_BYTES
    held = (room - halo_rows * work.span) // (work.span + work.values)
    # Compilers unpack a streamed row's elements before they use any.
    unpacked = 0 if work.is_paired else work.lanes + sum(work.margins)
    room -= max(work.span, unpacked)
    # Unless it is taken cell by cell, the row is reduced across before it joins the totals.
    if halo_rows and work.run.defines.get("SEPARABLE", True):
        room -= work.values
    streamed = max(min(room, tuning.most_total_words) // work.values, 0)
    # A formula that wants tall blocks shares nothing in one row, and does better in two passes.
    is_lone = streamed == 1 and work.run.rows.streamed > tuning.short_block.streamed
    if is_lone or work.span > tuning.most_column_words:
        streamed = 0
    return BlockRows(max(held, 0), streamed)


def _in_words(work: Workload, threads: int) -> Grid:
    item = work.dest.itemsize
    owned = max(WORD_BYTES, item)
    # A row may start anywhere in its first word.
    across, down = ceil_div((len(work.elements) - 1) * item + owned, owned), len(work.piece.rows)
    groups = ceil_div(across * down * len(work.piece.planes), threads)
    unit = max(WORD_BYTES, work.source.itemsize)
    defines = {"IN_BLOCKS": False, "HOLDS_ROWS": False, "THREADS": threads, "UNIT_BYTES": unit}
    return Grid(defines, (across, down), 1, groups, work.run.taps)


def _in_stretches(work: Workload, threads: int) -> Grid | None:
    """Blocks that take a window of one row a stretch at a time (separable.glsl), if any fit."""
    run, tuning = work.run, work.target.tuning.stencil
    is_row = run.height == 1 and run.defines.get("SEPARABLE")
    is_long = run.width * max(work.lanes, work.channels) > tuning.most_stretched_reads
    if not is_row or is_long or work.lanes * work.source.itemsize > tuning.most_stretched_bytes:
        return None
    # A block that moves by so many pixels keeps its loads aligned.
    step = work.unit // math.gcd(work.unit, work.channels)
    left = run.halo.left % step
    longest = min((tuning.most_stretch_elements - work.lanes) // work.channels + 1, run.width)
    for most in range(round_down(longest, step), 0, -step):
        count = ceil_div(run.width, most)
        pixels = round_up(ceil_div(run.width, count), step)
        halo = BorderSize(0, pixels - 1 - left, 0, left)
        stretch = work._replace(run=run._replace(halo=halo, rows=BlockRows(0, 1)))
        if block := choose_block(stretch):
            grid = _in_blocks(stretch, block, threads)
            defines = {**grid.defines, "STRETCH": pixels}
            return grid._replace(defines=defines, loads=count * grid.loads)
    return None


def _in_blocks(work: Workload, block: Block, threads: int) -> Grid:
    elements, lanes, tuning = work.elements, work.lanes, work.target.tuning.stencil
    defines = {
        "IN_BLOCKS": True,
        "THREADS": threads,
        "ROWS": block.rows,
        "HOLDS_ROWS": block.holds_rows,
        "LEFT_MARGIN": work.margins[0],
        "RIGHT_MARGIN": work.margins[1],
        **_alignment(work, block),
    }
    # A shifted store takes the start of the next block's results, so each strip and each group
    # computes one more block than it stores.
    extra = int(defines["SHIFTED_STORES"])
    first = round_down(elements.start, lanes) - extra * lanes
    if defines["SKEWED"]:
        first = elements.start - 2 * (lanes - 1)
    across = ceil_div(elements.stop - first, lanes)
    widest = tuning.strip_blocks // (2 if extra and across < tuning.short_row_blocks else 1)
    strips = ceil_div(across - extra, widest)
    columns = ceil_div(across - extra, strips) + extra
    down = ceil_div(len(work.piece.rows), block.rows)
    groups = strips * ceil_div(columns * down * len(work.piece.planes), threads - extra)
    rows = work.run.halo.top + block.rows + work.run.halo.bottom
    loads = rows * (lanes + sum(work.margins)) / (block.rows * lanes)
    return Grid(defines, (columns, down), strips, groups, loads)


def _alignment(work: Workload, block: Block) -> dict[str, int]:
    """How rows are brought into line with vectors. No define holds an offset."""
    source, dest, lanes, tuning = work.source, work.dest, work.lanes, work.target.tuning.stencil
    read, written = row_starts(source), row_starts(dest)
    unit, shifted_stores = work.unit, work.has_shifted_stores

    # Stores whose shifts are not constants run at half the speed, whereas such loads cost little.
    # So blocks follow the destination's rows, and the source's may be out of step with them.
    pitch = written[0] % lanes
    in_step = not any((a - b) % unit for a, b in zip(read, written, strict=True))
    skewed = shifted_stores and (not pitch or dest.nbytes >= tuning.smallest_skewed_bytes)
    shifted_loads = any(elements % unit for elements in read) or (skewed and not in_step)

    knows_shifts = in_step and (skewed or not pitch) and block.holds_rows
    if knows_shifts or not shifted_loads:
        unit_bytes = unit * source.itemsize
    else:
        unit_bytes = VECTOR_BYTES if work.span >= tuning.long_span_words else WORD_BYTES
    return {
        "UNIT_BYTES": unit_bytes,
        "SHIFTED_LOADS": shifted_loads,
        "SHIFTED_STORES": shifted_stores,
        "SKEWED": skewed,
        "IN_STEP": skewed and in_step,
        "PITCH": pitch if skewed else 0,
        "SOME_CHANNELS": work.has_some_channels,
    }


def row_starts(view: View) -> list[int]:
    """The elements to the next row, to the next plane, and to the first row."""
    plane = view.strides[0] if view.shape[0] > 1 else 0
    return [nbytes // view.itemsize for nbytes in (view.strides[1], plane, view.offset)]
