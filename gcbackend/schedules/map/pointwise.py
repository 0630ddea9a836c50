"""What all pointwise ops share: broadcasting, options as inputs, windows and valid regions."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import common_layout
from gcbackend.core.numbers import FLOAT32, Array, DType, dtype_code, require_arithmetic
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import ValidRegion, Window
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.rounding import Rounded, rounded
from gcbackend.expr.terms import PAIR, Apply, Expr, Load, Table, entry, setting_of
from gcbackend.schedules.bands import Band, bands, part_in, scaled_axes
from gcbackend.schedules.op import Elementwise
from gcbackend.schedules.reach import Reach


class OutputWindow(NamedTuple):
    """The window that a kernel object writes, and the valid region if its border shrinks that."""

    window: Window
    valid_region: ValidRegion | None = None


class Option(NamedTuple):
    """A number in a formula, such as a threshold. The op never knows its value."""

    # The formula gets the nearest element of this. See expr/rounding.py.
    dtype: DType
    # The dtype of the tensor that holds it, or None if the host does.
    held_as: DType | None = None


class Pointwise(Elementwise):
    """An op with one result, of which it writes a window, or by default all.

    A subclass gives its formula twice: `expr` for shaders, and `compute` for NumPy. Both take an
    argument for each operand, and then one for each option. The op's inputs are the operands, then
    `host_input` if the host holds any option, and then each tensor that holds one.
    """

    def __init__(
        self,
        name: str,
        operands: Sequence[TensorInfo],
        result: TensorInfo,
        options: Sequence[Option] = (),
        window: OutputWindow | None = None,
    ) -> None:
        self.name, self.result, self.outputs = name, result, (result,)
        self._operands, self._options = tuple(operands), tuple(options)
        self.partial = window is not None
        self._window, self._region = window or OutputWindow(Window((0, n, 1) for n in result.shape))

        held = [TensorInfo((), each.held_as) for each in options if each.held_as is not None]
        self._is_tabulated = (
            len(operands) == 1 and not held and all(map(_has_256_values, (*operands, result)))
        )
        count = len(options) - len(held)
        host = (
            TensorInfo((256,), result.dtype) if self._is_tabulated else TensorInfo((count,), PAIR)
        )
        self.inputs = (*operands, *[host] * bool(count), *held)

    @abstractmethod
    def expr(self, *arguments: Any, **_: Any) -> Expr:
        """The result's element, from each operand's `Load` and each option's rounded pair."""

    @abstractmethod
    def compute(self, *arguments: Any, **_: Any) -> Array:
        """The result as it is stored, from a band of each operand and each option's `Rounded`."""

    @property
    def moved_bytes(self) -> int:
        return sum(info.nbytes for info in (*self._operands, self.result))

    def host_input(self, numbers: Sequence[float]) -> Array:
        """The input that stands for the host's options: their pairs, or a table of all results."""
        dtypes = (option.dtype for option in self._options if option.held_as is None)
        options = list(map(Rounded.of, numbers, dtypes))
        if self._is_tabulated:
            return self._table(options)
        return np.array([option.pair for option in options], PAIR)

    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment]:
        count = len(self._operands)
        loads = [self._broadcast(x.buffer, x.view) for x in sources[:count]]
        if self._is_tabulated:
            table = Table(*sources[1].load) if self._options else host_table(self._table([]))
            return [self._windowed(dests[0], entry(table, rank_of(loads[0])))]
        return [self._windowed(dests[0], self.expr(*loads, *self._pairs(sources[count:])))]

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        for band in bands(self.result.shape, scaled_axes(*self._operands, self.result)):
            inside = tuple(
                slice(max(start - cut.start, 0), max(end - cut.start, 0))
                for (start, end, _), cut in zip(self._window, band, strict=True)
            )
            part_in(band, outputs[0])[inside] = self._computed(band, inputs)[inside]

    def reach(self, axis: int) -> Reach | None:
        if tuple(self._window[axis][:2]) != (0, self.result.shape[axis]):
            return None
        places = [axis - self.result.ndim + info.ndim for info in self._operands]
        places += [-1] * (len(self.inputs) - len(places))
        return Reach(tuple(place if place >= 0 else None for place in places))

    @property
    def settings(self) -> Hashable:
        operands = [Operand.whole(*each) for each in enumerate(self.inputs + self.outputs)]
        (assignment,) = self.assignments(operands[:-1], operands[-1:])
        return tuple(map(setting_of, assignment.terms))

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        """Where every operand is valid."""
        if self._region or not any(regions):
            return self._region
        shape = self.result.shape
        starts, ends = [0] * len(shape), list(shape)
        for info, region in zip(self._operands, regions, strict=False):
            if region is None:
                continue
            for axis in range(-info.ndim, 0):
                start, length = region.anchor[axis], region.shape[axis]
                repeats = shape[axis] if info.shape[axis] == 1 else 1
                starts[axis] = max(starts[axis], start * repeats)
                ends[axis] = min(ends[axis], (start + length) * repeats)
        return ValidRegion(starts, [max(0, b - a) for a, b in zip(starts, ends, strict=True)])

    def _broadcast(self, buffer: Hashable, view: View) -> Load:
        return Load(buffer, view.broadcast_to(self.result.shape))

    def _windowed(self, dest: Operand, expr: Expr) -> Assignment:
        whole = Assignment(dest.load, expr)
        key = [range(start, end) for start, end, _ in self._window]
        return whole.with_views(lambda view: view.at(key)) if self.partial else whole

    def _pairs(self, sources: Sequence[Operand]) -> list[Expr]:
        pairs: list[Expr] = []
        for (dtype, held_as), place in zip(self._options, self._places(), strict=True):
            if held_as is None:
                pairs.append(self._broadcast(sources[0].buffer, sources[0].view.at([place])))
            else:
                pairs.append(rounded(self._broadcast(*sources[place].load), held_as, dtype))
        return pairs

    def _computed(self, band: Band, inputs: Sequence[Array]) -> Array:
        count = len(self._operands)
        parts, values = [part_in(band, x) for x in inputs[:count]], inputs[count:]
        if self._is_tabulated and self._options:
            return entries_of(values[0], parts[0])
        options = [
            Rounded.unpacked(int(values[0][place]), dtype)
            if held_as is None
            else Rounded.of(values[place].item(), dtype)
            for (dtype, held_as), place in zip(self._options, self._places(), strict=True)
        ]
        return self.compute(*parts, *options)

    def _places(self) -> list[int]:
        """Of each option: in the host's input, or its tensor's among those after the operands."""
        on_host = [option.held_as is None for option in self._options]
        return [
            on_host[:n].count(is_on_host) + (any(on_host) and not is_on_host)
            for n, is_on_host in enumerate(on_host)
        ]

    def _table(self, options: Sequence[Rounded]) -> Array:
        dtype = self._operands[0].dtype
        with np.errstate(all="ignore"):
            return self.compute((np.arange(256) + np.iinfo(dtype).min).astype(dtype), *options)


def broadcast_axes(*operands: TensorInfo) -> tuple[tuple[int, ...], str | None]:
    """The shape and layout of a result that the operands share."""
    if len(operands) == 1:
        return operands[0].shape, operands[0].layout
    try:
        shape = np.broadcast_shapes(*(x.shape for x in operands))
    except ValueError:
        raise ValueError(
            f"operands of shapes {' and '.join(str(x.shape) for x in operands)} do not broadcast: "
            "counted from the last axis, lengths must be equal or 1"
        ) from None
    return shape, common_layout(operands, len(shape))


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


def as_float32(x: Load, info: TensorInfo) -> Apply:
    """An operand's real value, as a float32 element."""
    return stored(real_of(x, info, x.view.shape), TensorInfo((), FLOAT32))


def host_table(entries: Array) -> Table:
    return Table(entries.tobytes(), View.dense(entries.dtype, entries.shape))


def rank_of(x: Load) -> Apply:
    """How far an 8- or 16-bit integer is above its dtype's lowest: its index in a table."""
    dtype = dtype_code(x.type)
    return Apply(f"uint(integer_of({dtype}, {{0}}.x) - lowest_of({dtype}))", (x,), "uint")


def entries_of(table: Array, x: Array) -> Array:
    """What `entry(table, rank_of(x))` gives."""
    return np.asarray(table[x.astype(np.int32) - np.iinfo(x.dtype).min])


def _has_256_values(info: TensorInfo) -> bool:
    """Whether a tensor has so few real values that a table is quicker than any formula."""
    quantization = info.quantization
    return quantization is not None and quantization.axis is None and info.dtype.itemsize == 1
