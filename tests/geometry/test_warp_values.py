"""A warp's matrix and colour are data, on the host or in tensors."""

import numpy as np
import pytest
from support.sampling import interpolated, largest_error, noise, tolerance

import gcbackend as gcb

TURN = np.array([[0.83, 0.51, -6.3], [-0.49, 0.91, 7.7]])
TILT = np.array([[0.93, 0.21, -4.1], [-0.13, 1.07, 2.3], [0.0007, -0.0004, 1]])
WARPS = pytest.mark.parametrize(
    "warp, matrix", [(gcb.warp_affine, TURN), (gcb.warp_perspective, TILT)], ids=["2x3", "3x3"]
)
SIZE, COLOUR = (25, 26), (200, 10, 90)


def expected(image, matrix, colour=COLOUR, size=SIZE):
    y, x = np.indices(size)
    inverse = np.linalg.inv(np.vstack([matrix, [0, 0, 1]])[:3])
    x, y, w = np.tensordot(inverse, [x, y, np.ones(size)], 1)
    planes = zip(np.moveaxis(image, -1, 0), colour, strict=True)
    return np.stack([interpolated(plane, y / w, x / w, "constant", c) for plane, c in planes], -1)


@WARPS
def test_new_values_need_no_new_shader(device, warp, matrix):
    image = noise((20, 23, 3))
    x = gcb.asarray(image)
    warp(x, matrix, SIZE, constant=COLOUR)
    before = device.stats()
    for change in 1, 2, 3:
        moved, colour = matrix + change * 1e-3, np.add(COLOUR, change)
        result = warp(x, moved, SIZE, constant=colour)
        assert largest_error(result, expected(image, moved, colour)) <= tolerance("uint8")
    assert device.stats().compiles == before.compiles
    assert device.stats().dispatches - before.dispatches <= 3


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_a_colour_in_a_view(gpu, layout):
    image, colours = noise((20, 23, 3), "int16"), np.int16([[1, 2, 3], COLOUR[::-1]])
    axes = ["HWC".index(letter) for letter in layout]
    x, colour = gcb.asarray(image.transpose(axes))[...], gcb.asarray(colours)[1, ::-1]
    before = gpu.stats().dispatches
    result = gcb.warp_affine(x, TURN, SIZE, constant=colour, layout=layout)
    assert gpu.stats().dispatches - before == 1
    assert largest_error(result, expected(image, TURN).transpose(axes)) <= tolerance("int16")


def test_a_colour_follows_swapped_channels(gpu):
    image = noise((20, 23, 3))
    result = gcb.warp_affine(gcb.asarray(image)[..., ::-1], TURN, SIZE, constant=COLOUR)
    assert largest_error(result, expected(image[..., ::-1], TURN)) <= tolerance("uint8")


@WARPS
def test_a_matrix_in_a_tensor(device, warp, matrix):
    image = noise((20, 23, 3), "float32")
    inverse = np.linalg.inv(np.vstack([matrix, [0, 0, 1]])[:3])[: len(matrix)]
    for result in (
        warp(image, gcb.asarray(np.float32([matrix * 0, matrix]))[1], SIZE),
        warp(image, gcb.asarray(inverse.T).T, SIZE, inverse=True),
    ):
        assert largest_error(result, expected(image, matrix, (0, 0, 0))) <= 5e-5


@pytest.mark.parametrize("border", ["constant", "wrap"])
def test_whole_numbers_in_a_tensor_break_ties_alike(device, border):
    image, matrix = noise((5, 6)), np.array([[-2, 0, 11], [0, 2, 1]])
    options = {"size": (12, 13), "interpolation": "nearest", "border": border}
    on_host = gcb.warp_affine(image, matrix, **options)
    np.testing.assert_array_equal(gcb.warp_affine(image, gcb.asarray(matrix), **options), on_host)


@WARPS
def test_a_tensor_may_hold_anything(device, warp, matrix):
    x, singular = gcb.asarray(noise((20, 23))), np.arange(1, 10).reshape(3, 3) / 10
    singular[1] = 3 * singular[0]
    wrong = [np.where(matrix == matrix[0, 2], value, matrix) for value in (np.nan, -np.inf, 1e30)]
    for each in *wrong, singular[: len(matrix)], matrix * 0, matrix * 1e30:
        for inverse in False, True:
            result = warp(x, gcb.asarray(each), SIZE, inverse=inverse, constant=9)
            np.testing.assert_array_equal(result, 9)


def test_arrays_under_jit_need_one_trace(gpu):
    image = noise((20, 23, 3))
    traces = []

    @gcb.jit
    def warp(x, matrix, colour):
        traces.append(1)
        return gcb.warp_affine(x, matrix, SIZE, constant=colour)

    for change in 0, 1:
        matrix, colour = TURN + change * 0.1, np.add(COLOUR, change)
        assert largest_error(warp(image, matrix, colour), expected(image, matrix, colour)) <= 0.58
    assert len(traces) == 1


def test_tensors_past_one_binding(cramped):
    image = noise((60, 70, 3))
    result = gcb.warp_affine(image, gcb.asarray(TURN), SIZE, constant=gcb.asarray(COLOUR))
    assert largest_error(result, expected(image, TURN)) <= 0.58


@pytest.mark.parametrize(
    "options, error, message",
    [
        (lambda: {"matrix": gcb.asarray(TILT)}, ValueError, r"shape \(2, 3\)"),
        (lambda: {"matrix": gcb.asarray(TURN > 0)}, TypeError, "real numbers"),
        (lambda: {"matrix": TURN, "constant": (1, 2)}, ValueError, "3 channels"),
        (lambda: {"matrix": TURN, "constant": (1, 2, 256)}, ValueError, "does not fit"),
    ],
)
def test_bad_values(options, error, message):
    with gcb.device("reference"), pytest.raises(error, match=message):
        gcb.warp_affine(noise((5, 5, 3)), size=SIZE, **options())
