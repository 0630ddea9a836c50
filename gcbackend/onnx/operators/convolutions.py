"""Convolutions in one, two and three dimensions, all by the public functions for two."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gcbackend as gcb
from gcbackend.onnx.operators.moves import Integers
from gcbackend.onnx.operators.order import TO_NCHW, TO_NHWC, Order
from gcbackend.onnx.operators.windows import Window, in_two_dimensions, sliding_windows, windows_of
from gcbackend.tensors.tensor import Tensor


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
    windows = sliding_windows(x, _sizes(weights, kernel_shape), strides, dilations, pads, auto_pad)
    convolve = functools.partial(gcb.conv2d, bias=bias, groups=group)
    if x.ndim == 5:
        weights = weights.reshape(len(weights), -1, *weights.shape[3:])
        return _of_volumes(convolve, windows[0].taps(x, 2), weights, windows[1:])
    return _convolved(convolve, x, weights, windows)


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
    windows = windows_of(x, _sizes(weights, kernel_shape), strides, dilations, pads, auto_pad)
    if output_padding and len(output_padding) != len(windows):
        raise ValueError(f"output_padding needs {len(windows)} numbers, got {output_padding}")
    for axis, (window, length) in enumerate(zip(windows, x.shape[2:], strict=True)):
        extra = output_padding[axis] if output_padding else 0
        if output_shape or auto_pad.startswith("SAME"):
            wanted = output_shape[axis - len(windows)] if output_shape else length * window.stride
            total = window.stride * (length - 1) + window.span + extra - wanted
            # What the windows do not reach is added at the end.
            window = window.padded(total, auto_pad) if total > 0 else Window(*window[:3], 0, total)
        windows[axis] = window._replace(after=window.after - extra)
    added = [0, *(max(-window.after, 0) for window in windows)][-2:]
    cuts = [window._replace(after=max(window.after, 0)) for window in windows]
    convolve = functools.partial(
        gcb.conv_transpose2d, bias=bias, groups=group, output_padding=added
    )
    if x.ndim == 5:
        weights = gcb.moveaxis(weights, 2, 1).reshape(-1, weights.shape[1], *weights.shape[3:])
        return _of_volumes(convolve, _transposed_taps(x, windows[0]), weights, cuts[1:])
    return _convolved(convolve, x, weights, cuts)


def conv_order(shape: Integers, attributes: Mapping[str, Any]) -> Order:
    """What is summed comes last. A depthwise layer sums no channels, and takes many at once."""
    depth, plane = _kernel_axes(shape)
    is_depthwise = shape[1] == 1 and attributes.get("group", 1) > 1
    return (*plane, 0, 1, *depth) if is_depthwise else (0, *plane, 1, *depth)


def conv_transpose_order(shape: Integers, attributes: Mapping[str, Any]) -> Order:
    depth, plane = _kernel_axes(shape)
    return 1, *plane, 0, *depth


def _sizes(weights: Tensor, kernel_shape: Integers) -> Integers:
    if kernel_shape and tuple(kernel_shape) != weights.shape[2:]:
        raise ValueError(f"kernel_shape is {kernel_shape}, but the weights are {weights.shape}")
    return weights.shape[2:]


def _kernel_axes(shape: Integers) -> tuple[range, range]:
    axes = range(2, len(shape))
    return axes[:-2], axes[-2:]


def _convolved(
    convolve: Callable[..., Tensor], x: Tensor, weights: Tensor, windows: Sequence[Window]
) -> Tensor:
    if x.ndim == 3:
        return _convolved(convolve, x[:, :, None], weights[:, :, None], windows)[:, :, 0]
    if x.ndim > 4:
        raise ValueError(f"a convolution in {len(windows)} dimensions is not supported")
    _, dilations, options = in_two_dimensions(windows)
    result = convolve(x.transpose(TO_NHWC), weights, dilation=dilations, layout="NHWC", **options)
    return result.transpose(TO_NCHW)


def _of_volumes(
    convolve: Callable[..., Tensor], taps: list[Tensor], weights: Tensor, windows: Sequence[Window]
) -> Tensor:
    """The slices of a volume are a batch of images, and the taps along its depth more channels."""
    stacked = gcb.stack([gcb.moveaxis(tap, 1, -1) for tap in taps], axis=-1)
    n, depth, height, width, channels, size = stacked.shape
    images = stacked.reshape(n * depth, height, width, channels * size).transpose(TO_NCHW)
    result = _convolved(convolve, images, weights, windows)
    return gcb.moveaxis(result.reshape(n, depth, *result.shape[1:]), 1, 2)


def _transposed_taps(x: Tensor, window: Window) -> list[Tensor]:
    """They are those of a convolution, backwards, over slices with zeros between them."""
    (size, stride, dilation, before, after), reach = window, window.span - 1
    spread = gcb.zeros((*x.shape[:2], (x.shape[2] - 1) * stride + 1, *x.shape[3:]), x.dtype)
    spread[:, :, ::stride] = x
    return Window(size, 1, dilation, reach - before, reach - after).taps(spread, 2)[::-1]
