"""Sorting along an axis, and the largest or smallest elements along it."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from gcbackend.core.arguments import as_axis, as_integer
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.expr.operand import Operand
from gcbackend.ops.examples import example
from gcbackend.ops.result_type import check_same_quantization
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.sort.lines import INDEX
from gcbackend.schedules.sort.planning import plan_sort
from gcbackend.tensors.calls import apply, apply_many, as_computable
from gcbackend.tensors.tensor import Tensor

_LONGEST_AXIS = np.iinfo(INDEX).max


def sort(
    x: Any,
    /,
    *,
    axis: int = -1,
    descending: bool = False,
    stable: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """The elements in order along an axis, with their bits unchanged.

    NaN is the largest value and the two zeros tie. Ties keep their order, whatever `stable` says.
    """
    x = as_computable(x, out)
    op = Order("sort", x.info, as_axis(axis, x.ndim), bool(descending))
    if out is not None:
        check_same_quantization(out.info, x.info, "out")
    return apply(op, x, out=out)


def argsort(
    x: Any,
    /,
    *,
    axis: int = -1,
    descending: bool = False,
    stable: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """The int32 positions along an axis from which `sort` takes its elements."""
    x = as_computable(x, out)
    return apply(Order("argsort", x.info, as_axis(axis, x.ndim), bool(descending)), x, out=out)


def top_k(x: Any, k: int, *, axis: int = -1, largest: bool = True) -> tuple[Tensor, Tensor]:
    """The `k` largest or smallest elements along an axis, best first, and their int32 positions.

    NaN is the largest value. Of equal elements, the one with the lower position comes first.
    """
    x = as_computable(x)
    op = Order("top_k", x.info, as_axis(axis, x.ndim), bool(largest), as_integer(k, "k"))
    values, indices = apply_many(op, x)
    return values, indices


@cached
class Order(Op):
    """`axis` counts from the front. Only the first `k` of each sorted line are given."""

    def __init__(
        self, name: str, x: TensorInfo, axis: int, descending: bool, k: int | None = None
    ) -> None:
        _check_ordered(name, x, axis)
        length = x.shape[axis]
        if k is not None and not 0 <= k <= length:
            raise ValueError(
                f"k is {k}, but axis {axis} of shape {x.shape} has length {length}: "
                f"use 0 to {length}"
            )
        shape = (*x.shape[:axis], length if k is None else k, *x.shape[axis + 1 :])
        values = TensorInfo(shape, x.dtype, x.quantization, x.layout)
        indices = TensorInfo(shape, INDEX, layout=x.layout)
        self.name, self.inputs = name, (x,)
        self._gives_values, self._gives_indices = name != "argsort", name != "sort"
        self.outputs = (values,) * self._gives_values + (indices,) * self._gives_indices
        self._axis, self._descending, self._k = axis, descending, k

    @property
    def settings(self) -> Hashable:
        return self._axis, self._descending, self._k

    def reach(self, axis: int) -> Reach | None:
        return None if axis == self._axis else Reach((axis,))

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        values = dests[0] if self._gives_values else None
        indices = dests[-1] if self._gives_indices else None
        plan_sort(builder, sources[0], values, indices, self._axis, self._descending)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        x, *results = (np.moveaxis(each, self._axis, -1) for each in (*inputs, *outputs))
        if self._descending:
            # Reversing twice keeps ties in their order.
            order = x.shape[-1] - 1 - np.argsort(x[..., ::-1], kind="stable")[..., ::-1]
        else:
            order = np.argsort(x, kind="stable")
        order = order[..., : self._k]
        if self._gives_values:
            results[0][...] = np.take_along_axis(x, order, -1)
        if self._gives_indices:
            results[-1][...] = order


def _check_ordered(name: str, x: TensorInfo, axis: int) -> None:
    if x.dtype.kind not in "biu" and x.dtype not in (np.float16, np.float32):
        raise TypeError(
            f"x has dtype {x.dtype}, but {name} takes bool, integers, float16 and float32: "
            "cast it to float32"
        )
    # Under one scale, which is positive, stored values are in the order of the real ones.
    if x.quantization and x.quantization.axis == axis:
        raise ValueError(
            f"x is quantised along axis {axis}, but {name} needs one scale for all that it "
            "compares: dequantize it first"
        )
    if x.shape[axis] > _LONGEST_AXIS:
        raise ValueError(
            f"axis {axis} has length {x.shape[axis]:,}, but {name} takes at most "
            f"{_LONGEST_AXIS:,}, since positions are int32"
        )


EXAMPLES = [
    example(sort, "", "uint8", (4096, 9)),
    example(argsort, "long", "float32", (1 << 20,)),
    example(top_k, "", "float32", (64, 32000), k=50),
]
