"""Operands with the five axes by which the shaders find a pixel. See `addresses.glsl`."""

import math

from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.view import View
from gcbackend.schedules.images import Image

# A picture has several planes or several channels, never both.
PICTURE, PLANE, ROW, PIXEL, CHANNEL = range(5)
# An invocation makes all of a pixel that has at most so many channels.
FEW_CHANNELS = 4


def as_images(view: View, image: Image) -> View:
    planes, height, width, channels, layout, planar, _ = image
    given, itemsize = view.strides, view.dtype.itemsize
    strides = (
        given[0] if planes > planar else 0,
        given[layout.index("C")] if planar > 1 else 0,
        given[row := layout.index("H")],
        given[row + 1] if width > 1 else channels * itemsize,
        given[-1] if channels > 1 else itemsize,
    )
    shape = planes // planar, planar, height, width, channels
    return View(view.dtype, shape, strides, view.offset)


def any_crop(view: View) -> View:
    """One pixel of each plane, which stands for all the crops that are aligned like this one."""
    dtype, (pictures, planar, _, _, channels), strides, offset = view
    start = origin(view)
    offset += math.gcd(start, VECTOR_BYTES) - start
    return View(dtype, (pictures, planar, 1, 1, channels), strides, offset)


def with_planes(view: View, planes: range) -> View:
    """The least part that holds these planes, which are counted through all the pictures."""
    pictures, planar, *rest = view.shape
    if len(planes) == pictures * planar:
        return view
    (first, start), (last, end) = divmod(planes[0], planar), divmod(planes[-1], planar)
    taken = range(start, end + 1) if first == last else range(planar)
    return view.at((range(first, last + 1), taken, *map(range, rest)))


def has_even_planes(view: View) -> bool:
    """Whether one stride leads from each plane to the next, from picture to picture too."""
    pictures, planar = view.shape[:ROW]
    return 1 in (pictures, planar) or view.strides[PICTURE] == planar * view.strides[PLANE]


def is_reversed(view: View) -> bool:
    """Whether the few channels of a pixel follow one another last first."""
    return view.strides[CHANNEL] == -view.dtype.itemsize and view.shape[CHANNEL] <= FEW_CHANNELS


def is_interleaved(view: View) -> bool:
    """Whether the channels of a pixel follow one another."""
    return view.strides[CHANNEL] == view.dtype.itemsize or is_reversed(view)


def has_runs(view: View) -> bool:
    """Whether the pixels of a row follow one another: whole, or each channel by itself."""
    channels = view.shape[CHANNEL] if is_interleaved(view) else 1
    return view.strides[PIXEL] == channels * view.dtype.itemsize


def origin(view: View) -> int:
    """The byte from which a shader counts: that of the first pixel's first stored channel."""
    if is_reversed(view):
        return view.offset + (view.shape[CHANNEL] - 1) * view.strides[CHANNEL]
    return view.offset


def row_alignment(view: View) -> int:
    """The largest power of two, up to a vector, at a multiple of which every row starts."""
    picture, plane, row, _, channel = view.strides
    apart = 0 if is_interleaved(view) else channel
    return math.gcd(VECTOR_BYTES, origin(view), picture, plane, row, apart)


def pixel_alignment(view: View) -> int:
    return math.gcd(row_alignment(view), view.strides[PIXEL])
