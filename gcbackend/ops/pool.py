"""Max and average pooling. The shader is `shaders/ops/pool.comp`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gcbackend.core.arguments import as_integers
from gcbackend.core.integers import ceil_div
from gcbackend.core.numbers import Array, DType
from gcbackend.ops.examples import COLOUR, GREY, USUAL, example
from gcbackend.ops.sampling import as_pair, sample
from gcbackend.schedules.sample.sampler import LONGEST_SIDE, Pair, Sampler, Taps
from gcbackend.tensors.tensor import Tensor

# A mean's count must fit a 32-bit integer.
_LARGEST_WINDOW = (1 << 31) - 1

_NumberOrPair = int | Sequence[int]
# ((top, bottom), (left, right)).
Padding = tuple[Pair, Pair]

_NO_PADDING = (0, 0), (0, 0)


def max_pool(
    x: Any,
    size: _NumberOrPair,
    *,
    stride: _NumberOrPair | None = None,
    padding: _NumberOrPair | Sequence[_NumberOrPair] = 0,
    ceil_mode: bool = False,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The largest element of each window, or NaN if it holds one.

    `size`, `stride` and `padding` are each a number or a (height, width) pair, and `padding` may
    be ((top, bottom), (left, right)). The stride defaults to the size. Windows that do not fit the
    padded image are left out, but `ceil_mode` keeps one that starts before the image's end.
    """
    options = *_windows(size, stride, padding), bool(ceil_mode), True, False
    return sample("max_pool", x, Pooling, options, layout, out)


def avg_pool(
    x: Any,
    size: _NumberOrPair,
    *,
    stride: _NumberOrPair | None = None,
    padding: _NumberOrPair | Sequence[_NumberOrPair] = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = False,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The mean of each of `max_pool`'s windows. An integer mean is `floor(mean + 1/2)`.

    Padding is left out of the mean, or with `count_include_pad` counts as zeros. What lies past the
    padding never counts.
    """
    options = *_windows(size, stride, padding), bool(ceil_mode), False, bool(count_include_pad)
    return sample("avg_pool", x, Pooling, options, layout, out)


def _windows(size: Any, stride: Any, padding: Any) -> tuple[Pair, Pair, Padding]:
    size = as_pair(size, "size", or_number=True)
    stride = size if stride is None else as_pair(stride, "stride", or_number=True)
    return size, stride, as_padding(padding)


def as_padding(value: Any) -> Padding:
    """From a number, a (height, width) pair, or ((top, bottom), (left, right))."""
    given = value.tolist() if isinstance(value, np.ndarray) else value
    axes = given if isinstance(given, list | tuple) else as_integers(given, "padding")
    sides = [as_integers(axis, "padding") for axis in axes]
    if all(len(each) in (1, 2) for each in (sides, *sides)):
        down, across = sides[0], sides[-1]
        if min(down + across) >= 0 and max(down + across) <= LONGEST_SIDE:
            return (down[0], down[-1]), (across[0], across[-1])
    raise ValueError(
        "padding must be a number, a (height, width) pair or ((top, bottom), (left, right)), "
        f"from 0 to {LONGEST_SIDE}; got {value!r}"
    )


class Pooling(Sampler):
    path = "ops/pool.comp"

    def __init__(
        self,
        source_size: Pair,
        dtype: DType,
        size: Pair,
        stride: Pair,
        padding: Padding = _NO_PADDING,
        ceil_mode: bool = False,
        largest: bool = False,
        count_include_pad: bool = False,
    ) -> None:
        if max(padding[0]) >= size[0] or max(padding[1]) >= size[1]:
            raise ValueError(f"padding must be less than the size {size}, got {padding}")
        if size[0] * size[1] > _LARGEST_WINDOW:
            raise ValueError(f"size must cover at most {_LARGEST_WINDOW} pixels, got {size}")
        self.taps = self.totals = size
        self.stride, self.largest = stride, largest
        self._source_size, self._stride = source_size, stride
        self._before = top, left = padding[0][0], padding[1][0]
        # Where the padding ends, counted from the image's start.
        self._ends = bottom, right = source_size[0] + padding[0][1], source_size[1] + padding[1][1]
        self.output_size = self._count(0, ceil_mode), self._count(1, ceil_mode)
        padded = top + bottom, left + right
        if min(self.output_size) < 1:
            raise ValueError(f"size must be at most the padded image's {padded}, got {size}")

        covered = [(self.output_size[axis] - 1) * stride[axis] + size[axis] for axis in (0, 1)]
        overhangs = covered[0] > padded[0] or covered[1] > padded[1]
        self.contained = padding == _NO_PADDING and not overhangs
        self.weights_add_up = padding == _NO_PADDING or not count_include_pad
        self.parameters = {"stride": stride[::-1], "padding": (left, top)}
        self.defines = {"COUNT_ALL": self.contained or not self.weights_add_up}
        if overhangs and not self.weights_add_up:
            self.parameters["padding_end"], self.defines["OVERHANGS"] = (right, bottom), True

    def _count(self, axis: int, ceil_mode: bool) -> int:
        """The windows along an axis. As in PyTorch, none starts past the image's end."""
        stride, before = self._stride[axis], self._before[axis]
        spare = before + self._ends[axis] - self.taps[axis]
        steps = ceil_div(spare, stride) if ceil_mode else spare // stride
        return min(steps + 1, ceil_div(before + self._source_size[axis], stride))

    def sliding(self, axis: int) -> tuple[int, int] | None:
        before = self._before[axis]
        return (before, self.taps[axis] - 1 - before) if self._stride[axis] == 1 else None

    def taps_of(self, rows: Array, columns: Array, *inputs: Array) -> tuple[Taps, Taps]:
        return self._taps_along(0, rows), self._taps_along(1, columns)

    def _taps_along(self, axis: int, pixels: Array) -> Taps:
        start, length = pixels * self._stride[axis] - self._before[axis], self._source_size[axis]
        # The padding is left out, since it may be far larger than the image.
        first, stop = np.maximum(start, 0), np.minimum(start + self.taps[axis], length)
        positions = first[:, None] + np.arange(min(self.taps[axis], length))
        weights = (positions < stop[:, None]).astype(np.int64)
        with_padding = np.minimum(self.taps[axis], self._ends[axis] - start)
        return Taps(first, weights, weights.sum(-1) if self.weights_add_up else with_padding)


EXAMPLES = [
    example(max_pool, "", USUAL, COLOUR, size=2),
    example(avg_pool, "", USUAL, COLOUR, size=2),
    example(avg_pool, "global", USUAL, COLOUR, size=GREY),
]
