"""A formula applied to a tensor's description: all that its plan and its reference need."""

import math
from enum import IntEnum
from typing import NamedTuple

from gcbackend.core.numbers import DType
from gcbackend.schedules.images import Border, Image
from gcbackend.schedules.sample.formula import Formula
from gcbackend.schedules.sample.placement import Placement
from gcbackend.schedules.sample.scales import Scales

_LARGEST_UNROLLED_WINDOW = 49


class Arithmetic(IntEnum):
    """How taps combine. See `shaders/sample/arithmetic.glsl`."""

    LARGEST = 0
    FLOAT_MEAN = 1
    NARROW_MEAN = 2
    WIDE_MEAN = 3


class Sampler(NamedTuple):
    formula: Formula
    dtype: DType
    border: Border
    # None where the arithmetic is on stored values.
    scales: Scales | None
    loaded: Placement
    stored: Placement

    @property
    def source(self) -> Image:
        return self.loaded.image

    @property
    def result(self) -> Image:
        return self.stored.image

    @property
    def reads(self) -> int:
        """The taps of all the result's elements."""
        return math.prod(self.result.shape) * math.prod(self.formula.taps)

    @property
    def is_unrolled(self) -> bool:
        return math.prod(self.formula.taps) <= _LARGEST_UNROLLED_WINDOW

    @property
    def dropped_bits(self) -> int:
        """The fraction bits that a row's sum loses, so that the whole sum fits 64 bits."""
        return 15 if self.formula.interpolates and self.arithmetic is Arithmetic.WIDE_MEAN else 0

    @property
    def arithmetic(self) -> Arithmetic:
        if self.formula.largest:
            return Arithmetic.LARGEST
        size = self.dtype.itemsize
        if self.dtype.kind == "f" or self.scales or (self.formula.interpolates and size == 2):
            return Arithmetic.FLOAT_MEAN
        narrow = math.prod(self.formula.totals) << (8 * size) <= 1 << 32
        return Arithmetic.NARROW_MEAN if narrow else Arithmetic.WIDE_MEAN
