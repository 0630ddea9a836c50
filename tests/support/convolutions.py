"""Convolutions by their definitions, in float64 and NCHW."""

import numpy as np

_NONE = (0, 0), (0, 0)


def conv2d(x, weights, bias=None, *, stride=(1, 1), padding=_NONE, dilation=(1, 1), groups=1):
    padded = np.pad(x.astype(float), [(0, 0), (0, 0), *padding])
    spans = [(n - 1) * step + 1 for n, step in zip(weights.shape[2:], dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, spans, (2, 3))
    windows = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    pairs = zip(np.split(windows, groups, 1), np.split(weights.astype(float), groups), strict=True)
    sums = np.concatenate([np.tensordot(*pair, [(1, 4, 5), (1, 2, 3)]) for pair in pairs], -1)
    return (sums if bias is None else sums + bias).transpose(0, 3, 1, 2)


def conv_transpose2d(
    x,
    weights,
    bias=None,
    *,
    stride=(1, 1),
    padding=_NONE,
    output_padding=(0, 0),
    dilation=(1, 1),
    groups=1,
):
    reached = [(n - 1) * step + 1 for n, step in zip(x.shape[2:], stride, strict=True)]
    axes = zip(reached, weights.shape[2:], dilation, output_padding, strict=True)
    size = [n + (taps - 1) * step + extra for n, taps, step, extra in axes]
    sums = np.zeros((len(x), *size, groups * weights.shape[1]))
    pairs = [*zip(np.split(x.astype(float), groups, 1), np.split(weights, groups), strict=True)]
    for down, across in np.ndindex(weights.shape[2:]):
        added = [np.tensordot(part, own[..., down, across], (1, 0)) for part, own in pairs]
        moved = sums[:, down * dilation[0] :, across * dilation[1] :]
        moved[:, : reached[0] : stride[0], : reached[1] : stride[1]] += np.concatenate(added, -1)
    (top, bottom), (left, right) = padding
    sums = sums[:, top : size[0] - bottom, left : size[1] - right]
    return (sums if bias is None else sums + bias).transpose(0, 3, 1, 2)
