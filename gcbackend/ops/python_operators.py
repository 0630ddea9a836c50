"""`+`, `-` and `*` on tensors. They promote and wrap as NumPy's do."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gcbackend.core.numbers import FLOAT32, DType
from gcbackend.ops.arithmetic import add, multiply, subtract
from gcbackend.tensors.host import assignable, host_array
from gcbackend.tensors.protocols import ON_DEVICE
from gcbackend.tensors.tensor import Tensor


def _combine(function: Callable[..., Tensor], x: Any, y: Any) -> Any:
    tensor, other = (x, y) if isinstance(x, Tensor) else (y, x)
    if isinstance(other, np.float64) and (_computes(tensor.dtype) or tensor.dtype.kind == "b"):
        # It is a Python float too, and what `np.sqrt(2)` or a mean gives unasked.
        x, y = (tensor, float(other)) if tensor is x else (float(other), tensor)
        return _combine(function, x, y)
    dtype = _result_dtype(tensor, other)
    if dtype is None:
        return NotImplemented
    if _is_numpy(other) and not _takes(tensor, other, dtype):
        # No device gives NumPy's values here, so NumPy answers.
        return NotImplemented
    if _computes(dtype) and not tensor.quantization:
        x, y = _as_operand(x, dtype), _as_operand(y, dtype)
    return function(x, y, saturate=tensor.quantization is not None)


def _takes(tensor: Tensor, array: Any, dtype: DType) -> bool:
    return not array.ndim if tensor.quantization else _computes(dtype)


def _update(function: Callable[..., Tensor], tensor: Tensor, other: Any) -> Any:
    if hasattr(other, "__array__") and not isinstance(other, Tensor | np.generic):
        # Left to its own operator, it would replace the name and leave the tensor as it was.
        other = host_array(other)
    dtype = _result_dtype(tensor, other)
    if dtype is None:
        return NotImplemented
    saturate = tensor.quantization is not None
    if not tensor.quantization:
        if not np.can_cast(dtype, tensor.dtype, "same_kind"):
            raise TypeError(
                f"the result has dtype {dtype}, so it cannot replace a tensor of {tensor.dtype}; "
                "convert the other operand with astype"
            )
        other = _as_operand(other, tensor.dtype)
    function(tensor, other, saturate=saturate, out=tensor)
    return tensor


def _negate(tensor: Tensor) -> Any:
    # Subtracting would lose the sign of a zero, and -1 fits no unsigned dtype.
    return tensor * -1.0 if tensor.dtype.kind == "f" else 0 - tensor


def _result_dtype(tensor: Tensor, other: Any) -> DType | None:
    """None for an operand that is not ours to handle."""
    if isinstance(other, Tensor):
        return np.promote_types(tensor.dtype, other.dtype)
    if _is_numpy(other):
        is_real = other.dtype.kind in "biuf" and tensor.dtype.kind in "biuf"
        return np.result_type(tensor.dtype, other) if is_real else None
    if isinstance(other, int | float | list | tuple):
        if tensor.dtype.kind == "b":
            return host_array(other).dtype
        promotes = tensor.dtype.kind in "iu" and host_array(other).dtype.kind == "f"
        return FLOAT32 if promotes else tensor.dtype
    return None


def _as_operand(value: Any, dtype: DType) -> Any:
    if isinstance(value, Tensor):
        return value if value.quantization else value.astype(dtype, copy=False)
    if _is_numpy(value):
        return np.asarray(value, dtype)
    return assignable(value, dtype).astype(dtype) if isinstance(value, list | tuple) else value


def _is_numpy(value: Any) -> bool:
    """Subclasses of ndarray are left out, since they have their own rules."""
    return type(value) is np.ndarray or isinstance(value, np.generic)


def _computes(dtype: DType) -> bool:
    return dtype.kind in "iuf" and dtype.itemsize <= 4


ON_DEVICE[operator.neg] = _negate
for _plain, _in_place, _function in (
    (operator.add, operator.iadd, add),
    (operator.sub, operator.isub, subtract),
    (operator.mul, operator.imul, multiply),
):
    ON_DEVICE[_plain] = partial(_combine, _function)
    ON_DEVICE[_in_place] = partial(_update, _function)
