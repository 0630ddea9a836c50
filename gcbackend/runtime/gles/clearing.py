"""Fills memory with zeros, for which OpenGL ES has no command."""

from gcbackend.compiler import build
from gcbackend.core.integers import ceil_div
from gcbackend.core.limits import MINIMUM
from gcbackend.core.plan import VECTOR_BYTES, Variant
from gcbackend.runtime.gles import api, buffers, programs
from gcbackend.runtime.gles.api import gl

CLEAR = Variant.of("runtime/clear.comp", INVOCATIONS=MINIMUM.max_invocations)
_GROUP_BYTES = MINIMUM.max_invocations * VECTOR_BYTES
_LAUNCH_BYTES = MINIMUM.max_group_count * _GROUP_BYTES


class Clearing:
    """Made and used on the context's thread."""

    def __init__(self) -> None:
        self._program = programs.link(build(CLEAR, "gles3.1").code, CLEAR)
        self._scrap = buffers.create_buffer(VECTOR_BYTES, api.STATIC_COPY)
        # A driver finishes compiling at the first launch, and memory may be short by then.
        self.let_go()

    def clear(self, buffer: int, offset: int, nbytes: int) -> None:
        gl.glUseProgram(self._program)
        for at in range(0, nbytes, _LAUNCH_BYTES):
            size = min(_LAUNCH_BYTES, nbytes - at)
            span = api.size(offset + at), api.size(size)
            gl.glBindBufferRange(api.SHADER_STORAGE_BUFFER, 0, buffer, *span)
            gl.glDispatchCompute(ceil_div(size, _GROUP_BYTES), 1, 1)

    def let_go(self) -> None:
        """Mesa holds on to the last launch's buffers, even deleted ones, until the next launch."""
        self.clear(self._scrap, 0, VECTOR_BYTES)
