"""Random programs give NumPy's values by every strategy, and write nothing outside their views."""

import itertools

import numpy as np
import pytest
from programs.checking import check, dry_run
from programs.generators import program_of
from programs.program import FAMILY, Operand, Program
from programs.strategies import STRATEGIES, WHEN_CRAMPED, Observer, goals, table
from support.guards import guarded
from support.tunings import TUNINGS

import gcbackend as gcb

MOST_FAMILIES = 6000


def small_programs(first_family, most_bytes=1 << 20, siblings=1):
    families = range(first_family, first_family + MOST_FAMILIES)
    programs = (program_of(n * FAMILY + k, small=True) for n in families for k in range(siblings))
    return (program for program in programs if program.nbytes <= most_bytes)


def candidates(wanted, most_bytes):
    """Probes and what each would launch, until every goal is among them."""
    missing = set(wanted)
    for family in range(MOST_FAMILIES):
        program = program_of(family * FAMILY, small=True, probe=True)
        kinds = {"any"}.union(*(x.parts for x in program.parents if not x.is_read))
        if program.nbytes <= most_bytes and any(kind in kinds for _, kind in missing):
            dry_run(program, observer := Observer())
            if observer.launches:
                yield program, observer
            missing -= observer.launches.keys()
        if not missing:
            return


def programs_that_reach(wanted, most_bytes=3 << 20):
    """Plans are cheap and shaders are not, so take those that reach the most for the least."""
    found, missing, compiled = list(candidates(wanted, most_bytes)), set(wanted), set()

    def worth(candidate):
        program, observer = candidate
        cost = len(observer.variants - compiled) + program.nbytes / (1 << 20)
        return len(missing & observer.launches.keys()) / cost

    while worth(best := max(found, key=worth)):
        program, observer = best
        missing -= observer.launches.keys()
        compiled |= observer.variants
        yield program


def run(programs, count=None, wanted=frozenset()):
    observer = Observer()
    failures = [check(program, observer) for program in itertools.islice(programs, count)]
    print(table(observer.launches))
    if any(failures):
        pytest.fail("\n".join(map(str, filter(None, failures))), pytrace=False)
    missing = sorted(wanted - observer.launches.keys())
    assert not missing, f"no program reaches {missing}"


def test_every_strategy_writes_its_destination_and_nothing_else(lowered):
    wanted = goals(STRATEGIES, lowered)
    run(programs_that_reach(wanted), wanted=wanted)


def test_operands_that_overlap_act_as_copies(lowered):
    programs = small_programs(5000, 100_000, siblings=4)
    run((x for x in programs if any(t.is_read and t.is_written for t in x.parents)), 12)


def test_other_gpus(unusual):
    run(small_programs(100 * unusual._target.tuning.gpu.subgroup_size), 5)


def test_minimum_limits(gpu_spec):
    device = gcb.device(gpu_spec, limits="minimum", tuning=TUNINGS["lowered"])
    with device, guarded(device):
        run(small_programs(10_000), 5)


def test_cramped_limits(cramped):
    wanted = goals(WHEN_CRAMPED, cramped)
    run(programs_that_reach(wanted, 100_000), wanted=wanted)
    run(small_programs(20_000, 100_000), 4)


def test_the_reference_device():
    with gcb.device("reference"):
        run(small_programs(0), 200)


def test_a_store_past_a_view_is_reported_as_a_script_that_fails():
    program = Program(0)
    narrower = Operand("t0[:, :3]", (4, 3), program.parent((4, 6), "int32"))
    program.write("t0[:, :4] = 7", lambda: np.full((4, 3), 7, "int32"), [], narrower)
    with gcb.device("reference"):
        failure = check(program, Observer())
        assert failure.kind == "wrong value"
        assert "4 of 24 elements" in failure.script
        with pytest.raises(AssertionError):
            exec(str(failure), {})
