"""Under jit, a resize converts its own taps and fills the margin of the pad that follows it."""

import cv2
import numpy as np
import pytest
from skimage import data
from support.colors import opencv_color
from support.sampling import noise

import gcbackend as gcb
from gcbackend.cli.compile.recording import record
from gcbackend.core.limits import MINIMUM

MEAN, STD = np.float32([123.7, 116.3, 103.5]), np.float32([58.4, 57.1, 57.4])
SIDES = (2, 3), (5, 2), (0, 0)


def planar(x):
    return gcb.normalize(x[None], MEAN, STD, to_layout="NCHW")


def letterbox(frame, source, side):
    rgb = gcb.convert_color(frame, source, "rgb")
    size = [round(n * side / max(rgb.shape[:2])) for n in rgb.shape[:2]]
    widths = [((side - n) // 2, (side - n + 1) // 2) for n in size]
    return planar(gcb.pad(gcb.resize(rgb, size), [*widths, (0, 0)], constant=114))


def pitched(frame):
    rows = frame.reshape(len(frame), -1)
    return gcb.asarray(np.pad(rows, [(0, 0), (0, 40)]))[:, :-40].reshape(frame.shape)


def dispatches_of_equal_result(device, function, *arrays):
    """The reference device fuses nothing, and compiles nothing."""
    expected = function(*(gcb.asarray(x, device="reference") for x in arrays)).numpy()
    before = device.stats().dispatches
    result = gcb.jit(function)(*map(gcb.asarray, arrays)).numpy()
    np.testing.assert_allclose(result, expected, 1e-3, 1e-5, strict=True)
    return device.stats().dispatches - before


@pytest.mark.parametrize(
    ("photograph", "source", "is_pair"),
    [("coffee", "nv12", False), ("coffee", "nv12", True), ("chelsea", "yuyv", False)],
)
def test_a_photograph_takes_one_dispatch_and_equals_opencv(gpu_spec, photograph, source, is_pair):
    picture = getattr(data, photograph)()[:, :450]
    # One lies on its side, so that its margins are on the left and the right.
    picture = np.ascontiguousarray(picture.swapaxes(0, 1) if source == "yuyv" else picture)
    frame, (height, width, _) = opencv_color(picture, "rgb", source), picture.shape
    scaled = cv2.resize(opencv_color(frame, source, "rgb"), None, fx=0.7, fy=0.7)
    rows, columns = (315 - n for n in scaled.shape[:2])
    ends = rows // 2, rows - rows // 2, columns // 2, columns - columns // 2
    expected = cv2.copyMakeBorder(scaled, *ends, cv2.BORDER_CONSTANT, value=[114] * 3)

    with gcb.device(gpu_spec, limits="minimum") as device:
        planes = frame[:height], frame[height:].reshape(-1, width // 2, 2) if is_pair else None
        given = tuple(map(pitched, planes)) if is_pair else pitched(frame)
        before = device.stats().dispatches
        result = gcb.jit(letterbox)(given, source, 315).numpy()
        assert device.stats().dispatches == before + 1
        if is_pair:
            np.testing.assert_array_equal(result, letterbox(given, source, 315))
    assert np.abs(result[0].transpose(1, 2, 0) * STD + MEAN - expected).max() < 1.01


def rgb(x):
    return gcb.convert_color(x[:, 2:], "nv12", "rgb")


def scaled(x, **options):
    return gcb.resize(x, (21, 24), **options)


def framed(x, constant=(1, 2, 3), widths=SIDES):
    return gcb.pad(x, widths, constant=constant)


def planes_framed(x):
    return gcb.pad(x, [(0, 0), (0, 0), *SIDES[:2]], constant=(0.5, 0.25, -1))


ONE_DISPATCH = {
    "bytes": lambda x: framed(scaled(rgb(x))),
    "aligned bytes": lambda x: framed(scaled(rgb(x)), 9, [(1, 0), (4, 8), (0, 0)]),
    "divided": lambda x: gcb.permute(framed(scaled(rgb(x))) / 255, (2, 0, 1))[None].astype("f2"),
    "swapped": lambda x: planar(framed(scaled(rgb(x)[..., ::-1])[::-1, :, ::-1])[..., ::-1]),
    "padded last": lambda x: planes_framed(planar(scaled(rgb(x)))) * 3 + 1,
    "normalized first": lambda x: planes_framed(scaled(planar(rgb(x)))),
    "cropped": lambda x: framed(scaled(rgb(x)[3:-5, :-2], interpolation="nearest")),
    "grey": lambda x: gcb.pad(scaled(gcb.convert_color(x.reshape(60, 14, 3), "rgb", "gray")), 2),
    "warped": lambda x: framed(gcb.warp_affine(rgb(x), [[1, 0.3, -2], [-0.2, 1, 4]], (21, 24))),
    "boxes of a batch": lambda x: gcb.pad(
        gcb.crop_resize(
            gcb.convert_color(x.reshape(2, 30, 42), "nv12", "bgr"),
            [[1, 2, 30, 17], [0, 0, 9, 9], [5, 5, 40, 20]],
            (11, 12),
            batch_indices=[1, 0, 1],
        ),
        [(0, 0), *SIDES],
    ),
    "two pictures": lambda x: gcb.pad(scaled(x[:30] + x[30:]), 1),
    "no resize": lambda x: planar(framed(x.reshape(60, 14, 3))),
}


@pytest.mark.parametrize("name", ONE_DISPATCH)
def test_other_ways_to_write_it(lowered, name):
    assert dispatches_of_equal_result(lowered, ONE_DISPATCH[name], noise((60, 42))) == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: gcb.pad(scaled(rgb(x)), [(0, 0), (0, 0), (0, 1)]),
        lambda x: framed(scaled(rgb(x))[1:]),
        lambda x: framed(y := scaled(rgb(x)), y[0, 0]),
        lambda x: framed(scaled(rgb(x)[1:])),
    ],
)
def test_what_does_not_join_is_still_right(gpu, function):
    assert dispatches_of_equal_result(gpu, function, noise((60, 42))) == 2


def test_a_frame_that_is_overwritten_is_converted_first(gpu):
    def prepare(x):
        x = x.copy()
        picture = rgb(x)
        x[:9] = 0
        return scaled(picture)

    assert dispatches_of_equal_result(gpu, prepare, noise((60, 42))) > 1


def test_more_pictures_than_a_binding_holds(cramped):
    def prepare(x):
        pictures = gcb.resize(gcb.convert_color(x, "nv12", "rgb"), (9, 8))
        return gcb.pad(pictures, [(0, 0), *SIDES], constant=7)

    assert dispatches_of_equal_result(cramped, prepare, noise((40, 6, 4))) > 1


def test_a_profile_counts_the_frames_own_bytes(gpu):
    frame = gcb.asarray(noise((60, 42)))
    with gcb.profile() as profile:
        result = gcb.jit(ONE_DISPATCH["bytes"])(frame)
    assert [event.bytes for event in profile.events] == [60 * 40 + result.nbytes]


def test_new_sizes_and_pitches_need_no_new_shader():
    def shader(height, width, pitch, side):
        prepare = gcb.jit(lambda x: letterbox(x[:, :width], "nv12", side))
        frame = gcb.TensorInfo((height * 3 // 2, pitch), "uint8")
        (launch,) = record(prepare, [frame], MINIMUM).launches
        return launch.shader

    assert shader(1080, 1920, 2048, 640) == shader(960, 720, 768, 416)
