"""The moves that are a single strided copy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gcbackend.core.arguments import as_axis, as_integers
from gcbackend.core.indexing import Key, View, numpy_key, whole_axes
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import check_same_axes, followed
from gcbackend.core.limits import Limits
from gcbackend.core.plan import Plan
from gcbackend.core.quantization import on_axis
from gcbackend.core.regions import ValidRegion
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.conversion import Conversion
from gcbackend.schedules.copy.copying import plan_copy
from gcbackend.schedules.copy.transform import Transform
from gcbackend.schedules.fusion import Copy
from gcbackend.schedules.op import Array, Op, cached
from gcbackend.schedules.reach import Reach


class _StridedCopy(Op):
    _source: View
    _dest: View
    _conversion: Conversion | None = None

    @property
    def moved_bytes(self) -> int:
        return 2 * self._dest.info.nbytes

    def plan(self, limits: Limits) -> Plan:
        builder = PlanBuilder(2, limits)
        box = self._source.copied_to(self._dest)
        plan_copy(builder, box, 0, 1, Transform(self._conversion))
        return builder.finish()

    def copies(self, known: Sequence[Array | None]) -> Sequence[Copy] | None:
        return None if self._conversion else [Copy(0, 0, self._source.copied_to(self._dest))]


class _Permute(_StridedCopy):
    name = "permute"

    def __init__(self, x: TensorInfo, axes: tuple[int, ...] | None) -> None:
        self._axes = _as_permutation(axes, x.ndim)
        quantization = x.quantization
        if quantization and quantization.axis is not None:
            quantization = on_axis(quantization, self._axes.index(quantization.axis))
        layout = followed(x.layout, self._axes)
        result = TensorInfo(self._reordered(x.shape), x.dtype, quantization, layout)
        self.inputs, self.outputs = (x,), (result,)
        self._source = View(result, 0, self._reordered(View.whole(x).strides))
        self._dest = View.whole(result)

    def reach(self, axis: int) -> Reach | None:
        return Reach((self._axes[axis],))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        outputs[0][...] = inputs[0].transpose(self._axes)

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        (region,) = regions
        return region and ValidRegion(self._reordered(region.anchor), self._reordered(region.shape))

    def _reordered(self, values: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(values[axis] for axis in self._axes)


def _as_permutation(axes: tuple[int, ...] | None, rank: int) -> tuple[int, ...]:
    if axes is None:
        return tuple(reversed(range(rank)))
    order = tuple(as_axis(axis, rank) for axis in axes) if len(axes) == rank else ()
    if len(axes) != rank or len(set(order)) != rank:
        raise ValueError(f"axes must name each of the tensor's {rank} axes once, got {axes}")
    return order


def as_axes(axes: Any) -> tuple[int, ...] | None:
    return None if axes is None else as_integers(axes, "axes")


class _Slice(_StridedCopy):
    name = "slice"

    def __init__(self, x: TensorInfo, key: Key) -> None:
        self._key, self._source = key, View.of(x, key)
        self._dest = View.whole(self._source.info)
        self.inputs, self.outputs = (x,), (self._source.info,)

    def reach(self, axis: int) -> Reach | None:
        source = whole_axes(self._key, self.inputs[0].shape)[axis]
        return None if source is None else Reach((source,))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        outputs[0][...] = inputs[0][numpy_key(self._key)]


class _Assign(_StridedCopy):
    """`dest[key] = value[value_key]`, requantised if the two are quantised differently."""

    name = "assign"

    def __init__(self, value: TensorInfo, value_key: Key, dest: TensorInfo, key: Key) -> None:
        self._value_key, self._key = value_key, key
        self._source, self._dest = View.of(value, value_key), View.of(dest, key)
        given, place = self._source.info, self._dest.info
        if given.dtype != place.dtype:
            raise TypeError(f"the value has dtype {given.dtype}, not {place.dtype}; cast it first")
        padded = (1,) * given.ndim + place.shape
        if any(n not in (1, m) for n, m in zip(given.shape, padded[place.ndim :], strict=True)):
            raise ValueError(f"a value of shape {given.shape} does not broadcast to {place.shape}")
        check_same_axes(place.layout, given.layout, "the destination")
        # Under broadcasting, equal quantizations may still pair different channels.
        if given.quantization and place.quantization:
            regrouped = given.shape != place.shape and given.quantization.axis is not None
            if regrouped or given.quantization != place.quantization:
                self._conversion = Conversion(value, dest)
        self.inputs, self.outputs = (value,), (dest,)
        self.partial = place.size < dest.size

    def reach(self, axis: int) -> Reach | None:
        places = whole_axes(self._key, self.outputs[0].shape)
        if axis not in places:
            return None
        # Broadcasting pairs axes from the last.
        from_end = places.index(axis) - len(places)
        sources = whole_axes(self._value_key, self.inputs[0].shape)
        if len(sources) < -from_end:
            return Reach((None,))
        return None if sources[from_end] is None else Reach((sources[from_end],))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        value, place = inputs[0][numpy_key(self._value_key)], outputs[0][numpy_key(self._key)]
        rank = min(value.ndim, place.ndim)

        def spread(array: Array) -> Array:
            return np.broadcast_to(array.reshape(array.shape[array.ndim - rank :]), place.shape)

        if self._conversion:
            value = Conversion(self._source.info, self._dest.info).reference(value, spread)
        place[...] = value


permute = cached(_Permute)
slice_of = cached(_Slice)
assign = cached(_Assign)
