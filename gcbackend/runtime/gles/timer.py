"""Times recipes by the GPU's clock, through EXT_disjoint_timer_query."""

import ctypes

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

    def run_timed(self, recipe: Recipe, addresses: list[int]) -> None:
        queries: list[int] = []
        self._context.post(_stamp, queries)
        self._queue.run(recipe, addresses, True)
        self._context.post(_stamp, queries)
        self._runs.append(queries)

    def read_times(self) -> list[float]:
        self._queue.synchronize()
        runs, self._runs = self._runs, []
        stamps = self._context.call(lambda: [list(map(_read, queries)) for queries in runs])
        return [(stop - start) % self._period / 1e9 for start, stop in stamps]


def _stamp(queries: list[int]) -> None:
    queries.append(fetch(gl.glGenQueriesEXT, 1, kind=ctypes.c_uint))
    gl.glQueryCounterEXT(queries[-1], api.TIMESTAMP)


def _read(query: int) -> int:
    nanoseconds = fetch(gl.glGetQueryObjectui64vEXT, query, api.QUERY_RESULT, kind=ctypes.c_uint64)
    gl.glDeleteQueriesEXT(1, ctypes.byref(ctypes.c_uint(query)))
    return nanoseconds
