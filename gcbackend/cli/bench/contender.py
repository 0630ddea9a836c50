"""A library under measurement, and the one way that all of them are timed."""

import math
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

from gcbackend.cli.bench.cases import Case

# Takes a case's inputs, and gives its result, or several, in new contiguous memory.
Function = Callable[..., Any]

_BATCH_SECONDS = 0.025
_BATCHES = 3
# A call this slow is timed well enough by one run.
_SLOW_SECONDS = 0.1
_MOST_SORTED_PIXELS = 1000


def refuse_wide_median(case: Case) -> None:
    """For a peer that sorts each window by itself, and would hold up the run for minutes."""
    if case.op == "median" and case.size ** len(case.filtered_axes) > _MOST_SORTED_PIXELS:
        raise TimeoutError(f"windows of over {_MOST_SORTED_PIXELS} pixels take too long to sort")


class Contender(ABC):
    # The version, and the device that it runs on.
    description: str

    @abstractmethod
    def upload(self, array: NDArray[Any]) -> Any:
        """The library's own kind of array, on its device."""

    @abstractmethod
    def function(self, case: Case) -> Function | None:
        """The case as the library's users would write it, or None if it has no such thing."""

    @abstractmethod
    def wait(self, result: Any) -> None:
        """Wait for a result, and for all the work before it."""

    def pin(self, array: NDArray[Any]) -> NDArray[Any]:
        """The same values, in host memory that the device reaches directly, if there is any."""
        return array

    def forget(self) -> None:  # noqa: B027
        """Get ready for a case, and drop what was cached for the last."""

    def warm_up(self) -> None:  # noqa: B027
        """Bring the device to its full speed."""

    def waiting(self, function: Function) -> Function:
        """The same function, which then waits for its own result."""

        def call(*operands: Any) -> Any:
            self.wait(result := function(*operands))
            return result

        return call

    def seconds_per_call(self, function: Function, operands: Sequence[Any]) -> float:
        """Wall-clock time, the median of a few batches. The function has been called before."""

        def batch(calls: int) -> float:
            start = time.perf_counter()
            for _ in range(calls - 1):
                function(*operands)
            self.wait(function(*operands))
            return (time.perf_counter() - start) / calls

        self.warm_up()
        estimate = batch(1)
        if estimate > _SLOW_SECONDS:
            return estimate
        if estimate < _BATCH_SECONDS / 8:  # Much of a quick call's time was the wait.
            estimate = batch(8)
        calls = math.ceil(_BATCH_SECONDS / estimate)
        return statistics.median(batch(calls) for _ in range(_BATCHES))
