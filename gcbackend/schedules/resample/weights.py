"""Which source pixels each output pixel reads along one axis, and what they weigh."""

import math
from typing import NamedTuple

import numpy as np

from gcbackend.core.integers import round_up
from gcbackend.core.numbers import Array
from gcbackend.schedules.borders import Border

# The shaders take so many taps in each turn of their loops.
TAPS_A_TURN = 4
# Pillow's weights for 8-bit pixels have so many bits of fraction.
WEIGHT_BITS = 22

# How far a filter reaches to each side, in pixels: OpenCV's, and Pillow's before it is widened.
RADII = {"cubic": 2, "lanczos": 4}
ANTIALIASED_RADII = {"linear": 1, "cubic": 2, "lanczos": 3}


class Windows(NamedTuple):
    """For each output pixel, the weights of consecutive source pixels from `first` on.

    A weight of 0.0 is padding, and has no effect. One of -0.0 passes on a NaN, as in Pillow.
    """

    first: Array
    weights: Array

    @property
    def taps(self) -> int:
        return int(self.weights.shape[1])

    def of(self, pixels: range) -> "Windows":
        return Windows(*(each[pixels.start : pixels.stop] for each in self))

    def reads(self, length: int) -> range:
        """The source pixels in any window. Only an axis shorter than a window cuts one off."""
        return range(int(self.first.min()), min(int(self.first.max()) + self.taps, length))

    def fixed(self) -> Array:
        """The weights as integers. Like Pillow's, they need not add up to one."""
        scaled = self.weights * (1 << WEIGHT_BITS)
        return np.asarray(scaled + np.copysign(0.5, scaled)).astype(np.int64)


class Filter(NamedTuple):
    """Pillow's filter of this name if `antialias`, and otherwise OpenCV's."""

    name: str
    antialias: bool
    align_corners: bool
    border: Border

    def margin(self, old: int, new: int) -> int:
        """How far the source must be padded for a border that no window of the image can give."""
        is_padded = self.border in (Border.CONSTANT, Border.WRAP) and old != new
        return RADII[self.name] if is_padded else 0

    def most_taps(self, old: int, new: int) -> int:
        if not self.antialias:
            return 2 * RADII[self.name]
        return min(math.ceil(2 * ANTIALIASED_RADII[self.name] * max(old / new, 1)), old)

    def windows(self, old: int, new: int) -> Windows:
        """They lie in the padded source, and have whole turns of taps."""
        if old == new:
            return _inside(np.arange(new)[:, None], np.ones((new, 1)), old)
        if self.antialias:
            return _inside(*self._widened(old, new), old)
        margin = self.margin(old, new)
        positions, weights = self._interpolating(old, new)
        length = old + 2 * margin
        return _inside(self.border.sources(positions + margin, length), weights, length)

    def within(self, old: int, new: int, source: range) -> range:
        """The output pixels whose taps all lie in a range of the source. Not for `antialias`."""
        if old == new:
            return source
        positions, _ = self._interpolating(old, new)
        start = int(np.searchsorted(positions[:, 0], source.start))
        return range(start, max(int(np.searchsorted(positions[:, -1], source.stop)), start))

    def _interpolating(self, old: int, new: int) -> tuple[Array, Array]:
        radius, pixels = RADII[self.name], np.arange(new)
        centres: Array = (pixels + 0.5) * old / new - 0.5
        if self.align_corners:
            centres = pixels * (old - 1) / max(new - 1, 1)
        elif self.name == "lanczos":
            # OpenCV's rounding, which moves a 16-bit result by several levels.
            centres = centres.astype(np.float32)
        positions = np.floor(centres).astype(np.int64)[:, None] + np.arange(1 - radius, radius + 1)
        distances = np.abs(positions - centres[:, None])
        weights = _cubic(distances, -0.75) if self.name == "cubic" else _lanczos(distances, radius)
        # The sine of a multiple of pi is not quite zero.
        weights[(distances % 1 == 0) & (distances > 0)] = 0
        return positions, weights / weights.sum(1, keepdims=True)

    def _widened(self, old: int, new: int) -> tuple[Array, Array]:
        """Each operation is Pillow's, in its order, so that the weights round as they do there."""
        radius, scale = ANTIALIASED_RADII[self.name], old / new
        widening = max(scale, 1.0)
        centres = ((np.arange(new) + 0.5) * scale)[:, None]
        first = np.maximum((centres - radius * widening + 0.5).astype(np.int64), 0)
        stop = np.minimum((centres + radius * widening + 0.5).astype(np.int64), old)
        positions = first + np.arange((stop - first).max())
        distances = np.abs((positions - centres + 0.5) * (1.0 / widening))
        if self.name == "linear":
            weights = 1.0 - distances
        else:
            weights = _cubic(distances, -0.5) if self.name == "cubic" else _lanczos(distances, 3)
        weights[(distances >= radius) | (positions >= stop)] = 0
        weights /= weights.cumsum(1)[:, -1:]
        weights[(weights == 0) & (positions < stop)] = -0.0
        return np.minimum(positions, stop - 1), weights


def _cubic(t: Array, a: float) -> Array:
    return np.where(t < 1, ((a + 2) * t - (a + 3)) * t * t + 1, (((t - 5) * t + 8) * t - 4) * a)


def _lanczos(t: Array, radius: int) -> Array:
    return np.asarray(np.sinc(t) * np.sinc(t / radius))


def _inside(positions: Array, weights: Array, length: int) -> Windows:
    """Taps at any nearby positions of an axis, as windows of one width that do not overhang it."""
    taps = round_up(positions.shape[1], TAPS_A_TURN)
    first = np.minimum(positions.min(1), max(length - taps, 0))
    places = positions + (np.arange(len(first)) * taps - first)[:, None]
    sums = np.bincount(places.ravel(), weights.ravel(), len(first) * taps)
    sums[places[(weights == 0) & np.signbit(weights)]] = -0.0
    return Windows(first, sums.reshape(-1, taps))
