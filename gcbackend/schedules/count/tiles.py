"""The tables that equalise an image's tiles, a band of tiles at a time: equalizing.comp."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gcbackend.core.bindings import bind, binding_capacity
from gcbackend.core.box import Box
from gcbackend.core.numbers import Array, dtype_code
from gcbackend.core.plan import Variant
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View, dense_strides
from gcbackend.expr.operand import Operand
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.copy.copying import plan_copy
from gcbackend.schedules.copy.padding import plan_pad
from gcbackend.schedules.count.histogram import BYTE_COUNTS_BYTES, bound_counts, plan_value_counts

# The values of a byte, and so the bytes of a table.
VALUES = 256


class Tiling(NamedTuple):
    """Equal tiles along an axis of `length` pixels. Past its end they hold its reflection.

    Gap n is the pixels that lie between the centres of tiles n - 1 and n.
    """

    length: int
    tiles: int
    side: int

    @property
    def tiles_a_pixel(self) -> np.float32:
        return np.float32(1) / np.float32(self.side)

    @property
    def gaps(self) -> range:
        """With one tile, all pixels are alike."""
        return range(self.tiles + (self.tiles > 1))

    def positions(self, pixels: Array) -> Array:
        """In tiles from the first one's centre, as the shader rounds them."""
        return pixels.astype(np.float32) * self.tiles_a_pixel - np.float32(0.5)

    def pixels_in(self, gaps: range) -> range:
        def gap_of(pixel: int) -> int:
            return min(math.floor(self.positions(np.array(pixel))) + 1, self.gaps[-1])

        pixels = range(self.length)
        return range(*(bisect_left(pixels, gap, key=gap_of) for gap in (gaps.start, gaps.stop)))

    def tiles_around(self, gaps: range) -> range:
        return range(max(gaps.start - 1, 0), min(gaps.stop, self.tiles))

    def padded_span(self, tiles: range) -> range:
        """The pixels of some tiles, and any before them that they reflect."""
        stop = tiles.stop * self.side
        return range(max(min(tiles.start * self.side, 2 * self.length - 1 - stop), 0), stop)


class Band(NamedTuple):
    """Some pixels, and the tiles whose tables they read: by plane, channel, row and column."""

    pixels: Part
    tiles: Part


@dataclass
class TilePlanner:
    """x's axes are planes, channels, rows and columns. `clip_limit` holds one number."""

    builder: PlanBuilder
    x: Operand
    down: Tiling
    across: Tiling
    clip_limit: Operand | None

    def bands(self) -> Iterator[tuple[Band, Operand]]:
        """Plan each band's tables in turn. They last until the next band is asked for."""
        if self.x.expr or (self.clip_limit and self.clip_limit.expr):
            raise DeclinedError
        most = max(_size(band.tiles) for band in self._bands)
        counts, tables = (self.builder.temporary(most * n) for n in (BYTE_COUNTS_BYTES, VALUES))
        for band in self._bands:
            plan_value_counts(self.builder, self._tiles_of(band), 4, counts)
            self._plan_tables(_size(band.tiles), counts, tables)
            view = View.dense(self.x.view.dtype, (_size(band.tiles) * VALUES,))
            yield band, Operand(tables, view)

    @cached_property
    def _bands(self) -> list[Band]:
        whole = *map(range, self.x.view.shape[:2]), self.down.gaps, self.across.gaps
        parts = split(whole, self._footprints)
        bands = (Band(self._pixels_in(part), self._tiles_around(part)) for part in parts)
        return [band for band in bands if all(band.pixels)]

    def _pixels_in(self, part: Part) -> Part:
        return *part[:2], self.down.pixels_in(part[2]), self.across.pixels_in(part[3])

    def _tiles_around(self, part: Part) -> Part:
        return *part[:2], self.down.tiles_around(part[2]), self.across.tiles_around(part[3])

    def _padded_part(self, tiles: Part) -> Part:
        return *tiles[:2], self.down.padded_span(tiles[2]), self.across.padded_span(tiles[3])

    def _footprints(self, part: Part) -> Iterator[Footprint]:
        """Planes and channels are cut first, since bands of one image count some tiles twice."""
        tiles, strides = self._tiles_around(part), dense_strides(list(map(len, part)), 1)
        yield Footprint(_size(tiles) * VALUES, binding_capacity(self.builder.limits), strides)
        is_ragged = any(n.tiles * n.side > n.length for n in (self.down, self.across))
        copies = is_ragged + (self.x.view.shape[1] > 1)
        need = _size(tiles) * (BYTE_COUNTS_BYTES + VALUES) + copies * _size(
            self._padded_part(tiles)
        )
        room = max(self.builder.tuning.count.band_bytes, 2 * self.x.view.size)
        yield Footprint(need, room, strides)

    def _tiles_of(self, band: Band) -> Operand:
        """Its axes are those of the band's tiles, and then the rows and columns of each."""
        part, shape = self._padded_part(band.tiles), self.x.view.shape
        inside = (range(span.start, min(span.stop, n)) for span, n in zip(part, shape, strict=True))
        x = Operand(self.x.buffer, self.x.view.at(inside))
        # Interleaved channels would be counted a byte at a time.
        x = self._copied(x) if shape[1] > 1 else x
        if x.view.size < _size(part):
            x = self._padded(x, tuple(map(len, part)))
        (*outer, rows, columns), height, width = band.tiles, self.down.side, self.across.side
        down = range(rows.start * height - part[2].start, len(part[2]))
        across = range(columns.start * width - part[3].start, len(part[3]))
        view = x.view.at([*(range(len(span)) for span in outer), down, across])
        *steps, row, column = view.strides
        strides = *steps, row * height, column * width, row, column
        view = view._replace(shape=(*map(len, band.tiles), height, width), strides=strides)
        return x._replace(view=view)

    def _copied(self, x: Operand) -> Operand:
        copy = Operand(self._copy_buffer, View.dense(x.view.dtype, x.view.shape))
        plan_copy(self.builder, Box.of(x.view, copy.view), x.number, copy.number)
        return copy

    def _padded(self, x: Operand, shape: tuple[int, ...]) -> Operand:
        padded = Operand(self._padded_buffer, View.dense(x.view.dtype, shape))
        widths = tuple((0, n - inside) for n, inside in zip(shape, x.view.shape, strict=True))

        def pad(source: Operand) -> None:
            plan_pad(self.builder, Border.REFLECT101, widths, source, None, padded)

        if not self.builder.tries(lambda: pad(x)):
            pad(self._copied(x))
        return padded

    def _band_buffer(self) -> int:
        return self.builder.temporary(max(_size(self._padded_part(x.tiles)) for x in self._bands))

    _copy_buffer, _padded_buffer = cached_property(_band_buffer), cached_property(_band_buffer)

    def _plan_tables(self, count: int, counts: int, tables: int) -> None:
        limits, clip = self.builder.limits, self.clip_limit
        bindings, parameters = [bind(tables, 0, count * VALUES, limits)], {"clip_limit_start": 0}
        defines: dict[str, int | str] = {}
        if clip:
            bindings.append(bind(clip.number, *clip.view.extent, limits))
            parameters["clip_limit_start"] = clip.view.offset - bindings[-1].offset
            defines["CLIP_DTYPE"] = dtype_code(clip.view.dtype)
            defines["CLIP_ELEMENT"] = f"ELEMENT_OF_{clip.view.itemsize}"
        shader = Variant.of("count/equalizing.comp", **defines)
        parameters["area"] = self.down.side * self.across.side
        for span, source in bound_counts(self.builder, counts, count):
            numbered = {"first_table": span.start, **parameters}
            self.builder.launch(shader, numbered, len(span), (source, *bindings))


def _size(part: Part) -> int:
    return math.prod(map(len, part))
