"""`gcbackend bench`: checked results, timed as a share of the device's copy, beside the peers."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gcbackend.cli.bench.cases import SUITES
from gcbackend.cli.bench.peers import PEERS
from gcbackend.core.tuning import ROWS


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("bench", help="measure speed as a share of the device's copy")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--suite",
        choices=SUITES,
        action="append",
        help="only these built-in cases; may be repeated",
    )
    source.add_argument(
        "--cases",
        type=Path,
        action="append",
        metavar="FILE",
        help="a JSON list of cases, in place of the built-in ones; may be repeated",
    )
    source.add_argument(
        "--random",
        type=_integer_from(1),
        metavar="N",
        help="N moves, N reductions and N filters, of random shapes",
    )
    parser.add_argument(
        "--seed", type=_integer_from(0), default=0, metavar="S", help="for --random"
    )
    parser.add_argument(
        "--only",
        action="append",
        metavar="TEXT",
        help="only cases with TEXT in their 'op name'; may be repeated",
    )
    parser.add_argument(
        "--peers",
        type=_peer_names,
        nargs="?",
        const="all",
        default=[],
        metavar="LIST",
        help=f"also time these, where installed: some of {','.join(PEERS)}, or all",
    )
    parser.add_argument(
        "--fps",
        type=_integer_from(1),
        metavar="N",
        help="also time each case at N calls a second, sleeping in between",
    )
    parser.add_argument("--device", metavar="SPEC", help="as `gcbackend devices` lists them")
    parser.add_argument("--tuning", choices=ROWS, help="plan by this row, not the device's own")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the results here")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from gcbackend.cli.bench.command import run

    return run(args)


def _peer_names(text: str) -> list[str]:
    names = list(PEERS) if text == "all" else [name.strip() for name in text.split(",")]
    if not set(names) <= set(PEERS):
        raise argparse.ArgumentTypeError(f"use all, or some of {','.join(PEERS)}; got {text!r}")
    return names


def _integer_from(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"use a whole number from {least} up; got {text!r}")
        return int(text)

    return parse
