"""Selecting by indices."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.arguments import as_choice, as_integer
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.quantization import Quantization
from gcbackend.schedules.copy import gathering
from gcbackend.schedules.copy.conversion import Request
from gcbackend.schedules.copy.gather import Gather
from gcbackend.schedules.copy.indices import CHECKED, MODES, check_on_host
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.gathers import apply_checked
from gcbackend.tensors.host import host_array
from gcbackend.tensors.tensor import Tensor


def gather(
    x: ArrayLike,
    indices: ArrayLike,
    axis: int | None = 0,
    *,
    batch_dims: int = 0,
    mode: str = "raise",
    quantization: Quantization | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`numpy.take`: the shape of `indices` replaces `axis`.

    The first `batch_dims` axes of `x` and `indices` are walked together. `mode` says what an index
    out of range gives: "raise", "clip", "wrap" or "fill" (zero). A quantised `x` is requantised to
    `quantization`, or dequantised to a float `dtype`.
    """
    x, axis = _along(x, axis)
    batch_dims = as_integer(batch_dims, "batch_dims")
    request = Request.of(quantization, dtype)
    return _run(gathering.gather, x, indices, (axis, batch_dims), mode, request, out)


def take_along_axis(
    x: ArrayLike,
    indices: ArrayLike,
    axis: int | None = -1,
    *,
    mode: str = "raise",
    out: Tensor | None = None,
) -> Tensor:
    """`numpy.take_along_axis`. On the other axes, `indices` may also be shorter than `x`."""
    x, axis = _along(x, axis)
    return _run(gathering.take_along_axis, x, indices, (axis,), mode, Request(), out)


def gather_nd(
    x: ArrayLike,
    indices: ArrayLike,
    *,
    batch_dims: int = 0,
    mode: str = "raise",
    out: Tensor | None = None,
) -> Tensor:
    """ONNX's GatherND: the last axis of `indices` holds positions on the leading axes of `x`."""
    options = (as_integer(batch_dims, "batch_dims"),)
    return _run(gathering.gather_nd, x, indices, options, mode, Request(), out)


def _along(x: Any, axis: int | None) -> tuple[Any, int]:
    """No axis means a flattened x, as in NumPy."""
    if axis is None:
        return (x if isinstance(x, Tensor) else host_array(x)).reshape(-1), 0
    return x, as_integer(axis, "axis")


def _run(
    build: Callable[..., Gather],
    x: Any,
    indices: Any,
    options: tuple[int, ...],
    mode: str,
    request: Request,
    out: Tensor | None,
) -> Tensor:
    raises = as_choice(mode, MODES, "mode") == "raise"
    on_device = isinstance(indices, Tensor)
    x = as_tensors(x, indices, out=out)[0] if on_device else as_tensors(x, out=out)[0]
    indices = indices if on_device else _host_indices(indices)
    info = indices.info if on_device else TensorInfo(indices.shape, indices.dtype)
    request = request if out is None else request.into(x.info, out.info)
    if raises and on_device:
        return apply_checked(build(x.info, info, *options, mode, request), x, indices, out)
    operation = build(x.info, info, *options, CHECKED if raises else mode, request)
    # The upload comes first, since it refuses an absurd count at once.
    operands = as_tensors(x, indices)
    if raises:
        check_on_host(indices, operation.lengths, operation.selected.start)
    return apply(operation, *operands, out=out)


def _host_indices(indices: Any) -> Array:
    array = host_array(indices)
    # An empty list has no dtype of its own.
    if not array.size and isinstance(indices, list | tuple | range):
        return array.astype(np.int32)
    if array.dtype.kind in "iu":
        return array
    # Python integers that no one dtype holds come out as floats or objects.
    values = [] if hasattr(indices, "dtype") else list(np.array(indices, object).flat)
    if values and all(type(index) is int for index in values):
        raise IndexError(f"index {max(values, key=abs)} does not fit a signed 64-bit integer")
    raise TypeError(f"indices must be integers, got {type(indices).__name__} of {array.dtype}")
