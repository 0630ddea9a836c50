"""Tile and repeat: each is one strided copy, whose source has axes of stride zero."""

import itertools
import operator
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_array, as_axis, as_integers
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.quantization import Quantization
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Load
from gcbackend.ops.gather import gather
from gcbackend.ops.result_type import check_same_quantization
from gcbackend.schedules.op import Elementwise, cached
from gcbackend.schedules.reach import Reach
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.tensor import Tensor


def tile(x: ArrayLike, repetitions: int | Sequence[int], /, *, out: Tensor | None = None) -> Tensor:
    """All of x, so many times along each of the last axes. More counts than axes add axes."""
    (x,) = as_tensors(x, out=out)
    counts = as_integers(repetitions, "repetitions")
    if min(counts, default=0) < 0:
        raise ValueError(f"repetitions must not be negative, got {counts}")
    x = x[(None,) * (len(counts) - x.ndim)]
    return _repeated("tile", x, (1,) * (x.ndim - len(counts)) + counts, out)


def repeat(
    x: ArrayLike, repeats: ArrayLike, /, axis: int | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Each position along `axis`, so many times in a row. With no axis, x is flattened.

    `repeats` is one count, or one for each position. A tensor of them is read, to learn the shape.
    """
    x = as_tensors(x, *[repeats] * isinstance(repeats, Tensor), out=out)[0]
    x, axis = (x.reshape(-1), 0) if axis is None else (x, as_axis(axis, x.ndim))
    counts, length = _as_counts(repeats, x.shape[axis]), x.shape[axis]
    if counts.size == 1:
        each = tuple(counts.item() if place == axis else 1 for place in range(x.ndim))
        return _repeated("repeat", x, each, out)
    # A float cannot overflow.
    if (total := counts.sum(dtype=float)) * 4 > x.device.limits.max_tensor_bytes:
        raise MemoryError(f"repeats add up to {total:,.0f}, more indices than a tensor can hold")
    positions = np.arange(length, dtype=np.uint32).repeat(counts.astype(np.intp))
    return gather(x, positions, axis, out=out)


def _as_counts(repeats: Any, length: int) -> Array:
    counts = as_array(repeats, "repeats")
    if counts.dtype.kind not in "iu" and counts.size:
        raise TypeError(f"repeats must be integers, got {counts.dtype}")
    if counts.shape not in ((), (1,), (length,)):
        raise ValueError(f"repeats has shape {counts.shape}: give one count, or {length} counts")
    if counts.size and counts.min() < 0:
        raise ValueError(f"repeats must not be negative, got {counts.min()}")
    return counts


def _repeated(name: str, x: Tensor, counts: tuple[int, ...], out: Tensor | None) -> Tensor:
    op = _repeat_op(name, x.info, counts)
    if out is not None:
        check_same_quantization(out.info, op.outputs[0], "out")
    return apply(op, x, out=out)


class _Repeat(Elementwise):
    """An axis of the result is seen as two: the copies, and x's own. A tile's copies are outer."""

    def __init__(self, name: str, x: TensorInfo, counts: tuple[int, ...]) -> None:
        self.name, self._counts, self._tiles = name, counts, name == "tile"
        quantization = x.quantization
        if quantization and (axis := quantization.axis) is not None:
            spread: Any = np.tile if self._tiles else np.repeat
            values = quantization.scale, quantization.zero_point
            scales, zero_points = (spread(each, counts[axis]) for each in values)
            quantization = Quantization(scales, zero_points, axis)
        shape = tuple(map(operator.mul, x.shape, counts))
        self.inputs, self.outputs = (x,), (TensorInfo(shape, x.dtype, quantization, x.layout),)

    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment]:
        (x,), (dest,) = sources, dests
        shape = self._paired(self._counts, x.view.shape)
        strides = self._paired([0] * len(self._counts), x.view.strides)
        # Cutting axes in two never needs a copy.
        written = dest.view.reshaped(shape)
        assert written is not None
        read = Load(x.buffer, x.view._replace(shape=shape, strides=strides))
        return [Assignment(Load(dest.buffer, written), read)]

    def reach(self, axis: int) -> Reach | None:
        return Reach((axis,)) if self._counts[axis] == 1 else None

    @property
    def settings(self) -> Hashable:
        return self._counts

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        (x,) = inputs
        if self._tiles:
            x = np.tile(x, self._counts)
        else:
            for axis, count in enumerate(self._counts):
                x = x.repeat(count, axis)
        outputs[0][...] = x

    def _paired(self, copies: Sequence[int], own: Sequence[int]) -> tuple[int, ...]:
        outer, inner = (copies, own) if self._tiles else (own, copies)
        return tuple(itertools.chain(*zip(outer, inner, strict=True)))


_repeat_op = cached(_Repeat)
