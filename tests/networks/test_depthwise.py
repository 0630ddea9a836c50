"""Depthwise convolution, against its definition in float64."""

import numpy as np
import pytest
from support.convolutions import conv2d

import gcbackend as gcb
from gcbackend.core.tuning import H100, Tuning

TOLERANCES = {"float32": {"rtol": 1e-5, "atol": 1e-5}, "float16": {"rtol": 1e-3, "atol": 1e-3}}
SAME = (1, 1), (1, 1)


def noise(*shape, dtype="float32"):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def check(shape, layout, dtype, kernel=(3, 3), multiplier=1, **options):
    """`shape` is NCHW."""
    options = {"padding": SAME, "groups": shape[1]} | options
    filters, axes = shape[1] * multiplier, ["NCHW".index(letter) for letter in layout]
    x, weights, bias = (noise(*n, dtype=dtype) for n in (shape, (filters, 1, *kernel), [filters]))
    result = gcb.conv2d(x.transpose(axes), weights, bias, layout=layout, **options)
    expected = conv2d(x, weights, bias, **options).transpose(axes)
    np.testing.assert_allclose(result.numpy(), expected, **TOLERANCES[dtype])


@pytest.mark.parametrize(
    ("shape", "layout", "dtype", "options"),
    [
        ((1, 16, 49, 45), "NHWC", "float32", {}),
        ((2, 12, 91, 70), "NHWC", "float16", {"stride": (2, 2), "padding": ((0, 1), (0, 1))}),
        ((2, 7, 45, 56), "NCHW", "float16", {}),
        ((1, 9, 70, 88), "NCHW", "float32", {"stride": (2, 2), "multiplier": 2}),
        ((1, 5, 33, 31), "NCHW", "float16", {"kernel": (5, 4)}),
        ((1, 8, 30, 33), "NHWC", "float32", {"kernel": (7, 7), "padding": ((3, 3), (9, 0))}),
        ((1, 2, 40, 37), "NHWC", "float32", {"dilation": (2, 5), "multiplier": 6}),
        ((1, 3, 20, 48), "NCHW", "float32", {"stride": (3, 4)}),
    ],
)
def test_blocks_of_every_kind(lowered, shape, layout, dtype, options):
    check(shape, layout, dtype, **options)


def test_a_long_stride_skips_what_lies_between_windows(gpu):
    """Loops over it would pass llvmpipe's limit, which cuts the sums short."""
    options = {"kernel": (1, 120), "stride": (1, 400), "padding": ((0, 0), (0, 0))}
    check((1, 2, 1, 1320), "NCHW", "float32", **options)


def test_the_largest_kernel_ends_its_loops_where_blocks_are_wanted(gpu_spec):
    tuning = Tuning(H100)
    tuning.depthwise.enough_invocations = 1
    x, weights = np.ones((1, 2, 70, 77), "float16"), np.ones((2, 1, 32, 32), "float16")
    with gcb.device(gpu_spec, tuning=tuning):
        result = gcb.conv2d(x, weights, stride=(1, 2), dilation=2, groups=2, layout="NCHW")
        np.testing.assert_array_equal(result.numpy(), 32 * 32)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_maps_larger_than_a_binding(cramped, layout):
    check((2, 4, 23, 20), layout, "float32")


def test_padding_is_zero_beside_infinite_pixels(gpu):
    x, weights = np.ones((1, 6, 6, 4), "float32"), np.ones((4, 1, 3, 3), "float32")
    x[0, 0, 0] = np.inf
    result = gcb.conv2d(x, weights, padding=1, groups=4).numpy()
    assert np.isinf(result[0, :2, :2]).all()
    assert result[0, 0, -1, 0] == result[0, -1, 0, 0] == 4


@pytest.mark.parametrize("limits", [None, "minimum"])
def test_a_block_of_a_network_is_one_launch_where_bindings_allow(gpu_spec, limits):
    x, kernels, (bias, mean, weight) = noise(1, 9, 9, 8), noise(1, 3, 3, 8), noise(3, 8)

    @gcb.jit
    def block(x, kernels):
        y = gcb.conv2d(x, kernels.transpose(3, 0, 1, 2), bias, padding=1, groups=8)
        return gcb.relu(gcb.batch_norm(y, mean, np.full(8, 4), weight, eps=0) + x)

    with gcb.device(gpu_spec, limits=limits) as device:
        tensors = gcb.asarray(x), gcb.asarray(kernels)
        block(*tensors)
        before = device.stats().dispatches
        result = block(*tensors).numpy()
        assert limits or device.stats().dispatches == before + 1
    y = conv2d(x.transpose(0, 3, 1, 2), kernels.transpose(3, 0, 1, 2), bias, padding=SAME, groups=8)
    expected = np.maximum((y.transpose(0, 2, 3, 1) - mean) / 2 * weight + x, 0)
    np.testing.assert_allclose(result, expected, **TOLERANCES["float32"])
