"""A description together with device memory: what operators read and write."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gcbackend.core.alarms import alarm_error
from gcbackend.core.info import TensorInfo
from gcbackend.core.regions import ValidRegion
from gcbackend.runtime.backend import Memory
from gcbackend.runtime.device import Device

# Arrays that need reordering or conversion cross in pieces of this size, to bound host memory.
_PIECE_BYTES = 8 << 20


class Storage:
    """The base of `Tensor`.

    `_region` is None while every element is valid. `_is_slice` marks a copy that a caller might
    take for a view.
    """

    __slots__ = ("__weakref__", "_device", "_info", "_is_slice", "_memory", "_region")

    def __init__(self, info: TensorInfo, device: Device, memory: Memory | None = None) -> None:
        self._info = info
        self._device = device
        if memory is None:
            memory = (TRACER.get() or device._backend).allocate(info.nbytes)
        self._memory = memory
        self._region: ValidRegion | None = None
        self._is_slice = False


class Tracer(Protocol):
    """Takes the place of the functions of these names while `jit` traces, so that nothing runs."""

    def allocate(self, nbytes: int) -> Memory: ...
    def execute(
        self, operation: Any, inputs: Sequence[Storage], outputs: Sequence[Storage]
    ) -> None: ...
    def clear(self, storage: Storage) -> None: ...
    def upload(self, storage: Storage, array: NDArray[Any]) -> None: ...
    def download(self, storage: Storage) -> None: ...
    def transfer(self, source: Storage, dest: Storage) -> None: ...
    def add_alarm(self, storage: Storage, alarm: Storage) -> None: ...
    def guard(self, read: Callable[[], object]) -> None: ...


TRACER: ContextVar[Tracer | None] = ContextVar("tracer", default=None)


def guard(read: Callable[[], object]) -> None:
    """Have a function that `jit` is tracing traced again whenever `read` gives something else."""
    if tracer := TRACER.get():
        tracer.guard(read)


def clear(storage: Storage) -> None:
    """Fill a new storage with zeros."""
    if tracer := TRACER.get():
        tracer.clear(storage)
    else:
        storage._device._backend.clear(storage._memory)


def upload(storage: Storage, array: NDArray[Any]) -> None:
    """Replace the contents with an array of the same shape, converted as `astype` would."""
    if tracer := TRACER.get():
        tracer.upload(storage, array)
        return
    dtype = storage._info.dtype
    for offset, piece in _pieces(array, dtype):
        data = _as_bytes(np.ascontiguousarray(piece, dtype))
        storage._device._backend.write(storage._memory, offset, data)
    storage._memory.alarms = ()
    storage._region = None


def download(storage: Storage, array: NDArray[Any]) -> None:
    """Fill an array of the same shape with the contents."""
    if tracer := TRACER.get():
        tracer.download(storage)
    _refuse_if_marked(storage)
    dtype, backend = storage._info.dtype, storage._device._backend
    for offset, piece in _pieces(array, dtype):
        if _is_stored_form(piece, dtype):
            backend.read(storage._memory, offset, _as_bytes(piece))
        else:
            staged = np.empty(piece.shape, dtype)
            backend.read(storage._memory, offset, _as_bytes(staged))
            piece[...] = staged


def transfer(source: Storage, dest: Storage) -> None:
    """Fill a new storage with the bytes of another, on the same device or not."""
    if tracer := TRACER.get():
        tracer.transfer(source, dest)
        return
    origin, destination = source._device._backend, dest._device._backend
    dest._region = source._region
    if origin is destination:
        origin.copy(source._memory, dest._memory)
        dest._memory.alarms = source._memory.alarms
        return
    _refuse_if_marked(source)
    for offset in range(0, source._info.nbytes, _PIECE_BYTES):
        piece = np.empty(min(_PIECE_BYTES, source._info.nbytes - offset), np.uint8)
        origin.read(source._memory, offset, piece)
        destination.write(dest._memory, offset, piece)


def add_alarm(storage: Storage, alarm: Storage) -> None:
    """Make reading the storage, and all computed from it, raise if the alarm's word is not zero."""
    if tracer := TRACER.get():
        tracer.add_alarm(storage, alarm)
    else:
        storage._memory.alarms += (alarm._memory,)


def find_raised_alarm(storage: Storage) -> int:
    """Wait for the storage's alarms, keep only one that was raised, and give its word or 0."""
    memory = storage._memory
    for alarm in memory.alarms:
        word = np.empty(4, np.uint8)
        storage._device._backend.read(alarm, 0, word)
        if word.any():
            memory.alarms = (alarm,)
            return int(word.view(np.uint32)[0])
    memory.alarms = ()
    return 0


def _refuse_if_marked(storage: Storage) -> None:
    if word := find_raised_alarm(storage):
        raise alarm_error(word)


def _pieces(
    array: NDArray[Any], dtype: np.dtype[Any], offset: int = 0
) -> Iterator[tuple[int, NDArray[Any]]]:
    """Views that cover the array, each with its byte offset in the stored form."""
    nbytes = array.size * dtype.itemsize
    if nbytes <= _PIECE_BYTES or _is_stored_form(array, dtype):
        if nbytes:
            yield offset, array
        return
    row_bytes = nbytes // len(array)
    step = _PIECE_BYTES // row_bytes
    for row in range(0, len(array), step or 1):
        rows = array[row : row + step] if step else array[row]
        yield from _pieces(rows, dtype, offset + row * row_bytes)


def _is_stored_form(array: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    return array.flags.c_contiguous and array.dtype == dtype


def _as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)
