"""The op that writes one tensor's elements to another."""

from collections.abc import Sequence

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import check_same_axes
from gcbackend.core.numbers import Array, DType, converted_values
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.quantization import converted
from gcbackend.expr.terms import Expr, Load
from gcbackend.schedules.op import Elementwise, cached
from gcbackend.schedules.reach import Reach


class Copy(Elementwise):
    """The source is broadcast as in NumPy, and requantised if both are quantised, differently."""

    def __init__(self, name: str, source: TensorInfo, dest: TensorInfo) -> None:
        if source.dtype != dest.dtype:
            raise TypeError(f"the value has dtype {source.dtype}, not {dest.dtype}; cast it first")
        padded = ((1,) * source.ndim + dest.shape)[dest.ndim :]
        if any(n not in (1, m) for n, m in zip(source.shape, padded, strict=True)):
            raise ValueError(f"a value of shape {source.shape} does not broadcast to {dest.shape}")
        check_same_axes(dest.layout, source.layout, "the destination")
        self.name, self.inputs, self.outputs = name, (source,), (dest,)
        before, after = source.quantization, dest.quantization
        # Under broadcasting, equal quantizations may still pair different channels.
        regroups = before and before.axis is not None and source.shape != dest.shape
        self._converts = bool(before and after and (regroups or before != after))

    @property
    def moved_bytes(self) -> int:
        return 2 * self.outputs[0].nbytes

    def reach(self, axis: int) -> Reach | None:
        source_axis = axis - self.outputs[0].ndim + self.inputs[0].ndim
        return Reach((source_axis if source_axis >= 0 else None,))

    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment]:
        (source,), (dest,) = sources, dests
        expr: Expr = Load(source.buffer, source.view.broadcast_to(dest.view.shape))
        if self._converts:
            expr = converted(expr, self.inputs[0], self.outputs[0])
        return [Assignment(dest.load, expr)]

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        (x,), (result,) = inputs, outputs

        def spread(array: Array) -> Array:
            shape = array.shape[max(array.ndim - result.ndim, 0) :]
            return np.broadcast_to(array.reshape(shape), result.shape)

        if self._converts:
            x = converted_values(x, self.inputs[0], self.outputs[0], spread)
        result[...] = x


assign = cached(Copy)


@cached
def copy_op(name: str, source: tuple[int, ...], dest: tuple[int, ...], dtype: DType) -> Copy:
    """Of stored values, between tensors of these shapes."""
    return Copy(name, TensorInfo(source, dtype), TensorInfo(dest, dtype))
