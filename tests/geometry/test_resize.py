import cv2
import numpy as np
import pytest
from skimage import data
from support.sampling import DTYPES, SCIPY_MODES, interpolated, largest_error, noise, tolerance

import gcbackend as gcb


def linear(image, size, *border):
    y, x = (
        (np.arange(new) + 0.5) * old / new - 0.5
        for old, new in zip(image.shape, size, strict=False)
    )
    return interpolated(image, y[:, None], x, *border)


def nearest(image, size):
    y, x = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(image.shape, size, strict=False)
    )
    return image[y[:, None], x]


def area_sums(image, size):
    """Python integers: sums over a grid so fine that every output pixel is whole cells."""
    fine = image.astype(object).repeat(size[0], 0).repeat(size[1], 1)
    return fine.reshape(size[0], image.shape[0], size[1], image.shape[1]).sum((1, 3))


@pytest.mark.parametrize("size", [(150, 200), (256, 256), (700, 801), (100, 900), (73, 51)])
@pytest.mark.parametrize("name, flag", [("linear", cv2.INTER_LINEAR), ("area", cv2.INTER_AREA)])
def test_a_photograph_is_within_one_of_opencv(gpu, size, name, flag):
    photo = data.astronaut()
    expected = cv2.resize(photo, size[::-1], interpolation=flag)
    assert largest_error(gcb.resize(photo, size, interpolation=name), expected) <= 1


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(device, dtype):
    image, size = noise((9, 14, 3), dtype), (13, 8)
    assert largest_error(gcb.resize(image, size), linear(image, size)) <= tolerance(dtype)
    result = gcb.resize(image, size, interpolation="nearest").numpy()
    np.testing.assert_array_equal(result, nearest(image, size), strict=True)


@pytest.mark.parametrize("dtype", ["bool", "S2", "float64", "complex128"])
def test_nearest_moves_any_dtype(device, dtype):
    image, size = (noise((9, 14, 3), "int32") // 3 * (noise((9, 14, 3)) & 1)).astype(dtype), (13, 8)
    x, expected = gcb.asarray(image), nearest(image[1:, 2:], size)
    result = gcb.resize(x[1:, 2:], size, interpolation="nearest")
    np.testing.assert_array_equal(result.numpy(), expected, strict=True)
    planes = gcb.resize(x[1:, 2:].transpose(2, 0, 1), size, interpolation="nearest", layout="CHW")
    np.testing.assert_array_equal(planes.numpy(), expected.transpose(2, 0, 1), strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32", "int32"])
def test_integer_area_is_the_exact_mean(device, dtype):
    image, size = noise((11, 14), dtype), (4, 6)
    expected = (2 * area_sums(image, size) + image.size) // (2 * image.size)
    np.testing.assert_array_equal(gcb.resize(image, size, interpolation="area"), expected)


@pytest.mark.parametrize("dtype, base", [("int32", -(2**31)), ("uint32", 2**32 - 256)])
def test_large_integers_keep_their_low_bits(device, dtype, base):
    image = (noise((9, 14)).astype(np.int64) + base).astype(dtype)
    np.testing.assert_array_equal(gcb.resize(image, image.shape), image)
    assert largest_error(gcb.resize(image, (13, 8)), linear(image, (13, 8))) <= 0.511


@pytest.mark.parametrize("size", [(4, 6), (1, 1), (15, 31)])
def test_float_area(device, size):
    image = noise((11, 14), "float32")
    expected = area_sums(image, size).astype(float) / image.size
    assert largest_error(gcb.resize(image, size, interpolation="area"), expected) <= 1e-6


@pytest.mark.parametrize("channels", [1, 2, 4, 5, 6, 16])
@pytest.mark.parametrize("dtype", ["uint8", "float16"])
def test_channel_counts(gpu, channels, dtype):
    image, size = noise((6, 7, channels), dtype), (9, 5)
    assert largest_error(gcb.resize(image, size), linear(image, size)) <= tolerance(dtype)


@pytest.mark.parametrize("channels", [1, 3])
def test_widths_from_one_up(gpu, channels):
    for width in range(1, 14):
        image, size = noise((5, width, channels)), (6, 14 - width)
        assert largest_error(gcb.resize(image, size), linear(image, size)) <= tolerance("uint8")


@pytest.mark.parametrize("layout", ["CHW", "NHW", "NHWC", "NCHW"])
def test_layouts(device, layout):
    lengths = {"N": 2, "C": 3, "H": 5, "W": 7}
    images = noise([lengths[letter] for letter in layout])
    axes = layout.index("H"), layout.index("W")
    expected = np.moveaxis(nearest(np.moveaxis(images, axes, (0, 1)), (7, 4)), (0, 1), axes)
    result = gcb.resize(gcb.asarray(images, layout=layout), [7, 4], interpolation="nearest")
    np.testing.assert_array_equal(result, expected)
    assert result.layout == layout


@pytest.mark.parametrize("border", SCIPY_MODES)
def test_borders(device, border):
    image = noise((3, 4), "float32")
    result = gcb.resize(image, (8, 9), border=border, constant=0.5)
    assert largest_error(result, linear(image, (8, 9), border, 0.5)) <= tolerance("float32")


def test_an_undefined_border_is_left_alone(device):
    image, out = noise((4, 5)), gcb.asarray(np.full((8, 15), 77, np.uint8))
    expected = np.full((8, 15), 77, np.uint8)
    expected[1:-1, 1:-1] = gcb.resize(image, (8, 15)).numpy()[1:-1, 1:-1]
    np.testing.assert_array_equal(gcb.resize(image, (8, 15), border="undefined", out=out), expected)
    assert out.valid_region == gcb.ValidRegion((1, 1), (6, 13))


def test_area_needs_no_border(device):
    result = gcb.resize(
        np.full((3, 4), 9, np.uint8), (7, 9), interpolation="area", border="undefined"
    )
    assert (result.numpy() == 9).all()
    assert result.valid_region.shape == (7, 9)


@pytest.mark.parametrize("size", [(9, 4), (1, 13)])
def test_align_corners(device, size):
    image = noise((5, 7), "float32")
    y, x = np.linspace(0, 4, size[0])[:, None], np.linspace(0, 6, size[1])
    result = gcb.resize(image, size, align_corners=True)
    assert largest_error(result, interpolated(image, y, x)) <= tolerance("float32")
    result = gcb.resize(image, size, interpolation="nearest", align_corners=True)
    np.testing.assert_array_equal(result, image[(y + 0.5).astype(int), (x + 0.5).astype(int)])


def test_positions_do_not_drift_along_a_long_axis(device):
    row, size = noise((1, 300_007), "float32"), (1, 200_003)
    assert largest_error(gcb.resize(row, size), linear(row, size)) <= tolerance("float32")
    np.testing.assert_array_equal(
        gcb.resize(row, size, interpolation="nearest"), nearest(row, size)
    )


def test_special_values_stay_where_they_are(device):
    image = np.array([[np.nan, 1, np.inf, 3e38], [-3e38, 3e38, 2, -np.inf]], np.float32)
    for interpolation in "nearest", "linear", "area":
        np.testing.assert_array_equal(gcb.resize(image, (2, 4), interpolation=interpolation), image)


@pytest.mark.parametrize("interpolation, oracle", [("linear", linear), ("nearest", nearest)])
def test_a_quantised_result_has_the_quantization_of_out(device, interpolation, oracle):
    stored = noise((6, 7), "int8")
    x = gcb.asarray(stored, quantization=gcb.Quantization(0.03, -5))
    real = oracle((stored + 5.0) * 0.03, (9, 10))
    same = gcb.resize(x, (9, 10), interpolation=interpolation)
    assert same.quantization == x.quantization
    assert largest_error(same, real / 0.03 - 5) <= tolerance("int8")
    out = gcb.empty((9, 10), "int8", quantization=gcb.Quantization(0.02, 9))
    gcb.resize(x, (9, 10), interpolation=interpolation, out=out)
    assert largest_error(out, np.clip(real / 0.02 + 9, -128, 127)) <= 0.6


def test_each_channel_keeps_its_own_scale(device):
    stored, quantization = noise((6, 7, 3)), gcb.Quantization([1, 2, 3], [0, 9, 200], axis=2)
    result = gcb.resize(gcb.asarray(stored, quantization=quantization), (9, 10))
    assert result.quantization == quantization
    assert largest_error(result, linear(stored, (9, 10))) <= tolerance("uint8")


@pytest.mark.parametrize(
    "shape, size",
    [
        ((70, 91, 3), (50, 133)),
        ((3, 9000), (5, 2001)),
        ((11, 21, 23, 1), (31, 19)),
        ((300, 300), (2, 3)),
    ],
)
@pytest.mark.parametrize("options", [{"border": "wrap"}, {"interpolation": "area"}])
def test_small_bindings_give_the_same_bits(cramped, shape, size, options):
    image = noise(shape)
    expected = gcb.resize(gcb.asarray(image, device="reference"), size, **options).numpy()
    np.testing.assert_array_equal(gcb.resize(image, size, **options), expected)


def test_no_images_give_no_images(device):
    assert gcb.resize(np.zeros((0, 4, 4, 3), np.uint8), (2, 5)).numpy().shape == (0, 2, 5, 3)


@pytest.mark.parametrize(
    "image, size, options, error, message",
    [
        (noise((4, 4)), (0, 4), {}, ValueError, r"size must be a \(height, width\) pair, from 1"),
        (noise((4, 4)), 4, {}, ValueError, "pair"),
        (noise((4, 4)), (4, 2**40), {}, ValueError, "to 134217728"),
        (noise((4, 4)), (4.0, 4), {}, TypeError, "size must be integers"),
        (noise((0, 4)), (4, 4), {}, ValueError, r"from 1 to 134217728, but x has \(0, 4\)"),
        (
            noise((4, 4)),
            (4, 4),
            {"interpolation": "bicubic"},
            ValueError,
            "'nearest', 'linear', 'area', 'cubic', 'lanczos'",
        ),
        (
            noise((4, 4)),
            (4, 4),
            {"interpolation": "area", "align_corners": True},
            ValueError,
            "align",
        ),
        (noise((4, 4)), (4, 4), {"border": "edge"}, ValueError, "'replicate'"),
        (np.zeros((4, 4)), (4, 4), {}, TypeError, "cast"),
    ],
)
def test_bad_arguments(image, size, options, error, message):
    with gcb.device("reference"), pytest.raises(error, match=message):
        gcb.resize(image, size, **options)


def test_scales_along_the_width_are_refused():
    quantization = gcb.Quantization([1, 2], axis=1)
    x = gcb.asarray(noise((3, 2)), quantization=quantization, device="reference")
    with pytest.raises(ValueError, match="dequantize"):
        gcb.resize(x, (3, 2))
