"""Moves a tensor's elements between a device and the host, CUDA or another tensor's memory."""

from collections.abc import Iterable
from contextvars import Context
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from gcbackend.core.error_flags import error_of
from gcbackend.core.info import TensorInfo, described
from gcbackend.core.numbers import Array, DType
from gcbackend.core.view import View
from gcbackend.runtime.backend import LARGEST_CONSTANT, Memory
from gcbackend.runtime.cuda import Card, Pointer
from gcbackend.runtime.device import Device
from gcbackend.schedules.copy.op import copy_op
from gcbackend.tensors.dlpack import PART_BYTES, parts
from gcbackend.tensors.execute import execute
from gcbackend.tensors.storage import TRACER, Storage, find_raised_flag, view_of

# Arrays that need reordering or conversion cross in pieces of this size, to bound host memory.
_PIECE_BYTES = 8 << 20
_BYTE = np.dtype(np.uint8)


def constant(array: Array, device: Device, dtype: DType | None = None) -> Memory:
    """Memory that holds an array, and that nothing may write. A small one is uploaded only once."""
    dtype = array.dtype if dtype is None else dtype
    if 0 < array.size * dtype.itemsize <= LARGEST_CONSTANT and TRACER.get() is None:
        return device._backend.constant(np.asarray(array, dtype).tobytes())
    storage = Storage(described(array.shape, dtype), device)
    upload(storage, array)
    return storage._memory


def clear(storage: Storage) -> None:
    """Fill a new storage with zeros."""
    if TRACER.get():
        zero, device = np.zeros((), storage._info.dtype), storage._device
        _copy("zeros", Storage(TensorInfo((), zero.dtype), device, constant(zero, device)), storage)
    else:
        storage._device._backend.clear(storage._memory)


def upload(storage: Storage, array: Array) -> None:
    """Replace the elements with an array of the same shape, converted as `astype` would."""
    view, tracer = storage._view, TRACER.get()
    if view and (tracer or not view.is_dense):
        upload(dense := Storage(storage._info, storage._device), array)
        _copy("assign", dense, storage)
    elif tracer:
        tracer.upload(storage, array)
    else:
        dtype = storage._info.dtype
        for offset, piece in _pieces(array, dtype, view.offset if view else 0):
            data = _as_bytes(np.ascontiguousarray(piece, dtype))
            storage._device._backend.write(storage._memory, offset, data)
        storage._region = None
        if view is None:
            storage._memory.error_flags = ()


def download(storage: Storage, array: Array) -> None:
    """Fill an array of the same shape with the elements."""
    if tracer := TRACER.get():
        tracer.download(storage)
        # The tracer allows it, so a view's dense copy must really be made.
        Context().run(download, storage, array)
        return
    memory, start = _readable(storage)
    dtype, backend = storage._info.dtype, storage._device._backend
    for offset, piece in _pieces(array, dtype, start):
        if _is_stored_form(piece, dtype):
            backend.read(memory, offset, _as_bytes(piece))
        else:
            staged = np.empty(piece.shape, dtype)
            backend.read(memory, offset, _as_bytes(staged))
            piece[...] = staged


def transfer(source: Storage, dest: Storage) -> None:
    """Fill a new storage with the stored values of another, on the same device or not."""
    origin, destination = source._device._backend, dest._device._backend
    if TRACER.get() or (origin is destination and source._view):
        _copy("copy", source, dest)
    elif origin is destination:
        origin.copy(source._memory, dest._memory)
        dest._memory.error_flags = source._memory.error_flags
    else:
        memory, start = _readable(source)
        for offset in range(0, source._info.nbytes, _PIECE_BYTES):
            piece = np.empty(min(_PIECE_BYTES, source._info.nbytes - offset), np.uint8)
            origin.read(memory, start + offset, piece)
            destination.write(dest._memory, offset, piece)
    dest._region = source._region


def copies_on_card(device: Device, card: Card) -> bool:
    """Whether transfers between the two can stay off the host. A trace's cannot."""
    return device._backend.cuda_uuid == card.uuid and TRACER.get() is None


def from_cuda(view: View, card: Card, dest: Storage) -> None:
    """Fill a new storage, on the card, with the elements at the address that is `view.offset`."""
    device = dest._device

    def fill(storage: Storage, source: int) -> None:
        target, _mapping = device._backend.cuda_address(storage._memory, card)
        card.copy(target, source, storage._info.nbytes)

    if view.is_dense and view.size:
        fill(dest, view.offset)
        return
    for key in parts(view, min(PART_BYTES, device.limits.max_tensor_bytes)):
        part = view.at(key)
        (start, stop), info = part.extent, TensorInfo(part.shape, part.dtype)
        fill(spanned := Storage(TensorInfo(stop - start, np.uint8), device), start)
        place = dest._seen_as(info, view_of(dest).at(key))
        _copy("copy", spanned._seen_as(info, part.shifted(-start)), place)


def to_cuda(storage: Storage, card: Card) -> Pointer:
    """A dense copy of the elements, which is finished."""
    info, device = storage._info, storage._device
    if copies_on_card(device, card):
        copy = Storage(info, device)
        address, mapping = device._backend.cuda_address(copy._memory, card)
        transfer(storage, copy)
        memory, _ = _readable(copy)
        device.synchronize()
        return card.lend(address, (memory, mapping))
    download(storage, array := np.empty(info.shape, info.dtype))
    pointer = card.allocate(info.nbytes)
    if info.nbytes:
        card.copy(pointer.address, array.ctypes.data, info.nbytes)
    return pointer


def _copy(name: str, source: Storage, dest: Storage) -> None:
    op = copy_op(name, source._info.shape, dest._info.shape, dest._info.dtype)
    execute(op, (source,), (dest,))


def _readable(storage: Storage) -> tuple[Memory, int]:
    """Memory in which the elements follow one another, and where they start. A set flag raises."""
    if word := find_raised_flag(storage._memory, storage._device):
        raise error_of(word)
    view = storage._view
    if view is None or view.is_dense:
        return storage._memory, view.offset if view else 0
    _copy("copy", storage, dense := Storage(storage._info, storage._device))
    return dense._memory, 0


def _pieces(array: Array, dtype: DType, offset: int) -> Iterable[tuple[int, Array]]:
    """Parts that cover the array, each with its byte offset in the stored form."""
    nbytes = array.size * dtype.itemsize
    if nbytes <= _PIECE_BYTES or _is_stored_form(array, dtype):
        return [(offset, array)] if nbytes else []
    row_bytes = nbytes // len(array)
    step = _PIECE_BYTES // row_bytes
    return chain.from_iterable(
        _pieces(array[row : row + step] if step else array[row], dtype, offset + row * row_bytes)
        for row in range(0, len(array), step or 1)
    )


def _is_stored_form(array: Array, dtype: DType) -> bool:
    return array.flags.c_contiguous and array.dtype == dtype


def _as_bytes(array: Array) -> NDArray[np.uint8]:
    return array.ravel().view(_BYTE)
