"""A GL context on a thread of its own, so that no caller's current context is ever touched."""

import sys
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from gcbackend.core.errors import DeviceError, ShaderError
from gcbackend.runtime.gles import api, egl, resets
from gcbackend.runtime.gles.api import gl

_Result = TypeVar("_Result")
# Holds a job's result and its error, one of which is None.
Reply = SimpleQueue[tuple[Any, Exception | None]]

# Commands that are held back for a busy GPU are flushed once no job has come for this long.
_PATIENCE_SECONDS = 0.0005
_LOSSES = {
    api.OUT_OF_MEMORY: "the driver ran out of memory in the middle of its work",
    api.CONTEXT_LOST: "the driver reset the GPU",
}


class Context:
    """Runs jobs in order. If one that nobody waits for fails, the context is lost."""

    def __init__(self, display: int) -> None:
        self.loss: str | None = None
        # Called after the next flush. While this is empty, there is nothing to flush.
        self.after_flush: set[Callable[[], None]] = set()
        # How often the driver has said that its clock jumped. It tells only the first who asks.
        self.clock_jumps = 0
        # Follows the commands that were last started.
        self._fence: int | None = None
        self._jobs: SimpleQueue[tuple[Callable[..., Any], tuple[Any, ...], Reply | None]]
        self._jobs = SimpleQueue()
        reply = Reply()
        arguments = display, reply
        threading.Thread(target=self._serve, args=arguments, name="GLES", daemon=True).start()
        result_of(reply)

    def post(self, job: Callable[..., object], *arguments: Any) -> None:
        """Queue a job. This takes no lock, so a finaliser may call it."""
        self._jobs.put((job, arguments, None))

    def request(self, job: Callable[..., object], *arguments: Any) -> Reply:
        self.refuse_if_lost()
        reply = Reply()
        self._jobs.put((job, arguments, reply))
        return reply

    def call(self, job: Callable[..., _Result], *arguments: Any) -> _Result:
        result: _Result = result_of(self.request(job, *arguments))
        return result

    def close(self, reason: str) -> None:
        """Lose the context on purpose, and wait until it is destroyed."""
        self.post(setattr, self, "loss", reason)
        refusal = Reply()
        self._jobs.put((gl.glFinish, (), refusal))
        refusal.get()

    def refuse_if_lost(self) -> None:
        if self.loss:
            raise self._refusal()

    def check_for_reset(self) -> None:
        """For a job that has waited for the GPU, since a reset also ends a wait."""
        if self._reset_status and self._reset_status():
            raise DeviceError(_LOSSES[api.CONTEXT_LOST])

    def flush(self) -> None:
        """Start queued commands. Only a job may call this."""
        if self.after_flush:
            gl.glFlush()
            while self.after_flush:
                self.after_flush.pop()()

    def flush_unless_busy(self) -> None:
        """Each flush costs the GPU some microseconds, so commands gather while it has work."""
        if self.after_flush:
            if self._fence:
                if gl.glClientWaitSync(self._fence, 0, 0) == api.TIMEOUT_EXPIRED:
                    return
                gl.glDeleteSync(self._fence)
            self._fence = gl.glFenceSync(api.SYNC_GPU_COMMANDS_COMPLETE, 0)
            self.flush()

    def _refusal(self) -> DeviceError:
        return DeviceError(
            f"the device is lost, with its tensors: {self.loss}; "
            "gcbackend.device() opens a fresh one"
        )

    def _serve(self, display: int, reply: Reply) -> None:
        try:
            handle, self._reset_status = resets.open_context(display)
        except Exception as error:
            reply.put((None, error))
            return
        reply.put((None, None))
        while not self.loss:
            try:
                self._do(*self._jobs.get(timeout=_PATIENCE_SECONDS if self.after_flush else None))
            except Empty:
                self.flush()
            if self._jobs.empty():
                self.flush_unless_busy()
        # The fresh device will need this one's memory.
        egl.close_context(display, handle)
        while True:
            if waiting := self._jobs.get()[-1]:
                waiting.put((None, self._refusal()))

    def _do(self, job: Callable[..., Any], arguments: tuple[Any, ...], reply: Reply | None) -> None:
        try:
            if reply is None:
                job(*arguments)
                return
            # Errors are asked for only here, where a caller waits anyway.
            check()
            result = job(*arguments)
            check()
            reply.put((result, None))
        except Exception as error:
            if reply is None or not isinstance(error, MemoryError | ShaderError):
                self.loss = self.loss or str(error) or repr(error)
            if reply is not None:
                reply.put((None, self._refusal() if self.loss else error))


def check(tolerated: tuple[int, ...] = ()) -> bool:
    """Whether the driver has an error of a tolerated kind to report. Any other kind raises."""
    found = False
    # A driver may keep several errors, and gives one at a time.
    while code := gl.glGetError():
        if code not in tolerated:
            raise DeviceError(_LOSSES.get(code, f"the driver gave GL error {code:#06x}"))
        found = True
    return found


def result_of(reply: Reply) -> Any:
    if sys.is_finalizing():
        raise DeviceError("a GLES device cannot be used while Python exits")
    result, error = reply.get()
    if error:
        raise error
    return result
