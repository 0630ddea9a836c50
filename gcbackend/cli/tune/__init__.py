"""`gcbackend tune`: time candidate facts on this GPU, and keep the best for its driver."""

import argparse
import math
from typing import Any

from gcbackend.core.tuning import ROWS


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("tune", help="find the fastest tuning for a GPU, and keep it")
    add = parser.add_argument
    add("--device", metavar="SPEC", help="as `gcbackend devices` lists them")
    add("--start", choices=ROWS, help="search from this row, not from the tuning in use")
    add("--no-rows", action="store_true", help="change one fact at a time, and try no other row")
    add("--seconds", type=_seconds, default=90.0, help="search for at most so long (default 90)")
    add("--forget", action="store_true", help="remove what was kept, and go back to the GPU's row")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from gcbackend.cli.tune.command import run

    return run(args)


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"use a number above 0; got {text!r}")
    return float(text)
