"""Asks whether the GPU was reset. Some drivers give no error for that, only unfinished data."""

from collections.abc import Callable

from gcbackend.runtime.gles import api
from gcbackend.runtime.gles.api import fetch, gl


def status_query() -> Callable[[], int] | None:
    """The current context's glGetGraphicsResetStatus, which gives 0 if there was no reset."""
    version = fetch(gl.glGetIntegerv, api.MAJOR_VERSION), fetch(gl.glGetIntegerv, api.MINOR_VERSION)
    suffixes = [each for each in ("KHR", "EXT") if api.has_extension(f"GL_{each}_robustness")]
    if version >= (3, 2):
        suffixes.insert(0, "")
    return getattr(gl, f"glGetGraphicsResetStatus{suffixes[0]}") if suffixes else None
