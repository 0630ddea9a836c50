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


def several(matrix, count):
    return matrix * (1 + noise((count, *matrix.shape), "float32") / 10)


@WARPS
def test_several_matrices(gpu, warp, matrix):
    images, matrices = noise((3, 20, 23, 3)), several(matrix, 3)
    for x, sources in (images, images), (images[0], images[[0, 0, 0]]):
        wanted = np.stack(list(map(expected, sources, matrices)))
        for given, launches in (matrices, 1), (gcb.asarray(np.float32(matrices)), 2):
            before = gpu.stats().dispatches
            result = warp(x, given, SIZE, constant=COLOUR)
            assert gpu.stats().dispatches - before == launches
            assert largest_error(result, wanted) <= 0.58


@WARPS
@pytest.mark.parametrize("inverse", [False, True])
def test_several_matrices_act_as_each_alone(warp, matrix, inverse):
    nearly_singular = [[1, 1, 0], [1, 1 + 1e-9, 0], [0, 0, 1]]
    unusual = [nearly_singular, np.diag([1e-200, 1e-200, 1]), np.diag([1e200, 1, 1])]
    halves = [[2, 0, 1], [0, -0.5, 9], [0, 0, 1]]
    image, options = noise((2, 20, 23), "float32"), {"inverse": inverse, "layout": "CHW"}
    for others, kind in (unusual, "linear"), ([halves], "nearest"):
        matrices = [*several(matrix, 2), *np.array(others)[:, : len(matrix)]]
        with gcb.device("reference"):
            result = warp(image, matrices, SIZE, interpolation=kind, **options)
            wanted = np.array(
                [warp(image, m, SIZE, interpolation=kind, **options) for m in matrices]
            )
        assert result.layout == "NCHW"
        assert largest_error(result, wanted) <= 1e-6


def test_a_bad_matrix_among_several(device):
    image, matrices = noise((20, 23, 3)), np.float32([TURN, TURN * 0, TURN * np.nan])
    result = gcb.warp_affine(image, gcb.asarray(matrices), SIZE, constant=COLOUR).numpy()
    assert largest_error(result[0], expected(image, TURN)) <= 0.58
    assert (result[1:] == COLOUR).all()
    for given, message in (matrices, "matrix 1 is singular"), (matrices[::2], "matrix 1 must hold"):
        with pytest.raises(ValueError, match=message):
            gcb.warp_affine(image, given, SIZE)


def test_counts_of_matrices_and_images():
    images = noise((3, 5, 5, 3))
    with gcb.device("reference"):
        for x, count, made in (
            (images, 1, 3),
            (images[0], 1, 1),
            (images[:1], 2, 2),
            (images[0], 0, 0),
        ):
            for given in several(TURN, count), gcb.asarray(several(TURN, count)):
                assert gcb.warp_affine(x, given, SIZE).shape == (made, *SIZE, 3)
        with pytest.raises(ValueError, match="2 matrices for 3 images"):
            gcb.warp_affine(images, several(TURN, 2), SIZE)


@pytest.mark.parametrize("side, count", [(4, 200), (70, 3)], ids=["matrices", "images"])
def test_several_matrices_past_one_binding(cramped, side, count):
    images, matrices = noise((count, side, side, 3)), several(TURN * (1, 1, 0.1), count)
    wanted = np.stack([expected(*each, size=(2, 3)) for each in zip(images, matrices, strict=True)])
    result = gcb.warp_affine(images, gcb.asarray(np.float32(matrices)), (2, 3), constant=COLOUR)
    assert largest_error(result, wanted) <= 0.58
