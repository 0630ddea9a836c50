"""Carry out `gcbackend bench`: choose the cases, load the peers, and go through the cases."""

import argparse

import gcbackend as gcb
from gcbackend.cli.bench.case_files import BUILT_IN, read_cases
from gcbackend.cli.bench.cases import Case
from gcbackend.cli.bench.check import WrongResultError
from gcbackend.cli.bench.contender import Contender
from gcbackend.cli.bench.ours import Ours
from gcbackend.cli.bench.peers import load_peer
from gcbackend.cli.bench.random_cases import random_cases
from gcbackend.cli.bench.report import Report
from gcbackend.cli.bench.session import Session, describe

_FAILURES = WrongResultError, ValueError, TypeError, IndexError, ChildProcessError, gcb.ShaderError


def run(args: argparse.Namespace) -> int:
    cases = _chosen_cases(args)
    if args.json and args.json.exists() and any(map(args.json.samefile, args.cases or ())):
        raise ValueError(f"--json would overwrite the cases in {args.json}; name another file")
    ours = Ours(gcb.device(args.device, tuning=args.tuning))
    print(f"device: {ours.description}" + (f", tuning {args.tuning}" if args.tuning else ""))
    peers = _load_peers(args.peers)
    session = Session(ours, peers, args.fps)
    report = Report(cases, peers, session.measure_copy(), args.json)
    failures = 0
    for case in cases:
        try:
            measurement = session.measure(case)
        except MemoryError as error:
            report.add_note(case, f"skipped, too large: {error}")
        except ModuleNotFoundError as error:
            report.add_note(case, f"skipped: it needs the {error.name} package")
        except ImportError as error:
            report.add_note(case, f"skipped: {error}")
        except _FAILURES as error:
            report.add_note(case, f"FAILED: {describe(error)}")
            failures += 1
        else:
            report.add(measurement)
    report.summarize()
    if failures:
        raise ValueError(f"{failures} of {len(cases)} cases failed")
    return 0


def _chosen_cases(args: argparse.Namespace) -> list[Case]:
    if args.random is None:
        paths = args.cases or [BUILT_IN[suite] for suite in args.suite or BUILT_IN]
        cases = [case for path in paths for case in read_cases(path)]
    else:
        cases = random_cases(args.random, args.seed)
    texts = [text.casefold() for text in args.only or [""]]
    chosen = [case for case in cases if any(text in case.title.casefold() for text in texts)]
    if not chosen:
        ops = ", ".join(dict.fromkeys(case.op for case in cases))
        raise ValueError(f"no case matches --only {' or '.join(args.only)}; the ops are {ops}")
    return chosen


def _load_peers(names: list[str]) -> dict[str, Contender]:
    peers = {}
    for name in names:
        try:
            peers[name] = load_peer(name)
        except Exception as error:  # Not installed, or installed with no device to run on.
            print(f"{name} left out: {describe(error)}")
        else:
            print(f"{name}: {peers[name].description}")
    return peers
