"""Long lines are sorted by a pass for each digit of their keys, from the lowest.

A pass counts the digits in each tile, sums the counts down each line, and scatters the elements.
Each of those is a launch, so no workgroup waits for another.
"""

from collections.abc import Iterator

import numpy as np

from gcbackend.core.bindings import bind, binding_capacity
from gcbackend.core.integers import ceil_div
from gcbackend.core.plan import WORD_BYTES, Binding
from gcbackend.expr.operand import Operand
from gcbackend.schedules.builder import DeclinedError
from gcbackend.schedules.reduce.line_scan import plan_line_scan
from gcbackend.schedules.reduce.lines import Lines as SummedLines
from gcbackend.schedules.sort.lines import (
    DIGIT_BITS,
    SPLIT_BITS,
    Lines,
    Sorter,
    Tile,
    copy,
    spans,
    temporary,
)

_COUNT = np.dtype(np.uint32)
# Beside its own rows of counts, a page reads the one before them and its line's last.
_EXTRA_ROWS = 2
# Any element may go to any page, so there is a launch for each pair of them.
_MOST_PAGES = 256


class Radix:
    """The passes for lines of one shape."""

    def __init__(self, sorter: Sorter, line_count: int, length: int) -> None:
        builder, self._sorter = sorter.builder, sorter
        words = binding_capacity(builder.limits) // WORD_BYTES
        self._digit_bits = DIGIT_BITS if words >> DIGIT_BITS > _EXTRA_ROWS else SPLIT_BITS
        self.passes, digits = sorter.key_bits // self._digit_bits, 1 << self._digit_bits

        self._tile = Tile.for_sorting(builder.tuning.sort.radix_group, builder)
        self._tile_length = min(self._tile.slots, sorter.capacity)
        self._line_tiles = ceil_div(length, self._tile_length)
        rows = words // digits
        self._lines_at_once = min(sorter.capacity // length, rows // self._line_tiles)
        page_tiles = min(sorter.capacity // self._tile_length, rows - _EXTRA_ROWS)
        self._page = length if self._lines_at_once else page_tiles * self._tile_length
        if length > self._page * _MOST_PAGES:
            raise DeclinedError

        self._counts = temporary(builder, _COUNT, (line_count * self._line_tiles, digits))
        # Where a line's rows do not fit a binding, those that a page reads are copied together.
        self._page_counts = None
        if self._line_tiles > rows:
            self._page_counts = temporary(builder, _COUNT, (page_tiles + _EXTRA_ROWS, digits))

    def plan_pass(self, number: int, source: Lines, dest: Lines) -> None:
        """The destination's lines may be shorter, and then get the first elements."""
        sorter, bit, digit_bits = self._sorter, number * self._digit_bits, self._digit_bits
        copies = sorter.builder.tuning.sort.tally_copies
        for lines, page, rows in self._pages(source):
            counts, first_row = self._bind(self._counts, rows)
            own = {"line_tiles": len(rows) // len(lines), "bit": bit, "first_row": first_row}
            nothing, defines = Lines(None, None), {"DIGIT_BITS": digit_bits, "COPIES": copies}
            sorter.launch("count", self._tile, page, nothing, own, len(rows), 1, counts, **defines)

        shape = source.line_count, self._line_tiles, 1 << digit_bits
        summed = SummedLines.of(self._counts, self._counts, shape, 1)
        plan_line_scan(sorter.builder, summed, None, in_place=True)

        steps, defines = 1 + digit_bits // SPLIT_BITS, {"DIGIT_BITS": digit_bits}
        for lines, page, rows in self._pages(source):
            counts, first_row, totals_row = self._bind_sums(lines, rows)
            own = {"line_tiles": len(rows) // len(lines), "bit": bit}
            own |= {"first_row": first_row, "totals_row": totals_row}
            for positions in spans(dest.length, self._page):
                part = dest.within(lines, positions)
                sorter.launch(
                    "scatter", self._tile, page, part, own, len(rows), steps, counts, **defines
                )

    def _pages(self, source: Lines) -> Iterator[tuple[range, Lines, range]]:
        """Some whole lines or a page of one, as numbers and as elements, and their tiles' rows."""
        for lines in spans(source.line_count, self._lines_at_once):
            for positions in spans(source.length, self._page):
                first = lines.start * self._line_tiles + positions.start // self._tile_length
                rows = len(lines) * ceil_div(len(positions), self._tile_length)
                yield lines, source.within(lines, positions), range(first, first + rows)

    def _bind(self, counts: Operand, rows: range) -> tuple[Binding, int]:
        """A binding of these rows, and the first one's number in it."""
        row_bytes = counts.view.strides[0]
        start, stop = rows.start * row_bytes, rows.stop * row_bytes
        binding = bind(counts.number, start, stop, self._sorter.builder.limits)
        return binding, (start - binding.offset) // row_bytes

    def _bind_sums(self, lines: range, rows: range) -> tuple[Binding, int, int]:
        """What a scatter of these rows' tiles reads, with its `first_row` and `totals_row`."""
        whole = range(lines.start * self._line_tiles, lines.stop * self._line_tiles)
        totals = whole[self._line_tiles - 1]
        if self._page_counts is None:
            binding, first = self._bind(self._counts, whole)
            return binding, first + whole.index(rows.start), first + whole.index(totals)
        builder, read = self._sorter.builder, range(max(rows.start - 1, 0), rows.stop)
        copy(builder, _rows(self._counts, read), _rows(self._page_counts, range(len(read))))
        copy(builder, _rows(self._counts, totals), _rows(self._page_counts, len(read)))
        binding, _ = self._bind(self._page_counts, range(len(read) + 1))
        return binding, read.index(rows.start), len(read)


def _rows(counts: Operand, rows: range | int) -> Operand:
    return counts._replace(view=counts.view.at((rows, range(counts.view.shape[1]))))
