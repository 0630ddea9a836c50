"""Max and average pooling. The shader is `shaders/ops/pool.comp`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gcbackend.core.numbers import Array, DType
from gcbackend.ops.examples import COLOUR, GREY, USUAL, example
from gcbackend.ops.sampling import as_pair, sample
from gcbackend.schedules.sample.sampler import Pair, Sampler, Taps
from gcbackend.tensors.tensor import Tensor

# A mean's count must fit a 32-bit integer.
_LARGEST_WINDOW = (1 << 31) - 1

_NumberOrPair = int | Sequence[int]


def max_pool(
    x: Any,
    size: _NumberOrPair,
    *,
    stride: _NumberOrPair | None = None,
    padding: _NumberOrPair = 0,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The largest element of each window, or NaN if it holds one.

    `size`, `stride` and `padding` are each a number or a (height, width) pair. The stride defaults
    to the size, and windows that do not fit the padded image are left out.
    """
    options = *_windows(size, stride, padding), True, False
    return sample("max_pool", x, Pooling, options, layout, out)


def avg_pool(
    x: Any,
    size: _NumberOrPair,
    *,
    stride: _NumberOrPair | None = None,
    padding: _NumberOrPair = 0,
    count_include_pad: bool = False,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The mean of each of `max_pool`'s windows. An integer mean is `floor(mean + 1/2)`.

    Padding is left out of the mean, or with `count_include_pad` counts as zeros.
    """
    options = *_windows(size, stride, padding), False, bool(count_include_pad)
    return sample("avg_pool", x, Pooling, options, layout, out)


def _windows(size: Any, stride: Any, padding: Any) -> tuple[Pair, Pair, Pair]:
    size = as_pair(size, "size", or_number=True)
    stride = size if stride is None else as_pair(stride, "stride", or_number=True)
    return size, stride, as_pair(padding, "padding", lowest=0, or_number=True)


class Pooling(Sampler):
    path = "ops/pool.comp"

    def __init__(
        self,
        source_size: Pair,
        dtype: DType,
        size: Pair,
        stride: Pair,
        padding: Pair = (0, 0),
        largest: bool = False,
        count_include_pad: bool = False,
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
        self.stride, self.largest = stride, largest
        self.contained = padding == (0, 0)
        self.weights_add_up = self.contained or not count_include_pad
        self._source_size, self._stride, self._padding = source_size, stride, padding
        self.parameters = {"stride": stride[::-1], "padding": padding[::-1]}
        self.defines = {"COUNT_ALL": self.contained or count_include_pad}

    def sliding(self, axis: int) -> tuple[int, int] | None:
        before = self._padding[axis]
        return (before, self.taps[axis] - 1 - before) if self._stride[axis] == 1 else None

    def taps_of(self, rows: Array, columns: Array, *inputs: Array) -> tuple[Taps, Taps]:
        return self._taps_along(0, rows), self._taps_along(1, columns)

    def _taps_along(self, axis: int, pixels: Array) -> Taps:
        start, length = pixels * self._stride[axis] - self._padding[axis], self._source_size[axis]
        # The padding is left out, since it may be far larger than the image.
        first, stop = np.maximum(start, 0), np.minimum(start + self.taps[axis], length)
        positions = first[:, None] + np.arange(min(self.taps[axis], length))
        weights = (positions < stop[:, None]).astype(np.int64)
        return Taps(first, weights, weights.sum(-1) if self.weights_add_up else self.taps[axis])


EXAMPLES = [
    example(max_pool, "", USUAL, COLOUR, size=2),
    example(avg_pool, "", USUAL, COLOUR, size=2),
    example(avg_pool, "global", USUAL, COLOUR, size=GREY),
]
