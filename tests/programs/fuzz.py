"""Runs many random programs in several processes, and reports failures and strategies."""

import argparse
import multiprocessing
import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count, groupby, islice, takewhile
from pathlib import Path

_TESTS = Path(__file__).resolve().parents[1]
sys.path[:1] = [str(_TESTS), str(_TESTS.parent)]

from programs.checking import Failure, check, compare  # noqa: E402
from programs.generators import program_of  # noqa: E402
from programs.program import FAMILY  # noqa: E402
from programs.strategies import Observer, table  # noqa: E402
from support.guards import guarded  # noqa: E402
from support.tunings import TUNINGS  # noqa: E402

import gcbackend as gcb  # noqa: E402
from gcbackend.core.tuning import ROWS  # noqa: E402


def check_guarded(program, observer, device):
    try:
        with guarded(device):
            return check(program, observer)
    except AssertionError as error:
        script = f"{program.definitions()}{program.invocation(0)}# {error}"
        return Failure("stray store", program.seed, script)


def run_family(options, deadline, seeds):
    """A family stays in one process, so that its shaders are compiled once."""
    observer, outcomes, tuning = Observer(), [], TUNINGS.get(options.tuning)
    open_device = partial(gcb.device, options.device, limits=options.limits)
    rows = {row: open_device(tuning=row) for row in options.beside}
    with open_device(tuning=tuning) as device:
        for seed in takewhile(lambda _: time.time() < deadline, seeds):
            program = program_of(seed, bool(tuning))
            if not rows:
                outcomes.append(check_guarded(program, observer, device))
            elif program.rounds_to_integers:
                failure = check_guarded(program, observer, device)
                outcomes.append(failure or compare(program, observer, {"its own": device} | rows))
    return outcomes, observer.launches, {repr(shader) for shader in observer.variants}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--device", required=True, metavar="SPEC")
    add("--limits", choices=["minimum"])
    add("--tuning", choices=TUNINGS, help="small tensors on a made-up GPU, not real sizes")
    add(
        "--beside",
        nargs="+",
        choices=ROWS,
        default=[],
        metavar="ROW",
        help="run only the programs that round to integers, and require the same from these rows",
    )
    add("--programs", type=int, default=1000)
    add("--seed", type=int, default=0, help="the first program's seed")
    add("--family", type=int, default=FAMILY, help="programs that share most of their shaders")
    add("--jobs", type=int, default=os.cpu_count(), help="processes")
    add("--seconds", type=float, default="inf", help="start none after this time")
    return parser.parse_args()


def main():
    options, start = parse_arguments(), time.time()
    seeds = (seed for seed in count(options.seed) if seed % FAMILY < options.family)
    families = groupby(islice(seeds, options.programs), lambda seed: seed // FAMILY)
    ran, kinds, launches, variants = 0, Counter(), Counter(), set()
    # A driver does not survive a fork.
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as processes:
        work = partial(run_family, options, start + options.seconds)
        for outcomes, seen, shaders in processes.map(work, [[*each] for _, each in families]):
            ran, launches = ran + len(outcomes), launches + seen
            variants |= shaders
            for failure in filter(None, outcomes):
                kinds[failure.kind] += 1
                print(failure, flush=True)
    print(table(launches))
    print(
        f"{ran} of {options.programs} programs on {options.device} "
        f"in {time.time() - start:.0f} s, with {len(variants)} shader variants: "
        f"{kinds['wrong value']} wrong, {kinds['stray store']} with stray stores, "
        f"{kinds['refusal']} refused"
    )
    return bool(kinds)


if __name__ == "__main__":
    sys.exit(main())
