"""Split and unstack."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

from gcbackend.core.arguments import as_array, as_axis, as_integer, as_integers
from gcbackend.core.indexing import key_along, numpy_key
from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import Array
from gcbackend.core.plan import Plan
from gcbackend.core.target import Target
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.parts import Part, Whole, plan_parts, whole_transform
from gcbackend.schedules.copy.transform import PLAIN, Transform
from gcbackend.schedules.legacy import Copy, Port, View
from gcbackend.schedules.legacy_op import LegacyOp
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach

# Each part is a tensor with memory of its own.
MOST_PARTS = 1 << 20


class _Split(LegacyOp):
    def __init__(self, name: str, x: TensorInfo, axis: int, cuts: Iterable[int | range]) -> None:
        self.name, self._axis = name, axis
        self._keys = [key_along(x.shape, axis, cut) for cut in cuts]
        self._views = [View.of(x, key) for key in self._keys]
        self.inputs, self.outputs = (x,), tuple(view.info for view in self._views)

    def reach(self, axis: int) -> Reach | None:
        if self.outputs[0].ndim < self.inputs[0].ndim:
            return Reach((axis + (axis >= self._axis),))
        return None if axis == self._axis else Reach((axis,))

    def legacy_plan(self, limits: Limits) -> Plan:
        return self._plan(PLAIN, limits)

    def fused_plan(
        self, sources: Sequence[Port], dests: Sequence[Port], limits: Limits
    ) -> Plan | None:
        transform = whole_transform(self.inputs[0], sources[0], self.outputs, dests)
        return transform and self._plan(transform, limits)

    def _plan(self, transform: Transform, limits: Limits) -> Plan:
        (x,) = self.inputs
        builder = PlanBuilder(1 + len(self.outputs), Target(limits))
        rows = math.prod(x.shape[: self._axis])
        parts = [
            Part(operand, view.offset, view.info.nbytes // rows)
            for operand, view in enumerate(self._views, 1)
        ]
        plan_parts(
            builder, Whole(0, rows, x.nbytes // rows, is_source=True, transform=transform), parts
        )
        return builder.finish()

    def copies(self, known: Sequence[Array | None]) -> Sequence[Copy] | None:
        views = enumerate(self._views)
        return [Copy(0, number, view.copied_to(View.whole(view.info))) for number, view in views]

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        for output, key in zip(outputs, self._keys, strict=True):
            output[...] = inputs[0][numpy_key(key)]


@cached
def split(x: TensorInfo, sizes: int | tuple[int, ...], axis: int) -> Op:
    axis = as_axis(axis, x.ndim)
    ends = [0, *itertools.accumulate(part_lengths(sizes, x.shape[axis]))]
    return _Split("split", x, axis, itertools.starmap(range, itertools.pairwise(ends)))


@cached
def unstack(x: TensorInfo, axis: int) -> Op:
    axis = as_axis(axis, x.ndim)
    check_part_count(x.shape[axis])
    return _Split("unstack", x, axis, range(x.shape[axis]))


def as_sizes(sizes: Any) -> int | tuple[int, ...]:
    """A count, or lengths. A tensor of them is read."""
    sizes = as_array(sizes, "sizes") if hasattr(sizes, "__array__") else sizes
    if isinstance(sizes, Iterable) and getattr(sizes, "ndim", None) != 0:
        return as_integers(sizes, "sizes")
    return as_integer(sizes, "sizes")


def part_lengths(sizes: int | tuple[int, ...], length: int) -> tuple[int, ...]:
    """The parts' lengths, from a count of equal parts or from lengths with at most one -1."""
    if isinstance(sizes, int):
        if sizes < 1 or length % sizes:
            raise ValueError(
                f"an axis of length {length} cannot be split into {sizes} equal parts; "
                "give the parts' lengths"
            )
        check_part_count(sizes)
        return (length // sizes,) * sizes
    check_part_count(len(sizes))
    if not sizes or min(sizes) < -1 or sizes.count(-1) > 1:
        raise ValueError(f"sizes must be one or more lengths, with at most one -1; got {sizes}")
    rest = length - sum(size for size in sizes if size != -1)
    if rest < 0 or (rest and -1 not in sizes):
        raise ValueError(
            f"sizes {sizes} must add up to the axis's length, {length}: "
            "they are the parts' lengths, not cut points"
        )
    return tuple(rest if size == -1 else size for size in sizes)


def check_part_count(count: int) -> None:
    if count > MOST_PARTS:
        raise ValueError(f"a tensor can have at most {MOST_PARTS} parts, not {count}")
