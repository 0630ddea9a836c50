"""Host memory that the device can reach, through which transfers pass in chunks."""

import threading
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from gcbackend.core.integers import round_up
from gcbackend.runtime.blocks import ALIGNMENT
from gcbackend.runtime.vulkan._native import Buffer, Context, Queue

# The host fills or empties one slot while the device works on others.
SLOTS = 8
SLOT_BYTES = 2 << 20


class Lease(NamedTuple):
    """A slot that one thread has to itself, and the bytes of it that are its to use."""

    buffer: Buffer
    start: int
    stop: int


class Staging:
    """Slots are made on demand, so no thread waits for another's, and one may be lost unharmed."""

    def __init__(self, context: Context, queue: Queue) -> None:
        self._context = context
        self._queue = queue
        self._lock = threading.RLock()
        # Oldest first. The device may still be using them.
        self._returned: deque[Lease] = deque(maxlen=2 * SLOTS)

    def lease(self, nbytes: int) -> Lease:
        """Room for at most a slot's bytes."""
        # No driver flushes in larger atoms, so two leases never share one.
        size = round_up(nbytes, ALIGNMENT)
        with self._lock:
            if self._returned and self._returned[-1].stop + size <= SLOT_BYTES:
                buffer, _, start = self._returned.pop()
                return Lease(buffer, start, start + size)
            buffer = self._oldest_or_new()
        self._queue.wait(buffer.last_use)
        return Lease(buffer, 0, size)

    def give_back(self, lease: Lease) -> None:
        with self._lock:
            self._returned.append(lease)

    def _oldest_or_new(self) -> Buffer:
        returned = self._returned
        if not returned:
            return self._context.new_staging(SLOT_BYTES)
        if len(returned) < SLOTS and not self._queue.finished(returned[0].buffer.last_use):
            with suppress(MemoryError):
                return self._context.new_staging(SLOT_BYTES)
        return returned.popleft().buffer
