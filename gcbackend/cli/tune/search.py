"""Looks for faster facts: whole rows first, and then one fact at a time."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from gcbackend.core.tuning import Gpu
from gcbackend.core.tuning.choices import CHOICES, is_plausible

# Two timings of one plan differ by less than this. Over n workloads, by the root of n times it.
NOISE = 0.02


class RejectedError(Exception):
    """The facts give a wrong result, or a plan that the device will not run."""


class OutOfTimeError(Exception):
    """Raised by `on_progress`, to end a search."""


class Timer(Protocol):
    """Workloads are known by their place in `titles`."""

    @property
    def titles(self) -> Sequence[str]: ...

    def plan(self, gpu: Gpu, workload: int) -> Hashable:
        """Equal for facts that lead to the same launches. May raise RejectedError."""

    def check(self, gpu: Gpu, workload: int) -> None:
        """Compile and run it, and raise RejectedError unless the result is right."""

    def seconds(self, gpus: Sequence[Gpu], workloads: Sequence[int]) -> list[list[float]]:
        """For each of the facts, each workload's time. All have been checked."""


class Search:
    """`best` is always checked and the fastest so far, so a search may be cut short anywhere."""

    def __init__(self, timer: Timer, start: Gpu, on_progress: Callable[[str], None]) -> None:
        self.best = start
        # As a multiple of the start's, for all facts that were timed.
        self.speeds = {start: 1.0}
        self.steps: list[str] = []
        self.rejected: dict[Gpu, str] = {}
        self._timer, self._on_progress = timer, on_progress
        self._workloads = range(len(timer.titles))

    def try_row(self, name: str, gpu: Gpu) -> None:
        self._try(f"row {name}", gpu)

    def improve_facts(self) -> None:
        """Go over them until none gains, since one change may make room for another."""
        before = None
        while self.best != before:
            before = self.best
            for name, values in CHOICES.items():
                now = getattr(self.best, name)
                self._walk(name, [value for value in values if value > now])
                if getattr(self.best, name) == now:
                    self._walk(name, [value for value in reversed(values) if value < now])

    def best_row(self, rows: Mapping[str, Gpu]) -> str | None:
        timed = [name for name, gpu in rows.items() if gpu in self.speeds]
        return max(timed, key=lambda name: self.speeds[rows[name]], default=None)

    def _walk(self, name: str, values: Sequence[int]) -> None:
        """Away from the present value, across those that change nothing, until two in turn lose."""
        losses = 0
        for value in values:
            gpu = replace(self.best, **{name: value})  # type: ignore[arg-type]
            if is_plausible(gpu):
                losses = losses + 1 if self._try(f"{name} {value}", gpu) < -1 else 0
            if losses == 2:
                return

    def _try(self, label: str, gpu: Gpu) -> float:
        """Adopt the facts if they are faster. The gain is given as a multiple of the noise."""
        if gpu in self.rejected:
            return -math.inf
        timer, best = self._timer, self.best
        self._on_progress(label)
        try:
            changed = [n for n in self._workloads if timer.plan(gpu, n) != timer.plan(best, n)]
            for workload in changed:
                self._on_progress(label)
                timer.check(gpu, workload)
            noise = NOISE * math.sqrt(len(changed) or 1)
            gain = self._gain(gpu, changed)
            if gain > noise:
                # Among so many candidates, some win once by luck.
                gain = min(gain, self._gain(gpu, changed))
        except RejectedError as error:
            self.rejected[gpu] = f"{label}: {error}"
            return -math.inf
        factor = math.exp(gain / len(self._workloads))
        if gpu != best:
            self.speeds[gpu] = self.speeds[best] * factor
        if gain > noise:
            self.steps.append(f"{label} ({factor - 1:+.1%})")
            self.best = gpu
        return gain / noise

    def _gain(self, gpu: Gpu, workloads: Sequence[int]) -> float:
        """The sum of the logarithms of the speed-ups. The best so far is timed again, beside it."""
        if not workloads:
            return 0.0
        before, after = self._timer.seconds([self.best, gpu], workloads)
        return sum(math.log(old / new) for old, new in zip(before, after, strict=True))
