"""Under jit, expressions and moves join a sampler's own launch, and change no result."""

import numpy as np
import pytest
from support.sampling import noise

import gcbackend as gcb
from gcbackend.cli.compile.recording import record
from gcbackend.core.limits import MINIMUM

MEAN, STD = [123.7, 116.3, 103.5], [58.4, 57.1, 57.4]
TURN = [[0.83, 0.51, -6.3], [-0.49, 0.91, 7.7]]


def planar(x):
    return gcb.normalize(x, MEAN, STD, dtype="float16", to_layout="NCHW")


def swapped(x):
    return gcb.gather(x, [2, 1, 0], axis=-1)


def cast_and_permuted(x):
    return gcb.permute(gcb.cast(gcb.normalize(x, MEAN, STD), "float16"), (0, 3, 1, 2))


def per_plane(x):
    return gcb.normalize(x, MEAN, STD, layout="NCHW")


RGB, RGBA, PLANES = (3, 22, 28, 3), (2, 22, 28, 4), (3, 3, 22, 28)
FUSED = {
    "swap after": (RGB, "u1", lambda x, s: planar(gcb.resize(x, s)[..., ::-1])),
    "swap before": (RGB, "u1", lambda x, s: cast_and_permuted(gcb.resize(swapped(x), s))),
    "swap alone": (RGBA, "u2", lambda x, s: gcb.resize(x, s)[..., ::-1]),
    "drop alpha": (RGBA, "u1", lambda x, s: planar(gcb.resize(x[..., 2::-1], s))),
    "crop": (RGBA, "u2", lambda x, s: gcb.resize(x[1:, 3:-2, 1:-2, 1:3], s)),
    "flips": (RGB, "u1", lambda x, s: gcb.resize(x[::-1, ::-1, ::-2], s)),
    "flip after": (RGB, "i4", lambda x, s: gcb.resize(x, s)[::-1, ::-1, ::-1]),
    "from planes": (PLANES, "u1", lambda x, s: gcb.resize(gcb.permute(x, (0, 2, 3, 1)), s)),
    "planes": (PLANES, "u1", lambda x, s: per_plane(gcb.resize(x, s, layout="NCHW")[:, ::-1])),
    "planes before": (PLANES, "u1", lambda x, s: gcb.max_pool(per_plane(x[:, ::-1]), 2)),
    "border": (RGB, "u1", lambda x, s: gcb.warp_affine(gcb.cast(x, "i2"), TURN, s, constant=-7)),
    "narrowing": (
        RGBA,
        "f4",
        lambda x, s: gcb.threshold(gcb.max_pool(gcb.cast(x, "i1"), 2), 0, true_value=9),
    ),
    "many channels": (
        (2, 8, 9, 24),
        "i2",
        lambda x, s: gcb.cast(gcb.avg_pool(x[..., 1:17], 2), "u1"),
    ),
}


def dispatches_of_equal_result(device, function, x):
    jitted = gcb.jit(function)
    np.testing.assert_array_equal(jitted(x), function(x))
    before = device.stats().dispatches
    jitted(x)
    return device.stats().dispatches - before


@pytest.mark.parametrize("name", FUSED)
def test_one_launch(lowered, name):
    shape, dtype, function = FUSED[name]
    x = gcb.asarray(noise(shape, dtype))
    assert dispatches_of_equal_result(lowered, lambda x: function(x, (17, 19)), x) == 1


@pytest.mark.parametrize("size", [(16, 20), (36, 40), (3, 5)])
def test_frames_of_other_sizes(lowered, size):
    x = gcb.asarray(noise(RGB))
    assert (
        dispatches_of_equal_result(lowered, lambda x: planar(swapped(gcb.resize(x, size))), x) == 1
    )


def test_four_bindings_are_enough(gpu_spec):
    with gcb.device(gpu_spec, limits="minimum") as device:
        x = gcb.asarray(noise(RGB))
        for dispatches, function in (
            (1, lambda x: planar(gcb.resize(x, (17, 19))[..., ::-1])),
            (1, lambda x: planar(gcb.warp_affine(x, TURN, (17, 19)))),
            (2, lambda x: planar(gcb.warp_affine(x, TURN, (17, 19), constant=(1, 2, 3)))),
        ):
            assert dispatches_of_equal_result(device, function, x) == dispatches


def test_a_new_frame_size_needs_no_new_shader():
    def shader(height, width):
        def prepare(x):
            return planar(gcb.resize(x, (height, width))[..., ::-1])

        frames = gcb.TensorInfo((2, 3 * height, 2 * width, 3), "uint8")
        (launch,) = record(gcb.jit(prepare), [frames], MINIMUM).launches
        return launch.shader

    assert shader(36, 64) == shader(50, 80)


@pytest.mark.parametrize("axis, dtype", [(1, "u1"), (2, "u1"), (3, "f4")])
def test_neighbours_in_a_concat_are_kept(gpu, axis, dtype):
    def side_by_side(x):
        return gcb.concat([gcb.resize(part, (17, 19)) for part in (x, x[:, 4:])], axis)

    assert dispatches_of_equal_result(gpu, side_by_side, gcb.asarray(noise(RGB, dtype))) == 2


@pytest.mark.parametrize("name", ["flips", "planes", "planes before"])
def test_more_planes_than_a_binding_holds(cramped, name):
    shape, dtype, function = FUSED[name]
    x = gcb.asarray(noise((70, *shape[1:]), dtype))
    assert dispatches_of_equal_result(cramped, lambda x: function(x, (13, 11)), x) > 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: gcb.max_pool(gcb.cast(gcb.gelu(gcb.cast(x, "f4")), "u1"), 7, stride=1),
        lambda x: gcb.permute(gcb.resize(x, (17, 19)), (0, 2, 1, 3)),
    ],
)
def test_what_would_be_slower_stays_apart(lowered, function):
    assert dispatches_of_equal_result(lowered, function, gcb.asarray(noise(RGB))) == 2
