"""The formula of max and average pooling."""

from typing import Any

import numpy as np

from gcbackend.core.numbers import Array
from gcbackend.schedules.sample.formula import Formula, Pair, Taps

# A mean's count must fit a 32-bit integer.
_LARGEST_WINDOW = (1 << 31) - 1
LARGEST_CONSTANT_STRIDE = 7


class Pool(Formula):
    path = "sample/pool.comp"

    def __init__(
        self,
        source_size: Pair,
        dtype: np.dtype[Any],
        size: Pair,
        stride: Pair,
        padding: Pair,
        largest: bool,
        count_include_pad: bool,
    ) -> None:
        if padding[0] >= size[0] or padding[1] >= size[1]:
            raise ValueError(f"padding must be less than the size {size}, got {padding}")
        padded = source_size[0] + 2 * padding[0], source_size[1] + 2 * padding[1]
        if size[0] > padded[0] or size[1] > padded[1]:
            raise ValueError(f"size must be at most the padded image's {padded}, got {size}")
        if size[0] * size[1] > _LARGEST_WINDOW:
            raise ValueError(f"size must cover at most {_LARGEST_WINDOW} pixels, got {size}")
        height, width = ((padded[axis] - size[axis]) // stride[axis] + 1 for axis in (0, 1))
        self.output_size = height, width
        self.taps = self.totals = size
        self.largest = largest
        self.contained = padding == (0, 0)
        self.weights_add_up = self.contained or not count_include_pad
        self._source_size, self._stride, self._padding = source_size, stride, padding
        self.parameters = {"stride": stride[::-1], "padding": padding[::-1]}
        # A constant stride lets the driver see which taps neighbouring windows share.
        is_constant = max(stride) <= LARGEST_CONSTANT_STRIDE
        self.regular = self.contained and is_constant
        self.defines = {
            "COUNT_ALL": self.contained or count_include_pad,
            "STRIDE": f"ivec2{stride[::-1]}" if is_constant else "p.stride",
        }

    def sliding(self, axis: int) -> tuple[int, int] | None:
        before = self._padding[axis]
        return (before, self.taps[axis] - 1 - before) if self._stride[axis] == 1 else None

    def taps_of(self, rows: Array, columns: Array) -> tuple[Taps, Taps]:
        return self._taps_along(0, rows), self._taps_along(1, columns)

    def _taps_along(self, axis: int, pixels: Array) -> Taps:
        start, length = pixels * self._stride[axis] - self._padding[axis], self._source_size[axis]
        # The padding is left out, since it may be far larger than the image.
        first, stop = np.maximum(start, 0), np.minimum(start + self.taps[axis], length)
        positions = first[:, None] + np.arange(min(self.taps[axis], length))
        weights = (positions < stop[:, None]).astype(np.int64)
        return Taps(first, weights, weights.sum(-1) if self.weights_add_up else self.taps[axis])
