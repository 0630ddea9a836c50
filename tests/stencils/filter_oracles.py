"""Expected values for the filters, from NumPy's padding and Python's own integers."""

import math
from dataclasses import replace

import numpy as np

import gcbackend as gcb
from gcbackend.core.tuning import H100, Tuning

ALL_LARGE = Tuning(replace(H100, compile_bytes=64))

PAD_MODES = {
    "replicate": "edge",
    "constant": "constant",
    "reflect": "symmetric",
    "reflect101": "reflect",
    "wrap": "wrap",
}


def noise(shape, dtype, seed=0):
    """Integers over the whole range, with its ends; floats around one."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return rng.standard_normal(shape).astype(dtype)
    bounds = np.iinfo(dtype)
    spread = (bounds.max - bounds.min) // 8
    values = rng.integers(bounds.min - spread, bounds.max + spread, shape)
    return values.clip(bounds.min, bounds.max).astype(dtype)


def windows(x, size, border="replicate", constant=0, axis=0):
    """Each element's neighbourhood on two new last axes. `axis` is the height's."""
    widths = [(0, 0)] * x.ndim
    widths[axis : axis + 2] = [(side // 2, side // 2) for side in size]
    options = {"constant_values": constant} if border == "constant" else {}
    padded = np.pad(x, widths, PAD_MODES[border], **options)
    return np.lib.stride_tricks.sliding_window_view(padded, size, (axis, axis + 1))


def exact_correlation(x, weights, scale=1, rounding="nearest", dtype=None, **where):
    weights = np.array(weights, object)
    fits = abs(weights).sum() * 256**x.itemsize + abs(scale) < 2**61
    kind = np.int64 if fits else object
    total = (windows(x, weights.shape, **where).astype(kind) * weights.astype(kind)).sum((-2, -1))
    total, scale = (total, scale) if scale > 0 else (-total, -scale)
    if rounding == "nearest":
        quotient = (2 * total + scale) // (2 * scale)
    else:
        quotient = np.where(total < 0, -(-total // scale), total // scale)
    bounds = np.iinfo(dtype or x.dtype)
    return quotient.clip(bounds.min, bounds.max).astype(bounds.dtype)


def exact_box(x, size=(3, 3), **options):
    return exact_correlation(x, np.ones(size, int), math.prod(size), **options)


def binomial(size):
    return np.array([math.comb(size - 1, i) for i in range(size)], object)


def results(function, x, *args, quantization=None, **options):
    """What the default device makes of the arguments, and then the reference device."""
    for device in (None, "reference"):
        yield function(gcb.asarray(x, device=device, quantization=quantization), *args, **options)


def assert_gives(expected, function, x, *args, tolerance=0, **options):
    for result in results(function, x, *args, **options):
        actual, note = result.numpy(), f"{result.device} with {args} {options}"
        if tolerance:
            assert actual.shape == expected.shape
            assert np.abs(actual.astype(float) - expected).max() <= tolerance, note
        else:
            np.testing.assert_array_equal(actual, expected, note, strict=True)
