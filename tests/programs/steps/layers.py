"""Depthwise convolution and the normalisation layers."""

import numpy as np
from programs import oracles
from programs.drawing import FLOATS, PARTIAL, any_input, step
from scipy import ndimage
from support.convolutions import conv2d

_SHADER = "depthwise/"
STRATEGIES = {
    "layer_norm, held": ("ops/layer_norm", "True", PARTIAL),
    "depthwise, interleaved": (_SHADER, "ROWS > 1 and CHANNELS > 1", PARTIAL),
    "depthwise, planar": (_SHADER, "ROWS > 1 and PLANAR and SOURCE_LANES > 1", PARTIAL),
    "depthwise, in patches": (_SHADER, "PATCHES > 1", PARTIAL),
    "depthwise, shared words": (_SHADER, "DEST_LANES == 1 and DEST_DTYPE & 15 < 4", PARTIAL),
}


def _maps(p, layout, size):
    lengths = {"N": p.choice(1, 1, 2), "C": p.choice(1, 3, 4, 6, 8, 16)}
    lengths["W"] = p.length(p.choice(9, 20, 48))
    lengths["H"] = max(p.size(size) // lengths["W"] // lengths["C"], 9) + p.detail.randrange(4)
    return p.input(tuple(lengths[letter] for letter in layout), FLOATS), lengths


@step(4)
def depthwise_convolution(p):
    layout = p.choice("NCHW", "NHWC")
    x, lengths = _maps(p, layout, p.choice(500, 100_000, 400_000))
    channels = lengths["C"] * p.choice(1, 1, 1, 2, 3)
    kernel = p.choice((3, 3), (3, 3), (3, 3), (5, 5), (7, 7), (1, 4), (2, 1))
    stride = p.choice((1, 1), (1, 1), (2, 2), (2, 2), (1, 3))
    dilation = (2, 3) if max(kernel) < 4 and p.chance(0.2) else (1, 1)
    usual = tuple(((n - 1) // 2, n // 2) for n in kernel)
    padding = p.choice(usual, usual, usual, ((0, 0), (0, 0)), ((0, 3), (6, 1)))
    weights, bias = p.input((channels, 1, *kernel), [x.dtype]), p.input((channels,), [x.dtype])
    inward, outward = ([a.index(n) for n in b] for a, b in [(layout, "NCHW"), ("NCHW", layout)])
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": lengths["C"]}

    def sums(x, weights, bias):
        return conv2d(x.transpose(inward), weights, bias, **options).transpose(outward)

    def oracle(*arrays):
        return oracles.within(sums(*arrays), 1e-5 * sums(*map(abs, arrays)), arrays[0].dtype)

    axes = zip((lengths["H"], lengths["W"]), padding, kernel, dilation, stride, strict=True)
    height, width = ((n + sum(pad) - (k - 1) * d - 1) // s + 1 for n, pad, k, d, s in axes)
    shape = [(lengths["N"], channels, height, width)[axis] for axis in outward]
    keywords = ", ".join(f"{key}={value}" for key, value in options.items())
    text = f"gcb.conv2d({x}, {weights}, {bias}, {keywords}, {layout=})"
    p.call(text, oracle, [x, weights, bias], shape, x.dtype, exact=False)


def _normalized(x, mean, variance, weight, bias):
    scaled = (x.astype(float) - mean) / np.sqrt(variance + 0.5) * weight
    return oracles.within(scaled + bias, 1e-5 * (abs(scaled) + abs(weight) + abs(bias)), x.dtype)


@step(1)
def batch_norm(p):
    layout = p.choice("NCHW", "NHWC")
    x, lengths = _maps(p, layout, p.choice(500, 40_000))
    values = [p.input((lengths["C"],), FLOATS) for _ in range(4)]

    def oracle(x, *values):
        shape = [-1 if letter == "C" else 1 for letter in layout]
        mean, variance, weight, bias = (each.astype(float).reshape(shape) for each in values)
        return _normalized(x, mean, abs(variance), weight, bias)

    text = "gcb.batch_norm({}, {}, abs({}), {}, {}, eps=0.5, ".format(x, *values)
    p.call(f"{text}{layout=})", oracle, [x, *values], x.shape, x.dtype, exact=False)


@step(1.5)
def layer_norm(p):
    p.styles += ["head"] * 8
    x = any_input(p, FLOATS)
    axis = p.choice(x.ndim - 1, x.ndim - 1, p.form.randrange(x.ndim))
    values = [p.input(x.shape[p.choice(axis, -1) :], FLOATS) for _ in range(2)]

    def oracle(x, *values):
        options = {"axis": tuple(range(axis, x.ndim)), "dtype": float, "keepdims": True}
        return _normalized(x, x.mean(**options), x.var(**options), *values)

    text = "gcb.layer_norm({}, {}, {}, eps=0.5, ".format(x, *values)
    p.call(f"{text}{axis=})", oracle, [x, *values], x.shape, x.dtype, exact=False)


@step(0.5)
def local_response_norm(p):
    layout, size = p.choice("NCHW", "NHWC"), p.choice(1, 2, 5)
    x, _ = _maps(p, layout, p.choice(500, 40_000))

    def oracle(x):
        squares, axis = np.square(x, dtype=float), layout.index("C")
        means = ndimage.uniform_filter1d(squares, size, axis, mode="constant", origin=size % 2 - 1)
        exact = x / (1 + 0.1 * means) ** 0.75
        return oracles.within(exact, 1e-4 * abs(exact), x.dtype)

    text = f"gcb.local_response_norm({x}, {size}, alpha=0.1, {layout=})"
    p.call(text, oracle, [x], x.shape, x.dtype, exact=False)
