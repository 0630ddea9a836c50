"""A GL context on a thread of its own, so that no caller's current context is ever touched."""

import ctypes
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

from gcbackend.core.errors import DeviceError, ShaderError
from gcbackend.runtime.gles import api
from gcbackend.runtime.gles.api import fetch, gl

_Result = TypeVar("_Result")
# Holds a job's result and its error, one of which is None.
Reply = SimpleQueue[tuple[Any, Exception | None]]


class Context:
    """Runs jobs in order. If one that nobody waits for fails, the context is lost."""

    def __init__(self, display: int) -> None:
        self.loss: str | None = None
        # Called after the next flush, which comes when the jobs run out.
        self.after_flush: set[Callable[[], None]] = set()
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

    def refuse_if_lost(self) -> None:
        if self.loss:
            raise DeviceError(
                f"the device is lost, with its tensors: {self.loss}; "
                "gcbackend.device() opens a fresh one"
            )

    def flush(self) -> None:
        """Start queued commands. Only a job may call this."""
        if self.after_flush:
            gl.glFlush()
            while self.after_flush:
                self.after_flush.pop()()

    def _serve(self, display: int, reply: Reply) -> None:
        try:
            _make_current(display)
        except Exception as error:
            reply.put((None, error))
            return
        reply.put((None, None))
        while True:
            self._do(*self._jobs.get())
            if self._jobs.empty():
                self.flush()

    def _do(self, job: Callable[..., Any], arguments: tuple[Any, ...], reply: Reply | None) -> None:
        try:
            if reply is None:
                job(*arguments)
                return
            # Errors are asked for only here, where a caller waits anyway.
            self._check()
            result = job(*arguments)
            self._check()
            reply.put((result, None))
        except Exception as error:
            if reply is None or not isinstance(error, MemoryError | ShaderError):
                self.loss = self.loss or str(error)
            if reply is not None:
                reply.put((None, error))

    def _check(self) -> None:
        if code := gl.glGetError():
            self.loss = self.loss or f"the driver gave GL error {code:#06x}"
        self.refuse_if_lost()


def result_of(reply: Reply) -> Any:
    if sys.is_finalizing():
        raise DeviceError("a GLES device cannot be used while Python exits")
    result, error = reply.get()
    if error:
        raise error
    return result


def _make_current(display: int) -> None:
    def attributes(*values: int) -> Any:
        return (ctypes.c_int * (len(values) + 1))(*values, api.EGL_NONE)

    # With no match the config stays null, which most drivers accept.
    config = ctypes.c_void_p()
    wanted = attributes(api.EGL_RENDERABLE_TYPE, api.EGL_OPENGL_ES3_BIT, api.EGL_SURFACE_TYPE, 0)
    version = attributes(api.EGL_CONTEXT_MAJOR_VERSION, 3, api.EGL_CONTEXT_MINOR_VERSION, 1)
    if gl.eglInitialize(display, None, None):
        fetch(gl.eglChooseConfig, display, wanted, ctypes.byref(config), 1)
        context = gl.eglCreateContext(display, config, None, version)
        if context and gl.eglMakeCurrent(display, None, None, context):
            return
    raise DeviceError(f"EGL gave error {gl.eglGetError():#06x} for an OpenGL ES 3.1 context")
