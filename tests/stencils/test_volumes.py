"""Filters in three dimensions, and sizes that are even, long, or given for each axis."""

import math
import pickle
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import pytest
from filter_oracles import PAD_MODES, assert_gives, binomial, noise
from scipy import ndimage
from support.sampling import SCIPY_MODES

import gcbackend as gcb
from gcbackend.cli.compile.recording import record
from gcbackend.core.limits import MINIMUM

BORDERS = list(PAD_MODES)
BALL = ndimage.iterate_structure(ndimage.generate_binary_structure(3, 1), 2)


def padded(x, sides, border="replicate", constant=0, axis=0):
    """`axis` is the first that is filtered."""
    widths = [(0, 0)] * x.ndim
    widths[axis : axis + len(sides)] = [(side // 2, (side - 1) // 2) for side in sides]
    values = np.pad(x, widths, PAD_MODES[border])
    inside = np.pad(np.ones(x.shape, bool), widths)
    return np.where(inside, values, constant).astype(x.dtype) if border == "constant" else values


def sums(x, lines, **where):
    kind = float if x.dtype.kind == "f" or isinstance(lines[0][0], float) else object
    values = padded(x, [len(line) for line in lines], **where).astype(kind)
    for axis, line in enumerate(lines, where.get("axis", 0)):
        windows = np.lib.stride_tricks.sliding_window_view(values, len(line), axis)
        values = windows @ np.array(line, kind)
    return values


def exact_mean(x, lines, **where):
    scale = math.prod(int(sum(line)) for line in lines)
    return ((2 * sums(x, lines, **where) + scale) // (2 * scale)).astype(x.dtype)


def exact_box(x, sides, **where):
    return exact_mean(x, [[1] * side for side in sides], **where)


def extremum(pick, x, footprint, **where):
    values, axis = padded(x, footprint.shape, **where), where.get("axis", 0)
    axes = tuple(range(axis, axis + footprint.ndim))
    windows = np.lib.stride_tricks.sliding_window_view(values, footprint.shape, axes)
    return reduce(pick, (windows[..., *cell] for cell in np.argwhere(footprint)))


def scipy_gaussian(x, sigma, border="replicate", constant=0):
    radius = [math.ceil(3 * each) for each in np.broadcast_to(sigma, x.ndim)]
    mode = SCIPY_MODES[border]
    return ndimage.gaussian_filter(x.astype(float), sigma, mode=mode, cval=constant, radius=radius)


@pytest.fixture
def reference():
    with gcb.device("reference"):
        yield


def test_layouts_follow_the_axes(reference):
    dhw = gcb.asarray(np.zeros((2, 3, 4)), layout="DHW")
    ndhwc, ncdhw = dhw[None, ..., None], dhw[None][None]
    assert (dhw[0].layout, dhw[..., None].layout, dhw[None].layout) == ("HW", "DHWC", None)
    assert (ndhwc.layout, ndhwc[0].layout, ndhwc[:, 0].layout) == ("NDHWC", "DHWC", "NHWC")
    assert (ncdhw.layout, ncdhw[0, 0].layout, ncdhw[:, :, 0].layout) == ("NCDHW", "DHW", "NCHW")
    assert gcb.permute(ndhwc, (0, 4, 1, 2, 3)).layout == "NCDHW"
    assert gcb.stack([ndhwc[0]] * 2).layout == "NDHWC"
    assert dhw[0][None, None, None].layout is None
    assert pickle.loads(pickle.dumps(ncdhw)).layout == "NCDHW"
    with pytest.raises(ValueError, match="two layouts, DHW and HWC"):
        dhw + gcb.asarray(np.zeros((2, 3, 4)), layout="HWC")


@pytest.mark.parametrize(
    "call",
    [
        gcb.sobel,
        gcb.integral,
        gcb.non_maxima_suppression,
        partial(gcb.correlate, weights=np.ones((3, 3))),
        partial(gcb.resize, size=(3, 3)),
        partial(gcb.max_pool, size=2),
    ],
)
def test_functions_of_images_refuse_volumes(reference, call):
    x = gcb.asarray(noise((5, 6, 7), "uint8"), layout="DHW")
    with pytest.raises(ValueError, match=r"two dimensions.*layout='NHW'"):
        call(x)
    assert np.shape(call(x, layout="NHW"))[-3] == 5


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (gcb.box, {"size": (3, 3)}, "depth, height, width"),
        (gcb.box, {"size": (1024, 1, 1)}, "1 to 1023"),
        (gcb.gaussian, {"sigma": (1, 2)}, "depth, height, width"),
        (gcb.gaussian, {"sigma": (1, -1, 1)}, "not negative"),
        (gcb.gaussian, {"sigma": (171, 1, 1)}, "at most 170.3"),
        (gcb.erode, {"footprint": np.eye(3)}, "3-D"),
        (gcb.erode, {"footprint": np.broadcast_to(np.eye(3), (64, 3, 3))}, "1 to 63"),
        (gcb.erode, {"footprint": np.broadcast_to(True, (10**4,) * 3)}, "1 to 63"),
    ],
)
def test_bad_windows(reference, function, options, message):
    with pytest.raises(ValueError, match=message):
        function(np.zeros((2, 3, 4), np.uint8), layout="DHW", **options)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(("layout", "size"), [("HW", (4, 2)), ("DHW", (2, 5, 4))])
def test_anchors_are_scipys(reference, layout, size, border):
    x = noise((6, 7, 8)[-len(size) :], "float32")
    footprint = noise(size, "float32", 1) > 0
    ours = {"border": border, "constant": 0.5, "layout": layout}
    theirs = {"mode": SCIPY_MODES[border], "cval": 0.5}
    expected = ndimage.uniform_filter(x, size, **theirs)
    np.testing.assert_allclose(gcb.box(x, size, **ours), expected, atol=1e-6)
    np.testing.assert_array_equal(
        gcb.dilate(x, size, **ours), ndimage.maximum_filter(x, size, **theirs)
    )
    expected = ndimage.minimum_filter(x, footprint=footprint, **theirs)
    np.testing.assert_array_equal(gcb.erode(x, footprint=footprint, **ours), expected)


@pytest.mark.parametrize(
    ("dtype", "layout", "shape", "size", "border"),
    [
        ("uint8", "HW", (9, 64), (2, 4), "reflect"),
        ("uint8", "DHW", (9, 10, 32), (3, 3, 3), "constant"),
        ("uint16", "DHWC", (5, 6, 8, 2), (4, 17, 2), "constant"),
        ("int16", "NDHWC", (2, 3, 9, 11, 2), (8, 1, 1), "reflect101"),
        ("int32", "NCDHW", (2, 2, 5, 4, 9), (2, 1, 3), "wrap"),
    ],
)
def test_box_is_exact(lowered, dtype, layout, shape, size, border):
    x, where = noise(shape, dtype), {"border": border, "constant": 200}
    expected = exact_box(x, size, axis=layout.index("H") + 2 - len(size), **where)
    assert_gives(expected, gcb.box, x, size, layout=layout, **where)


@pytest.mark.parametrize(
    ("dtype", "sigma", "border", "tolerance"),
    [
        ("uint16", 2, "replicate", 0.6),
        ("uint8", (1, 0, 3), "constant", 0.51),
        ("float32", (0.5, 3, 1), "constant", 1e-5),
        ("float16", (1, 0, 0), "wrap", 2e-3),
        ("int32", 0.7, "constant", 32),
        ("int32", 0, "reflect", 1e-9),
    ],
)
def test_gaussian_rounds_once(gpu, dtype, sigma, border, tolerance):
    x, where = noise((7, 6, 16), dtype), {"border": border, "constant": 9}
    expected = scipy_gaussian(x, sigma, **where)
    assert_gives(expected, gcb.gaussian, x, sigma=sigma, layout="DHW", tolerance=tolerance, **where)


def test_binomial_sums_of_122_bits(gpu):
    x, where = noise((3, 4, 5), "int32"), {"border": "constant", "constant": -(2**31)}
    expected = exact_mean(x, [binomial(31)] * 3, **where)
    assert_gives(expected, gcb.gaussian, x, 31, layout="DHW", **where)


def test_huge_floats_keep_their_value(gpu):
    x = np.full((4, 5, 6), np.finfo("float32").min)
    assert_gives(x, gcb.box, x, layout="DHW")


@pytest.mark.parametrize(
    ("dtype", "shape", "window", "border"),
    [
        ("uint8", (7, 9, 48), (3, 3, 3), "reflect"),
        ("float32", (3, 5, 8), (2, 10, 3), "constant"),
        ("uint8", (5, 19, 48), ndimage.generate_binary_structure(3, 1), "constant"),
        ("int16", (6, 9, 21), BALL[1:, :, 1:], "reflect101"),
        ("uint8", (70, 48), noise((63, 62), "float32") > 2.5, "wrap"),
        ("int16", (9, 4, 5), noise((63, 20, 21), "float32") > 3.3, "constant"),
    ],
)
def test_extremes(lowered, dtype, shape, window, border):
    x, is_size = noise(shape, dtype) // 2, isinstance(window, tuple)
    where = {"border": border, "constant": 9}
    expected = extremum(np.maximum, x, np.ones(window) if is_size else window, **where)
    options = {"size" if is_size else "footprint": window, "layout": "DHW"[-x.ndim :]}
    assert_gives(expected, gcb.dilate, x, **options, **where)


@pytest.mark.parametrize("size", [(1023, 2, 1), (1, 1023, 2), (2, 1, 1023), (1023,) * 3])
def test_the_longest_sides(gpu, size):
    x = noise((3, 4, 5), "uint16")
    total = x.astype(np.int64)
    for axis, side in enumerate(size):
        total = sums(total, [[1] * side], border="reflect", axis=axis)
    expected = (2 * total + math.prod(size)) // (2 * math.prod(size))
    assert_gives(expected.astype(x.dtype), gcb.box, x, size, border="reflect", layout="DHW")


@pytest.mark.parametrize("border", ["constant", "wrap"])
@pytest.mark.parametrize("is_separable", [True, False])
def test_volumes_past_one_binding(cramped, is_separable, border):
    x, where = noise((2, 7, 16, 16, 1), "int32"), {"border": border, "constant": 5}
    footprint = np.ones((4, 3, 3)) if is_separable else BALL[1:-1]
    expected = extremum(np.minimum, x, footprint, axis=1, **where)
    assert_gives(expected, gcb.erode, x, footprint=footprint, layout="NDHWC", **where)


def test_crops_colours_and_scales(device):
    """A crop's slices are not one run of memory, and so its depth is walked another way."""
    x, scales = noise((2, 2, 4, 7, 9), "uint8"), gcb.Quantization([1, 2], axis=0)
    source = gcb.asarray(x, layout="NCDHW", quantization=scales)[..., 1:8]
    out = gcb.asarray(x, layout="NCDHW", quantization=gcb.Quantization(2))
    gcb.dilate(source, (3, 1, 1), border="constant", constant=(90, 250), out=out[..., 2:])
    where = {"border": "constant", "constant": np.reshape([90, 250], (2, 1, 1, 1)), "axis": 2}
    largest = extremum(np.maximum, x[..., 1:8], np.ones((3, 1, 1)), **where)
    x[..., 2:] = np.rint(largest * np.reshape([0.5, 1], (2, 1, 1, 1, 1)))
    np.testing.assert_array_equal(out.numpy(), x)


def test_a_kernel_object_with_an_undefined_border(device):
    x = noise((2, 6, 7, 8, 1), "uint8")
    kernel, out = gcb.kernels.Box(3), gcb.zeros(x.shape, x.dtype)
    kernel.configure(gcb.asarray(x, layout="NDHWC"), out, border="undefined")
    assert [axis[:2] for axis in kernel.window] == [(0, 2), (1, 5), (1, 6), (1, 7), (0, 1)]
    for part in range(2):
        kernel.run(kernel.window.split(3, part, 2))
    inner = exact_box(x, (3, 3, 3), axis=1)[:, 1:-1, 1:-1, 1:-1]
    np.testing.assert_array_equal(out.numpy(), np.pad(inner, [(0, 0), *[(1, 1)] * 3, (0, 0)]))


def test_neighbours_fuse_into_the_first_and_last_pass(gpu):
    x = noise((5, 6, 16), "uint8")
    chain = gcb.jit(lambda t: gcb.cast(gcb.erode(255 - t, layout="DHW"), "int16") - 300)
    expected = extremum(np.minimum, 255 - x, np.ones((3, 3, 3))).astype("int16") - 300
    np.testing.assert_array_equal(chain(x).numpy(), expected)


@pytest.mark.parametrize(
    ("shape", "call"),
    [
        ((256, 512, 512), partial(gcb.gaussian, sigma=2)),
        ((40, 2048, 2048), partial(gcb.gaussian, sigma=8, border="wrap")),
        ((256, 512, 512), partial(gcb.box, size=1023)),
        ((64, 64, 64), partial(gcb.dilate, footprint=noise((63,) * 3, "int8") > 0)),
    ],
)
def test_scratch_and_launches_stay_small(shape, call):
    limits = replace(MINIMUM, max_group_count=1 << 31)
    plan = record(call, [gcb.TensorInfo(shape, "uint16", layout="DHW")], limits)
    assert sum(x.nbytes for x in plan.buffers if x.role == "temporary") <= 72 << 20
    assert max(launch.work for launch in plan.launches) <= limits.max_launch_work
