"""Asks whether the GPU was reset. Some drivers give no error for that, only unfinished data."""

from collections.abc import Callable

from gcbackend.runtime.gles import api, egl
from gcbackend.runtime.gles.api import fetch, gl


def open_context(display: int) -> tuple[int, Callable[[], int] | None]:
    """A new context, and its `status_query` if that can be believed.

    Where the kernel does not count resets, freedreno reports one at once, and loses the context.
    A real reset would not strike two new contexts in a row.
    """
    for _ in range(2):
        context, query = egl.open_context(display), status_query()
        if not (query and query()):
            return context, query
        egl.close_context(display, context)
    return egl.open_context(display, reports_resets=False), None


def status_query() -> Callable[[], int] | None:
    """The current context's glGetGraphicsResetStatus, which gives 0 if there was no reset."""
    version = fetch(gl.glGetIntegerv, api.MAJOR_VERSION), fetch(gl.glGetIntegerv, api.MINOR_VERSION)
    suffixes = [each for each in ("KHR", "EXT") if api.has_extension(f"GL_{each}_robustness")]
    if version >= (3, 2):
        suffixes.insert(0, "")
    return getattr(gl, f"glGetGraphicsResetStatus{suffixes[0]}") if suffixes else None
