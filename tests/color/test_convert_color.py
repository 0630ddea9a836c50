"""convert_color against OpenCV, and against the standards' own formulas."""

import itertools

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skimage import data
from support.colors import MOSAICS, SOURCES, TARGETS, YUV, frame_shape, opencv_color

import gcbackend as gcb

# Between them, each function of the shader and each way in which planes lie.
PAIRS = [
    ("nv12", "rgb"),
    ("nv21", "bgra"),
    ("i420", "hsv"),
    ("uyvy", "ycrcb"),
    ("bayer_grbg", "bgr"),
    ("rgb", "gray"),
    ("ycrcb", "nv21"),
    ("bgra", "i420"),
    ("hsv", "yuyv"),
]
SHARES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def frames(name, height, width, *batch):
    return noise(*batch, *frame_shape(name, height, width))


def expected(x, source, target):
    """OpenCV's values from HSV depend on a row's length, so those are the reference device's."""
    if source == "hsv" != target:
        rgb = gcb.convert_color(gcb.asarray(x, device=gcb.device("reference")), "hsv", "rgb")
        x, source = np.asarray(rgb), "rgb"
    return opencv_color(x, source, target)


def check(x, source, target):
    result = gcb.convert_color(x, source, target)
    assert_array_equal(np.asarray(result), expected(np.asarray(x), source, target), strict=True)


def dispatches(device, call):
    before = device.stats().dispatches
    call()
    return device.stats().dispatches - before


@pytest.fixture
def reference():
    with gcb.device("reference"):
        yield


@pytest.mark.parametrize("source", SOURCES)
def test_every_pair_has_opencvs_shape_and_values(reference, source):
    for target, size in itertools.product(TARGETS, [(10, 70), (4, 4, 3)]):
        check(frames(source, *size), source, target)


def test_hsv_is_exact_one_way_and_within_one_the_other(reference):
    levels = np.r_[0:256:4, 1, 254, 255].astype(np.uint8)
    cube = np.stack(np.meshgrid(levels, levels, levels), -1).reshape(-1, len(levels), 3)
    check(cube, "rgb", "hsv")
    rgb = np.asarray(gcb.convert_color(cube, "hsv", "rgb"))
    assert cv2.absdiff(rgb, cv2.cvtColor(cube, cv2.COLOR_HSV2RGB)).max() <= 1


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_shaders(gpu, source, target):
    check(frames(source, 46, 70, 2), source, target)


@pytest.mark.parametrize(("source", "target"), [("nv12", "rgb"), ("rgb", "i420")])
def test_the_smallest_frames(gpu, source, target):
    check(frames(source, 2, 2, 3), source, target)


@pytest.mark.parametrize(("source", "target"), [("nv12", "rgb"), ("rgb", "gray")])
def test_a_photograph_is_one_launch(lowered, source, target):
    x = gcb.asarray(opencv_color(data.astronaut()[:96, :128], "rgb", source))
    assert dispatches(lowered, lambda: gcb.convert_color(x, source, target)) == 1
    check(x, source, target)


@pytest.mark.parametrize(("source", "target"), [("i420", "rgb"), ("bayer_bggr", "gray")])
def test_frames_larger_than_a_binding(cramped, source, target):
    check(frames(source, 62, 90, 2), source, target)


@pytest.mark.parametrize(
    ("source", "target", "column"), [("nv12", "rgb", 2), ("nv12", "rgb", 3), ("i420", "yuyv", 2)]
)
def test_pitched_frames_are_views(gpu, source, target, column):
    def pitched(name):
        rows, _, *channels = frame_shape(name, 22, 70)
        return noise(2, rows, 83, *channels)

    key = np.s_[:, :, column : column + 70]
    x, parent = pitched(source), pitched(target)
    out = gcb.asarray(parent)
    gcb.convert_color(gcb.asarray(x)[key], source, target, out=out[key])
    parent[key] = opencv_color(x[key], source, target)
    assert_array_equal(np.asarray(out), parent)


@pytest.mark.parametrize("target", ["rgb", "gray", "nv12"])
def test_a_pair_of_planes(gpu, target):
    x = frames("nv12", 46, 70, 2)
    y, uv = x[:, :46], x[:, 46:].reshape(2, 23, 35, 2)
    wanted = opencv_color(x, "nv12", target)
    assert_array_equal(np.asarray(gcb.convert_color((y, uv), "nv12", target)), wanted)
    convert = gcb.jit(lambda *pair: gcb.convert_color(pair, "nv12", target))
    assert_array_equal(np.asarray(convert(y, uv)), wanted)


@pytest.mark.parametrize(("matrix", "full_range"), list(itertools.product(SHARES, [False, True])))
def test_matrices_are_within_one_of_the_standards(reference, matrix, full_range):
    (red, blue), options = SHARES[matrix], {"matrix": matrix, "full_range": full_range}
    luma = np.array([red, 1 - red - blue, blue])
    full = np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
    forward = full if full_range else full * [[219], [224], [224]] / 255
    zero = [0 if full_range else 16, 128, 128]

    def assert_near(x, source, target, exact):
        result = np.asarray(gcb.convert_color(x, source, target, **options))
        assert np.abs(result - exact.clip(0, 255)).max() <= 1
        return result

    corners = list(itertools.product([0, 255], repeat=3))
    rgb = np.r_[corners, noise(992, 3)].astype(np.uint8).reshape(20, 50, 3)
    blocks, yuv = rgb.repeat(2, 0).repeat(2, 1), rgb @ forward.T + zero
    y = yuv[..., 0].repeat(2, 0).repeat(2, 1)
    nv12 = assert_near(blocks, "rgb", "nv12", np.r_[y, yuv[..., 1:].reshape(20, 100)])
    assert_near(blocks[::2], "rgb", "yuyv", yuv[..., [0, 1, 0, 2]].reshape(20, 100, 2))
    stored = np.dstack([nv12[:40:2, ::2], nv12[40:].reshape(20, 50, 2)])
    back = (stored - np.array(zero)) @ np.linalg.inv(forward).T
    assert_near(nv12, "nv12", "rgb", back.repeat(2, 0).repeat(2, 1))
    assert_near(rgb, "rgb", "gray", rgb @ luma)
    assert_near(rgb, "rgb", "ycrcb", rgb @ full[[0, 2, 1]].T + [0, 128, 128])


def test_shaders_take_the_matrix(gpu):
    def there_and_back(x):
        options = {"matrix": "bt709", "full_range": True}
        nv12 = gcb.convert_color(x, "rgb", "nv12", **options)
        return np.asarray(gcb.convert_color(nv12, "nv12", "rgb", **options))

    x = noise(4, 8, 3) // 128 * 255
    wanted = there_and_back(gcb.asarray(x, device=gcb.device("reference")))
    assert_array_equal(there_and_back(x), wanted)


def test_planar_channels_stay_planar(gpu):
    x = noise(2, 20, 70, 3)
    planes = gcb.convert_color(x.transpose(0, 3, 1, 2), "rgb", "ycrcb", layout="NCHW")
    assert planes.layout == "NCHW"
    assert_array_equal(np.asarray(planes).transpose(0, 2, 3, 1), opencv_color(x, "rgb", "ycrcb"))


def test_a_batch_of_gray_pictures_says_so(reference):
    gray = gcb.convert_color(noise(2, 20, 30, 3), "rgb", "gray")
    assert gcb.resize(gray, (5, 6)).shape == (2, 5, 6)


def test_a_valid_region_follows_its_pixels(reference):
    eroded = gcb.erode(noise(9, 8, 3), border="undefined")
    assert gcb.convert_color(eroded, "rgb", "gray").valid_region == gcb.ValidRegion((1, 1), (7, 6))


def test_in_place(gpu):
    t = gcb.asarray(x := noise(4, 6, 3))
    gcb.convert_color(gcb.convert_color(t, "rgb", "bgr", out=t), "bgr", "ycrcb", out=t)
    assert_array_equal(np.asarray(t), opencv_color(x, "rgb", "ycrcb"))


@pytest.mark.parametrize(("source", "to_layout"), [("nv12", "CHW"), ("bgr", "HWC")])
def test_jit_fuses_what_follows(gpu, source, to_layout):
    def prepare(x):
        rgb = gcb.convert_color(x, source, "rgb")
        return gcb.normalize(rgb, (1, 2, 3), (2, 4, 8), to_layout=to_layout)

    x, fused = gcb.asarray(frames(source, 20, 64)), gcb.jit(prepare)
    wanted = (opencv_color(np.asarray(x), source, "rgb") - np.float32([1, 2, 3])) / (2, 4, 8)
    assert_array_equal(np.asarray(fused(x)), wanted.transpose(list(map("HWC".index, to_layout))))
    assert dispatches(gpu, lambda: fused(x)) == 1


def test_empty_frames(device):
    for source, target in [*PAIRS, ("nv12", "gray"), ("gray", "rgb")]:
        for size in (0, 4), (4, 0), (4, 4, 0):
            convert = gcb.jit(gcb.convert_color) if len(size) == 3 else gcb.convert_color
            result = convert(frames(source, *size), source, target)
            assert result.shape == frames(target, *size).shape


@pytest.mark.parametrize(
    ("x", "source", "target", "message"),
    [
        (noise(6, 4), "nv13", "rgb", "source must be one of 'rgb', .*'nv12', .*'bayer_bggr'"),
        (noise(4, 4, 3), "rgb", MOSAICS[0], "target must be one of 'rgb', .*'uyvy'; got"),
        (noise(7, 4), "nv12", "rgb", r"\(H \* 3 / 2, W\) or .* with H and W even; got \(7, 4\)"),
        (noise(6, 5), "nv12", "rgb", "with H and W even"),
        (noise(3, 5, 2), "yuyv", "rgb", "with W even"),
        *((noise(4, 5, 3), "rgb", name, "even; got H = 4 and W = 5") for name in YUV),
        (noise(4, 4, 4), "rgb", "gray", r"\(H, W, 3\) or \(N, H, W, 3\); got \(4, 4, 4\)"),
        (noise(3, 8, 8), "rgb", "gray", "layout="),
        (noise(4, 4), "bgra", "gray", r"\(H, W, 4\)"),
        (noise(), "gray", "rgb", r"\(H, W\) or \(N, H, W\); got \(\)"),
        (noise(48, 64, 3), "gray", "rgb", "layout='NHW'"),
        (noise(2, 8), "bayer_rggb", "rgb", "at least 3 rows"),
        ((noise(4, 4), noise(2, 4)), "nv12", "rgb", r"\(H / 2, W / 2, 2\)"),
        ((noise(5, 4), noise(2, 2, 2)), "nv21", "rgb", "H and W even"),
        ((noise(4, 4), noise(2, 2, 2)), "i420", "rgb", "only 'nv12' and 'nv21'"),
    ],
)
def test_errors_say_what_is_allowed(reference, x, source, target, message):
    with pytest.raises(ValueError, match=message):
        gcb.convert_color(x, source, target)


def test_bad_options(reference):
    x = noise(4, 4, 3)
    with pytest.raises(ValueError, match="'bt601', 'bt709', 'bt2020'"):
        gcb.convert_color(x, "rgb", "nv12", matrix="709")
    with pytest.raises(TypeError, match="full_range"):
        gcb.convert_color(x, "rgb", "nv12", full_range="no")
    with pytest.raises(ValueError, match="'HWC', 'CHW'"):
        gcb.convert_color(x, "rgb", "gray", layout="NHW")
    with pytest.raises(ValueError, match="with axes HWC"):
        gcb.convert_color(gcb.asarray(x, layout="HWC"), "gray", "rgb")
    with pytest.raises(TypeError, match="uint8, got int32"):
        gcb.convert_color(x.astype(np.int32), "rgb", "gray")
