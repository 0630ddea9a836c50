"""A device as users see it, and the description of one that can be opened."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Self

from gcbackend.core.limits import Limits
from gcbackend.core.target import Target
from gcbackend.core.tuning import Tuning
from gcbackend.runtime.backend import Backend, Stats
from gcbackend.runtime.drivers import Driver


class Rank(IntEnum):
    """Kinds of processor, the most wanted first."""

    DISCRETE = 0
    GPU = 1
    SOFTWARE = 2
    HOST = 3


@dataclass(frozen=True, eq=False)
class Adapter:
    """Something that `device(spec)` can open. `version` is its API's and its driver's."""

    spec: str
    kind: str
    name: str
    version: str = field(repr=False)
    limits: Limits = field(repr=False)
    _rank: Rank = field(repr=False)
    _open: Callable[[Limits], Backend] = field(repr=False)
    _driver: Driver = field(default_factory=Driver, repr=False)


class Device:
    """Where tensors live and operations run. `with device:` makes it the default."""

    __slots__ = ("__weakref__", "_adapter", "_backend", "_target")

    def __init__(self, adapter: Adapter, limits: Limits, tuning: Tuning) -> None:
        self._adapter = adapter
        self._backend = adapter._open(limits)
        self._target = Target(limits, self._backend.traits, tuning)

    @property
    def kind(self) -> str:
        """`"vulkan"`, `"gles"` or `"reference"`."""
        return self._adapter.kind

    @property
    def name(self) -> str:
        return self._adapter.name

    @property
    def spec(self) -> str:
        """The string that `device` takes for this adapter."""
        return self._adapter.spec

    @property
    def limits(self) -> Limits:
        return self._backend.limits

    def synchronize(self) -> None:
        """Wait for all work queued so far."""
        self._backend.synchronize()

    def stats(self) -> Stats:
        """A snapshot of the counters."""
        return self._backend.stats()

    def __enter__(self) -> Self:
        ENTERED.set((*ENTERED.get(), self))
        return self

    def __exit__(self, *error: object) -> None:
        ENTERED.set(ENTERED.get()[:-1])

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __repr__(self) -> str:
        lowered = "" if self.limits == self._adapter.limits else ", lowered limits"
        return f"<Device {self.spec}, {self.name}{lowered}>"


# The devices of the open `with` blocks in this thread or task, innermost last.
ENTERED: ContextVar[tuple[Device, ...]] = ContextVar("entered", default=())
