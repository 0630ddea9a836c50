"""Boxes of images, scaled into a batch."""

import numpy as np
import pytest
from support.sampling import DTYPES, SCIPY_MODES, interpolated, largest_error, noise, tolerance

import gcbackend as gcb

# Inside, enlarged, across two edges, and larger than the image.
BOXES = np.float32([[2, 3, 21, 17], [5.3, 4.1, 9.9, 7.2], [-4.5, 11, 8, 26], [-30, -25, 60, 50]])
SIZE = 18, 21


def cropped(image, box, size=SIZE, **options):
    x1, y1, x2, y2 = np.float64(box)
    y, x = np.indices(size) + 0.5
    y, x = y1 + y * (y2 - y1) / size[0], x1 + x * (x2 - x1) / size[1]
    return interpolated(image, y - 0.5, x - 0.5, **options)


def expected(images, boxes=BOXES, size=SIZE, **options):
    return np.stack([cropped(*each, size, **options) for each in zip(images, boxes, strict=True)])


@pytest.fixture
def reference():
    with gcb.device("reference"):
        yield


@pytest.mark.parametrize("border", SCIPY_MODES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes_and_borders(reference, dtype, border):
    image = noise((20, 23, 3), dtype)
    result = gcb.crop_resize(image, BOXES, SIZE, border=border)
    assert (result.dtype, result.layout) == (dtype, "NHWC")
    assert largest_error(result, expected([image] * 4, border=border)) <= tolerance(dtype)


def test_new_boxes_take_one_launch_and_no_shader(gpu):
    image = noise((20, 23, 3))
    x = gcb.asarray(image)
    gcb.crop_resize(x, BOXES, SIZE)
    before = gpu.stats()
    for boxes in BOXES + 1, (BOXES[:3] * 2).tolist(), gcb.asarray(BOXES - 2):
        result = gcb.crop_resize(x, boxes, SIZE)
        assert largest_error(result, expected([image] * len(boxes), np.asarray(boxes))) <= 0.57
    assert gpu.stats().compiles == before.compiles
    assert gpu.stats().dispatches - before.dispatches == 3


@pytest.mark.parametrize(
    "dtype, layout, border", [("uint8", "NHWC", "replicate"), ("float32", "NCHW", "reflect")]
)
def test_tiles_of_chosen_images(lowered, dtype, layout, border):
    images, axes = noise((3, 20, 23, 3), dtype), ["NHWC".index(letter) for letter in layout]
    options = {"batch_indices": [2, 0, -2, 2], "border": border, "layout": layout}
    result = gcb.crop_resize(images.transpose(axes), BOXES, SIZE, **options)
    wanted = expected(images[[2, 0, 1, 2]], border=border).transpose(axes)
    assert largest_error(result, wanted) <= tolerance(dtype)


def test_a_box_of_each_image_into_a_view(gpu):
    images, whole = noise((4, 20, 23, 3)), gcb.full((4, 20, 25, 3), 5, "uint8")
    x, boxes = gcb.asarray(images)[::-1, :, :, ::-1], gcb.asarray(BOXES.T).T
    gcb.crop_resize(x, boxes, SIZE, border="constant", constant=(9,) * 3, out=whole[:, 1:19, 3:24])
    wanted = np.full(whole.shape, 5.0)
    wanted[:, 1:19, 3:24] = expected(images[::-1, :, :, ::-1], border="constant", constant=9)
    assert largest_error(whole, wanted) <= 0.57


def test_whole_boxes_break_ties_as_resize_does(device):
    image, boxes = noise((90, 100)), [[0, 0, 42, 36], [7, 9, 21, 21], [1, 2, 99, 86]]
    result = gcb.crop_resize(image, boxes, SIZE, interpolation="nearest")
    assert result.layout == "NHW"
    for crop, (x1, y1, x2, y2) in zip(result.numpy(), boxes, strict=True):
        y, x = 2 * np.indices(SIZE) + 1
        y, x = y1 + y * (y2 - y1) // (2 * SIZE[0]), x1 + x * (x2 - x1) // (2 * SIZE[1])
        np.testing.assert_array_equal(crop, image[y, x])


def test_positions_do_not_drift_on_a_long_row(device):
    image, boxes = noise((2, 60_000), "float32"), [[0.25, 0, 59_999, 2], [50_000, 0, 50_021, 2]]
    image[1, 50_021] = np.nan
    result = gcb.crop_resize(image, boxes, (2, 21)).numpy()
    assert largest_error(result[0], cropped(image, boxes[0], (2, 21))) <= 1e-6
    np.testing.assert_array_equal(result[1], image[:, 50_000:50_021])


def test_boxes_may_hold_anything(device):
    image = noise((20, 23, 3)) | 1
    blank = [[5, 5, 5, 9], [9, 5, 5, 9], [5, 9, 9, 5], [-0.0, 0, 0, 9], [0, 0, np.inf, 9]]
    blank += [[-np.inf, 0, 9, 9], [0, np.nan, 9, 9], [0, 0, 9, np.nan], [1e30, 0, 1e30, 9]]
    huge = np.float32([[0, 0, 1e30, 1e30], [-1e30, 2, 3e30, 9], [-3e38] * 2 + [3e38] * 2])
    result = gcb.crop_resize(image, gcb.asarray(np.float32([*blank, *huge])), SIZE).numpy()
    np.testing.assert_array_equal(result[: len(blank)], 0)
    # SciPy cannot take such positions, and an edge that is repeated looks the same from nearer.
    nearer = np.where(abs(huge) > 9, huge / abs(huge).max(1, keepdims=True) * 1e8, huge)
    assert largest_error(result[len(blank) :], expected([image] * 3, nearer)) <= 0.57


def test_a_blank_is_real_zero_whatever_the_border(device):
    x = gcb.asarray(np.full((9, 9), 50, np.int8), quantization=gcb.Quantization(0.5, -7))
    out = gcb.asarray(np.full((2, 2, 4), 3, np.int8), quantization=x.quantization)
    gcb.crop_resize(x, [[0, 0, 0, 0], [-9, 0, 9, 9]], (2, 4), border="undefined", out=out)
    assert out.numpy()[:, 0].tolist() == [[-7] * 4, [3, 3, 50, 50]]


def test_batch_indices_in_a_tensor(device):
    images = noise((3, 20, 23, 3))
    result = gcb.crop_resize(images, BOXES, SIZE, batch_indices=gcb.asarray([1, -1, 0, 1]))
    assert largest_error(result, expected(images[[1, 2, 0, 1]])) <= 0.57
    for bad in 3, -4, 1 << 40:
        result = gcb.crop_resize(images, BOXES, SIZE, batch_indices=gcb.asarray([0, bad, 0, 0]))
        with pytest.raises(IndexError):
            result.numpy()


def test_a_bad_batch_index_under_jit(gpu):
    images = noise((3, 20, 23, 3))
    crops = gcb.jit(lambda x, boxes, which: gcb.crop_resize(x, boxes, SIZE, batch_indices=which))
    with pytest.raises(IndexError):
        crops(images, BOXES, np.array([0, 3, 0, 0])).numpy()
    result = crops(images, BOXES, np.array([0, 2, 0, 1]))
    assert largest_error(result, expected(images[[0, 2, 0, 1]])) <= 0.57


@pytest.mark.parametrize("side, count", [(5, 700), (70, 9)], ids=["boxes", "images"])
def test_past_one_binding(cramped, side, count):
    images, rng = noise((3, side, side, 3)), np.random.default_rng(1)
    boxes = np.float32(np.sort(rng.uniform(0, side, (count, 2, 2)), 1).reshape(count, 4))
    indices = rng.integers(3, size=count)
    for x, given, chosen in (images, indices, indices), (images[0], None, indices * 0):
        result = gcb.crop_resize(x, boxes, (1, 2), batch_indices=given)
        assert largest_error(result, expected(images[chosen], boxes, (1, 2))) <= 0.57


def test_no_boxes(device):
    images = noise((2, 5, 5, 3))
    for boxes, indices in ([], None), ([], []), (gcb.zeros((0, 4)), gcb.zeros(0, "int32")):
        assert gcb.crop_resize(images, boxes, SIZE, batch_indices=indices).shape == (0, *SIZE, 3)


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"boxes": BOXES[0]}, ValueError, r"shape \(N, 4\)"),
        ({"boxes": BOXES > 0}, TypeError, "real numbers"),
        ({"boxes": BOXES[:3]}, ValueError, "3 boxes for 4 images"),
        ({"batch_indices": [0, 1]}, ValueError, r"shape \(4,\)"),
        ({"batch_indices": [0, 1, 4, 0]}, IndexError, "index 4 is out of range"),
        ({"batch_indices": [0.0] * 4}, TypeError, "integers"),
        ({"interpolation": "area"}, ValueError, "nearest"),
        ({"constant": 3}, ValueError, "border='constant'"),
    ],
)
def test_bad_arguments(reference, options, error, message):
    with pytest.raises(error, match=message):
        gcb.crop_resize(noise((4, 5, 5, 3)), size=SIZE, **{"boxes": BOXES, **options})


def test_scales_along_an_axis(reference):
    def crops(zero_point, axis, **options):
        quantization = gcb.Quantization([1, 2, 3], zero_point, axis)
        x = gcb.asarray(np.full((3, 5, 5, 3), 9, np.int8), quantization=quantization)
        return gcb.crop_resize(x, [[0, 0, 1, 1], [0] * 4, [0] * 4], (1, 1), **options)

    assert crops(4, 3).numpy()[:2, 0, 0].tolist() == [[9] * 3, [4] * 3]
    for arguments, options in (([1, 2, 3], 3), {}), ((0, 0), {"batch_indices": [0, 0, 0]}):
        with pytest.raises(ValueError, match="dequantize"):
            crops(*arguments, **options)
