"""The commands of one GLES backend, as jobs for its context."""

from collections import deque
from collections.abc import Callable
from functools import cache
from threading import Event
from typing import Any

from gcbackend.core.limits import Limits
from gcbackend.runtime.backend import Bytes
from gcbackend.runtime.blocks import locate
from gcbackend.runtime.gles import api
from gcbackend.runtime.gles.api import gl
from gcbackend.runtime.gles.blocks import BlockTable
from gcbackend.runtime.gles.clearing import Clearing
from gcbackend.runtime.gles.context import Context, Reply, result_of
from gcbackend.runtime.gles.recipes import Recipe
from gcbackend.runtime.gles.transfers import Transfers

# Each time this many commands have been queued, the caller waits for much earlier ones.
_CHECKPOINT_COMMANDS = 256
_MOST_FENCES = 4
# So many workgroups are flushed without waiting for more work.
_WORTHWHILE_GROUPS = 256
# So many take a fast GPU about as long as it takes to wake a thread and hear back.
_URGENT_GROUPS = 8192
# An upload up to this size is copied and queued; the caller waits for a larger one.
_SMALL_UPLOAD_BYTES = 16 << 10


@cache
def _shared_by_queues(context: Context) -> tuple[Transfers, Clearing]:
    return context.call(Transfers), context.call(Clearing)


class Queue:
    """Public methods run on the caller's thread, and the rest of each on the context's."""

    def __init__(self, context: Context, limits: Limits) -> None:
        self.dispatches = 0
        self.submits = 0
        self._context = context
        self._transfers, self._clearing = _shared_by_queues(context)
        self.blocks = context.call(BlockTable)
        self._most_work = limits.max_launch_work
        self._unflushed_work = 0
        self._waiting_groups = 0
        self._fences: deque[int] = deque()
        self._checkpoint: Reply | None = None
        self._since_checkpoint = 0

    def create_block(self, number: int, nbytes: int) -> None:
        self._context.call(self.blocks.create, number, nbytes)

    def destroy_block(self, number: int) -> None:
        self._context.call(self._destroy, number)

    def run(self, recipe: Recipe, addresses: list[int], waits: bool) -> None:
        self._post(len(recipe.dispatches), waits, self._dispatch, recipe, addresses)
        self.dispatches += len(recipe.dispatches)
        self._waiting_groups += recipe.groups

    def clear(self, target: int, nbytes: int, waits: bool) -> None:
        self._post(1, waits, self._at, target, self._clearing.clear, nbytes)

    def upload(self, data: Bytes, target: int, waits: bool) -> None:
        if len(data) <= _SMALL_UPLOAD_BYTES:
            self._post(1, waits, self._at, target, self._transfers.upload_little, data.tobytes())
        else:
            self._transfer(waits, target, self._transfers.upload, data)

    def download(self, source: int, into: Bytes, waits: bool) -> None:
        self._transfer(waits, source, self._download, into)

    def hand_over(self) -> None:
        """Have long work started now. A busy caller keeps the GIL for milliseconds."""
        if self._waiting_groups >= _URGENT_GROUPS:
            self._waiting_groups = 0
            self._context.call(self._context.flush_unless_busy)

    def synchronize(self) -> None:
        self._context.call(self._finish)

    def _post(self, count: int, waits: bool, job: Callable[..., None], *arguments: Any) -> None:
        self._context.refuse_if_lost()
        if self._since_checkpoint >= _CHECKPOINT_COMMANDS:
            previous, self._checkpoint = self._checkpoint, self._context.request(self._throttle)
            self._since_checkpoint = 0
            if previous:
                result_of(previous)
        self._since_checkpoint += count
        self._context.post(self._command, waits, job, arguments)

    def _transfer(self, waits: bool, address: int, job: Callable[..., None], array: Bytes) -> None:
        abandoned = Event()
        try:
            self._context.call(self._flushed, waits, self._at, (address, job, array, abandoned))
        except BaseException:
            abandoned.set()
            raise

    def _command(self, waits: bool, job: Callable[..., None], arguments: tuple[Any, ...]) -> None:
        self._context.after_flush.add(self._count_submit)
        if waits:
            _barrier()
        job(*arguments)

    def _flushed(self, waits: bool, job: Callable[..., None], arguments: tuple[Any, ...]) -> None:
        """A command whose submit is counted by the time that its caller goes on."""
        self._command(waits, job, arguments)
        self._context.flush()

    def _at(self, address: int, job: Callable[..., None], *arguments: Any) -> None:
        number, offset = locate(address)
        job(self.blocks[number].buffer, offset, *arguments)

    def _download(self, source: int, offset: int, into: Bytes, abandoned: Event) -> None:
        self._transfers.download(source, offset, into, abandoned)
        self._context.check_for_reset()

    def _dispatch(self, recipe: Recipe, addresses: list[int]) -> None:
        bind, size, blocks = gl.glBindBufferRange, api.size, self.blocks
        for step, program, parameters, changes in recipe.dispatches:
            # A driver's watchdog times all that was flushed together.
            if self._unflushed_work and self._unflushed_work + step.work > self._most_work:
                self._context.flush()
                self._context.after_flush.add(self._count_submit)
            self._unflushed_work += step.work
            if step.waits:
                _barrier()
            gl.glUseProgram(program.name)
            bind(api.UNIFORM_BUFFER, 0, recipe.parameters, *parameters)
            for slot, operand, offset, length in changes:
                number, start = locate(addresses[operand] + offset)
                bind(api.SHADER_STORAGE_BUFFER, slot, blocks[number].buffer, size(start), length)
            gl.glDispatchCompute(*step.grid)
        if recipe.groups >= _WORTHWHILE_GROUPS:
            self._context.flush_unless_busy()

    def _destroy(self, number: int) -> None:
        self._clearing.let_go()
        self._finish()
        self.blocks.destroy(number)

    def _throttle(self) -> None:
        self._fences.append(gl.glFenceSync(api.SYNC_GPU_COMMANDS_COMPLETE, 0))
        self._context.flush()
        if len(self._fences) > _MOST_FENCES:
            fence, flags = self._fences.popleft(), api.SYNC_FLUSH_COMMANDS_BIT
            while gl.glClientWaitSync(fence, flags, 10**9) == api.TIMEOUT_EXPIRED:
                self._context.check_for_reset()
            gl.glDeleteSync(fence)
            self._context.check_for_reset()

    def _finish(self) -> None:
        self._context.flush()
        gl.glFinish()
        self._context.check_for_reset()

    def _count_submit(self) -> None:
        self.submits += 1
        self._unflushed_work = 0


def _barrier() -> None:
    gl.glMemoryBarrier(api.SHADER_STORAGE_BARRIER_BIT | api.BUFFER_UPDATE_BARRIER_BIT)
