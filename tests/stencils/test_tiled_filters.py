"""Separable filters in tiles, which only large images take unless their sums are floats."""

import numpy as np
import pytest
from filter_oracles import ALL_LARGE, binomial, exact_box, exact_correlation, noise, windows
from scipy import ndimage

import gcbackend as gcb


@pytest.fixture
def as_if_large(gpu_spec):
    with gcb.device(gpu_spec, tuning=ALL_LARGE):
        yield


@pytest.mark.parametrize(
    ("dtype", "shape", "size", "border"),
    [
        ("uint8", (2, 37, 555, 1), (17, 17), "replicate"),
        ("int8", (2, 19, 43, 3), (5, 3), "wrap"),
        ("int32", (1, 19, 70, 2), (3, 5), "constant"),
    ],
)
def test_means_are_exact(as_if_large, dtype, shape, size, border):
    x, where = noise(shape, dtype), {"border": border, "constant": 9}
    x[0, :9, :20] = np.iinfo(dtype).max
    expected = exact_box(x, size, axis=1, **where)
    np.testing.assert_array_equal(gcb.box(x, size, **where).numpy(), expected)


def test_pairs_of_bytes_outgrow_their_halves_in_a_crop(as_if_large):
    x, out = noise((45, 70, 3), "uint8") | 0xC0, gcb.zeros((40, 67, 3), "uint8")
    gcb.gaussian(gcb.asarray(x)[3:40, 5:66], 7, out=out[1:38, 3:64])
    expected = np.zeros(out.shape, np.uint8)
    weights = np.outer(binomial(7), binomial(7))
    expected[1:38, 3:64] = exact_correlation(x[3:40, 5:66], weights, 4096)
    np.testing.assert_array_equal(out.numpy(), expected)


def test_a_fused_dilation(as_if_large):
    x = noise((35, 40, 4), "uint8")
    result = gcb.jit(lambda x: ~gcb.dilate(~x, 5, border="reflect"))(x)
    np.testing.assert_array_equal(result.numpy(), windows(x, (5, 5), "reflect").min((-2, -1)))


@pytest.mark.parametrize(
    ("shape", "size", "border", "mode"),
    [
        ((70, 300, 1), (9, 9), "replicate", "nearest"),
        ((900, 6, 1), (13, 13), "constant", "constant"),
        ((70, 101, 4), (3, 3), "replicate", "nearest"),
        ((300, 512, 1), (3, 3), "replicate", "nearest"),
        ((12, 100, 128, 1), (7, 7, 7), "replicate", "nearest"),
        ((12, 100, 128, 1), (5, 1, 1), "replicate", "nearest"),
    ],
)
def test_no_size_of_image_and_no_row_of_tuning_changes_a_rounding(
    gpu_spec, shape, size, border, mode
):
    x, results = noise(shape, "uint16"), []
    options = {"border": border, "constant": 60007, "layout": "DHWC"[-x.ndim :]}
    for tuning in (ALL_LARGE, None, "mali"):
        with gcb.device(gpu_spec, tuning=tuning):
            results.append(gcb.gaussian(x, size, sigma=3, **options).numpy())
    radii = [side // 2 for side in (*size, 1)]
    expected = ndimage.gaussian_filter(x / 1, 3, mode=mode, cval=60007, radius=radii)
    assert np.abs(results[0] - expected).max() < 1
    assert all((result == results[0]).all() for result in results)


def test_no_row_of_tuning_changes_an_integer_made_from_floats(gpu_spec):
    x, line, results = np.float32(noise((70, 300), "uint16") * 99.9), np.arange(1, 8), []
    options = {"scale": 28**2, "dtype": "int32", "border": "constant", "constant": 3e6}
    for tuning in (ALL_LARGE, "mali"):
        with gcb.device(gpu_spec, tuning=tuning):
            results.append(gcb.correlate(x, (line, line), **options).numpy())
    weights = np.outer(line, line) / 28**2
    expected = ndimage.correlate(x.astype(float), weights, mode="constant", cval=3e6)
    np.testing.assert_allclose(results[0], expected, rtol=2e-6)
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 3), ("float32", 1)])
def test_tiles_with_long_loops_where_registers_are_few(gpu_spec, dtype, channels):
    x = noise((21, 70, channels), "uint8").astype(dtype)
    with gcb.device(gpu_spec, tuning="intel"):
        result = gcb.gaussian(x, 13, sigma=2).numpy()
    expected = ndimage.gaussian_filter(x / 1, 2, mode="nearest", radius=6, axes=(0, 1))
    assert np.abs(result - expected).max() < (0.501 if dtype == "uint8" else 1e-3)


@pytest.mark.parametrize(
    ("shape", "height"), [((40, 61, 1), 5), ((40, 528, 1), 7), ((40, 48, 3), 33)]
)
def test_bytes_are_summed_as_floats(as_if_large, shape, height):
    x = noise(shape, "uint8")
    x[:30, :9] = 255
    radius = height // 2, 2
    expected = ndimage.gaussian_filter(x / 1, 4, mode="nearest", radius=radius, axes=(0, 1))
    assert np.abs(gcb.gaussian(x, (height, 5), sigma=4).numpy() - expected).max() < 0.501


def test_no_data_values_under_a_large_window_stay_within_a_drivers_loops(as_if_large):
    x = np.full((8, 8), np.finfo(np.float32).min)
    np.testing.assert_array_equal(gcb.box(x, (35, 63)).numpy(), x)


def test_a_row_too_long_for_a_tile_is_taken_in_stretches(as_if_large):
    x = noise((5, 176, 3), "uint8")
    expected = ndimage.gaussian_filter(x / 1, 20, mode="nearest", radius=(1, 33), axes=(0, 1))
    assert np.abs(gcb.gaussian(x, (3, 67), sigma=20).numpy() - expected).max() < 0.501
