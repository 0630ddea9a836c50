"""What all pointwise operations share: windows, valid regions and the steps of a plan."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, DType, dtype_code, require_arithmetic
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import ValidRegion, Window
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Apply, Expr, Load, Table, entry, setting_of
from gcbackend.schedules.bands import Band, bands, part_in, scaled_axes
from gcbackend.schedules.op import Elementwise
from gcbackend.schedules.reach import Reach


class Part(NamedTuple):
    """The window that a kernel object writes, and the valid region if its border shrinks that."""

    window: Window
    valid_region: ValidRegion | None = None


class Pointwise(Elementwise):
    """An operation with one result, of which it writes a part, or by default all.

    A subclass gives its formula twice: as a term for shaders, and in NumPy.
    """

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
    def expr(self, *inputs: Load) -> Expr:
        """The result's element, from those of the inputs, which are broadcast to its shape."""

    @abstractmethod
    def compute(self, *inputs: Array) -> Array:
        """The result as it is stored, for a band of the inputs."""

    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment]:
        loads = [Load(x.buffer, x.view.broadcast_to(self.result.shape)) for x in sources]
        expr = self._tabulated(*loads) if self._is_tabulated() else self.expr(*loads)
        return [self._windowed(dests[0], expr)]

    def reach(self, axis: int) -> Reach | None:
        if tuple(self.window[axis][:2]) != (0, self.result.shape[axis]):
            return None
        places = (axis - self.result.ndim + info.ndim for info in self.inputs)
        return Reach(tuple(place if place >= 0 else None for place in places))

    @property
    def settings(self) -> Hashable:
        operands = [Operand.whole(*each) for each in enumerate(self.inputs + self.outputs)]
        (assignment,) = self.assignments(operands[:-1], operands[-1:])
        return tuple(map(setting_of, assignment.terms))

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

    def _windowed(self, dest: Operand, expr: Expr) -> Assignment:
        whole, key = (
            Assignment(dest.load, expr),
            [range(start, end) for start, end, _ in self.window],
        )
        return whole.with_views(lambda view: view.at(key)) if self.partial else whole

    def _is_tabulated(self) -> bool:
        return len(self.inputs) == 1 and all(map(_has_256_values, (*self.inputs, self.result)))

    def _tabulated(self, x: Load) -> Expr:
        dtype = self.inputs[0].dtype
        with np.errstate(all="ignore"):
            table = self.compute((np.arange(256) + np.iinfo(dtype).min).astype(dtype))
        return entry(Table(table.tobytes(), View.dense(table.dtype, table.shape)), rank_of(x))


def rank_of(x: Load) -> Apply:
    """How far an 8- or 16-bit integer is above its dtype's lowest."""
    dtype = dtype_code(x.type)
    return Apply(f"uint(integer_of({dtype}, {{0}}.x) - lowest_of({dtype}))", (x,), "uint")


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
