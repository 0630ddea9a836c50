"""Functions that give another view of a tensor's elements."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_distinct_axes
from gcbackend.core.indexing import broadcast, broadcast_region, reshaped
from gcbackend.tensors.calls import as_tensors
from gcbackend.tensors.storage import view_of
from gcbackend.tensors.tensor import Tensor

_ALL = slice(None)


def reshape(x: ArrayLike, /, shape: int | Sequence[int], *, copy: bool | None = None) -> Tensor:
    """The elements in another shape, in which one length may be -1.

    It is a view where NumPy's would be. `copy=True` always copies, and `copy=False` raises instead.
    """
    (x,) = as_tensors(x)
    lengths = reshaped(x.info, shape).shape
    if copy is False and view_of(x).reshaped(lengths) is None:
        raise ValueError(
            f"copy=False, but no view of shape {lengths} has the elements of one with shape "
            f"{x.shape} and strides {x.strides}"
        )
    return (x.copy() if copy else x).reshape(lengths)


def permute_dims(x: ArrayLike, /, axes: Sequence[int]) -> Tensor:
    """A view with the axes in the given order. `permute` gives a contiguous copy."""
    return as_tensors(x)[0].transpose(axes)


def matrix_transpose(x: ArrayLike, /) -> Tensor:
    """A view with the last two axes swapped."""
    (x,) = as_tensors(x)
    if x.ndim < 2:
        raise ValueError(f"a matrix needs two axes, but the shape is {x.shape}")
    return moveaxis(x, -1, -2)


def moveaxis(
    x: ArrayLike, source: int | Sequence[int], destination: int | Sequence[int], /
) -> Tensor:
    """A view with some axes at new places, and the others in their old order."""
    (x,) = as_tensors(x)
    moved = as_distinct_axes(source, x.ndim, "source")
    places = as_distinct_axes(destination, x.ndim, "destination")
    if len(moved) != len(places):
        raise ValueError(f"source has {len(moved)} axes, but destination has {len(places)}")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return x.transpose(order)


def expand_dims(x: ArrayLike, /, axis: int | Sequence[int] = 0) -> Tensor:
    """A view with new axes of length 1, at these places in the result."""
    (x,) = as_tensors(x)
    rank = x.ndim + np.size(axis)
    added = as_distinct_axes(axis, rank)
    return x[tuple(None if each in added else _ALL for each in range(rank))]


def squeeze(x: ArrayLike, /, axis: int | Sequence[int] | None = None) -> Tensor:
    """A view without the given axes of length 1, or by default without all of them."""
    (x,) = as_tensors(x)
    short = [each for each, length in enumerate(x.shape) if length == 1]
    dropped = short if axis is None else as_distinct_axes(axis, x.ndim)
    for each in dropped:
        if each not in short:
            raise ValueError(
                f"axis {each} cannot be squeezed: its length is {x.shape[each]}, not 1"
            )
    return x[tuple(0 if each in dropped else _ALL for each in range(x.ndim))]


def flip(x: ArrayLike, /, axis: int | Sequence[int] | None = None) -> Tensor:
    """A view that runs backwards along the given axes, or by default along all."""
    (x,) = as_tensors(x)
    flipped = range(x.ndim) if axis is None else as_distinct_axes(axis, x.ndim)
    return x[tuple(slice(None, None, -1) if each in flipped else _ALL for each in range(x.ndim))]


def broadcast_to(x: ArrayLike, shape: int | Sequence[int]) -> Tensor:
    """A read-only view in which x's axes of length 1, and new leading ones, repeat."""
    (x,) = as_tensors(x)
    info = broadcast(x.info, shape)
    view = x._seen_as(info, view_of(x).broadcast_to(info.shape))
    view._writeable = False
    view._region = x._region and broadcast_region(x._region, x.shape, info.shape)
    return view


def broadcast_arrays(*arrays: ArrayLike) -> list[Tensor]:
    """A read-only view of each, in the one shape that they all broadcast to."""
    tensors = as_tensors(*arrays)
    shape = np.broadcast_shapes(*(x.shape for x in tensors))
    return [broadcast_to(x, shape) for x in tensors]
