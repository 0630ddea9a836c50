"""Builds the operators' shaders with Mesa's compilers for other GPUs, none of which is needed.

Prints crashes, spills, occupancy and compile times, and exits 1 if a target is past its bounds.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from calls import CALLS
from targets import HERE, TARGETS, python_on, unpack_drivers
from verdict import Outcome


def measure(name: str, calls: list[str], work: Path) -> Outcome:
    """After a call that ends the process, another process takes the rest."""
    python, environment = python_on(TARGETS[name], work)
    probe, results = [*python, str(HERE / "probe.py"), name.partition("/")[2]], []
    with tempfile.TemporaryDirectory() as cache:
        environment["GCBACKEND_CACHE_DIR"] = cache
        while left := calls[len(results) :]:
            done = subprocess.run([*probe, *left], env=environment, capture_output=True, text=True)
            lines = [json.loads(line) for line in done.stdout.splitlines() if line.startswith('{"')]
            if not lines:
                return Outcome("no device", [*results, {"call": "opening", "error": _ending(done)}])
            opened, *finished = lines
            results += finished
            if len(finished) < len(left):
                results.append({"call": left[len(finished)], "error": _ending(done)})
    return Outcome(opened["device"], results)


def _ending(done: subprocess.CompletedProcess[str]) -> str:
    code = done.returncode
    cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
    return "; ".join([str(cause), *done.stderr.strip().splitlines()[-1:]])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/vendors", description=__doc__)
    add = parser.add_argument
    add("targets", nargs="*", metavar="CHIP[/API]", help=f"by default all: {', '.join(TARGETS)}")
    add("--calls", default="", metavar="REGEX", help="only the calls whose names match")
    add("--jobs", type=int, default=os.cpu_count(), help="targets to build at once")
    options = parser.parse_args()
    names = []
    for given in options.targets:
        if not (found := [name for name in TARGETS if given in (name, name.partition("/")[0])]):
            parser.error(f"there is no target {given!r}; choose from {', '.join(TARGETS)}")
        names += found
    options.targets = list(dict.fromkeys(names or TARGETS))
    try:
        options.calls = list(filter(re.compile(options.calls).search, CALLS))
    except re.error as error:
        parser.error(f"--calls is not a regular expression: {error}")
    if not options.calls:
        parser.error(f"--calls matches no call; there are {', '.join(CALLS)}")
    if options.jobs < 1:
        parser.error(f"--jobs must be at least 1, got {options.jobs}")
    return options


def main() -> bool:
    options, failed = parse_arguments(), []
    for architecture in sorted({TARGETS[name].driver.architecture for name in options.targets}):
        work = unpack_drivers(architecture)
    with ThreadPoolExecutor(options.jobs) as threads:
        outcomes = threads.map(lambda name: measure(name, options.calls, work), options.targets)
        for name, outcome in zip(options.targets, outcomes, strict=True):
            faults = [f"FAILED: {fault}" for fault in outcome.faults(TARGETS[name])]
            print(f"{name}: " + "\n  ".join(outcome.summary() + faults), flush=True)
            failed += [name] * bool(faults)
    print(f"Failed: {', '.join(failed)}" if failed else f"Passed: {', '.join(options.targets)}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
