"""The Vulkan backend."""

from collections import deque
from collections.abc import Sequence
from functools import lru_cache

from gcbackend.compiler import Program
from gcbackend.core.limits import Limits
from gcbackend.runtime.backend import Bytes, Memory
from gcbackend.runtime.forking import before_using_a_driver
from gcbackend.runtime.gpu import GpuBackend, Traits
from gcbackend.runtime.preparation import Step
from gcbackend.runtime.vulkan import _native
from gcbackend.runtime.vulkan.staging import SLOT_BYTES, SLOTS, Download, Staging

# Devices that differ only in their limits share a context, and so their pipelines.
_contexts: dict[_native.PhysicalDevice, _native.Context] = {}


class VulkanBackend(GpuBackend[_native.Recipe]):
    target = "vulkan1.1"

    def __init__(self, physical: _native.PhysicalDevice, traits: Traits, limits: Limits) -> None:
        before_using_a_driver()
        if physical not in _contexts or _contexts[physical].lost:
            _contexts[physical] = physical.open()
        self._context = _contexts[physical]
        queue = self._context.new_queue()
        self._staging = Staging(queue)
        super().__init__(limits, queue, traits)

    @property
    def lost(self) -> bool:
        return self._context.lost

    def upload(self, memory: Memory, offset: int, data: Bytes) -> None:
        address = memory.address
        for start, chunk in _chunks(offset, data):
            access = 0, start, start + len(chunk), True
            self._ordered([access], [address], self._staging.upload, chunk, address + start)

    def download(self, memory: Memory, offset: int, into: Bytes) -> None:
        address = memory.address
        coming: deque[Download] = deque()
        for start, chunk in _chunks(offset, into):
            access = 0, start, start + len(chunk), False
            coming.append(
                self._ordered([access], [address], self._staging.download, address + start, chunk)
            )
            if len(coming) > SLOTS // 2:
                self._staging.collect(coming.popleft())
        for download in coming:
            self._staging.collect(download)

    def _make_recipe(self, steps: Sequence[Step]) -> _native.Recipe:
        recipe = _native.Recipe()
        for step in steps:
            pipeline = _pipeline(self._context, step.program, len(step.bindings))
            recipe.add(pipeline, step.parameters, step.groups, step.bindings, step.waits)
        return recipe


@lru_cache(maxsize=512)
def _pipeline(context: _native.Context, program: Program, bindings: int) -> _native.Pipeline:
    return context.build_pipeline(program.code, bindings)


def _chunks(offset: int, data: Bytes) -> list[tuple[int, Bytes]]:
    return [(offset + at, data[at : at + SLOT_BYTES]) for at in range(0, len(data), SLOT_BYTES)]
