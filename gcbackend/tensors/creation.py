"""Ways to make a tensor, or an array to fill one from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gcbackend.core.info import TensorInfo, described
from gcbackend.core.numbers import FLOAT32, is_castable
from gcbackend.core.quantization import Quantization
from gcbackend.runtime.device import Device
from gcbackend.runtime.registry import resolve
from gcbackend.tensors import dlpack
from gcbackend.tensors.host import as_ndarray
from gcbackend.tensors.storage import view_of
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.transfers import clear, copies_on_card, from_cuda, transfer, upload


def empty(
    shape: int | Sequence[int],
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
    quantization: Quantization | None = None,
    layout: str | None = None,
) -> Tensor:
    """A tensor whose contents are undefined, by default float32."""
    dtype = FLOAT32 if dtype is None else dtype
    return Tensor(TensorInfo(shape, dtype, quantization, layout), resolve(device))


def zeros(
    shape: int | Sequence[int],
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
    quantization: Quantization | None = None,
    layout: str | None = None,
) -> Tensor:
    """A tensor whose stored bits are all zero, by default float32."""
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
    copy: bool | None = None,
) -> Tensor:
    """Upload a snapshot of anything that NumPy or DLPack can read, CUDA's tensors included.

    Python floats and integers become float32 and int32, unless `dtype` says otherwise. A tensor
    is copied, and keeps whichever of its device, quantization and layout are not given. With
    `copy=False` the result is a view of it, and whatever would need a copy raises ValueError.
    """
    if copy is False and not _can_share(obj, dtype, device):
        raise ValueError("copy=False, but only a tensor of that dtype and device needs no copy")
    if isinstance(obj, Tensor):
        device, layout = device or obj.device, layout or obj.info.layout
        if dtype is None or np.dtype(dtype) == obj.dtype:
            info = TensorInfo(obj.shape, obj.dtype, quantization or obj.quantization, layout)
            if copy is False:
                return obj if info == obj.info else obj._seen_as(info, view_of(obj))
            transfer(obj, result := Tensor(info, resolve(device)))
            return result
        info = TensorInfo(obj.shape, dtype, quantization, layout)
        if resolve(device) is obj.device and is_castable(obj.dtype) and is_castable(info.dtype):
            stored = obj._seen_as(TensorInfo(obj.shape, obj.dtype), view_of(obj))
            return Tensor(info, obj.device, stored.astype(info.dtype)._memory)
        obj = obj.numpy()
    elif (card := dlpack.card_of(obj)) and copies_on_card(resolve(device), card):
        view, _capsule = dlpack.borrow(obj, card)
        from_cuda(view, card, tensor := empty(view.shape, view.dtype, device=device))
        is_same = dtype is None or np.dtype(dtype) == view.dtype
        return asarray(tensor, dtype, quantization=quantization, layout=layout, copy=not is_same)
    array = as_ndarray(obj, dtype)
    dtype = array.dtype if dtype is None else dtype
    if dtype is array.dtype and quantization is None and layout is None:
        tensor = Tensor(described(array.shape, array.dtype), resolve(device))
    else:
        tensor = empty(array.shape, dtype, device=device, quantization=quantization, layout=layout)
    upload(tensor, array)
    return tensor


def from_dlpack(
    x: Any, /, *, device: Device | str | None = None, copy: bool | None = None
) -> Tensor:
    """`asarray` of an object that has `__dlpack__`. Only a tensor can meet `copy=False`."""
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"a {type(x).__name__} has no __dlpack__: use asarray")
    if copy is False and not _can_share(x, None, device):
        raise BufferError("copy=False, but only a tensor on that device needs no copy")
    return asarray(x, device=device, copy=copy)


def host_array(
    shape: int | Sequence[int], dtype: DTypeLike, *, device: Device | str | None = None
) -> NDArray[Any]:
    """A NumPy array of zeros, in memory that the device reaches directly.

    An upload from it, or `tensor.numpy(out=array)`, is then a single copy. So it is for any
    contiguous view of it. Uploads are still snapshots, and the array outlives its device.
    """
    info, backend = TensorInfo(shape, dtype), resolve(device)._backend
    if info.nbytes > backend.limits.max_tensor_bytes:
        raise MemoryError(
            f"cannot allocate a host array of {info.nbytes:,} bytes: "
            f"this device's max_tensor_bytes is {backend.limits.max_tensor_bytes:,}"
        )
    return backend.host_bytes(info.nbytes).view(info.dtype).reshape(info.shape)


def _can_share(obj: Any, dtype: DTypeLike | None, device: Device | str | None) -> bool:
    if not isinstance(obj, Tensor):
        return False
    return resolve(device or obj.device) is obj.device and (dtype is None or obj.dtype == dtype)
