"""A driver that fails, or runs out of memory, gives an error and never wrong data."""

import sys

import numpy as np
import pytest
from support.processes import run_python

import gcbackend as gcb
from gcbackend.runtime.device import Rank


@pytest.mark.parametrize(
    ("kind", "required", "allowed"),
    [("memory", {"retried", "lost"}, {"MemoryError"}), ("loss", {"lost"}, {"DeviceError"})],
)
def test_a_failure_of_each_call(gpu_spec, kind, required, allowed):
    outcomes = run_python(f"import failing_calls; failing_calls.main({kind!r})", gpu_spec).split()
    assert len(outcomes) >= 4
    assert {"lost"} <= set(outcomes) <= required | allowed
    # On a real GPU only a sample of the calls fails, which may miss the rarer outcome.
    if gcb.device(gpu_spec)._adapter._rank is Rank.SOFTWARE:
        assert required <= set(outcomes)


def test_a_with_block_goes_on_with_a_fresh_device_and_the_lost_ones_go(gpu_spec):
    code = """
        import contextlib, gc, injection, weakref
        faults = injection.faults_of_the_default_device()
        other = weakref.ref(gcb.device())
        with gcb.device(limits="minimum") as first:
            x = gcb.zeros(2)
            for call in range(1, 9):
                faults.arm(call, "loss")
                with contextlib.suppress(gcb.DeviceError):
                    x.numpy()
            faults.disarm()
            fresh = gcb.device()
            print(fresh is first, fresh.limits == first.limits, gcb.add([1], 1).numpy())
        gc.collect()
        print(other())
    """
    assert run_python(code, gpu_spec) == "False True [2]\nNone"


@pytest.mark.skipif(sys.platform != "linux", reason="uses /proc")
def test_real_exhaustion_empties_the_pool_and_leaves_tensors_whole(any_spec):
    if gcb.device(any_spec)._adapter._rank < Rank.SOFTWARE:
        pytest.skip("a cap on address space does not bound a GPU's memory")
    code = """
        import resource
        kept = gcb.add(np.arange(4, dtype=np.int32), 1)
        kept.numpy()
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (440 << 20), resource.RLIM_INFINITY))
        held = []
        try:
            while len(held) < 20:
                held.append(gcb.empty(50 << 20, "uint8"))
        except MemoryError as error:
            print(*(f"{n:,}" in str(error) for n in (50 << 20, len(held) * (50 << 20) + 16)))
        held.clear()
        print(gcb.empty(200 << 20, "uint8").nbytes >> 20, gcb.add(kept, 1).numpy())
    """
    assert run_python(code, any_spec) == "True True\n200 [2 3 4 5]"


CALLS = {
    "one result": lambda x: gcb.permute(x),
    "many results": lambda x: gcb.split(x, 8)[5],
    "a temporary": lambda x: gcb.avg_pool(x, 64),
    "a copy of the input": lambda x: gcb.permute(x, out=x),
    "uploaded indices": lambda x: gcb.gather(x, np.arange(128)[::-1], out=x),
    "checked indices": lambda x: gcb.gather(x, gcb.asarray(np.arange(128)[::-1]), out=x),
    "jit": gcb.jit(lambda x: gcb.permute(gcb.add(x, 1), out=x)),
    "an uploaded value": lambda x: x.__setitem__(np.s_[::2], np.ones(128, np.uint8)) or x,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_call_that_runs_out_of_memory_at_any_point_changes_nothing(gpu_spec, call):
    values = np.random.default_rng(0).integers(0, 256, (128, 128), np.uint8)
    with gcb.device("reference"):
        expected = call(gcb.asarray(values)).numpy()
    with gcb.device(gpu_spec, limits={"max_memory_bytes": 1 << 17}) as device:
        x = gcb.asarray(values)
        room = device.limits.max_memory_bytes - device.stats().live_bytes
        # Room for nothing, for small operands, for some results, for the result, and for all.
        for spare in (0, 1024, x.nbytes // 2, x.nbytes, x.nbytes + 1024, room):
            filler = gcb.empty(room - spare, "uint8")
            before = device.stats().live_bytes
            try:
                result = call(x)
                break
            except MemoryError as error:
                assert "max_memory_bytes is 131,072" in str(error)
            assert device.stats().live_bytes == before
            assert np.array_equal(x.numpy(), values)
            del filler
        assert spare
        assert np.array_equal(result.numpy(), expected)
