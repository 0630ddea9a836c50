"""Times recipes by the GPU's clock, through EXT_disjoint_timer_query."""

import ctypes
import math

from gcbackend.runtime.gles import api
from gcbackend.runtime.gles.api import fetch, gl
from gcbackend.runtime.gles.context import Context
from gcbackend.runtime.gles.queue import Queue
from gcbackend.runtime.gles.recipes import Recipe


def clock_bits() -> int:
    """The width of the current context's timestamps, which is 0 if it has none."""
    if not api.has_extension("GL_EXT_disjoint_timer_query"):
        return 0
    return fetch(gl.glGetQueryivEXT, api.TIMESTAMP, api.QUERY_COUNTER_BITS)


class QueryTimer:
    """Takes two timestamps, since llvmpipe's elapsed-time queries leave out compute shaders."""

    def __init__(self, context: Context, queue: Queue, bits: int) -> None:
        self._context = context
        self._queue = queue
        self._period: int = 1 << bits
        self._runs: list[list[int]] = []
        self._jumps_before = 0

    def run_timed(self, recipe: Recipe, addresses: list[int]) -> None:
        if not self._runs:
            self._context.post(self._begin)
        queries: list[int] = []
        self._context.post(_stamp, queries)
        self._queue.run(recipe, addresses, True)
        self._context.post(_stamp, queries)
        self._runs.append(queries)

    def read_times(self) -> list[float]:
        self._queue.synchronize()
        runs, self._runs = self._runs, []
        return self._context.call(self._seconds, runs)

    def _begin(self) -> None:
        self._jumps_before = self._count_jumps()

    def _seconds(self, runs: list[list[int]]) -> list[float]:
        stamps = [list(map(_read, queries)) for queries in runs]
        # A change of the GPU's frequency or power state spoils them, and nothing says which.
        if self._count_jumps() != self._jumps_before:
            return [math.nan] * len(runs)
        return [(stop - start) % self._period / 1e9 for start, stop in stamps]

    def _count_jumps(self) -> int:
        self._context.clock_jumps += bool(fetch(gl.glGetIntegerv, api.GPU_DISJOINT))
        return self._context.clock_jumps


def _stamp(queries: list[int]) -> None:
    queries.append(fetch(gl.glGenQueriesEXT, 1, kind=ctypes.c_uint))
    gl.glQueryCounterEXT(queries[-1], api.TIMESTAMP)


def _read(query: int) -> int:
    nanoseconds = fetch(gl.glGetQueryObjectui64vEXT, query, api.QUERY_RESULT, kind=ctypes.c_uint64)
    gl.glDeleteQueriesEXT(1, ctypes.byref(ctypes.c_uint(query)))
    return nanoseconds
