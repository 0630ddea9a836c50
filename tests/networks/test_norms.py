"""The normalisation layers, against their formulas in float64."""

import numpy as np
import pytest

import gcbackend as gcb

TOLERANCES = {"float32": {"rtol": 1e-5, "atol": 1e-5}, "float16": {"rtol": 2e-3, "atol": 1e-3}}


def noise(*shape, dtype="float32"):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def statistics(channels):
    mean, variance, weight, bias = noise(4, channels)
    return mean, np.abs(variance), weight, bias


def standardized(x, mean, variance, weight=1, bias=0):
    return (x.astype("f8") - mean) / np.sqrt(variance.astype("f8") + 1e-5) * weight + bias


def layer_norm(x, *values, axes=-1):
    x = x.astype("f8")
    return standardized(x, x.mean(axes, keepdims=True), x.var(axes, keepdims=True), *values)


def local_response_norm(x, size, axis):
    x = np.moveaxis(x.astype("f8"), axis, 0)
    windows = (x[max(c - (size - 1) // 2, 0) : c + size // 2 + 1] for c in range(len(x)))
    sums = np.stack([np.square(window).sum(0) for window in windows])
    return np.moveaxis(x / (2 + 0.5 / size * sums) ** 0.75, 0, axis)


def check(result, expected, dtype="float32"):
    assert (result.shape, result.dtype) == (expected.shape, dtype)
    np.testing.assert_allclose(result.numpy(), expected, **TOLERANCES[dtype])


def test_batch_norm_of_planes(device):
    x, values = noise(2, 9, 5, 7), statistics(9)
    result = gcb.batch_norm(x, *values, layout="NCHW")
    check(result, standardized(x, *(each[:, None, None] for each in values)))
    assert result.layout == "NCHW"


def test_batch_norm_of_views_changes_nothing_around_out(gpu):
    x, (mean, variance, _, bias) = noise(7, 6, 9, dtype="float16"), statistics(18)
    whole, held = gcb.zeros((6, 7, 11), "float16"), gcb.asarray(mean)[::2]
    out, turned = whole[..., 1:10], gcb.asarray(x).transpose(1, 0, 2)
    gcb.batch_norm(turned, held, variance[:9], bias=bias[:9], out=out)
    expected = standardized(x.transpose(1, 0, 2), mean[::2], variance[:9], 1, bias[:9])
    check(whole, np.pad(expected, [(0, 0), (0, 0), (1, 1)]), "float16")


def test_batch_norm_joins_its_neighbours_under_jit(gpu):
    x, values = noise(1, 5, 5, 12), statistics(12)
    block = gcb.jit(lambda x: gcb.relu(gcb.batch_norm(x, *values) + x))
    block(tensor := gcb.asarray(x))
    before = gpu.stats().dispatches
    check(block(tensor), np.maximum(standardized(x, *values) + x, 0))
    assert gpu.stats().dispatches == before + 1


def test_batch_norm_keeps_special_values(gpu):
    x, variance = np.ones((3, 5), "float32"), [0, -1, np.inf, np.nan, 4]
    result = gcb.batch_norm(x, np.zeros(5), variance, eps=0).numpy()
    np.testing.assert_allclose(result[0], [np.inf, np.nan, 0, np.nan, 0.5], rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "layout", "axis"),
    [((4, 3), None, 1), ((3,), None, 0), ((3, 4, 5), "CHW", 0), ((2, 3, 2, 4, 5), "NCDHW", 1)],
)
def test_batch_norm_finds_the_channels(reference, shape, layout, axis):
    x, values = noise(*shape), statistics(3)
    expected = np.moveaxis(standardized(np.moveaxis(x, axis, -1), *values), -1, axis)
    check(gcb.batch_norm(x, *values, layout=layout), expected)


def test_layer_norm_is_stable_far_from_zero(device):
    x, (weight, bias) = noise(7, 96) + np.float32(30_000), noise(2, 96)
    x[3] = 1000.1
    check(gcb.layer_norm(x, weight, bias), layer_norm(x, weight, bias))


def test_layer_norm_covers_the_axes_from_its_own_on(gpu):
    x, weight = 200 * noise(3, 5, 7, dtype="float16"), noise(5, 1)
    check(gcb.layer_norm(x, weight, axis=1), layer_norm(x, weight, axes=(1, 2)), "float16")


def test_layer_norm_of_lines_longer_than_a_binding(cramped):
    x, bias = noise(2, 1500), noise(1500)
    check(gcb.layer_norm(x, bias=bias), layer_norm(x, 1, bias))


def test_local_response_norm_of_planes(device):
    x = noise(2, 7, 3, 5)
    result = gcb.local_response_norm(x, 4, alpha=0.5, k=2, layout="NCHW")
    check(result, local_response_norm(x, 4, 1))


def test_local_response_norm_wider_than_the_channels(gpu):
    x = 300 * noise(5, 6, 3, dtype="float16")
    result = gcb.local_response_norm(x, 1_000_001, alpha=0.5, k=2)
    check(result, local_response_norm(x, 1_000_001, 2), "float16")


def test_empty_and_0d_tensors(device):
    x = np.zeros((0, 5, 5, 3), "float32")
    for result in gcb.batch_norm(x, *statistics(3)), gcb.local_response_norm(x, 3):
        assert result.shape == x.shape
    assert gcb.layer_norm(x, axis=0).shape == x.shape
    assert gcb.batch_norm(np.float32(5), [1], [4], eps=0).item() == pytest.approx(2)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: gcb.batch_norm(x, [0] * 4, [1] * 3), ValueError, r"mean has shape \(4,\)"),
        (lambda x: gcb.batch_norm(x, None, [1] * 3), TypeError, "needs a mean"),
        (lambda x: gcb.batch_norm(x, ["a"] * 3, [1] * 3), TypeError, "mean must hold real"),
        (lambda x: gcb.layer_norm(x.astype("uint8")), TypeError, "x has dtype uint8"),
        (lambda x: gcb.layer_norm(x, [1, 2]), ValueError, "does not broadcast"),
        (lambda x: gcb.layer_norm(x, axis=3), ValueError, "out of range"),
        (lambda x: gcb.layer_norm(x, eps=-1), ValueError, "eps must not be negative"),
        (lambda x: gcb.local_response_norm(x, 0), ValueError, "size must be at least 1"),
        (lambda x: gcb.local_response_norm(x, 3, k=np.nan), ValueError, "k must be finite"),
        (lambda x: gcb.local_response_norm(x, 3, layout="NHW"), ValueError, "no channel axis"),
    ],
)
def test_bad_arguments_are_named(reference, call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones((5, 6, 3), "float32"))
