"""OpenCV as the oracle of `convert_color`, with the pairs that it lacks made from those it has."""

import cv2
import numpy as np

CHANNELS = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "hsv": 3, "ycrcb": 3, "yuyv": 2, "uyvy": 2}
STACKED = "nv12", "nv21", "i420"
YUV = *STACKED, "yuyv", "uyvy"
TARGETS = "rgb", "bgr", "rgba", "bgra", "gray", "hsv", "ycrcb", *YUV
MOSAICS = "bayer_rggb", "bayer_grbg", "bayer_gbrg", "bayer_bggr"
SOURCES = *TARGETS, *MOSAICS


def frame_shape(name, height, width):
    if name in CHANNELS:
        return height, width, CHANNELS[name]
    return height * 3 // 2 if name in STACKED else height, width


def _code(source, target):
    first, second = (
        name.upper().replace("YCRCB", "YCrCb").replace("BAYER_", "Bayer")
        for name in (source, target)
    )
    if source in YUV:
        return getattr(cv2, f"COLOR_YUV2{second}_{first}", None)
    return getattr(cv2, f"COLOR_{first}2{'YUV_' * (target in YUV)}{second}", None)


def opencv_color(x, source, target):
    """Of a frame, or of a batch of them."""
    if x.ndim > len(frame_shape(source, 0, 0)):
        return np.stack([opencv_color(each, source, target) for each in x])
    if source == target:
        return x.copy()
    if target in ("nv12", "nv21"):
        frame = opencv_color(x, source, "i420") if source != "i420" else _through_rgb(x)
        chroma = frame[len(frame) // 3 * 2 :]
        planes = chroma.reshape(2, -1)[:: 1 if target == "nv12" else -1]
        chroma[...] = planes.T.reshape(chroma.shape).copy()
        return frame
    if (code := _code(source, target)) is None:
        return opencv_color(opencv_color(x, source, "rgb"), "rgb", target)
    return cv2.cvtColor(np.ascontiguousarray(x), code)


def _through_rgb(i420):
    return opencv_color(opencv_color(i420, "i420", "rgb"), "rgb", "i420")
