"""Inputs for the moves' tests, and the comparison that they all end in."""

import math

import numpy as np
from hypothesis import strategies as st

import gcbackend as gcb
from gcbackend.core.target import Target

WIDTHS = ["uint8", "float16", "float32", "float64", "complex128"]

dtypes = st.sampled_from(WIDTHS)


def shapes(least_rank=0, most_rank=5, shortest=1):
    lengths = st.sampled_from([n for n in (1, 2, 3, 4, 5, 8, 13, 0) if n >= shortest])
    return st.lists(lengths, min_size=least_rank, max_size=most_rank).map(tuple)


def noise(shape, dtype, seed=0):
    """Random bits: as floats they include NaNs with payloads and subnormals."""
    nbytes = math.prod(shape) * np.dtype(dtype).itemsize
    return np.random.default_rng(seed).integers(0, 256, nbytes, np.uint8).view(dtype).reshape(shape)


def counting(*shape, dtype="int32"):
    return np.arange(math.prod(shape)).astype(dtype).reshape(shape)


def assert_same(tensor, expected):
    actual, expected = tensor.numpy(), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(_bytes(actual), _bytes(expected))


def plan_of(op, limits=None):
    """For whole tensors, on the default device or with other limits."""
    return op.planned(Target(limits) if limits else gcb.device()._target).plan


def shaders_in(plan):
    return {launch.shader.path.split("/")[1].removesuffix(".comp") for launch in plan.launches}


def shaders_of(op, limits=None):
    return shaders_in(plan_of(op, limits))


def _bytes(array):
    return np.frombuffer(array.tobytes(), np.uint8)
