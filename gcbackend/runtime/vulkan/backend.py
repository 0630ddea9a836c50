"""The Vulkan backend."""

from collections import deque
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gcbackend.compiler import Program
from gcbackend.core.errors import RefusedShaderError
from gcbackend.core.limits import Limits
from gcbackend.core.target import Traits
from gcbackend.runtime.backend import Bytes, Memory
from gcbackend.runtime.blocks import SHARED_BYTES, locate
from gcbackend.runtime.cuda import Card, Pointer
from gcbackend.runtime.forking import before_using_a_driver
from gcbackend.runtime.gpu import GpuBackend
from gcbackend.runtime.preparation import Step
from gcbackend.runtime.vulkan import _native
from gcbackend.runtime.vulkan.pinned import LEAST_PINNED_BYTES, Pinned, pinned_under
from gcbackend.runtime.vulkan.pipelines import Builder
from gcbackend.runtime.vulkan.staging import SLOT_BYTES, SLOTS, Lease, Staging

# Devices that differ only in their limits share a context, and so their pipelines.
_contexts: dict[_native.PhysicalDevice, _native.Context] = {}
# One copy to or from pinned memory: long enough to fill the bus, and too short for a watchdog.
_PINNED_CHUNK_BYTES = 64 << 20


class VulkanBackend(GpuBackend[_native.Recipe]):
    target_env = "vulkan1.1"

    def __init__(
        self,
        physical: _native.PhysicalDevice,
        traits: Traits,
        builder: Builder,
        cuda_uuid: bytes | None,
        limits: Limits,
    ) -> None:
        before_using_a_driver()
        self._builder = builder
        if physical not in _contexts or _contexts[physical].lost:
            _contexts[physical] = physical.open()
        self._context = _contexts[physical]
        self.capabilities = frozenset(self._context.capabilities())
        self._queue = queue = self._context.new_queue(limits.max_launch_work)
        # NVIDIA compresses exportable memory, which slows some kernels by up to a third. So a
        # tensor with a block to itself gets such memory only for an exchange.
        if cuda_uuid and queue.export_blocks(SHARED_BYTES):
            self.cuda_uuid = cuda_uuid
        # The blocks that CUDA has mapped, by their numbers.
        self._mapped: dict[int, Pointer] = {}
        self._staging = Staging(self._context, queue)
        self._host_writes = self._host_reads = self._context.maps_blocks
        super().__init__(limits, queue, traits, queue if self._context.timestamp_bits else None)

    @property
    def lost(self) -> bool:
        return self._context.lost

    def host_bytes(self, nbytes: int) -> Bytes:
        if nbytes < LEAST_PINNED_BYTES or not self._context.staging_is_ordinary:
            return super().host_bytes(nbytes)
        self.refuse_if_forked()
        data = np.asarray(Pinned(self._context, nbytes))[:nbytes]
        data.fill(0)
        return data

    def cuda_address(self, memory: Memory, card: Card) -> tuple[int, object]:
        number, offset = locate(memory.address)
        with self.lock:
            self._queue.make_exportable(number)
            block = self._queue.block(memory.address)
            if (mapped := self._mapped.get(number)) is None:
                mapped = self._mapped[number] = card.map(block.export(), block.memory_bytes, block)
        self._queue.wait(block.last_use)
        return mapped.address + offset, mapped

    def destroy_block(self, number: int) -> None:
        self._mapped.pop(number, None)
        super().destroy_block(number)

    def upload(self, memory: Memory, offset: int, data: Bytes) -> None:
        if self._host_writes:
            block = self._queue.block(memory.address)
            # While work uses the block, staging lets the caller go on without waiting for it.
            if block.host_writes and self._queue.finished(block.last_use):
                block.write(locate(memory.address)[1] + offset, data)
                return
        if buffer := self._buffer_under(data):
            self._copy_pinned(memory.address + offset, buffer, data, up=True)
            return
        for at, chunk in _chunks(offset, data, SLOT_BYTES):
            lease = self._staging.lease(len(chunk))
            lease.buffer.write(lease.start, chunk)
            self._copy_in(memory, at, lease.buffer, lease.start, len(chunk))
            self._staging.give_back(lease)

    def download(self, memory: Memory, offset: int, into: Bytes) -> None:
        if self._host_reads and (block := self._queue.block(memory.address)).host_reads:
            self._queue.wait(block.last_use)
            block.read(locate(memory.address)[1] + offset, into)
            return
        if buffer := self._buffer_under(into):
            self._copy_pinned(memory.address + offset, buffer, into, up=False)
            return
        coming: deque[tuple[Lease, Bytes]] = deque()
        for at, chunk in _chunks(offset, into, SLOT_BYTES):
            lease = self._staging.lease(len(chunk))
            self._copy_out(memory, at, lease.buffer, lease.start, len(chunk))
            coming.append((lease, chunk))
            if len(coming) == SLOTS:
                self._collect(*coming.popleft())
        for download in coming:
            self._collect(*download)

    def _buffer_under(self, data: Bytes) -> _native.Buffer | None:
        """The pinned buffer that holds these bytes, if this device should copy them by itself."""
        pinned = pinned_under(data) if len(data) >= LEAST_PINNED_BYTES else None
        return pinned.buffer if pinned and pinned.context is self._context else None

    def _copy_pinned(self, address: int, buffer: _native.Buffer, data: Bytes, up: bool) -> None:
        """No copy may outlive this call, since its array is then the caller's again.

        So Ctrl-C must wait for the copies. It need not wait for earlier work, which goes first.
        With a wait on either side, they need no barrier.
        """
        queue, start, nbytes = self._queue, data.ctypes.data - buffer.address, len(data)
        queue.synchronize()
        try:
            for at in range(0, nbytes, _PINNED_CHUNK_BYTES):
                size = min(nbytes - at, _PINNED_CHUNK_BYTES)
                if up:
                    queue.upload(buffer, start + at, address + at, size, False)
                else:
                    queue.download(address + at, buffer, start + at, size, False)
            queue.synchronize()
        finally:
            queue.synchronize()

    def _copy_in(
        self, memory: Memory, at: int, buffer: _native.Buffer, start: int, nbytes: int
    ) -> None:
        address, written = memory.address, [(0, at, at + nbytes, True)]
        self._ordered(written, [address], self._queue.upload, buffer, start, address + at, nbytes)

    def _copy_out(
        self, memory: Memory, at: int, buffer: _native.Buffer, start: int, nbytes: int
    ) -> None:
        address, read = memory.address, [(0, at, at + nbytes, False)]
        self._ordered(read, [address], self._queue.download, address + at, buffer, start, nbytes)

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


def _chunks(offset: int, data: Bytes, size: int) -> list[tuple[int, Bytes]]:
    return [(offset + at, data[at : at + size]) for at in range(0, len(data), size)]
