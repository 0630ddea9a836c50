"""Permute."""

from collections.abc import Sequence
from typing import Any

from gcbackend.core.arguments import as_integers
from gcbackend.core.indexing import as_permutation, permuted, permuted_region
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.regions import ValidRegion
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Load
from gcbackend.schedules.op import Elementwise, cached
from gcbackend.schedules.reach import Reach


class _Permute(Elementwise):
    name = "permute"

    def __init__(self, x: TensorInfo, axes: tuple[int, ...] | None) -> None:
        self._axes = as_permutation(axes, x.ndim)
        self.inputs, self.outputs = (x,), (permuted(x, self._axes),)

    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment]:
        (source,), (dest,) = sources, dests
        return [Assignment(dest.load, Load(source.buffer, source.view.permuted(self._axes)))]

    def reach(self, axis: int) -> Reach | None:
        return Reach((self._axes[axis],))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        outputs[0][...] = inputs[0].transpose(self._axes)

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        return regions[0] and permuted_region(regions[0], self._axes)


permute = cached(_Permute)


def as_axes(axes: Any) -> tuple[int, ...] | None:
    return None if axes is None else as_integers(axes, "axes")
