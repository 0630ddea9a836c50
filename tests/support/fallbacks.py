"""A shader that stands in for a refused one gives the same result, so only this would notice."""

from contextlib import contextmanager
from unittest import mock

from gcbackend.runtime.gles import nvidia, programs


@contextmanager
def no_fallbacks(device):
    """Fails if a smaller plan is used, or if NVIDIA's GLES links a shader only with its loops."""
    known, compile_once = len(device._backend.refusals), programs._compile
    retries, rolled = set(), []

    def watched(program, source, path):
        is_retry = source in retries
        retries.add(nvidia.without_unrolling(source.decode()).encode())
        compile_once(program, source, path)
        retries.clear()
        if is_retry:
            rolled.append(path)

    with mock.patch.object(programs, "_compile", watched):
        yield
    assert not list(device._backend.refusals.values())[known:]
    assert not rolled
