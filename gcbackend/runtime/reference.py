"""The device that keeps tensors in host memory, for operators' NumPy references to work on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gcbackend.core.errors import DeviceError
from gcbackend.core.limits import LARGEST_BINDING, MINIMUM, Limits
from gcbackend.core.plan import Plan
from gcbackend.runtime.backend import Backend, Bytes, Memory
from gcbackend.runtime.blocks import LARGEST_BLOCK, locate
from gcbackend.runtime.device import Adapter, Rank


def adapters() -> list[Adapter]:
    limits = replace(MINIMUM, max_binding_bytes=LARGEST_BINDING, max_tensor_bytes=LARGEST_BLOCK)
    return [
        Adapter(
            "reference", "reference", "NumPy", np.__version__, limits, Rank.HOST, ReferenceBackend
        )
    ]


class ReferenceBackend(Backend):
    def __init__(self, limits: Limits) -> None:
        super().__init__(limits)
        self._blocks: dict[int, Bytes] = {}

    def contents(self, memory: Memory) -> Bytes:
        """The memory's own bytes, valid while it lives."""
        number, offset = locate(memory.address)
        with self.lock:
            return self._blocks[number][offset : offset + memory.nbytes]

    def upload(self, memory: Memory, offset: int, data: Bytes) -> None:
        self.contents(memory)[offset : offset + len(data)] = data

    def download(self, memory: Memory, offset: int, into: Bytes) -> None:
        into[:] = self.contents(memory)[offset : offset + len(into)]

    def clear(self, memory: Memory) -> None:
        self.contents(memory).fill(0)

    def copy(self, source: Memory, target: Memory) -> None:
        self.contents(target)[:] = self.contents(source)

    def run(self, plan: Plan, buffers: Sequence[Memory], starts: Sequence[int] = ()) -> None:
        raise DeviceError("the reference device runs no shaders; use a Vulkan or GLES device")

    def synchronize(self) -> None:
        self.refuse_if_forked()

    def create_block(self, number: int, nbytes: int) -> None:
        self._blocks[number] = np.empty(nbytes, np.uint8)

    def destroy_block(self, number: int) -> None:
        self._blocks.pop(number, None)

    def addresses_changed(self) -> None:
        """No work is ever queued."""
