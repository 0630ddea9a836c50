"""Convolutions and pools."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

import gcbackend as gcb
from gcbackend.core.arguments import as_choice
from gcbackend.onnx.operators.elementwise import cast
from gcbackend.onnx.operators.moves import pad, sliced
from gcbackend.onnx.operators.order import TO_NCHW, TO_NHWC, Order, as_images, in_order
from gcbackend.onnx.operators.reductions import bounds_of
from gcbackend.tensors.tensor import Tensor

Integers = Sequence[int]

_AUTO_PADS = "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"


class Window(NamedTuple):
    """Along one axis, with the padding before and after it."""

    size: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def padded(self, total: int, auto_pad: str) -> "Window":
        before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
        return self._replace(before=before, after=total - before)


def conv(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Integers = (),
    group: int = 1,
    kernel_shape: Integers = (),
    pads: Integers = (),
    strides: Integers = (),
) -> Tensor:
    windows = _sliding(x, weights.shape[2:], strides, dilations, pads, auto_pad)
    return _convolved(gcb.conv2d, x, weights, bias, windows, groups=group)


def conv_transpose(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Integers = (),
    group: int = 1,
    kernel_shape: Integers = (),
    output_padding: Integers = (),
    output_shape: Integers = (),
    pads: Integers = (),
    strides: Integers = (),
) -> Tensor:
    windows = _windows(x, weights.shape[2:], strides, dilations, pads, auto_pad)
    for axis, (window, length) in enumerate(zip(windows, x.shape[2:], strict=True)):
        extra = output_padding[axis] if output_padding else 0
        if output_shape or auto_pad.startswith("SAME"):
            wanted = output_shape[axis - len(windows)] if output_shape else length * window.stride
            total = window.stride * (length - 1) + window.span + extra - wanted
            # What the windows do not reach is added at the end.
            window = window.padded(total, auto_pad) if total > 0 else Window(*window[:3], 0, total)
        windows[axis] = window._replace(after=window.after - extra)
    added = [max(-window.after, 0) for window in windows]
    windows = [window._replace(after=max(window.after, 0)) for window in windows]
    options = {"groups": group, "output_padding": [0, *added][-2:]}
    return _convolved(gcb.conv_transpose2d, x, weights, bias, windows, **options)


def conv_order(shape: Integers, attributes: Mapping[str, Any]) -> Order:
    """The channels that are summed come last. A depthwise layer sums none, and takes many."""
    is_depthwise = shape[1] == 1 and attributes.get("group", 1) > 1
    return (*range(2, len(shape)), 0, 1) if is_depthwise else (0, *range(2, len(shape)), 1)


def conv_transpose_order(shape: Integers, attributes: Mapping[str, Any]) -> Order:
    return *range(1, len(shape)), 0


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
) -> Tensor:
    windows = _sliding(x, kernel_shape, strides, dilations, pads, auto_pad)
    if _is_plain(windows):
        return _pooled(gcb.max_pool, x, windows, ceil_mode=ceil_mode)
    for axis, window in enumerate(windows, 2):
        x = _combined(gcb.maximum, x, axis, window, ceil_mode, bounds_of(x)[0])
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
    windows = _sliding(x, kernel_shape, strides, dilations, pads, auto_pad)
    if _is_plain(windows):
        options = {"ceil_mode": ceil_mode, "count_include_pad": count_include_pad}
        return _pooled(gcb.avg_pool, x, windows, **options)
    means = cast(x, gcb.result_type(x, np.float32))
    for axis, window in enumerate(windows, 2):
        sums, length = _combined(gcb.add, means, axis, window, ceil_mode, 0), x.shape[axis]
        starts = np.arange(sums.shape[axis]) * window.stride - window.before
        taps = starts[:, None] + np.arange(window.size) * window.dilation
        counted = (
            taps < length + window.after if count_include_pad else (taps >= 0) & (taps < length)
        )
        counts = counted.sum(1).reshape(-1, *[1] * (x.ndim - 1 - axis))
        means = in_order(gcb.divide, sums, gcb.asarray(np.maximum(counts, 1), np.float32))
    return cast(means, x.dtype)


def _windows(
    x: Tensor,
    sizes: Integers,
    strides: Integers,
    dilations: Integers,
    pads: Integers,
    auto_pad: str,
) -> list[Window]:
    rank = len(sizes)
    if as_choice(auto_pad, _AUTO_PADS, "auto_pad") != "NOTSET" or not pads:
        pads = [0] * 2 * rank
    columns = sizes, strides or [1] * rank, dilations or [1] * rank, pads[:rank], pads[rank:]
    if not rank or any(len(column) != x.ndim - 2 for column in columns):
        raise ValueError(f"a window of shape {tuple(sizes)} does not suit an input of {x.shape}")
    if min(map(min, columns[:3])) < 1 or min(pads) < 0:
        raise ValueError("sizes, strides and dilations must be positive, and pads not negative")
    return list(map(Window, *columns))


def _sliding(
    x: Tensor,
    sizes: Integers,
    strides: Integers,
    dilations: Integers,
    pads: Integers,
    auto_pad: str,
) -> list[Window]:
    windows = _windows(x, sizes, strides, dilations, pads, auto_pad)
    if not auto_pad.startswith("SAME"):
        return windows
    return [
        each.padded(max(each.span - 1 - (length - 1) % each.stride, 0), auto_pad)
        for each, length in zip(windows, x.shape[2:], strict=True)
    ]


def _in_two_dimensions(windows: Sequence[Window]) -> tuple[Integers, Integers, dict[str, Any]]:
    """The sizes, the dilations and the other options. A line is an image of one row."""
    sizes, strides, dilations, *pads = zip(*[Window(), *windows][-2:], strict=True)
    return sizes, dilations, {"stride": strides, "padding": tuple(zip(*pads, strict=True))}


def _convolved(
    function: Callable[..., Tensor],
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    windows: Sequence[Window],
    **options: Any,
) -> Tensor:
    if len(windows) > 2:
        raise ValueError(f"a convolution in {len(windows)} dimensions is not supported")
    _, dilations, sliding = _in_two_dimensions(windows)
    if is_line := x.ndim == 3:
        x, weights = x[:, :, None], weights[:, :, None]
    options |= {"dilation": dilations, "layout": "NHWC", **sliding}
    result = function(x.transpose(TO_NHWC), weights, bias, **options).transpose(TO_NCHW)
    return result[:, :, 0] if is_line else result


def _is_plain(windows: Sequence[Window]) -> bool:
    """Whether the public pools take them."""
    fit = (x.span == x.size > max(x.before, x.after) for x in windows)
    return len(windows) <= 2 and all(fit)


def _pooled(
    function: Callable[..., Tensor], x: Tensor, windows: Sequence[Window], **options: Any
) -> Tensor:
    sizes, _, sliding = _in_two_dimensions(windows)
    pool = functools.partial(function, size=sizes, **sliding, **options)
    return as_images(pool, x[:, :, None])[:, :, 0] if x.ndim == 3 else as_images(pool, x)


def _combined(
    function: Callable[..., Tensor], x: Tensor, axis: int, window: Window, ceil: int, fill: float
) -> Tensor:
    """Pools along one axis, with a slice for each tap."""
    (_, stride, dilation, before, after), length = window, x.shape[axis]
    steps = (before + length + after - window.span + (stride - 1 if ceil else 0)) // stride
    # A window that only rounding adds must start before the input ends.
    last = stride * (steps - (ceil and steps * stride >= before + length))
    if last < 0:
        raise ValueError(f"a window of {window.span} is longer than the padded input")
    x = pad(x, [before, last + window.span - before - length], fill, [axis])
    starts = range(0, window.span, dilation)
    taps = [sliced(x, [start], [start + last + 1], [axis], [stride]) for start in starts]
    return functools.reduce(functools.partial(in_order, function), taps)
