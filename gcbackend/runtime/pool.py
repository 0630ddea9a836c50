"""Hands out device memory, and takes it back when the last reference goes."""

import gc
from collections import Counter
from contextlib import AbstractContextManager, suppress
from typing import Any, NoReturn, Protocol
from weakref import ref

from gcbackend.core.limits import Limits
from gcbackend.runtime.blocks import Blocks, BlockSource


class Memory:
    """Bytes on a device, released when the last reference goes. Contents start undefined."""

    __slots__ = ("__weakref__", "address", "error_flags", "nbytes")

    address: int
    nbytes: int
    # Words on the same device that must read zero for these contents to be trusted.
    error_flags: tuple["Memory", ...]

    def __reduce__(self) -> NoReturn:
        raise TypeError("device memory cannot be copied or pickled; use numpy() or to_device()")


class _Lease(ref[Memory]):
    """Puts itself on a shelf when its memory goes.

    Unlike `__del__`, that runs no Python code, in which a KeyboardInterrupt would be swallowed.
    """

    __slots__ = ("address",)

    address: int


class Supplier(BlockSource, Protocol):
    """Where a pool's blocks come from."""

    lock: AbstractContextManager[Any]

    def addresses_changed(self) -> None: ...
    def drop_caches(self) -> None: ...


class Pool:
    """Freed memory waits on a shelf for a request of its exact size, until room runs short."""

    def __init__(self, supplier: Supplier, limits: Limits) -> None:
        self._supplier = supplier
        self._limits = limits
        self._blocks = Blocks(supplier, limits.max_memory_bytes)
        # Every allocation that is in use or shelved, by address. The rest can be derived from it.
        self._leases: dict[int, _Lease] = {}
        self._shelves: dict[int, list[_Lease]] = {}
        # How many allocations there are of each size, and their bytes.
        self._carved: Counter[int] = Counter()
        self._carved_bytes = 0
        # False while the accounts are being changed, and so after an exception midway.
        self._settled = True

    @property
    def live_bytes(self) -> int:
        with self._supplier.lock:
            if not self._settled:
                self._settle()
            shelved = sum(nbytes * len(shelf) for nbytes, shelf in self._shelves.items())
            return self._carved_bytes - shelved

    def allocate(self, nbytes: int) -> Memory:
        memory = Memory()
        memory.nbytes = nbytes
        memory.error_flags = ()
        with self._supplier.lock:
            if not self._settled:
                self._settle()
            self._settled = False
            if shelf := self._shelves.get(nbytes):
                address = shelf.pop().address
            else:
                address = self._carve(nbytes)
                shelf = self._count(nbytes)
            lease = _Lease(memory, shelf.append)
            lease.address = memory.address = address
            self._leases[address] = lease
            self._settled = True
        return memory

    def _count(self, nbytes: int) -> list[_Lease]:
        """Enter a new allocation in the accounts, and give its shelf."""
        self._carved[nbytes] += 1
        self._carved_bytes += nbytes
        return self._shelves.setdefault(nbytes, [])

    def _carve(self, nbytes: int) -> int:
        if nbytes > self._limits.max_tensor_bytes:
            raise MemoryError(
                f"cannot allocate {nbytes:,} bytes: "
                f"this device's max_tensor_bytes is {self._limits.max_tensor_bytes:,}"
            )
        # Tensors in a reference cycle live on until the collector runs.
        for release in (self._supplier.drop_caches, gc.collect):
            with suppress(MemoryError):
                return self._find_room(nbytes)
            release()
            self._clear_shelves()
            self._blocks.trim(0)
        try:
            return self._find_room(nbytes)
        except MemoryError as error:
            raise MemoryError(
                f"cannot allocate {nbytes:,} bytes with {self._carved_bytes:,} in use: {error}"
            ) from None

    def _find_room(self, nbytes: int) -> int:
        most = self._limits.max_memory_bytes
        if self._carved_bytes + nbytes <= most:
            address = self._blocks.take_hole(nbytes)
            if address is not None:
                return address
        self._clear_shelves()
        if self._carved_bytes + nbytes > most:
            raise MemoryError(f"this device's max_memory_bytes is {most:,}")
        return self._blocks.take(nbytes)

    def _clear_shelves(self) -> None:
        for nbytes, shelf in list(self._shelves.items()):
            while shelf:
                self._supplier.addresses_changed()
                address = shelf.pop().address
                del self._leases[address]
                self._carved[nbytes] -= 1
                self._carved_bytes -= nbytes
                self._blocks.release(address, nbytes)
            if not self._carved[nbytes]:
                del self._shelves[nbytes], self._carved[nbytes]

    def _settle(self) -> None:
        """Draw up new accounts from the memory that is alive."""
        alive = [memory for lease in self._leases.values() if (memory := lease())]
        self._supplier.addresses_changed()
        self._blocks.start_over((memory.address, memory.nbytes) for memory in alive)
        self._shelves, self._carved, self._carved_bytes = {}, Counter(), 0
        leases = {}
        for memory in alive:
            lease = leases[memory.address] = _Lease(memory, self._count(memory.nbytes).append)
            lease.address = memory.address
        self._leases = leases
        self._settled = True
