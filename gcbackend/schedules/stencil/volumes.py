"""Volumes, whose slices are an `Image`'s planes."""

from collections.abc import Iterator
from typing import NamedTuple

from gcbackend.core.integers import round_down, round_up
from gcbackend.core.view import View
from gcbackend.schedules.borders import Border
from gcbackend.schedules.images import Image
from gcbackend.schedules.stencil.grid import Piece
from gcbackend.schedules.stencil.pieces import LONGEST_AXIS, intersect, moved, read_span, widen


class Turned(NamedTuple):
    """A piece of some volumes, in an image whose rows are their slices."""

    image: Image
    piece: Piece
    source: View
    dest: View


def whole_volumes(planes: range, depth: int) -> range:
    return range(round_down(planes.start, depth), round_up(planes.stop, depth))


def read_planes(planes: range, halo: tuple[int, int], depth: int, border: Border) -> range:
    """As `read_span`. Each volume has its own borders."""

    def read(first: int) -> range:
        slices = intersect(moved(planes, -first), range(depth))
        return moved(read_span(widen(slices, *halo), depth, border), first)

    volumes = whole_volumes(planes, depth)[::depth]
    return range(read(volumes[0]).start, read(volumes[-1]).stop)


def turned(image: Image, piece: Piece, source: View, dest: View) -> Iterator[Turned]:
    """A pass along depth is a pass down each of these."""
    depth, height, width = image.depth, image.height, image.width
    is_flat = len(piece.columns) == width and height * width * image.channels <= LONGEST_AXIS
    is_flat &= all(view.strides[1] == width * view.strides[2] for view in (source, dest))
    for volumes, slices in _by_volume(piece.planes, depth):
        if is_flat:
            # A whole slice is one row, and each volume a plane.
            seen = image._replace(planes=image.planes // depth, width=height * width, depth=1)
            seen = seen._replace(height=depth)
            columns = range(piece.rows.start * width, piece.rows.stop * width)
            views = (_flat(view, seen) for view in (source, dest))
            yield Turned(seen, Piece(volumes, slices, columns, piece.channels), *views)
            continue
        # Slices and rows change places, which strides can express for only one volume at a time.
        seen = image._replace(planes=image.planes // depth * height, height=depth, depth=height)
        for volume in volumes:
            part = piece._replace(planes=moved(piece.rows, volume * height), rows=slices)
            yield Turned(seen, part, *(_swapped(view, seen, volume) for view in (source, dest)))


def _by_volume(planes: range, depth: int) -> Iterator[tuple[range, range]]:
    """Runs of volumes, each with the slices that it has among the planes."""
    start = planes.start
    while start < planes.stop:
        volume, first = divmod(start, depth)
        count = 1 if first else max((planes.stop - start) // depth, 1)
        slices = range(first, min(depth, planes.stop - volume * depth))
        yield range(volume, volume + count), slices
        start += count * len(slices)


def _flat(view: View, seen: Image) -> View:
    plane, _, *pixel = view.strides
    return view._replace(shape=seen.shape, strides=(seen.height * plane, plane, *pixel))


def _swapped(view: View, seen: Image, volume: int) -> View:
    plane, row, *pixel = view.strides
    view = view._replace(shape=seen.shape, strides=(row, plane, *pixel))
    return view.shifted(volume * (seen.height * plane - seen.depth * row))
