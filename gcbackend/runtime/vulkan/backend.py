"""The Vulkan backend."""

from collections import deque
from collections.abc import Sequence
from functools import lru_cache

from gcbackend.compiler import Program
from gcbackend.core.errors import RefusedShaderError
from gcbackend.core.limits import Limits
from gcbackend.core.target import Traits
from gcbackend.runtime.backend import Bytes, Memory
from gcbackend.runtime.blocks import locate
from gcbackend.runtime.forking import before_using_a_driver
from gcbackend.runtime.gpu import GpuBackend
from gcbackend.runtime.preparation import Step
from gcbackend.runtime.vulkan import _native
from gcbackend.runtime.vulkan.pipelines import Builder
from gcbackend.runtime.vulkan.staging import SLOT_BYTES, SLOTS, Lease, Staging

# Devices that differ only in their limits share a context, and so their pipelines.
_contexts: dict[_native.PhysicalDevice, _native.Context] = {}


class VulkanBackend(GpuBackend[_native.Recipe]):
    target_env = "vulkan1.1"

    def __init__(
        self,
        physical: _native.PhysicalDevice,
        traits: Traits,
        builder: Builder,
        limits: Limits,
    ) -> None:
        before_using_a_driver()
        self._builder = builder
        if physical not in _contexts or _contexts[physical].lost:
            _contexts[physical] = physical.open()
        self._context = _contexts[physical]
        self.capabilities = frozenset(self._context.capabilities())
        self._queue = queue = self._context.new_queue(limits.max_launch_work)
        self._staging = Staging(self._context, queue)
        self._host_writes = self._host_reads = self._context.maps_blocks
        super().__init__(limits, queue, traits, queue if self._context.timestamp_bits else None)

    @property
    def lost(self) -> bool:
        return self._context.lost

    def upload(self, memory: Memory, offset: int, data: Bytes) -> None:
        address, queue = memory.address, self._queue
        if self._host_writes:
            block = queue.block(address)
            # While work uses the block, staging lets the caller go on without waiting for it.
            if block.host_writes and queue.finished(block.last_use):
                block.write(locate(address)[1] + offset, data)
                return
        for at, chunk in _chunks(offset, data):
            lease = self._staging.lease(len(chunk))
            lease.buffer.write(lease.start, chunk)
            arguments = lease.buffer, lease.start, address + at, len(chunk)
            self._ordered([(0, at, at + len(chunk), True)], [address], queue.upload, *arguments)
            self._staging.give_back(lease)

    def download(self, memory: Memory, offset: int, into: Bytes) -> None:
        address, queue = memory.address, self._queue
        if self._host_reads and (block := queue.block(address)).host_reads:
            queue.wait(block.last_use)
            block.read(locate(address)[1] + offset, into)
            return
        coming: deque[tuple[Lease, Bytes]] = deque()
        for at, chunk in _chunks(offset, into):
            lease = self._staging.lease(len(chunk))
            arguments = address + at, lease.buffer, lease.start, len(chunk)
            self._ordered([(0, at, at + len(chunk), False)], [address], queue.download, *arguments)
            coming.append((lease, chunk))
            if len(coming) == SLOTS:
                self._collect(*coming.popleft())
        for download in coming:
            self._collect(*download)

    def _collect(self, lease: Lease, into: Bytes) -> None:
        self._queue.wait(lease.buffer.last_use)
        lease.buffer.read(lease.start, into)
        self._staging.give_back(lease)

    def _make_recipe(self, steps: Sequence[Step]) -> _native.Recipe:
        recipe = _native.Recipe(sum(step.work for step in steps))
        for step in steps:
            try:
                pipeline = _pipeline(self._context, self._builder, step.program, len(step.bindings))
            except RefusedShaderError as error:
                raise self._builder.refusal(error.message, step.shader.path) from None
            recipe.add(pipeline, step.parameters, step.grid, step.bindings, step.waits)
        return recipe


@lru_cache(maxsize=512)
def _pipeline(
    context: _native.Context, builder: Builder, program: Program, bindings: int
) -> _native.Pipeline:
    return builder.build(context, program.code, bindings)


def _chunks(offset: int, data: Bytes) -> list[tuple[int, Bytes]]:
    return [(offset + at, data[at : at + SLOT_BYTES]) for at in range(0, len(data), SLOT_BYTES)]
