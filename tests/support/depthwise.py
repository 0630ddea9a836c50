"""Depthwise convolution in float64."""

import numpy as np


def depthwise(x, weights, bias, stride, padding, dilation):
    """x is NCHW. The options are pairs, and `padding` is ((top, bottom), (left, right))."""
    x = np.pad(x.astype(float), [(0, 0), (0, 0), *padding]).repeat(len(weights) // x.shape[1], 1)
    span = (np.array(weights.shape[2:]) - 1) * dilation + 1
    windows = np.lib.stride_tricks.sliding_window_view(x, span, (2, 3))
    taps = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    return np.einsum("nchwij,cij->nchw", taps, weights[:, 0]) + bias[:, None, None]
