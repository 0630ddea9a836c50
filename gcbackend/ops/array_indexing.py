"""`t[key]` and `t[key] = value`, where the key has arrays of integers or masks."""

import math
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.indexing import is_index_array, reshaped
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.plan import WORD_BYTES
from gcbackend.core.view import View
from gcbackend.expr.terms import PAIR
from gcbackend.ops.cast import cast
from gcbackend.ops.gather import check_on_host, gather, gather_op, host_indices
from gcbackend.ops.gather_op import CHECKED
from gcbackend.ops.nonzero import nonzero, true_positions
from gcbackend.ops.result_type import ResultType
from gcbackend.ops.scatter import Positions, Scatter
from gcbackend.ops.selection import where
from gcbackend.runtime.profiling import one_event
from gcbackend.schedules.copy.op import assign
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.execute import execute
from gcbackend.tensors.gathers import execute_checked
from gcbackend.tensors.host import as_ndarray
from gcbackend.tensors.storage import view_of
from gcbackend.tensors.tensor import Tensor

Index = Tensor | Array


class _Selection(NamedTuple):
    """What the basic indices leave, arranged so that the arrays select along neighbouring `axes`.

    The result has the shape to which the arrays broadcast in place of those axes.
    """

    view: Tensor
    axes: range
    arrays: list[Index]

    @property
    def lengths(self) -> tuple[int, ...]:
        return self.view.shape[self.axes.start : self.axes.stop]

    @property
    def mask(self) -> Index | None:
        """The only array, if it is boolean."""
        return self.arrays[0] if len(self.arrays) == 1 and self.arrays[0].dtype == bool else None

    def shape_with(self, lengths: Sequence[int]) -> tuple[int, ...]:
        return (*self.view.shape[: self.axes.start], *lengths, *self.view.shape[self.axes.stop :])

    @property
    def merged_shape(self) -> tuple[int, ...]:
        """With one axis for all the selected ones."""
        return self.shape_with([math.prod(self.lengths)])


def _read(t: Tensor, key: Any) -> Tensor:
    selection = _selected(t, key)
    if len(selection.arrays) == 1 and selection.mask is None:
        return gather(selection.view, selection.arrays[0], selection.axes.start)
    positions = _positions(selection, distinct=False)
    merged = selection.view.reshape(selection.merged_shape)
    return gather(merged, positions, selection.axes.start, mode="fill")


def _write(t: Tensor, key: Any, value: Tensor) -> None:
    selection = _selected(t, key)
    view, axes, mask = selection.view, selection.axes, selection.mask
    shape = (1,) if mask is not None else _common_shape(selection.arrays)
    # The value's lengths along the arrays' axes.
    stop = value.ndim - (view.ndim - axes.stop)
    varies = any(n != 1 for n in value.shape[max(stop - len(shape), 0) : max(stop, 0)])
    if mask is not None and not varies:
        _fill(selection, mask, _conformed(value, selection, shape))
        return
    # Rival writes to one word leave one of them. Anything larger or smaller could be mixed.
    is_word = view.dtype.itemsize == WORD_BYTES and math.prod(selection.shape_with(())) == 1
    positions = _positions(selection, distinct=varies and not is_word)
    value = _conformed(value, selection, positions.shape)
    execute(Scatter(value.info, positions.info, view.info, axes), (value, positions), (view,))


def _fill(selection: _Selection, mask: Index, value: Tensor) -> None:
    """Assign the same to every true position, which needs no count of them."""
    view, axes = selection.view, selection.axes
    _, mask = as_tensors(view, mask)
    shape = ((1,) * view.ndim + value.shape)[-len(selection.merged_shape) :]
    shape = (*shape[: axes.start], *[1] * len(axes), *shape[axes.start + 1 :])
    stored, value = _as_bits(view), _as_bits(value.reshape(shape))
    mask = _as_bits(mask)[..., *[None] * (stored.ndim - axes.stop)]
    where(mask, value, stored, out=stored)


def _as_bits(t: Tensor) -> Tensor:
    """A view with no layout or quantization, of a dtype that `where` passes on unchanged."""
    view = view_of(t)
    if view.itemsize > PAIR.itemsize:
        view = View(PAIR, (*view.shape, 2), (*view.strides, PAIR.itemsize), view.offset)
    elif view.itemsize > WORD_BYTES or view.dtype.kind not in "biuf":
        view = view._replace(dtype=np.dtype(f"u{view.itemsize}"))
    return t._seen_as(TensorInfo(view.shape, view.dtype), view)


def _conformed(value: Tensor, selection: _Selection, shape: tuple[int, ...]) -> Tensor:
    """The value, checked and requantised as if it were assigned to what the key would read."""
    x, converts = selection.view.info, value.quantization is not None
    x = x if converts else TensorInfo(x.shape, x.dtype, layout=x.layout)
    x, chosen = reshaped(x, selection.merged_shape), TensorInfo(shape, np.int32)
    (result,) = gather_op(x, chosen, selection.axes.start, 0, CHECKED, ResultType()).outputs
    op = assign("assign", value.info, result)
    return apply(op, value) if converts else value


def _positions(selection: _Selection, *, distinct: bool) -> Tensor:
    """What the arrays select, counted through all the selected axes."""
    view, arrays = selection.view, selection.arrays
    if isinstance(mask := selection.mask, Tensor):
        return true_positions(mask, "indexing with a mask")
    if mask is not None:
        return as_tensors(view, np.flatnonzero(mask).astype(np.uint32))[1]
    _, *tensors = as_tensors(view, *arrays)
    if len(arrays) == 1:
        (indices,) = tensors
    else:
        dtypes = {each.dtype for each in tensors}
        dtype = dtypes.pop() if len(dtypes) == 1 else np.dtype(np.int64)
        indices = Tensor(TensorInfo((*_common_shape(arrays), len(arrays)), dtype), view.device)
        for level, each in enumerate(tensors):
            indices[..., level] = each if each.dtype == dtype else cast(each, dtype)
    raises = indices.size > 0 and any(isinstance(each, Tensor) for each in arrays)
    op = Positions(indices.info, selection.lengths, raises, distinct)
    if not raises:
        return apply(op, indices)
    execute_checked(op, [indices], positions := Tensor(op.outputs[0], view.device))
    return positions


def _common_shape(arrays: Sequence[Index]) -> tuple[int, ...]:
    shapes = [each.shape for each in arrays]
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise IndexError(f"arrays of indices must broadcast, got shapes {shapes}") from None


def _selected(t: Tensor, key: Any) -> _Selection:
    items = [*key] if isinstance(key, tuple) else [key]
    arrays = {place: _as_index(item) for place, item in enumerate(items) if is_index_array(item)}
    # The basic indices that stand for each item. A 0-d mask selects along a new axis.
    basics: list[list[Any]] = [[item] for item in items]
    for place, array in arrays.items():
        rank = array.ndim if array.dtype == bool else 1
        basics[place] = [slice(None)] * rank if rank else [None]
    flat = [item for basic in basics for item in basic]
    view = t[tuple(flat)]

    skipped = t.ndim - sum(item is not None and item is not ... for item in flat)
    axes: list[int] = []
    checked: list[Index] = []
    axis = axis_of_t = 0
    for place, basic in enumerate(basics):
        count = skipped if basic[0] is ... else len(basic)
        if place in arrays:
            axes += range(axis, axis + count)
            checked.append(_checked(arrays[place], view.shape[axis : axis + count], axis_of_t))
        axis += 0 if _is_integer(basic[0]) else count
        axis_of_t += 0 if basic[0] is None else count
    if len(checked) > 1:
        checked = [indices for array in checked for indices in _as_integers(array)]

    # In NumPy's rule integers count as arrays, and if anything parts those, their axes come first.
    places = [place for place, item in enumerate(items) if place in arrays or _is_integer(item)]
    if places[-1] - places[0] < len(places):
        return _Selection(view, range(axes[0], axes[-1] + 1), checked)
    others = [axis for axis in range(view.ndim) if axis not in axes]
    return _Selection(view.transpose([*axes, *others]), range(len(axes)), checked)


def _is_integer(item: Any) -> bool:
    """For a basic index."""
    return not (item is None or item is ... or isinstance(item, slice))


def _as_index(item: Any) -> Index:
    array = item if isinstance(item, Tensor) else as_ndarray(item)
    if isinstance(array, Tensor) and array.quantization:
        raise TypeError("a quantised tensor is no index: use dequantize, and then astype")
    if array.dtype.kind in "biu":
        return array
    if not isinstance(item, Tensor):
        with suppress(TypeError):
            return host_indices(item)
    raise IndexError(f"an array of indices must hold integers or bools, not {array.dtype}")


def _checked(array: Index, lengths: tuple[int, ...], first_axis: int) -> Index:
    if array.dtype != bool:
        if not isinstance(array, Tensor):
            check_on_host(array, lengths, first_axis)
        return array
    if array.ndim and array.shape != lengths:
        raise IndexError(
            f"a mask of shape {array.shape} does not match the lengths {lengths} that the tensor "
            f"has from axis {first_axis} on"
        )
    return array if array.ndim else array[None]


def _as_integers(array: Index) -> Sequence[Index]:
    if array.dtype != bool:
        return [array]
    return nonzero(array) if isinstance(array, Tensor) else np.nonzero(array)


INDEXING: dict[Callable[..., Any] | str, Callable[..., Any]] = {
    operator.getitem: one_event(_read),
    operator.setitem: one_event(_write, lambda _: "assign"),
}
