"""Parts of an image, and where an image lies in memory."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from gcbackend.core.integers import round_down, round_up
from gcbackend.core.limits import Limits
from gcbackend.core.plan import Binding
from gcbackend.operators.images import Border, Image
from gcbackend.operators.launches import bind

PLANES, ROWS, COLUMNS = range(3)


class Piece(NamedTuple):
    """A box of an `Image`."""

    planes: range
    rows: range
    columns: range
    channels: range

    @classmethod
    def of(cls, image: Image) -> Self:
        return cls(*map(range, image.shape))

    @property
    def size(self) -> int:
        return math.prod(map(len, self))

    def halves(self) -> tuple[Self, Self] | None:
        """Cut along the outermost axis that can be. A pixel's channels stay together."""
        for name, span in zip(self._fields, self[: COLUMNS + 1], strict=False):
            if len(span) > 1:
                # A round cut keeps aligned rows aligned, and tiles full.
                middle = round_down(len(span) // 2, 64 if len(span) >= 256 else 1)
                first, second = span[:middle], span[middle:]
                return self._replace(**{name: first}), self._replace(**{name: second})
        return None


class Surface(NamedTuple):
    """Where the pixels of some planes lie in an operand."""

    operand: int
    # In bytes, for planes, rows and columns.
    strides: tuple[int, int, int]
    # Of the image's first pixel, which lies outside an operand that holds only a piece.
    offset: int = 0

    @classmethod
    def holding(cls, operand: int, piece: Piece, pixel_bytes: int, alignment: int = 1) -> Self:
        """Just this piece, with each row's length rounded up to the alignment."""
        row = round_up(len(piece.columns) * pixel_bytes, alignment)
        surface = cls(operand, (len(piece.rows) * row, row, pixel_bytes))
        return surface._replace(offset=-surface.extent(piece)[0])

    def extent(self, piece: Piece) -> tuple[int, int]:
        """The first byte of a piece's pixels, and the byte after the last."""
        first, last = (
            sum(span[end] * stride for span, stride in zip(piece, self.strides, strict=False))
            for end in (0, -1)
        )
        return self.offset + first, self.offset + last + self.strides[COLUMNS]

    def binding(self, piece: Piece, limits: Limits) -> Binding:
        return bind(self.operand, *self.extent(piece), limits)


def widen(span: range, before: int, after: int) -> range:
    return range(span.start - before, span.stop + after)


def intersect(first: range, second: range) -> range:
    start = max(first.start, second.start)
    return range(start, max(start, min(first.stop, second.stop)))


def sources_of(span: range, length: int, border: Border) -> range:
    """The least range of an axis from which positions that overlap it are all read."""
    inside = intersect(span, range(length))
    if inside == span:
        return span
    outside = np.r_[span.start : inside.start, inside.stop : span.stop]
    read = [i for i in border.sources(outside, length).tolist() if i >= 0]
    return range(min(inside[0], *read, length), max(inside[-1], *read, 0) + 1)


def wrapped_runs(span: range, length: int) -> Iterator[tuple[range, range]]:
    """Cut a span where it wraps round an axis. Yields each part, and where it is read from."""
    for start in range(round_down(span.start, length), span.stop, length):
        part = intersect(span, range(start, start + length))
        yield part, range(part.start - start, part.stop - start)
