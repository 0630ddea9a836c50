"""NaNs of either sign, and values at the ends of float32's range."""

import numpy as np
import pytest
from filter_oracles import assert_gives, noise, results, windows
from scipy import ndimage
from support.borders import SCIPY_MODES

import gcbackend as gcb

pytestmark = pytest.mark.usefixtures("gpu")

LOWEST = np.finfo(np.float32).min
NO_DATA = np.float32([9.96921e36, LOWEST, -LOWEST, -3.4e38])


def with_nans(shape, dtype, share):
    """Noise with infinities, and the first, the usual and the last NaN of each sign."""
    x, rng = noise(shape, dtype), np.random.default_rng(1)
    bits = x.view(f"u{x.itemsize}")
    infinity, nan = (int(each) for each in np.array([np.inf, np.nan], dtype).view(bits.dtype))
    sign = 1 << 8 * x.itemsize - 1
    specials = [each | s for each in (infinity, infinity + 1, nan, sign - 1) for s in (0, sign)]
    chosen = rng.random(shape) < share
    bits[chosen] = rng.choice(specials, chosen.sum())
    return x


def middle(cells, axis):
    return np.sort(cells, axis)[..., cells.shape[axis] // 2]


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize(
    ("function", "oracle", "footprint", "share"),
    [
        (gcb.dilate, np.max, np.ones((3, 3), bool), 0.05),
        (gcb.erode, np.min, np.ones((11, 3), bool), 0.02),
        (gcb.erode, np.min, np.eye(3, dtype=bool), 0.1),
        (gcb.median, middle, np.ones((3, 3), bool), 0.5),
        (gcb.median, middle, np.ones((9, 7), bool), 0.6),
    ],
)
def test_rank_filters_treat_all_nans_alike(function, oracle, footprint, share, dtype):
    x = with_nans((24, 32), dtype, share)
    expected = oracle(windows(x, footprint.shape)[..., footprint].astype(float), -1).astype(dtype)
    assert 0 < np.isnan(expected).mean() < 1
    assert_gives(expected, function, x, footprint=footprint)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_no_nan_nor_its_neighbour_is_a_maximum(dtype):
    x = with_nans((24, 32), dtype, 0.1)
    cells = windows(x, (3, 3)).reshape(*x.shape, 9)
    kept = (x[..., None] >= cells[..., :4]).all(-1) & (x[..., None] > cells[..., 5:]).all(-1)
    assert_gives(np.where(kept, x, 0).astype(dtype), gcb.non_maxima_suppression, x)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        *((gcb.box, {"size": size}) for size in (3, 15, 41, 255, (1, 7))),
        (gcb.gaussian, {"size": 5}),
        (gcb.gaussian, {"sigma": 3.3}),
        (gcb.correlate, {"weights": np.full((3, 3), 1 / 9, np.float32)}),
        (gcb.correlate, {"weights": ([1, 2, 1], [3, 5, 3]), "scale": 44}),
    ],
)
def test_averages_keep_no_data_values(function, options):
    x = np.broadcast_to(NO_DATA[:, None, None], (len(NO_DATA), 9, 12)).copy()
    assert_gives(x, function, x, layout="NHW", **options)


@pytest.mark.parametrize(("size", "shape"), [(7, (30, 37, 3)), (17, (30, 40, 1))])
def test_sums_beside_no_data_values_match_scipy(size, shape):
    x = noise(shape, "float32") * np.float32(1e-36) + np.float32(1e-35)
    x[:9, :12], x[:5, 12:20], x[-1, -1], x[-1, 0] = LOWEST, -LOWEST, np.inf, np.nan
    weights = np.ones((size, size, 1))
    for border in ("constant", "wrap"):
        where = {"mode": SCIPY_MODES[border], "cval": float(LOWEST)}
        expected = ndimage.correlate(x.astype(float), weights, **where) / size**2
        bound = ndimage.correlate(abs(x.astype(float)), weights, **where | {"cval": -where["cval"]})
        finite = np.isfinite(expected)
        constant = {"constant": LOWEST} if border == "constant" else {}
        for result in results(gcb.box, x, size, border=border, **constant):
            actual = result.numpy()
            np.testing.assert_array_equal(actual[~finite], expected[~finite])
            error = abs(actual[finite] - expected[finite])
            assert (error <= (2 * size + 2) * 2**-23 * bound[finite] / size**2).all()


def test_only_a_result_that_is_too_large_is_infinite():
    x = np.full((20, 24), LOWEST)
    for pair in results(gcb.sobel, x):
        assert not any(each.numpy().any() for each in pair)
    assert_gives(np.full_like(x, -np.inf), gcb.correlate, x, [[1, 1, 1]], scale=2)
    assert_gives(x / 2, gcb.correlate, x, ([0] * 15 + [4, -2], [2, 0, -1]), scale=4)
    halves = np.full((3, 4), 8192, np.float16)
    assert_gives(halves, gcb.correlate, halves, [[2.0**116]], scale=2.0**116)


@pytest.mark.parametrize(("weight", "scale"), [(1e39, 1e39), (1, 1e-39), (1e30, 1e46)])
def test_weights_and_scales_beyond_float32_are_refused(weight, scale):
    with pytest.raises(ValueError, match="too extreme for sums in float32"):
        gcb.correlate(np.ones((3, 4), np.float32), [[float(weight)]], scale=scale)


@pytest.mark.parametrize("size", [3, 15])
def test_tall_blocks_keep_no_data_values(size):
    x = noise((1024, 1025), "float32")
    plain = gcb.box(x, size).numpy()
    x[101:141, 203:243] = LOWEST
    marked, share = gcb.box(x, size).numpy(), ndimage.uniform_filter(1.0 * (x == LOWEST), size)
    assert (marked[share > 0.999] == LOWEST).all()
    np.testing.assert_allclose(marked / LOWEST, share, atol=1e-5)
    np.testing.assert_array_equal(marked[share < 0.001], plain[share < 0.001])


def test_fused_expressions_reach_a_sum_that_is_taken_again():
    x = np.full((20, 24, 3), LOWEST / 2)
    result = gcb.jit(lambda x: gcb.box(x * -2, 5) * 0.25)(gcb.asarray(x))
    np.testing.assert_array_equal(result.numpy(), x / -2)
