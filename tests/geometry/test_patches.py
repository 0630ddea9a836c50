"""Linear warps and maps of bytes, made in patches."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from support.guards import guarded
from support.sampling import interpolated, largest_error, noise, tolerance
from support.tunings import TUNINGS

import gcbackend as gcb
from gcbackend.core.tuning import H100, Tuning

COLOUR = 90, 10, 120, 7


@pytest.fixture
def tuning():
    return TUNINGS["lowered"]


@pytest.fixture
def patched(gpu_spec, tuning):
    """A device on which every sampler must take patches."""
    device = gcb.device(gpu_spec, limits="minimum", tuning=tuning)
    backend = device._backend
    with device, guarded(device), mock.patch.object(backend, "run", wraps=backend.run) as run:
        yield device
    shaders = [launch.shader for (plan, *_), _ in run.call_args_list for launch in plan.launches]
    samplers = [x for x in shaders if x.path.startswith(("ops/warp.", "ops/remap"))]
    assert samplers
    assert all("PATCH" in dict(shader.defines) for shader in samplers)


def turn(degrees, scale, shape, size):
    """From the result to the source, about their centres."""
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    rows = np.array([[cos, -sin], [sin, cos]])
    return np.column_stack([rows, (shape[1::-1] - rows @ size[::-1]) / 2])


def expected(image, y, x, border="constant"):
    planes = zip(np.moveaxis(image, -1, 0), COLOUR, strict=False)
    return np.stack([interpolated(plane, y, x, border, c) for plane, c in planes], -1)


def sources(matrix, size):
    y, x = np.indices(size)
    return np.tensordot(matrix, [x, y, np.ones(size)], 1)[::-1]


@pytest.mark.parametrize(
    "shape, dtype, border",
    [
        ((200, 208, 1), "uint8", "constant"),
        ((120, 131, 3), "uint8", "constant"),
        ((110, 120, 4), "int8", "reflect101"),
    ],
)
def test_patches_inside_outside_and_across_the_edge(patched, shape, dtype, border):
    image, size = noise(shape, dtype), (260, 256)
    options = {"inverse": True, "border": border, "constant": COLOUR[: shape[2]]}
    for degrees, scale in (0, 1), (45, 1), (-160, 0.9), (90, 0.1), (10, 1.6), (30, 200):
        matrix = turn(degrees, scale, shape, size)
        result = gcb.warp_affine(image, matrix, size, **options)
        wanted = expected(image, *sources(matrix, size), border)
        assert largest_error(result, wanted) <= tolerance(dtype)


@pytest.mark.parametrize("tuning", [Tuning(replace(H100, group_size=32, compile_bytes=4096))])
def test_a_small_workgroup_fills_a_low_result(patched):
    image, size = noise((120, 131, 1)), (40, 128)
    matrix = turn(20, 0.8, image.shape, size)
    result = gcb.warp_affine(image, matrix, size, inverse=True, constant=COLOUR[:1])
    assert largest_error(result, expected(image, *sources(matrix, size))) <= tolerance("uint8")


def test_a_matrix_for_each_picture_between_views(patched):
    images, wanted, size = noise((2, 120, 131, 3)), noise((2, 72, 95, 3)), (70, 91)
    matrices = np.stack([turn(degrees, 1, (119, 130), size) for degrees in (20, -100)])
    x, parent = gcb.asarray(images)[:, 1:, 1:, ::-1], gcb.asarray(wanted)
    out = parent[:, 1:-1, 1:-3]
    gcb.warp_affine(x, matrices, size, inverse=True, constant=COLOUR[:3], out=out)
    wanted = wanted.astype(float)
    for k, image in enumerate(images[:, 1:, 1:, ::-1]):
        wanted[k, 1:-1, 1:-3] = expected(image, *sources(matrices[k], size))
    assert largest_error(parent, wanted) <= tolerance("uint8")


def test_a_matrix_may_hold_anything(patched):
    image = noise((120, 131, 3))
    for wild in np.nan, np.inf, 1e30, 2.0**16, -(2.0**20):
        matrix = gcb.asarray(np.float32([[1, wild, 0], [wild, 1, 0]]))
        result = gcb.warp_affine(image, matrix, (64, 64), inverse=True, constant=COLOUR[:3])
        assert (result.numpy()[1:] == COLOUR[:3]).all()


@pytest.mark.parametrize("channels, width, border", [(3, 128, "constant"), (1, 119, "reflect")])
def test_pictures_share_a_map(patched, channels, width, border):
    images, positions = noise((11, 20, 23, channels)), noise((61, width, 2), "float32") * 30 + 10
    x, y = np.moveaxis(positions.astype(float), -1, 0)
    wanted = np.stack([expected(image, y, x, border) for image in images])
    if border == "constant":
        positions[0, :4], wanted[:, 0, :4] = [[np.nan], [np.inf], [1e30], [-1e30]], COLOUR[:3]
    result = gcb.remap(images, positions, border=border, constant=COLOUR[:channels])
    assert largest_error(result, wanted) <= tolerance("uint8")
