"""How the elements of a box are shared among invocations. map.comp is the other half."""

from enum import IntEnum
from typing import NamedTuple, Self

from gcbackend.core.box import Axis, Box
from gcbackend.core.integers import ceil_div, divisor, round_up
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Parameter
from gcbackend.core.tuning.map import MapTuning, RowShare

# The view of a box that is written.
RESULT = 0


class Access(IntEnum):
    """How a view's elements follow one another along a row."""

    REPEATED = 0
    # Adjacent and aligned, so that a chunk is one load.
    PACKED = 1
    STRIDED = 2
    # In no line, so that each is found from its index.
    SCATTERED = 3


def axes_of(box: Box, view: int) -> tuple[Axis, ...]:
    """The fewest axes that describe one view; at least one."""
    axes = tuple(Axis(axis.size, (axis.strides[view],)) for axis in box.axes)
    return Box(axes, (), ()).fused().axes or (Axis(1, (0,)),)


class Rows(NamedTuple):
    """`chunk` elements are stored at once, and `lanes` invocations take `chunks` of them each."""

    box: Box
    row_length: int
    chunk: int
    chunks: int
    lanes: int
    blocks: int
    group_size: int

    @classmethod
    def of(cls, box: Box, read: list[int], tuning: MapTuning, group_size: int) -> Self:
        """The views numbered in `read` are the sources that lie on the device."""
        # A view that repeats, such as an option, adds little traffic however wide it is.
        streamed = [view for view in read if all(axis.strides[view] for axis in box.axes)]
        widest = max(box.items[view] for view in (RESULT, *streamed))
        chunk = max(VECTOR_BYTES // widest, WORD_BYTES // box.items[RESULT])
        row_length = _row_length(box, chunk, tuning)
        count = max(1, row_length // chunk)
        most_lanes, chunks = _row_share(box, read, tuning)
        chunks = chunks if count >= tuning.long_row_chunks else 1
        blocks = ceil_div(count, chunks * most_lanes)
        lanes = ceil_div(count, chunks * blocks)
        if blocks > 1:
            lanes = min(round_up(lanes, tuning.lanes_a_cache_line), most_lanes)
        return cls(box, row_length, chunk, chunks, lanes, blocks, group_size)

    @property
    def rows(self) -> int:
        return self.box.size // self.row_length

    @property
    def groups(self) -> int:
        return ceil_div(self.blocks * self.rows * self.lanes, self.group_size)

    def parameters(self) -> dict[str, Parameter]:
        return {
            "row_length": self.row_length,
            "blocks": self.blocks,
            "rows": self.rows,
            "by_rows": divisor(self.rows),
            "lanes": self.lanes,
            "by_lanes": divisor(self.lanes),
        }

    def access(self, view: int) -> Access:
        """How to read a view that advances with the result."""
        length, (stride,) = axes_of(self.box, view)[-1]
        if length < self.row_length:
            return Access.SCATTERED
        if stride == 0:
            return Access.REPEATED
        item = self.box.items[view]
        fills_a_unit = WORD_BYTES <= self.chunk * item <= VECTOR_BYTES
        is_packed = stride == item and fills_a_unit and self._is_in_step(view)
        return Access.PACKED if is_packed else Access.STRIDED

    def _is_in_step(self, view: int) -> bool:
        """Whether a view's chunks are aligned wherever the result's are."""
        items = self.box.items
        return all(
            (places[view] // items[view] - places[RESULT] // items[RESULT]) % self.chunk == 0
            for places in (self.box.offsets, *(axis.strides for axis in self.box.axes))
        )


def _row_share(box: Box, read: list[int], tuning: MapTuning) -> RowShare:
    for view in read:
        step = abs(axes_of(box, view)[-1].strides[0]) // box.items[view]
        if step > 1:
            return tuning.interleaved if step <= tuning.most_interleaved else tuning.transposing
    return tuning.streaming


def _row_length(box: Box, chunk: int, tuning: MapTuning) -> int:
    """The run along which all views advance evenly, if that pays; else the result's own."""
    own, (stride,) = axes_of(box, RESULT)[-1]
    if stride != box.items[RESULT]:
        return 1
    shared = min(axes_of(box, view)[-1].size for view in range(len(box.items)))
    return shared if shared % chunk == 0 or shared >= tuning.long_row_chunks * chunk else own
