"""Neighbourhood filters.

Each takes `border` ("replicate" by default, "constant", "reflect", "reflect101", "wrap" or
"undefined"), `constant` (the stored value of a constant border, by default real zero) and `layout`
(which axes are the image's).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.arguments import as_integer
from gcbackend.core.info import as_dtype
from gcbackend.core.numbers import FLOAT32, DType
from gcbackend.runtime.profiling import one_event
from gcbackend.schedules.stencil import ranks
from gcbackend.schedules.stencil import weights as weighted
from gcbackend.schedules.stencil.elementwise import NonMaxima
from gcbackend.schedules.stencil.formula import Formula
from gcbackend.schedules.stencil.op import stencil
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.tensor import Tensor


def box(
    x: Tensor | ArrayLike,
    size: int | Sequence[int] = 3,
    *,
    rounding: str = "nearest",
    border: str | None = None,
    constant: float | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The mean of each window. `size` is odd, or a (height, width) pair, up to 255.

    Integers round to `"nearest"`, which is `floor(v + 1/2)`, or `"truncate"` toward zero.
    """
    return _filter(weighted.box(size, rounding), x, ImageOptions(border, constant, layout), out)


def gaussian(
    x: Tensor | ArrayLike,
    size: int | Sequence[int] | None = None,
    *,
    sigma: float | None = None,
    rounding: str = "nearest",
    border: str | None = None,
    constant: float | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """A Gaussian blur. `size` and `rounding` are as in `box`.

    With no `sigma` the weights are binomial and the size defaults to 3. With one, it defaults to
    `2 * ceil(3 * sigma) + 1`.
    """
    (x,) = as_tensors(x, out=out)
    formula = weighted.gaussian(size, sigma, rounding, x.dtype)
    return _filter(formula, x, ImageOptions(border, constant, layout), out)


def dilate(
    x: Tensor | ArrayLike,
    size: int | Sequence[int] | None = None,
    *,
    footprint: ArrayLike | None = None,
    border: str | None = None,
    constant: float | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The largest value in each window, of a `size` up to 255, by default 3.

    A `footprint` takes the place of the size: a boolean mask with odd sides up to 31, not mirrored.
    """
    return _filter(ranks.Dilate.of(size, footprint), x, ImageOptions(border, constant, layout), out)


def erode(
    x: Tensor | ArrayLike,
    size: int | Sequence[int] | None = None,
    *,
    footprint: ArrayLike | None = None,
    border: str | None = None,
    constant: float | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The smallest value in each window. The arguments are as in `dilate`."""
    return _filter(ranks.Erode.of(size, footprint), x, ImageOptions(border, constant, layout), out)


def median(
    x: Tensor | ArrayLike,
    size: int | Sequence[int] | None = None,
    *,
    footprint: ArrayLike | None = None,
    border: str | None = None,
    constant: float | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`sorted[count // 2]` of each window. `size` and `footprint` are as in `dilate`, up to 15."""
    return _filter(ranks.Median.of(size, footprint), x, ImageOptions(border, constant, layout), out)


def correlate(
    x: Tensor | ArrayLike,
    weights: ArrayLike | tuple[ArrayLike, ArrayLike],
    *,
    scale: float = 1,
    dtype: DTypeLike | None = None,
    rounding: str = "nearest",
    border: str | None = None,
    constant: float | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The sum of each window times `weights`, which are not flipped, divided by `scale`.

    `weights` is a 2-D array with odd sides up to 31, or a (down, across) pair of 1-D arrays with
    odd lengths up to 255. The result has `dtype`, by default x's. Integers with whole weights and
    a whole scale are summed exactly, rounded as in `box`, and saturate.
    """
    formula = weighted.correlate(weights, scale, rounding)
    dtype = None if dtype is None else as_dtype(dtype)
    return _filter(formula, x, ImageOptions(border, constant, layout), out, dtype)


def sobel(
    x: Tensor | ArrayLike,
    size: int = 3,
    *,
    border: str | None = None,
    constant: float | None = None,
    layout: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The derivatives `(dx, dy)` with OpenCV's Sobel weights, of size 3 or 5.

    They are int16 from 8-bit integers, int32 from wider ones, and float32 from floats and from
    quantised values.
    """
    return _derivatives(
        "sobel", as_integer(size, "size"), x, ImageOptions(border, constant, layout)
    )


def scharr(
    x: Tensor | ArrayLike,
    *,
    border: str | None = None,
    constant: float | None = None,
    layout: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The derivatives `(dx, dy)` with OpenCV's Scharr weights, in the dtypes of `sobel`."""
    return _derivatives("scharr", 3, x, ImageOptions(border, constant, layout))


def non_maxima_suppression(
    x: Tensor | ArrayLike,
    *,
    border: str | None = None,
    constant: float | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """x where it is >= the three above and the one to the left, and > the other four; else 0."""
    return _filter(NonMaxima(), x, ImageOptions(border, constant, layout), out)


@one_event
def _derivatives(
    name: str, size: int, x: Tensor | ArrayLike, options: ImageOptions
) -> tuple[Tensor, Tensor]:
    formulas = weighted.derivatives(name, size)
    (x,) = as_tensors(x)
    dtype: DType = FLOAT32
    if x.dtype.kind in "iu" and x.quantization is None:
        dtype = np.dtype(np.int16 if x.dtype.itemsize == 1 else np.int32)
    dx, dy = (_filter(formula, x, options, None, dtype) for formula in formulas)
    return dx, dy


def _filter(
    formula: Formula,
    x: Tensor | ArrayLike,
    options: ImageOptions,
    out: Tensor | None,
    dtype: DType | None = None,
) -> Tensor:
    (x,) = as_tensors(x, out=out)
    if x._region is not None:
        options = options._replace(valid_region=x._region)
    dest = None if out is None else out._info
    return apply(stencil(formula, x._info, dest, options, dtype), x, out=out)
