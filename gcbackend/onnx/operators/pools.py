"""Pools. What the public ones do not take goes an axis at a time, with a slice for each tap."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import gcbackend as gcb
from gcbackend.onnx.operators.elementwise import cast
from gcbackend.onnx.operators.moves import Integers
from gcbackend.onnx.operators.order import as_images, combined, in_order
from gcbackend.onnx.operators.reductions import bounds_of
from gcbackend.onnx.operators.windows import Window, in_two_dimensions, sliding_windows
from gcbackend.tensors.tensor import Tensor


def max_pool(
    x: Tensor,
    *,
    kernel_shape: Integers,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Integers = (),
    pads: Integers = (),
    storage_order: int = 0,
    strides: Integers = (),
    outputs: int,
) -> Tensor | tuple[Tensor, Tensor]:
    windows = sliding_windows(x, kernel_shape, strides, dilations, pads, auto_pad)
    if outputs > 1:
        return _with_indices(x, windows, ceil_mode, storage_order)
    if _is_plain(windows):
        return _pooled(gcb.max_pool, x, windows, ceil_mode=ceil_mode)
    for axis, window in enumerate(windows, 2):
        x = combined(gcb.maximum, window.taps(x, axis, bounds_of(x)[0], ceil_mode))
    return x


def average_pool(
    x: Tensor,
    *,
    kernel_shape: Integers,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Integers = (),
    pads: Integers = (),
    strides: Integers = (),
) -> Tensor:
    windows = sliding_windows(x, kernel_shape, strides, dilations, pads, auto_pad)
    if _is_plain(windows):
        options = {"ceil_mode": ceil_mode, "count_include_pad": count_include_pad}
        return _pooled(gcb.avg_pool, x, windows, **options)
    means = cast(x, gcb.result_type(x, np.float32))
    for axis, window in enumerate(windows, 2):
        sums, length = combined(gcb.add, window.taps(means, axis, 0, ceil_mode)), x.shape[axis]
        starts = np.arange(sums.shape[axis]) * window.stride - window.before
        taps = starts[:, None] + np.arange(window.size) * window.dilation
        counted = (
            taps < length + window.after if count_include_pad else (taps >= 0) & (taps < length)
        )
        counts = counted.sum(1).reshape(-1, *[1] * (x.ndim - 1 - axis))
        means = in_order(gcb.divide, sums, gcb.asarray(np.maximum(counts, 1), np.float32))
    return cast(means, x.dtype)


def _is_plain(windows: Sequence[Window]) -> bool:
    """Whether the public pools take them."""
    fit = (x.span == x.size > max(x.before, x.after) for x in windows)
    return len(windows) <= 2 and all(fit)


def _pooled(
    function: Callable[..., Tensor], x: Tensor, windows: Sequence[Window], **options: Any
) -> Tensor:
    sizes, _, sliding = in_two_dimensions(windows)
    pool = functools.partial(function, size=sizes, **sliding, **options)
    return as_images(pool, x[:, :, None])[:, :, 0] if x.ndim == 3 else as_images(pool, x)


def _with_indices(
    x: Tensor, windows: Sequence[Window], ceil_mode: int, is_column_major: int
) -> tuple[Tensor, Tensor]:
    """Of equal elements the first wins, so the last axis goes first."""
    axes = (0, 1, *range(2, x.ndim)[:: -1 if is_column_major else 1])
    indices = gcb.arange(x.size).reshape([x.shape[axis] for axis in axes]).transpose(axes)
    for axis, window in reversed(list(enumerate(windows, 2))):
        values = window.taps(x, axis, bounds_of(x)[0], ceil_mode)
        (x, indices), *rest = zip(values, window.taps(indices, axis, -1, ceil_mode), strict=True)
        for value, index in rest:
            wins = (value > x) | (indices < 0)
            x, indices = gcb.maximum(x, value), gcb.where(wins, index, indices)
    return x, indices.astype(np.int64)
