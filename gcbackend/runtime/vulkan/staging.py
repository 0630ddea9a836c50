"""A ring of host memory that the device can reach, through which all transfers pass."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gcbackend.core.integers import round_up
from gcbackend.runtime.backend import Bytes
from gcbackend.runtime.pool import ALIGNMENT
from gcbackend.runtime.vulkan._native import Queue

# The host fills or empties one slot while the device works on others.
SLOTS = 8
SLOT_BYTES = 2 << 20


class Download(NamedTuple):
    ticket: int
    staged: Bytes
    into: Bytes


class Staging:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._tickets = [0] * SLOTS
        self._slot = 0
        self._used = 0

    @cached_property
    def _bytes(self) -> Bytes:
        return np.frombuffer(self._queue.create_staging(SLOTS * SLOT_BYTES), np.uint8)

    def upload(self, data: Bytes, target: int, waits: bool) -> None:
        """Queue a copy of at most a slot's bytes."""
        start, staged = self._reserve(len(data))
        staged[:] = data
        self._tickets[self._slot] = self._queue.upload(start, target, len(data), waits)

    def download(self, source: int, into: Bytes, waits: bool) -> Download:
        """Queue a copy of at most a slot's bytes. Collect it before the ring comes round."""
        start, staged = self._reserve(len(into))
        self._tickets[self._slot] = self._queue.download(source, start, len(into), waits)
        return Download(self._tickets[self._slot], staged, into)

    def collect(self, download: Download) -> None:
        self._queue.wait(download.ticket)
        download.into[:] = download.staged

    def _reserve(self, nbytes: int) -> tuple[int, Bytes]:
        if self._used + nbytes > SLOT_BYTES:
            following = (self._slot + 1) % SLOTS
            self._queue.wait(self._tickets[following])
            self._slot, self._used = following, 0
        start = self._slot * SLOT_BYTES + self._used
        self._used += round_up(nbytes, ALIGNMENT)
        return start, self._bytes[start : start + nbytes]
