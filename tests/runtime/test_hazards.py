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


def test_a_checked_gather_zeroes_its_alarm_beside_the_last_one(gpu_spec, monkeypatch):
    with gcb.device(gpu_spec) as device:
        x, indices = gcb.zeros((9, 256), "uint8"), gcb.zeros(9000, "int32")
        if device.limits.max_bindings < 5:
            pytest.skip("the check is a launch of its own")
        waits = waits_between(device, monkeypatch, *[lambda: gcb.gather(x, indices)] * 5)
        assert waits[2:] == [False] * 3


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


@pytest.mark.parametrize(
    ("launches", "hazard"),
    [
        ("run(plan, a, b); run(plan, b, c)", "READ-AFTER-WRITE"),
        ("run(plan, a, b); run(plan, c, a)", "WRITE-AFTER-READ"),
        ("run(plan, a, c); run(plan, b, c)", "WRITE-AFTER-WRITE"),
    ],
)
def test_the_validation_layer_flags_a_run_without_barriers(
    launches, hazard, tmp_path, validation_log
):
    if validation_log is None:
        pytest.skip("the validation layer is off")
    code = f"""
        import os
        from gcbackend.runtime.hazards import Hazards
        from support.plans import run, whole_plan
        if os.environ["BARRIERS"] == "off":
            Hazards.must_wait = lambda *arguments: False
        plan = whole_plan(1 << 14)
        a, b, c, d, e = (gcb.empty(1 << 14, "uint32") for _ in range(5))
        run(plan, d, e)
        {launches}
        gcb.device().synchronize()
    """
    log = tmp_path / "log"
    run_python(code, "vulkan", BARRIERS="on", **validation.variables(log))
    assert log.read_text() == ""
    run_python(code, "vulkan", BARRIERS="off", **validation.variables(log))
    assert f"SYNC-HAZARD-{hazard}" in log.read_text()
