"""Measurements as a table for people and as JSON for programs."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path
from statistics import geometric_mean, median

from gcbackend.cli.bench.case_files import entry_of
from gcbackend.cli.bench.cases import Case
from gcbackend.cli.bench.operations import is_pipeline
from gcbackend.cli.bench.session import Measurement


class Report:
    """Prints and saves each result as it comes, so that a run cut short keeps what it has."""

    def __init__(
        self, cases: Sequence[Case], peers: Collection[str], copy: Measurement, path: Path | None
    ) -> None:
        self._width = max(len(case.title) for case in cases)
        self._peers = peers
        self._copy_rate = copy.nbytes / copy.seconds
        self._path = path
        self._measurements: list[Measurement] = []
        self._save()
        print(f"copy of {copy.nbytes >> 21} MiB: {self._copy_rate / 1e9:.1f} GB/s")
        for name, seconds in copy.peers.items():
            print(f"copy by {name}: {copy.nbytes / seconds / 1e9:.1f} GB/s")
        print()
        self._print_row("case", ["ms", "GB/s", "of copy", *peers])

    def add(self, result: Measurement) -> None:
        self._measurements.append(result)
        self._save()
        seconds = result.seconds
        ours = [f"{seconds * 1e3:.3f}", f"{result.nbytes / seconds / 1e9:.1f}"]
        ours.append(f"{self._share(result, seconds):.1%}")
        self._print_row(result.case.title, ours + [self._cell(result, p) for p in self._peers])
        if result.dense_seconds:
            share = result.dense_seconds / seconds
            print(f"    dispatches: {result.dispatches}, at {share:.1%} of a dense tensor's speed")
        if result.compiles is not None:
            frame_seconds = seconds / result.case.frames
            print(f"    compiles: {result.compiles}, and {frame_seconds * 1e3:.3f} ms a frame")
        if result.empty_submit_seconds:
            print(f"    an empty submit and wait: {result.empty_submit_seconds * 1e3:.3f} ms")
        for name, (latency, used) in result.paced.items():
            print(f"    {name}, paced: {latency * 1e3:.3f} ms, using {used * 1e3:.3f} ms of a core")
        for name, reason in result.absent.items():
            print(f"    {name} left out: {reason}")

    def add_note(self, case: Case, note: str) -> None:
        print(f"{case.title:{self._width}}  {note}", flush=True)

    def summarize(self) -> None:
        """Shares of copy for each op of a suite, and for all its ops. Pipelines are left out."""
        suites: dict[str, dict[str, list[Measurement]]] = defaultdict(lambda: defaultdict(list))
        for result in self._measurements:
            if not is_pipeline(result.case):
                suites[result.case.suite][result.case.op].append(result)
        groups = {
            f"{suite}: {op}": results
            for suite, ops in suites.items()
            for op, results in [*ops.items(), ("all", list(chain(*ops.values())))]
        }
        if not groups:
            return
        self._width = max(map(len, [*groups, "share of copy"]))
        print()
        best_peer = ["best peer"] if self._peers else []
        self._print_row("share of copy", ["cases", "geo. mean", "median", "worst", *best_peer])
        for title, results in groups.items():
            ours = [self._share(result, result.seconds) for result in results]
            figures = [geometric_mean(ours), median(ours), min(ours)]
            if best := [self._share(r, min(r.peers.values())) for r in results if r.peers]:
                figures.append(geometric_mean(best))
            self._print_row(title, [str(len(ours)), *(f"{figure:.1%}" for figure in figures)])

    def _cell(self, result: Measurement, peer: str) -> str:
        """A peer's share of copy, or its time where that says more."""
        if (seconds := result.peers.get(peer)) is None:
            return "-"
        if is_pipeline(result.case):
            return f"{seconds * 1e3:.3f} ms"
        return f"{self._share(result, seconds):.1%}"

    def _share(self, result: Measurement, seconds: float) -> float:
        return result.nbytes / seconds / self._copy_rate

    def _print_row(self, title: str, cells: Sequence[str]) -> None:
        width = max([9, *map(len, self._peers)])
        print(f"{title:{self._width}}", *(f"{cell:>{width}}" for cell in cells), flush=True)

    def _save(self) -> None:
        if self._path is None:
            return
        records = [
            {
                "name": result.case.name,
                "op": result.case.op,
                "seconds": result.seconds,
                "share_of_copy": self._share(result, result.seconds),
                "peers": result.peers,
                "bytes": result.nbytes,
                "suite": result.case.suite,
                "case": entry_of(result.case),
                "dispatches": result.dispatches,
                "empty_submit_seconds": result.empty_submit_seconds,
                "share_of_dense": result.dense_seconds and result.dense_seconds / result.seconds,
                "compiles": result.compiles,
                "seconds_per_frame": result.seconds / result.case.frames,
                "paced": {name: times._asdict() for name, times in result.paced.items()},
            }
            for result in self._measurements
        ]
        self._path.write_text("[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n")
