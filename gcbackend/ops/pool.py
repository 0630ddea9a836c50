"""Pooling."""

from collections.abc import Sequence
from typing import Any

from gcbackend.ops.geometry import sample
from gcbackend.schedules.sample.formula import Pair, as_pair
from gcbackend.schedules.sample.pool import Pool
from gcbackend.tensors.tensor import Tensor

_NumberOrPair = int | Sequence[int]


def max_pool(
    x: Any,
    size: _NumberOrPair,
    *,
    stride: _NumberOrPair | None = None,
    padding: _NumberOrPair = 0,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The largest element of each window, or NaN if it holds one.

    `size`, `stride` and `padding` are each a number or a (height, width) pair. The stride defaults
    to the size, and windows that do not fit the padded image are left out.
    """
    options = *_windows(size, stride, padding), True, False
    return sample("max_pool", x, Pool, options, layout, out)


def avg_pool(
    x: Any,
    size: _NumberOrPair,
    *,
    stride: _NumberOrPair | None = None,
    padding: _NumberOrPair = 0,
    count_include_pad: bool = False,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The mean of each of `max_pool`'s windows. An integer mean is `floor(mean + 1/2)`.

    Padding is left out of the mean, or with `count_include_pad` counts as zeros.
    """
    options = *_windows(size, stride, padding), False, bool(count_include_pad)
    return sample("avg_pool", x, Pool, options, layout, out)


def _windows(size: Any, stride: Any, padding: Any) -> tuple[Pair, Pair, Pair]:
    size = as_pair(size, "size", or_number=True)
    stride = size if stride is None else as_pair(stride, "stride", or_number=True)
    return size, stride, as_pair(padding, "padding", lowest=0, or_number=True)
