"""The Vulkan backend."""

import atexit
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from gcbackend.compiler import Program
from gcbackend.core.errors import DeviceError
from gcbackend.core.limits import Limits
from gcbackend.runtime.backend import FORKED, Bytes, Memory, Stats
from gcbackend.runtime.gpu import GpuBackend
from gcbackend.runtime.preparation import Step, padded
from gcbackend.runtime.vulkan import _native
from gcbackend.runtime.vulkan.staging import SLOT_BYTES, SLOTS, Staging

# Devices that differ only in their limits share a context, and so their pipelines.
_contexts: dict[_native.PhysicalDevice, _native.Context] = {}


class VulkanBackend(GpuBackend[_native.Recipe]):
    target = "vulkan1.1"

    def __init__(self, physical: _native.PhysicalDevice, limits: Limits) -> None:
        if _native.forked():
            raise DeviceError(FORKED)
        super().__init__(limits)
        if physical not in _contexts or _contexts[physical].lost:
            _contexts[physical] = physical.open()
        self._context = _contexts[physical]
        self._queue = self._context.new_queue()
        self._staging = Staging(self._queue)
        atexit.register(self._finish)

    @property
    def lost(self) -> bool:
        return self._context.lost

    def stats(self) -> Stats:
        queue = self._queue
        return replace(super().stats(), dispatches=queue.dispatches, submits=queue.submits)

    def synchronize(self) -> None:
        self.refuse_if_forked()
        self._queue.synchronize()

    def clear(self, memory: Memory) -> None:
        size = padded(memory.nbytes)
        self._transfer(self._queue.clear, memory.address, size, writes=(memory, 0, size))

    def copy(self, source: Memory, target: Memory) -> None:
        size = padded(source.nbytes)
        arguments = source.address, target.address, size
        self._transfer(
            self._queue.copy, *arguments, reads=(source, 0, size), writes=(target, 0, size)
        )

    def upload(self, memory: Memory, offset: int, data: Bytes) -> None:
        for start, chunk in _chunks(offset, data):
            touched = memory, start, len(chunk)
            self._transfer(self._staging.upload, chunk, memory.address + start, writes=touched)

    def download(self, memory: Memory, offset: int, into: Bytes) -> None:
        chunks = _chunks(offset, into)
        coming: deque[tuple[int, Bytes]] = deque()
        ahead = SLOTS // 2
        for index in range(len(chunks) + ahead):
            if index < len(chunks):
                start, chunk = chunks[index]
                arguments = memory.address + start, len(chunk)
                touched = memory, start, len(chunk)
                coming.append(self._transfer(self._staging.download, *arguments, reads=touched))
            if index >= ahead:
                ticket, staged = coming.popleft()
                self._queue.wait(ticket)
                chunks[index - ahead][1][:] = staged

    def create_block(self, number: int, nbytes: int) -> None:
        self._queue.create_block(number, nbytes)

    def destroy_block(self, number: int) -> None:
        self._queue.destroy_block(number)

    def _make_recipe(self, steps: Sequence[Step]) -> _native.Recipe:
        recipe = _native.Recipe()
        for step in steps:
            pipeline = _pipeline(self._context, step.program, len(step.bindings))
            recipe.add(pipeline, step.parameters, step.groups, step.bindings, step.waits)
        return recipe

    def _run_recipe(self, recipe: _native.Recipe, addresses: list[int], waits: bool) -> None:
        self._queue.run(recipe, addresses, waits)

    def _finish(self) -> None:
        """A software driver's threads must be at rest before the process unloads it."""
        with suppress(DeviceError):
            self.synchronize()


@lru_cache(maxsize=512)
def _pipeline(context: _native.Context, program: Program, bindings: int) -> _native.Pipeline:
    return context.build_pipeline(program.code, bindings)


def _chunks(offset: int, data: Bytes) -> list[tuple[int, Bytes]]:
    return [(offset + at, data[at : at + SLOT_BYTES]) for at in range(0, len(data), SLOT_BYTES)]
