"""What every kind of device does for the layers above it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gcbackend.core.plan import Plan


class Memory:
    """Bytes on a device, released when the last reference goes. Contents start undefined."""

    __slots__ = ("alarms",)

    # Words on the same device that must read zero for these contents to be trusted.
    alarms: tuple["Memory", ...]


class Backend(ABC):
    """Work takes effect in the order it was asked for, from whichever thread."""

    @abstractmethod
    def allocate(self, nbytes: int) -> Memory:
        """Memory with no alarms, padded to whole vectors. Zero bytes are allowed."""

    @abstractmethod
    def write(self, memory: Memory, offset: int, data: NDArray[np.uint8]) -> None:
        """Upload contiguous bytes to any offset. The caller may reuse `data` at once."""

    @abstractmethod
    def read(self, memory: Memory, offset: int, into: NDArray[np.uint8]) -> None:
        """Wait for the memory, and download contiguous bytes from any offset."""

    @abstractmethod
    def clear(self, memory: Memory) -> None:
        """Fill with zeros."""

    @abstractmethod
    def duplicate(self, memory: Memory) -> Memory:
        """New memory with the same bytes."""

    @abstractmethod
    def run(self, plan: Plan, operands: Sequence[Memory]) -> None:
        """Queue a plan over its inputs and outputs. If this raises, nothing was queued."""

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for all queued work."""
