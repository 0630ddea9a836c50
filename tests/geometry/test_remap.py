"""Images read through a map of positions."""

import cv2
import numpy as np
import pytest
from support.sampling import DTYPES, SCIPY_MODES, interpolated, largest_error, noise, tolerance

import gcbackend as gcb


def scattered(*size):
    return noise((*size, 2), "float32") * 20 + 10


def expected(images, positions, border="constant", constant=0):
    x, y = np.moveaxis(positions.astype(np.float64), -1, 0)
    return np.stack([interpolated(image, y, x, border, constant) for image in images])


@pytest.mark.parametrize("border", SCIPY_MODES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes_and_borders(dtype, border):
    images, positions = noise((2, 20, 23, 3), dtype), scattered(9, 10)
    with gcb.device("reference"):
        result = gcb.remap(images, positions.astype(">f8"), border=border)
    assert largest_error(result, expected(images, positions, border)) <= tolerance(dtype)


def test_against_opencv(device):
    image, positions, colour = noise((20, 23, 3)), scattered(17, 19), (200, 10, 90)
    positions[::2] = np.round(positions[::2] * 2) / 2
    for kind, flag, most in ("linear", cv2.INTER_LINEAR, 1), ("nearest", cv2.INTER_NEAREST, 0):
        result = gcb.remap(image, positions, interpolation=kind, constant=colour)
        wanted = cv2.remap(image, positions, None, flag, borderValue=colour)
        assert largest_error(result, wanted) <= most


@pytest.mark.parametrize("width", [20, 21, 22])
def test_tiles(lowered, width):
    images, positions = noise((2, 20, 23, 3)), scattered(19, width)
    assert largest_error(gcb.remap(images, positions), expected(images, positions)) <= 0.57


def test_planes_and_views(gpu):
    images, positions = noise((2, 3, 20, 23), "float32"), scattered(9, 10)
    x, swapped = gcb.asarray(images, layout="NCHW")[:, ::-1], gcb.asarray(positions)[..., ::-1]
    result = gcb.remap(x, swapped, border="wrap")
    wanted = expected(images[:, ::-1].transpose(0, 2, 3, 1), positions[..., ::-1], "wrap")
    assert largest_error(result, wanted.transpose(0, 3, 1, 2)) <= 1e-6


def test_positions_may_hold_anything(device):
    image, wild = noise((20, 23, 3)), [np.nan, np.inf, -np.inf, 1e30, -1e30, 2.0**31, -(2.0**32)]
    positions = np.float32([[(far, 3) for far in wild], [(3, far) for far in wild]])
    np.testing.assert_array_equal(gcb.remap(image, positions, constant=(9, 9, 8))[..., 0], 9)
    # Its fraction rounds up to a whole pixel.
    corner = gcb.remap(image, np.float32([[[-1e-20, -1e-20]]]), constant=(9, 9, 8))
    np.testing.assert_array_equal(corner, image[:1, :1])


@pytest.mark.parametrize("side, size", [(20, (41, 38)), (70, (9, 10))], ids=["map", "image"])
def test_past_one_binding(cramped, side, size):
    images, positions = noise((2, side, side, 3)), scattered(*size) * side / 20
    assert largest_error(gcb.remap(images, positions), expected(images, positions)) <= 0.57


def test_an_empty_map(device):
    assert gcb.remap(noise((5, 5, 3)), np.zeros((0, 4, 2))).shape == (0, 4, 3)


@pytest.mark.parametrize(
    "positions, error, message",
    [
        (np.zeros((4, 4)), ValueError, r"\(height, width, 2\)"),
        (np.zeros((1, 4, 4, 2)), ValueError, r"\(height, width, 2\)"),
        (np.zeros((4, 4, 2), bool), TypeError, "real numbers"),
    ],
)
def test_bad_positions(positions, error, message):
    with gcb.device("reference"), pytest.raises(error, match=message):
        gcb.remap(noise((5, 5, 3)), positions)
