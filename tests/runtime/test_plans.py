import gc
import time

import numpy as np
import pytest
from support.plans import increment, incremented, run

import gcbackend as gcb
from gcbackend.core.plan import Binding, Plan


def test_tables_and_temporaries(gpu):
    table = np.arange(64, dtype=np.uint32)
    launches = (
        increment(64, 10, source=(1, 0), target=(2, 0)),
        increment(64, 100, source=(2, 0), target=(0, 0)),
    )
    plan, result = Plan(launches, (table.tobytes(),), (256,)), gcb.empty(64, "uint32")
    before = gpu.stats()
    run(plan, result)
    after = gpu.stats()
    assert (after.live_bytes, after.uploaded_bytes) == (before.live_bytes, before.uploaded_bytes)
    assert after.dispatches == before.dispatches + 2
    np.testing.assert_array_equal(result.numpy(), table + 110)


def test_a_plan_may_go_while_it_runs(gpu):
    result = gcb.empty(4096, "uint32")
    launch = increment(4096, 7, source=(1, 0), target=(0, 0), spins=100)
    run(Plan((launch,), (bytes(16384),)), result)
    gc.collect()
    gcb.asarray(np.ones(4096, np.uint32))
    assert set(result.numpy()) == {7}


def test_cached_tables_give_way_to_tensors(gpu_spec):
    with gcb.device(gpu_spec, limits={"max_memory_bytes": 8192}):
        plan = Plan((increment(64, source=(1, 0), target=(0, 0)),), (bytes(4096),))
        run(plan, gcb.empty(64, "uint32"))
        assert not gcb.zeros(8192, "uint8").numpy().any()
        run(plan, result := gcb.empty(64, "uint32"))
        assert set(result.numpy()) == {1}


def test_cached_tables_are_bounded(gpu_spec):
    device = gcb.device(gpu_spec, limits={"max_group_count": 1002})
    launch, table = increment(64, source=(1, 0), target=(0, 0)), bytes(1 << 20)
    plans = [Plan((launch,), (table,)) for _ in range(60)]
    result = gcb.empty(64, "uint32", device=device)
    for plan in plans:
        run(plan, result)
    assert device._backend.pool.live_bytes <= 17 << 20
    assert set(result.numpy()) == {1}


def test_a_plan_of_many_launches(gpu):
    source, target = gcb.zeros(64, "uint32"), gcb.empty((1000, 64), "uint32")
    launches = tuple(increment(64, row, target=(1, 256 * row)) for row in range(1000))
    run(Plan(launches), source, target)
    assert (np.arange(1000) == target.numpy().T).all()


@pytest.mark.parametrize("nbytes", [0, 1, 4096, 4097, 20_001])
def test_a_copy_larger_than_a_binding(cramped, nbytes):
    values, seen = np.random.default_rng(0).bytes(nbytes), np.empty(nbytes, np.uint8)
    twin = gcb.asarray(np.frombuffer(values, np.uint8)).copy()._memory
    cramped._backend.read(twin, 0, seen)
    assert seen.tobytes() == values


def rebound(*bindings):
    return increment(4)._replace(bindings=tuple(Binding(*binding) for binding in bindings))


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        (increment(129), "needs 3, but max_group_count is 2"),
        (increment(4, INVOCATIONS=256), "max_invocations"),
        (increment(4, SHARED_WORDS=4097), "max_shared_bytes"),
        (rebound(*[(0, 0, 16)] * 5), "max_bindings"),
        (rebound((0, 0, 4112), (1, 0, 16)), "max_binding_bytes"),
        (rebound((0, 0, 16)), "the shader needs 2"),
        (rebound((0, 0, 16), (2, 0, 16)), "none of the 2 buffers"),
        (rebound((0, 0, 16), (1, 256, 32)), "outside its buffer"),
        (rebound((0, -256, 16), (1, 0, 16)), "outside its buffer"),
        (rebound((0, 1, 16), (1, 0, 16)), "multiple"),
    ],
)
def test_a_bad_launch_is_refused_and_nothing_runs(cramped, launch, message):
    source, target = gcb.zeros(2048, "uint32"), gcb.zeros(65, "uint32")
    with pytest.raises(gcb.DeviceError, match=message):
        run(Plan((increment(64), launch)), source, target)
    assert not target.numpy().any()


def test_a_shader_error_leaves_the_device_working(gpu):
    tensor = gcb.zeros(4, "uint32")
    with pytest.raises(gcb.ShaderError):
        run(Plan((increment(4), increment(4, INVOCATIONS="oops"))), gcb.zeros(4, "uint32"), tensor)
    assert set(incremented(tensor).numpy()) == {1}


def test_small_launches_share_submits(gpu_spec):
    device = gcb.device(gpu_spec)
    tensor = incremented(gcb.zeros(4, "uint32", device=device))
    before = device.stats().submits
    for _ in range(2000):
        tensor = incremented(tensor)
    assert set(tensor.numpy()) == {2001}
    assert device.stats().submits - before < 500


def test_work_starts_though_nobody_waits():
    device = gcb.device("vulkan")
    device.synchronize()
    before = device.stats().submits
    gcb.zeros(4, device=device)
    deadline = time.monotonic() + 60
    while device.stats().submits == before:
        assert time.monotonic() < deadline
        time.sleep(0.001)
