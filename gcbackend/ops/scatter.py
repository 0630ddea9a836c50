"""The ops behind assigning to the elements that arrays of indices select."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.expr.operand import Operand
from gcbackend.ops.examples import GREY, Example
from gcbackend.ops.gather_op import positions_of
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.copy.error_flag import ERROR_FLAG
from gcbackend.schedules.copy.scatter import (
    NOWHERE,
    POSITION,
    plan_positions,
    plan_scatter,
    plan_without_repeats,
)
from gcbackend.schedules.op import Op, cached
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.tensor import Tensor


@cached
class Positions(Op):
    """From indices on axes of these lengths to positions. With several, the last axis has tuples.

    If it `raises`, its second output is an error flag. If `distinct`, no position is given twice.
    """

    name = "index"

    def __init__(
        self, indices: TensorInfo, lengths: tuple[int, ...], raises: bool, distinct: bool
    ) -> None:
        if (size := math.prod(lengths)) > NOWHERE:
            raise ValueError(f"indices can choose among at most {NOWHERE:,} places, got {size:,}")
        positions = TensorInfo(indices.shape[:-1] if len(lengths) > 1 else indices.shape, POSITION)
        self.inputs, self.outputs = (indices,), (positions, *[ERROR_FLAG] * raises)
        self._lengths, self._drops = lengths, distinct and positions.size > 1 and size > 0

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (indices,), (dest, *flag) = sources, dests
        if indices.expr or not indices.view.is_dense or not dest.is_plain:
            raise DeclinedError
        word = flag[0].number if flag else None
        plan_positions(builder, indices, self._lengths, dest.number, word)
        if self._drops:
            plan_without_repeats(builder, dest, math.prod(self._lengths))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        positions, found = np.zeros(outputs[0].size, np.int64), np.ones(outputs[0].size, bool)
        columns = inputs[0].reshape(-1, len(self._lengths)).T
        for column, length in zip(columns, self._lengths, strict=True):
            places, in_range = positions_of(column, length, "raise")
            positions, found = positions * length + places, found & in_range
        positions[~found] = NOWHERE
        if self._drops:
            _, lasts = np.unique(positions[::-1], return_index=True)
            positions[::-1][np.delete(np.arange(positions.size), lasts)] = NOWHERE
        outputs[0][...] = positions.reshape(outputs[0].shape)
        for flag in outputs[1:]:
            flag[...] = not found.all()


@cached
class Scatter(Op):
    """Writes values, which broadcast to the result of a gather, to where that would read.

    The positions count through the `selected` axes of the destination, and theirs replace those.
    """

    name, partial = "assign", True

    def __init__(
        self, values: TensorInfo, positions: TensorInfo, dest: TensorInfo, selected: range
    ) -> None:
        self.inputs, self.outputs, self._selected = (values, positions), (dest,), selected
        self._before, self._after = dest.shape[: selected.start], dest.shape[selected.stop :]
        self._shape = (*self._before, *positions.shape, *self._after)

    @property
    def moved_bytes(self) -> int:
        written = math.prod(self._shape) * self.outputs[0].dtype.itemsize
        return written + sum(info.nbytes for info in self.inputs)

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (values, positions), (dest,) = sources, dests
        if values.expr or positions.expr or dest.expr:
            raise DeclinedError
        if 0 in self._shape:
            return
        first, stop, view = self._selected.start, self._selected.stop, dest.view
        selected = view._replace(shape=view.shape[first:stop], strides=view.strides[first:stop])
        strides = *view.strides[:first], *[0] * len(positions.view.shape), *view.strides[stop:]
        repeated = positions.view.at(
            [*map(range, positions.view.shape), *[None] * len(self._after)]
        )
        plan_scatter(
            builder,
            dest._replace(view=view._replace(shape=self._shape, strides=strides)),
            values._replace(view=values.view.broadcast_to(self._shape)),
            positions._replace(view=repeated.broadcast_to(self._shape)),
            selected,
        )

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if 0 in self._shape:
            return
        values, positions = inputs
        values = values.reshape(values.shape[max(values.ndim - len(self._shape), 0) :])
        before, after = math.prod(self._before), math.prod(self._after)
        values = np.broadcast_to(values, self._shape).reshape(before, -1, after)
        found = (positions := positions.astype(POSITION).ravel()) != NOWHERE
        outputs[0].reshape(before, -1, after)[:, positions[found]] = values[:, found]


def _index(indices: ArrayLike) -> Tensor:
    (indices,) = as_tensors(indices)
    return apply(Positions(indices.info, GREY[:1], False, True), indices)


def _assign(values: ArrayLike, positions: ArrayLike) -> Tensor:
    values, positions = as_tensors(values, positions)
    op = Scatter(values.info, positions.info, TensorInfo(GREY, values.dtype), range(1))
    return apply(op, values, positions)


# The two steps of `t[indices] = rows`.
EXAMPLES = [
    Example("index", _index, "int32", ((100,),)),
    Example("assign", _assign, "uint8", ((100, GREY[1]), TensorInfo(100, POSITION))),
]
