"""Scratch memory for a piece whose neighbours lie too far apart for one binding."""

import itertools
from collections.abc import Iterator
from functools import cached_property

from gcbackend.core.box import Axis, Box
from gcbackend.core.integers import round_down
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.copying import plan_copy
from gcbackend.schedules.images import Image
from gcbackend.schedules.stencil.surfaces import COLUMNS, Piece, Surface, intersect

_MOST_BYTES = 8 << 20


class Staging:
    def __init__(self, builder: PlanBuilder) -> None:
        self._builder = builder
        self.nbytes = min(_MOST_BYTES, round_down(builder.limits.max_binding_bytes, VECTOR_BYTES))

    @cached_property
    def _operand(self) -> int:
        return self._builder.temporary(self.nbytes)

    def hold(self, piece: Piece, source: Surface, image: Image) -> Surface:
        """Copy a piece here. Any part of it outside the image wraps round."""
        pixel = source.strides[COLUMNS]
        staged = Surface.holding(self._operand, piece, pixel)
        for (rows, source_rows), (columns, source_columns) in itertools.product(
            _wrapped_runs(piece.rows, image.height), _wrapped_runs(piece.columns, image.width)
        ):
            read = piece._replace(rows=source_rows, columns=source_columns)
            written = piece._replace(rows=rows, columns=columns)
            strides = zip(source.strides, staged.strides, strict=True)
            axes = tuple(map(Axis, map(len, read), strides))
            box = Box(axes, (source.address(read), staged.address(written)), (pixel, pixel))
            plan_copy(self._builder, box, source.operand, staged.operand)
        return staged


def _wrapped_runs(span: range, length: int) -> Iterator[tuple[range, range]]:
    """Cut a span where it wraps round an axis. Yields each part, and where it is read from."""
    for start in range(round_down(span.start, length), span.stop, length):
        part = intersect(span, range(start, start + length))
        yield part, range(part.start - start, part.stop - start)
