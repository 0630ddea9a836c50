"""Cuts the reference device's work into bands, so that its wide temporaries stay small."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array

_BAND_SIZE = 1 << 16

Band = tuple[slice, ...]


def bands(shape: Sequence[int], whole_axes: Collection[int]) -> Iterator[Band]:
    """Boxes that cover a shape, and cut none of `whole_axes`, which are counted from the end."""
    room, cuts = _BAND_SIZE // math.prod(shape[axis] for axis in set(whole_axes)), []
    for axis in range(-1, -len(shape) - 1, -1):
        step = length = shape[axis]
        if axis not in whole_axes:
            step, room = max(room, 1), room // length
        cuts.append([slice(start, start + step) for start in range(0, length, step)])
    return itertools.product(*reversed(cuts))


def part_in(band: Band, array: Array) -> Array:
    """A view of what an array, once broadcast, has in the band."""
    cuts = zip(band[len(band) - array.ndim :], array.shape, strict=True)
    # The ellipsis keeps a 0-d array from becoming a scalar.
    key: Any = ..., *(cut if length > 1 else slice(None) for cut, length in cuts)
    return np.asarray(array[key])


def scaled_axes(*infos: TensorInfo) -> list[int]:
    """The axes that have a scale for each position, counted from the end."""
    return [
        info.quantization.axis - info.ndim
        for info in infos
        if info.quantization and info.quantization.axis is not None
    ]
