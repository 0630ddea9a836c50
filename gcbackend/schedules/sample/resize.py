"""The formulas that scale an image: nearest, linear, area and the pyramid's."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.arguments import as_choice
from gcbackend.core.integers import ceil_div
from gcbackend.core.numbers import Array
from gcbackend.core.plan import Parameter
from gcbackend.schedules.sample.formula import Formula, Interpolation, Pair, Taps, words_of
from gcbackend.schedules.sample.pool import LARGEST_CONSTANT_STRIDE, Pool


def resizing(
    source_size: Pair, dtype: np.dtype[Any], size: Pair, interpolation: str, align_corners: bool
) -> Formula:
    if as_choice(interpolation, ("nearest", "linear", "area"), "interpolation") != "area":
        return _Resize(source_size, dtype, size, interpolation, align_corners)
    if align_corners:
        raise ValueError("align_corners needs interpolation 'nearest' or 'linear', got 'area'")
    factors = source_size[0] // size[0], source_size[1] // size[1]
    is_whole = source_size == (factors[0] * size[0], factors[1] * size[1])
    if is_whole and max(factors) <= LARGEST_CONSTANT_STRIDE:
        # The same means, from a shader that knows where its taps are.
        return Pool(source_size, dtype, factors, factors, (0, 0), False, False)
    return _Area(source_size, size)


class _Line(NamedTuple):
    """Output pixel i lies at `(origin + i * step) / denominator` in the source."""

    origin: int
    step: int
    denominator: int

    @property
    def leads(self) -> str:
        """How many whole source pixels 0 to 3 steps pass, in GLSL."""
        return f"ivec4{tuple(i * self.step // self.denominator for i in range(4))}"

    def steps(self, pixels: Array, bits: int) -> Array:
        """Positions in steps of 2**-bits, halves rounded up."""
        whole, rest = np.divmod(self.origin + pixels * self.step, self.denominator)
        fraction = ((rest << (bits + 1)) + self.denominator) // (2 * self.denominator)
        return np.asarray((whole << bits) + fraction)


def _line_parameters(lines: list[_Line], rounding: Fraction) -> dict[str, Parameter]:
    words, rests = [], []
    for origin, step, denominator in reversed(lines):
        # The shader truncates three times, and must not land below an exact boundary.
        start = math.floor((Fraction(origin, denominator) + rounding) * 2**32) + 3
        fixed_step, rest = divmod((step << 64) // denominator, 1 << 32)
        words += words_of(start, fixed_step)
        rests.append(rest)
    return {"lines": words, "step_rest": rests, "output_pixel": (), "source_pixel": ()}


class _Resize(Interpolation):
    path = "sample/resize.comp"

    def __init__(
        self,
        source_size: Pair,
        dtype: np.dtype[Any],
        size: Pair,
        interpolation: str,
        align_corners: bool,
    ) -> None:
        super().__init__(interpolation, dtype)
        self.output_size = size
        self.contained = self.largest
        self._lines = [
            _Line(0, old - 1, max(new - 1, 1))
            if align_corners
            else _Line(old - new, 2 * old, 2 * new)
            for old, new in zip(source_size, size, strict=True)
        ]
        self.defines = {"AREA": False}
        if self.interpolates and all(line.step <= line.denominator for line in self._lines):
            down, across = (line.leads for line in self._lines)
            self.tile_defines = {"TAPS": "ivec2(3)", "LEADS_DOWN": down, "LEADS_ACROSS": across}
        self.parameters = _line_parameters(self._lines, Fraction(1, 2 << self.bits))

    def taps_of(self, rows: Array, columns: Array) -> tuple[Taps, Taps]:
        down, across = self._lines
        return (
            self.taps_at(down.steps(rows, self.bits)),
            self.taps_at(across.steps(columns, self.bits)),
        )


class _Area(Formula):
    """Each source pixel weighs as much as the output pixel covers of it."""

    path = "sample/resize.comp"

    def __init__(self, source_size: Pair, size: Pair) -> None:
        down, across = map(Fraction, source_size, size)
        self.output_size = size
        self.totals = down.numerator, across.numerator
        self._source_pixel = down.denominator, across.denominator
        # Like OpenCV, take two taps on both axes as soon as either is enlarged.
        self.taps = (_most_taps(down), _most_taps(across)) if min(down, across) >= 1 else (2, 2)
        self.contained = down.denominator == across.denominator == 1
        self.defines = {"AREA": True}
        lines = [_Line(0, ratio.numerator, ratio.denominator) for ratio in (down, across)]
        self.parameters = _line_parameters(lines, Fraction(0)) | {
            "output_pixel": self.totals[::-1],
            "source_pixel": self._source_pixel[::-1],
        }

    def taps_of(self, rows: Array, columns: Array) -> tuple[Taps, Taps]:
        return self._taps_along(0, rows), self._taps_along(1, columns)

    def _taps_along(self, axis: int, pixels: Array) -> Taps:
        output_pixel, source_pixel = self.totals[axis], self._source_pixel[axis]
        first, uncovered = np.divmod(pixels * output_pixel, source_pixel)
        edges = np.arange(self.taps[axis]) * source_pixel - uncovered[:, None]
        weights = np.diff(np.clip(edges, 0, output_pixel), append=output_pixel)
        return Taps(first, weights, output_pixel)


def _most_taps(ratio: Fraction) -> int:
    return ceil_div(ratio.numerator + ratio.denominator - 1, ratio.denominator)


class PyramidDown(Formula):
    path = "sample/pyr_down.comp"
    taps = 5, 5
    totals = 16, 16

    def __init__(self, source_size: Pair, dtype: np.dtype[Any]) -> None:
        self.output_size = ceil_div(source_size[0], 2), ceil_div(source_size[1], 2)

    def taps_of(self, rows: Array, columns: Array) -> tuple[Taps, Taps]:
        binomial = np.array([[1, 4, 6, 4, 1]])
        return Taps(2 * rows - 2, binomial, 16), Taps(2 * columns - 2, binomial, 16)
