"""Ways to make a tensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import is_castable
from gcbackend.core.quantization import Quantization
from gcbackend.runtime.device import Device
from gcbackend.runtime.registry import resolve
from gcbackend.tensors.host import host_array
from gcbackend.tensors.storage import view_of
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.transfers import clear, transfer, upload


def empty(
    shape: int | Sequence[int],
    dtype: DTypeLike = "float32",
    *,
    device: Device | str | None = None,
    quantization: Quantization | None = None,
    layout: str | None = None,
) -> Tensor:
    """A tensor whose contents are undefined."""
    return Tensor(TensorInfo(shape, dtype, quantization, layout), resolve(device))


def zeros(
    shape: int | Sequence[int],
    dtype: DTypeLike = "float32",
    *,
    device: Device | str | None = None,
    quantization: Quantization | None = None,
    layout: str | None = None,
) -> Tensor:
    """A tensor whose stored bits are all zero."""
    tensor = empty(shape, dtype, device=device, quantization=quantization, layout=layout)
    clear(tensor)
    return tensor


def asarray(
    obj: Any,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
    quantization: Quantization | None = None,
    layout: str | None = None,
) -> Tensor:
    """Upload a snapshot of anything that NumPy or DLPack can read.

    Python floats and integers become float32 and int32, unless `dtype` says otherwise. A tensor
    is copied, and keeps whichever of its device, quantization and layout are not given.
    """
    if isinstance(obj, Tensor):
        device, layout = device or obj.device, layout or obj.info.layout
        if dtype is None or np.dtype(dtype) == obj.dtype:
            info = TensorInfo(obj.shape, obj.dtype, quantization or obj.quantization, layout)
            transfer(obj, copy := Tensor(info, resolve(device)))
            return copy
        info = TensorInfo(obj.shape, dtype, quantization, layout)
        if resolve(device) is obj.device and is_castable(obj.dtype) and is_castable(info.dtype):
            stored = obj._seen_as(TensorInfo(obj.shape, obj.dtype), view_of(obj))
            return Tensor(info, obj.device, stored.astype(info.dtype)._memory)
        obj = obj.numpy()
    array = host_array(obj, dtype)
    dtype = array.dtype if dtype is None else dtype
    tensor = empty(array.shape, dtype, device=device, quantization=quantization, layout=layout)
    upload(tensor, array)
    return tensor
