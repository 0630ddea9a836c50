"""Random programs give NumPy's values by every strategy, and leave the rest of a target alone."""

import itertools

import numpy as np
import pytest
from programs.checking import check, rehearse
from programs.generators import program_of
from programs.program import FAMILY, Operand, Program
from programs.strategies import STRATEGIES, WHEN_CRAMPED, Observer, goals, table
from support.guards import guarded

import gcbackend as gcb

MOST_FAMILIES = 6000


def rehearsals(wanted, most_bytes):
    """Short programs and what each would launch, until every goal is among them."""
    missing = set(wanted)
    for family in range(MOST_FAMILIES):
        program, observer = program_of(family * FAMILY), Observer()
        targets = {"any"}.union(*(x.parts for x in program.arguments if not x.is_read))
        is_short = len(program.statements) <= 2 and program.nbytes <= most_bytes
        if is_short and any(target in targets for _, target in missing):
            rehearse(program, observer)
            yield program, observer
            missing -= observer.launches.keys()
        if not missing:
            return


def programs_that_reach(wanted, most_bytes=np.inf):
    """Plans are cheap and shaders are not, so take those that reach the most for the least."""
    candidates, missing, compiled = list(rehearsals(wanted, most_bytes)), set(wanted), set()

    def worth(candidate):
        program, observer = candidate
        cost = len(observer.variants - compiled) + program.nbytes / (1 << 20)
        return len(missing & observer.launches.keys()) / cost

    while worth(best := max(candidates, key=worth)):
        program, observer = best
        missing -= observer.launches.keys()
        compiled |= observer.variants
        yield program


def run(programs, wanted=frozenset()):
    observer = Observer()
    failures = [failure for program in programs if (failure := check(program, observer))]
    print(table(observer.launches))
    if failures:
        pytest.fail("\n".join(map(str, failures)), pytrace=False)
    missing = sorted(wanted - observer.launches.keys())
    assert not missing, f"no program reaches {missing}"


def small_programs(first_family, count, most_bytes):
    programs = (program_of(n * FAMILY) for n in range(first_family, first_family + MOST_FAMILIES))
    return itertools.islice((x for x in programs if x.nbytes <= most_bytes), count)


def test_every_strategy_writes_its_target_and_nothing_else(gpu):
    wanted = goals(STRATEGIES, gpu)
    run(programs_that_reach(wanted), wanted)


def test_minimum_limits(gpu_spec):
    with gcb.device(gpu_spec, limits="minimum") as device, guarded(device):
        run(small_programs(10_000, 6, 1 << 20))


def test_cramped_limits(cramped):
    wanted = goals(WHEN_CRAMPED, cramped)
    run([*programs_that_reach(wanted, 100_000), *small_programs(20_000, 4, 100_000)], wanted)


def test_the_reference_device():
    with gcb.device("reference"):
        run(small_programs(0, 200, 1 << 20))


def test_a_store_past_a_slice_is_reported_as_a_script_that_fails():
    program = Program(0)
    whole = program.argument((4, 6), "int32")
    program.write(
        "t0[:, :4] = 7",
        lambda: np.full((4, 3), 7, "int32"),
        [],
        Operand("t0[:, :3]", (4, 3), whole),
    )
    with gcb.device("reference"):
        failure = check(program, Observer())
        assert failure.kind == "wrong value"
        assert "4 of 24 elements" in failure.script
        with pytest.raises(AssertionError):
            exec(str(failure), {})
