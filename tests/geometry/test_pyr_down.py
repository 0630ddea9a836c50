import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage import data
from support.sampling import DTYPES, SCIPY_MODES, largest_error, noise, tolerance

import gcbackend as gcb

BINOMIAL = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 256


def blurred(image, border="reflect101"):
    mode = SCIPY_MODES[border]
    return ndimage.correlate(image.astype(float), BINOMIAL, mode=mode, cval=9)[::2, ::2]


def test_a_photograph_equals_opencv(device):
    np.testing.assert_array_equal(gcb.pyr_down(data.chelsea()), cv2.pyrDown(data.chelsea()))


def test_sizes_from_one_up_equal_opencv(gpu):
    for width in range(1, 13):
        image = noise((13 - width, width))
        np.testing.assert_array_equal(gcb.pyr_down(image), cv2.pyrDown(image))


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(device, dtype):
    image = noise((9, 15), dtype)
    if image.dtype.kind == "f":
        assert largest_error(gcb.pyr_down(image), blurred(image)) <= tolerance(dtype)
    else:
        np.testing.assert_array_equal(gcb.pyr_down(image), np.floor(blurred(image) + 0.5))


@pytest.mark.parametrize("border", SCIPY_MODES)
def test_borders_past_one_binding(cramped, border):
    for image in noise((2, 3), "int16"), noise((71, 93), "int16"):
        result = gcb.pyr_down(image, border=border, constant=9)
        np.testing.assert_array_equal(result, np.floor(blurred(image, border) + 0.5))


def test_undefined_borders_add_up_along_a_chain(device):
    image = noise((30, 41))
    result = gcb.pyr_down(gcb.pyr_down(image, border="undefined"), border="undefined")
    assert result.valid_region == gcb.ValidRegion((2, 2), (4, 7))
    values = result.numpy()
    np.testing.assert_array_equal(values[2:6, 2:9], cv2.pyrDown(cv2.pyrDown(image))[2:6, 2:9])
    assert not values[0].any() and not values[:, -1].any()
