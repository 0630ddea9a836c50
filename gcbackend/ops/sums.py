"""Sums and maxima over windows, images and axes."""

from typing import Any

from gcbackend.core.arguments import as_axis
from gcbackend.schedules.reduce.integral import Integral
from gcbackend.schedules.reduce.softmax import Softmax
from gcbackend.tensors.calls import apply, as_tensors, quantization_of
from gcbackend.tensors.tensor import Tensor


def integral(x: Any, *, layout: str | None = None, out: Tensor | None = None) -> Tensor:
    """For each pixel, the sum of it and all above and to its left, channel by channel.

    Integers give uint32 or int32 sums, which wrap. Floats and quantised values give float32.
    """
    (x,) = as_tensors(x, out=out)
    return apply(Integral(x.info, layout), x, out=out)


def softmax(x: Any, axis: int = -1, *, out: Tensor | None = None) -> Tensor:
    """`exp(x) / sum(exp(x))` along an axis of a float or quantised tensor, without overflow.

    A quantised result has steps of 1/256 from the dtype's lowest value, unless `out` has its own.
    """
    (x,) = as_tensors(x, out=out)
    return apply(Softmax(x.info, as_axis(axis, x.ndim), quantization_of(out)), x, out=out)
