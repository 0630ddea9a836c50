"""Parts of an image, and where an image lies in memory."""

import math
from typing import NamedTuple, Self

import numpy as np

from gcbackend.core.bindings import bind
from gcbackend.core.integers import round_down
from gcbackend.core.limits import Limits
from gcbackend.core.plan import Binding
from gcbackend.schedules.images import Border, Image
from gcbackend.schedules.legacy import Port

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
                # A round cut keeps aligned rows aligned, and blocks full.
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
    def holding(cls, operand: int, piece: Piece, pixel_bytes: int, start: int = 0) -> Self:
        """Just this piece, from byte `start` on."""
        row = len(piece.columns) * pixel_bytes
        surface = cls(operand, (len(piece.rows) * row, row, pixel_bytes))
        return surface._replace(offset=start - surface.address(piece))

    @classmethod
    def behind(cls, operand: int, port: Port, image: Image) -> Self | None:
        """None unless each row's elements follow one another, and the planes are evenly spaced."""
        given, item = dict(zip(image.layout, port.strides, strict=True)), port.dtype.itemsize
        pixel = image.channels * item
        plane = given["C"] if image.planar_channels > 1 else given.get("N", 0)
        needed = (
            ("N", image.planes // image.planar_channels, plane * image.planar_channels),
            ("W", image.width, pixel),
            ("C", image.channels, item),
        )
        if any(length > 1 and given[axis] != stride for axis, length, stride in needed):
            return None
        return cls(operand, (plane, given["H"], pixel), port.offset)

    def address(self, piece: Piece) -> int:
        """Of a piece's first pixel."""
        steps = zip(piece, self.strides, strict=False)
        return self.offset + sum(span.start * stride for span, stride in steps)

    def extent(self, piece: Piece) -> tuple[int, int]:
        """The lowest byte of a piece's pixels, and the byte after the highest."""
        spans = [(len(span) - 1) * step for span, step in zip(piece, self.strides, strict=False)]
        low, high = (self.address(piece) + sum(end(0, n) for n in spans) for end in (min, max))
        return low, high + self.strides[COLUMNS]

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
