"""Warns, once, of a function that is traced again and again."""

import inspect
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gcbackend.graph.arguments import Arguments

# A few sizes of image are ordinary. So many traces for one cause mean that it will not stop.
_MOST_TRACES = 10


class Retracing:
    """Counts a function's traces by the argument that called for each."""

    def __init__(self) -> None:
        self._last: dict[int | str, Any] | None = None
        # None stands for state that the function reads.
        self._causes: Counter[int | str | None] = Counter()
        self._has_warned = False

    def note(
        self, fn: Callable[..., Any], arguments: Arguments, signature: tuple[Any, ...], is_new: bool
    ) -> None:
        """Before each trace. The signature has an entry for each argument, in order."""
        now = dict(zip([*range(len(arguments[0])), *arguments[1]], signature, strict=False))
        last, self._last = self._last, now
        if last is None or self._has_warned:
            return
        self._causes.update([key for key in now if now[key] != last.get(key)] if is_new else [None])
        for cause, count in self._causes.most_common(1):
            if count >= _MOST_TRACES:
                self._has_warned = True
                warnings.warn(_message(fn, cause), RuntimeWarning, stacklevel=_callers_level())


def _message(fn: Callable[..., Any], cause: int | str | None) -> str:
    what = "a variable, attribute or array that it reads"
    if cause is not None:
        what = f"its argument {_name(fn, cause)!r}"
    return (
        f"jit has traced {getattr(fn, '__qualname__', fn)} {_MOST_TRACES} times over, because "
        f"{what} keeps changing. Each trace takes milliseconds: pass a number that changes as an "
        "array or a tensor, and keep shapes the same"
    )


def _name(fn: Callable[..., Any], argument: int | str) -> int | str:
    if isinstance(argument, int):
        with suppress(TypeError, ValueError):
            bound = inspect.signature(fn).bind_partial(*range(argument + 1))
            return list(bound.arguments)[-1]
    return argument


def _callers_level() -> int:
    """The `stacklevel`, for our caller, of the first frame outside the graph's own code."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    return level
