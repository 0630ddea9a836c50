"""Hands out device memory from a few large blocks.

An address is a block's number above `BLOCK_SHIFT` and a byte offset below it. Blocks are smaller
than that, so ranges of two blocks never touch.
"""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import count
from typing import Any, NoReturn, Protocol

from gcbackend.core.integers import round_up
from gcbackend.core.limits import Limits

BLOCK_SHIFT = 32
ALIGNMENT = 256
LARGEST_BLOCK = (1 << BLOCK_SHIFT) - ALIGNMENT

# Allocations up to this size share blocks; a larger one has a block to itself.
_SHARED_BYTES = 16 << 20
# Unused blocks may take the pool this far past the most it has ever needed.
_SLACK_BYTES = 16 << 20


def locate(address: int) -> tuple[int, int]:
    """The block's number, and the offset in it."""
    return divmod(address, 1 << BLOCK_SHIFT)


class Memory:
    """Bytes on a device, released when the last reference goes. Contents start undefined."""

    __slots__ = ("address", "alarms", "nbytes", "shelf")

    address: int
    nbytes: int
    # Words on the same device that must read zero for these contents to be trusted.
    alarms: tuple["Memory", ...]
    shelf: list[int]

    def __del__(self) -> None:
        # The collector may call this inside any lock, so it takes none.
        self.shelf.append(self.address)

    def __reduce__(self) -> NoReturn:
        raise TypeError("device memory cannot be copied or pickled; use numpy() or to_device()")


class Supplier(Protocol):
    """Where a pool's blocks come from."""

    lock: AbstractContextManager[Any]

    def create_block(self, number: int, nbytes: int) -> None: ...
    def destroy_block(self, number: int) -> None: ...
    def addresses_changed(self) -> None: ...
    def drop_caches(self) -> None: ...


class Pool:
    """Freed memory waits on a shelf for a request of its exact size, until room runs short."""

    def __init__(self, supplier: Supplier, limits: Limits) -> None:
        self._supplier = supplier
        self._limits = limits
        self._shelves: dict[int, list[int]] = {}
        # Allocations that are in use or shelved: how many of each size, and their bytes.
        self._carved: Counter[int] = Counter()
        self._carved_bytes = 0
        self._holes = _Holes()
        self._blocks: dict[int, int] = {}
        self._unused_blocks: list[int] = []
        self._most_needed = 0

    @property
    def live_bytes(self) -> int:
        with self._supplier.lock:
            shelved = sum(nbytes * len(shelf) for nbytes, shelf in self._shelves.items())
            return self._carved_bytes - shelved

    @property
    def reserved_bytes(self) -> int:
        return sum(self._blocks.values())

    def allocate(self, nbytes: int) -> Memory:
        try:
            shelf = self._shelves[nbytes]
            address = shelf.pop()
        except LookupError:
            shelf = None
        if shelf is None:
            shelf, address = self._carve(nbytes)
        memory = Memory()
        memory.shelf = shelf
        memory.address = address
        memory.nbytes = nbytes
        memory.alarms = ()
        return memory

    def abandon(self) -> None:
        """Send every later request to the supplier's lock."""
        self._shelves = {}

    def _carve(self, nbytes: int) -> tuple[list[int], int]:
        if nbytes > self._limits.max_tensor_bytes:
            raise MemoryError(
                f"cannot allocate {nbytes:,} bytes: "
                f"this device's max_tensor_bytes is {self._limits.max_tensor_bytes:,}"
            )
        with self._supplier.lock:
            try:
                address = self._find_room(nbytes)
            except MemoryError:
                address = None
            if address is None:
                address = self._find_last_room(nbytes)
            self._carved[nbytes] += 1
            self._carved_bytes += nbytes
            return self._shelves.setdefault(nbytes, []), address

    def _find_last_room(self, nbytes: int) -> int:
        """Give back all that is not in use, and try once more."""
        self._supplier.drop_caches()
        self._clear_shelves()
        self._trim(0)
        try:
            return self._find_room(nbytes)
        except MemoryError as error:
            raise MemoryError(
                f"cannot allocate {nbytes:,} bytes with {self._carved_bytes:,} in use: {error}"
            ) from None

    def _find_room(self, nbytes: int) -> int:
        most = self._limits.max_memory_bytes
        size = _footprint(nbytes)
        if self._carved_bytes + nbytes <= most and (address := self._holes.take(size)) is not None:
            return address
        self._clear_shelves()
        if self._carved_bytes + nbytes > most:
            raise MemoryError(f"this device's max_memory_bytes is {most:,}")
        if (address := self._holes.take(size)) is not None:
            return address
        address = self._unused_or_new_block(nbytes) << BLOCK_SHIFT
        if size <= _SHARED_BYTES and (rest := self._blocks[address >> BLOCK_SHIFT] - size):
            self._holes.add(address + size, rest)
        return address

    def _unused_or_new_block(self, nbytes: int) -> int:
        size = _footprint(nbytes)
        if size <= _SHARED_BYTES:
            # A whole number of these, so that many equal parts waste nothing.
            wanted = size * max(1, min(_SHARED_BYTES, self._limits.max_memory_bytes) // size)
            suitable = range(size, _SHARED_BYTES + 1)
        else:
            wanted = round_up(nbytes, 16)
            suitable = range(wanted, size + _SHARED_BYTES // 8)
        for number in self._unused_blocks:
            if self._blocks[number] in suitable:
                self._unused_blocks.remove(number)
                return number
        needed = self.reserved_bytes - sum(map(self._blocks.__getitem__, self._unused_blocks))
        most_needed = max(self._most_needed, needed + wanted)
        self._trim(most_needed + _SLACK_BYTES - wanted)
        number = next(n for n in count() if n not in self._blocks)
        self._supplier.create_block(number, wanted)
        self._blocks[number] = wanted
        self._most_needed = most_needed
        return number

    def _trim(self, nbytes: int) -> None:
        """Destroy unused blocks, oldest first, until the pool holds at most `nbytes`."""
        while self._unused_blocks and self.reserved_bytes > nbytes:
            self._supplier.destroy_block(self._unused_blocks[0])
            del self._blocks[self._unused_blocks.pop(0)]

    def _clear_shelves(self) -> None:
        for nbytes, shelf in list(self._shelves.items()):
            for address in _drain(shelf):
                self._supplier.addresses_changed()
                self._carved[nbytes] -= 1
                self._carved_bytes -= nbytes
                self._release(address, _footprint(nbytes))
            if not self._carved[nbytes]:
                del self._shelves[nbytes], self._carved[nbytes]

    def _release(self, address: int, size: int) -> None:
        number = address >> BLOCK_SHIFT
        address, size = self._holes.absorb_neighbours(address, size)
        if size > _SHARED_BYTES or size == self._blocks[number]:
            self._unused_blocks.append(number)
        else:
            self._holes.add(address, size)


def _footprint(nbytes: int) -> int:
    return round_up(nbytes or 1, ALIGNMENT)


def _drain(shelf: list[int]) -> Iterator[int]:
    """Empty a shelf that other threads may be taking from."""
    try:
        while True:
            yield shelf.pop()
    except IndexError:
        return


class _Holes:
    """The free ranges of shared blocks."""

    def __init__(self) -> None:
        self._by_size: list[tuple[int, int]] = []
        self._size_from: dict[int, int] = {}
        self._start_before: dict[int, int] = {}

    def add(self, start: int, size: int) -> None:
        insort(self._by_size, (size, start))
        self._size_from[start] = size
        self._start_before[start + size] = start

    def take(self, size: int) -> int | None:
        """The start of `size` bytes, cut from the smallest hole that holds them."""
        index = bisect_left(self._by_size, (size, 0))
        if index == len(self._by_size):
            return None
        _, start = self._by_size[index]
        if rest := self._remove(start) - size:
            self.add(start + size, rest)
        return start

    def absorb_neighbours(self, start: int, size: int) -> tuple[int, int]:
        """Remove the holes that touch a range, and return the range that covers them all."""
        if start + size in self._size_from:
            size += self._remove(start + size)
        if start in self._start_before:
            start = self._start_before[start]
            size += self._remove(start)
        return start, size

    def _remove(self, start: int) -> int:
        size = self._size_from.pop(start)
        del self._start_before[start + size]
        del self._by_size[bisect_left(self._by_size, (size, start))]
        return size
