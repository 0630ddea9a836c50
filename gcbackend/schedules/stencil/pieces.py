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

# Shaders hold positions in an int, and reflecting one doubles it.
LONGEST_AXIS = (1 << 30) - 1


def widen(span: range, before: int, after: int) -> range:
    return range(span.start - before, span.stop + after)


def moved(span: range, by: int) -> range:
    return range(span.start + by, span.stop + by)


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
    rows = border_entries(border, halo.top, height, halo.bottom)
    return rows + border_entries(border, halo.left, width, halo.right)


def border_entries(border: Border | None, before: int, length: int, after: int) -> list[int]:
    """One axis of `border_table`."""
    positions = np.r_[-before:1, length : length + after]
    entries: list[int] = (border.sources(positions, length) if border else positions).tolist()
    return entries


def _wrapped_runs(span: range, axis: range) -> Iterator[tuple[range, range]]:
    """Cut a span where it wraps round an axis. Yields each part, and where it is read from."""
    for shift in range(
        round_down(span.start - axis.start, len(axis)), span.stop - axis.start, len(axis)
    ):
        part = intersect(span, moved(axis, shift))
        yield part, moved(part, -shift)


def wrapped_parts(piece: Piece, image: Piece) -> Iterator[tuple[Piece, Piece]]:
    """Each part of a piece that wraps round an image or a volume, and where it is read from."""
    for runs in itertools.product(*map(_wrapped_runs, piece, image)):
        part, read = zip(*runs, strict=True)
        yield Piece(*part), Piece(*read)


def holding(piece: Piece, image: View) -> View:
    """The image, in a buffer that holds only a piece of it. The rest would lie outside."""
    view = image._replace(strides=View.dense(image.dtype, list(map(len, piece))).strides)
    return view.shifted(-view.at(piece).offset)


def copy_piece(
    builder: PlanBuilder, piece: Piece, image: Load, copy: Load, within: Piece | None = None
) -> None:
    """Any part of the piece that is outside the image, or `within` it, wraps round."""
    for part, read in wrapped_parts(piece, within or Piece(*map(range, image.view.shape))):
        written = Load(copy.buffer, copy.view.at(part))
        plan_map(builder, Assignment(written, Load(image.buffer, image.view.at(read))))
