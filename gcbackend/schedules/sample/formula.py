"""What sets one sampling operator apart: where its taps lie and what they weigh."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.arguments import as_integers
from gcbackend.core.numbers import Array
from gcbackend.core.plan import Parameter

# (height, width), here as everywhere on the host. Shaders take the reverse.
Pair = tuple[int, int]

# Positions then fit 32-bit integers, with room for windows and borders.
LONGEST_SIDE = 1 << 27


class Taps(NamedTuple):
    """Along one axis, for each of some output pixels: consecutive taps with integer weights."""

    first: Array
    weights: Array
    # What the weighted sum is divided by.
    total: Array | int

    @property
    def positions(self) -> Array:
        return self.first[:, None] + np.arange(self.weights.shape[-1])

    def inside(self, length: int, start: int = 0) -> Array:
        """For each pixel, whether all the taps that have weight are in a range."""
        offsets = self.positions - start
        return np.asarray((((offsets >= 0) & (offsets < length)) | (self.weights == 0)).all(-1))


class Formula(ABC):
    """The host's half of a shader that implements `shaders/sample/window.glsl`."""

    path: str
    defines: Mapping[str, int | str] = {}
    # Further defines, with which a tile of up to 4x4 pixels shares more of its taps.
    tile_defines: Mapping[str, int | str] = {}
    parameters: Mapping[str, Parameter] = {}
    output_size: Pair
    taps: Pair
    # The most that the weights along each axis add up to.
    totals: Pair
    # True if the result is the largest tap, and not a weighted mean.
    largest = False
    # True if the weights are fractions rounded to the precision of the data.
    interpolates = False
    # False if padding counts in a mean, as real zeros.
    weights_add_up = True
    # True if no tap is outside the source.
    contained = False
    # True if it is contained, and the shader knows how far each window is from the next.
    regular = False
    # True if the taps down depend on the row alone, and those across on the column.
    upright = True

    def sliding(self, axis: int) -> tuple[int, int] | None:
        """The taps before and after each pixel, if one window slides down (0) or across (1)."""
        return None

    @abstractmethod
    def taps_of(self, rows: Array, columns: Array) -> tuple[Taps, Taps]:
        """The taps down and across for these output pixels."""

    def footprint(self, rows: range, columns: range) -> tuple[range, range] | None:
        """The positions that a box of output pixels may read, or None for any."""
        corners = np.repeat([rows[0], rows[-1]], 2), np.tile([columns[0], columns[-1]], 2)
        # The margin covers positions that a shader rounds the other way.
        down, across = (
            range(taps.first.min() - 1, taps.first.max() + count + 1)
            for taps, count in zip(self.taps_of(*corners), self.taps, strict=True)
        )
        return down, across


class Interpolation(Formula):
    """Nearest or linear, at positions that are whole numbers of steps, 2**bits to a pixel."""

    def __init__(self, interpolation: str, dtype: np.dtype[Any]) -> None:
        self.largest = interpolation == "nearest"
        self.interpolates = not self.largest
        # Two 12-bit weights and an 8-bit value fill a 32-bit sum.
        self.bits = 0 if self.largest else 12 if dtype.itemsize == 1 else 23
        self.taps = (1, 1) if self.largest else (2, 2)
        self.totals = 1 << self.bits, 1 << self.bits

    def taps_at(self, steps: Array) -> Taps:
        one = 1 << self.bits
        whole, fraction = np.divmod(steps, one)
        return Taps(whole, np.stack([one - fraction, fraction][: self.taps[0]], -1), one)


def as_pair(value: Any, name: str, *, lowest: int = 1, or_number: bool = False) -> Pair:
    numbers = as_integers(value, name)
    if or_number and len(numbers) == 1:
        numbers *= 2
    if len(numbers) != 2 or min(numbers) < lowest or max(numbers) > LONGEST_SIDE:
        form = "a number or a (height, width) pair" if or_number else "a (height, width) pair"
        raise ValueError(f"{name} must be {form}, from {lowest} to {LONGEST_SIDE}; got {value!r}")
    return numbers[0], numbers[1]


def words_of(*fixed: int) -> list[int]:
    """64-bit integers as the (low, high) words of `fixed.glsl`."""
    return [(value >> shift) & 0xFFFFFFFF for value in fixed for shift in (0, 32)]
