"""The OpenGL ES backend."""

from collections.abc import Sequence

from gcbackend.core.limits import Limits
from gcbackend.core.plan import Plan
from gcbackend.core.target import Traits
from gcbackend.runtime.backend import Bytes, Memory
from gcbackend.runtime.forking import before_using_a_driver
from gcbackend.runtime.gles.context import Context
from gcbackend.runtime.gles.queue import Queue
from gcbackend.runtime.gles.recipes import Recipe
from gcbackend.runtime.gles.timer import QueryTimer, clock_bits
from gcbackend.runtime.gpu import GpuBackend
from gcbackend.runtime.preparation import Step

# Devices that differ only in their limits share a context, and so their programs.
_contexts: dict[int, Context] = {}


def context_for(display: int) -> Context:
    before_using_a_driver()
    if display not in _contexts or _contexts[display].loss:
        _contexts[display] = Context(display)
    return _contexts[display]


class GlesBackend(GpuBackend[Recipe]):
    target_env = "gles3.1"

    def __init__(self, display: int, traits: Traits, software: bool, limits: Limits) -> None:
        self._software = software
        self._context = context_for(display)
        self._queue = Queue(self._context, limits)
        bits = self._context.call(clock_bits)
        timer = QueryTimer(self._context, self._queue, bits) if bits else None
        super().__init__(limits, self._queue, traits, timer)

    @property
    def lost(self) -> bool:
        return self._context.loss is not None

    def run(self, plan: Plan, buffers: Sequence[Memory], starts: Sequence[int] = ()) -> None:
        super().run(plan, buffers, starts)
        # A software driver finishes work before it returns from starting it.
        if not self._software:
            self._queue.hand_over()

    def at_exit(self) -> None:
        super().at_exit()
        # NVIDIA's driver crashes if it is unloaded with imported memory in use.
        if self._queue.blocks.has_imported:
            self._context.close("Python is exiting")

    def upload(self, memory: Memory, offset: int, data: Bytes) -> None:
        access, address = (0, offset, offset + len(data), True), memory.address
        self._ordered([access], [address], self._queue.upload, data, address + offset)

    def download(self, memory: Memory, offset: int, into: Bytes) -> None:
        access, address = (0, offset, offset + len(into), False), memory.address
        self._ordered([access], [address], self._queue.download, address + offset, into)

    def _make_recipe(self, steps: Sequence[Step]) -> Recipe:
        return Recipe(self._context, steps)
