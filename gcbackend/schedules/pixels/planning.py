"""Cuts a formula's work into pieces whose reads fit a device's bindings."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from gcbackend.core.bindings import bind, fits
from gcbackend.core.integers import round_down, round_up
from gcbackend.core.plan import VECTOR_BYTES, Binding
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View, dense_strides
from gcbackend.expr.terms import Load
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import DeclinedError
from gcbackend.schedules.images import PIXELS, as_pixels
from gcbackend.schedules.pixels.launches import FIRST_INPUT_BINDING, Bound, Launcher, PixelOperand
from gcbackend.schedules.stencil.grid import Piece
from gcbackend.schedules.stencil.pieces import (
    LONGEST_AXIS,
    copy_piece,
    holding,
    intersect,
    read_span,
    widen,
)


def plan_pixels(launcher: Launcher, piece: Piece, is_uniform: bool = True) -> None:
    """All views have the axes of `PIXELS`, with no stride along one of length 1.

    A formula `is_uniform` if it does not ask for its row or its column.
    """
    width = launcher.dest.view.shape[2]
    flat = [_in_one_row(operand) for operand in (launcher.dest, *launcher.sources)]
    if is_uniform and not any(launcher.halo) and len(piece.columns) == width and all(flat):
        dest, *sources = filter(None, flat)
        launcher = replace(launcher, dest=dest, sources=sources)
        columns = range(piece.rows.start * width, piece.rows.stop * width)
        piece = piece._replace(rows=range(1), columns=columns)
    for view in (operand.view for operand in launcher.sources):
        spacing = launcher.builder.tuning.pixels.widest_spacing * view.shape[3] * view.itemsize
        if not 0 <= view.strides[2] <= spacing:
            raise DeclinedError
    _Planner(launcher).plan(piece)


def _in_one_row(operand: PixelOperand) -> PixelOperand | None:
    """Each picture as one long row, which has no ends to treat apart."""
    pictures, height, width, channels = operand.view.shape
    view = operand.view.reshaped((pictures, 1, height * width, channels))
    if view is None or operand.subsampling.down or height * width * channels > LONGEST_AXIS:
        return None
    return operand._replace(elements=Load(operand.elements.buffer, as_pixels(view, PIXELS)))


def _clamped(span: range, least: int, most: int) -> range:
    first, last = (min(max(end, least), most) for end in (span[0], span[-1]))
    return range(first, last + 1)


@dataclass
class _Planner:
    """What has no binding of its own is copied into a pool, a piece at a time, and shares that."""

    launcher: Launcher

    def __post_init__(self) -> None:
        self._builder, self._limits = self.launcher.builder, self.launcher.builder.limits
        most = round_down(self._limits.max_binding_bytes, VECTOR_BYTES)
        self._pool_bytes = min(self._builder.tuning.stencil.staging_bytes, most)

    def plan(self, whole: Piece) -> None:
        pooled: dict[Piece, dict[int, int]] = {}
        for piece in itertools.starmap(Piece, split(whole, self._footprints)):
            pooled[piece] = self._pooled(piece)
            if (nbytes := sum(pooled[piece].values())) > self._pool_bytes:
                raise ValueError(
                    f"one pixel's neighbourhood of {nbytes} bytes is too large for bindings of "
                    f"{self._pool_bytes} bytes: use a smaller size or fewer channels"
                )
        largest = max(sum(sizes.values()) for sizes in pooled.values())
        pool = Binding(self._builder.temporary(largest) if largest else 0, 0, largest)
        for piece, sizes in pooled.items():
            starts = dict(zip(sizes, itertools.accumulate([0, *sizes.values()]), strict=False))
            reads = [
                self._copied(n, piece, pool, starts[n])
                if n in starts
                else Bound(load.view, self._binding(load, self._read(n, piece)))
                for n, load in enumerate(self.launcher.loads)
            ]
            dest = self.launcher.dest.elements
            self.launcher.add(piece, Bound(dest.view, self._binding(dest, piece)), reads)

    def _around(self, number: int, piece: Piece) -> Piece:
        """What a piece reads of one of the loads, with any part that is outside the image."""
        launcher, view = self.launcher, self.launcher.loads[number].view
        whole = Piece(*map(range, view.shape))
        if number >= len(launcher.sources):
            return whole
        top, right, bottom, left = launcher.halo
        _, rows, columns, _ = launcher.sources[number].subsampling.read_by(piece)
        if launcher.run.stays_inside:
            rows = _clamped(rows, top, len(whole.rows) - 1 - bottom)
            columns = _clamped(columns, left, len(whole.columns) - 1 - right)
        return Piece(
            piece.planes if view.shape[0] > 1 else whole.planes,
            widen(rows, top, bottom),
            widen(columns, left, right),
            piece.channels if launcher.follows_channels(number) else whole.channels,
        )

    def _read(self, number: int, piece: Piece) -> Piece:
        """The least piece of a load that holds all that `piece` reads."""
        around, border = self._around(number, piece), self.launcher.border
        _, height, width, _ = self.launcher.loads[number].view.shape
        return around._replace(
            rows=read_span(around.rows, height, border),
            columns=read_span(around.columns, width, border),
        )

    def _copied_part(self, number: int, piece: Piece) -> Piece:
        """A wrapped border comes from the far edge, and so is copied along with the piece."""
        wraps = self.launcher.border is Border.WRAP
        return self._around(number, piece) if wraps else self._read(number, piece)

    def _binding(self, load: Load, piece: Piece) -> Binding:
        assert isinstance(load.buffer, int)
        return bind(load.buffer, *load.view.at(piece).extent, self._limits)

    def _inside(self, number: int, piece: Piece) -> View:
        view = self.launcher.loads[number].view
        return view.at(map(intersect, self._around(number, piece), map(range, view.shape)))

    @cached_property
    def _near(self) -> list[int]:
        """The sources that can be bound where they lie, in pieces of a fair size."""
        top, _, _, left = self.launcher.halo
        _, height, width, _ = self.launcher.dest.view.shape
        corner = 0, min(top, height - 1), min(left, width - 1), 0
        one = Piece(*(range(first, first + 1) for first in corner))
        extents = (self._inside(n, one).extent for n in range(len(self.launcher.sources)))
        room = self._limits.max_binding_bytes // 4
        return [n for n, (start, stop) in enumerate(extents) if stop - start <= room]

    def _pooled(self, piece: Piece) -> dict[int, int]:
        """The bytes of each load that is too widely spread, or for which no binding is left."""
        sizes, bound = {}, []
        for n, load in enumerate(self.launcher.loads):
            nbytes = self._copied_part(n, piece).size * load.view.itemsize
            sizes[n] = round_up(nbytes, VECTOR_BYTES)
            if fits(self._binding(load, self._read(n, piece)), self._limits):
                bound.append(n)
        has_flag = self.launcher.error_flag is not None
        room = self._limits.max_bindings - FIRST_INPUT_BINDING - has_flag
        if len(bound) < len(sizes) or len(bound) > room:
            bound = sorted(bound, key=sizes.__getitem__, reverse=True)[: room - 1]
        return {n: nbytes for n, nbytes in sizes.items() if n not in bound}

    def _footprints(self, part: Part) -> Iterator[Footprint]:
        piece, dest = Piece(*part), self.launcher.dest.view
        yield Footprint.bound(dest.at(piece).extent, dest.strides, self._limits)
        for number in self._near:
            view = self._inside(number, piece)
            strides = *view.strides[:3], view.strides[3] * self.launcher.follows_channels(number)
            yield Footprint.bound(view.extent, strides, self._limits)
        strides = dense_strides(list(map(len, piece)), 1)
        yield Footprint(sum(self._pooled(piece).values()), self._pool_bytes, strides)

    def _copied(self, number: int, piece: Piece, pool: Binding, start: int) -> Bound:
        load, part = self.launcher.loads[number], self._copied_part(number, piece)
        view = holding(part, load.view).shifted(start)
        copy_piece(self._builder, part, load, Load(pool.buffer, view))
        # A picture or a channel that serves for all keeps its stride of 0.
        pictures, rows, columns, channels = view.strides
        strides = pictures * (view.shape[0] > 1), rows, columns, channels * (view.shape[3] > 1)
        return Bound(view._replace(strides=strides), pool, self.launcher.border is Border.WRAP)
