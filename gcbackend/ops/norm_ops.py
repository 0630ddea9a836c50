"""The ops behind the normalisation layers."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import ceil_div
from gcbackend.core.numbers import FLOAT32, Array, DType, cast_values
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.terms import Apply, Constant, Expr, Load, Variable, element, include, sealed
from gcbackend.ops.softmax import holding_team
from gcbackend.schedules.bands import bands, part_in
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.fusion import Fused, fuse
from gcbackend.schedules.map.planning import fits_a_launch, plan_map
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.reduce.lines import Lines
from gcbackend.schedules.reduce.planning import plan_reduction
from gcbackend.schedules.reduce.reducers import Kind, Reducer

# The inputs after x, by their names in `_TERMS`.
_Named = tuple[tuple[str, TensorInfo], ...]


class _Term(NamedTuple):
    """What a statistic does to the value so far. Both also take eps."""

    code: str
    compute: Callable[[Array, Array, float], Array]


_TERMS = {
    "mean": _Term("{0} - {1}", lambda x, mean, _: x - mean),
    "variance": _Term("{0} * inverse_root({1} + {2})", lambda x, v, eps: x / np.sqrt(v + eps)),
    "weight": _Term("{0} * {1}", lambda x, weight, _: x * weight),
    "bias": _Term("{0} + {1}", lambda x, bias, _: x + bias),
}


@cached
class BatchNorm(Op):
    """`axis` is that of the channels, if there is one."""

    name = "batch_norm"

    def __init__(
        self, x: TensorInfo, result: TensorInfo, values: _Named, axis: int | None, eps: float
    ) -> None:
        self._names, infos = zip(*values, strict=True)
        self.inputs, self.outputs, self._axis, self._eps = (x, *infos), (result,), axis, eps
        # The axes that follow the channels.
        self._after = [None] * (0 if axis is None else x.ndim - axis - 1)

    def assignments(self, sources: Sequence[Operand], dests: Sequence[Operand]) -> list[Assignment]:
        value = _real(sources[0].load)
        for name, load in self._terms(sources):
            value = _with_term(value, name, load, self._eps)
        return [Assignment(dests[0].load, _stored(value, self.outputs[0].dtype))]

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        if any(operand.expr for operand in (*sources, *dests)):
            raise DeclinedError
        _plan_terms(builder, _real(sources[0].load), self._terms(sources), self._eps, dests[0])

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        x, *values = inputs
        values = [each[0] if self._axis is None else each[:, *self._after] for each in values]
        for band in bands(x.shape, []):
            parts = zip(self._names, (part_in(band, np.asarray(v)) for v in values), strict=True)
            outputs[0][band] = _computed(x[band], parts, self._eps, x.dtype)

    def reach(self, axis: int) -> Reach | None:
        return None if axis == self._axis else Reach((axis, *[None] * len(self._names)))

    @property
    def settings(self) -> Hashable:
        return self._names, self._axis, self._eps

    def _terms(self, sources: Sequence[Operand]) -> list[tuple[str, Load]]:
        x, *values = sources
        views = (each.view.at([range(each.view.size), *self._after]) for each in values)
        return [
            (name, Load(each.buffer, view.broadcast_to(x.view.shape)))
            for name, each, view in zip(self._names, values, views, strict=True)
        ]


@cached
class LayerNorm(Op):
    """`axis` counts from the front."""

    name = "layer_norm"

    def __init__(self, x: TensorInfo, values: _Named, axis: int, eps: float) -> None:
        for name, info in values:
            lengths = zip(reversed(info.shape), reversed(x.shape), strict=False)
            if info.ndim > x.ndim or any(own not in (1, length) for own, length in lengths):
                raise ValueError(
                    f"{name} has shape {info.shape}, which does not broadcast to x's {x.shape}"
                )
        self._names, self._eps = [name for name, _ in values], eps
        self.inputs, self.outputs = (x, *(info for _, info in values)), (x,)
        self._axes = tuple(range(axis, x.ndim))

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        if any(operand.expr for operand in (*sources, *dests)):
            raise DeclinedError
        (x, *values), shape = sources, self.inputs[0].shape
        loads = (Load(each.buffer, each.view.broadcast_to(shape)) for each in values)
        terms = list(zip(self._names, loads, strict=True))
        if not builder.tries(lambda: self._plan_held(builder, x, terms, dests[0])):
            self._plan_in_passes(builder, x, terms, dests[0])

    def _plan_held(
        self, builder: PlanBuilder, x: Operand, terms: list[tuple[str, Load]], dest: Operand
    ) -> None:
        """One launch, for dense lines that fit a team's registers and share their weights."""
        length = math.prod(x.view.shape[self._axes[0] :])
        shape = x.view.size // length, length
        lines = Lines.of(x, dest, shape, 1)
        team = holding_team(lines, builder.tuning.reduce, builder.limits)
        variance = Variable(FLOAT32, "variance")
        value = _with_term(_real(element(FLOAT32)), "variance", variance, self._eps)
        for name, load in terms:
            if not (view := load.view.reshaped(shape)) or 0 in view.varying_axes:
                raise DeclinedError
            value = _with_term(value, name, Load(load.buffer, view), self._eps)
        parameters = "uint bits, uint variance, uint position"
        fused = fuse(builder, 2, parameters, scaled=_stored(value, FLOAT32))
        for bundle, *others in lines.bundles(team.size * team.cells, builder.limits):
            if others:
                raise DeclinedError
            shader = bundle.shader(
                "ops/layer_norm.comp",
                team._replace(cells=ceil_div(bundle.cells, team.size)),
                Fused(),
                MEASURE=False,
                SAME_START=len(set(bundle.starts(builder.limits))) == 1,
            )._replace(snippets=fused.snippets)
            bundle.launch(
                builder, shader, team, [*bundle.bindings(builder.limits), *fused.bindings]
            )

    def _plan_in_passes(
        self, builder: PlanBuilder, x: Operand, terms: list[tuple[str, Load]], dest: Operand
    ) -> None:
        shape = x.view.shape
        firsts = x.view.at(range(1 if n in self._axes else size) for n, size in enumerate(shape))
        # Measured from a line's first element, a mean far above the spread costs no accuracy.
        pivot = Load(x.buffer, firsts.broadcast_to(shape))
        distance = _stored(_with_term(_real(x.load), "mean", pivot, 0), FLOAT32)
        moments, count = [("mean", pivot)], x.view.size // firsts.size
        for name, kind, value in (
            ("mean", Kind.MEAN, distance),
            ("variance", Kind.VARIANCE, x.load),
        ):
            found = _temporary(builder, firsts.shape)
            found = Load(found.buffer, found.view.broadcast_to(shape))
            reducer = Reducer(kind, np.dtype(value.type), FLOAT32, count)
            plan_reduction(builder, reducer, value, found, self._axes)
            moments.append((name, found))
        _plan_terms(builder, _real(x.load), moments + terms, self._eps, dest)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        x, *values = inputs
        for band in bands(x.shape, [axis - x.ndim for axis in self._axes]):
            part = x[band].astype(np.float64)
            terms = [
                ("mean", part.mean(self._axes, keepdims=True)),
                ("variance", part.var(self._axes, keepdims=True)),
                *zip(self._names, (part_in(band, each) for each in values), strict=True),
            ]
            outputs[0][band] = _computed(part, terms, self._eps, x.dtype)

    def reach(self, axis: int) -> Reach | None:
        places = (axis - self.inputs[0].ndim + info.ndim for info in self.inputs)
        return None if axis in self._axes else Reach(tuple(n if n >= 0 else None for n in places))

    @property
    def settings(self) -> Hashable:
        return tuple(self._names), self._axes, self._eps


@cached
class LocalResponseNorm(Op):
    """`axis` is that of the channels."""

    name = "local_response_norm"

    def __init__(
        self,
        x: TensorInfo,
        result: TensorInfo,
        axis: int,
        size: int,
        alpha: float,
        beta: float,
        k: float,
    ) -> None:
        self.inputs, self.outputs, self._axis = (x,), (result,), axis
        self._size, self._numbers = size, (k, alpha / size, -beta)
        # Channels further off than these do not exist.
        self._before, self._after = (min(n // 2, x.shape[axis] - 1) for n in (size - 1, size))

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (x,), (dest,), axis = sources, dests, self._axis
        if x.expr or dest.expr:
            raise DeclinedError
        shape, before, spare = x.view.shape, self._before, self._before + self._after
        padded = _temporary(builder, (*shape[:axis], shape[axis] + spare, *shape[axis + 1 :]))

        def channels(cut: slice) -> Load:
            key = list(map(range, padded.view.shape))
            key[axis] = key[axis][cut]
            return Load(padded.buffer, padded.view.at(key))

        for cut in slice(before), slice(before + shape[axis], None):
            plan_map(builder, Assignment(channels(cut), Constant(FLOAT32, 0)))
        square = _stored(Apply("{0} * {0}", (_real(x.load),), "float"), FLOAT32)
        plan_map(builder, Assignment(channels(slice(before, before + shape[axis])), square))

        sums, strides = _temporary(builder, shape), padded.view.strides
        windows = View(FLOAT32, (*shape, spare + 1), (*strides, strides[axis]))
        spread = Load(sums.buffer, windows._replace(strides=(*sums.view.strides, 0)))
        reducer = Reducer(Kind.SUM, FLOAT32, FLOAT32)
        plan_reduction(builder, reducer, Load(padded.buffer, windows), spread, [len(shape)])

        terms: list[Expr] = [x.load, sums, *map(_constant, self._numbers)]
        arguments = tuple(map(_real, terms))
        code = "{0} * pointwise_pow({2} + {3} * {1}, {4})"
        preamble = include("ops/elementwise/exponentials.glsl")
        value = Apply(code, arguments, "float", 90, preamble=preamble)
        plan_map(builder, Assignment(dest.load, _stored(value, dest.view.dtype)))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        (x,), axis, (k, scale, power) = inputs, self._axis, self._numbers
        widths = [(self._before, self._after) if n == axis else (0, 0) for n in range(x.ndim)]
        for band in bands(x.shape, [axis - x.ndim]):
            part = x[band].astype(np.float64)
            windows = np.lib.stride_tricks.sliding_window_view(
                np.pad(part * part, widths), self._before + 1 + self._after, axis
            )
            outputs[0][band] = cast_values(part * (k + scale * windows.sum(-1)) ** power, x.dtype)

    def reach(self, axis: int) -> Reach | None:
        return None if axis == self._axis else Reach((axis,))

    @property
    def settings(self) -> Hashable:
        return self._axis, self._size, self._numbers


def _plan_terms(
    builder: PlanBuilder, value: Expr, terms: Iterable[tuple[str, Load]], eps: float, dest: Operand
) -> None:
    """In one map, unless bindings run out."""
    dtype, passed_on = dest.view.dtype, list[Load]()
    for name, load in terms:
        longer = _with_term(value, name, load, eps)
        if not fits_a_launch(Assignment(dest.load, _stored(longer, dtype)), builder.target):
            if len(passed_on) < 2:
                passed_on.append(_temporary(builder, dest.view.shape))
            passed_on.reverse()
            plan_map(builder, Assignment(passed_on[0], _stored(value, FLOAT32)))
            longer = _with_term(_real(passed_on[0]), name, load, eps)
        value = longer
    plan_map(builder, Assignment(dest.load, _stored(value, dtype)))


def _with_term(value: Expr, name: str, bits: Expr, eps: float) -> Apply:
    arguments = value, _real(bits), *[_real(_constant(eps))] * (name == "variance")
    result = Apply(_TERMS[name].code, arguments, "float", 2, preamble=include("ops/norms.glsl"))
    # A driver that multiplied first would lose the small difference.
    return _real(sealed(_stored(result, FLOAT32))) if name == "mean" else result


def _computed(x: Array, terms: Iterable[tuple[str, Array]], eps: float, dtype: DType) -> Array:
    x = np.asarray(x, np.float64)
    for name, values in terms:
        x = _TERMS[name].compute(x, values.astype(np.float64), eps)
    return cast_values(x, dtype)


def _temporary(builder: PlanBuilder, shape: tuple[int, ...]) -> Load:
    view = View.dense(FLOAT32, shape)
    return Load(builder.temporary(view.nbytes), view)


def _constant(number: float) -> Constant:
    return Constant.of(cast_values(number, FLOAT32))


def _real(bits: Expr) -> Apply:
    return real_of(bits, TensorInfo((), bits.type), ())


def _stored(real: Expr, dtype: DType) -> Apply:
    return stored(real, TensorInfo((), dtype))
