"""Roll: along each axis, two parts change places."""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_axis, as_integers, check_plain
from gcbackend.core.indexing import key_along
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.quantization import Quantization
from gcbackend.core.view import Key
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Load
from gcbackend.ops.gather import gather
from gcbackend.ops.pointwise import as_tensor_beside
from gcbackend.ops.result_type import check_same_quantization
from gcbackend.ops.sequences import arange
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.copy.parts import plan_parts
from gcbackend.schedules.op import Elementwise, cached
from gcbackend.schedules.reach import Reach
from gcbackend.tensors.calls import apply
from gcbackend.tensors.tensor import Tensor

# Each axis doubles the blocks to be copied, so more than this many take another pass.
_AXES_A_PASS = 3


def roll(
    x: ArrayLike,
    /,
    shift: ArrayLike,
    axis: int | Sequence[int] | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Move the elements on by `shift` along each axis; those that leave come back at the start.

    With no axis, they move in row-major order. A shift that is in a tensor is not read.
    """
    x = as_tensor_beside(x, (shift,), out)
    if axis is None:
        rolled = roll(x.reshape(-1), shift, 0).reshape(x.shape)
        info = TensorInfo(x.shape, x.dtype, rolled.quantization, x.info.layout)
        rolled = Tensor(info, x.device, rolled._memory)
        return rolled if out is None else _rolled(rolled, [], out)
    axes = [as_axis(each, x.ndim) for each in as_integers(axis, "axis")]
    if isinstance(shift, Tensor):
        return _gathered(x, shift, axes, out)
    totals = [0] * x.ndim
    for each, step in _paired(axes, as_integers(shift, "shift")):
        totals[each] = (totals[each] + step) % max(x.shape[each], 1)
    return _rolled(x, [(each, total) for each, total in enumerate(totals) if total], out)


def _paired(axes: Sequence[int], shifts: Sequence[Any]) -> Iterator[tuple[int, Any]]:
    """One axis serves all shifts, or one shift all axes."""
    if len(axes) != len(shifts) and 1 not in (len(axes), len(shifts)):
        raise ValueError(f"shift has {len(shifts)} values, but axis has {len(axes)}")
    for n in range(len(axes) if len(shifts) == 1 else len(shifts)):
        yield axes[n % len(axes)], shifts[n % len(shifts)]


def _gathered(x: Tensor, shifts: Tensor, axes: Sequence[int], out: Tensor | None) -> Tensor:
    check_plain(shifts, "shift")
    if shifts.dtype.kind not in "iu" or shifts.ndim > 1:
        raise TypeError(f"shift must be integers, got {shifts.dtype} of shape {shifts.shape}")
    moves = list(_paired(axes, list(shifts.reshape(-1))))
    if not (moves and x.size):
        return _rolled(x, [], out)
    for number, (axis, shift) in enumerate(moves, 1):
        line = arange(x.shape[axis], device=x.device)
        # The shift is first taken modulo the length, so that no difference overflows.
        positions = line - gather(line, shift, mode="wrap")
        x = gather(x, positions, axis, mode="wrap", out=out if number == len(moves) else None)
    return x


def _rolled(x: Tensor, moves: Sequence[tuple[int, int]], out: Tensor | None) -> Tensor:
    if earlier := moves[:-_AXES_A_PASS]:
        x = _rolled(x, earlier, None)
    op = _roll_op(x.info, *moves[-_AXES_A_PASS:])
    if out is not None:
        check_same_quantization(out.info, op.outputs[0], "out")
    return apply(op, x, out=out)


class _Roll(Elementwise):
    """A move is an axis, and a shift that is above zero and below the axis's length."""

    name = "roll"

    def __init__(self, x: TensorInfo, *moves: tuple[int, int]) -> None:
        self._shifts, quantization = dict(moves), x.quantization
        if quantization and quantization.axis in self._shifts:
            shift = self._shifts[quantization.axis]
            scales, zero_points = quantization.scale, quantization.zero_point
            rolled = np.roll(scales, shift), np.roll(zero_points, shift)
            quantization = Quantization(*rolled, quantization.axis)
        self.inputs, self.outputs = (x,), (TensorInfo(x.shape, x.dtype, quantization, x.layout),)

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        if not self._shifts:
            super().plan(builder, sources, dests)
            return
        (x,), (dest,), axis = sources, dests, max(self._shifts)
        if x.expr or dest.expr:
            raise DeclinedError
        # Along the innermost axis the parts may be narrow, so they are joined as by concat.
        for read, written in self._blocks(whole_axis=axis):
            source, whole = x.view.at(read), dest._replace(view=dest.view.at(written))
            parts = [
                (x._replace(view=source.at(key_along(source.shape, axis, origin))), place)
                for origin, place in self._parts(axis)
            ]
            plan_parts(builder, whole, axis, parts, splits=False)

    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment]:
        (x,), (dest,) = sources, dests
        return [
            Assignment(Load(dest.buffer, dest.view.at(written)), Load(x.buffer, x.view.at(read)))
            for read, written in self._blocks()
        ]

    def reach(self, axis: int) -> Reach | None:
        return None if axis in self._shifts else Reach((axis,))

    @property
    def settings(self) -> Hashable:
        return tuple(self._shifts.items())

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        (x,) = inputs
        for axis, shift in self._shifts.items():
            x = np.roll(x, shift, axis)
        outputs[0][...] = x

    def _parts(self, axis: int) -> list[tuple[range, range]]:
        """Positions along an axis of x, each with those that they move to."""
        line, shift = range(self.inputs[0].shape[axis]), self._shifts[axis]
        return [(line[-shift:], line[:shift]), (line[:-shift], line[shift:])]

    def _blocks(self, whole_axis: int | None = None) -> Iterator[tuple[Key, Key]]:
        """Keys of x, each with the key of the result that it moves to."""
        lines = map(range, self.inputs[0].shape)
        choices = [
            self._parts(axis) if axis in self._shifts and axis != whole_axis else [(line, line)]
            for axis, line in enumerate(lines)
        ]
        for block in itertools.product(*choices):
            yield tuple(origin for origin, _ in block), tuple(place for _, place in block)


_roll_op = cached(_Roll)
