"""Split and unstack."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_array, as_axis, as_integer, as_integers
from gcbackend.core.indexing import indexed, key_along, numpy_key
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Load
from gcbackend.ops.examples import COLOUR, ODD, USUAL, example
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.parts import plan_parts
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.tensors.calls import apply_many, as_tensors
from gcbackend.tensors.tensor import Tensor

# Each part is a tensor with memory of its own.
MOST_PARTS = 1 << 20


def split(x: ArrayLike, sizes: int | ArrayLike, axis: int = 0) -> list[Tensor]:
    """Cut along `axis` into a number of equal parts, or into parts of the given lengths.

    Lengths may be zero, and one may be -1 to take the rest. They are not NumPy's cut points.
    """
    (x,) = as_tensors(x)
    return apply_many(split_op(x.info, as_sizes(sizes), as_integer(axis, "axis")), x)


def unstack(x: ArrayLike, axis: int = 0) -> list[Tensor]:
    """One tensor for each position along `axis`, without that axis."""
    (x,) = as_tensors(x)
    return apply_many(_unstack_op(x.info, as_integer(axis, "axis")), x)


class _Split(Op):
    """A cut that is one position drops the axis."""

    def __init__(self, name: str, x: TensorInfo, axis: int, cuts: Iterable[int | range]) -> None:
        self.name, self._axis = name, axis
        self._keys = [key_along(x.shape, axis, cut) for cut in cuts]
        self.inputs, self.outputs = (x,), tuple(indexed(x, key) for key in self._keys)

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        parts = []
        for dest, key in zip(dests, self._keys, strict=True):
            cut, view = key[self._axis], dest.view
            if not isinstance(cut, range):
                assert cut is not None
                cut, view = range(cut, cut + 1), view.at(key_along(view.shape, self._axis, None))
            parts.append((dest._replace(view=view), cut))
        plan_parts(builder, sources[0], self._axis, parts, splits=True)

    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment]:
        (x,), pairs = sources, zip(dests, self._keys, strict=True)
        return [Assignment(dest.load, Load(x.buffer, x.view.at(key))) for dest, key in pairs]

    def reach(self, axis: int) -> Reach | None:
        if self.outputs[0].ndim < self.inputs[0].ndim:
            return Reach((axis + (axis >= self._axis),))
        return None if axis == self._axis else Reach((axis,))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        for output, key in zip(outputs, self._keys, strict=True):
            output[...] = inputs[0][numpy_key(key)]


@cached
def split_op(x: TensorInfo, sizes: int | tuple[int, ...], axis: int) -> Op:
    axis = as_axis(axis, x.ndim)
    ends = [0, *itertools.accumulate(part_lengths(sizes, x.shape[axis]))]
    return _Split("split", x, axis, itertools.starmap(range, itertools.pairwise(ends)))


@cached
def _unstack_op(x: TensorInfo, axis: int) -> Op:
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


EXAMPLES = (
    example(split, "", USUAL, ODD, sizes=(100, -1), axis=1),
    example(unstack, "", USUAL, COLOUR, axis=-1),
)
