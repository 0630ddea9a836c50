"""The form that every operator takes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache, wraps
from typing import Any, ParamSpec, TypeVar

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.regions import ValidRegion
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand, Widths
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.planning import Planned, plan_any
from gcbackend.schedules.reach import Reach

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# One for each place within the largest alignment that a device may ask for.
MOST_PLANS = 256


class Op(ABC):
    """An operator applied to descriptions. Constructing one validates; it holds no tensors."""

    # As the user called it.
    name: str
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    # True if some elements of the outputs are left as they were.
    partial = False
    # True if a source's expression may load any views, tables and 64-bit elements.
    takes_any_expr = False
    # True if it may load any views, even in a shape that cuts the source's axes finer.
    takes_any_loads = False
    # True if a destination's expression may load any views of its shape, such as a residual.
    takes_any_stores = False
    # True if a destination may have a `Margin`.
    takes_margins = False
    # Set if all that the op does is to put so much of its second input around its first.
    margin_widths: Widths | None = None
    _plans: Mapping[Hashable, Planned] = {}

    @abstractmethod
    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        """Add the launches, or raise `DeclinedError` if an operand is not plain and will not do.

        There is an operand for each input and output. Some output has elements.
        """

    @abstractmethod
    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """Write the same result with NumPy. The outputs are contiguous."""

    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment] | None:
        """All that the op does, if it is elementwise. The operands have no expressions."""
        return None

    def as_load(self, sources: Sequence[Operand], dests: Sequence[Operand]) -> Assignment | None:
        """The same for an op whose own plan beats a map, so that only another op's load takes it.

        Its shape may cut the result's axes finer, as (H/2, 2, W/2, 2, 3) does (H, W, 3).
        """
        return None

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        """The outputs' valid region, from the inputs'. None stands for a whole tensor."""
        return None

    def reach(self, axis: int) -> Reach | None:
        """What elements read along an output axis. None if that is far, or varies with position."""
        return None

    @property
    def settings(self) -> Hashable:
        """The arguments that decide the values, in a form that is the same for any shape."""
        return None

    @property
    def moved_bytes(self) -> int:
        """What a profile counts: the bytes read and written."""
        return sum(info.nbytes for info in (*self.inputs, *self.outputs))

    def planned(self, *arguments: Any) -> Planned:
        """`plan_any` for this op, which remembers its results."""
        # An lru_cache for each op would be slow to make, and a cycle for the garbage collector.
        if (found := self._plans.get(arguments)) is None:
            self.remember(arguments, found := plan_any(self, *arguments))
        return found

    def remember(self, arguments: Hashable, planned: Planned) -> None:
        """Make this what `planned` gives for these arguments."""
        kept = self._plans if len(self._plans) < MOST_PLANS else {}
        vars(self)["_plans"] = {**kept, arguments: planned}


class Elementwise(Op):
    """An op that is no more than its assignments."""

    @abstractmethod
    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment]: ...

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        plan_assignments(builder, self, sources, dests)


def plan_assignments(
    builder: PlanBuilder, op: Op, sources: Sequence[Operand], dests: Sequence[Operand]
) -> None:
    """Plan an elementwise op as a map for each of its assignments."""
    # `jit` joins maps to each other directly, so it only offers those that did not fit.
    if any(operand.expr for operand in (*sources, *dests)):
        raise DeclinedError
    for assignment in op.assignments(sources, dests) or ():
        plan_map(builder, assignment)


def cached(build: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Remember recent ops by their hashable arguments, and so their plans too."""
    recall: Callable[..., _Result] = lru_cache(maxsize=256, typed=True)(build)

    @wraps(build)
    def recall_or_refuse(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return recall(*args, **kwargs)
        except TypeError as error:
            if "unhashable" not in str(error):
                raise
        # The op's own checks say which option is wrong, and what is allowed.
        return build(*args, **kwargs)

    return recall_or_refuse
