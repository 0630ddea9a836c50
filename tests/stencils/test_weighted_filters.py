import cv2
import numpy as np
import pytest
import skimage.data
from filter_oracles import (
    PAD_MODES,
    assert_gives,
    binomial,
    exact_box,
    exact_correlation,
    noise,
    results,
)
from scipy import ndimage
from support.borders import SCIPY_MODES

import gcbackend as gcb

pytestmark = pytest.mark.usefixtures("gpu")

CV_BORDERS = {
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
    "reflect": cv2.BORDER_REFLECT,
    "reflect101": cv2.BORDER_REFLECT_101,
}


@pytest.mark.parametrize("border", CV_BORDERS)
def test_photographs_equal_opencv(border):
    kind, grey, colour = CV_BORDERS[border], skimage.data.camera(), skimage.data.chelsea()
    assert_gives(cv2.blur(grey, (3, 3), borderType=kind), gcb.box, grey, border=border)
    for x, size in ((grey, 3), (colour, 5)):
        expected = cv2.GaussianBlur(x, (size, size), 0, borderType=kind)
        assert_gives(expected, gcb.gaussian, x, size, border=border)


def test_row_tails():
    for width in range(1, 34):
        x = np.full((4, width), 9, np.uint8)
        assert_gives(x, gcb.box, x)
        if width > 1:
            expected = x.copy()
            expected[[0, -1]] = expected[:, [0, -1]] = 6
            expected[::3, [0, -1]] = 4
            assert_gives(expected, gcb.box, x, border="constant")


@pytest.mark.parametrize("rounding", ["nearest", "truncate"])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32"])
def test_integer_box_is_exact(dtype, rounding):
    x = noise((30, 45), dtype)
    assert_gives(exact_box(x, (5, 3), rounding=rounding), gcb.box, x, (5, 3), rounding=rounding)


@pytest.mark.parametrize(
    ("dtype", "size"), [("uint8", (15, 15)), ("uint8", (31, 17)), ("int32", (5, 5))]
)
def test_large_box_is_exact(dtype, size):
    x = noise((40, 50), dtype)
    for border in PAD_MODES:
        where = {"border": border, "constant": 200}
        assert_gives(exact_box(x, size, **where), gcb.box, x, size, **where)


def test_largest_box_on_a_smaller_image():
    x = noise((7, 9), "int8")
    for border in PAD_MODES:
        where = {"border": border, "constant": -7}
        assert_gives(exact_box(x, (255, 255), **where), gcb.box, x, 255, **where)


@pytest.mark.parametrize(("dtype", "size"), [("uint8", 7), ("uint16", 31)])
def test_binomial_gaussian_is_exact(dtype, size):
    x, weights = noise((20, 55), dtype), np.outer(binomial(size), binomial(size))
    assert_gives(exact_correlation(x, weights, weights.sum()), gcb.gaussian, x, size)


@pytest.mark.parametrize(
    ("dtype", "sigma", "tolerance"),
    [("float32", 0.6, 1e-6), ("float16", 3, 1e-3), ("uint8", 1, 0.5001), ("int32", 1, 32)],
)
def test_gaussian_with_sigma_matches_scipy(dtype, sigma, tolerance):
    x, radius = noise((33, 40), dtype), int(np.ceil(3 * sigma))
    for border, mode in SCIPY_MODES.items():
        expected = ndimage.gaussian_filter(x.astype(float), sigma, mode=mode, cval=2, radius=radius)
        options = {"sigma": sigma, "border": border, "constant": 2, "tolerance": tolerance}
        assert_gives(expected, gcb.gaussian, x, **options)


def test_truncating_gaussian_keeps_a_flat_image():
    x = np.full((3, 4), 201, np.uint8)
    assert_gives(x, gcb.gaussian, x, sigma=1.3, rounding="truncate")


def test_float_box_on_long_unaligned_rows():
    x = noise((21, 39), "float32")
    expected = ndimage.uniform_filter(x.astype(float), 7, mode="mirror")
    assert_gives(expected, gcb.box, x, 7, border="reflect101", tolerance=1e-6)


def test_float_box_rounds_alike_everywhere_and_keeps_nan_local():
    x = noise((64, 64), "float32")
    assert_gives(
        ndimage.uniform_filter(x.astype(float), 15, mode="nearest"), gcb.box, x, 15, tolerance=1e-6
    )
    blurred, moved = (gcb.box(v, 15, border="wrap").numpy() for v in (x, np.roll(x, 3, (0, 1))))
    np.testing.assert_array_equal(np.roll(blurred, 3, (0, 1)), moved)
    x[30, 30] = np.nan
    assert np.isnan(gcb.box(x, 15).numpy()).sum() == 15 * 15


@pytest.mark.parametrize(
    ("dtype", "result", "largest", "scale", "rounding"),
    [
        ("uint8", "int16", 300, 7, "truncate"),
        ("int16", "uint8", 9, -100, "nearest"),
        ("int32", "int32", 2**31 - 1, 3 * 2**32 + 1, "nearest"),
        ("uint32", "int32", 2**31 - 1, 2**31 + 11, "truncate"),
    ],
)
def test_integer_correlation_is_exact(dtype, result, largest, scale, rounding):
    x = noise((31, 37), dtype)
    weights = np.random.default_rng(1).integers(-largest, largest, (3, 5))
    options = {"scale": scale, "rounding": rounding, "dtype": result}
    assert_gives(exact_correlation(x, weights, **options), gcb.correlate, x, weights, **options)


def test_wide_division_is_exact_beside_every_tie():
    x = noise((1, 200), "uint32")
    for scale in (2, 3, 2**31 - 1):
        for weight in (scale - 1, scale // 2, scale):
            assert_gives(
                exact_correlation(x, [[weight]], scale), gcb.correlate, x, [[weight]], scale=scale
            )


@pytest.mark.parametrize("bits", [31, 47, 63])
def test_sums_are_exact_on_either_side_of_each_arithmetic(bits):
    x = noise((1, 200), "uint16" if bits < 47 else "uint32")
    widest = (1 << bits) // int(x.max())
    for weight in (widest - 1, min(widest + 1, 2**31 - 1)):
        for weights, scale in (([[weight]], 3), ([[-weight]], 2**32), ([[weight]], 2**15 + 1)):
            options = {"scale": scale, "dtype": "int32"}
            expected = exact_correlation(x, weights, **options)
            assert_gives(expected, gcb.correlate, x, weights, **options)


def test_separable_weights_go_down_then_across():
    x, down, across = noise((30, 41), "uint8"), [1, 0, 5], [3, 0, 1, 2, 4]
    expected = exact_correlation(x, np.outer(down, across), 61)
    assert_gives(expected, gcb.correlate, x, (down, across), scale=61)
    assert_gives(expected, gcb.correlate, x, [np.array(down, ">f8"), across], scale=np.float32(61))


def test_largest_dense_correlation_matches_scipy():
    x, weights = noise((35, 36), "float32"), noise((31, 31), "float32", 1)
    expected = ndimage.correlate(x.astype(float), weights.astype(float), mode="nearest") / 31
    assert_gives(expected, gcb.correlate, x, weights, scale=31, tolerance=1e-5)


def test_new_weights_need_no_compile(gpu):
    x = gcb.asarray(noise((6, 6), "float32"))
    gcb.correlate(x, noise((3, 3), "float32", 1))
    before = gpu.stats().compiles
    gcb.correlate(x, noise((3, 3), "float32", 2))
    assert gpu.stats().compiles == before


@pytest.mark.parametrize(("name", "size"), [("sobel", 3), ("sobel", 5), ("scharr", -1)])
def test_derivatives_equal_opencv(name, size):
    x = skimage.data.camera()[:64]
    arguments = [size] if name == "sobel" else []
    for pair in results(getattr(gcb, name), x, *arguments, border="reflect101"):
        for actual, order in zip(pair, ((1, 0), (0, 1)), strict=True):
            expected = cv2.Sobel(x, cv2.CV_16S, *order, ksize=size)
            np.testing.assert_array_equal(actual.numpy(), expected, strict=True)


@pytest.mark.parametrize(("dtype", "result"), [("uint16", "int32"), ("float16", "float32")])
def test_derivatives_widen(dtype, result):
    x = np.tile(np.array([0, 60000, 0], dtype), (2, 1))
    for dx, dy in results(gcb.sobel, x):
        assert dx.dtype == dy.dtype == result
        assert dx.numpy().tolist() == [[240000, 0, -240000]] * 2
        assert not dy.numpy().any()


@pytest.mark.parametrize("size", [3, 17])
def test_quantised_box_takes_the_scales_of_out(size):
    x, scales, zeros = (
        noise((2, 20, 21, 3), "int8"),
        np.array([0.5, 0.25, 0.1]),
        np.array([1, -9, 4]),
    )
    padded = np.pad(x, [(0, 0), (8, 8), (8, 8), (0, 0)], constant_values=5)
    real = ndimage.uniform_filter((padded - zeros) * scales, (1, size, size, 1))[:, 8:-8, 8:-8]
    expected = (real / np.reshape([0.2, 0.4], (2, 1, 1, 1)) + 3).clip(-128, 127)

    def into_other_scales(x):
        wanted = gcb.Quantization([0.2, 0.4], 3, axis=0)
        out = gcb.empty(x.shape, x.dtype, device=x.device, quantization=wanted)
        return gcb.box(x, size, border="constant", constant=5, out=out)

    given = gcb.Quantization(scales, zeros, axis=3)
    assert_gives(expected, into_other_scales, x, quantization=given, tolerance=0.501)


def test_signed_64_bit_sums_in_tall_blocks():
    # Unrolled whole, this is more code than NVIDIA's GLES driver takes.
    x = noise((7196, 159), "int32")
    weights = np.random.default_rng(0).permutation(np.arange(25) % 12 - 4).reshape(5, 5)
    options = {"scale": 18, "border": "reflect101"}
    assert_gives(exact_correlation(x, weights, **options), gcb.correlate, x, weights, **options)


@pytest.mark.parametrize(
    ("dtype", "shape"), [("int8", (7, 7)), ("int8", (1, 31)), ("int32", (3, 31))]
)
def test_wide_sums_of_many_terms(dtype, shape):
    x = noise((24, 48), dtype)
    weights = np.random.default_rng(0).integers(-(2**31), 2**31, shape)
    assert_gives(exact_correlation(x, weights, 2**33), gcb.correlate, x, weights, scale=2**33)
