"""CUDA's driver, as far as it takes to exchange tensors. It is loaded at the first exchange."""

import ctypes
import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from functools import cache
from typing import Any

from gcbackend.core.errors import DeviceError
from gcbackend.runtime import libraries

UUID_BYTES = 16
# All copies run on the legacy default stream. CUDA and DLPack both give it this number.
STREAM = 1

_OUT_OF_MEMORY = 2
_OPAQUE_FD = 1


class _MemoryHandle(ctypes.Structure):
    """CUDA_EXTERNAL_MEMORY_HANDLE_DESC."""

    _fields_ = (
        ("kind", c_int),
        ("handle", c_void_p * 2),
        ("size", c_uint64),
        ("flags", c_uint * 17),
    )


class _MappedRange(ctypes.Structure):
    """CUDA_EXTERNAL_MEMORY_BUFFER_DESC."""

    _fields_ = (("offset", c_uint64), ("size", c_uint64), ("flags", c_uint * 17))


class Pointer:
    """An address on a card. It is valid while this object lives."""

    def __init__(self, address: int) -> None:
        self.address = address


class Card:
    """A CUDA device with its primary context, which PyTorch, CuPy and JAX all use."""

    def __init__(self, number: int) -> None:
        device, uuid = c_int(), ctypes.create_string_buffer(UUID_BYTES)
        _call("cuDeviceGet", byref(device), number)
        _call("cuDeviceGetUuid", uuid, device)
        self.number, self.uuid, self._context = number, uuid.raw, c_void_p()
        _call("cuDevicePrimaryCtxRetain", byref(self._context), device)

    @contextmanager
    def current(self) -> Iterator[None]:
        _call("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            _call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def copy(self, target: int, source: int, nbytes: int) -> None:
        """Either address may be the host's. The copy has finished when this returns or raises."""
        stream = c_void_p(STREAM)
        with self.current():
            try:
                _call("cuMemcpyAsync", c_uint64(target), c_uint64(source), c_size_t(nbytes), stream)
            finally:
                _call("cuStreamSynchronize", stream)

    def allocate(self, nbytes: int) -> Pointer:
        address = c_uint64()
        with self.current():
            _call("cuMemAlloc_v2", byref(address), c_size_t(nbytes or 1))
        return self._pointer(address.value, None, ("cuMemFree_v2", address))

    def map(self, descriptor: int, nbytes: int, owner: object) -> Pointer:
        """A whole allocation that Vulkan exported. This takes the file descriptor over."""
        memory, address = c_void_p(), c_uint64()
        with self.current():
            try:
                handle = _MemoryHandle(_OPAQUE_FD, (descriptor,), nbytes)
                _call("cuImportExternalMemory", byref(memory), byref(handle))
            except (DeviceError, MemoryError):
                os.close(descriptor)
                raise
            try:
                whole = _MappedRange(0, nbytes)
                _call("cuExternalMemoryGetMappedBuffer", byref(address), memory, byref(whole))
            except (DeviceError, MemoryError):
                _call("cuDestroyExternalMemory", memory)
                raise
        release = ("cuMemFree_v2", address), ("cuDestroyExternalMemory", memory)
        return self._pointer(address.value, owner, *release)

    def lend(self, address: int, owner: object) -> Pointer:
        """Keeps `owner` until the borrower's kernels have ended, as freeing CUDA's memory would."""
        return self._pointer(address, owner, ("cuCtxSynchronize",))

    def _pointer(self, address: int, owner: object, *last_calls: tuple[Any, ...]) -> Pointer:
        pointer = Pointer(address)
        weakref.finalize(pointer, self._release, last_calls, owner).atexit = False
        return pointer

    def _release(self, calls: tuple[tuple[Any, ...], ...], owner: object) -> None:
        # The driver refuses in a forked child, and after a fault that has ended all of its work.
        with suppress(DeviceError), self.current():
            for call in calls:
                _call(*call)


card = cache(Card)


def current_card() -> Card:
    """That of this thread's context, as PyTorch's "cuda" is."""
    number = c_int()
    with suppress(DeviceError):
        _call("cuCtxGetDevice", byref(number))
    return card(number.value)


@cache
def _driver() -> ctypes.CDLL:
    for name in libraries.candidates("cuda"):
        with suppress(OSError):
            driver = ctypes.CDLL(name)
            _check(driver, "cuInit", driver.cuInit(0))
            return driver
    raise DeviceError("no CUDA driver was found")


def _call(name: str, *arguments: Any) -> None:
    _check(driver := _driver(), name, getattr(driver, name)(*arguments))


def _check(driver: ctypes.CDLL, name: str, result: int) -> None:
    if result:
        text = c_char_p()
        driver.cuGetErrorName(result, byref(text))
        message = f"CUDA's driver gave {text.value.decode() if text.value else result} on {name}"
        raise MemoryError(message) if result == _OUT_OF_MEMORY else DeviceError(message)
