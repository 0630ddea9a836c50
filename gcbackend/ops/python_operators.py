"""`+`, `-` and `*` on tensors. They promote and wrap as NumPy's do."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gcbackend.core.numbers import FLOAT32, DType
from gcbackend.tensors.host import assignable, host_array
from gcbackend.tensors.tensor import Tensor


def combine(function: Callable[..., Tensor], x: Any, y: Any) -> Any:
    """`x + y` and the like, where `function` is `add` and either operand is a tensor."""
    tensor, other = (x, y) if isinstance(x, Tensor) else (y, x)
    if isinstance(other, Tensor) and _is_number(tensor):
        tensor, other = other, tensor
    if isinstance(other, np.float64) and (_computes(tensor.dtype) or tensor.dtype.kind == "b"):
        # It is a Python float too, and what `np.sqrt(2)` or a mean gives unasked.
        x, y = (tensor, float(other)) if tensor is x else (float(other), tensor)
        return combine(function, x, y)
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


def update(function: Callable[..., Tensor], tensor: Tensor, other: Any) -> Any:
    """`tensor += other` and the like."""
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


def negate(tensor: Tensor) -> Any:
    # Subtracting would lose the sign of a zero, and -1 fits no unsigned dtype.
    return tensor * -1.0 if tensor.dtype.kind == "f" else 0 - tensor


def _result_dtype(tensor: Tensor, other: Any) -> DType | None:
    """None for an operand that is not ours to handle."""
    if _is_number(other):
        other = 0.0 if other.dtype.kind == "f" else 0
    if isinstance(other, Tensor):
        return np.promote_types(tensor.dtype, other.dtype)
    if _is_numpy(other):
        is_real = other.dtype.kind in "biuf" and tensor.dtype.kind in "biuf"
        return np.result_type(tensor.dtype, other) if is_real else None
    if isinstance(other, int | float | list | tuple):
        if tensor.dtype.kind == "b":
            return host_array(other).dtype
        promotes = (
            tensor.dtype.kind in "iu"
            and type(other) is not int
            and host_array(other).dtype.kind == "f"
        )
        return FLOAT32 if promotes else tensor.dtype
    return None


def _as_operand(value: Any, dtype: DType) -> Any:
    if isinstance(value, Tensor):
        return value if value.quantization or _is_number(value) else value.astype(dtype, copy=False)
    if _is_numpy(value):
        return np.asarray(value, dtype)
    return assignable(value, dtype).astype(dtype) if isinstance(value, list | tuple) else value


def _is_number(value: Any) -> bool:
    """Whether it is a 0-d tensor of 64 bits, which acts as the Python number would."""
    if not isinstance(value, Tensor) or value._info.shape:
        return False
    return value.dtype.itemsize == 8 and value.dtype.kind in "iuf"


def _is_numpy(value: Any) -> bool:
    """Subclasses of ndarray are left out, since they have their own rules."""
    return type(value) is np.ndarray or isinstance(value, np.generic)


def _computes(dtype: DType) -> bool:
    return dtype.kind in "iuf" and dtype.itemsize <= 4
