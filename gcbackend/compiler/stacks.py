"""Runs a call on a stack that is deep enough for glslang, which recurses over a shader's tree."""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import TypeVar

_STACK_BYTES = 32 << 20

_Result = TypeVar("_Result")
# The size of new stacks is a setting of the whole process.
_lock = threading.Lock()


def on_deep_stack(call: Callable[[], _Result]) -> _Result:
    outcomes: SimpleQueue[_Result | BaseException] = SimpleQueue()

    def run() -> None:
        try:
            outcomes.put(call())
        except BaseException as error:
            outcomes.put(error)

    with _lock:
        before = threading.stack_size(_STACK_BYTES)
        try:
            threading.Thread(target=run, name="gcbackend-glslang").start()
        finally:
            threading.stack_size(before)
    if isinstance(outcome := outcomes.get(), BaseException):
        raise outcome
    return outcome
