"""What all pointwise operations share: windows, valid regions and the steps of a plan."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import Limits
from gcbackend.core.plan import Plan
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import ValidRegion, Window
from gcbackend.operators.builder import PlanBuilder
from gcbackend.operators.launches import binding_capacity
from gcbackend.operators.numbers import DType, require_arithmetic
from gcbackend.operators.operation import Array, Operation
from gcbackend.operators.pointwise.planning import Formula, plan_formula
from gcbackend.operators.pointwise.streams import Stream, tensor_streams


class Part(NamedTuple):
    """The window that a kernel object writes, and the valid region if its border shrinks that."""

    window: Window
    valid_region: ValidRegion | None = None


class Pointwise(Operation):
    """An operation with one result, of which it writes a part, or by default all."""

    def __init__(
        self,
        name: str,
        inputs: Sequence[TensorInfo],
        result: TensorInfo,
        part: Part | None = None,
    ) -> None:
        self.name, self.inputs, self.outputs = name, tuple(inputs), (result,)
        self.result = result
        self.partial = part is not None
        self.window, self._region = part or Part(Window((0, n, 1) for n in result.shape))

    @abstractmethod
    def add_launches(self, builder: PlanBuilder) -> None: ...

    @abstractmethod
    def compute(self, *inputs: Array) -> Array:
        """The whole result as it is stored."""

    def plan(self, limits: Limits) -> Plan:
        builder = PlanBuilder(len(self.inputs) + 1, limits)
        self.add_launches(builder)
        return builder.finish()

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        key = tuple(slice(start, end) for start, end, _ in self.window)
        outputs[0][key] = self.compute(*inputs)[key]

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        """Where every input is valid."""
        if self._region or not any(regions):
            return self._region
        shape = self.result.shape
        starts, ends = [0] * len(shape), list(shape)
        for info, region in zip(self.inputs, regions, strict=False):
            if region is None:
                continue
            for axis in range(-info.ndim, 0):
                start, length = region.anchor[axis], region.shape[axis]
                repeats = shape[axis] if info.shape[axis] == 1 else 1
                starts[axis] = max(starts[axis], start * repeats)
                ends[axis] = min(ends[axis], (start + length) * repeats)
        return ValidRegion(starts, [max(0, b - a) for a, b in zip(starts, ends, strict=True)])

    def add_lookup(self, builder: PlanBuilder, table: int) -> None:
        """Take each result from an operand with an entry for every value of the first input."""
        x, result = self.inputs[0], self.result
        item = result.dtype.itemsize
        entries, most = value_count(x.dtype), binding_capacity(builder.limits) // item
        streams = {
            "result": Stream.broadcast(len(self.inputs), result, result.ndim),
            "x": Stream.broadcast(0, x, result.ndim),
        }
        for first in range(0, entries, most):
            count = min(most, entries - first)
            part = range(first * item, (first + count) * item)
            streams["y"] = Stream(result.dtype, operand=table, indexed=part)
            formula = Formula("lookup", {"IN_PARTS": entries > most}, (first, count), first > 0)
            plan_formula(builder, formula, streams, self.window)


class Computed(Pointwise):
    """A subclass gives its formula twice: as a shader, and in NumPy."""

    @abstractmethod
    def formula(self) -> Formula: ...

    def streams(self) -> dict[str, Stream]:
        """What the formula reads: by default, the only input as x."""
        return tensor_streams("x", 0, self.inputs[0], self.result.ndim)

    def add_launches(self, builder: PlanBuilder) -> None:
        if len(self.inputs) == 1 and all(map(_has_256_values, (*self.inputs, self.result))):
            self.add_lookup(builder, builder.table(self._every_result()).operand)
        else:
            result = tensor_streams("result", len(self.inputs), self.result, self.result.ndim)
            plan_formula(builder, self.formula(), result | self.streams(), self.window)

    def _every_result(self) -> bytes:
        dtype = self.inputs[0].dtype
        with np.errstate(all="ignore"):
            return self.compute((np.arange(256) + np.iinfo(dtype).min).astype(dtype)).tobytes()


def value_count(dtype: DType) -> int:
    return 1 << 8 * dtype.itemsize


def result_like(x: TensorInfo, quantization: Quantization | None) -> TensorInfo:
    """A result like x, but with the destination's `quantization` if there is one."""
    if quantization is None or x.dtype.kind == "f":
        return x
    result = TensorInfo(x.shape, x.dtype, quantization, x.layout)
    require_arithmetic(result, "out")
    return result


def check_quantization(of_out: Quantization | None, result: TensorInfo) -> None:
    """Refuse a destination that would give other meanings to the result's stored values."""
    if of_out not in (None, result.quantization):
        raise ValueError(f"out has {of_out}, but the result has {result.quantization}")


def _has_256_values(info: TensorInfo) -> bool:
    """Whether a tensor has so few real values that a table is quicker than any formula."""
    quantization = info.quantization
    return quantization is not None and quantization.axis is None and info.dtype.itemsize == 1
