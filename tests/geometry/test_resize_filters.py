"""Cubic, Lanczos and antialiased resizes, and lists of pictures."""

from unittest import mock

import cv2
import numpy as np
import PIL
import pytest
from PIL import Image
from skimage import data
from support.sampling import largest_error, noise

import gcbackend as gcb

PILLOW = {"linear": Image.BILINEAR, "cubic": Image.BICUBIC, "lanczos": Image.LANCZOS}
OPENCV = {"cubic": cv2.INTER_CUBIC, "lanczos": cv2.INTER_LANCZOS4}
NUMPY_MODES = {"reflect": "symmetric", "reflect101": "reflect", "wrap": "wrap"}


def pillow(image, size, name="cubic"):
    """Each channel by itself, in the mode that its dtype gives."""
    if image.ndim == 3:
        return np.stack([pillow(plane, size, name) for plane in np.moveaxis(image, -1, 0)], -1)
    return np.asarray(Image.fromarray(image).resize(size[::-1], PILLOW[name]))


def antialiased(x, size, name="cubic", **options):
    return gcb.resize(x, size, interpolation=name, antialias=True, **options)


def opencv(image, size, name="cubic"):
    return cv2.resize(image, size[::-1], interpolation=OPENCV[name])


def assert_same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


@pytest.fixture
def reference():
    with gcb.device("reference") as device:
        yield device


def test_the_oracles_are_the_versions_that_the_manual_names():
    assert (PIL.__version__.split(".")[0], cv2.__version__.split(".")[0]) == ("13", "5")


@pytest.mark.parametrize("name", PILLOW)
def test_antialiasing_is_pillows_at_any_sizes(reference, name):
    for height, width, *size in np.random.default_rng(1).integers(1, 60, (150, 4)).tolist():
        image = noise((height, width))
        assert_same(antialiased(image, size, name), pillow(image, size, name))


@pytest.mark.parametrize("name", OPENCV)
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16"])
def test_filters_are_within_one_of_opencv_at_any_sizes(reference, name, dtype):
    for height, width, *size in np.random.default_rng(2).integers(1, 60, (40, 4)).tolist():
        image = noise((height, width), dtype)
        result = gcb.resize(image, size, interpolation=name)
        assert largest_error(result, opencv(image, size, name)) <= 1


@pytest.mark.parametrize("size", [(75, 112), (17, 220), (150, 51), (161, 250)])
def test_a_photograph(gpu, size):
    photo = data.chelsea()[::2, ::2].copy()
    for name in PILLOW:
        assert_same(antialiased(photo, size, name), pillow(photo, size, name))
    for name in OPENCV:
        result = gcb.resize(photo, size, interpolation=name)
        assert largest_error(result, opencv(photo, size, name)) <= 1


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 19])
def test_channels_and_widths_that_fill_no_word(gpu, channels):
    for width in 1, 2, 7, 33, 60:
        image, size = noise((21, 75 - width, channels)), (18, width)
        assert_same(antialiased(image, size), pillow(image, size))


@pytest.mark.parametrize("dtype", ["int8", "uint16", "uint32", "float16"])
def test_other_dtypes(device, dtype):
    image = noise((19, 30), dtype)
    largest, is_float = np.abs(image.astype(float)).max(), image.dtype.kind == "f"
    for size in (13, 37), (5, 29):
        expected = opencv(image.astype(float), size)
        if not is_float:
            expected = expected.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        share = 1e-3 if dtype == "float16" else 1e-6
        result = gcb.resize(image, size, interpolation="cubic")
        assert largest_error(result, expected) <= share * largest + 0.5 * (not is_float)


@pytest.mark.parametrize("dtype, error", [("float32", 1e-6), ("float16", 5e-4), ("int32", 1)])
def test_antialiasing_other_dtypes(device, dtype, error):
    image = noise((40, 50), "int16" if dtype == "int32" else dtype).astype(dtype)
    wide = image.astype("float32") if dtype == "float16" else image
    for size in (13, 17), (5, 60):
        assert largest_error(antialiased(image, size), pillow(wide, size)) <= error


def test_signed_bytes_are_antialiased_as_unsigned_ones(device):
    image = noise((20, 30))
    result = antialiased((image ^ 128).view("int8"), (9, 13)).numpy()
    assert largest_error(result.view("uint8") ^ 128, pillow(image, (9, 13))) <= 1


@pytest.mark.parametrize("name", PILLOW)
def test_a_nan_spreads_as_far_as_in_pillow(device, name):
    image = noise((24, 30, 3), "float32")
    image[7, 9, 0], image[0, 29, 1], image[23, 3, 2] = np.nan, np.inf, -np.inf
    for size in (8, 90), (11, 13):
        np.testing.assert_allclose(
            antialiased(image, size, name), pillow(image, size, name), atol=1e-6
        )


def test_a_huge_no_data_value_stays_finite(device):
    image = np.full((24, 30, 3), np.finfo("float32").min)
    np.testing.assert_allclose(antialiased(image, (11, 13), "lanczos"), image[:11, :13], rtol=1e-6)


@pytest.mark.parametrize("name", OPENCV)
def test_aligned_corners_pass_through_the_source(device, name):
    image = noise((5, 7, 3), "float32")
    image[2, 3] = np.nan
    result = gcb.resize(image, (9, 19), interpolation=name, align_corners=True)
    assert_same(result.numpy()[::2, ::3], image)


@pytest.mark.parametrize("name", OPENCV)
@pytest.mark.parametrize("border", [*NUMPY_MODES, "constant"])
def test_borders(device, name, border):
    image, colour, margins = noise((3, 6, 3)), (9, 200, 77), [(6, 6), (6, 6), (0, 0)]
    padded = np.pad(image, margins, NUMPY_MODES.get(border, "constant"))
    if border == "constant":
        padded = np.where(np.pad(np.ones_like(image), margins), padded, np.uint8(colour))
    expected = opencv(padded, (30, 27), name)[12:-12, 9:-9]
    result = gcb.resize(image, (6, 9), interpolation=name, border=border, constant=colour)
    assert largest_error(result, expected) <= 1


def test_an_undefined_border_is_left_alone(device):
    image, expected = noise((6, 7, 3)), np.full((12, 14, 3), 77, np.uint8)
    out = gcb.asarray(expected)
    expected[3:-3, 3:-3] = gcb.resize(image, (12, 14), interpolation="cubic").numpy()[3:-3, 3:-3]
    gcb.resize(image, (12, 14), interpolation="cubic", border="undefined", out=out)
    assert_same(out, expected)
    assert out.valid_region == gcb.ValidRegion((3, 3, 0), (6, 8, 3))
    nothing = gcb.resize(image, (12, 14), interpolation="lanczos", border="undefined")
    assert not nothing.numpy().any()


@pytest.mark.parametrize("size", [(9, 13), (20, 30)])
def test_a_quantised_result_has_the_quantization_of_out(device, size):
    stored = noise((20, 30, 3))
    x = gcb.asarray(stored, quantization=gcb.Quantization(0.03, 100))
    out = gcb.empty((*size, 3), "uint8", quantization=gcb.Quantization(0.02, 9))
    real = pillow((stored - np.float32(100)) * np.float32(0.03), size)
    assert largest_error(antialiased(x, size), np.clip(real / 0.03 + 100, 0, 255)) <= 0.51
    assert largest_error(antialiased(x, size, out=out), np.clip(real / 0.02 + 9, 0, 255)) <= 0.51


@pytest.mark.parametrize("size", [(11, 37), (4, 45)])
@pytest.mark.parametrize("key", [np.s_[:, 3:, 1:-2], np.s_[::-1, ::-2], np.s_[..., ::2, ::-1]])
def test_views(device, size, key):
    images, expected = noise((2, 41, 50, 3)), noise((2, size[0] + 2, size[1] + 4, 3))
    parent = gcb.asarray(expected)
    antialiased(gcb.asarray(images)[key], size, out=parent[:, 1:-1, 1:-3])
    expected[:, 1:-1, 1:-3] = [pillow(image, size) for image in images[key]]
    assert_same(parent, expected)


def test_planes_under_jit(device):
    images = noise((2, 21, 30, 3))

    @gcb.jit
    def prepare(x):
        return gcb.cast(antialiased(gcb.permute(x, (0, 3, 1, 2)), (9, 13), layout="NCHW"), "int32")

    expected = np.int32([pillow(image, (9, 13)) for image in images])
    assert_same(prepare(images), expected.transpose(0, 3, 1, 2))


@pytest.mark.parametrize(
    "shape, size", [((70, 91, 3), (50, 133)), ((3, 9000), (5, 2001)), ((200, 100), (2, 98))]
)
def test_small_bindings(cramped, shape, size):
    assert_same(antialiased(noise(shape), size), pillow(noise(shape), size))


@pytest.mark.parametrize("dtype, error", [("uint8", 0), ("float32", 1e-6)])
def test_rows_of_whole_vectors(lowered, dtype, error):
    image, size = noise((90, 208), dtype), (45, 192)
    assert largest_error(antialiased(image, size), pillow(image, size)) <= error


def test_the_longest_windows(gpu):
    for image, size in (noise((1, 16384, 3)), (1, 1)), (noise((16384, 2, 3)), (1, 2)):
        assert_same(antialiased(image, size, layout="HWC"), pillow(image, size))


def test_no_images_give_no_images(device):
    assert antialiased(np.zeros((0, 5, 4, 3), np.uint8), (2, 5)).numpy().shape == (0, 2, 5, 3)


@pytest.mark.parametrize("options", [{}, {"interpolation": "cubic", "antialias": True}])
def test_a_list_is_a_batch(device, options):
    pictures = [noise((height, width, 3)) for height, width in [(20, 31), (9, 13), (5, 40)]]
    expected = np.stack([gcb.resize(x, (9, 13), **options).numpy() for x in pictures])
    pictures[1] = gcb.asarray(pictures[1])
    assert_same(gcb.resize(pictures, (9, 13), **options), expected)
    assert_same(gcb.jit(lambda x: gcb.resize(x, (9, 13), **options))(tuple(pictures)), expected)


@pytest.mark.parametrize(
    "shape, layout, result",
    [((5, 6), None, "NHW"), ((3, 5, 6), "CHW", "NCHW"), ((3, 5, 6), "NCHW", "NCHW")],
)
def test_the_layout_of_a_list(reference, shape, layout, result):
    batch = gcb.resize([noise(shape)] * 2, (5, 6), layout=layout)
    assert_same(batch, np.stack([noise(shape)] * 2))
    assert batch.layout == result


def test_a_list_may_overlap_out(reference):
    images = noise((2, 6, 7, 3))
    out = gcb.asarray(images)
    gcb.resize([out[1, :5], out[0, 1:]], (6, 7), antialias=True, out=out)
    assert_same(
        out, np.stack([pillow(x, (6, 7), "linear") for x in (images[1, :5], images[0, 1:])])
    )


def test_a_list_of_rows_is_one_image(reference):
    assert_same(gcb.resize(list(noise((5, 6))), (5, 6)), noise((5, 6)))


def test_new_sizes_share_their_shaders(gpu):
    shaders, run = set(), gpu._backend.run
    pictures = [noise((40 + n, 90 - 3 * n, 3)) for n in range(12)]
    with mock.patch.object(gpu._backend, "run", side_effect=run) as runs:
        antialiased(pictures, (16, 16))
    for (plan, *_), _ in runs.call_args_list:
        shaders.update(launch.shader for launch in plan.launches)
        assert len(plan.temporaries) == 1
    assert len(shaders) == 2


def test_a_batch_goes_in_bands_through_one_intermediate(gpu):
    images, tuning = noise((3, 40, 50, 3)), gpu._target.tuning.resample
    for size in (21, 23), (6, 47):
        with mock.patch.object(tuning, "band_bytes", 700):
            result = antialiased(images, size)
        assert_same(result, np.stack([pillow(image, size) for image in images]))


@pytest.mark.parametrize("name, side", [("linear", 256), ("cubic", 224)], ids=["resnet", "clip"])
def test_the_recipe_for_classifiers(gpu, name, side):
    mean, std = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])
    crops, expected = [], []
    for picture in data.chelsea(), data.coffee().transpose(1, 0, 2):
        shorter = min(picture.shape[:2])
        height, width = (side * n // shorter for n in picture.shape[:2])
        top, left = round((height - 224) / 2), round((width - 224) / 2)
        crops.append(
            antialiased(picture, (height, width), name)[top : top + 224, left : left + 224]
        )
        scaled = Image.fromarray(picture).resize((width, height), PILLOW[name])
        expected.append(np.asarray(scaled.crop((left, top, left + 224, top + 224))))
    batch = gcb.stack(crops)
    assert_same(batch, np.stack(expected))
    result = gcb.normalize(batch, mean, std, dtype="float32", to_layout="NCHW")
    assert largest_error(result, ((np.stack(expected) - mean) / std).transpose(0, 3, 1, 2)) <= 1e-6


@pytest.mark.parametrize(
    "x, options, error, message",
    [
        (noise((4, 4)), {"interpolation": "area"}, ValueError, "'linear', 'cubic', 'lanczos'"),
        (noise((4, 4)), {"align_corners": True}, ValueError, "align_corners"),
        (noise((4, 4)), {"border": "wrap"}, ValueError, "nothing outside"),
        (noise((0, 4)), {}, ValueError, r"from 1 to 1048576, but x has \(0, 4\)"),
        (noise((1, 40_000)), {}, ValueError, "limit is 16384"),
        (np.zeros((4, 4)), {}, TypeError, "cast"),
        ([], {}, ValueError, "empty list"),
        ([noise((5, 5, 3)), noise((6, 6, 4))], {}, ValueError, "picture 1 .* same channels"),
        ([noise((5, 5)), noise((6, 6), "int8")], {}, TypeError, "picture 1 has dtype int8"),
        ([noise((2, 5, 5, 3))], {}, ValueError, "single pictures"),
    ],
)
def test_bad_arguments(reference, x, options, error, message):
    with pytest.raises(error, match=message):
        gcb.resize(x, (4, 4), antialias=True, **options)
