"""An absurd shape or count is refused before anything is allocated or gone through."""

import math
import tracemalloc

import numpy as np
import pytest

import gcbackend as gcb
from gcbackend.cli.compile.catalogue import examples
from gcbackend.ops import comparisons

TRILLION = 10**12


def view(*shape, dtype="int32"):
    """An array that takes no memory."""
    return np.broadcast_to(np.ones((), dtype), shape)


def assert_refused(spec, call):
    with gcb.device(spec) as device:
        x = gcb.zeros((4, 4), "uint8")
        before = device.stats()
        tracemalloc.start()
        try:
            with pytest.raises((ValueError, TypeError, IndexError, MemoryError), match=r"\d"):
                call(x)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert peak < 1 << 20
        assert device.stats().dispatches == before.dispatches
        assert device.stats().uploaded_bytes - before.uploaded_bytes < 1 << 10


def test_every_function_refuses_a_view_of_a_terabyte(any_spec):
    # On arrays alone, a comparison is NumPy's own.
    for example in (each for each in examples() if each not in comparisons.EXAMPLES):
        shapes = [getattr(given, "shape", given) for given in example.inputs]
        arrays = [view(TRILLION // math.prod(shape[1:]), *shape[1:]) for shape in shapes]
        assert_refused(any_spec, lambda _, call=example.call, arrays=arrays: call(*arrays))


CALLS = {
    "empty": lambda x: gcb.empty((10**9, 10**9)),
    "zeros": lambda x: gcb.zeros(10**30),
    "rank": lambda x: gcb.empty((1,) * 1000),
    "a range for a shape": lambda x: gcb.empty(range(TRILLION)),
    "asarray": lambda x: gcb.asarray(view(TRILLION), "float16"),
    "reshape": lambda x: x.reshape(view(TRILLION)),
    "new axes": lambda x: x[(None,) * 1000],
    "assignment": lambda x: x.__setitem__(..., view(10**6, 10**6)),
    "copy_from": lambda x: x.copy_from(view(10**6, 10**6)),
    "axes": lambda x: gcb.permute(x, range(TRILLION)),
    "parts": lambda x: gcb.split(x, TRILLION),
    "empty parts": lambda x: gcb.split(gcb.empty((0, 4)), TRILLION),
    "sizes": lambda x: gcb.split(x, view(TRILLION)),
    "unstack": lambda x: gcb.unstack(gcb.empty((TRILLION, 0))),
    "concat": lambda x: gcb.concat(view(10**6, 10**6)),
    "stack": lambda x: gcb.stack(range(TRILLION)),
    "pad": lambda x: gcb.pad(x, 10**15, border="wrap"),
    "indices": lambda x: gcb.gather(x, view(TRILLION)),
    "index tuples": lambda x: gcb.gather_nd(x, view(TRILLION, 2)),
    "broadcasting": lambda x: gcb.add(gcb.empty((10**6, 1)), gcb.empty(10**6)),
    "table": lambda x: gcb.lookup(x, view(TRILLION)),
    "means": lambda x: gcb.normalize(x, view(TRILLION), 1),
    "scales": lambda x: gcb.Quantization(view(TRILLION), axis=0),
    "zero points": lambda x: gcb.Quantization(1, view(TRILLION), axis=0),
    "size": lambda x: gcb.box(x, 10**9 + 1),
    "sigma": lambda x: gcb.gaussian(x, sigma=1e15),
    "footprint": lambda x: gcb.median(x, footprint=view(999_999, 999_999, dtype=bool)),
    "weights": lambda x: gcb.correlate(x, view(999_999, 999_999)),
    "resize": lambda x: gcb.resize(x, (10**9, 10**9)),
    "area": lambda x: gcb.resize(x, (10**6, 10**6), interpolation="area"),
    "warp": lambda x: gcb.warp_perspective(x, np.eye(3), (10**6, 10**6)),
    "pool": lambda x: gcb.max_pool(x, 40_000, padding=39_999, stride=100),
    "window": lambda x: gcb.Window(view(TRILLION, 3)),
    "border": lambda x: gcb.kernels.Box(3).configure(x, x, border_size=gcb.BorderSize(10**15)),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_absurd_argument_is_refused(any_spec, call):
    assert_refused(any_spec, call)
