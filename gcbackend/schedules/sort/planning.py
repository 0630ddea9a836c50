"""Chooses how to sort, and where values and indices lie between the passes."""

from gcbackend.core.numbers import DType
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.sort.lines import INDEX, Lines, Sorter, copy, temporary
from gcbackend.schedules.sort.radix import Radix
from gcbackend.schedules.sort.selection import Selection
from gcbackend.schedules.sort.short import is_short, plan_short


def plan_sort(
    builder: PlanBuilder,
    source: Operand,
    values: Operand | None,
    indices: Operand | None,
    axis: int,
    descending: bool,
) -> None:
    """A stable sort along an axis, into the elements, their int32 positions, or both.

    Destinations that are shorter along the axis get the first elements. Any view will do.
    """
    if any(each and each.expr for each in (source, values, indices)):
        raise DeclinedError
    kept = min(each.view.shape[axis] for each in (values, indices) if each)
    dtype, length = source.view.dtype, source.view.shape[axis]
    count = source.view.size // length
    source = _with_axis_last(source, axis)
    values, indices = (each and _with_axis_last(each, axis) for each in (values, indices))
    sorter = Sorter(builder, dtype, bool(indices), descending)

    lines = None
    while selection := Selection.choose(sorter, count, length, kept):
        lines = lines or _Buffers(builder, dtype, (count, length)).read(source, 0)
        lines = selection.plan(sorter, lines)
        length = lines.length

    radix = None if is_short(sorter, length) else Radix(sorter, count, length)
    passes = radix.passes if radix else 1
    for_values = _Buffers(builder, dtype, (count, length), values)
    for_indices = _Buffers(builder, INDEX, (count, length), indices)
    lines = lines or for_values.read(source, passes)
    for number in range(passes):
        if left := passes - 1 - number:
            dest = Lines(for_values.before(left), indices and for_indices.before(left))
        else:
            dest = Lines(for_values.last(), for_indices.last())
        if radix:
            radix.plan_pass(number, lines, dest)
        else:
            plan_short(sorter, lines, dest)
        lines = dest
    for written, result in (lines.values, values), (lines.indices, indices):
        if written and result and not result.view.is_dense:
            copy(builder, _reshaped(written, result.view.shape), result)


class _Buffers:
    """The two between which values, or indices, go back and forth. Each is made when first needed.

    A result with room for whole lines and no gaps is one of them: the last if its lines are rows,
    and otherwise the one before.
    """

    def __init__(
        self,
        builder: PlanBuilder,
        dtype: DType,
        shape: tuple[int, int],
        result: Operand | None = None,
    ) -> None:
        self._builder, self._dtype, self._shape, self._result = builder, dtype, shape, result
        self._buffers: dict[int, Operand] = {}
        if result:
            start, stop = result.view.extent
            rows = View.dense(dtype, shape, start)
            if result.view.nbytes == stop - start == rows.nbytes:
                self._buffers[0 if result.view.is_dense else 1] = Operand(result.buffer, rows)

    def before(self, passes: int) -> Operand:
        """Where the lines lie with so many passes to go."""
        if passes % 2 not in self._buffers:
            self._buffers[passes % 2] = temporary(self._builder, self._dtype, self._shape)
        return self._buffers[passes % 2]

    def read(self, source: Operand, passes: int) -> Lines:
        """A source's lines as rows: where they lie, or else copied."""
        if source.view.is_dense:
            return Lines(_reshaped(source, self._shape), None)
        rows = self.before(passes)
        copy(self._builder, source, _reshaped(rows, source.view.shape))
        return Lines(rows, None)

    def last(self) -> Operand | None:
        """What the last pass writes: the result, if its lines are rows."""
        if self._result is None:
            return None
        count, kept = self._shape[0], self._result.view.shape[-1]
        if self._result.view.is_dense:
            return _reshaped(self._result, (count, kept))
        rows = self.before(0)
        return rows._replace(view=rows.view.at((range(count), range(kept))))


def _with_axis_last(operand: Operand, axis: int) -> Operand:
    others = [other for other in range(len(operand.view.shape)) if other != axis]
    return operand._replace(view=operand.view.permuted([*others, axis]))


def _reshaped(operand: Operand, shape: tuple[int, ...]) -> Operand:
    view = operand.view.reshaped(shape)
    assert view is not None
    return operand._replace(view=view)
