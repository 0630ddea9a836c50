import cv2
import numpy as np
import pytest
from skimage import data
from support.sampling import DTYPES, SCIPY_MODES, interpolated, largest_error, noise, tolerance

import gcbackend as gcb

TURN = np.array([[0.83, 0.51, -6.3], [-0.49, 0.91, 7.7]])
TILT = np.array([[0.93, 0.21, -4.1], [-0.13, 1.07, 2.3], [0.0007, -0.0004, 1]])
WARPS = pytest.mark.parametrize("matrix", [TURN, TILT], ids=["affine", "perspective"])


def warp(image, matrix, size, **options):
    function = gcb.warp_affine if len(matrix) == 2 else gcb.warp_perspective
    return function(image, matrix, size, **options)


def sources(matrix, size):
    """For each output pixel, its (y, x) in the input."""
    y, x = np.indices(size)
    inverse = np.linalg.inv(np.vstack([matrix, [0, 0, 1]])[:3])
    x, y, w = np.tensordot(inverse, [x, y, np.ones(size)], 1)
    return y / w, x / w


@pytest.mark.skipif(cv2.__version__ < "5", reason="OpenCV 4 rounds positions to 1/32")
@WARPS
def test_a_photograph_is_within_one_of_opencv(gpu, matrix):
    photo, opencv = data.chelsea(), cv2.warpAffine if len(matrix) == 2 else cv2.warpPerspective
    assert largest_error(warp(photo, matrix, (310, 400)), opencv(photo, matrix, (400, 310))) <= 1


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(device, dtype):
    image = noise((20, 23), dtype)
    expected = interpolated(image, *sources(TURN, (35, 28)), "constant", 1)
    assert largest_error(warp(image, TURN, (35, 28), constant=1), expected) <= tolerance(dtype)


@WARPS
@pytest.mark.parametrize("border", SCIPY_MODES)
def test_borders_far_wider_than_the_image(device, matrix, border):
    image = noise((4, 5, 3))
    expected = interpolated(image, *sources(matrix, (30, 33)), border, 200)
    result = warp(image, matrix, (30, 33), border=border, constant=200)
    assert largest_error(result, expected) <= tolerance("uint8")


@WARPS
def test_nearest(device, matrix):
    image, (y, x) = noise((20, 23), "int32"), np.rint(sources(matrix, (25, 26)))
    result = warp(image, matrix, (25, 26), interpolation="nearest")
    np.testing.assert_array_equal(result, interpolated(image, y, x, "constant"))


def test_nearest_breaks_ties_as_opencv_does(device):
    row, halves = np.arange(6, dtype=np.uint8)[None], np.diag([2.0, 1, 1])
    affine = warp(row, halves[:2], (1, 8), interpolation="nearest")
    assert affine.numpy().tolist() == [[0, 1, 1, 2, 2, 3, 3, 4]]
    wrapped = warp(row, halves[:2], (1, 8), interpolation="nearest", border="wrap")
    perspective = warp(row, halves, (1, 8), interpolation="nearest")
    assert perspective.numpy().tolist() == wrapped.numpy().tolist() == [[0, 0, 1, 2, 2, 2, 3, 4]]


@WARPS
def test_inverse_takes_the_matrix_from_output_to_input(device, matrix):
    image = noise((20, 23), "float32")
    inverse = np.linalg.inv(np.vstack([matrix, [0, 0, 1]])[:3])[: len(matrix)]
    expected = interpolated(image, *sources(matrix, (21, 22)), "constant")
    result = warp(image, inverse.tolist(), (21, 22), inverse=True)
    assert largest_error(result, expected) <= tolerance("float32")


@pytest.mark.parametrize("rows", [2, 3])
def test_positions_are_accurate_on_a_large_image(device, rows):
    image, size = noise((3, 65_000), "float32"), (3, 65_000)
    matrix = np.array([[1.0003, 0.3, -0.7], [1e-5, 0.9, 0.1], [1e-7, 0, 1]])[:rows]
    expected = interpolated(image, *sources(matrix, size), "constant")
    assert largest_error(warp(image, matrix, size), expected) <= 2e-4


def test_a_birds_eye_view_is_accurate(gpu):
    image, corners = (
        noise((450, 800), "float32"),
        np.float32([[0, 0], [799, 0], [799, 449], [0, 449]]),
    )
    road = np.float32([[352, 150], [448, 150], *corners[2:]])
    matrix = cv2.getPerspectiveTransform(road, corners)
    expected = interpolated(image, *sources(matrix, image.shape), "constant")
    # Neighbours differ by up to 2.
    assert largest_error(warp(image, matrix, image.shape), expected) <= 2 * 1e-5


@pytest.mark.parametrize("scale", [1e-200, -1, 1e200])
def test_the_scale_of_a_perspective_matrix_does_not_matter(device, scale):
    image = noise((20, 23), "float32")
    expected = interpolated(image, *sources(TILT, (21, 22)), "constant")
    assert largest_error(warp(image, TILT * scale, (21, 22)), expected) <= tolerance("float32")


def test_positions_at_or_past_the_horizon_are_outside(device):
    ones = np.ones((4, 40), np.float32)
    horizon = [[1, 0, 0], [0, 1, 0], [-0.25, 0, 1]]
    result = warp(ones, horizon, (1, 7), inverse=True, constant=-5)
    assert result.numpy().tolist() == [[1, 1, 1, 1, -5, -5, -5]]
    far = warp(ones, [[1, 0, 2.0**32], [0, 1, 0]], (1, 7), inverse=True, constant=-5)
    assert far.numpy().tolist() == [[-5] * 7]


def test_a_nan_border_does_not_leak_into_whole_pixel_shifts(device):
    image = noise((4, 5), "float32")
    result = warp(image, [[1, 0, 1], [0, 1, 0]], (4, 6), constant=np.nan)
    np.testing.assert_array_equal(result, np.pad(image, ((0, 0), (1, 0)), constant_values=np.nan))


def test_an_undefined_border_leaves_out_as_it_was(device):
    image, out = noise((4, 5, 3)), gcb.asarray(np.full((7, 8, 3), 77, np.uint8))
    warp(image, [[1, 0, 2], [0, 1, 1]], (7, 8), border="undefined", out=out)
    np.testing.assert_array_equal(out, np.pad(image, ((1, 2), (2, 1), (0, 0)), constant_values=77))


@WARPS
@pytest.mark.parametrize("border", ["constant", "wrap"])
def test_past_one_binding(cramped, matrix, border):
    image = noise((45, 60, 2), "float32")
    expected = interpolated(image, *sources(matrix, (50, 41)), border, 0.5)
    result = warp(image, matrix, (50, 41), border=border, constant=0.5)
    assert largest_error(result, expected) <= tolerance("float32")


def test_a_horizon_past_one_binding(cramped):
    image, matrix = noise((90, 100)), np.array([[1, 0.1, -50], [0, 1, -9], [0.031, 0.002, -1.0005]])
    expected = interpolated(image, *sources(np.linalg.inv(matrix), (40, 70)), "constant")
    result = warp(image, matrix, (40, 70), inverse=True)
    assert largest_error(result, expected) <= tolerance("uint8")


@pytest.mark.parametrize(
    "matrix, options, error, message",
    [
        ([[1, 2, 0], [2, 4, 1]], {}, ValueError, "singular"),
        ([[0, 0, 0], [0, 0, 0]], {"inverse": True}, ValueError, "singular"),
        (np.arange(1, 10).reshape(3, 3) / 10, {}, ValueError, "singular"),
        ([[1, 0], [0, 1]], {}, ValueError, r"shape \(2, 3\)"),
        ([[1, 0, np.nan], [0, 1, 0]], {}, ValueError, "finite"),
        ([["a"] * 3] * 2, {}, TypeError, "real numbers"),
        (TURN, {"interpolation": "area"}, ValueError, "'nearest', 'linear'"),
    ],
)
def test_bad_arguments(matrix, options, error, message):
    with gcb.device("reference"), pytest.raises(error, match=message):
        warp(noise((4, 4)), matrix, (4, 4), **options)
