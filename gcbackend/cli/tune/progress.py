"""A progress bar over the time that a search may take."""

import shutil
import sys
import time

_WIDTH = 24


class Progress:
    """On a terminal it is drawn in place. A log gets a line for each tenth of the time."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._start = seconds, time.monotonic()
        self._in_place, self._tenth = sys.stderr.isatty(), -1

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def show(self, label: str) -> None:
        share = min(self.elapsed / self._seconds, 1)
        bar = "#" * round(share * _WIDTH)
        line = f"[{bar:-<{_WIDTH}}] {self.elapsed:.0f} of {self._seconds:g} s, {label}"
        if self._in_place:
            self._overwrite(line)
        elif int(10 * share) > self._tenth:
            self._tenth = int(10 * share)
            print(line, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._in_place:
            self._overwrite("")

    def _overwrite(self, line: str) -> None:
        room = max(shutil.get_terminal_size().columns - 1, 1)
        print(f"\r{line[:room]:<{room}}\r", end="", file=sys.stderr, flush=True)
