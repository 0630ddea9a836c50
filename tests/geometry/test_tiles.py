"""Large results are made in tiles of several pixels, which must agree with the reference device."""

import numpy as np
import pytest
from support.sampling import interpolated, largest_error, noise, tolerance
from support.tunings import TUNINGS

import gcbackend as gcb

TURN = [[0.83, 0.51, -6.3], [-0.49, 0.91, 7.7]]
CALLS = {
    "enlarge": lambda x, size, **options: gcb.resize(x[:, :29, :41], size, **options),
    "shrink": gcb.resize,
    "shrink far": lambda x, size: gcb.resize(gcb.concat([x, x], 2), size),
    "area": lambda x, size, **options: gcb.resize(x, size, interpolation="area", **options),
    "affine": lambda x, size, **options: gcb.warp_affine(x, TURN, size, **options),
    "perspective": lambda x, size: gcb.warp_perspective(x, [*TURN, [0.001, 0.002, 1]], size),
    "pool": lambda x, size: gcb.max_pool(x[:, :, : 2 * size[1]], 3, stride=2, padding=1),
    "mean": lambda x, size: gcb.avg_pool(x[:, :, : 2 * size[1] + 1], 3, stride=2),
}


def check(name, dtype, channels, width, allowed=0, **options):
    images = noise((2, 81, 104, channels), dtype)
    expected = CALLS[name](gcb.asarray(images, device="reference"), (41, width), **options).numpy()
    assert (
        largest_error(CALLS[name](gcb.asarray(images), (41, width), **options), expected) <= allowed
    )


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("channels, width", [(1, 52), (3, 51)])
def test_bytes(lowered, name, channels, width):
    check(name, "uint8", channels, width, allowed=name in ("affine", "perspective"))


@pytest.mark.parametrize("name", ["enlarge", "pool", "mean"])
@pytest.mark.parametrize(
    "dtype, channels, width, allowed",
    [
        ("int8", 2, 49, 0),
        ("float16", 1, 51, 1e-3),
        ("float16", 3, 52, 1e-3),
        ("float32", 1, 50, 1e-6),
        ("float32", 8, 52, 1e-6),
    ],
)
def test_other_cells(lowered, name, dtype, channels, width, allowed):
    check(name, dtype, channels, width, allowed)


@pytest.mark.parametrize("dtype, width", [("uint8", 51), ("int16", 52), ("int32", 52)])
def test_undefined_borders(lowered, dtype, width):
    check("enlarge", dtype, 1, width, np.iinfo(dtype).max * 1e-6 + 1, border="undefined")


@pytest.mark.parametrize("dtype, channels", [("uint8", 1), ("uint16", 3), ("float32", 1)])
def test_doubling(lowered, dtype, channels):
    image = noise((35, 37, channels), dtype)
    y, x = np.indices((70, 74)) / 2 - 0.25
    assert largest_error(gcb.resize(image, (70, 74)), interpolated(image, y, x)) <= tolerance(dtype)


@pytest.mark.parametrize("name", ["enlarge", "affine", "mean"])
def test_other_workgroups(unusual, name):
    check(name, "uint8", 3, 51, allowed=name == "affine")


def test_planes_that_share_words_across_bindings(cramped):
    images = noise((90, 13, 17, 1))
    expected = gcb.resize(gcb.asarray(images, device="reference"), (27, 29)).numpy()
    np.testing.assert_array_equal(gcb.resize(images, (27, 29)), expected)


def test_no_tile_changes_the_rounding_of_a_perspective_warp(gpu_spec):
    image, results = noise((200, 256), "uint16"), []
    matrix = np.array([[1.1, 0.13, -5], [-0.07, 0.93, 9], [3e-3, -2e-3, 1]])
    for tuning in None, TUNINGS["lowered"]:
        with gcb.device(gpu_spec, tuning=tuning):
            results.append(gcb.warp_perspective(image, matrix, image.shape, inverse=True).numpy())
    np.testing.assert_array_equal(*results)
    y, x = np.indices(image.shape)
    x, y, w = np.tensordot(matrix, [x, y, np.ones(image.shape)], 1)
    expected = interpolated(image, y / w, x / w, "constant")
    assert largest_error(results[0], expected) <= tolerance("uint16") + 4e-5 * image.max()
