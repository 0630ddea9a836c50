"""Cuts ranges out of a few large blocks of device memory.

An address is a block's number above `BLOCK_SHIFT` and a byte offset below it. Blocks are smaller
than that, so ranges of two blocks never touch.
"""

from bisect import bisect_left, insort
from collections.abc import Iterable
from itertools import count
from typing import Protocol

from gcbackend.core.integers import round_up
from gcbackend.core.plan import VECTOR_BYTES

BLOCK_SHIFT = 32
ALIGNMENT = 256
LARGEST_BLOCK = (1 << BLOCK_SHIFT) - ALIGNMENT

# Ranges up to this size share blocks; a larger one has a block to itself.
SHARED_BYTES = 16 << 20
# Unused blocks may take the total this far past the most that has ever been needed.
_SLACK_BYTES = 16 << 20


def locate(address: int) -> tuple[int, int]:
    """The block's number, and the offset in it."""
    return divmod(address, 1 << BLOCK_SHIFT)


class BlockSource(Protocol):
    def create_block(self, number: int, nbytes: int) -> None: ...
    def destroy_block(self, number: int) -> None: ...


class Blocks:
    """After an interruption only `_sizes` can be trusted, until `start_over`."""

    def __init__(self, source: BlockSource, most_bytes: int) -> None:
        self._source = source
        self._shared_bytes = min(SHARED_BYTES, most_bytes)
        self._sizes: dict[int, int] = {}
        self._holes = _Holes()
        self._unused: list[int] = []
        self._most_needed = 0
        # The block last made or destroyed. The source may have it though `_sizes` does not.
        self._changing: int | None = None

    @property
    def reserved_bytes(self) -> int:
        return sum(self._sizes.values())

    def take_hole(self, nbytes: int) -> int | None:
        """The address of room in a block that is in use, if there is any."""
        return self._holes.take(_footprint(nbytes))

    def take(self, nbytes: int) -> int:
        if (address := self.take_hole(nbytes)) is None:
            number, size = self._unused_or_new_block(nbytes), _footprint(nbytes)
            address = number << BLOCK_SHIFT
            if size <= SHARED_BYTES:
                self._holes.add(address + size, self._sizes[number] - size)
        return address

    def release(self, address: int, nbytes: int) -> None:
        number = address >> BLOCK_SHIFT
        address, size = self._holes.absorb_neighbours(address, _footprint(nbytes))
        if size > SHARED_BYTES or size == self._sizes[number]:
            self._unused.append(number)
        else:
            self._holes.add(address, size)

    def trim(self, nbytes: int) -> None:
        """Destroy unused blocks, oldest first, until at most `nbytes` are reserved."""
        while self._unused and self.reserved_bytes > nbytes:
            self._changing = number = self._unused.pop(0)
            del self._sizes[number]
            self._source.destroy_block(number)

    def start_over(self, taken: Iterable[tuple[int, int]]) -> None:
        """Free everything but these ranges, each an address and a size."""
        if self._changing is not None and self._changing not in self._sizes:
            self._source.destroy_block(self._changing)
        self._holes = _Holes()
        free_from: dict[int, int] = {}
        for address, nbytes in sorted(taken):
            number = address >> BLOCK_SHIFT
            start = free_from.get(number, number << BLOCK_SHIFT)
            self._holes.add(start, address - start)
            free_from[number] = address + _footprint(nbytes)
        for number, start in free_from.items():
            if self._sizes[number] <= SHARED_BYTES:
                self._holes.add(start, self._sizes[number] - locate(start)[1])
        self._unused = [number for number in self._sizes if number not in free_from]

    def _unused_or_new_block(self, nbytes: int) -> int:
        size = _footprint(nbytes)
        if size <= SHARED_BYTES:
            # A whole number of these, so that many equal parts waste nothing.
            wanted = size * max(1, self._shared_bytes // size)
            suitable = range(size, SHARED_BYTES + 1)
        else:
            wanted = round_up(nbytes, VECTOR_BYTES)
            suitable = range(wanted, size + SHARED_BYTES // 8)
        for number in self._unused:
            if self._sizes[number] in suitable:
                self._unused.remove(number)
                return number
        needed = self.reserved_bytes - sum(map(self._sizes.__getitem__, self._unused))
        most_needed = max(self._most_needed, needed + wanted)
        self.trim(most_needed + _SLACK_BYTES - wanted)
        self._changing = number = next(n for n in count() if n not in self._sizes)
        self._source.create_block(number, wanted)
        self._sizes[number] = wanted
        self._most_needed = most_needed
        return number


def _footprint(nbytes: int) -> int:
    return round_up(nbytes or 1, ALIGNMENT)


class _Holes:
    """The free ranges of shared blocks."""

    def __init__(self) -> None:
        self._by_size: list[tuple[int, int]] = []
        self._size_from: dict[int, int] = {}
        self._start_before: dict[int, int] = {}

    def add(self, start: int, size: int) -> None:
        if size:
            insort(self._by_size, (size, start))
            self._size_from[start] = size
            self._start_before[start + size] = start

    def take(self, size: int) -> int | None:
        """The start of `size` bytes, cut from the smallest hole that holds them."""
        index = bisect_left(self._by_size, (size, 0))
        if index == len(self._by_size):
            return None
        _, start = self._by_size[index]
        self.add(start + size, self._remove(start) - size)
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
