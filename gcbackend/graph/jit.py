"""The public face of the graph: a function that keeps a replay for each signature."""

import functools
import operator
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any, Generic, TypeVar

from gcbackend.graph.arguments import (
    Arguments,
    call_on_copies,
    check_hashable,
    check_written,
    signature_of,
    with_arrays_uploaded,
)
from gcbackend.graph.guarded import Guarded, Ready, capture_guarded
from gcbackend.graph.retracing import Retracing
from gcbackend.graph.sharing import Sharing, for_trace, sharing_of
from gcbackend.graph.trace import TwoDevicesError, version_of
from gcbackend.graph.trees import leaves_of
from gcbackend.runtime.device import Device
from gcbackend.tensors.storage import TRACER
from gcbackend.tensors.tensor import Tensor

_Result = TypeVar("_Result")

# For each function. Those that have gone unused for longest are dropped.
_MOST_SIGNATURES = 256
_MOST_SHARINGS = 16


class _Replays:
    """Those of one signature. A function that writes to its tensors depends on which are one."""

    def __init__(self, signature: tuple[Any, ...]) -> None:
        self.signature, self.is_new = signature, True
        self.lock = threading.Lock()
        self.by_sharing: dict[Sharing, Guarded] = {}


class _Cache:
    """What a function has learnt from its calls."""

    def __init__(self) -> None:
        self.replays = functools.lru_cache(maxsize=_MOST_SIGNATURES)(_Replays)
        # Where its captured tensors are, once arrays have gone elsewhere in vain.
        self.home: Device | None = None
        self.retracing = Retracing()


class Jitted(Generic[_Result]):
    """What `jit` returns. Call it as you would call the function."""

    def __init__(self, fn: Callable[..., _Result]) -> None:
        functools.update_wrapper(self, fn, updated=())
        self._fn, self._cache = fn, _Cache()
        # A method's, by the id of each living instance.
        self._caches: dict[int, _Cache] = {}

    def __call__(self, /, *args: Any, **kwargs: Any) -> _Result:
        if TRACER.get():
            return self._inlined((args, kwargs))
        replay, tensors, _ = self._replay((args, kwargs))
        result: _Result = replay.run(tensors)
        return result

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """A table of the launches for these arguments, with the calls fused into each.

        Nothing is run.
        """
        replay, tensors, undo = self._replay((args, kwargs))
        undo()
        return replay.explain(tensors)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """As a method. Each instance has its own traces, which go when it does."""
        if instance is None:
            return self
        if not hasattr(instance, "__weakref__"):
            return MethodType(self, instance)
        if (cache := self._caches.get(id(instance))) is None:
            cache = self._caches.setdefault(id(instance), _Cache())
            weakref.finalize(instance, self._caches.pop, id(instance), None)
        bound, method = object.__new__(Jitted), MethodType(self._fn, instance)
        vars(bound).update(vars(self), _fn=method, __wrapped__=method, _cache=cache)
        return bound

    def __reduce__(self) -> str | tuple[Any, ...]:
        """As a function is pickled: by name if another process can import it. Traces stay here."""
        name, module = getattr(self, "__qualname__", "?"), sys.modules.get(self.__module__)
        try:
            has_the_name = operator.attrgetter(name)(module) is self
        except AttributeError:
            has_the_name = False
        if has_the_name and self.__module__ != "__main__":
            return name
        if has_the_name:
            # cloudpickle sends a script's function whole, but pickle must still find it by name.
            self._fn.__qualname__ = f"{name}.__wrapped__"
        return jit, (self._fn,)

    def __repr__(self) -> str:
        return f"jit({self._fn!r})"

    def _inlined(self, arguments: Arguments) -> _Result:
        uploaded = with_arrays_uploaded(arguments, self._cache.home)
        if uploaded is arguments:
            return self._fn(*arguments[0], **arguments[1])
        tensors = [leaf for leaf in leaves_of(uploaded) if isinstance(leaf, Tensor)]
        before = list(map(version_of, tensors))
        result: _Result = call_on_copies(self._fn, uploaded)
        written = [n for n, tensor in enumerate(tensors) if version_of(tensor) is not before[n]]
        check_written(arguments, written)
        return result

    def _replay(self, arguments: Arguments) -> Ready:
        tensors: list[Tensor] = []
        roots: list[Any] = [self._fn]
        signature = signature_of(arguments, tensors, roots)
        if signature is None:
            return self._replay_on_arrays(arguments)
        replays = self._cache.replays(signature)
        # Only tracing needs the lock.
        guarded = replays.by_sharing.get(())
        ready = guarded and guarded.ready(tensors, roots)
        replay, given, undo = ready = ready or self._current(replays, (), arguments, tensors, roots)
        if not replay.writes:
            return ready
        if sharing := sharing_of(tensors, given[len(tensors) :], replay.fixed, replay.writes):
            undo()
            return self._current(replays, sharing, arguments, tensors, roots, given)
        return ready

    def _replay_on_arrays(self, arguments: Arguments) -> Ready:
        uploaded = with_arrays_uploaded(arguments, self._cache.home)
        check_hashable(uploaded)
        try:
            replay, _, undo = ready = self._replay(uploaded)
        except TwoDevicesError as error:
            self._cache.home = error.captured
            replay, _, undo = ready = self._replay(
                with_arrays_uploaded(arguments, self._cache.home)
            )
        if replay.writes:
            try:
                check_written(arguments, replay.writes)
            except TypeError:
                undo()
                raise
        return ready

    def _current(
        self,
        replays: _Replays,
        sharing: Sharing,
        arguments: Arguments,
        tensors: list[Tensor],
        roots: list[Any],
        given: Sequence[Tensor] = (),
    ) -> Ready:
        """`sharing` counts among `given`: the tensor arguments, and then captured tensors."""
        known = replays.by_sharing
        with replays.lock:
            if (guarded := known.get(sharing)) and (ready := guarded.ready(tensors, roots)):
                return ready
            known.pop(sharing, None)
            if not sharing:
                self._cache.retracing.note(self._fn, arguments, replays.signature, replays.is_new)
                replays.is_new = False
            shared = for_trace(sharing, given, len(tensors))
            guarded, ready = capture_guarded(arguments, shared, tensors, roots)
            if guarded:
                known[sharing] = guarded
            if len(known) > _MOST_SHARINGS:
                del known[next(filter(None, known))]
            return ready


def jit(fn: Callable[..., _Result]) -> Jitted[_Result]:
    """Trace `fn` once for each signature, fuse its operations, and replay them as one submit.

    A signature is each tensor's device, `info`, strides and valid region, and the other arguments,
    which must be hashable. Arrays among the arguments are uploaded. Each call checks the variables,
    attributes and items that `fn` reads, and traces again if one has changed. `fn` cannot read a
    tensor. It may use `+=` and `out=`, and return a tuple, list or dict. `explain` on the result
    shows what was fused.
    """
    if not callable(fn):
        raise TypeError(f"jit takes a function, got {type(fn).__name__}")
    return Jitted(fn)
