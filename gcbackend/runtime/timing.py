"""Measures runs on a device, without waiting for each."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

# A timer is read before more runs than this are pending.
MOST_TIMERS = 256

_Recipe = TypeVar("_Recipe", contravariant=True)


@dataclass(slots=True)
class Stopwatch:
    """Adds up the runs of one operation, as their times come in."""

    seconds: float = 0.0


class Timer(Protocol[_Recipe]):
    def run_timed(self, recipe: _Recipe, addresses: list[int], /) -> None:
        """Queue a recipe after a barrier, and measure it."""

    def read_times(self) -> list[float]:
        """Wait, and give the seconds of each timed run since the last reading, in order.

        A time that the driver disowns is NaN.
        """


class HostTimer(Generic[_Recipe]):
    """For a device with no clock: waits before and after each run."""

    def __init__(
        self, run: Callable[[_Recipe, list[int], bool], None], synchronize: Callable[[], None]
    ) -> None:
        self._run = run
        self._synchronize = synchronize
        self._times: list[float] = []

    def run_timed(self, recipe: _Recipe, addresses: list[int]) -> None:
        self._synchronize()
        start = time.perf_counter()
        self._run(recipe, addresses, True)
        self._synchronize()
        self._times.append(time.perf_counter() - start)

    def read_times(self) -> list[float]:
        times, self._times = self._times, []
        return times


class Timekeeper(Generic[_Recipe]):
    """Credits each of a timer's readings to the stopwatch of its run."""

    def __init__(self, timer: Timer[_Recipe]) -> None:
        self._timer = timer
        self._pending: list[Stopwatch] = []
        # False after an exception, when the timer may lack the last run, or have been read.
        self._in_step = True

    def run(self, stopwatch: Stopwatch, recipe: _Recipe, addresses: list[int]) -> None:
        if not self._in_step or len(self._pending) == MOST_TIMERS:
            self.read()
        self._in_step = False
        self._pending.append(stopwatch)
        self._timer.run_timed(recipe, addresses)
        self._in_step = True

    def read(self) -> None:
        if self._pending:
            self._in_step = False
            for stopwatch, seconds in zip(self._pending, self._timer.read_times(), strict=False):
                stopwatch.seconds += seconds
            self._pending = []
        self._in_step = True
