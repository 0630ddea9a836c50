"""How the elements of a box are shared among invocations. schedule.glsl is the other half."""

from enum import IntEnum
from typing import NamedTuple, Self

from gcbackend.core.box import Axis, Box
from gcbackend.core.integers import ceil_div, round_up
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Parameter
from gcbackend.schedules.launches import divisor

# The side of a box that is written.
RESULT = 0

GROUP_SIZE = 128
# In rows of fewer chunks, the loose ends cost more than finding every element by itself does.
_LONG_ROW = 64


class _Block(NamedTuple):
    """The most invocations that stay in one row, and the chunks that each takes."""

    lanes: int
    chunks: int


_STREAMING = _Block(256, 2)
# Rows that draw on the same cache lines advance together: a warp at a time where up to four are
# interleaved, and several rows to a warp where there are more.
_INTERLEAVED = _Block(32, 3)
_TRANSPOSING = _Block(4, 1)


class Access(IntEnum):
    """How a stream's elements follow one another along a row."""

    REPEATED = 0
    # Side by side and aligned, so that a chunk is one load.
    PACKED = 1
    STRIDED = 2
    # In no line, so that each is found from its index.
    SCATTERED = 3


def axes_of(box: Box, side: int) -> tuple[Axis, ...]:
    """The fewest axes that describe one side; at least one."""
    axes = tuple(Axis(axis.size, (axis.strides[side],)) for axis in box.axes)
    return Box(axes, (), ()).fused().axes or (Axis(1, (0,)),)


class Schedule(NamedTuple):
    """`chunk` elements are stored at once, and `lanes` invocations take `chunks` of them each."""

    box: Box
    row_length: int
    chunk: int
    chunks: int
    lanes: int
    blocks: int

    @classmethod
    def of(cls, box: Box, tensors: list[int]) -> Self:
        """The schedule for a box whose sides numbered in `tensors` are input tensors."""
        widest = max(box.items[side] for side in (RESULT, *tensors))
        chunk = max(VECTOR_BYTES // widest, WORD_BYTES // box.items[RESULT])
        row_length = _row_length(box, chunk)
        count = max(1, row_length // chunk)
        most_lanes, chunks = _block(box, tensors)
        chunks = chunks if count >= _LONG_ROW else 1
        blocks = ceil_div(count, chunks * most_lanes)
        lanes = ceil_div(count, chunks * blocks)
        if blocks > 1:
            # Blocks then meet at the edges of cache lines.
            lanes = min(round_up(lanes, 8), most_lanes)
        return cls(box, row_length, chunk, chunks, lanes, blocks)

    @property
    def rows(self) -> int:
        return self.box.size // self.row_length

    @property
    def groups(self) -> int:
        return ceil_div(self.blocks * self.rows * self.lanes, GROUP_SIZE)

    def parameters(self) -> dict[str, Parameter]:
        return {
            "row_length": self.row_length,
            "blocks": self.blocks,
            "rows": self.rows,
            "by_rows": divisor(self.rows),
            "lanes": self.lanes,
            "by_lanes": divisor(self.lanes),
        }

    def access(self, side: int) -> Access:
        """How to read a side that advances with the result."""
        length, (stride,) = axes_of(self.box, side)[-1]
        if length < self.row_length:
            return Access.SCATTERED
        if stride == 0:
            return Access.REPEATED
        item = self.box.items[side]
        fills_a_unit = WORD_BYTES <= self.chunk * item <= VECTOR_BYTES
        is_packed = stride == item and fills_a_unit and self._is_in_step(side)
        return Access.PACKED if is_packed else Access.STRIDED

    def _is_in_step(self, side: int) -> bool:
        """Whether a side's chunks are aligned wherever the result's are."""
        items = self.box.items
        return all(
            (places[side] // items[side] - places[RESULT] // items[RESULT]) % self.chunk == 0
            for places in (self.box.offsets, *(axis.strides for axis in self.box.axes))
        )


def _block(box: Box, tensors: list[int]) -> _Block:
    for side in tensors:
        stride = abs(axes_of(box, side)[-1].strides[0])
        if stride > box.items[side]:
            return _INTERLEAVED if stride <= 4 * box.items[side] else _TRANSPOSING
    return _STREAMING


def _row_length(box: Box, chunk: int) -> int:
    """The run along which all sides advance evenly, if that pays; else the result's own."""
    own, (stride,) = axes_of(box, RESULT)[-1]
    if stride != box.items[RESULT]:
        return 1
    shared = min(axes_of(box, side)[-1].size for side in range(len(box.items)))
    return shared if shared % chunk == 0 or shared >= _LONG_ROW * chunk else own
