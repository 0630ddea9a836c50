"""What a piece of an image reads, and how that is copied where a shader can reach it."""

import itertools
from collections.abc import Iterator

import numpy as np

from gcbackend.core.integers import round_down
from gcbackend.core.regions import BorderSize
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.terms import Load
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.stencil.grid import Piece


def widen(span: range, before: int, after: int) -> range:
    return range(span.start - before, span.stop + after)


def intersect(first: range, second: range) -> range:
    start = max(first.start, second.start)
    return range(start, max(start, min(first.stop, second.stop)))


def read_span(span: range, length: int, border: Border) -> range:
    """The least range of an axis from which positions that overlap it are all read."""
    inside = intersect(span, range(length))
    if inside == span:
        return span
    outside = np.r_[span.start : inside.start, inside.stop : span.stop]
    read = [i for i in border.sources(outside, length).tolist() if i >= 0]
    return range(min(inside[0], *read, length), max(inside[-1], *read, 0) + 1)


def border_table(border: Border | None, halo: BorderSize, height: int, width: int) -> list[int]:
    """The sources of the rows above an image, a spare word, those below, and likewise for columns.

    With no border, each position is its own source.
    """
    words: list[int] = []
    for before, length, after in ((halo.top, height, halo.bottom), (halo.left, width, halo.right)):
        positions = np.r_[-before:1, length : length + after]
        words += (border.sources(positions, length) if border else positions).tolist()
    return words


def _wrapped_runs(span: range, length: int) -> Iterator[tuple[range, range]]:
    """Cut a span where it wraps round an axis. Yields each part, and where it is read from."""
    for start in range(round_down(span.start, length), span.stop, length):
        part = intersect(span, range(start, start + length))
        yield part, range(part.start - start, part.stop - start)


def holding(piece: Piece, image: View) -> View:
    """The image, in a buffer that holds only a piece of it. The rest would lie outside."""
    view = image._replace(strides=View.dense(image.dtype, list(map(len, piece))).strides)
    return view.shifted(-view.at(piece).offset)


def copy_piece(builder: PlanBuilder, piece: Piece, image: Load, copy: Load) -> None:
    """Any part of the piece that is outside the image wraps round."""
    _, height, width, _ = image.view.shape
    for (rows, source_rows), (columns, source_columns) in itertools.product(
        _wrapped_runs(piece.rows, height), _wrapped_runs(piece.columns, width)
    ):
        read = image.view.at(piece._replace(rows=source_rows, columns=source_columns))
        written = copy.view.at(piece._replace(rows=rows, columns=columns))
        plan_map(builder, Assignment(Load(copy.buffer, written), Load(image.buffer, read)))
