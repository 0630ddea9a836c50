"""What the methods in tensors/methods.py call."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gcbackend.core.arguments import as_integer
from gcbackend.core.info import as_dtype
from gcbackend.core.numbers import FLOAT32, require_arithmetic
from gcbackend.ops import dtypes, reductions, rounding, selection, views
from gcbackend.ops.quantize import dequantize
from gcbackend.tensors.calls import as_computable
from gcbackend.tensors.tensor import Tensor

# The largest powers of ten that float32 and int64 hold.
_MOST_FLOAT_PLACES, _MOST_INTEGER_PLACES = 38, 18


def _astype(x: Tensor, dtype: DTypeLike, casting: Any, copy: bool) -> Tensor:
    dtype = as_dtype(dtype)
    if not np.can_cast(x.dtype, dtype, casting):
        raise TypeError(f"cannot cast {x.dtype} to {dtype} with casting={casting!r}")
    return dtypes.astype(x, dtype, copy=copy)


def _moment(
    function: Callable[..., Tensor],
    x: Tensor,
    dtype: DTypeLike | None,
    out: Tensor | None,
    **options: Any,
) -> Tensor:
    """A mean, variance or deviation, with NumPy's `dtype`."""
    if dtype is None:
        return function(x, out=out, **options)
    if (dtype := as_dtype(dtype)) not in (np.float16, np.float32):
        raise TypeError(f"dtype must be float16 or float32, got {dtype}")
    if x.dtype == np.float16:
        x = x.astype(dtype, copy=False)
    return dtypes.astype(function(x, **options), dtype, copy=False, out=out)


def _cumsum(x: Tensor, axis: int | None, dtype: DTypeLike | None, out: Tensor | None) -> Tensor:
    if axis is None:
        x = _real(x).reshape(-1)
    return reductions.cumulative_sum(x, axis=axis, dtype=dtype, out=out)


def _real(x: Tensor) -> Tensor:
    return dequantize(x) if x.quantization else as_computable(x)


def _round(x: Tensor, decimals: int, out: Tensor | None) -> Tensor:
    decimals, x = as_integer(decimals, "decimals"), _real(x)
    is_integer = x.dtype.kind in "iu"
    if not decimals or (is_integer and decimals > 0):
        return rounding.round(x, out=out)
    if abs(decimals) > (most := _MOST_INTEGER_PLACES if is_integer else _MOST_FLOAT_PLACES):
        raise ValueError(f"decimals must be within {most} of zero for {x.dtype}, got {decimals}")
    rounded = _nearest_multiple(x, 10**-decimals) if is_integer else _rounded_floats(x, decimals)
    return dtypes.astype(rounded, x.dtype, copy=False, out=out)


def _nearest_multiple(x: Tensor, unit: int) -> Any:
    wide = x if x.dtype.itemsize == 8 else x.astype(np.int64)
    below = wide // unit
    # An odd quotient tips a tie upwards.
    rises = (wide - below * unit) * 2 + (below - below // 2 * 2) > unit
    return selection.where(rises, below + 1, below) * unit


def _rounded_floats(x: Tensor, decimals: int) -> Any:
    require_arithmetic(x.info)
    x, unit = x.astype(FLOAT32, copy=False), 10.0 ** abs(decimals)
    if decimals < 0:
        return rounding.round(x / unit) * unit
    scaled = x * unit
    # A larger float32 is whole already, and may have overflowed.
    return selection.where(abs(scaled) < 2**23, rounding.round(scaled) / unit, x)


METHODS: dict[Callable[..., Any] | str, Callable[..., Any]] = {
    np.ndarray.astype: _astype,
    np.ndarray.flatten: partial(views.reshape, shape=-1, copy=True),
    np.ndarray.squeeze: views.squeeze,
    np.ndarray.clip: selection.clip,
    np.ndarray.round: _round,
    np.ndarray.sum: reductions.sum,
    np.ndarray.prod: reductions.prod,
    np.ndarray.mean: partial(_moment, reductions.mean),
    np.ndarray.var: partial(_moment, reductions.var),
    np.ndarray.std: partial(_moment, reductions.std),
    np.ndarray.min: reductions.min,
    np.ndarray.max: reductions.max,
    np.ndarray.argmin: reductions.argmin,
    np.ndarray.argmax: reductions.argmax,
    np.ndarray.any: reductions.any,
    np.ndarray.all: reductions.all,
    np.ndarray.cumsum: _cumsum,
    "matrix_transpose": views.matrix_transpose,
}
