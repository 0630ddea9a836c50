"""Runs many random programs in several processes, and reports failures and strategies."""

import argparse
import multiprocessing
import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

_TESTS = Path(__file__).resolve().parents[1]
sys.path[:1] = [str(_TESTS), str(_TESTS.parent)]

from programs.checking import check  # noqa: E402
from programs.generators import program_of  # noqa: E402
from programs.program import FAMILY  # noqa: E402
from programs.strategies import Observer, table  # noqa: E402

import gcbackend as gcb  # noqa: E402


def run_family(options, deadline, first):
    """A family stays in one process, so that its shaders are compiled once."""
    observer, failures, count = Observer(), [], 0
    with gcb.device(options.device, limits=options.limits):
        for seed in range(first, first + FAMILY):
            if seed - options.seed in range(options.programs) and time.time() < deadline:
                failures += filter(None, [check(program_of(seed), observer)])
                count += 1
    return count, failures, observer.launches, {repr(shader) for shader in observer.variants}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", required=True, metavar="SPEC")
    parser.add_argument("--limits", choices=["minimum"])
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="the first program's seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes")
    parser.add_argument("--seconds", type=float, default="inf", help="start none after this time")
    options, start = parser.parse_args(), time.time()

    firsts = range(options.seed // FAMILY * FAMILY, options.seed + options.programs, FAMILY)
    count, kinds, launches, variants = 0, Counter(), Counter(), set()
    # A driver does not survive a fork.
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as processes:
        work = partial(run_family, options, start + options.seconds)
        for ran, failures, seen, shaders in processes.map(work, firsts):
            count, launches = count + ran, launches + seen
            variants |= shaders
            for failure in failures:
                kinds[failure.kind] += 1
                print(failure, flush=True)
    print(table(launches))
    print(
        f"{count} of {options.programs} programs on {options.device} "
        f"in {time.time() - start:.0f} s, with {len(variants)} shader variants: "
        f"{kinds['wrong value']} wrong, {kinds['refusal']} refused"
    )
    return bool(kinds)


if __name__ == "__main__":
    sys.exit(main())
