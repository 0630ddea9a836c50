"""The shape of a run, and where its invocation holds what it reads. runs.glsl is the other half."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gcbackend.core.integers import ceil_div
from gcbackend.core.plan import WORD_BYTES
from gcbackend.core.regions import BorderSize
from gcbackend.core.view import View
from gcbackend.schedules.pixels.formula import Subsampling
from gcbackend.schedules.stencil.grid import Piece

# A pixel's results are a uvec4, and `stored` chooses among as many.
_MOST_CHANNELS = 4


class Read(NamedTuple):
    """A source, as far as it decides what is held."""

    view: View
    # Whether it is read only in the result's own channel.
    follows: bool
    subsampling: Subsampling


class Held(NamedTuple):
    """A source's part of the registers: from unit `first` on, `lines` of `units` for each row."""

    first: int = 0
    # One, unless it is planar and several of its channels are read.
    lines: int = 0
    units: int = 0
    channels: int = 0
    # The bytes to the first pixel, and from there to the next pixel and the next channel.
    lead: int = 0
    pixel_step: int = 0
    channel_step: int = 0
    # Whether a line may start anywhere in a unit of memory.
    is_shifted: bool = False


class Runs(NamedTuple):
    """The fewest whole pixels of a piece of `dest` that fill whole units."""

    dest: View
    piece: Piece
    # The channels that lie together in each pixel.
    packed: int
    unit_bytes: int

    @property
    def pixel_bytes(self) -> int:
        return self.packed * self.dest.itemsize

    @property
    def grain(self) -> int:
        """A row must start at a multiple of this, or none of its pixels starts a unit."""
        return math.gcd(self.pixel_bytes, self.unit_bytes)

    @property
    def pixels(self) -> int:
        return self.unit_bytes // self.grain

    @property
    def skew_factor(self) -> int:
        return pow(self.pixel_bytes // self.grain, -1, self.pixels)

    @property
    def across(self) -> int:
        """The runs that cover any row."""
        first, *others = map(self._skew, self._row_starts(self.dest))
        most_skew = self.pixels - 1 if any(others) else first
        return ceil_div(most_skew + len(self.piece.columns), self.pixels)

    def is_possible(self, most_elements: int) -> bool:
        has_whole_pixels = self.packed in (1, len(self.piece.channels))
        is_short = self.pixels * self.packed <= most_elements and self.packed <= _MOST_CHANNELS
        is_aligned = not any(nbytes % self.grain for nbytes in self._row_starts(self.dest))
        return has_whole_pixels and is_short and is_aligned

    def holding(
        self, sources: Sequence[Read], halo: BorderSize, most_words: int
    ) -> list[Held] | None:
        """None if they do not fit, or if a run could start among pixels that share a sample."""
        skews = map(self._skew, self._row_starts(self.dest))
        together = math.gcd(self.pixels, self.piece.columns.start, *skews)
        if any(together % (1 << source.subsampling.across) for source in sources):
            return None
        held, first, words, rows = [], 0, 0, halo.top + 1 + halo.bottom
        for source in sources:
            each, span = self._held(source, halo)
            held.append(each._replace(first=first))
            first += rows * each.lines * each.units
            words += rows * each.lines * ceil_div(span, WORD_BYTES)
        fits = words <= most_words and all(each.channels <= _MOST_CHANNELS for each in held)
        return held if fits else None

    def _held(self, source: Read, halo: BorderSize) -> tuple[Held, int]:
        """With the bytes of each line that are read."""
        view, follows, (down, across) = source
        is_one_plane, pixels = follows and self.packed == 1, self.pixels >> across
        channels, (_, pitch, step, channel_step) = view.shape[3], view.strides
        channels = 1 if is_one_plane else channels
        reach = (channels - 1) * channel_step
        lines, reach = (1, reach) if abs(reach) < step else (channels, 0)
        span = (halo.left + pixels + halo.right - 1) * step + abs(reach) + view.itemsize

        # Where in a unit the first run starts, and how that changes from one to another.
        read = view._replace(strides=(*view.strides[:3], channel_step * is_one_plane))
        skews = (self._skew(written) >> across for written in self._row_starts(self.dest))
        starts = zip(self._row_starts(read, source.subsampling), skews, strict=True)
        phase, *moves = (start - skew * step for start, skew in starts)
        moves += (
            pixels * step,
            pitch * (halo.top + halo.bottom + down > 0),
            channel_step * (lines > 1),
        )
        # A phase past the first pixel would make a shader for each place that a crop may have.
        phase %= self.unit_bytes
        is_shifted = phase >= max(step, 1) or any(move % self.unit_bytes for move in moves)

        before = max(-reach, 0)
        spare = 0 if is_shifted else (phase - halo.left * step - before) % self.unit_bytes
        units = ceil_div(spare + span, self.unit_bytes)
        channel_step = units * self.unit_bytes if lines > 1 else channel_step * (channels > 1)
        return Held(0, lines, units, channels, spare + before, step, channel_step, is_shifted), span

    def _row_starts(self, view: View, subsampling: Subsampling | None = None) -> list[int]:
        """The piece's first address, and the bytes to the next picture, row and plane."""
        piece, (picture, row, _, plane) = self.piece, view.strides
        planes = len(piece.channels) if self.packed == 1 else 1
        steps = (picture, len(piece.planes)), (row, len(piece.rows)), (plane, planes)
        first = view.at(subsampling.read_by(piece) if subsampling else piece).offset
        return [first, *(stride * (count > 1) for stride, count in steps)]

    def _skew(self, address: int) -> int:
        """The pixels from the last that starts a unit to the one at this address."""
        return address // self.grain * self.skew_factor % self.pixels
