"""The array type."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gcbackend.core.errors import DeviceError
from gcbackend.core.indexing import (
    as_key,
    as_permutation,
    indexed,
    indexed_region,
    permuted,
    permuted_region,
    reshaped,
)
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import name_of
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import ValidRegion
from gcbackend.core.view import Key
from gcbackend.runtime.device import Device
from gcbackend.runtime.registry import resolve
from gcbackend.schedules.copy.op import assign
from gcbackend.tensors import dlpack, pickling
from gcbackend.tensors.execute import execute
from gcbackend.tensors.host import as_ndarray, assignable
from gcbackend.tensors.methods import ArrayMethods
from gcbackend.tensors.protocols import on_device, on_host
from gcbackend.tensors.storage import check_writeable, view_of
from gcbackend.tensors.transfers import constant, download, to_cuda, transfer, upload

# A repr shows this many values at most, so that it never costs a large download.
_MOST_SHOWN = 64


class Tensor(ArrayMethods):
    """An array on a device. Make one with `asarray`, `empty` or `zeros`.

    Indexing, iterating and transposing give views of the same elements, as in NumPy.
    """

    __slots__ = ()

    @property
    def info(self) -> TensorInfo:
        return self._info

    @property
    def device(self) -> Device:
        return self._device

    @property
    def shape(self) -> tuple[int, ...]:
        return self._info.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._info.dtype

    @property
    def ndim(self) -> int:
        return self._info.ndim

    @property
    def size(self) -> int:
        return self._info.size

    @property
    def nbytes(self) -> int:
        return self._info.nbytes

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next along each axis."""
        return view_of(self).strides

    @property
    def quantization(self) -> Quantization | None:
        return self._info.quantization

    @property
    def layout(self) -> str | None:
        return name_of(self._info.layout)

    @property
    def valid_region(self) -> ValidRegion:
        """The box of meaningful values. Undefined borders shrink it."""
        return self._region or ValidRegion((0,) * self.ndim, self.shape)

    @valid_region.setter
    def valid_region(self, region: ValidRegion) -> None:
        if not isinstance(region, ValidRegion):
            raise TypeError(f"valid_region must be a ValidRegion, got {region!r}")
        if len(region.shape) != self.ndim or any(np.add(region.anchor, region.shape) > self.shape):
            raise ValueError(f"{region} is not inside a tensor of shape {self.shape}")
        self._region = region

    def numpy(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Wait for the tensor, and copy its stored values to a new array or into `out`."""
        if out is None:
            out = np.empty(self.shape, self.dtype)
        elif not isinstance(out, np.ndarray):
            raise TypeError(f"out must be a NumPy array, got {type(out).__name__}")
        elif out.dtype != self.dtype and not np.can_cast(self.dtype, out.dtype, "equiv"):
            raise TypeError(f"out has dtype {out.dtype}, but the tensor's is {self.dtype}")
        elif out.shape != self.shape:
            raise ValueError(f"out has shape {out.shape}, but the tensor's is {self.shape}")
        elif not out.flags.writeable:
            raise ValueError("out is read-only; pass a writeable array")
        download(self, np.asarray(out))
        return out

    def copy_from(self, array: ArrayLike) -> None:
        """Replace the contents with an array or a tensor of the same shape."""
        check_writeable(self, "the tensor")
        values = array if isinstance(array, Tensor) else self._assignable(array)
        if values.shape != self.shape:
            raise ValueError(f"array has shape {values.shape}, but the tensor's is {self.shape}")
        if isinstance(values, Tensor):
            self[...] = values if values._device is self._device else values.to_device(self._device)
        else:
            upload(self, values)

    def to_device(self, device: Device | str, *, stream: None = None) -> Self:
        """A copy on the given device. `stream` is the array API standard's, and must be None."""
        if stream is not None:
            raise ValueError(f"a device has no streams, so stream must be None; got {stream!r}")
        moved = type(self)(self._info, resolve(device))
        transfer(self, moved)
        return moved

    def copy(self) -> Self:
        """A contiguous tensor of its own, with the same values."""
        return self.to_device(self._device)

    def reshape(self, *shape: int | Sequence[int]) -> Self:
        """The elements in another shape: a view where NumPy's would be. One length may be -1."""
        info = reshaped(self._info, shape[0] if len(shape) == 1 else shape)
        if view := view_of(self).reshaped(info.shape):
            return self._seen_as(info, view)
        return type(self)(info, self._device, self.copy()._memory)

    def transpose(self, *axes: int | Sequence[int] | None) -> Self:
        """A view with the axes in the given order, or else reversed."""
        order = as_permutation(axes[0] if len(axes) == 1 else axes or None, self.ndim)
        view = self._seen_as(permuted(self._info, order), view_of(self).permuted(order))
        view._region = self._region and permuted_region(self._region, order)
        return view

    @property
    def T(self) -> Self:
        """A view with the axes reversed."""
        return self.transpose()

    def __getitem__(self, key: Any) -> Self:
        """The elements that a NumPy index selects: a view, unless it has arrays or tensors."""
        if (basic := as_key(key, self._info.shape)) is None:
            selected: Self = on_device()[operator.getitem](self, key)
            return selected
        return self._at(basic)

    def _at(self, key: Key) -> Self:
        view = self._seen_as(indexed(self._info, key), view_of(self).at(key))
        view._region = self._region and indexed_region(self._region, key)
        return view

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        """Write a tensor, an array or a scalar to the selected elements, broadcast as in NumPy."""
        basic = as_key(key, self._info.shape)
        check_writeable(self, "the tensor")
        if not isinstance(value, Tensor):
            array = self._assignable(value)
            info = TensorInfo(array.shape, self.dtype)
            value = Tensor(info, self._device, constant(array, self._device, self.dtype))
        elif value.quantization or self.quantization:
            self._check_assignable(value.dtype, value.quantization)
        value = value._as_assigned(self.dtype)
        if basic is None:
            on_device()[operator.setitem](self, key, value)
        else:
            place = self._at(basic)
            op = assign("assign", value._info, place._info)
            # `t[key] += x` ends by assigning a view to itself.
            is_shared = value._memory is self._memory
            if not is_shared or (value._info, value._view) != (place._info, place._view):
                execute(op, [value], [place])
        self._region = None

    def _as_assigned(self, dtype: np.dtype[Any]) -> "Tensor":
        """As a value for a tensor of this dtype. Only a jitted function's arrays are converted."""
        return self

    def _assignable(self, values: ArrayLike) -> NDArray[Any]:
        if self.quantization and (array := as_ndarray(values)).size:
            self._check_assignable(array.dtype, None)
        return assignable(values, self.dtype)

    def _check_assignable(self, dtype: np.dtype[Any], quantization: Quantization | None) -> None:
        """Refuse to take real values for stored ones, or the reverse. Plain integers are stored."""
        if quantization and not (self.quantization and dtype == self.dtype):
            raise TypeError(
                f"the value is quantised {dtype}, but the tensor is not: "
                "convert the value with dequantize or quantize"
            )
        if dtype.kind == "f":
            raise TypeError(
                "a quantised tensor is assigned stored integers, not floats: "
                "convert real values with quantize, the inverse of dequantize"
            )

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d tensor has no len()")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return on_host(value) in on_host(self)

    def __bool__(self) -> bool:
        return bool(on_host(self))

    def __int__(self) -> int:
        return int(on_host(self))

    def __float__(self) -> float:
        return float(on_host(self))

    def __index__(self) -> int:
        if self.quantization:
            raise TypeError("a quantised tensor is no index: use dequantize, and then int")
        return operator.index(self.numpy())

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        return pickling.state_of(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        pickling.restore(self, state)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a tensor is on a device, so reading it needs a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        if copy is False:
            raise BufferError("a tensor is on a device, so exporting it needs a copy")
        if card := dlpack.card_asked_for(options.get("dl_device")):
            return dlpack.cuda_capsule(self._info, card, to_cuda(self, card), options)
        return dlpack.host_capsule(self.numpy(), options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.Host((dlpack.CPU, 0))

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec and not self.shape else super().__format__(spec)

    def __repr__(self) -> str:
        details: dict[str, Any] = {"quantization": self.quantization, "layout": self.layout}
        details |= {"valid_region": self._region, "device": self.device}
        parts = [f"shape={self.shape}", f"dtype={self.dtype}"]
        parts += [f"{name}={value!r}" for name, value in details.items() if value]
        if 0 < self.size <= _MOST_SHOWN:
            # A tensor that is marked, traced or on a lost device has no values to show.
            with suppress(IndexError, TypeError, DeviceError):
                parts.insert(0, np.array2string(self.numpy(), separator=", ", prefix="Tensor("))
        return f"Tensor({', '.join(parts)})"
