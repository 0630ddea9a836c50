"""Tensors that hold one value throughout, and tensors like another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.info import TensorInfo, as_dtype
from gcbackend.core.numbers import FLOAT32, quantize_values
from gcbackend.runtime.device import Device
from gcbackend.runtime.registry import resolve
from gcbackend.schedules.copy.op import assign
from gcbackend.tensors.calls import as_tensors, check_matches, device_of
from gcbackend.tensors.execute import execute
from gcbackend.tensors.host import as_ndarray, assignable
from gcbackend.tensors.storage import check_writeable
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.transfers import clear
from gcbackend.tensors.values import as_input


def full(
    shape: int | Sequence[int],
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """A tensor filled with a number, or with an array or a tensor that broadcasts to `shape`.

    By default the dtype is that which `asarray` gives the value.
    """
    if dtype is None and isinstance(fill_value, float):
        dtype = FLOAT32
    elif dtype is None:
        dtype = (fill_value if isinstance(fill_value, Tensor) else as_ndarray(fill_value)).dtype
    info = TensorInfo(shape, dtype, layout=layout)
    return _filled(destination(info, device or device_of(out, fill_value), out), fill_value)


def ones(
    shape: int | Sequence[int],
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """A tensor of ones, by default float32."""
    return full(
        shape, 1, FLOAT32 if dtype is None else dtype, device=device, layout=layout, out=out
    )


def empty_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: Device | str | None = None
) -> Tensor:
    """A contiguous tensor with undefined contents, and x's shape, layout, dtype and device.

    It has x's quantization too, unless `dtype` is another.
    """
    if isinstance(x, Tensor):
        info, device = x.info, device or x.device
    else:
        array = as_ndarray(x)
        info = TensorInfo(array.shape, array.dtype if dtype is None else dtype)
    if dtype is not None and as_dtype(dtype) != info.dtype:
        info = TensorInfo(info.shape, dtype, layout=info.layout)
    return Tensor(info, resolve(device))


def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
) -> Tensor:
    """`empty_like`, filled as by `full`. If it is quantised, `fill_value` is a real value."""
    return _filled(empty_like(x, dtype, device=device or device_of(x, fill_value)), fill_value)


def ones_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: Device | str | None = None
) -> Tensor:
    """`empty_like`, filled with ones."""
    return full_like(x, 1, dtype, device=device)


def zeros_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: Device | str | None = None
) -> Tensor:
    """`empty_like`, filled with zeros: with the zero point, if it is quantised."""
    result = empty_like(x, dtype, device=device)
    if result.quantization:
        return _filled(result, 0)
    clear(result)
    return result


def destination(info: TensorInfo, device: Device | str | None, out: Tensor | None) -> Tensor:
    """Where a function that has no operands puts its result."""
    if out is None:
        return Tensor(info, resolve(device))
    as_tensors(out=out)  # Refuses an `out` that is no tensor.
    check_matches(out.info, info, "out")
    check_writeable(out, "out")
    if out.quantization:
        raise TypeError("out is quantised, but the result is not: use quantize")
    if device is not None and resolve(device) is not out.device:
        raise ValueError(f"device is {resolve(device)}, but out is on {out.device}")
    return out


def _filled(result: Tensor, value: Any) -> Tensor:
    if isinstance(value, Tensor):
        if bool(value.quantization) != bool(result.quantization):
            raise TypeError(
                "only one of fill_value and the result is quantised: use quantize or dequantize"
            )
        value = value if value.quantization else value.astype(result.dtype, copy=False)
    elif result.quantization:
        # Scales for each position along an axis need a value of the result's rank.
        real = np.array(as_ndarray(value), ndmin=result.ndim)
        value = quantize_values(real, result.quantization, result.dtype)
    elif isinstance(value, np.generic):
        # Its dtype need not suit the result's, if its value does.
        value = value.item() if value.dtype.kind in "biuf" else value
    if not isinstance(value, Tensor):
        value = as_input(np.asarray(assignable(value, result.dtype), result.dtype), result.device)
    execute(assign("full", value.info, result.info), [value], [result])
    return result
