"""Shares a test's cases out among the APIs, since compiling shaders takes most of the time."""

import zlib
from collections import defaultdict

_FIXTURES = ("gpu", "cramped", "lowered", "unusual", "device")
# A test with fewer cases runs them all on every API.
_FEWEST_CASES = 4


def repeated_elsewhere(items, specs):
    """The items whose case runs on another of these APIs."""
    tests = defaultdict(lambda: defaultdict(list))
    for item in items:
        call = getattr(item, "callspec", None)
        fixture = next((name for name in _FIXTURES if call and name in call.params), None)
        if fixture and (spec := call.params[fixture][0]) in specs:
            # A case is named by what is left of the ID without the device's part.
            case = "-".join(part for part in call._idlist if not part.startswith(spec))
            tests[item.nodeid.partition("[")[0]][case].append((spec, item))
    return {
        item
        for cases in tests.values()
        if len(cases) >= _FEWEST_CASES
        # Taking turns instead would tie one value of the last parameter to one API.
        for turn, case in enumerate(sorted(cases, key=lambda case: zlib.crc32(case.encode())))
        for spec, item in cases[case]
        if spec != specs[turn % len(specs)]
    }
