"""Joins a replay to the Python state that its trace depended on."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gcbackend.graph.arguments import Arguments
from gcbackend.graph.capture import capture
from gcbackend.graph.guards import Guard
from gcbackend.graph.journal import Journal
from gcbackend.graph.libraries import tensors_inside
from gcbackend.graph.replay import Replay
from gcbackend.graph.sharing import Sharing
from gcbackend.graph.trace import TwoDevicesError, is_traced
from gcbackend.graph.watch import Watch
from gcbackend.tensors.tensor import Tensor

# A replay, the tensors to run it on, and what undoes its trace's writes if it is not to be run.
Ready = tuple[Replay, list[Tensor], Callable[[], None]]


class Guarded(NamedTuple):
    replay: Replay
    guard: Guard

    def ready(self, tensors: list[Tensor], roots: list[Any]) -> Ready | None:
        replay, guard = self
        captured = guard(roots)
        if captured is None or (replay.guards and replay.is_stale()):
            return None
        return replay, tensors + captured, _nothing


def capture_guarded(
    arguments: Arguments, sharing: Sharing, tensors: list[Tensor], roots: list[Any]
) -> tuple[Guarded | None, Ready]:
    """`roots` are the function, and the objects among its arguments.

    A trace that changed the state which it depends on serves this call alone. So such a function's
    Python runs at each call, as it does without `jit`.
    """
    watch = Watch(roots)
    try:
        replay, captured = capture(roots[0], arguments, sharing, watch.tensors)
    except BaseException as error:
        # The first is followed by another trace, on the other device.
        if isinstance(error, TwoDevicesError) or _kept_tensor(watch.journal):
            watch.journal.undo()
        raise
    if place := _kept_tensor(watch.journal):
        watch.journal.undo()
        raise TypeError(
            f"the function rebinds {place} to a tensor, which jit cannot repeat at later calls: "
            "make the tensor outside and change it in place with +=, out= or copy_from, "
            "or return the new one"
        )
    guard = watch.guard(captured)
    # A guard lets one tensor take another's place, so it does not see the function swap two.
    if guard(roots) is None or watch.journal.has_replaced_tensors():
        return None, (replay, tensors + captured, watch.journal.undo)
    return Guarded(replay, guard), (replay, tensors + captured, _nothing)


def _kept_tensor(journal: Journal) -> str | None:
    """Where the function has left a tensor that has no contents."""
    places = (
        place for place, value in journal.written() if any(map(is_traced, tensors_inside(value)))
    )
    return next(places, None)


def _nothing() -> None:
    pass
