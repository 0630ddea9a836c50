"""Finds a smaller plan when a driver refuses a shader, and remembers what it refused."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from gcbackend.core.errors import RefusedShaderError
from gcbackend.core.plan import Plan, Variant
from gcbackend.core.target import Target
from gcbackend.core.tuning import LEAST, ROWS
from gcbackend.runtime.pool import Memory

if TYPE_CHECKING:
    from gcbackend.runtime.backend import Backend

_Variant = TypeVar("_Variant")

_MOST_REFUSALS = 256


class Refusals(dict[frozenset[Variant], tuple[str, str | None]]):
    """A driver's message and file, by the shaders of which it refused one.

    An error is not kept, since its traceback would keep tensors alive.
    """

    def note(self, plan: Plan, error: RefusedShaderError) -> None:
        shaders = _shaders(plan)
        named = frozenset(shader for shader in shaders if shader.path == error.file)
        self[named or shaders] = error.message, error.file

    def check(self, plan: Plan) -> None:
        """Raise what the driver would, with no compile."""
        shaders = _shaders(plan) if self else frozenset()
        for suspects, reason in self.items():
            if suspects <= shaders:
                raise RefusedShaderError(*reason)


def smaller_variant(
    backend: "Backend",
    target: Target,
    refused: Plan,
    error: RefusedShaderError,
    starts: Sequence[int],
    make: Callable[[Target], tuple[_Variant, Plan, Sequence[Memory]]],
) -> _Variant | None:
    """The first that the driver builds, if any. `make` gives one, with its plan and buffers."""
    refusals = Refusals()
    refusals.note(refused, error)
    for smaller in _smaller_targets(target):
        variant, plan, buffers = make(smaller)
        try:
            refusals.check(plan)
            backend.prepare(plan, buffers, starts)
        except RefusedShaderError as again:
            refusals.note(plan, again)
        else:
            # Only now: a driver that refuses everything may be short of memory for a while.
            known = [*backend.refusals.items(), *refusals.items()]
            backend.refusals = Refusals(known[-_MOST_REFUSALS:])
            return variant
    return None


@lru_cache(maxsize=16)
def _smaller_targets(target: Target) -> list[Target]:
    return [replace(target, tuning=tuning) for tuning in (ROWS["generic"], LEAST)]


def _shaders(plan: Plan) -> frozenset[Variant]:
    return frozenset(launch.shader for launch in plan.launches if launch.groups)
