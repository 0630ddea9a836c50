"""The array API's dtype objects, which are NumPy's, and its functions of dtypes."""

import builtins
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.arguments import as_choice
from gcbackend.core.info import as_dtype
from gcbackend.core.numbers import DType
from gcbackend.core.promotion import promoted
from gcbackend.ops.cast import cast_op
from gcbackend.runtime.device import Device
from gcbackend.runtime.registry import resolve
from gcbackend.tensors.array_arguments import ArrayArgument
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.creation import asarray
from gcbackend.tensors.host import narrowed
from gcbackend.tensors.tensor import Tensor

bool: DType = np.dtype("bool")
int8, int16, int32, int64 = map(np.dtype, ("int8", "int16", "int32", "int64"))
uint8, uint16, uint32, uint64 = map(np.dtype, ("uint8", "uint16", "uint32", "uint64"))
float16, float32, float64 = map(np.dtype, ("float16", "float32", "float64"))

# The standard's names for sets of dtypes, with NumPy's letters for them.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


class FloatInfo(NamedTuple):
    """Unlike NumPy's, its values are Python floats, so they promote no operand."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


def astype(
    x: ArrayLike,
    dtype: DTypeLike,
    /,
    *,
    copy: builtins.bool = True,
    device: Device | str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The stored values as NumPy converts them: unlike `cast`, it truncates and wraps.

    With `copy=False`, a tensor that needs no change is itself the result.
    """
    if device is not None and not (isinstance(x, Tensor) and x.device is resolve(device)):
        x, copy = asarray(x, device=device), False
    (x,), dtype = as_tensors(x, out=out), as_dtype(dtype)
    if dtype == x.dtype and out is None:
        return x.copy() if copy else x
    return apply(cast_op(x.info, dtype, saturate=False, truncate=True), x, out=out)


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype to which operators promote these tensors, arrays, dtypes and Python numbers."""
    numbers = [x for x in arrays_and_dtypes if isinstance(x, int | float)]
    dtypes = [counted_dtype(x) for x in arrays_and_dtypes if not isinstance(x, int | float)]
    if not dtypes:
        raise ValueError("result_type needs at least one tensor, array or dtype")
    dtype = promoted(*dtypes)
    if dtype.kind in "biu" and any(isinstance(x, float) for x in numbers):
        return float32
    return int32 if dtype == bool and any(type(x) is int for x in numbers) else dtype


def counted_dtype(operand: Any) -> DType:
    """The dtype with which a tensor, an array or a dtype takes part in promotion."""
    if isinstance(operand, ArrayArgument):
        return operand.counted_dtype
    is_numpy = isinstance(operand, np.ndarray | np.generic)
    return narrowed(np.asarray(operand)) if is_numpy else _dtype_of(operand)


def can_cast(from_: Any, to: DTypeLike, /) -> builtins.bool:
    """Whether NumPy counts the conversion of a dtype, or of a tensor's, to another as safe."""
    return np.can_cast(_dtype_of(from_), np.dtype(to))


def isdtype(dtype: DTypeLike, kind: Any) -> builtins.bool:
    """Whether `dtype` is of a kind: a dtype, a name such as "integral", or a tuple of those."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    dtype = np.dtype(dtype)
    if not isinstance(kind, str):
        return builtins.bool(dtype == np.dtype(kind))
    letter = "f" if dtype.name == "bfloat16" else dtype.kind
    return letter in _KINDS[as_choice(kind, _KINDS, "kind")]


def iinfo(type: Any, /) -> "np.iinfo[Any]":
    """The `bits`, `min` and `max` of an integer dtype, or of a tensor's."""
    if (dtype := _dtype_of(type)).kind not in "iu":
        raise ValueError(f"iinfo takes an integer dtype, got {dtype}")
    return np.iinfo(dtype)


def finfo(type: Any, /) -> FloatInfo:
    """The `bits`, `eps`, `min`, `max` and `smallest_normal` of a float dtype, or of a tensor's."""
    if (dtype := _dtype_of(type)).kind not in "fc":
        raise ValueError(f"finfo takes one of NumPy's float dtypes, got {dtype}")
    info = np.finfo(dtype)
    eps, most, smallest = map(float, (info.eps, info.max, info.smallest_normal))
    return FloatInfo(info.bits, eps, most, -most, smallest, info.dtype)


def _dtype_of(value: Any) -> DType:
    return as_dtype(value.dtype if isinstance(value, Tensor | np.ndarray | np.generic) else value)
