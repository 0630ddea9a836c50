"""Which pages of a dense source a part of the result reads."""

import numpy as np

from gcbackend.core.numbers import Array
from gcbackend.schedules.borders import Border
from gcbackend.schedules.sample.sampler import Taps
from gcbackend.schedules.sample.sampling import Sampling


def pages_read(sampling: Sampling, part: range, page_bytes: int) -> list[int]:
    """Their offsets, for a range of the result's elements. There is always one."""
    starts, stops = (each * sampling.dtype.itemsize for each in _elements_read(sampling, part))
    firsts, ends = starts // page_bytes, -(-stops // page_bytes)
    spans = set(zip(firsts.tolist(), ends.tolist(), strict=True))
    return sorted({page * page_bytes for span in spans for page in range(*span)})


def _elements_read(sampling: Sampling, part: range) -> tuple[Array, Array]:
    """Starts and stops of ranges of the source's elements."""
    _, height, width, channels = sampling.source.shape
    planes, rows, columns, _ = np.unravel_index([part[0], part[-1]], sampling.result.shape)
    if planes[0] != planes[1] or not sampling.sampler.is_foreseen:
        read = sampling.planes_read(range(planes[0], planes[1] + 1))
        ends = np.array([read.start, read.stop], np.int64) * height * width * channels
        return ends[:1], ends[1:]
    if rows[0] != rows[1]:
        columns = np.array([0, sampling.result.width - 1], np.int64)
    down, across = sampling.sampler.taps_of(rows, columns)
    rows = _places_read(down, height, sampling.border) + planes[0] * height
    columns = _places_read(across, width, sampling.border)
    return (rows * width + columns.min()) * channels, (rows * width + columns.max() + 1) * channels


def _places_read(ends: Taps, length: int, border: Border) -> Array:
    """Along an axis, by all the windows from one to another."""
    # The margin covers positions that a shader rounds the other way.
    first, last = ends.first.min() - 1, ends.first.max() + ends.weights.shape[-1]
    if border in (Border.REFLECT, Border.REFLECT101, Border.WRAP):
        # Two lengths hold every place.
        stop = min(last + 1, first + 2 * length)
        return border.sources(np.arange(first, stop, dtype=np.int64), length)
    first, last = np.clip([first, last], 0, length - 1)
    return np.arange(first, last + 1, dtype=np.int64)
