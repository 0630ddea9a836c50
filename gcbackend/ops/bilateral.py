"""`bilateral`: a blur that keeps edges."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_integer, check_plain
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import FLOAT32, Array, cast_values, dtype_code, stored_values
from gcbackend.core.regions import BorderSize
from gcbackend.core.tuning.stencil import BlockRows, StencilTuning
from gcbackend.ops.cast import cast
from gcbackend.ops.concat import stack
from gcbackend.ops.examples import COLOUR, GREY, USUAL, example
from gcbackend.ops.filtering import border_inputs, filter_op
from gcbackend.ops.pointwise import OptionValue, as_option, as_tensor_beside
from gcbackend.runtime.device import Device
from gcbackend.runtime.profiling import one_event
from gcbackend.schedules.borders import Border
from gcbackend.schedules.images import Image
from gcbackend.schedules.op import cached
from gcbackend.schedules.stencil.formula import Padded, StencilFormula, StencilPass
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.calls import apply
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.values import as_input

_LARGEST_SIZE = 63
_MOST_CHANNELS = 4
_SIGMAS = TensorInfo(2, FLOAT32)
# As in the shader, which could not divide by less.
_LEAST_SIGMA = 1.2e-38


@one_event
def bilateral(
    x: ArrayLike,
    size: int,
    sigma_color: ArrayLike,
    sigma_space: ArrayLike,
    *,
    border: str | None = None,
    constant: ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The mean over a disc, weighted by Gaussians of distance and of difference in colour.

    As in OpenCV, `size` is the disc's odd diameter, a difference is summed over the channels, and
    the default border is "reflect101".
    """
    size = as_integer(size, "size")
    if not (size % 2 and 1 <= size <= _LARGEST_SIZE):
        raise ValueError(f"size must be an odd number from 1 to {_LARGEST_SIZE}, got {size}")
    sigmas = _as_sigma(sigma_color, "sigma_color"), _as_sigma(sigma_space, "sigma_space")
    x = as_tensor_beside(x, (*sigmas, constant), out)
    check_plain(x, "x")
    check_plain(out, "out")
    formula = _formula(x.info, layout, size)
    border = Border.of(border, constant, "reflect101").value
    options = ImageOptions(border, constant, layout, valid_region=x._region)
    op = filter_op(formula, x.info, None, options)
    return apply(op, x, *border_inputs(x, options), _joined(sigmas, x.device), out=out)


@cached
def _formula(x: TensorInfo, layout: str | None, size: int) -> StencilFormula:
    if x.dtype.kind not in "iuf" or (x.dtype.itemsize > 2 and x.dtype != FLOAT32):
        raise TypeError(
            f"x has dtype {x.dtype}, but bilateral takes 8- and 16-bit integers, float16 and "
            "float32: cast it"
        )
    image = Image.of(x, layout)
    if image.all_channels > _MOST_CHANNELS:
        raise ValueError(
            f"bilateral takes at most {_MOST_CHANNELS} channels, but shape {x.shape} has "
            f"{image.all_channels} as {image.layout}"
        )
    return _BilateralFormula(max(size // 2, 1), image.all_channels, image.planar_channels > 1)


def _as_sigma(value: ArrayLike, name: str) -> OptionValue:
    sigma = as_option(value, name)
    if isinstance(sigma, Tensor):
        return sigma
    if not sigma >= 0:
        raise ValueError(f"{name} must be 0 or more, got {value!r}")
    return min(sigma, float(np.finfo(FLOAT32).max))


def _joined(sigmas: tuple[OptionValue, ...], device: Device) -> Tensor:
    if not any(isinstance(sigma, Tensor) for sigma in sigmas):
        return as_input(np.array(sigmas, FLOAT32), device)
    parts = [
        cast(x.reshape(()), FLOAT32)
        if isinstance(x, Tensor)
        else as_input(cast_values(float(x), FLOAT32), device)
        for x in sigmas
    ]
    return stack(parts)


@dataclass(frozen=True)
class _BilateralFormula(StencilFormula):
    radius: int
    channels: int
    is_planar: bool

    name = "bilateral"

    @property
    def halo(self) -> BorderSize:
        return BorderSize(self.radius)

    @property
    def params(self) -> TensorInfo:
        return _SIGMAS

    def is_uniform(self, axis: str) -> bool:
        return axis != "C"

    def passes(
        self, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning
    ) -> Iterator[StencilPass]:
        """Arithmetic takes far longer than loading, so a block has one row."""
        size, has_colours = 2 * self.radius + 1, self.channels > 1
        is_held = size <= tuning.largest_held_bilateral and not has_colours
        rows = BlockRows(int(is_held), int(size <= tuning.largest_streamed_bilateral))
        yield StencilPass(
            "ops/bilateral.comp",
            self.halo,
            {"COMPUTE": dtype_code(FLOAT32), "SEPARABLE": False},
            # A block holds one plane.
            BlockRows(0) if self.is_planar else rows,
            taps=size**2 * (1 + self.channels),
            mixes_channels=has_colours,
            # A centre, a sum and a weight, and more for the pixels that a block has in part.
            total_words=3 + 2 * has_colours,
        )

    def evaluate(self, padded: Padded, source: TensorInfo, dest: TensorInfo) -> Array:
        assert padded.params is not None
        in_colour, in_space = np.fmax(padded.params.astype(np.float64), _LEAST_SIGMA)
        padded = padded._replace(values=padded.values.astype(np.float64))
        centre, axis = padded.at(0, 0), padded.image.channel_axis
        sums, weights = np.zeros_like(centre), 1.0
        places = itertools.product(range(-self.radius, self.radius + 1), repeat=2)
        with np.errstate(all="ignore"):
            for (dy, dx), cell in zip(places, padded.cells(), strict=True):
                if 0 < (squared := dy**2 + dx**2) <= self.radius**2:
                    steps = cell - centre
                    apart = abs(steps).sum(() if axis is None else axis, keepdims=True)
                    weight = np.exp(-(squared / in_space**2 + (apart / in_colour) ** 2) / 2)
                    sums, weights = sums + weight * steps, weights + weight
            return stored_values(centre + sums / weights, dest)


EXAMPLES = [
    example(bilateral, "5", USUAL, GREY, size=5, sigma_color=30, sigma_space=2),
    example(bilateral, "colour", "uint8", COLOUR, size=9, sigma_color=30, sigma_space=2),
]
