"""The buffers behind a pool's blocks. All of this runs on the context's thread.

NVIDIA's driver reaches its own GL buffers slowly once a shader ranges over a few hundred MiB, and
memory from its Vulkan driver at full speed. So blocks are imported from there, where they can be.
"""

import ctypes
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from gcbackend.core.errors import DeviceError
from gcbackend.core.integers import round_up
from gcbackend.runtime.gles import api, buffers
from gcbackend.runtime.gles.api import fetch, gl
from gcbackend.runtime.gles.context import check

# Opening Vulkan takes time, which a pool that stays this small would not win back.
_PLAIN_BYTES = 32 << 20
_PAGE_BYTES = 2 << 20
_UUID_BYTES = 16


class _Block(NamedTuple):
    buffer: int
    nbytes: int
    # The memory object of an imported block.
    memory: int | None = None


class _Lender(NamedTuple):
    # Gives a file descriptor for so many bytes of new memory.
    allocate: Callable[[int], int]
    most_bytes: int


class BlockTable(dict[int, _Block]):
    """By their numbers."""

    def __init__(self) -> None:
        self._borrows = api.is_nvidia() and api.has_extension("GL_EXT_memory_object_fd")

    @property
    def has_imported(self) -> bool:
        """Any thread may ask this."""
        return any(block.memory is not None for block in list(self.values()))

    def create(self, number: int, nbytes: int) -> None:
        self.destroy(number)
        total = nbytes + sum(block.nbytes for block in self.values())
        lender = self._lender if self._borrows and total > _PLAIN_BYTES else None
        if lender and round_up(nbytes, _PAGE_BYTES) <= lender.most_bytes:
            self[number] = _borrow(lender, nbytes)
        else:
            self[number] = _Block(buffers.create_buffer(nbytes, api.STATIC_COPY), nbytes)

    def destroy(self, number: int) -> None:
        if block := self.pop(number, None):
            buffers.delete_buffer(block.buffer)
            if block.memory is not None:
                _delete_memory(block.memory)

    @cached_property
    def _lender(self) -> _Lender | None:
        """The same device and driver under Vulkan, if that is installed."""
        from gcbackend.runtime.vulkan.discovery import physical_devices

        with suppress(DeviceError):
            for physical in physical_devices():
                if (facts := physical.describe())["identity"] == _identity():
                    return _Lender(physical.exporter().allocate, facts["allocation_bytes"])
        return None


def _borrow(lender: _Lender, nbytes: int) -> _Block:
    size = round_up(nbytes, _PAGE_BYTES)
    descriptor = lender.allocate(size)
    memory = fetch(gl.glCreateMemoryObjectsEXT, 1, kind=ctypes.c_uint)
    try:
        gl.glImportMemoryFdEXT(memory, size, api.HANDLE_TYPE_OPAQUE_FD, descriptor)
        # The driver takes the descriptor over only if it succeeds.
        if check((api.OUT_OF_MEMORY,)):
            os.close(descriptor)
            raise MemoryError("the driver could not import memory")
        return _Block(buffers.import_buffer(memory, nbytes), nbytes, memory)
    except MemoryError:
        _delete_memory(memory)
        raise


def _delete_memory(memory: int) -> None:
    gl.glDeleteMemoryObjectsEXT(1, ctypes.byref(ctypes.c_uint(memory)))


def _identity() -> bytes:
    device, driver = (ctypes.create_string_buffer(_UUID_BYTES) for _ in range(2))
    gl.glGetUnsignedBytei_vEXT(api.DEVICE_UUID, 0, device)
    gl.glGetUnsignedBytevEXT(api.DRIVER_UUID, driver)
    return device.raw + driver.raw
