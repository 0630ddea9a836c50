"""Shares a test's cases out among the APIs, since compiling shaders takes most of the time."""

import zlib
from collections import defaultdict

_FIXTURES = ("gpu", "cramped", "lowered", "unusual", "device", "gpu_spec")
# These test what differs between the APIs, and so run everything on each.
_ON_EVERY_API = ("faults", "runtime", "shaders")
# Elsewhere a test with one case does too, but these only test other libraries against ours.
_ON_ONE_API = ("friends",)


def repeated_elsewhere(items, specs):
    """The items whose case runs on another of these APIs."""
    tests = defaultdict(lambda: defaultdict(list))
    for item in items:
        folder, spec = item.path.parent.name, _spec_of(item)
        if spec in specs and folder not in _ON_EVERY_API:
            # A case is named by what is left of the ID without the device's part.
            case = "-".join(part for part in item.callspec._idlist if not part.startswith(spec))
            tests[folder, item.nodeid.partition("[")[0]][case].append((spec, item))
    return {
        item
        for (folder, name), cases in tests.items()
        if len(cases) > 1 or folder in _ON_ONE_API
        # In their own order, a value of the last parameter would always meet the same API.
        for turn, case in enumerate(sorted(cases, key=_hashed), _hashed(name))
        for spec, item in cases[case]
        if spec != specs[turn % len(specs)]
    }


def _spec_of(item):
    params = item.callspec.params if hasattr(item, "callspec") else {}
    given = next((params[name] for name in _FIXTURES if name in params), None)
    return given[0] if isinstance(given, tuple) else given


def _hashed(text):
    return zlib.crc32(text.encode())
