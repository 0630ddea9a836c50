import cv2
import numpy as np
import pytest
import skimage.data
from filter_oracles import assert_gives, noise, windows
from scipy import ndimage
from support.borders import SCIPY_MODES

import gcbackend as gcb
from gcbackend.core.limits import MINIMUM
from gcbackend.core.target import Target, Traits
from gcbackend.ops.filtering import filter_op
from gcbackend.ops.median import MedianFormula
from gcbackend.schedules.stencil.options import ImageOptions

ORACLES = {
    gcb.dilate: ndimage.maximum_filter,
    gcb.erode: ndimage.minimum_filter,
    gcb.median: ndimage.median_filter,
}
LOPSIDED = np.array([[1, 0, 0, 1, 1], [0, 0, 1, 0, 0], [0, 1, 0, 0, 1]], bool)


def assert_equals_scipy(function, x, footprint, /, **options):
    wide = x.astype(np.float32 if x.dtype == np.float16 else x.dtype)
    footprint = footprint.reshape(footprint.shape + (1,) * (x.ndim - 2))
    for border, mode in SCIPY_MODES.items():
        expected = ORACLES[function](wide, footprint=footprint, mode=mode, cval=3).astype(x.dtype)
        assert_gives(expected, function, x, border=border, constant=3, **options)


@pytest.mark.parametrize(
    ("function", "dtype", "shape", "size"),
    [
        (gcb.dilate, "uint8", (40, 64), (3, 3)),
        (gcb.erode, "int8", (37, 29, 3), (7, 5)),
        (gcb.erode, "float32", (37, 30), (15, 1)),
        (gcb.dilate, "uint8", (45, 70), (31, 33)),
        (gcb.dilate, "float16", (9, 11), (3, 5)),
        (gcb.median, "uint8", (37, 29, 3), (3, 3)),
        (gcb.median, "float32", (20, 32), (3, 3)),
        (gcb.median, "uint32", (20, 19), (5, 3)),
        (gcb.median, "int8", (33, 35), (15, 15)),
        (gcb.median, "int16", (12, 13), (9, 7)),
    ],
)
def test_rectangles_equal_scipy(gpu, function, dtype, shape, size):
    assert_equals_scipy(function, noise(shape, dtype), np.ones(size), size=size)


@pytest.mark.parametrize("function", ORACLES)
def test_footprints_are_not_mirrored(gpu, function):
    assert_equals_scipy(function, noise((31, 40), "uint8"), LOPSIDED, footprint=LOPSIDED)


@pytest.mark.parametrize(
    ("dtype", "shape", "footprint"),
    [
        ("int8", (91, 192), np.eye(3)),
        ("float32", (41, 35, 3), np.ones((4, 3))),
    ],
)
def test_medians_that_share_a_network(lowered, dtype, shape, footprint):
    x = noise(shape, dtype)
    expected = ndimage.median_filter(x, footprint=footprint, mode="nearest", axes=(0, 1))
    np.testing.assert_array_equal(gcb.median(x, footprint=footprint), expected)


@pytest.mark.parametrize(("size", "path"), [(5, "ops/median.comp"), (7, "median/network.comp")])
def test_a_long_network_stays_out_of_loops_for_a_compiler_that_inlines_little(size, path):
    image = gcb.TensorInfo((4096, 4096), "uint8")
    op = filter_op(MedianFormula.of(size, None, 2), image, None, ImageOptions(None, None, None))
    launches = op.planned(Target(MINIMUM, Traits(inlines_little=True))).plan.launches
    assert path in {launch.shader.path for launch in launches}


def test_median_of_a_large_even_footprint(gpu):
    footprint = np.arange(99).reshape(9, 11) % 4 > 0
    assert footprint.sum() % 2 == 0
    assert_equals_scipy(gcb.median, noise((20, 21), "float32"), footprint, footprint=footprint)


def test_median_of_a_photograph_equals_opencv(gpu):
    x = skimage.data.camera()
    assert_gives(cv2.medianBlur(x, 5), gcb.median, x, 5)


def test_a_constant_border_takes_part_in_the_median(device):
    x = np.full((11, 11), 0.8, np.float32)
    assert (gcb.median(x, 5).numpy() == x).all()
    assert (gcb.median(x, 5, border="constant").numpy() == 0).sum() == 12


def test_subnormals_and_infinities_keep_their_bits(gpu):
    x = np.array([[-np.inf, -1e-45, 1e-45, 3e-45, np.inf]], np.float32)
    assert_gives(x[:, [1, 2, 3, 4, 4]], gcb.dilate, x)


def test_quantised_ranks_are_requantised_for_out(gpu):
    x = noise((36, 37), "uint8")
    smallest = ndimage.minimum_filter(x, 3)
    assert_gives(smallest, gcb.erode, x, quantization=gcb.Quantization(0.5, 10))

    def into_coarser(x):
        out = gcb.empty(x.shape, x.dtype, device=x.device, quantization=gcb.Quantization(2, 100))
        return gcb.erode(x, out=out)

    expected = np.rint((smallest - 10.0) / 4) + 100
    assert_gives(expected.astype(np.uint8), into_coarser, x, quantization=gcb.Quantization(0.5, 10))


@pytest.mark.parametrize("dtype", ["uint8", "uint32", "float32"])
def test_non_maxima_suppression(gpu, dtype):
    # Few values make many ties, and large ones differ by less than a float32 can tell.
    x = (noise((30, 37), "uint8") % 4).astype(dtype) + np.array(2**31 * (dtype == "uint32"), dtype)
    cells = windows(x, (3, 3)).reshape(*x.shape, 9)
    kept = (x >= cells[..., :4].max(-1)) & (x > cells[..., 5:].max(-1))
    assert kept.any()
    assert_gives(x * kept, gcb.non_maxima_suppression, x)
