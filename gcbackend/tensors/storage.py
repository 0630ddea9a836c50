"""A description together with device memory: what ops read and write."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from itertools import combinations, starmap
from typing import Any, Protocol, Self

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.regions import ValidRegion
from gcbackend.core.view import View
from gcbackend.runtime.backend import Memory
from gcbackend.runtime.device import Device


class Storage:
    """The base of `Tensor`.

    So that the usual case is quick to tell, `_view` is None for a dense tensor that is all of its
    memory, and `_region` is None while every element is valid.
    """

    __slots__ = ("__weakref__", "_device", "_info", "_memory", "_region", "_view", "_writeable")

    def __init__(self, info: TensorInfo, device: Device, memory: Memory | None = None) -> None:
        self._info = info
        self._device = device
        if memory is None:
            memory = (TRACER.get() or device._backend).allocate(info.nbytes)
        self._memory = memory
        self._region: ValidRegion | None = None
        self._view: View | None = None
        self._writeable = True

    def _seen_as(self, info: TensorInfo, view: View) -> Self:
        """Other elements of the same memory, or the same ones under another description."""
        other = type(self)(info, self._device, self._memory)
        other._writeable = self._writeable
        if not info.size:
            # Its offset may lie past the end.
            view = info._dense_view
        if view.offset or info.nbytes != self._memory.nbytes or not view.is_dense:
            other._view = view
        return other


def view_of(storage: Storage) -> View:
    return storage._view or storage._info._dense_view


def check_writeable(storage: Storage, name: str) -> None:
    if not storage._writeable:
        raise ValueError(f"{name} is a read-only view, as broadcast_to gives; write to a copy()")


def is_all_of_its_memory(storage: Storage) -> bool:
    """Whether writing every element leaves nothing of the memory's old contents."""
    return storage._info.nbytes == storage._memory.nbytes


def share_elements(first: Storage, second: Storage) -> bool:
    """Whether two tensors have a byte in common."""
    if first._memory is not second._memory:
        return False
    # NumPy works that out from addresses alone, so one byte can stand for all of the memory.
    start, stop = np.empty(1, np.uint8), first._memory.nbytes
    memory = np.lib.stride_tricks.as_strided(start, (stop,), (1,))
    return np.shares_memory(view_of(first).array(memory), view_of(second).array(memory))


def any_share_elements(storages: Sequence[Storage]) -> bool:
    by_memory: dict[Memory, list[Storage]] = {}
    for storage in storages:
        by_memory.setdefault(storage._memory, []).append(storage)
    pairs = (pair for group in by_memory.values() for pair in combinations(group, 2))
    return any(starmap(share_elements, pairs))


class Tracer(Protocol):
    """Takes the place of the functions of these names while `jit` traces, so that nothing runs."""

    def allocate(self, nbytes: int) -> Memory: ...
    def execute(self, op: Any, inputs: Sequence[Storage], outputs: Sequence[Storage]) -> None: ...
    def upload(self, storage: Storage, array: Array) -> None: ...
    def download(self, storage: Storage) -> None: ...
    def add_error_flag(self, storage: Storage, error_flag: Storage) -> None: ...
    def guard(self, read: Callable[[], object]) -> None: ...


TRACER: ContextVar[Tracer | None] = ContextVar("tracer", default=None)


def guard(read: Callable[[], object]) -> None:
    """Have a function that `jit` is tracing traced again whenever `read` gives something else."""
    if tracer := TRACER.get():
        tracer.guard(read)


def add_error_flag(storage: Storage, error_flag: Storage) -> None:
    """Make reading the storage, and all computed from it, raise if the flag is not zero."""
    if tracer := TRACER.get():
        tracer.add_error_flag(storage, error_flag)
    else:
        storage._memory.error_flags += (error_flag._memory,)


def find_raised_flag(memory: Memory, device: Device) -> int:
    """Wait for the memory's error flags, keep only one that was raised, and give its word or 0."""
    for error_flag in memory.error_flags:
        word = np.empty(4, np.uint8)
        device._backend.read(error_flag, 0, word)
        if word.any():
            memory.error_flags = (error_flag,)
            return int(word.view(np.uint32)[0])
    memory.error_flags = ()
    return 0
