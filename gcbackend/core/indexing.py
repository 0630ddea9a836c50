"""What indexing, permuting, reshaping and broadcasting make of a description."""

import math
import operator
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from gcbackend.core.arguments import as_axis, as_integers
from gcbackend.core.info import TensorInfo, as_shape
from gcbackend.core.layouts import followed, reshaped_layout
from gcbackend.core.quantization import Quantization, on_axis, select_channels
from gcbackend.core.regions import ValidRegion
from gcbackend.core.view import Key

_SLICES = frozenset([slice])
_BASIC = frozenset([int, slice, type(None), type(...)])


def as_key(key: Any, shape: tuple[int, ...]) -> Key | None:
    """What was written in square brackets, with an entry for every axis. None if it has arrays."""
    items = key if isinstance(key, tuple) else (key,)
    if len(items) <= len(shape) and _SLICES.issuperset(map(type, items)):
        # A crop, the commonest key, has no axis to add, drop or skip.
        return (*map(_span, items, shape), *map(range, shape[len(items) :]))
    if not _BASIC.issuperset(map(type, items)) and any(map(is_index_array, items)):
        return None
    ellipses = [place for place, item in enumerate(items) if item is Ellipsis]
    used = len([item for item in items if item is not None]) - len(ellipses)
    if len(ellipses) > 1:
        raise IndexError("an index can have only one ellipsis")
    if used > len(shape):
        raise IndexError(f"too many indices: got {used} for a tensor of shape {shape}")
    rest = ellipses[0] if ellipses else len(items)
    items = (*items[:rest], *[slice(None)] * (len(shape) - used), *items[rest + 1 :])
    axes = iter(enumerate(shape))
    return tuple([None if item is None else _along(item, *next(axes)) for item in items])


def is_index_array(item: Any) -> bool:
    """Whether an item of a key is an array, a tensor or a sequence. A bool is a 0-d mask."""
    is_array = hasattr(item, "__array__") and not isinstance(item, np.generic)
    return is_array or isinstance(item, list | tuple | range | bool | np.bool_)


def _span(item: slice, length: int) -> range:
    return range(length)[item] or range(0)


def _along(item: Any, axis: int, length: int) -> int | range:
    if isinstance(item, slice):
        return _span(item, length)
    if not hasattr(item, "__index__"):
        raise IndexError(
            "a tensor takes integers, slices, None, ..., and arrays of integers or bools as "
            f"indices, got {type(item).__name__}"
        )
    if not -length <= operator.index(item) < length:
        raise IndexError(f"index {item} is out of range for axis {axis} of length {length}")
    return operator.index(item) % length


def key_along(shape: tuple[int, ...], axis: int, item: int | range | None) -> Key:
    """The key that takes all of every other axis."""
    return (*map(range, shape[:axis]), item, *map(range, shape[axis + (item is not None) :]))


def indexed(info: TensorInfo, key: Key) -> TensorInfo:
    shape = [1 if item is None else len(item) for item in key if not isinstance(item, int)]
    quantization, layout = info.quantization, info.layout
    if quantization or layout:
        axes, origins = iter(range(info.ndim)), list[int | None]()
        for item in key:
            axis = None if item is None else next(axes)
            if item is not None and info.quantization and info.quantization.axis == axis:
                quantization = select_channels(info.quantization, item, len(origins))
            if not isinstance(item, int):
                origins.append(axis)
        layout = followed(layout, origins)
    return TensorInfo(shape, info.dtype, quantization, layout)


def indexed_region(region: ValidRegion, key: Key) -> ValidRegion:
    """The part of a valid region that a key selects."""
    sides = zip(region.anchor, region.shape, strict=True)
    anchor, shape, is_empty = [], [], False
    for item in key:
        start, length = (0, 1) if item is None else next(sides)
        if isinstance(item, int):
            is_empty = is_empty or not start <= item < start + length
            continue
        taken = range(1) if item is None else item
        forwards = taken if taken.step > 0 else taken[::-1]
        first, stop = (bisect_left(forwards, end) for end in (start, start + length))
        anchor.append(first if taken.step > 0 else len(taken) - stop)
        shape.append(stop - first)
    return ValidRegion(anchor, [0] * len(shape) if is_empty else shape)


def numpy_key(key: Key) -> tuple[Any, ...]:
    """The same key for an array. It always gives a view."""
    slices = (
        slice(item.start, item.stop if item.stop >= 0 else None, item.step)
        if isinstance(item, range)
        else item
        for item in key
    )
    return (*slices, ...)


def as_permutation(axes: Any, rank: int) -> tuple[int, ...]:
    """With no axes, they are reversed."""
    if axes is None:
        return tuple(reversed(range(rank)))
    axes = as_integers(axes, "axes")
    order = tuple(as_axis(axis, rank) for axis in axes) if len(axes) == rank else ()
    if len(axes) != rank or len(set(order)) != rank:
        raise ValueError(f"axes must name each of the tensor's {rank} axes once, got {axes}")
    return order


def permuted(info: TensorInfo, axes: Sequence[int]) -> TensorInfo:
    quantization = info.quantization
    if quantization and quantization.axis is not None:
        quantization = on_axis(quantization, axes.index(quantization.axis))
    shape = [info.shape[axis] for axis in axes]
    return TensorInfo(shape, info.dtype, quantization, followed(info.layout, axes))


def permuted_region(region: ValidRegion, axes: Sequence[int]) -> ValidRegion:
    return ValidRegion([region.anchor[a] for a in axes], [region.shape[a] for a in axes])


def broadcast(info: TensorInfo, shape: Any) -> TensorInfo:
    lengths = as_shape(shape)
    added = len(lengths) - info.ndim
    if added < 0 or any(n not in (1, m) for n, m in zip(info.shape, lengths[added:], strict=True)):
        raise ValueError(f"a tensor of shape {info.shape} does not broadcast to {lengths}")
    quantization = info.quantization
    if quantization and quantization.axis is not None:
        axis = quantization.axis + added
        values = quantization.scale, quantization.zero_point
        scales, zero_points = (np.broadcast_to(each, lengths[axis]) for each in values)
        quantization = Quantization(scales, zero_points, axis)
    layout = followed(info.layout, [*[None] * added, *range(info.ndim)])
    return TensorInfo(lengths, info.dtype, quantization, layout)


def broadcast_region(region: ValidRegion, old: Sequence[int], new: Sequence[int]) -> ValidRegion:
    anchor, shape = [0] * len(new), list(new)
    for axis in range(-len(old), 0):
        repeats = new[axis] if old[axis] == 1 else 1
        anchor[axis], shape[axis] = region.anchor[axis] * repeats, region.shape[axis] * repeats
    return ValidRegion(anchor, shape)


def reshaped(info: TensorInfo, shape: Any) -> TensorInfo:
    """The same elements in another shape, in which one length may be -1."""
    lengths = as_integers(shape, "shape")
    if lengths.count(-1) == 1 and (known := -math.prod(lengths)) > 0:
        lengths = tuple(info.size // known if length == -1 else length for length in lengths)
    if min(lengths, default=0) < 0 or math.prod(lengths) != info.size:
        raise ValueError(f"cannot reshape a tensor of shape {info.shape} to {shape}")
    layout = info.layout and reshaped_layout(info.layout, info.shape, lengths)
    return TensorInfo(lengths, info.dtype, _reshaped_quantization(info, lengths), layout)


def _reshaped_quantization(info: TensorInfo, shape: tuple[int, ...]) -> Quantization | None:
    quantization = info.quantization
    if quantization is None or quantization.axis is None:
        return quantization
    place = math.prod(info.shape[: quantization.axis]), info.shape[quantization.axis]
    for axis, length in enumerate(shape):
        if (math.prod(shape[:axis]), length) == place:
            return on_axis(quantization, axis)
    raise ValueError(f"cannot reshape {info.shape} to {shape}: its quantised axis must stay whole")
