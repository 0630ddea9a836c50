"""Concat and stack."""

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.arguments import as_axis, as_integer
from gcbackend.core.indexing import indexed, key_along, numpy_key
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import common_layout
from gcbackend.core.numbers import Array, converted_values
from gcbackend.core.promotion import promoted
from gcbackend.core.quantization import Quantization
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.quantization import converted
from gcbackend.expr.terms import Load
from gcbackend.ops.dtypes import counted_dtype
from gcbackend.ops.examples import GREY, ODD, USUAL, example
from gcbackend.ops.result_type import ResultType, converts
from gcbackend.ops.split import check_part_count, unstack
from gcbackend.runtime.registry import resolve
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.copy.parts import plan_parts
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.tensors.calls import apply, as_tensors, device_of
from gcbackend.tensors.host import as_ndarray
from gcbackend.tensors.tensor import Tensor


def concat(
    tensors: Iterable[ArrayLike],
    axis: int | None = 0,
    *,
    quantization: Quantization | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Join any number of tensors along `axis`, or flattened if it is None. Dtypes are promoted.

    Quantised ones are requantised to `quantization`, or dequantised to a float `dtype`.
    """
    parts = _listed(tensors, out)
    if axis is None:
        parts, axis = [part.reshape(-1) for part in parts], 0
    return _join(concat_op, parts, axis, ResultType.of(quantization, dtype), out)


def stack(
    tensors: Iterable[ArrayLike],
    axis: int = 0,
    *,
    quantization: Quantization | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Join tensors of one shape along a new axis. The options are those of `concat`."""
    return _join(_stack_op, _listed(tensors, out), axis, ResultType.of(quantization, dtype), out)


def _join(
    build: Callable[..., Op],
    parts: Sequence[Tensor | Array],
    axis: int,
    asked: ResultType,
    out: Tensor | None,
) -> Tensor:
    infos = as_parts([_described(part) for part in parts])
    if len({info.dtype for info in infos}) > 1 and not any(info.quantization for info in infos):
        dtype = promoted(*dict.fromkeys(map(counted_dtype, parts)))
        infos = tuple(TensorInfo(info.shape, dtype, layout=info.layout) for info in infos)
    asked = asked if out is None else asked.into(infos[0], out.info)
    op = build(infos, as_integer(axis, "axis"), asked)
    # The result comes before any upload, so that one too large is refused at once.
    out = Tensor(op.outputs[0], resolve(device_of(*parts))) if out is None else out
    pairs = zip(as_tensors(*parts, out=out), infos, strict=True)
    inputs = [x if x._info.dtype == info.dtype else x.astype(info.dtype) for x, info in pairs]
    return apply(op, *inputs, out=out)


def _listed(tensors: Any, out: Tensor | None) -> Sequence[Tensor | Array]:
    as_tensors(out=out)  # Refuses an `out` that is no tensor.
    if isinstance(tensors, np.ndarray):
        return unstack(as_tensors(tensors, out=out)[0])
    if isinstance(tensors, Tensor) or not isinstance(tensors, Iterable):
        raise TypeError(f"tensors must be a sequence of tensors, got a {type(tensors).__name__}")
    check_part_count(operator.length_hint(tensors))
    return [part if isinstance(part, Tensor) else as_ndarray(part) for part in tensors]


def _described(part: Tensor | Array) -> TensorInfo:
    return part._info if isinstance(part, Tensor) else TensorInfo(part.shape, part.dtype)


class _Concat(Op):
    name = "concat"

    def __init__(self, parts: tuple[TensorInfo, ...], axis: int, asked: ResultType) -> None:
        first = parts[0]
        if not first.ndim:
            raise ValueError("0-d tensors cannot be concatenated; use stack")
        self._axis = axis = as_axis(axis, first.ndim)
        _check_alike(parts, axis)
        ends = [0, *itertools.accumulate(part.shape[axis] for part in parts)]
        shape = (*first.shape[:axis], ends[-1], *first.shape[axis + 1 :])
        layout = common_layout(parts, first.ndim)
        result = asked.result(first, shape, layout) or TensorInfo(
            shape, first.dtype, _joined_quantization(parts, axis), layout
        )
        self.inputs, self.outputs = parts, (result,)
        self._positions = [range(*pair) for pair in itertools.pairwise(ends)]
        self._keys = [key_along(shape, axis, positions) for positions in self._positions]
        # What each part that converts becomes, by its number.
        places = (indexed(result, key) for key in self._keys) if first.quantization else ()
        self._converted = {n: place for n, place in enumerate(places) if converts(parts[n], place)}

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (whole,), parts = dests, enumerate(zip(sources, self._positions, strict=True))
        if self._converted and any(operand.expr for operand in (*sources, whole)):
            raise DeclinedError
        for number in self._converted:
            plan_map(builder, self._assignment(number, sources[number], whole))
        copied = [part for number, part in parts if number not in self._converted]
        plan_parts(builder, whole, self._axis, copied, splits=False)

    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment]:
        return [self._assignment(number, part, dests[0]) for number, part in enumerate(sources)]

    def _assignment(self, number: int, part: Operand, whole: Operand) -> Assignment:
        place = self._converted.get(number)
        expr = converted(part.load, self.inputs[number], place) if place else part.load
        return Assignment(Load(whole.buffer, whole.view.at(self._keys[number])), expr)

    def reach(self, axis: int) -> Reach | None:
        return None if axis == self._axis else Reach((axis,) * len(self.inputs))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        for number, (part, key) in enumerate(zip(inputs, self._keys, strict=True)):
            if place := self._converted.get(number):
                part = converted_values(part, self.inputs[number], place)
            outputs[0][numpy_key(key)] = part


class _Stack(_Concat):
    name = "stack"

    def __init__(self, parts: tuple[TensorInfo, ...], axis: int, asked: ResultType) -> None:
        shape = parts[0].shape
        for number, part in enumerate(parts):
            if part.shape != shape:
                raise ValueError(
                    f"stack needs one shape, but tensor 0 has {shape} and tensor {number} has "
                    f"{part.shape}"
                )
        # Two layouts clash even where the new axis would leave both unnamed.
        common_layout(parts, len(shape))
        axis = as_axis(axis, len(shape) + 1)
        key = key_along(shape, axis, None)
        super().__init__(tuple(indexed(part, key) for part in parts), axis, asked)


def as_parts(infos: Sequence[TensorInfo]) -> tuple[TensorInfo, ...]:
    if not infos:
        raise ValueError("need at least one tensor to join")
    return tuple(infos)


def _check_alike(parts: Sequence[TensorInfo], axis: int) -> None:
    first = parts[0]
    others = first.shape[:axis], first.shape[axis + 1 :]
    for number, part in enumerate(parts):
        if part.dtype != first.dtype:
            raise TypeError(
                f"tensor {number} has dtype {part.dtype}, but tensor 0 has {first.dtype}; "
                "cast them to one dtype"
            )
        if part.ndim != first.ndim or (part.shape[:axis], part.shape[axis + 1 :]) != others:
            raise ValueError(
                f"tensor {number} has shape {part.shape}, but tensor 0 has {first.shape}; "
                f"they may differ along axis {axis} only"
            )
        if (part.quantization is None) != (first.quantization is None):
            raise ValueError(
                f"only one of tensors 0 and {number} is quantised; give all a quantization, or none"
            )


def _joined_quantization(parts: Sequence[TensorInfo], axis: int) -> Quantization | None:
    given = [part.quantization for part in parts if part.quantization]
    if given and all(quantization.axis == axis for quantization in given):
        scales = np.concatenate([quantization.scale for quantization in given])
        zero_points = np.concatenate([quantization.zero_point for quantization in given])
        return Quantization(scales, zero_points.astype(np.int64), axis)
    if len(set(given)) > 1:
        raise ValueError(
            "the tensors differ in quantization; pass quantization= to requantise them, "
            "or dtype='float32' to dequantise them"
        )
    return parts[0].quantization


concat_op = cached(_Concat)
_stack_op = cached(_Stack)

EXAMPLES = (
    example(concat, "", USUAL, ODD, ODD, axis=1),
    example(stack, "", USUAL, GREY, GREY, GREY, axis=-1),
)
