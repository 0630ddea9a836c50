"""What every kind of device does for the layers above it."""

import atexit
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any, Literal
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from gcbackend.core.errors import DeviceError
from gcbackend.core.limits import Limits
from gcbackend.core.plan import Plan
from gcbackend.core.target import Traits
from gcbackend.runtime.cuda import Card
from gcbackend.runtime.forking import RefusingLock, in_child
from gcbackend.runtime.pool import Memory, Pool
from gcbackend.runtime.refusals import Refusals
from gcbackend.runtime.timing import Stopwatch

__all__ = ["LARGEST_CONSTANT", "Backend", "Bytes", "Memory", "Stats"]

Bytes = NDArray[np.uint8]

# In bytes: room for a matrix, or a value for each of many channels.
LARGEST_CONSTANT = 1024
_MOST_CONSTANTS = 256


@dataclass(frozen=True)
class Stats:
    """A device's counters at one moment. `live_bytes` is what its tensors hold."""

    dispatches: int = 0
    submits: int = 0
    compiles: int = 0
    uploaded_bytes: int = 0
    downloaded_bytes: int = 0
    live_bytes: int = 0


class Backend(ABC):
    """Work takes effect in the order it was asked for, from whichever thread."""

    # What `timed` measures with.
    clock: Literal["device", "host"] = "host"
    traits = Traits()
    # That of the card whose CUDA driver can map this device's memory, if there may be one.
    cuda_uuid: bytes | None = None

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.lock: AbstractContextManager[Any] = threading.RLock()
        self.pool = Pool(self, limits)
        # Memory with no error flags, padded to whole vectors. Zero bytes are allowed.
        self.allocate: Callable[[int], Memory] = self.pool.allocate
        # Those used longest ago come first.
        self._constants: dict[bytes, Memory] = {}
        self.refusals = Refusals()
        self._uploaded_bytes = 0
        self._downloaded_bytes = 0
        _BACKENDS.add(self)

    def write(self, memory: Memory, offset: int, data: Bytes) -> None:
        """Upload contiguous bytes to any offset. The caller may reuse `data` at once."""
        self.refuse_if_forked()
        self.upload(memory, offset, data)
        with self.lock:
            self._uploaded_bytes += len(data)

    def read(self, memory: Memory, offset: int, into: Bytes) -> None:
        """Wait for the memory, and download contiguous bytes from any offset."""
        self.refuse_if_forked()
        self.download(memory, offset, into)
        with self.lock:
            self._downloaded_bytes += len(into)

    def host_bytes(self, nbytes: int) -> Bytes:
        """Zeros, in the host memory that transfers are quickest with."""
        self.refuse_if_forked()
        return np.zeros(nbytes, np.uint8)

    def cuda_address(self, memory: Memory, card: Card) -> tuple[int, object]:
        """Wait for new memory, and give where CUDA finds it while the second result lives.

        What it holds may be lost.
        """
        raise NotImplementedError

    def constant(self, data: bytes) -> Memory:
        """Memory with these bytes, which nothing may write. The last few are kept for reuse."""
        with self.lock:
            if (memory := self._constants.pop(data, None)) is None:
                memory = self.pool.allocate(len(data))
                self.upload(memory, 0, np.frombuffer(data, np.uint8))
                if len(self._constants) >= _MOST_CONSTANTS:
                    del self._constants[next(iter(self._constants))]
            self._constants[data] = memory
            return memory

    def stats(self) -> Stats:
        return Stats(
            uploaded_bytes=self._uploaded_bytes,
            downloaded_bytes=self._downloaded_bytes,
            live_bytes=self.pool.live_bytes - sum(map(len, list(self._constants))),
        )

    def prepare(  # noqa: B027
        self, plan: Plan, buffers: Sequence[Memory], starts: Sequence[int]
    ) -> None:
        """Build what `run` would need for these arguments, and queue no launch."""

    def timed(self, stopwatch: Stopwatch, work: Callable[[], None]) -> None:
        """Add the time of what `work` queues to the stopwatch. The caller holds the lock."""
        start = time.perf_counter()
        work()
        stopwatch.seconds += time.perf_counter() - start

    def read_stopwatches(self) -> None:  # noqa: B027
        """Wait until every stopwatch has its time."""

    def at_exit(self) -> None:
        """A software driver's threads must be at rest before the process unloads it."""
        self.synchronize()

    def refuse_if_forked(self) -> None:
        """For calls that do not take the lock."""
        if isinstance(self.lock, RefusingLock):
            self.lock.refuse()

    @property
    def lost(self) -> bool:
        """True once the driver has failed for good."""
        return False

    @abstractmethod
    def clear(self, memory: Memory) -> None:
        """Fill with zeros."""

    @abstractmethod
    def copy(self, source: Memory, target: Memory) -> None:
        """Copy between two allocations of one size."""

    @abstractmethod
    def run(self, plan: Plan, buffers: Sequence[Memory], starts: Sequence[int] = ()) -> None:
        """Queue a plan over its inputs and outputs. The first may begin at aligned `starts`.

        If this raises, nothing was queued, unless the plan has more than `max_launch_work`.
        """

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for all queued work."""

    @abstractmethod
    def upload(self, memory: Memory, offset: int, data: Bytes) -> None:
        """`write`, without counting."""

    @abstractmethod
    def download(self, memory: Memory, offset: int, into: Bytes) -> None:
        """`read`, without counting."""

    # The rest is called with the lock held.

    @abstractmethod
    def create_block(self, number: int, nbytes: int) -> None:
        """Get a block for the pool, or raise MemoryError."""

    @abstractmethod
    def destroy_block(self, number: int) -> None:
        """Release a block, if it exists, once queued work is done with it."""

    @abstractmethod
    def addresses_changed(self) -> None:
        """Bytes that queued work may still use are about to get other addresses."""

    def drop_caches(self) -> None:
        """Let go of all memory that can be made again."""
        self._constants.clear()


_BACKENDS: WeakSet[Backend] = WeakSet()


def _refuse_inherited_backends() -> None:
    for backend in _BACKENDS:
        backend.lock = RefusingLock()


@atexit.register
def _finish_work() -> None:
    for backend in list(_BACKENDS):
        with suppress(DeviceError):
            backend.at_exit()


in_child(_refuse_inherited_backends)
