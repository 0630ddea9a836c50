"""Pinned memory: a staging buffer that NumPy holds, so that transfers need no copy by the host."""

import ctypes
import mmap
import os
import threading
from typing import Any
from weakref import WeakSet

import numpy as np

from gcbackend.core.integers import round_down, round_up
from gcbackend.runtime.backend import Bytes
from gcbackend.runtime.blocks import LARGEST_BLOCK
from gcbackend.runtime.vulkan._native import Context

# Fewer bytes are copied by the host in less time than it takes to submit and wait.
LEAST_PINNED_BYTES = 256 << 10

# The same on Linux, macOS and the BSDs.
_MAP_FIXED = 0x10


class Pinned:
    """The base of its arrays. The buffer keeps its Vulkan device open, even a lost one."""

    def __init__(self, context: Context, nbytes: int) -> None:
        size = min(round_up(nbytes, mmap.PAGESIZE), LARGEST_BLOCK)
        self.context = context
        self.buffer = context.new_staging(size)
        self.__array_interface__: dict[str, Any] = {
            "version": 3,
            "typestr": "|u1",
            "shape": (size,),
            "data": (self.buffer.address, False),
        }
        with _lock:
            _alive.add(self)

    def pages(self) -> Bytes:
        """Those that it has to itself: all of it, unless the driver got it from `malloc`."""
        data = np.asarray(self)
        data = data[-self.buffer.address % mmap.PAGESIZE :]
        return data[: round_down(len(data), mmap.PAGESIZE)]


def pinned_under(data: Bytes) -> Pinned | None:
    base: object = data
    while isinstance(base, np.ndarray):
        base = base.base
    return base if isinstance(base, Pinned) else None


# A driver's mapping is either shared with a forked child or missing there. So the child gets
# private pages in its place, with what the parent's held at the fork.
_alive: WeakSet[Pinned] = WeakSet()
_snapshots: list[tuple[Bytes, Bytes]] = []
_lock = threading.RLock()


def _take_snapshots() -> None:
    _lock.acquire()
    _snapshots.extend((pages, pages.copy()) for pages in map(Pinned.pages, _alive))


def _drop_snapshots() -> None:
    _snapshots.clear()
    _lock.release()


def _make_private() -> None:
    access = mmap.PROT_READ | mmap.PROT_WRITE
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED
    for pages, snapshot in _snapshots:
        address, size = ctypes.c_void_p(pages.ctypes.data), ctypes.c_size_t(len(pages))
        ctypes.CDLL(None).mmap(address, size, access, flags, -1, ctypes.c_long(0))
        pages[:] = snapshot
    _alive.clear()
    _drop_snapshots()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_take_snapshots, after_in_parent=_drop_snapshots, after_in_child=_make_private
    )
