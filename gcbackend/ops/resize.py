"""Scaling of images. The shader is `shaders/ops/resize.comp`."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_choice
from gcbackend.core.integers import ceil_div
from gcbackend.core.numbers import Array, DType
from gcbackend.core.plan import Parameter
from gcbackend.ops.examples import COLOUR, USUAL, example
from gcbackend.ops.pool import Pooling
from gcbackend.ops.sampling import as_pair, sample
from gcbackend.schedules.borders import Border
from gcbackend.schedules.sample.sampler import Defines, Interpolator, Pair, Sampler, Taps
from gcbackend.tensors.tensor import Tensor

_INTERPOLATIONS = "nearest", "linear", "area"
# The shader truncates three times, and must not land below an exact boundary.
_SLACK = 3


def resize(
    x: Any,
    size: Sequence[int],
    *,
    interpolation: str = "linear",
    align_corners: bool = False,
    border: str | None = None,
    constant: ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Scale images to `size`, a (height, width) pair, by "nearest", "linear" or "area".

    Pixel centres lie half a pixel inside the edges, unless `align_corners` puts the first and last
    output pixels on the first and last source pixels. Only "area" averages when it shrinks.
    The default border is "replicate".
    """
    interpolation = as_choice(interpolation, _INTERPOLATIONS, "interpolation")
    options = as_pair(size, "size"), interpolation, bool(align_corners)
    return sample(
        "resize", x, _sampler, options, layout, out, Border.of(border, constant), constant
    )


def _sampler(old: Pair, dtype: DType, new: Pair, interpolation: str, aligned: bool) -> Sampler:
    if interpolation != "area":
        return _PointResize(old, dtype, new, interpolation, aligned)
    if aligned:
        raise ValueError("align_corners needs interpolation 'nearest' or 'linear', got 'area'")
    if old[0] % new[0] or old[1] % new[1]:
        return _AreaResize(old, new)
    # The same means, from a shader that knows where its taps are.
    factors = old[0] // new[0], old[1] // new[1]
    return Pooling(old, dtype, factors, factors)


class _Spacing(NamedTuple):
    """Along one axis, output pixel i lies at `(origin + i * step) / denominator` in the source."""

    origin: int
    step: int
    denominator: int

    def positions(self, pixels: Array, bits: int) -> Array:
        """With so many bits of fraction, halves rounded up."""
        whole, rest = np.divmod(self.origin + pixels * self.step, self.denominator)
        fraction = ((rest << (bits + 1)) + self.denominator) // (2 * self.denominator)
        return np.asarray((whole << bits) + fraction)


def _centres(old: int, new: int, aligned: bool) -> _Spacing:
    if aligned:
        return _Spacing(0, old - 1, max(new - 1, 1))
    return _Spacing(old - new, 2 * old, 2 * new)


def _step_parameters(down: _Spacing, across: _Spacing) -> dict[str, Parameter]:
    x, y = (across.step << 64) // across.denominator, (down.step << 64) // down.denominator
    return {"steps": (x >> 32, x >> 64, y >> 32, y >> 64), "step_rest": (x, y)}


class _PointResize(Interpolator):
    path = "ops/resize.comp"

    def __init__(
        self, old: Pair, dtype: DType, new: Pair, interpolation: str, aligned: bool
    ) -> None:
        super().__init__(interpolation, dtype)
        self.output_size, self.contained = new, self.largest
        self.defines = {"AREA": False}
        self._is_doubled = not aligned and new == (2 * old[0], 2 * old[1])
        down, across = _centres(old[0], new[0], aligned), _centres(old[1], new[1], aligned)
        self._spacings = down, across
        # Half of the last bit of fraction makes the shader's truncation round.
        lift = _SLACK + (1 << (31 - self.bits))
        x = (across.origin << 32) // across.denominator + lift
        y = (down.origin << 32) // down.denominator + lift
        starts = {"start_x": (x, x >> 32), "start_y": (y, y >> 32)}
        self.parameters = _step_parameters(down, across) | starts

    def tile_defines(self) -> Defines:
        """An enlarged image's windows start at nearly constant distances from a tile's first."""
        if self.largest or any(each.step > each.denominator for each in self._spacings):
            return {}
        if self._is_doubled:
            # Its tiles start at even pixels, so these distances are exact.
            return {"LEADS_DOWN": "ivec4(0, 1, 1, 2)", "LEADS_ACROSS": "ivec4(0, 1, 1, 2)"}
        # How many whole source pixels 0 to 3 steps pass.
        down, across = (
            f"ivec4{tuple(i * each.step // each.denominator for i in range(4))}"
            for each in self._spacings
        )
        return {"LEADS_DOWN": down, "LEADS_ACROSS": across, "TAPS": "ivec2(3)", "THREE_TAPS": True}

    def taps_of(self, rows: Array, columns: Array, *inputs: Array) -> tuple[Taps, Taps]:
        down, across = self._spacings
        return (
            self.taps_at(down.positions(rows, self.bits)),
            self.taps_at(across.positions(columns, self.bits)),
        )


class _AreaResize(Sampler):
    """Each source pixel weighs as much as the output pixel covers of it."""

    path = "ops/resize.comp"

    def __init__(self, old: Pair, new: Pair) -> None:
        self.output_size = new
        self.defines = {"AREA": True, "START": _SLACK}
        self.general_defines = {"TAPS": "p.taps", "WEIGHT_BITS": "weight_bits()"}
        self._spacings = down, across = [
            _Spacing(0, m // math.gcd(m, n), n // math.gcd(m, n))
            for m, n in zip(old, new, strict=True)
        ]
        self.totals = down.step, across.step
        # Like OpenCV, take two taps on both axes as soon as either is enlarged.
        shrinks = old[0] >= new[0] and old[1] >= new[1]
        self.taps = (_most_taps(down), _most_taps(across)) if shrinks else (2, 2)
        self.parameters = _step_parameters(down, across) | {
            "output_pixel": (across.step, down.step),
            "source_pixel": (across.denominator, down.denominator),
        }

    def taps_of(self, rows: Array, columns: Array, *inputs: Array) -> tuple[Taps, Taps]:
        return self._taps_along(0, rows), self._taps_along(1, columns)

    def _taps_along(self, axis: int, pixels: Array) -> Taps:
        _, output_pixel, source_pixel = self._spacings[axis]
        first, uncovered = np.divmod(pixels * output_pixel, source_pixel)
        edges = np.arange(self.taps[axis], dtype=np.int64) * source_pixel - uncovered[:, None]
        weights = np.diff(np.clip(edges, 0, output_pixel), append=output_pixel)
        return Taps(first, weights, output_pixel)


def _most_taps(spacing: _Spacing) -> int:
    return ceil_div(spacing.step + spacing.denominator - 1, spacing.denominator)


EXAMPLES = [
    example(resize, kind, USUAL, COLOUR, size=(200, 300), interpolation=kind)
    for kind in _INTERPOLATIONS
]
