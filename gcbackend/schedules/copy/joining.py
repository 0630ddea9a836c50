"""Concat and stack."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from gcbackend.core.arguments import as_axis
from gcbackend.core.indexing import key_along, numpy_key
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import common_layout
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import Array
from gcbackend.core.plan import Plan
from gcbackend.core.quantization import Quantization
from gcbackend.core.target import Target
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.conversion import Conversion, Request, conversion_between
from gcbackend.schedules.copy.copying import plan_copy
from gcbackend.schedules.copy.parts import Part, Whole, plan_parts, whole_transform
from gcbackend.schedules.copy.transform import PLAIN, Transform
from gcbackend.schedules.legacy import Copy, Port, View
from gcbackend.schedules.legacy_op import LegacyOp
from gcbackend.schedules.op import cached
from gcbackend.schedules.reach import Reach


class _Concat(LegacyOp):
    name = "concat"

    def __init__(self, parts: tuple[TensorInfo, ...], axis: int, request: Request) -> None:
        first = parts[0]
        if not first.ndim:
            raise ValueError("0-d tensors cannot be concatenated; use stack")
        self._axis = axis = as_axis(axis, first.ndim)
        _check_alike(parts, axis)
        ends = [0, *itertools.accumulate(part.shape[axis] for part in parts)]
        shape = (*first.shape[:axis], ends[-1], *first.shape[axis + 1 :])
        layout = common_layout(parts, first.ndim)
        result = request.result(first, shape, layout) or TensorInfo(
            shape, first.dtype, _joined_quantization(parts, axis), layout
        )
        self.inputs, self.outputs = parts, (result,)
        self._spans = [range(*pair) for pair in itertools.pairwise(ends)]
        self._keys = [key_along(shape, axis, span) for span in self._spans]

    def reach(self, axis: int) -> Reach | None:
        return None if axis == self._axis else Reach((axis,) * len(self.inputs))

    def legacy_plan(self, limits: Limits) -> Plan:
        return self._plan(PLAIN, limits)

    def fused_plan(
        self, sources: Sequence[Port], dests: Sequence[Port], limits: Limits
    ) -> Plan | None:
        transform = whole_transform(self.outputs[0], dests[0], self.inputs, sources)
        converts = self.copies(()) is None
        return None if transform is None or converts else self._plan(transform, limits)

    def _plan(self, transform: Transform, limits: Limits) -> Plan:
        (result,), dest = self.outputs, len(self.inputs)
        builder = PlanBuilder(dest + 1, Target(limits))
        rows, raw = math.prod(result.shape[: self._axis]), []
        cuts_channels = result.quantization and result.quantization.axis == self._axis
        for operand, (part, key) in enumerate(zip(self.inputs, self._keys, strict=True)):
            place = View.of(result, key)
            if conversion_between(part, place.info):
                box = View.whole(part).copied_to(place)
                written = self._spans[operand] if cuts_channels else None
                conversion = Conversion(part, result, written)
                plan_copy(builder, box, operand, dest, Transform(conversion))
            else:
                raw.append(Part(operand, place.offset, part.nbytes // rows))
        whole = Whole(dest, rows, result.nbytes // rows, is_source=False, transform=transform)
        plan_parts(builder, whole, raw)
        return builder.finish()

    def copies(self, known: Sequence[Array | None]) -> Sequence[Copy] | None:
        copies = []
        for number, (part, key) in enumerate(zip(self.inputs, self._keys, strict=True)):
            place = View.of(self.outputs[0], key)
            if conversion_between(part, place.info):
                return None
            copies.append(Copy(number, 0, View.whole(part).copied_to(place)))
        return copies

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        for part, array, key in zip(self.inputs, inputs, self._keys, strict=True):
            conversion = conversion_between(part, View.of(self.outputs[0], key).info)
            outputs[0][numpy_key(key)] = conversion.reference(array) if conversion else array


class _Stack(_Concat):
    name = "stack"

    def __init__(self, parts: tuple[TensorInfo, ...], axis: int, request: Request) -> None:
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
        super().__init__(tuple(View.of(part, key).info for part in parts), axis, request)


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


concat = cached(_Concat)
stack = cached(_Stack)
