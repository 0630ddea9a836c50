"""The operation behind every kind of gather."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.box import Axis, Box
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import followed, name_of
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import Array, stored_values
from gcbackend.core.plan import Plan
from gcbackend.core.quantization import Quantization, select_channels
from gcbackend.core.target import Target
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.alarm import ALARM, plan_alarm
from gcbackend.schedules.copy.conversion import Conversion, Request
from gcbackend.schedules.copy.direct import unless_slower
from gcbackend.schedules.copy.gather_plan import plan_gather
from gcbackend.schedules.copy.indices import CHECKED, Lookup, as_progression, positions_of
from gcbackend.schedules.copy.transform import Transform
from gcbackend.schedules.legacy import Copy, Port
from gcbackend.schedules.legacy_op import LegacyOp
from gcbackend.schedules.reach import Reach


class ResultAxis(NamedTuple):
    """An axis of the result, and the axes of x and of the indices that it walks along."""

    size: int
    of_x: int | None = None
    of_indices: int | None = None


class Gather(LegacyOp):
    """Indices select along the `selected` axes of x; with several, by tuples on their last axis.

    In mode "raise" it has a second output, the alarm: a word that a bad index sets.
    """

    def __init__(
        self,
        name: str,
        operands: tuple[TensorInfo, TensorInfo],
        axes: Sequence[ResultAxis],
        selected: range,
        mode: str,
        request: Request,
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
        result = request.result(x, shape, layout)
        if result is None and x.quantization and not carried:
            raise ValueError(
                f"{name} along the quantised axis would mix scales; pass quantization= or "
                "dtype='float32' to gather"
            )
        result = result or TensorInfo(shape, x.dtype, carried, layout)
        self.outputs = (result, ALARM) if mode == "raise" else (result,)
        # Where zero is a different stored value in each channel, filling is a conversion too.
        one_zero = not carried or len(set(np.ravel(carried.zero_point))) <= 1
        raw = (result.dtype, result.quantization) == (x.dtype, carried)
        raw = raw and (one_zero or mode in ("clip", "wrap", CHECKED))
        self._conversion = None if raw else Conversion(x, result)

    @property
    def moved_bytes(self) -> int:
        (x, indices), result = self.inputs, self.outputs[0]
        return result.size * x.dtype.itemsize + result.nbytes + indices.nbytes

    def reach(self, axis: int) -> Reach | None:
        return Reach((self._axes[axis].of_x, self._axes[axis].of_indices))

    def legacy_plan(self, limits: Limits) -> Plan:
        return self._plan(Port.plain(self.inputs[0]), Port.plain(self.outputs[0]), limits)

    def fused_plan(
        self, sources: Sequence[Port], dests: Sequence[Port], limits: Limits
    ) -> Plan | None:
        (x, indices), result = self.inputs, self.outputs[0]
        (source, of_indices), dest = sources, dests[0]
        # Scales are found by address, and load steps would be applied to the fill too.
        by_address = self._conversion and self._conversion.is_per_axis
        if (
            of_indices != Port.plain(indices)
            or any(port.steps and port.steps.axis is not None for port in (source, dest))
            or any(source.strides[axis] < 0 for axis in self.selected)
            or (source.steps and (self._conversion or self._mode == "fill"))
            or (by_address and source != Port.plain(x))
            or (by_address and result.quantization and dest != Port.plain(result))
        ):
            return None
        return unless_slower(self._plan(source, dest, limits), self.cached_plan(limits))

    def _plan(self, source: Port, dest: Port, limits: Limits) -> Plan:
        (x, indices), result = self.inputs, self.outputs[0]
        of_indices = Port.plain(indices)
        axes = tuple(
            Axis(size, (_stride(x, source, of_x), step, _stride(indices, of_indices, of_index)))
            for (size, of_x, of_index), step in zip(self._axes, dest.strides, strict=True)
        )
        tuple_bytes = len(self.selected) * indices.dtype.itemsize
        items = source.dtype.itemsize, dest.dtype.itemsize, tuple_bytes
        box = Box(axes, (source.offset, dest.offset, 0), items)
        selected = tuple(Axis(x.shape[axis], (source.strides[axis],)) for axis in self.selected)
        lookup = Lookup(1, indices.dtype, self._mode, selected, _zero_word(result))
        builder = PlanBuilder(2 + len(self.outputs), Target(limits))
        if self._mode == "raise":
            count, lookup = indices.size // len(selected), lookup._replace(alarm=3)
            lookup = plan_alarm(builder, lookup, count, is_read=result.size > 0)
        if result.size:
            transform = Transform.between(source, dest, self._conversion)
            plan_gather(builder, box, 0, 2, lookup, transform)
        return builder.finish()

    def copies(self, known: Sequence[Array | None]) -> Sequence[Copy] | None:
        """Indices that step evenly, such as a swap of red and blue, select a slice."""
        (x, _), result, indices = self.inputs, self.outputs[0], known[1]
        if indices is None or self._conversion or len(self.outputs) > 1 or len(self.selected) > 1:
            return None
        line = as_progression(indices, self.lengths[0], self._mode)
        if line is None:
            return None
        (first, steps), source = line, Port.plain(x)
        stride = _stride(x, source, self.selected[0])
        axes = []
        for axis, dest in zip(self._axes, Port.plain(result).strides, strict=True):
            selected = 0 if axis.of_indices is None else steps[axis.of_indices] * stride
            axes.append(Axis(axis.size, (_stride(x, source, axis.of_x) + selected, dest)))
        return [Copy(0, 0, Box(tuple(axes), (first * stride, 0), (x.dtype.itemsize,) * 2))]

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

        zero = stored_values(np.zeros((1,) * info.ndim), info) if info.quantization else None
        result[...] = np.zeros((), result.dtype) if zero is None else zero
        if x.size:
            values = self._conversion.reference(x, select) if self._conversion else select(x)
            np.copyto(result, values, where=found)


def _stride(info: TensorInfo, port: Port, axis: int | None) -> int:
    return 0 if axis is None or info.shape[axis] == 1 else port.strides[axis]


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
