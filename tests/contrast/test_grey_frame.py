"""The manual's recipe for edges in a dim frame, checked against OpenCV at each step."""

import cv2
import numpy as np

import gcbackend as gcb


@gcb.jit
def outlines(frame, clip_limit):
    # A read by the host would raise while this is traced.
    bright = gcb.clahe(frame, clip_limit, tiles=(3, 4))
    smooth = gcb.bilateral(bright, 5, sigma_color=30, sigma_space=2)
    return bright, smooth, gcb.canny(smooth, 60, 120)


def test_each_step(gpu):
    frame = np.random.default_rng(0).normal(40, 1, (120, 160)).astype(np.uint8)
    frame[30:90, 50:110] += 15
    for limit in 4.0, 12.5:
        bright, smooth, edges = (each.numpy() for each in outlines(frame, np.array(limit)))
        np.testing.assert_array_equal(bright, cv2.createCLAHE(limit, (4, 3)).apply(frame))
        expected = cv2.bilateralFilter(bright, 5, 30, 2).astype(int)
        np.testing.assert_allclose(smooth, expected, rtol=0, atol=1)
        np.testing.assert_array_equal(edges, cv2.Canny(smooth, 60, 120))
        assert edges.any()
