"""Extending the axes of a tensor. The work is in `schedules/copy/padding.py`."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_array, as_choice
from gcbackend.core.indexing import numpy_key
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import name_of
from gcbackend.core.numbers import Array
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand, Widths
from gcbackend.expr.terms import Load
from gcbackend.ops.constants import constant_input
from gcbackend.ops.examples import GREY, USUAL, example
from gcbackend.ops.pointwise import as_tensor_beside
from gcbackend.ops.result_type import check_same_quantization
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.padding import plan_pad
from gcbackend.schedules.op import Op, cached, plan_assignments
from gcbackend.schedules.reach import Reach
from gcbackend.tensors.calls import apply
from gcbackend.tensors.tensor import Tensor

_NUMPY_MODES = {
    "constant": "constant",
    "replicate": "edge",
    "reflect": "symmetric",
    "reflect101": "reflect",
    "wrap": "wrap",
}


def pad(
    x: ArrayLike,
    widths: ArrayLike,
    *,
    border: str = "constant",
    constant: Any = None,
    out: Tensor | None = None,
) -> Tensor:
    """Extend each axis by `widths`, given as to `numpy.pad`.

    `border` is "constant", "replicate", "reflect", "reflect101" or "wrap". NumPy calls the middle
    three "edge", "symmetric" and "reflect". `constant` is a stored value, or one for each channel,
    on the host or in a tensor. By default it is real zero.
    """
    x = as_tensor_beside(x, (constant,), out)
    widths, inputs = _as_widths(widths, x.ndim), [x]
    if as_choice(border, _NUMPY_MODES, "border") == "constant":
        inputs.append(constant_input(constant, x, _channel_axis(x.info)))
    op = _pad_op(widths, border, *(tensor.info for tensor in inputs))
    if out is not None:
        check_same_quantization(out.info, op.outputs[0], "out")
    return apply(op, *inputs, out=out)


class _Pad(Op):
    """A constant border's value is a second input."""

    name = "pad"

    def __init__(self, widths: Widths, border: str, x: TensorInfo, *constant: TensorInfo) -> None:
        self._widths, self._border = widths, border
        # Those along which the constant varies.
        self._channels = [axis for c in constant for axis, n in enumerate(c.shape) if n != 1]
        for axis, (length, pair) in enumerate(zip(x.shape, widths, strict=True)):
            if any(pair) and not length and border != "constant":
                raise ValueError(f"axis {axis} is empty, so only a constant border can extend it")
            if any(pair) and x.quantization and x.quantization.axis == axis:
                raise ValueError(
                    f"axis {axis} has a scale for each position, so it cannot be padded"
                )
            if any(pair) and axis in self._channels:
                raise ValueError(
                    f"constant has a value for each position along axis {axis}, so that axis "
                    "cannot be padded: give it the widths (0, 0)"
                )
        sizes = list(zip(x.shape, widths, strict=True))
        self._interior = tuple(range(before, before + length) for length, (before, _) in sizes)
        shape = [length + sum(pair) for length, pair in sizes]
        self.inputs = (x, *constant)
        self.outputs = (TensorInfo(shape, x.dtype, x.quantization, x.layout),)
        # Of x, or of the constant alone.
        self._is_copy = not (x.size and any(map(any, widths)))
        self.margin_widths = widths if constant and not self._is_copy else None

    def reach(self, axis: int) -> Reach | None:
        axes = axis, axis if axis in self._channels else None
        return None if any(self._widths[axis]) else Reach(axes[: len(self.inputs)])

    @property
    def settings(self) -> Hashable:
        return self._widths, self._border

    @property
    def moved_bytes(self) -> int:
        return self.inputs[0].nbytes + self.outputs[0].nbytes

    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment] | None:
        if not self._is_copy:
            return None
        (dest,), source = dests, sources[0 if self.inputs[0].size else -1]
        repeated = Load(source.buffer, source.view.broadcast_to(dest.view.shape))
        return [Assignment(dest.load, repeated)]

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        if self._is_copy:
            plan_assignments(builder, self, sources, dests)
        else:
            constant = sources[1] if self._border == "constant" else None
            plan_pad(builder, Border(self._border), self._widths, sources[0], constant, dests[0])

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        x, (result,) = inputs[0], outputs
        if self._border == "constant":
            result[...] = inputs[1]
            result[numpy_key(self._interior)] = x
        else:
            mode: Any = _NUMPY_MODES[self._border]
            result[...] = np.pad(x, self._widths, mode) if x.ndim else x


_pad_op = cached(_Pad)


def _as_widths(widths: Any, rank: int) -> Widths:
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


def _channel_axis(x: TensorInfo) -> int | None:
    if layout := name_of(x.layout):
        return layout.index("C") if "C" in layout else None
    return x.ndim - 1 if x.ndim else None


EXAMPLES = tuple(
    example(pad, border, USUAL, GREY, widths=2, border=border) for border in ("constant", "reflect")
)
