"""The ops behind the reductions and `cumulative_sum`: dtypes, shapes and NumPy's answers."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import followed
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    DType,
    cast_values,
    dtype_code,
    real_values,
    require_arithmetic,
)
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.terms import Apply, Constant, Expr, Leaf, Load, applied, substituted
from gcbackend.ops.cast import converted
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.reduce.planning import plan_reduction, plan_scan
from gcbackend.schedules.reduce.reducers import Kind, Reducer

_KINDS = {
    "sum": Kind.SUM,
    "cumulative_sum": Kind.SUM,
    "count_nonzero": Kind.SUM,
    "prod": Kind.PRODUCT,
    "mean": Kind.MEAN,
    "var": Kind.VARIANCE,
    "std": Kind.DEVIATION,
    "max": Kind.MAX,
    "any": Kind.MAX,
    "min": Kind.MIN,
    "all": Kind.MIN,
    "argmax": Kind.ARGMAX,
    "argmin": Kind.ARGMIN,
}
_BOOL, _FLOAT16, _INT32, _INT64, _UINT64 = map(np.dtype, ("?", "f2", "i4", "i8", "u8"))
# These ask only whether an element is zero.
_OF_TRUTHS = {"any": _BOOL, "all": _BOOL, "count_nonzero": _INT64}
# The results for no elements. The functions that are not here have none.
_OF_NOTHING = {"sum": 0, "count_nonzero": 0, "any": 0, "prod": 1, "all": 1}
_OF_NOTHING_BUT_NAN = ("mean", "var", "std")
# Measured in ones, the squares of a few 64-bit integers would overflow.
_DISTANCE_UNIT = 2.0**24


class _Reducing(Op):
    """`dtype` is the one that the caller asked for, if any."""

    takes_any_expr = True

    def __init__(self, name: str, x: TensorInfo, dtype: DType | None) -> None:
        self.name, self.inputs = name, (x,)
        if not (x.quantization or x.dtype in (_BOOL, _INT64, _UINT64)):
            require_arithmetic(x)
        if dtype is not None and dtype.kind not in "iu" and dtype not in (_FLOAT16, FLOAT32):
            raise TypeError(f"dtype must be an integer dtype, float16 or float32, got {dtype}")
        real = FLOAT32 if x.quantization else x.dtype
        result = _result_dtype(name, real) if dtype is None else dtype
        # The reducer itself widens, and wraps one integer into another.
        is_converted = dtype == _FLOAT16 or (real.kind == "f" and result.kind in "iu" and dtype)
        reduced = _BOOL if name in _OF_TRUTHS else result if is_converted else real
        self._reducer = Reducer(_KINDS[name], reduced, result)

    def _element(self, source: Operand, dest: Operand) -> Expr:
        """What the reducer takes."""
        if dest.expr:
            raise DeclinedError
        (x,), dtype = self.inputs, self._reducer.dtype
        bits, given = applied(source.expr, source.load), x.dtype
        if x.quantization:
            bits, given = stored(real_of(bits, x, x.shape), TensorInfo((), FLOAT32)), FLOAT32
        if dtype == _BOOL != given:
            return _nonzero(bits, given)
        return converted(bits, given, dtype, saturate=False, truncate=dtype.kind != "f")

    def _values(self, array: Array) -> Array:
        """The same in NumPy."""
        (x,), dtype = self.inputs, self._reducer.dtype
        array = real_values(array, x) if x.quantization else array
        if array.dtype == dtype:
            return array
        return cast_values(np.trunc(array) if dtype.kind in "iu" else array, dtype, saturate=False)

    def _fill(self, builder: PlanBuilder, dest: Load, value: float) -> None:
        plan_map(builder, Assignment(dest, Constant.of(np.array(value, self._reducer.result))))


class Reduction(_Reducing):
    """`axes` count from the front, in order."""

    def __init__(
        self,
        name: str,
        x: TensorInfo,
        axes: tuple[int, ...],
        keepdims: bool,
        dtype: DType | None,
        correction: float,
    ) -> None:
        super().__init__(name, x, dtype)
        self._axes, self._correction = axes, correction
        self._left = [axis for axis in range(x.ndim) if keepdims or axis not in axes]
        shape = [1 if axis in axes else x.shape[axis] for axis in self._left]
        layout = x.layout if keepdims else followed(x.layout, self._left)
        self.outputs = (TensorInfo(shape, self._reducer.result, layout=layout),)

        count = math.prod(x.shape[axis] for axis in axes)
        # The result, where it does not depend on the elements.
        self._constant: float | None = None
        if name in _OF_NOTHING_BUT_NAN:
            self._reducer = self._reducer._replace(divisor=count - correction)
            self._constant = None if count > max(correction, 0) else math.nan
        elif not count and name not in _OF_NOTHING:
            empty = next(axis for axis in axes if not x.shape[axis])
            raise ValueError(
                f"{name} needs at least one element, but axis {empty} of shape {x.shape} is empty"
            )
        elif not count:
            self._constant = _OF_NOTHING[name]
        if self._reducer.seeks_position and count > 1 << 31:
            raise ValueError(f"{name} gives int32 indices, which cannot count {count:,} elements")

    def reach(self, axis: int) -> Reach | None:
        return None if self._left[axis] in self._axes else Reach((self._left[axis],))

    @property
    def settings(self) -> Hashable:
        return self._axes, len(self._left), self._correction

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (source,), (dest,), (x,) = sources, dests, self.inputs
        element = self._element(source, dest)
        if self._constant is not None:
            self._fill(builder, dest.load, self._constant)
            return
        steps = dict(zip(self._left, dest.view.strides, strict=True))
        strides = tuple(0 if axis in self._axes else steps[axis] for axis in range(x.ndim))
        spread = Load(dest.buffer, View(dest.view.dtype, x.shape, strides, dest.view.offset))
        reducer = self._reducer
        if self._measures_distances:
            element = self._distance_from_first(element)
            reducer = reducer._replace(dtype=FLOAT32, divisor=reducer.divisor / _DISTANCE_UNIT**2)
        plan_reduction(builder, reducer, element, spread, self._axes)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if self._constant is None:
            outputs[0][...] = np.reshape(self._reduced(self._values(inputs[0])), outputs[0].shape)
        else:
            outputs[0][...] = self._constant

    @property
    def _measures_distances(self) -> bool:
        """No float is near enough to a 64-bit integer to serve as a variance's pivot."""
        return self.name in ("var", "std") and self._reducer.dtype.itemsize == 8

    def _distance_from_first(self, element: Expr) -> Apply:
        def first(leaf: Leaf) -> Leaf:
            if not isinstance(leaf, Load):
                return leaf
            strides = (0 if n in self._axes else x for n, x in enumerate(leaf.view.strides))
            return Load(leaf.buffer, leaf.view._replace(strides=tuple(strides)))

        code = (
            f"wide_distance({dtype_code(self._reducer.dtype)}, {{0}}, {{1}}) * {1 / _DISTANCE_UNIT}"
        )
        distance = Apply(code, (substituted(element, first), element), "float", cost=24)
        return stored(distance, TensorInfo((), FLOAT32))

    def _reduced(self, x: Array) -> Any:
        axes, reducer = self._axes, self._reducer
        wide = np.dtype(np.float64) if reducer.result.kind == "f" else reducer.result
        match reducer.kind:
            case Kind.SUM:
                return x.sum(axes, wide)
            case Kind.MEAN:
                return x.mean(axes, wide)
            case Kind.PRODUCT if reducer.in_floats:
                # As on a GPU, nothing overflows on the way.
                signs = np.where(np.signbit(x), -1, 1).prod(axes)
                return signs * np.exp2(np.log2(np.abs(x.astype(wide))).sum(axes))
            case Kind.PRODUCT:
                return x.prod(axes, wide)
            case Kind.MAX | Kind.MIN:
                return x.max(axes) if reducer.kind == Kind.MAX else x.min(axes)
            case Kind.ARGMAX | Kind.ARGMIN:
                axis = axes[0] if len(axes) == 1 else None
                return x.argmax(axis) if reducer.kind == Kind.ARGMAX else x.argmin(axis)
        if self._measures_distances:
            first = x[tuple(slice(1 if axis in axes else None) for axis in range(x.ndim))]
            apart = (np.maximum(x, first) - np.minimum(x, first)).astype(_UINT64)
            x = apart * np.where(x < first, -1.0, 1.0)
        squares = np.square(x - x.mean(axes, wide, keepdims=True)).sum(axes)
        return (squares / reducer.divisor) ** (0.5 if reducer.kind == Kind.DEVIATION else 1)


@cached
class CumulativeSum(_Reducing):
    """`axis` counts from the front."""

    def __init__(self, x: TensorInfo, axis: int, dtype: DType | None, has_initial: bool) -> None:
        super().__init__("cumulative_sum", x, dtype)
        shape = [length + (has_initial and each == axis) for each, length in enumerate(x.shape)]
        self.outputs = (TensorInfo(shape, self._reducer.result, layout=x.layout),)
        self._axis, self._initial = axis, int(has_initial)

    def reach(self, axis: int) -> Reach | None:
        return None if axis == self._axis else Reach((axis,))

    @property
    def settings(self) -> Hashable:
        return self._axis, self._initial

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (source,), (dest,) = sources, dests
        element = self._element(source, dest)

        def part(cut: slice) -> Load:
            key = list(map(range, dest.view.shape))
            key[self._axis] = key[self._axis][cut]
            return Load(dest.buffer, dest.view.at(key))

        self._fill(builder, part(slice(self._initial)), 0)
        if source.view.size:
            plan_scan(builder, self._reducer, element, part(slice(self._initial, None)), self._axis)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        initial, sums = np.split(outputs[0], [self._initial], self._axis)
        initial[...] = 0
        wide = np.float64 if sums.dtype.kind == "f" else sums.dtype
        sums[...] = self._values(inputs[0]).cumsum(self._axis, wide)


def _result_dtype(name: str, real: DType) -> DType:
    kind = _KINDS[name]
    if name in _OF_TRUTHS:
        return _OF_TRUTHS[name]
    if kind in (Kind.ARGMAX, Kind.ARGMIN):
        return _INT32
    if real.kind == "f" or kind in (Kind.MAX, Kind.MIN):
        return real
    if kind in (Kind.SUM, Kind.PRODUCT):
        return _UINT64 if real.kind == "u" else _INT64
    return FLOAT32


def _nonzero(bits: Expr, dtype: DType) -> Apply:
    """By the bits, so that no driver can flush a subnormal."""
    kept = f" & mask_of({dtype_code(dtype)}) >> 1" if dtype.kind == "f" else " | {0}.y"
    return Apply(f"uvec2(min({{0}}.x{kept}, 1u), 0u)", (bits,), _BOOL)
