"""What all pointwise operations share: windows, valid regions and the steps of a plan."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import DType, dtype_code, require_arithmetic
from gcbackend.core.plan import Plan
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import ValidRegion, Window
from gcbackend.expr.assignment import Formula
from gcbackend.expr.terms import Entries, Step, Stream, Term, in_order, setting_of
from gcbackend.schedules.bands import Band, bands, part_in, scaled_axes
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.map.planning import plan_formula
from gcbackend.schedules.op import Array, Op
from gcbackend.schedules.reach import Reach


class Part(NamedTuple):
    """The window that a kernel object writes, and the valid region if its border shrinks that."""

    window: Window
    valid_region: ValidRegion | None = None


class Pointwise(Op):
    """An operation with one result, of which it writes a part, or by default all.

    A subclass gives its formula twice: as a term for shaders, and in NumPy.
    """

    # The entry shader that has the functions which the term calls.
    shader: str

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
    def term(self) -> Term:
        """The result's bits. Its streams' operands are the inputs' numbers."""

    @abstractmethod
    def compute(self, *inputs: Array) -> Array:
        """The result as it is stored, for a band of the inputs."""

    def formula(self) -> Formula:
        return self._formula_of(self._tabulated() if self._is_tabulated() else self.term())

    def reach(self, axis: int) -> Reach | None:
        if tuple(self.window[axis][:2]) != (0, self.result.shape[axis]):
            return None
        places = (axis - self.result.ndim + info.ndim for info in self.inputs)
        return Reach(tuple(place if place >= 0 else None for place in places))

    @property
    def settings(self) -> Hashable:
        return tuple(map(setting_of, in_order(self.term())))

    def plan(self, limits: Limits) -> Plan:
        operands = range(len(self.inputs) + 1)
        builder = PlanBuilder(len(operands), limits)
        shader = "lookup" if self._is_tabulated() else self.shader
        plan_formula(builder, self.formula(), operands, shader)
        return builder.finish()

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        for band in bands(self.result.shape, scaled_axes(*self.inputs, self.result)):
            inside = tuple(
                slice(max(start - cut.start, 0), max(end - cut.start, 0))
                for (start, end, _), cut in zip(self.window, band, strict=True)
            )
            part_in(band, outputs[0])[inside] = self.compute(*self._parts_in(band, inputs))[inside]

    def _parts_in(self, band: Band, inputs: Sequence[Array]) -> list[Array]:
        return [part_in(band, array) for array in inputs]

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

    def _bits(self, operand: int = 0) -> Stream:
        return Stream.broadcast(operand, self.inputs[operand], self.result.ndim)

    def _formula_of(self, term: Term) -> Formula:
        result = self.result
        whole = Formula(result.shape, term, Stream.broadcast(len(self.inputs), result, result.ndim))
        return whole.within(self.window) if self.partial else whole

    def _is_tabulated(self) -> bool:
        return len(self.inputs) == 1 and all(map(_has_256_values, (*self.inputs, self.result)))

    def _tabulated(self) -> Term:
        dtype = self.inputs[0].dtype
        with np.errstate(all="ignore"):
            table = self.compute((np.arange(256) + np.iinfo(dtype).min).astype(dtype)).tobytes()
        return entry(Entries(self.result.dtype, range(256), contents=table), rank_of(self._bits()))


def rank_of(x: Stream) -> Step:
    """How far an 8- or 16-bit integer is above its dtype's lowest."""
    dtype = dtype_code(x.dtype)
    return Step(f"uint(integer_of({dtype}, {{0}}.x) - lowest_of({dtype}))", (x,), "uint")


def entry(entries: Entries, index: Step) -> Step:
    return Step("entry_of({0}, {1})", (entries, index), cost=8)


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
