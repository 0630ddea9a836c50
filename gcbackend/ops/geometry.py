"""Scaling and warping of images."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from gcbackend.schedules.images import Border, default_border
from gcbackend.schedules.sample.formula import Formula, as_pair
from gcbackend.schedules.sample.resize import PyramidDown, resizing
from gcbackend.schedules.sample.sampling import Sampling
from gcbackend.schedules.sample.warp import Warp, as_matrix
from gcbackend.tensors.calls import apply, as_tensors, quantization_of
from gcbackend.tensors.tensor import Tensor


def resize(
    x: Any,
    size: Sequence[int],
    *,
    interpolation: str = "linear",
    align_corners: bool = False,
    border: str | None = None,
    constant: float | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Scale images to `size`, a (height, width) pair, by "nearest", "linear" or "area".

    Pixel centres lie half a pixel inside the edges, unless `align_corners` puts the first and last
    output pixels on the first and last source pixels. Only "area" averages when it shrinks.
    The default border is "replicate".
    """
    border = default_border(constant) if border is None else border
    options = as_pair(size, "size"), interpolation, bool(align_corners)
    return sample("resize", x, resizing, options, layout, out, border, constant)


def warp_affine(
    x: Any,
    matrix: ArrayLike,
    size: Sequence[int],
    *,
    interpolation: str = "linear",
    inverse: bool = False,
    border: str = "constant",
    constant: float | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Warp images into a (height, width) `size`, by "nearest" or "linear" interpolation.

    The 2x3 `matrix` takes an input position (x, y, 1) to the output, or with `inverse` an output
    position to the input. Pixel centres are at integers. `constant` defaults to real zero.
    """
    options = as_matrix(matrix, 2), as_pair(size, "size"), interpolation, bool(inverse), border
    return sample("warp_affine", x, Warp, options, layout, out, border, constant)


def warp_perspective(
    x: Any,
    matrix: ArrayLike,
    size: Sequence[int],
    *,
    interpolation: str = "linear",
    inverse: bool = False,
    border: str = "constant",
    constant: float | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As `warp_affine`, with a 3x3 `matrix` whose last row gives the divisor."""
    options = as_matrix(matrix, 3), as_pair(size, "size"), interpolation, bool(inverse), border
    return sample("warp_perspective", x, Warp, options, layout, out, border, constant)


def pyr_down(
    x: Any,
    *,
    border: str | None = None,
    constant: float | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Blur with 5x5 binomial weights and keep every other pixel: a side n becomes (n + 1) // 2.

    The default border is "reflect101".
    """
    border = default_border(constant, "reflect101") if border is None else border
    return sample("pyr_down", x, PyramidDown, (), layout, out, border, constant)


def sample(
    name: str,
    x: Any,
    build: Callable[..., Formula],
    options: Sequence[Hashable],
    layout: str | None,
    out: Tensor | None,
    border: str = "replicate",
    constant: float | None = None,
) -> Tensor:
    (x,) = as_tensors(x, out=out)
    edge = Border.of(border, constant, x.dtype)
    operation = Sampling(name, x.info, layout, edge, quantization_of(out), build, *options)
    return apply(operation, x, out=out)
