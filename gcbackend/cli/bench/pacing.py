"""Times calls that come as a camera's frames do, with the device and the host idle in between."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

# Calls go on for this long untimed, while clocks fall and threads fall asleep, and as long again.
_SECONDS = 1.0
_FEWEST_CALLS = 3


class Paced(NamedTuple):
    # The median, from a call's start until its result is there.
    seconds: float
    # The mean for each frame, over all threads and the time between calls too.
    processor_seconds: float


def paced(call: Callable[[], object], fps: int) -> Paced:
    """`call` waits for its own result. One that overruns its frame delays the next."""

    def frame() -> float:
        start = time.perf_counter()
        call()
        seconds = time.perf_counter() - start
        time.sleep(max(0, 1 / fps - seconds))
        return seconds

    def frames() -> list[float]:
        end, latencies = time.perf_counter() + _SECONDS, list[float]()
        while len(latencies) < _FEWEST_CALLS or time.perf_counter() < end:
            latencies.append(frame())
        return latencies

    frames()
    before = time.process_time()
    latencies = frames()
    return Paced(statistics.median(latencies), (time.process_time() - before) / len(latencies))
