"""No-data values come through a mean unchanged, and the sign of a NaN makes no difference."""

import numpy as np
import pytest
from scipy import special

import gcbackend as gcb

LOWEST = np.finfo(np.float32).min
TURN = [[0.96, 0.28, -1.3], [-0.28, 0.96, 2.1]]
MEANS = {
    "2x2": lambda x: gcb.avg_pool(x, 2),
    "padded": lambda x: gcb.avg_pool(x, (3, 5), padding=1),
    "looped": lambda x: gcb.avg_pool(x, 11),
    "shared": lambda x: gcb.avg_pool(x, 37),
    "area": lambda x: gcb.resize(x, (17, 13), interpolation="area"),
    "shrink": lambda x: gcb.resize(x, (17, 13)),
    "enlarge": lambda x: gcb.resize(x, (61, 83)),
    "pyr_down": gcb.pyr_down,
    "affine": lambda x: gcb.warp_affine(x, TURN, (30, 30), border="replicate"),
    "perspective": lambda x: gcb.warp_perspective(
        x, [*TURN, [1e-3, 0, 1]], (30, 30), border="replicate"
    ),
}


@pytest.mark.parametrize("name", MEANS)
def test_a_mean_keeps_a_no_data_value(device, name):
    for value in np.float32([9.96921e36, LOWEST, -LOWEST, np.inf]):
        np.testing.assert_array_equal(MEANS[name](np.full((40, 41), value)), value)


def test_a_mean_of_the_largest_floats_is_finite(device):
    steps = np.random.default_rng(0).integers(0, 3, (30, 30)).astype(np.uint32)
    x = (LOWEST.view(np.uint32) - steps).view(np.float32)
    exact = x.astype(float).reshape(10, 3, 6, 5).mean((1, 3))
    np.testing.assert_allclose(gcb.avg_pool(x, (3, 5)).numpy(), exact, 1e-6)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_nans_of_both_signs_spread(device, dtype):
    x = np.ones((4, 8), dtype)
    x[0, 1], x[2, 6] = np.nan, np.copysign(np.nan, -1)
    windows = x.reshape(2, 2, 4, 2)
    np.testing.assert_array_equal(gcb.max_pool(x, 2), windows.max((1, 3)))
    np.testing.assert_array_equal(gcb.avg_pool(x, 2), windows.mean((1, 3)))
    np.testing.assert_allclose(gcb.softmax(x).numpy(), special.softmax(x, -1), 1e-3)


def test_softmax_of_no_data_values(device):
    x = np.float32([[LOWEST] * 4, [9.96921e36] * 4, [LOWEST, -LOWEST, LOWEST, -LOWEST]])
    np.testing.assert_allclose(gcb.softmax(x).numpy(), special.softmax(x.astype(float), -1), 1e-5)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_a_quantised_softmax_has_steps_that_suit_shares(device, dtype):
    result = gcb.softmax(gcb.zeros(100, dtype, quantization=gcb.Quantization(0.1, 100)))
    lowest = np.iinfo(dtype).min
    assert result.quantization == gcb.Quantization(1 / 256, lowest)
    np.testing.assert_array_equal(result, lowest + round(256 / 100))
