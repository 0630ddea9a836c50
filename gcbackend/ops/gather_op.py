"""The op behind every kind of gather."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from gcbackend.core.box import Axis, Box
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import followed, name_of
from gcbackend.core.numbers import Array, DType, converted_values, stored_zeros
from gcbackend.core.quantization import Quantization, scales_and_zero_points, select_channels
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.quantization import converted
from gcbackend.expr.terms import (
    PAIR,
    Apply,
    Constant,
    Expr,
    Load,
    Table,
    applied,
    element,
    entry,
    pairs,
)
from gcbackend.ops.result_type import ResultType
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.copy.direct import decline_if_slower
from gcbackend.schedules.copy.elements import DEST_CHANNEL, SOURCE_CHANNEL, expr_between
from gcbackend.schedules.copy.error_flag import ERROR_FLAG, plan_error_flag
from gcbackend.schedules.copy.gather import plan_gather
from gcbackend.schedules.copy.indices import Indices
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.op import Op
from gcbackend.schedules.reach import Reach

# The mode for indices that the host has checked.
CHECKED = "checked"

_BYTE = np.dtype(np.uint8)


class ResultAxis(NamedTuple):
    """An axis of the result, and the axes of x and of the indices that it walks along."""

    size: int
    of_x: int | None = None
    of_indices: int | None = None


class GatherOp(Op):
    """Indices select along the `selected` axes of x; with several, by tuples on their last axis.

    In mode "raise" it has a second output, the error flag: a word that a bad index sets.
    """

    def __init__(
        self,
        name: str,
        operands: tuple[TensorInfo, TensorInfo],
        axes: Sequence[ResultAxis],
        selected: range,
        mode: str,
        asked: ResultType,
    ) -> None:
        x, indices = self.inputs = operands
        self.name, self.selected, self._axes, self._mode = name, selected, axes, mode
        self.lengths = x.shape[selected.start : selected.stop]
        if indices.dtype.kind not in "iu":
            raise TypeError(f"indices must be integers, got dtype {indices.dtype}")
        if mode in ("clip", "wrap") and indices.size and 0 in self.lengths:
            raise IndexError(f"mode {mode!r} has nothing to take from the empty axis of {x.shape}")

        shape = tuple(axis.size for axis in axes)
        layout = _carried_layout(x, indices, axes, selected)
        carried = _carried_quantization(x, axes)
        result = asked.result(x, shape, layout)
        if result is None and x.quantization and not carried:
            raise ValueError(
                f"{name} along the quantised axis would mix scales; pass quantization= or "
                "dtype='float32' to gather"
            )
        result = result or TensorInfo(shape, x.dtype, carried, layout)
        self.outputs = (result, ERROR_FLAG) if mode == "raise" else (result,)
        # Where zero is a different stored value in each channel, filling is a conversion too.
        one_zero = not carried or len(set(np.ravel(carried.zero_point))) <= 1
        raw = (result.dtype, result.quantization) == (x.dtype, carried)
        raw = raw and (one_zero or mode in ("clip", "wrap", CHECKED))
        self._converts = not raw
        # Whether evenly spaced indices would select a view of x.
        self.is_sliceable = raw and len(selected) == 1

    @property
    def moved_bytes(self) -> int:
        (x, indices), result = self.inputs, self.outputs[0]
        return result.size * x.dtype.itemsize + result.nbytes + indices.nbytes

    def reach(self, axis: int) -> Reach | None:
        return Reach((self._axes[axis].of_x, self._axes[axis].of_indices))

    def slice_of(self, x: View, first: int, step: int) -> View:
        """What is selected by a line of indices that starts at a position, and steps evenly."""
        stride, indices = x.strides[self.selected.start], self.inputs[1]
        steps = View(x.dtype, indices.shape, (step * stride,) * indices.ndim)
        walked = self._seen(x).shifted(first * stride)
        strides = zip(walked.strides, self._seen(steps, of_x=False).strides, strict=True)
        return walked._replace(strides=tuple(map(sum, strides)))

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (x, given), dest, first = sources, dests[0], len(builder.launches)
        are_tuples_apart = len(self.selected) > 1 and given.view.strides[-1] != given.view.itemsize
        # The source's expression would be applied to the fill too.
        if given.expr or are_tuples_apart or (x.expr and (self._converts or self._mode == "fill")):
            raise DeclinedError
        expr = expr_between(x, dest)
        indices = Indices(given.number, given.view.dtype, self._mode, self._selection(x.view))
        if self._mode == "raise":
            indices = indices._replace(error_flag=dests[1].number)
            indices = plan_error_flag(builder, indices, given.view, is_read=dest.view.size > 0)
        if not dest.view.size:
            return
        box = self._box(x.view, dest.view, given.view)
        if not self._converts:
            indices = indices._replace(fill=_zero_word(self.outputs[0]))
            plan_gather(builder, box, x.number, dest.number, expr, indices)
        elif not builder.tries(partial(self._plan_converting, builder, box, x, dest, indices)):
            self._plan_with_scales_gathered(builder, x, given.view, dest, indices)
        if not all(operand.is_plain for operand in (x, given, dest)):
            staged_bytes = 0 if x.is_plain else x.view.nbytes
            decline_if_slower(builder, first, self.planned(builder.target).plan, staged_bytes)

    def _plan_converting(
        self, builder: PlanBuilder, box: Box, x: Operand, dest: Operand, indices: Indices
    ) -> None:
        """In one pass, or not at all if the scales do not fit a binding."""
        source, result = self.inputs[0], self.outputs[0]
        assert source.quantization is not None
        before = _scales_at(source.quantization, SOURCE_CHANNEL)
        after = _scales_at(result.quantization, DEST_CHANNEL) if result.quantization else None
        expr = applied(dest.expr, converted(element(source.dtype), source, result, before, after))
        # Two more views count the channels, and the indices add theirs to the first.
        channels = Box.of(self._seen(_channels(source)), _channels(result))
        both = zip(box.axes, channels.axes, strict=True)
        axes = tuple(Axis(size, strides + more) for (size, strides), (_, more) in both)
        box = Box(axes, box.offsets + channels.offsets, box.items + channels.items)
        if (axis := source.quantization.axis) is not None and axis in self.selected:
            indices = indices._replace(quantized_axis=self.selected.index(axis))
        plan_gather(builder, box, x.number, dest.number, expr, indices)

    def _plan_with_scales_gathered(
        self, builder: PlanBuilder, x: Operand, given: View, dest: Operand, indices: Indices
    ) -> None:
        """Gather the stored values and their scales apart, and then convert them in a map."""
        source, result = self.inputs[0], self.outputs[0]
        assert source.quantization is not None
        if dest.expr:
            raise DeclinedError

        def gathered(buffer: int, view: View, shape: Sequence[int]) -> Load:
            dense = View.dense(view.dtype, shape)
            temporary, box = builder.temporary(dense.nbytes), self._box(view, dense, given)
            selecting = indices._replace(axes=self._selection(view))
            plan_gather(builder, box, buffer, temporary, None, selecting)
            return Load(temporary, dense.broadcast_to(result.shape))

        scales = _channels(source, PAIR)
        varying = {*self._seen(scales).varying_axes, *self._seen(given, of_x=False).varying_axes}
        shape = [length if axis in varying else 1 for axis, length in enumerate(result.shape)]
        before = gathered(builder.table(_scale_table(source.quantization)).buffer, scales, shape)
        stored = gathered(x.number, x.view, result.shape)
        plan_map(builder, Assignment(dest.load, converted(stored, source, result, before)))

    def _seen(self, view: View, *, of_x: bool = True) -> View:
        """A view of x, or else of the indices, along the result's axes."""
        walked = (axis.of_x if of_x else axis.of_indices for axis in self._axes)
        strides = (0 if n is None or view.shape[n] == 1 else view.strides[n] for n in walked)
        return View(view.dtype, self.outputs[0].shape, tuple(strides), view.offset)

    def _selection(self, x: View) -> tuple[Axis, ...]:
        return tuple(Axis(x.shape[axis], (x.strides[axis],)) for axis in self.selected)

    def _box(self, x: View, dest: View, indices: View) -> Box:
        """It has the destination's shape, and the items of its third view are whole tuples."""
        views = self._seen(x), dest, self._seen(indices, of_x=False)
        box = Box.of(*(view._replace(shape=dest.shape) for view in views))
        return box._replace(items=(*box.items[:2], len(self.selected) * indices.itemsize))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        (x, indices), result, info = inputs, outputs[0], self.outputs[0]
        if self._mode == "raise":
            columns = zip(indices.reshape(-1, len(self.lengths)).T, self.lengths, strict=True)
            outputs[1][...] = not all(positions_of(*pair, "raise")[1].all() for pair in columns)
        if not result.size:
            return
        places: list[Array | int] = [0] * x.ndim
        tuples = indices if len(self.selected) > 1 else indices[..., None]
        tuple_places: list[Array | int] = [0] * (tuples.ndim - 1)
        for axis, walk in zip(self._axes, np.indices(info.shape, sparse=True), strict=True):
            if axis.of_x is not None:
                places[axis.of_x] = walk if x.shape[axis.of_x] > 1 else 0
            if axis.of_indices is not None:
                tuple_places[axis.of_indices] = walk if indices.shape[axis.of_indices] > 1 else 0
        found = np.asarray(True)
        for level, axis_of_x in enumerate(self.selected):
            column = np.asarray(tuples[*tuple_places, level])
            places[axis_of_x], in_range = positions_of(column, x.shape[axis_of_x], self._mode)
            found = found & in_range

        def select(array: Array) -> Array:
            return np.asarray(array[*places])

        result[...] = stored_zeros(info)
        if x.size:
            values = (
                converted_values(x, self.inputs[0], info, select) if self._converts else select(x)
            )
            np.copyto(result, values, where=found)


def positions_of(indices: Array, length: int, mode: str) -> tuple[Array, Array]:
    """In NumPy: the position that each index names, and whether it names one at all."""
    wide = indices.astype(np.uint64 if indices.dtype.kind == "u" else np.int64)
    found = (mode in ("clip", "wrap")) | ((wide >= -length) & (wide < length))
    positions = np.clip(wide, 0, length - 1) if mode == "clip" else wide % max(length, 1)
    return positions.astype(np.intp), found


def _channels(info: TensorInfo, dtype: DType = _BYTE) -> View:
    """Each element's place in a vector that has an entry for each of the tensor's scales."""
    quantized = info.quantization and info.quantization.axis
    strides = (dtype.itemsize * (axis == quantized) for axis in range(info.ndim))
    return View(dtype, info.shape, tuple(strides))


@lru_cache(maxsize=8)
def _scale_table(quantization: Quantization) -> bytes:
    """Each scale and zero point, and then the scale of 0 that makes a missing element real zero."""
    scales, zero_points = scales_and_zero_points(quantization)
    return pairs(scales, zero_points.astype(np.uint32)).tobytes() + bytes(PAIR.itemsize)


def _scales_at(quantization: Quantization, channel: Expr) -> Expr:
    """Any channel past the last has the scale 0."""
    table = _scale_table(quantization)
    count = len(table) // PAIR.itemsize
    index = Apply("min({0}.x, {1}.x)", (channel, Constant.pair(count - 1)), "uint")
    return entry(Table(table, View.dense(PAIR, (count,))), index)


def _zero_word(info: TensorInfo) -> int:
    if info.quantization is None:
        return 0
    zero_point = np.ravel(info.quantization.zero_point)[0]
    return int(np.full(4, zero_point, info.dtype).view(np.uint32)[0])


def _carried_layout(
    x: TensorInfo, indices: TensorInfo, axes: Sequence[ResultAxis], selected: range
) -> str | None:
    """That of x. If x is only a table of values, that of the indices."""
    added = sorted(a.of_indices for a in axes if a.of_x is None and a.of_indices is not None)
    if x.layout and len(added) == len(selected):
        replaced: dict[int | None, int] = dict(zip(added, selected, strict=True))
        return followed(x.layout, [replaced.get(a.of_indices, a.of_x) for a in axes])
    if x.layout and x.ndim > len(selected):
        return followed(x.layout, [axis.of_x for axis in axes])
    layout = indices.layout if len(added) == len(axes) else name_of(indices.layout)
    return followed(layout, [axis.of_indices for axis in axes])


def _carried_quantization(x: TensorInfo, axes: Sequence[ResultAxis]) -> Quantization | None:
    """The quantization of x on the result's axes; None if indices select among its channels."""
    if x.quantization is None or x.quantization.axis is None:
        return x.quantization
    for place, axis in enumerate(axes):
        if axis.of_x == x.quantization.axis:
            broadcast = x.shape[axis.of_x] == 1 != axis.size
            return select_channels(x.quantization, 0 if broadcast else range(axis.size), place)
    return None
