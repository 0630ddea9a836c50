"""Pad: a copy of the interior, then borders made from what is already in place."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from gcbackend.core.arguments import as_array, as_choice
from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import Array, as_stored, stored_zeros
from gcbackend.core.plan import Plan
from gcbackend.core.target import Target
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.copying import plan_copy
from gcbackend.schedules.copy.direct import unless_slower
from gcbackend.schedules.copy.transform import Transform
from gcbackend.schedules.legacy import Port, View
from gcbackend.schedules.legacy_op import LegacyOp
from gcbackend.schedules.op import cached
from gcbackend.schedules.reach import Reach

Widths = tuple[tuple[int, int], ...]

_NUMPY_MODES = {
    "constant": "constant",
    "replicate": "edge",
    "reflect": "symmetric",
    "reflect101": "reflect",
    "wrap": "wrap",
}


class _Pad(LegacyOp):
    name = "pad"

    def __init__(self, x: TensorInfo, widths: Widths, border: str, constant: bytes | None) -> None:
        self._widths, self._border = widths, border
        # It broadcasts against x. Bytes, since NumPy would not copy the gaps in a structure.
        zeros = stored_zeros(x)
        self._constant = zeros.tobytes() if constant is None else constant
        self._constant_shape = zeros.shape if constant is None else ()
        for axis, (length, pair) in enumerate(zip(x.shape, widths, strict=True)):
            if any(pair) and not length and border != "constant":
                raise ValueError(f"axis {axis} is empty, so only a constant border can extend it")
            if any(pair) and x.quantization and x.quantization.axis == axis:
                raise ValueError(
                    f"axis {axis} has a scale for each position, so it cannot be padded"
                )
        shape = [length + sum(pair) for length, pair in zip(x.shape, widths, strict=True)]
        self.inputs, self.outputs = (x,), (TensorInfo(shape, x.dtype, x.quantization, x.layout),)

    def reach(self, axis: int) -> Reach | None:
        return None if any(self._widths[axis]) else Reach((axis,))

    @property
    def settings(self) -> Hashable:
        return self._widths, self._border, self._constant

    def legacy_plan(self, limits: Limits) -> Plan:
        return self._plan(Port.plain(self.inputs[0]), Port.plain(self.outputs[0]), limits)

    def fused_plan(
        self, sources: Sequence[Port], dests: Sequence[Port], limits: Limits
    ) -> Plan | None:
        if any(port.steps and port.steps.axis is not None for port in (*sources, *dests)):
            return None
        return unless_slower(self._plan(sources[0], dests[0], limits), self.cached_plan(limits))

    def _plan(self, source: Port, dest: Port, limits: Limits) -> Plan:
        (x,), (result,) = self.inputs, self.outputs
        builder = PlanBuilder(2, Target(limits))
        filled = [range(low, low + n) for n, (low, _) in zip(x.shape, self._widths, strict=True)]
        interior = View.behind(source, map(range, x.shape)).copied_to(View.behind(dest, filled))
        plan_copy(builder, interior, 0, 1, Transform.between(source, dest))

        def slab(axis: int, positions: range) -> View:
            return View.behind(dest, (*filled[:axis], positions, *filled[axis + 1 :]))

        constant = Port.plain(TensorInfo(self._constant_shape, x.dtype))
        fill = View.behind(constant, map(range, self._constant_shape))
        # Inner axes first, so that the outer ones copy long rows.
        for axis in reversed(range(x.ndim)):
            inner, length = filled[axis], result.shape[axis]
            # Each side is seen from the far edge of the interior outwards.
            for line in range(inner.start, length), range(inner.stop - 1, -1, -1):
                if self._border == "constant":
                    box = fill.copied_to(slab(axis, line[len(inner) :]))
                    table = builder.table(self._constant).buffer
                    plan_copy(builder, box, table, 1, Transform.between(constant, dest))
                    continue
                for origin, place in _extensions(line, len(inner), self._border):
                    plan_copy(builder, slab(axis, origin).copied_to(slab(axis, place)), 1, 1)
            filled[axis] = range(length)
        return builder.finish()

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        (x,), (result,) = inputs, outputs
        if self._border != "constant" and x.ndim:
            mode: Any = _NUMPY_MODES[self._border]
            result[...] = np.pad(x, self._widths, mode)
            return
        result[...] = np.frombuffer(self._constant, x.dtype).reshape(self._constant_shape)
        result[
            *(slice(low, low + n) for n, (low, _) in zip(x.shape, self._widths, strict=True))
        ] = x


def _extensions(line: range, filled: int, border: str) -> Iterator[tuple[range, range]]:
    """Copies, as (from, to), that extend the first `filled` positions of a line over the rest."""
    if filled == len(line):
        return
    if border == "replicate" or filled == 1:
        yield line[filled - 1 : filled], line[filled:]
        return
    if border != "wrap":
        mirrored = line[:filled] if border == "reflect" else line[1 : filled - 1]
        place = line[filled : filled + len(mirrored)]
        yield mirrored[::-1][: len(place)], place
        filled += len(place)
    # One period is in place, and each copy doubles it.
    while place := line[filled : 2 * filled]:
        yield line[: len(place)], place
        filled *= 2


def as_widths(widths: Any, rank: int) -> Widths:
    """A (before, after) pair for each axis, from any form that `numpy.pad` takes."""
    try:
        pairs = np.broadcast_to(as_array(widths, "widths"), (rank, 2))
    except ValueError:
        raise ValueError(
            f"widths must be a number, a (before, after) pair, or {rank} pairs; got {widths!r}"
        ) from None
    if pairs.dtype.kind not in "iu":
        raise TypeError(f"widths must be integers, got {widths!r}")
    if np.any(pairs < 0):
        raise ValueError(f"widths must not be negative, got {widths!r}; slice to crop")
    return tuple(map(tuple, pairs.tolist()))


def as_border(border: Any) -> str:
    return as_choice(border, _NUMPY_MODES, "border")


def as_constant(constant: Any, dtype: np.dtype[Any]) -> bytes | None:
    if constant is None:
        return None
    if np.ndim(constant):
        raise TypeError(f"constant must be a single value, got {constant!r}")
    if dtype.kind in "iuf":
        return as_stored(constant, dtype, "constant").tobytes()
    # Zero stands for zero bits in a dtype that holds no numbers.
    is_zero = isinstance(constant, int) and not constant
    return bytes(dtype.itemsize) if is_zero else np.array(constant, dtype).tobytes()


pad = cached(_Pad)
