"""The form that every operator takes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, lru_cache
from typing import Any, ParamSpec, TypeVar, cast

from numpy.typing import NDArray

from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import Limits
from gcbackend.core.plan import Plan
from gcbackend.core.regions import ValidRegion
from gcbackend.schedules.fusion import Copy, Port, Steps
from gcbackend.schedules.reach import Reach

Array = NDArray[Any]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Op(ABC):
    """An operator applied to descriptions. Constructing one validates; it holds no tensors."""

    # As the user called it.
    name: str
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    # True if some elements of the outputs are left as they were.
    partial = False

    @abstractmethod
    def plan(self, limits: Limits) -> Plan:
        """The launches for a device with these limits. Some output has elements."""

    @abstractmethod
    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """Write the same result into `outputs`, with NumPy."""

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        """The outputs' valid region, from the inputs'. None stands for a whole tensor."""
        return None

    @property
    def moved_bytes(self) -> int:
        """What a profile counts: the bytes read and written."""
        return sum(info.nbytes for info in (*self.inputs, *self.outputs))

    def reach(self, axis: int) -> Reach | None:
        """What elements read along an output axis. None if that is far, or varies with position."""
        return None

    @property
    def settings(self) -> Hashable:
        """The arguments that decide the values, in a form that is the same for any shape."""
        return None

    # The rest is what `jit` asks, and None declines. See fusion.py.

    def copies(self, known: Sequence[Array | None]) -> Sequence[Copy] | None:
        """The strided copies that are all this does. `known` has the small, constant inputs."""
        return None

    def steps(self) -> Steps | None:
        """The operation as steps, if each result follows from the one input's element alone."""
        return None

    def fused_plan(
        self, sources: Sequence[Port], dests: Sequence[Port], limits: Limits
    ) -> Plan | None:
        """`plan`, but with each input and output behind a port. A partial output's is plain."""
        return None

    @cached_property
    def cached_plan(self) -> Callable[[Limits], Plan]:
        return lru_cache(maxsize=8)(self.plan)


def cached(build: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Remember recent operations by their hashable arguments, and so their plans too."""
    return cast(Callable[_Arguments, _Result], lru_cache(maxsize=256, typed=True)(build))
