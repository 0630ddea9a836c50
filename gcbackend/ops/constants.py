"""The `constant` of a border: one stored value, or a colour, on the host or in a tensor."""

from typing import Any

import numpy as np

from gcbackend.core.arguments import as_array, check_count, check_plain
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, DType, as_stored, stored_zeros
from gcbackend.ops.cast import cast
from gcbackend.tensors.storage import view_of
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.values import as_input


def constant_input(constant: Any, x: Tensor, channel_axis: int | None) -> Tensor:
    """It has x's dtype, and is 0-d or else varies along one of x's axes. None is real zero.

    Values in a tensor are not checked: they are rounded and saturated.
    """
    if not isinstance(constant, Tensor):
        return as_input(host_constant(constant, x.info, channel_axis), x.device)
    shape = tensor_constant_shape(constant, x.info, channel_axis)
    stored = constant._seen_as(TensorInfo(constant.shape, constant.dtype), view_of(constant))
    return (stored if stored.dtype == x.dtype else cast(stored, x.dtype)).reshape(shape)


def host_constant(constant: Any, x: TensorInfo, channel_axis: int | None) -> Array:
    """The checked values of `constant_input`."""
    if constant is None:
        zeros = stored_zeros(x)
        if zeros.ndim and len(set(zeros.flat)) < 2:
            return np.full((), next(zeros.flat, 0), x.dtype)
        return zeros.reshape((1,) * (x.ndim - zeros.ndim) + zeros.shape) if zeros.ndim else zeros
    if not np.ndim(constant):
        return _stored(constant, x.dtype)
    values = as_array(constant, "constant")
    check_count(values.size, "constant")
    shape = _constant_shape(values.shape, x, channel_axis)
    # Python's own integers may be too large for the array that NumPy chose.
    given = constant if isinstance(constant, list | tuple) and values.ndim == 1 else values.flat
    return np.array([_stored(value, x.dtype) for value in given], x.dtype).reshape(shape)


def tensor_constant_shape(
    constant: Tensor, x: TensorInfo, channel_axis: int | None
) -> tuple[int, ...]:
    """Its stored values are used, so a quantised one must be quantised as x is."""
    if constant.quantization != x.quantization:
        check_plain(constant, "constant")
    return _constant_shape(constant.shape, x, channel_axis)


def _constant_shape(
    given: tuple[int, ...], x: TensorInfo, channel_axis: int | None
) -> tuple[int, ...]:
    """The shape of `constant_input`."""
    lengths = [length for length in given if length != 1]
    channels = 1 if channel_axis is None else x.shape[channel_axis]
    if not lengths:
        return ()
    if lengths != [channels]:
        raise ValueError(
            f"constant has shape {given}, but x has {channels} channel{'s' * (channels != 1)}: "
            "give one value, or one for each"
        )
    return tuple(channels if axis == channel_axis else 1 for axis in range(x.ndim))


def _stored(value: Any, dtype: DType) -> Array:
    if dtype.kind in "iuf":
        return as_stored(value, dtype, "constant")
    # Zero stands for zero bits in a dtype that holds no numbers.
    return np.zeros((), dtype) if isinstance(value, int) and not value else np.array(value, dtype)
