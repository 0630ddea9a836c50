"""The manual's recipe for counting objects in a stack, against SciPy and OpenCV."""

import cv2
import dask.array as da
import numpy as np
import zarr
from numpy.testing import assert_array_equal
from scipy import ndimage

import gcbackend as gcb
from gcbackend import dask as gcb_dask

SIGMAS, RADII = (0.7, 1.5, 1.5), (3, 5, 5)


def noisy_blobs():
    rng = np.random.default_rng(0)
    blobs = ndimage.gaussian_filter(rng.normal(size=(12, 48, 64)), (1, 3, 3)) > 0.05
    return rng.poisson(300 + 900 * blobs).astype(np.uint16)


def smoothed(stack):
    return gcb.median(gcb.gaussian(stack, sigma=SIGMAS, layout="DHW"), 3)


def test_count_and_sizes(gles_spec):
    # A read by the host would raise under jit.
    @gcb.jit
    def objects(stack):
        blurred = gcb.gaussian(stack, sigma=SIGMAS)
        smooth = gcb.median(blurred, 3)
        labels, count = gcb.label(smooth > gcb.otsu(smooth))
        return blurred, labels, count, gcb.histogram(labels, 1000, (0.5, 1000.5))

    stack = noisy_blobs()
    with gcb.device(gles_spec):
        results = objects(gcb.asarray(stack, layout="DHW"))
        blurred, labels, count, sizes = (each.numpy() for each in results)
    exact = ndimage.gaussian_filter(stack.astype(float), SIGMAS, mode="nearest", radius=RADII)
    assert abs(blurred - exact).max() < 1
    smooth = ndimage.median_filter(blurred, 3, mode="nearest")
    threshold, _ = cv2.threshold(smooth.reshape(-1, 64), 0, 1, cv2.THRESH_OTSU)
    expected, number = ndimage.label(smooth > threshold)
    assert count == number > 3
    assert_array_equal(labels, expected)
    assert_array_equal(sizes, np.bincount(expected.ravel(), minlength=1001)[1:])


def test_its_filters_over_a_zarr_volume(tmp_path):
    stack = noisy_blobs()
    volume = da.from_zarr(zarr.array(stack, chunks=(6, 24, 32), store=tmp_path / "stack.zarr"))
    with gcb.device("reference"):
        result = gcb_dask.apply(smoothed, volume).compute(scheduler="sync")
        assert_array_equal(result, smoothed(stack).numpy())
