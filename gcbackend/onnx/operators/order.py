"""Keeps tensors in the memory order that they have.

A tensor here always has ONNX's axes. After a convolution it is a view of one whose channels come
last, and a function that is applied in that order leaves it so for the next.
"""

import functools
from collections.abc import Callable, Iterable

from gcbackend.core.arguments import as_axis
from gcbackend.tensors.tensor import Tensor

Order = tuple[int, ...]

TO_NHWC, TO_NCHW = (0, 2, 3, 1), (0, 3, 1, 2)


def order_of(*tensors: Tensor) -> Order:
    """The axes of the largest, outermost in memory first. Those of length 1 keep their places."""
    # Among equals, the order that a convolution gave wins over ONNX's own.
    return max((x.ndim, x.size, _order_of(x)) for x in tensors)[2]


def inverse(order: Order) -> Order:
    return tuple(map(order.index, range(len(order))))


def in_order(function: Callable[..., Tensor], *operands: Tensor) -> Tensor:
    """An elementwise function of operands that broadcast."""
    order = order_of(*operands)
    if order == tuple(range(len(order))):
        return function(*operands)
    turned = (x[(None,) * (len(order) - x.ndim)].transpose(order) for x in operands)
    return function(*turned).transpose(inverse(order))


def combined(function: Callable[[Tensor, Tensor], Tensor], operands: Iterable[Tensor]) -> Tensor:
    """An elementwise function of two, over any number."""
    return functools.reduce(functools.partial(in_order, function), operands)


def along(function: Callable[..., Tensor], axis: int, *operands: Tensor) -> Tensor:
    """A function of operands of one rank and of an `axis=`, whose result has that rank too."""
    order = order_of(*operands)
    turned = (x.transpose(order) for x in operands)
    return function(*turned, axis=order.index(as_axis(axis, len(order)))).transpose(inverse(order))


def as_images(function: Callable[..., Tensor], x: Tensor) -> Tensor:
    """A function of NCHW images and of a `layout=`."""
    if x.strides[1] == x.dtype.itemsize:
        return function(x.transpose(TO_NHWC), layout="NHWC").transpose(TO_NCHW)
    return function(x, layout="NCHW")


def _order_of(x: Tensor) -> Order:
    strides = x.strides
    long = [axis for axis, length in enumerate(x.shape) if length > 1 and strides[axis]]
    ranked = iter(sorted(long, key=lambda axis: -abs(strides[axis])))
    return tuple(next(ranked) if axis in long else axis for axis in range(x.ndim))
