"""The rules for numbers: which dtypes compute, and how a value of one is stored as another.

`shaders/include/numbers.glsl` and `quantization.glsl` apply the same rules on a GPU.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gcbackend.core.arguments import as_array
from gcbackend.core.info import TensorInfo
from gcbackend.core.quantization import Quantization, scales_and_zero_points

Array = NDArray[Any]
DType = np.dtype[Any]

FLOAT32 = np.dtype(np.float32)

# The values of the names in dtypes.glsl. Going by name spares importing bfloat16's package.
_CODES = {
    "uint8": 0x01,
    "uint16": 0x02,
    "uint32": 0x04,
    "uint64": 0x08,
    "int8": 0x11,
    "int16": 0x12,
    "int32": 0x14,
    "int64": 0x18,
    "bool": 0x21,
    "float16": 0x32,
    "float32": 0x34,
    "float64": 0x38,
    "bfloat16": 0x42,
}
_ARITHMETIC = frozenset(map(np.dtype, ("u1", "u2", "u4", "i1", "i2", "i4", "f2", "f4")))
_ARITHMETIC_CODES = {dtype: _CODES[dtype.name] for dtype in _ARITHMETIC}
_NEAREST_ARITHMETIC = {"bool": "uint8", "int64": "int32", "uint64": "uint32"}


def dtype_code(dtype: DTypeLike) -> int:
    """A dtype as a shader's define."""
    return _ARITHMETIC_CODES.get(dtype := np.dtype(dtype)) or _CODES[dtype.name]


def is_castable(dtype: DType) -> bool:
    # A dtype's name is slow to find.
    return dtype in _ARITHMETIC or dtype.name in _CODES


def require_castable(dtype: DType, name: str) -> None:
    if not is_castable(dtype):
        raise TypeError(f"{name} has dtype {dtype}, but cast takes {', '.join(_CODES)}")


def is_arithmetic(info: TensorInfo) -> bool:
    return info.dtype in _ARITHMETIC and (info.quantization is None or info.dtype.itemsize == 1)


def require_arithmetic(info: TensorInfo, name: str = "x") -> None:
    """Refuse a tensor that kernels cannot compute with, and say how to convert it."""
    dtype = info.dtype
    if dtype not in _ARITHMETIC:
        nearest = _NEAREST_ARITHMETIC.get(dtype.name, "float32")
        convert = f"cast({name}, {nearest!r})" if dtype.name in _CODES else f"a cast to {nearest}"
        raise TypeError(
            f"{name} has dtype {dtype}, but arithmetic takes 8-, 16- and 32-bit integers, "
            f"float16 and float32: use {convert}"
        )
    if info.quantization is not None and dtype.itemsize > 1:
        raise TypeError(
            f"{name} is quantised {dtype}, but arithmetic takes quantised 8-bit integers only: "
            f"use dequantize({name}) to cast it to float32"
        )


def as_number(value: Any, name: str) -> int | float:
    """A Python or NumPy scalar as a Python number."""
    is_numpy = isinstance(value, np.generic | np.ndarray) and not value.ndim
    number = as_array(value, name).item() if is_numpy else value
    if not isinstance(number, int | float):
        raise TypeError(f"{name} must be a real number, got {value!r}")
    return int(number) if isinstance(number, int) else float(number)


def as_stored(value: Any, dtype: DType, name: str) -> Array:
    """A scalar as a 0-d array of `dtype`. A float dtype rounds it; an integer one must hold it."""
    number = as_number(value, name)
    if dtype.kind in "iu":
        bounds = np.iinfo(dtype)
        if not bounds.min <= number <= bounds.max or number != int(number):
            raise ValueError(
                f"{name} {value!r} does not fit {dtype}: "
                f"use a whole number from {bounds.min} to {bounds.max}"
            )
    with np.errstate(over="ignore"):
        return np.array(number, dtype)


def bits_of(stored: Array) -> int:
    """The stored bits of one element, as a shader's uint parameter."""
    return int(stored.view(f"u{stored.itemsize}").item())


def cast_values(values: ArrayLike, dtype: DTypeLike, *, saturate: bool = True) -> Array:
    """What `cast` stores: floats reach integers rounded half to even, with NaN as 0."""
    array, dtype = np.asarray(values), np.dtype(dtype)
    with np.errstate(all="ignore"):
        if dtype.name == "bfloat16" and array.itemsize >= 4:
            return _nearest_bfloat16(array).astype(dtype)
        if dtype.kind not in "iu" or array.dtype.kind == "b":
            return array.astype(dtype)
        if array.dtype.kind not in "iu":
            whole = np.rint(array.astype(np.float64))
            return _saturated(whole, dtype) if saturate else _wrapped(whole, dtype)
    if saturate:
        source, dest = np.iinfo(array.dtype.name), np.iinfo(dtype.name)
        array = np.clip(array, max(source.min, dest.min), min(source.max, dest.max))
    return np.asarray(array).astype(dtype)


def _nearest_bfloat16(array: Array) -> Array:
    """As float64. Some releases of bfloat16's package round twice, by way of float32."""
    values = array.astype(np.float64)
    if array.dtype.kind in "iu":
        # Keep one bit to show whether those that float64 cannot hold were all zero.
        low = array % 4096
        values = np.where(np.abs(values) < 2**53, values, (array - low) + 2048.0 * (low != 0))
    step = np.ldexp(1.0, np.maximum(np.frexp(values)[1] - 8, -133))
    return np.asarray(np.rint(values / step) * step)


def _saturated(whole: Array, dtype: DType) -> Array:
    bounds = np.iinfo(dtype)
    # The largest 64-bit integers are not floats, so they cannot be clipped to.
    too_high = whole >= float(bounds.max)
    inside = np.where(too_high | np.isnan(whole), 0, np.maximum(whole, float(bounds.min)))
    return np.where(too_high, dtype.type(bounds.max), inside.astype(dtype))


def _wrapped(whole: Array, dtype: DType) -> Array:
    magnitude = np.where(np.isfinite(whole), np.fmod(np.abs(whole), 2.0**64), 0).astype(np.uint64)
    return np.where(whole < 0, np.negative(magnitude), magnitude).astype(dtype)


def quantize_values(real: ArrayLike, quantization: Quantization, dtype: DTypeLike) -> Array:
    """`saturate(round_half_even(real / scale) + zero_point)`; NaN gives the zero point."""
    scales, zero_points = scales_and_zero_points(quantization, np.ndim(real))
    with np.errstate(all="ignore"):
        steps = np.rint(np.asarray(real, np.float32) / scales)
    return cast_values(np.where(np.isnan(steps), 0, steps).astype(np.float64) + zero_points, dtype)


def dequantize_values(stored: Array, quantization: Quantization) -> Array:
    """`scale * (stored - zero_point)` in float32, from the exact difference."""
    scales, zero_points = scales_and_zero_points(quantization, stored.ndim)
    with np.errstate(over="ignore"):
        return np.asarray((stored.astype(np.int64) - zero_points).astype(np.float32) * scales)


def real_values(stored: Array, info: TensorInfo) -> Array:
    """The numbers that a tensor's elements stand for, as float32."""
    if info.quantization is None:
        return stored.astype(np.float32)
    return dequantize_values(stored, info.quantization)


def stored_zeros(info: TensorInfo) -> Array:
    """The elements that stand for zero, as an array that broadcasts against the tensor."""
    if info.quantization is None:
        return np.zeros((), info.dtype)
    rank = 0 if info.quantization.axis is None else info.ndim
    return scales_and_zero_points(info.quantization, rank)[1].astype(info.dtype)


def stored_values(real: ArrayLike, info: TensorInfo) -> Array:
    """The elements with which a tensor stands for these numbers."""
    if info.quantization is None:
        return cast_values(real, info.dtype)
    return quantize_values(real, info.quantization, info.dtype)


def converted_values(
    stored: Array,
    source: TensorInfo,
    result: TensorInfo,
    select: Callable[[Array], Array] = np.asarray,
) -> Array:
    """A quantised tensor's values as a result holds them. Where scales agree, they are unchanged.

    `select` moves an array of the source's shape into the result's.
    """
    changed = stored_values(select(real_values(stored, source)), result)
    if source.quantization is None or result.quantization is None or source.dtype != result.dtype:
        return changed
    before: tuple[Array, ...] = scales_and_zero_points(source.quantization, source.ndim)
    after = scales_and_zero_points(result.quantization, result.ndim)
    same_scale, same_zero = (
        select(np.broadcast_to(old, source.shape)) == new
        for old, new in zip(before, after, strict=True)
    )
    return np.where(same_scale & same_zero, select(stored), changed)
