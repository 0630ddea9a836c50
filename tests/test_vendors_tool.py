"""How tools/vendors judges what a compiler said. The drivers themselves are run by .ci/run."""

import importlib
import sys
from pathlib import Path

import pytest

TOOL = Path(__file__).parents[1] / "tools" / "mesa"


@pytest.fixture
def check(monkeypatch):
    monkeypatch.syspath_prepend(TOOL)
    return importlib.import_module("check")


def built(spills=0, occupancy=8, seconds=0.1):
    return {"seconds": seconds, "figures": [{"spills": spills, "occupancy": occupancy}]}


@pytest.mark.parametrize(
    ("target", "results", "fault"),
    [
        ("tgl/vulkan", [built(), built()], None),
        ("tgl/vulkan", [{"seconds": 0.1, "figures": []}], "the driver gave no count of spills"),
        ("tgl/vulkan", [built(), built(1)], "1: spills are 1, over 0"),
        ("bxs/vulkan", [{"seconds": 0.1, "figures": []}], None),
        ("g52/gles", [built(seconds=13)], "0: the first call takes 13.0 s, over 12"),
        ("renoir/vulkan", [built(occupancy=4), built(occupancy=3)], "1: occupancy is 3, below 4"),
    ],
)
def test_bounds(check, target, results, fault):
    outcome = check.Outcome("GPU", [{"call": str(n), **each} for n, each in enumerate(results)])
    assert outcome.faults(check.TARGETS[target]) == ([fault] if fault else [])


@pytest.mark.parametrize(
    ("spills", "fault"),
    [
        ({"everyday-a": 16, "everyday-b": 16, "known": 20}, None),
        ({"everyday-a": 1, "everyday-b": 1, "everyday-c": 1}, "3 everyday calls spill, and 2 may"),
        ({"everyday-a": 17}, "everyday-a: spills are 17, over 16"),
        ({"known": 21}, "known: spills are 21, over 20"),
        ({"other": 1}, "other: spills are 1, over 0"),
    ],
)
def test_only_a_few_everyday_calls_and_the_listed_ones_may_spill(check, spills, fault):
    target = check.TARGETS["g52/gles"]
    target = target._replace(bounds=target.bounds._replace(known_spills={"known": 20}))
    outcome = check.Outcome("GPU", [{"call": call, **built(n)} for call, n in spills.items()])
    assert outcome.faults(target) == ([fault] if fault else [])


def test_the_calls_that_may_spill_exist(check):
    listed = {call for target in check.TARGETS.values() for call in target.bounds.known_spills}
    assert listed <= set(check.CALLS)


def test_a_crash_is_reported_and_the_other_calls_are_built(check, monkeypatch):
    probe = """if True:
        import json, sys
        print(json.dumps({"device": "GPU"}))
        for call in sys.argv[3:]:
            if call == "b":
                sys.exit("out of registers")
            print(json.dumps({"call": call, "seconds": 0}))
    """
    monkeypatch.setattr(check, "python_on", lambda *_: ([sys.executable, "-c", probe], {}))
    outcome = check.measure("bxs/vulkan", ["a", "b", "c"], TOOL)
    assert list(outcome.seconds) == ["a", "c"]
    assert outcome.faults(check.TARGETS["bxs/vulkan"]) == ["b: exit status 1; out of registers"]
