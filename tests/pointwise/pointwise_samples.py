"""Inputs and comparisons that the pointwise tests share."""

import numpy as np

INTEGERS = ["uint8", "int8", "uint16", "int16", "uint32", "int32"]
FLOATS = ["float16", "float32"]


def random(shape, dtype, seed=0):
    """Integers over their whole range, or floats of ordinary size."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return np.asarray(3 * rng.standard_normal(shape), dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def every_value(dtype):
    dtype = np.dtype(dtype)
    return np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)


def edge_integers(dtype):
    """Both ends of the range, and the numbers around each power of two."""
    bounds = np.iinfo(dtype)
    values = {sign * 2**k + step for k in range(65) for sign in (1, -1) for step in (-1, 0, 1)}
    return np.array(sorted(v for v in values if bounds.min <= v <= bounds.max), dtype)


def fitted(integers, dtype, saturate=True):
    """Python's integers, which cannot overflow, brought into a dtype's range."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    integers = np.asarray(integers, object)
    inside = np.clip(integers, low, high) if saturate else (integers - low) % (high - low + 1) + low
    return np.asarray(inside).astype(dtype)


def assert_same(tensor, expected):
    """The same dtype, shape and bits; but any NaN stands for any other."""
    actual, expected = tensor.numpy(), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    bits = f"u{actual.itemsize}"
    with np.errstate(invalid="ignore"):
        both_nan = (actual != actual) & (expected != expected)
    np.testing.assert_array_equal(actual.view(bits)[~both_nan], expected.view(bits)[~both_nan])
