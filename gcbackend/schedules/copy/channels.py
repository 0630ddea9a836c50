"""How conversion.glsl finds the scale of an element."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from gcbackend.core.box import Axis, Box
from gcbackend.core.info import TensorInfo
from gcbackend.core.plan import Binding, Parameter
from gcbackend.core.quantization import Quantization, scale_words
from gcbackend.schedules.builder import table_bytes

_PER_TENSOR, _PER_ROW, _PER_ELEMENT = range(3)


class Channels(NamedTuple):
    """A tensor has `length` of them, `step` elements apart, and elements of `item` bytes."""

    length: int
    step: int
    item: int

    @classmethod
    def of(cls, info: TensorInfo) -> Self:
        axis = info.quantization.axis if info.quantization else None
        if axis is None or not info.size:
            return cls(1, 1, info.dtype.itemsize)
        return cls(info.shape[axis], math.prod(info.shape[axis + 1 :]), info.dtype.itemsize)

    @property
    def kind(self) -> int:
        return _PER_TENSOR if self.length == 1 else _PER_ROW if self.step > 1 else _PER_ELEMENT

    def longest_row(self, side: Box, selected: Sequence[Axis]) -> int:
        """Rows whose length divides this stay in one channel, or in one sweep of them all."""
        period = (0, self.step, self.length)[self.kind]
        places = (*side.offsets, *(axis.strides[0] for axis in (*side.axes, *selected)))
        return period and math.gcd(period, *(place // self.item for place in places))


class Scales(NamedTuple):
    """A table: some `words`, then the scales of a window of each side's channels."""

    sides: tuple[TensorInfo, TensorInfo]
    windows: tuple[range, ...]
    words: tuple[int, ...]

    def table(self) -> bytes:
        return _table(self.words, self.windows, *(info.quantization for info in self.sides))

    def parameters(self, *bindings: Binding) -> dict[str, Parameter]:
        channels: list[int] = []
        first = len(self.words) // 2
        for info, window, binding in zip(self.sides, self.windows, bindings, strict=True):
            length, step, item = Channels.of(info)
            channels += binding.offset, step * item, length, first
            first += len(window)
        windows = [word for window in self.windows for word in (window.start, len(window))]
        return {"channels": channels, "windows": windows}


@lru_cache(maxsize=8)
def _table(
    words: tuple[int, ...], windows: tuple[range, ...], *sides: Quantization | None
) -> bytes:
    """Cached so that gathers of many lengths from one embedding table share its scales."""
    chosen = zip(map(_scale_words, sides), windows, strict=True)
    scales = (pairs[2 * window.start : 2 * window.stop] for pairs, window in chosen)
    return table_bytes(np.concatenate([words, *scales]))


# Each of a concat's many parts takes a window of the same scales.
_scale_words = lru_cache(maxsize=2)(scale_words)
