"""Permute."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_integers
from gcbackend.core.indexing import as_permutation, permuted, permuted_region
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.regions import ValidRegion
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Load
from gcbackend.ops.examples import COLOUR, GREY, ODD, WIDTHS, example
from gcbackend.ops.result_type import check_same_quantization
from gcbackend.schedules.op import Elementwise, cached
from gcbackend.schedules.reach import Reach
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.tensor import Tensor


def permute(
    x: ArrayLike, axes: Sequence[int] | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`numpy.transpose`, made contiguous. The layout and the quantised axis follow their axes."""
    (x,) = as_tensors(x, out=out)
    op = permute_op(x.info, as_axes(axes))
    if out is not None:
        check_same_quantization(out.info, op.outputs[0], "out")
    return apply(op, x, out=out)


def as_axes(axes: Any) -> tuple[int, ...] | None:
    return None if axes is None else as_integers(axes, "axes")


class _PermuteOp(Elementwise):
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


permute_op = cached(_PermuteOp)

EXAMPLES = (
    example(permute, "", f"{WIDTHS} float64", GREY),
    example(permute, "odd", WIDTHS, ODD),
    example(permute, "planes", WIDTHS, COLOUR, axes=(0, 3, 1, 2)),
    example(permute, "rows", "float32", (64, 12, 64), axes=(1, 0, 2)),
)
