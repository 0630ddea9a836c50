"""Poisons new memory, and puts bytes around it that nothing may change.

They start right after a tensor's last element, since for a view the rest of that vector is its
neighbour's.
"""

from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from gcbackend.runtime.blocks import ALIGNMENT
from gcbackend.runtime.pool import Memory
from gcbackend.runtime.preparation import padded
from gcbackend.runtime.reference import ReferenceBackend

GUARD = ALIGNMENT
# NaN as a float of any width, and unlike the zeros and small numbers that tests expect.
POISON = np.frombuffer(b"\xa5\xff\xfd\x7f", np.uint8)
# Larger allocations are not poisoned, to keep the tests quick.
LARGEST_POISONED = 16 << 20


@contextmanager
def guarded(device):
    """Check every allocation made in the block, soon after it is freed or else at the end."""
    backend = device._backend
    names = "allocate", "stats", "run", "clear", "copy", "cuda_address"
    guards = _Guards(backend)
    vars(backend).update({name: getattr(guards, name) for name in names})
    try:
        yield
    finally:
        for name in names:
            vars(backend).pop(name, None)
        backend.allocate = backend.pool.allocate
        # Its guards would count as live bytes in the next test.
        backend._last_scratch = ()
    guards.check(list(guards.outer))
    assert not guards.broken, f"bytes beside allocations of {guards.broken} bytes were overwritten"


class _Inner(Memory):
    """The part between the guards. It keeps the whole alive, for tensors that outlive a test."""

    __slots__ = ("freed", "outer")

    def __del__(self):
        self.freed.append(self.address)


class _Guards:
    def __init__(self, backend):
        self.backend = backend
        self.outer = {}
        self.freed = []
        self.broken = []
        self.is_running = False

    def run(self, *arguments):
        """What a plan allocates is its scratch memory, which it may fill to the last vector."""
        with self.backend.lock:
            try:
                self.is_running = True
                type(self.backend).run(self.backend, *arguments)
            finally:
                self.is_running = False

    def clear(self, memory):
        type(self.backend).clear(self.backend, memory)
        self._poison_padding(memory)

    def copy(self, source, dest):
        type(self.backend).copy(self.backend, source, dest)
        self._poison_padding(dest)

    def cuda_address(self, memory, card):
        """The first call may replace the whole block, and so lose the guards."""
        address = partial(type(self.backend).cuda_address, self.backend, memory, card)
        address()
        self._poison_new(memory.outer, memory.nbytes)
        return address()

    def _poison_new(self, outer, nbytes):
        if nbytes <= LARGEST_POISONED:
            self.backend.upload(outer, 0, _poison(0, outer.nbytes))
        else:
            for start, stop in (0, GUARD), (GUARD + nbytes, outer.nbytes):
                self.backend.upload(outer, start, _poison(start, stop))
        # The inner part has another address, so hazards cannot be told by that.
        self.backend.addresses_changed()

    def _poison_padding(self, memory):
        """After a command that is only ever given whole allocations."""
        start, stop = memory.nbytes, padded(memory.nbytes)
        if start < stop and not isinstance(self.backend, ReferenceBackend):
            self.backend.upload(memory, start, _poison(start, stop))

    def allocate(self, nbytes):
        backend, whole = self.backend, padded(nbytes) + 2 * GUARD
        with backend.lock:
            if len(self.freed) > 256 or (self.freed and nbytes > 1 << 20):
                self.check_freed()
            if whole > backend.limits.max_tensor_bytes:
                return backend.pool.allocate(nbytes)
            outer = backend.pool.allocate(whole)
            self._poison_new(outer, nbytes)
            inner = _Inner()
            inner.freed, inner.address, inner.outer = self.freed, outer.address + GUARD, outer
            inner.nbytes, inner.error_flags = nbytes, ()
            end = GUARD + (padded(nbytes) if self.is_running else nbytes)
            self.outer[inner.address] = outer, nbytes, end
            return inner

    def stats(self):
        """The counters as they would be without guards."""
        with self.backend.lock:
            stats = type(self.backend).stats(self.backend)
            freed = set(self.freed)
            extra = sum(
                outer.nbytes - (0 if address in freed else nbytes)
                for address, (outer, nbytes, _) in self.outer.items()
            )
        return replace(stats, live_bytes=stats.live_bytes - extra)

    def check_freed(self):
        self.check([self.freed.pop() for _ in range(len(self.freed))])

    def check(self, addresses):
        for address in addresses:
            outer, nbytes, end = self.outer.pop(address)
            if not self._intact(outer, end):
                self.broken.append(nbytes)

    def _intact(self, outer, end):
        after = outer.nbytes - end
        with self.backend.lock:
            self.backend.addresses_changed()
            if outer.nbytes <= 1 << 16:
                seen = np.empty(outer.nbytes, np.uint8)
                self.backend.download(outer, 0, seen)
            else:
                seen = np.empty(GUARD + after, np.uint8)
                self.backend.download(outer, 0, seen[:GUARD])
                self.backend.download(outer, end, seen[GUARD:])
        expected = np.r_[_poison(0, GUARD), _poison(end, outer.nbytes)]
        return np.array_equal(np.r_[seen[:GUARD], seen[-after:]], expected)


def _poison(start, stop):
    """What these bytes of an allocation hold at first. `stop` ends a word."""
    return np.tile(POISON, stop // 4 - start // 4)[start % 4 :]
