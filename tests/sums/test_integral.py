import cv2
import numpy as np
import pytest
from skimage import data
from support.sampling import INTEGERS, noise

import gcbackend as gcb


def check(images, axes=(0, 1), **options):
    dtype = images.dtype.kind + "4"
    result = gcb.integral(images, **options).numpy()
    assert result.dtype == dtype
    if images.dtype.kind == "f":
        exact, scale = (x.cumsum(axes[0], float).cumsum(axes[1]) for x in (images, abs(images)))
        assert (abs(result - exact) <= 2e-6 * scale).all()
    else:
        np.testing.assert_array_equal(result, images.cumsum(axes[0], dtype).cumsum(axes[1], dtype))


def test_a_photograph_equals_opencv(device):
    np.testing.assert_array_equal(
        gcb.integral(data.chelsea()), cv2.integral(data.chelsea())[1:, 1:]
    )


@pytest.mark.parametrize("dtype", [*INTEGERS, "float16", "float32"])
def test_every_dtype(device, dtype):
    check(noise((7, 30), dtype))


def test_widths_from_one_up(gpu):
    for width in range(1, 10):
        check(noise((3, 5, width)), (1, 2), layout="NHW")


@pytest.mark.parametrize("layout, axes", [("NHWC", (1, 2)), ("NCHW", (2, 3))])
def test_layouts(device, layout, axes):
    check(noise((2, 3, 5, 4)), axes, layout=layout)


@pytest.mark.parametrize("shape", [(1, 70_000), (70_000, 1), (1, 700_001)])
def test_long_axes(device, shape):
    assert gcb.integral(np.ones(shape, np.uint8)).numpy()[-1, -1] == max(shape)


@pytest.mark.parametrize("width, tolerance", [(70_000, 2e-6), (700_000, 3e-5)])
def test_rounding_errors_that_all_point_one_way(device, width, tolerance):
    result = gcb.integral(np.full((1, width), 0.7, np.float32)).numpy()
    np.testing.assert_allclose(result[0], 0.7 * np.arange(1, width + 1), tolerance)


def test_float_sums_of_a_large_image(gpu):
    check(abs(noise((700, 1100), "float32")))


@pytest.mark.parametrize("shape", [(70, 90), (3, 5001), (4, 2100), (40, 50, 3), (2, 3, 1500)])
def test_past_one_binding(cramped, shape):
    check(noise(shape), layout="HWC"[: len(shape)])


@pytest.mark.parametrize(
    "shape, dtype",
    [((2, 70, 515, 1), "uint8"), ((1, 61, 200, 3), "int16"), ((3, 33, 90, 4), "float32")],
)
def test_in_bands(lowered, shape, dtype):
    check(noise(shape, dtype), (1, 2))


def test_rounding_errors_along_a_wide_band(lowered):
    check(np.full((17, 51_200), 0.67, np.float32))
    check(np.full((49, 12_288), 0.67, np.float32))


def test_what_follows_a_row_is_no_part_of_its_sums(lowered):
    images = noise((2, 33, 130, 4), "float32")
    images[1] = np.nan
    assert np.isfinite(gcb.integral(images).numpy()[0]).all()


def test_quantised_values_give_real_sums(device):
    stored = noise((7, 30))
    result = gcb.integral(gcb.asarray(stored, quantization=gcb.Quantization(0.5, 100)))
    assert (result.dtype, result.quantization) == (np.float32, None)
    np.testing.assert_array_equal(result, ((stored - 100.0) / 2).cumsum(0).cumsum(1))
