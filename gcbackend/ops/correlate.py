"""The weighted filters, and their weights: `box`, `gaussian`, `correlate`, `sobel` and `scharr`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.arguments import as_array, as_choice, as_integer, as_integers, check_count
from gcbackend.core.info import as_dtype
from gcbackend.core.numbers import FLOAT32, Array, DType, as_number
from gcbackend.ops.examples import GREY, USUAL, VOLUME, example
from gcbackend.ops.filtering import (
    LARGEST_SEPARABLE,
    Sides,
    apply_filter,
    as_size,
    filtered_axes,
    for_each_axis,
    sized_examples,
)
from gcbackend.ops.pointwise import as_tensor_beside
from gcbackend.ops.weighted_sum import ROUNDINGS, WeightedSum, Weights, growth
from gcbackend.runtime.profiling import one_event
from gcbackend.schedules.op import cached
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.tensor import Tensor

# The total of a Gaussian's integer weights, where they have to be rounded.
_UNIT = 1 << 30
# More weights than this, if nearly equal, could round a float32 sum of 16-bit elements out by 1.
_MOST_ROUNDED_TERMS = 512
_LARGEST_DENSE = 31
_LARGEST_WEIGHT = (1 << 31) - 1
_LARGEST_SCALE = 1 << 62
# Leaves float32 room for a reciprocal, and for a sum of bytes.
_LARGEST_FACTOR = 1e35

# Smoothing and differencing weights.
_DERIVATIVES = {
    ("sobel", 3): ((1, 2, 1), (-1, 0, 1)),
    ("sobel", 5): ((1, 4, 6, 4, 1), (-1, -2, 0, 2, 1)),
    ("scharr", 3): ((3, 10, 3), (-1, 0, 1)),
}


def box(
    x: Tensor | ArrayLike,
    size: int | Sequence[int] = 3,
    *,
    rounding: str = "nearest",
    border: str | None = None,
    constant: Tensor | ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The mean of each window. `size` is up to 1,023: one number, or one for each axis.

    Integers round to `"nearest"`, which is `floor(v + 1/2)`, or `"truncate"` toward zero.
    """
    formula = box_formula(size, rounding, filtered_axes(x, layout))
    return apply_filter(formula, x, ImageOptions(border, constant, layout), out)


def gaussian(
    x: Tensor | ArrayLike,
    size: int | Sequence[int] | None = None,
    *,
    sigma: float | Sequence[float] | None = None,
    rounding: str = "nearest",
    border: str | None = None,
    constant: Tensor | ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """A Gaussian blur. `size` and `rounding` are as in `box`.

    With no `sigma` the weights are binomial and the size defaults to 3. With one, it defaults to
    `2 * ceil(3 * sigma) + 1`. There may be a sigma for each axis, and 0 leaves its axis alone.
    """
    x = as_tensor_beside(x, (constant,), out)
    formula = gaussian_formula(size, sigma, rounding, filtered_axes(x, layout), x.dtype)
    return apply_filter(formula, x, ImageOptions(border, constant, layout), out)


def correlate(
    x: Tensor | ArrayLike,
    weights: ArrayLike | tuple[ArrayLike, ArrayLike],
    *,
    scale: float = 1,
    dtype: DTypeLike | None = None,
    rounding: str = "nearest",
    border: str | None = None,
    constant: Tensor | ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The sum of each window times `weights`, which are not flipped, divided by `scale`.

    `weights` is a 2-D array with sides up to 31, or a (down, across) pair of 1-D arrays with
    lengths up to 1,023. The result has `dtype`, by default x's. Integers with whole weights and
    a whole scale are summed exactly, rounded as in `box`, and saturate.
    """
    formula = correlate_formula(weights, scale, rounding)
    dtype = None if dtype is None else as_dtype(dtype)
    return apply_filter(formula, x, ImageOptions(border, constant, layout), out, dtype)


def sobel(
    x: Tensor | ArrayLike,
    size: int = 3,
    *,
    border: str | None = None,
    constant: Tensor | ArrayLike | None = None,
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
    constant: Tensor | ArrayLike | None = None,
    layout: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The derivatives `(dx, dy)` with OpenCV's Scharr weights, in the dtypes of `sobel`."""
    return _derivatives("scharr", 3, x, ImageOptions(border, constant, layout))


@one_event
def _derivatives(
    name: str, size: int, x: Tensor | ArrayLike, options: ImageOptions
) -> tuple[Tensor, Tensor]:
    formulas = _derivative_formulas(name, size)
    x = as_tensor_beside(x, (options.constant,), None)
    dtype: DType = FLOAT32
    if x.dtype.kind in "iu" and x.quantization is None:
        dtype = np.dtype(np.int16 if x.dtype.itemsize == 1 else np.int32)
    dx, dy = (apply_filter(formula, x, options, None, dtype) for formula in formulas)
    return dx, dy


def box_formula(size: Any, rounding: Any, axes: int | None) -> WeightedSum:
    return _box(as_size(size, LARGEST_SEPARABLE, axes), as_choice(rounding, ROUNDINGS, "rounding"))


@cached
def _box(sides: Sides, rounding: str) -> WeightedSum:
    return _blur("box", [(1,) * side for side in sides], math.prod(sides), rounding)


def gaussian_formula(
    size: Any, sigma: Any, rounding: Any, axes: int | None, dtype: DType | None = None
) -> WeightedSum:
    """The dtype of the image, where it is known, decides how precise the weights are."""
    as_choice(rounding, ROUNDINGS, "rounding")
    integers = dtype is not None and dtype.kind in "iu"
    if sigma is None:
        sides = as_size(3 if size is None else size, LARGEST_SEPARABLE, axes)
        return _gaussian(sides, (None,) * 3, rounding, integers)
    sigmas = _as_sigmas(sigma)
    given = tuple(map(_default_side, sigmas)) if size is None else as_integers(size, "size")
    axes = axes or min(max(len(given), len(sigmas), 2), 3)
    sigmas = (0.0, *for_each_axis(sigmas, axes, "sigma"))[-3:]
    sides = as_size(given, LARGEST_SEPARABLE, axes)
    # Float sums would lose bits of a 32-bit integer, and truncate a flat image to one below.
    exact = rounding == "truncate" or dtype in (np.int32, np.uint32)
    exact |= (
        size is not None and sum(sides) > _MOST_ROUNDED_TERMS and dtype in (np.int16, np.uint16)
    )
    return _gaussian(sides, sigmas, rounding, integers and exact)


def _as_sigmas(value: Any) -> tuple[float, ...]:
    is_sequence = isinstance(value, list | tuple | range | np.ndarray) and np.ndim(value) > 0
    check_count(len(value) if is_sequence else 1, "sigma")
    sigmas = tuple(float(as_number(each, "sigma")) for each in (value if is_sequence else [value]))
    if not all(0 <= sigma < math.inf for sigma in sigmas):
        raise ValueError(f"sigma must be finite and not negative, got {value}")
    return sigmas


def _default_side(sigma: float) -> int:
    if 3 * sigma > LARGEST_SEPARABLE // 2:
        raise ValueError(
            f"sigma {sigma} needs a size above the limit of {LARGEST_SEPARABLE}: "
            f"use a sigma of at most {LARGEST_SEPARABLE // 2 / 3:.1f}, or give a size"
        )
    return 2 * math.ceil(3 * sigma) + 1


@cached
def _gaussian(
    sides: Sides, sigmas: tuple[float | None, ...], rounding: str, exact: bool
) -> WeightedSum:
    bells = [_bell(side, sigma, exact) for side, sigma in zip(sides, sigmas, strict=True)]
    return _blur("gaussian", bells, math.prod(map(sum, bells)) if exact else 1, rounding)


def _blur(name: str, lines: Sequence[Weights], scale: Any, rounding: str) -> WeightedSum:
    """From the weights along depth, down and across."""
    depth, height, width = map(len, lines)
    factors = tuple(lines if depth > 1 else lines[1:])
    return WeightedSum(depth, height, width, name, factors, scale, rounding, takes_volumes=True)


def _bell(length: int, sigma: float | None, exact: bool) -> Weights:
    """Integers if `exact`, and otherwise fractions that add up to one."""
    if length == 1 or sigma == 0:
        return (1,) if exact else (1.0,)
    if sigma is None:
        curve: list[Any] = [math.comb(length - 1, i) for i in range(length)]
    else:
        # Relative to the middle weights, which a tiny sigma would otherwise take to zero.
        squares = [(i - (length - 1) / 2) ** 2 for i in range(length)]
        curve = [math.exp((squares[length // 2] - each) / sigma / sigma / 2) for each in squares]
    total = sum(curve)
    if not exact:
        return tuple(weight / total for weight in curve)
    if sigma is None and total <= _UNIT:
        return tuple(curve)
    return tuple(round(weight * _UNIT / total) for weight in curve)


def _derivative_formulas(name: str, size: int) -> tuple[WeightedSum, WeightedSum]:
    """Along x and along y."""
    if (name, size) not in _DERIVATIVES:
        raise ValueError(f"size must be 3 or 5, got {size}")
    smooth, difference = _DERIVATIVES[name, size]
    return (
        _weighted(1, size, size, name, (smooth, difference)),
        _weighted(1, size, size, name, (difference, smooth)),
    )


def correlate_formula(weights: Any, scale: Any, rounding: Any) -> WeightedSum:
    scale = as_number(scale, "scale")
    if not 0 < abs(scale) < math.inf:
        raise ValueError(f"scale must be finite and not zero, got {scale}")
    scale = int(scale) if abs(scale) <= _LARGEST_SCALE and scale == int(scale) else float(scale)

    if isinstance(weights, tuple | list) and len(weights) == 2 and _is_pair(weights):
        down, across = map(_as_array, weights)
        size = as_size((len(down), len(across)), LARGEST_SEPARABLE, 2, "the weights' length")
        factors: Any = _as_weights(down, scale), _as_weights(across)
    else:
        dense = _as_array(weights)
        if dense.ndim != 2:
            raise ValueError(
                "weights must be a 2-D array, or a (down, across) pair of 1-D arrays; "
                f"got shape {dense.shape}"
            )
        size = as_size(dense.shape, _LARGEST_DENSE, 2, "the weights' shape")
        factors = (_as_weights(dense, scale),)
    if max(abs(scale), growth(factors) / min(abs(scale), 1)) > _LARGEST_FACTOR:
        raise ValueError(
            "the weights or the scale are too extreme for sums in float32: the scale, the weights' "
            f"magnitudes together, and their quotient must each be at most {_LARGEST_FACTOR}"
        )
    rounding = as_choice(rounding, ROUNDINGS, "rounding")
    return _weighted(*size, "correlate", factors, abs(scale), rounding)


_weighted = cached(WeightedSum)


def _is_pair(weights: Any) -> bool:
    return all(np.ndim(factor) == 1 for factor in weights)


def _as_array(weights: Any) -> Array:
    array = as_array(weights, "weights")
    if array.dtype.kind not in "biuf":
        raise TypeError(f"weights must be real numbers, got dtype {array.dtype}")
    return array


def _as_weights(array: Array, sign: float = 1) -> Weights:
    """Whole numbers of any dtype become ints, so that integer images are summed exactly."""
    values = array.astype(np.float64).ravel()
    if not np.isfinite(values).all():
        raise ValueError("weights must be finite, got NaN or infinity")
    values = values if sign > 0 else -values
    if values.min() >= -_LARGEST_WEIGHT - 1 and values.max() <= _LARGEST_WEIGHT:
        whole = values.astype(np.int64)
        return tuple((whole if (whole == values).all() else values).tolist())
    if array.dtype.kind != "f":
        raise ValueError("integer weights must fit int32: pass floats for larger ones")
    return tuple(values.tolist())


EXAMPLES = [
    *sized_examples(box),
    *sized_examples(gaussian),
    example(box, "127", USUAL, GREY, size=127),
    example(gaussian, "volume", "uint16", VOLUME, sigma=2, layout="DHW"),
    example(correlate, "", USUAL, GREY, weights=[[0, 1, 0], [1, -4, 1], [0, 1, 0]]),
    example(sobel, "", USUAL, GREY),
    example(scharr, "", USUAL, GREY),
]
