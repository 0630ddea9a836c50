import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import validation
from support.plans import increment, incremented, run
from support.processes import run_python

import gcbackend as gcb
from gcbackend.compiler import build
from gcbackend.core.limits import MINIMUM
from gcbackend.core.plan import SLIGHT_WORK, Plan
from gcbackend.runtime.hazards import Hazards
from gcbackend.runtime.preparation import prepare


def barriers(*launches):
    steps, _ = prepare(Plan(launches), [4096] * 3, MINIMUM, lambda s: build(s, "vulkan1.1"))
    return [step.waits for step in steps]


def test_disjoint_writes_and_shared_reads_need_no_barrier():
    assert barriers(*(increment(64, target=(1, 256 * i)) for i in range(4))) == [False] * 4


@pytest.mark.parametrize(
    "second",
    [
        {"source": (1, 256), "target": (2, 0)},
        {"source": (2, 0), "target": (0, 256)},
        {"source": (2, 0), "target": (1, 256)},
    ],
    ids=["read after write", "write after read", "write after write"],
)
def test_conflicts_need_a_barrier(second):
    assert barriers(increment(65), increment(64, **second)) == [False, True]


def test_a_barrier_covers_all_before_it():
    first, aside = increment(64), increment(64, target=(2, 0))
    assert barriers(first, aside, first, aside) == [False, False, True, False]


def waits_between(device, monkeypatch, *calls):
    """Whether each call starts with a barrier."""
    backend, waits = device._backend, []
    must_wait = backend._hazards.must_wait
    monkeypatch.setattr(
        backend._hazards, "must_wait", lambda *a: waits.append(must_wait(*a)) or waits[-1]
    )
    for call in calls:
        call()
    return waits[-len(calls) :]


def test_a_barrier_inside_a_plan_serves_the_commands_around_it(gpu_spec, monkeypatch):
    def plan(*moves):
        launches = (increment(64, source=(s, 0), target=(t, 0)) for s, t in moves)
        return Plan(tuple(launch._replace(group_work=SLIGHT_WORK) for launch in launches))

    one, two = plan((0, 1)), plan((0, 1), (1, 2))
    with gcb.device(gpu_spec) as device:
        a, b, c, d = (gcb.zeros(64, "uint32") for _ in range(4))
        calls = [
            lambda: run(two, a, b, c),
            # Only its second launch meets the last plan's, and that one waits anyway.
            lambda: run(two, a, d, c),
            # It overwrites what was read before that barrier.
            lambda: run(one, d, a),
            lambda: run(one, c, b),
        ]
        for call in calls:
            call()
        assert waits_between(device, monkeypatch, *calls)[1:] == [False, False, True]
        assert [set(x.numpy()) for x in (a, b, c, d)] == [{4}, {5}, {4}, {3}]


def test_a_checked_gather_zeroes_its_error_flag_beside_the_last_one(gpu_spec, monkeypatch):
    with gcb.device(gpu_spec) as device:
        x, indices = gcb.zeros((9, 256), "uint8"), gcb.zeros(9000, "int32")
        if device.limits.max_bindings < 5:
            pytest.skip("the check is a launch of its own")
        waits = waits_between(device, monkeypatch, *[lambda: gcb.gather(x, indices)] * 5)
        assert waits[2:] == [False] * 3


def test_scratch_memory_does_not_make_a_plan_wait_for_the_last(gpu_spec, monkeypatch):
    launches = increment(64, target=(2, 0)), increment(64, source=(2, 0))
    plan = Plan(tuple(x._replace(group_work=SLIGHT_WORK) for x in launches), temporaries=(256,))
    with gcb.device(gpu_spec) as device:
        a, b = gcb.zeros(64, "uint32"), gcb.zeros(64, "uint32")
        before = device.stats().live_bytes
        assert waits_between(device, monkeypatch, *[lambda: run(plan, a, b)] * 5)[2:] == [False] * 3
        assert set(b.numpy()) == {2}
        assert device.stats().live_bytes == before


def test_heavy_work_is_submitted_in_parts():
    plan = Plan(tuple(increment(64, target=(1, 256 * i)) for i in range(12)))
    submits = {}
    for launches in (3, 12):
        limits = {"max_launch_work": launches * plan.launches[0].work}
        with gcb.device("vulkan", limits=limits) as device:
            source, target = gcb.zeros(64, "uint32"), gcb.empty(12 * 64, "uint32")
            device.synchronize()
            before = device.stats().submits
            run(plan, source, target)
            device.synchronize()
            submits[launches] = device.stats().submits - before
            assert set(target.numpy()) == {1}
    assert submits == {3: 4, 12: 1}


def test_an_interrupted_command_makes_the_next_wait():
    hazards = Hazards()
    assert not hazards.must_wait([(0, 0, 16, True)], [0])
    assert hazards.must_wait([(0, 0, 16, False)], [256])


accesses = st.builds(
    lambda operand, start, size, writes: (operand, start, start + size, writes),
    st.integers(0, 2),
    st.integers(0, 8),
    st.integers(1, 3),
    st.booleans(),
)


@given(st.lists(st.lists(accesses, max_size=3), max_size=12))
def test_no_conflict_is_missed(commands):
    hazards, unordered = Hazards(), []
    for command in commands:
        waits = hazards.must_wait(command, range(3))
        hazards.note(command, range(3), waits)
        assert waits or not any(
            a[0] == b[0] and (a[3] or b[3]) and set(range(*a[1:3])) & set(range(*b[1:3]))
            for a in command
            for b in unordered
        )
        unordered = command if waits else unordered + command


def test_memory_is_reused_safely_while_work_is_queued(gpu_spec):
    """Sizes vary, so freed bytes come back under other addresses. The layer sees any race."""
    random = np.random.default_rng(0)
    # Slight work would get a barrier in any case.
    tracked = increment(64)._replace(group_work=SLIGHT_WORK)
    with gcb.device(gpu_spec, limits={"max_memory_bytes": 1 << 18}):
        total = gcb.zeros(64, "uint32")
        for _ in range(200):
            scratch = gcb.zeros(int(random.integers(64, 9000)), "uint32")
            run(Plan((tracked,)), total, scratch)
            total = gcb.empty(64, "uint32")
            run(Plan((tracked,)), scratch, total)
        assert set(total.numpy()) == {400}


def test_an_upload_does_not_overtake_a_reader(gpu_spec):
    source = gcb.zeros(1 << 16, "uint32", device=gpu_spec)
    results = []
    for value in range(20):
        source.copy_from(np.full(source.shape, value, np.uint32))
        results.append(incremented(source, spins=20))
    assert [set(result.numpy()) for result in results] == [{value + 1} for value in range(20)]


def test_views_of_one_memory_wait_only_where_they_meet(gpu_spec, monkeypatch):
    plan = Plan((increment(128)._replace(group_work=SLIGHT_WORK),))
    with gcb.device(gpu_spec) as device:
        x, y = gcb.zeros((8, 64), "uint32"), gcb.zeros((8, 64), "uint32")
        run(plan, x[0:2], y[0:2])
        device._backend.addresses_changed()
        calls = [
            lambda: run(plan, x[0:2], y[0:2]),
            lambda: run(plan, x[1:3], y[2:4]),
            lambda: run(plan, y[4:6], x[4:6]),
            # Each of these meets the one before in one row: a read, a write, and a write again.
            lambda: run(plan, x[5:7], y[6:8]),
            lambda: run(plan, y[0:2], x[6:8]),
            lambda: run(plan, y[6:8], x[5:7]),
        ]
        assert waits_between(device, monkeypatch, *calls) == [True, False, False, True, True, True]
        assert x.numpy()[:, 0].tolist() == [0, 0, 0, 0, 1, 3, 2, 2]
        assert y.numpy()[:, 0].tolist() == [1, 1, 1, 1, 0, 0, 2, 1]


@pytest.mark.parametrize("jit", [False, True], ids=["plain", "jit"])
def test_calls_on_views_at_any_starts_keep_their_order(gpu_spec, jit, monkeypatch):
    """Sources and destinations meet in every way, in one batch. The layer sees any race."""
    # Slight work would get a barrier in any case.
    monkeypatch.setattr("gcbackend.runtime.gpu.SLIGHT_WORK", 0)
    random = np.random.default_rng(0)
    expected = random.integers(0, 256, 6000, np.uint8)

    def update(source, dest):
        dest += source

    with gcb.device(gpu_spec, limits={"max_group_count": 1004}):
        x, on_device = gcb.asarray(expected), gcb.jit(update) if jit else update
        for source, dest in random.integers(0, 40, (150, 2)) * 128 + [0, 3]:
            on_device(x[source:][:500], x[dest:][:500])
            update(expected[source:][:500], expected[dest:][:500])
        assert np.array_equal(x.numpy(), expected)


@pytest.mark.parametrize(
    ("operands", "hazard"),
    [
        ("(a, b), (b, c)", "READ-AFTER-WRITE"),
        ("(a, b), (c, a)", "WRITE-AFTER-READ"),
        ("(a, c), (b, c)", "WRITE-AFTER-WRITE"),
        ("(a, x[2:4]), (x[3:5], b)", "READ-AFTER-WRITE"),
        ("(x[3:5], a), (b, x[2:4])", "WRITE-AFTER-READ"),
        ("(x[0:2], x[2:4]), (x[0:2], x[3:5])", "WRITE-AFTER-WRITE"),
    ],
)
def test_the_validation_layer_flags_a_run_without_barriers(
    operands, hazard, tmp_path, validation_log
):
    if validation_log is None:
        pytest.skip("the validation layer is off")
    log = tmp_path / "log"
    code = f"""
        from pathlib import Path
        from gcbackend.runtime import gpu, hazards
        from support.plans import run, whole_plan
        gpu.SLIGHT_WORK = 0
        a, b, c = (gcb.empty(128, "uint32") for _ in range(3))
        x, device = gcb.empty((5, 64), "uint32"), gcb.device()

        def run_in_one_batch():
            # If the queue submits the first alone, it may end before the second starts.
            submits = None
            while submits != device.stats().submits:
                device.synchronize()
                submits = device.stats().submits
                for pair in {operands}:
                    run(whole_plan(128), *pair)
            device.synchronize()

        run_in_one_batch()
        assert not Path({str(log)!r}).read_text()
        hazards.Hazards.must_wait = lambda *arguments: False
        run_in_one_batch()
    """
    run_python(code, "vulkan", **validation.variables(log))
    assert f"SYNC-HAZARD-{hazard}" in log.read_text()
