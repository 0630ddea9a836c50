"""Basic slicing, worked out on descriptions."""

import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.arguments import as_integers
from gcbackend.core.box import Axis, Box, dense_strides
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import followed, reshaped_layout
from gcbackend.core.quantization import Quantization, on_axis, select_channels
from gcbackend.schedules.fusion import Port

# A position or a range of them for each axis, with None where an axis is inserted. Unlike slices,
# ranges can be hashed.
Key = tuple[int | range | None, ...]


class View(NamedTuple):
    """Elements of a tensor, seen as the tensor that `info` describes. Offsets are in bytes."""

    info: TensorInfo
    offset: int
    strides: tuple[int, ...]

    @classmethod
    def whole(cls, info: TensorInfo) -> "View":
        return cls(info, 0, dense_strides(info.shape, info.dtype.itemsize))

    @classmethod
    def of(cls, info: TensorInfo, key: Key) -> "View":
        steps = iter(enumerate(dense_strides(info.shape, info.dtype.itemsize)))
        offset, quantization = 0, info.quantization
        shape: list[int] = []
        strides: list[int] = []
        origins: list[int | None] = []
        for item in key:
            axis, step = (-1, 0) if item is None else next(steps)
            if info.quantization and info.quantization.axis == axis and item is not None:
                quantization = select_channels(info.quantization, item, len(shape))
            if isinstance(item, int):
                offset += item * step
            else:
                positions = range(1) if item is None else item
                offset += positions.start * step
                shape.append(len(positions))
                strides.append(positions.step * step)
                origins.append(None if item is None else axis)
        layout = followed(info.layout, origins)
        return cls(TensorInfo(shape, info.dtype, quantization, layout), offset, tuple(strides))

    @classmethod
    def behind(cls, port: Port, positions: Iterable[range]) -> "View":
        """Some positions along each axis of the tensor behind a port."""
        axes = list(zip(positions, port.strides, strict=True))
        info = TensorInfo([len(taken) for taken, _ in axes], port.dtype)
        offset = port.offset + sum(taken.start * stride for taken, stride in axes)
        return cls(info, offset, tuple(taken.step * stride for taken, stride in axes))

    def copied_to(self, dest: "View") -> Box:
        """The copy of these elements to another view's, broadcast as in NumPy."""
        sizes = zip(self.info.shape, self.strides, strict=True)
        steps = [0] * dest.info.ndim + [step * (size != 1) for size, step in sizes]
        pairs = zip(steps[self.info.ndim :], dest.strides, strict=True)
        axes = tuple(map(Axis, dest.info.shape, pairs))
        items = self.info.dtype.itemsize, dest.info.dtype.itemsize
        return Box(axes, (self.offset, dest.offset), items)


def as_key(key: Any, shape: tuple[int, ...]) -> Key:
    """What was written between square brackets, with an entry for every axis."""
    items = list(key) if isinstance(key, tuple) else [key]
    ellipses = [place for place, item in enumerate(items) if item is Ellipsis]
    used = sum(item is not None for item in items) - len(ellipses)
    if len(ellipses) > 1:
        raise IndexError("an index can have only one ellipsis")
    if used > len(shape):
        raise IndexError(f"too many indices: got {used} for a tensor of shape {shape}")
    rest = ellipses[0] if ellipses else len(items)
    items[rest : rest + 1] = [slice(None)] * (len(shape) - used)
    axes = iter(enumerate(shape))
    return tuple(None if item is None else _along(item, *next(axes)) for item in items)


def _along(item: Any, axis: int, length: int) -> int | range:
    if isinstance(item, slice):
        return range(length)[item] or range(0)
    if isinstance(item, bool | np.bool_) or not hasattr(item, "__index__") or np.ndim(item):
        raise IndexError(
            f"a tensor takes integers, slices, None and ... as indices, got {type(item).__name__}; "
            "use gather for an array of indices"
        )
    if not -length <= operator.index(item) < length:
        raise IndexError(f"index {item} is out of range for axis {axis} of length {length}")
    return operator.index(item) % length


def key_along(shape: tuple[int, ...], axis: int, item: int | range | None) -> Key:
    """The key that takes all of every other axis."""
    return (*map(range, shape[:axis]), item, *map(range, shape[axis + (item is not None) :]))


def whole_axes(key: Key, shape: tuple[int, ...]) -> list[int | None]:
    """For each axis of a key's result, the tensor's axis if it is all of that, in order."""
    axes = iter(range(len(shape)))
    taken = [(item, None if item is None else next(axes)) for item in key]
    return [
        axis if axis is not None and item == range(shape[axis]) else None
        for item, axis in taken
        if not isinstance(item, int)
    ]


def numpy_key(key: Key) -> tuple[Any, ...]:
    """The same key for an array. It always gives a view."""
    slices = (
        slice(item.start, item.stop if item.stop >= 0 else None, item.step)
        if isinstance(item, range)
        else item
        for item in key
    )
    return (*slices, ...)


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
