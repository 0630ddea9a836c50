"""Any real number as the nearest element of a dtype, and which way it was rounded.

The element takes the first word of a `PAIR`, and the `Rounding` takes the second. The host and
shaders/ops/rounding.glsl give the same words, so an op cannot tell where a number came from.
"""

import math
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from gcbackend.core.numbers import Array, DType, bits_of, cast_values, dtype_code
from gcbackend.expr.terms import PAIR, Apply, Expr, include


class Rounding(IntEnum):
    NONE = 0
    DOWN = 1
    UP = 2
    NAN = 3


class Rounded(NamedTuple):
    """A 64-bit element fills the pair, so the number must be one that its dtype holds."""

    element: Array
    rounding: Rounding

    @classmethod
    def of(cls, number: float, dtype: DType) -> Self:
        """By the rules of `cast`: ties go to even, and an integer saturates."""
        if dtype.kind in "biu":
            low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
            nearest: float = round(min(max(number, low), high)) if number == number else 0
            element = np.array(nearest, dtype)
        else:
            nearest = float(element := cast_values(float(number), dtype))
        if number != number:
            return cls(element, Rounding.NAN)
        inexact = Rounding.DOWN if nearest < number else Rounding.UP
        return cls(element, Rounding.NONE if nearest == number else inexact)

    @classmethod
    def unpacked(cls, pair: int, dtype: DType) -> Self:
        rounding, bits = (0, pair) if dtype.itemsize == PAIR.itemsize else divmod(pair, 1 << 32)
        return cls(np.array(bits, f"u{dtype.itemsize}").view(dtype), Rounding(rounding))

    @property
    def pair(self) -> int:
        has_room = self.element.itemsize < PAIR.itemsize
        return bits_of(self.element) | has_room * self.rounding << 32

    @property
    def stand_in(self) -> Array:
        """A float64 that compares with every element as the number itself does."""
        nearest = float(self.element)
        toward = (nearest, math.inf, -math.inf, math.nan)[self.rounding]
        return np.array(math.nextafter(nearest, toward))


def rounded(value: Expr, source: DType, dest: DType) -> Apply:
    """`Rounded.pair` in a shader. `dest` is float16, float32 or an integer of at most 32 bits.

    The cost is that of a value which is the same for every element, since drivers hoist it.
    """
    code = f"rounded_pair({dtype_code(source)}, {dtype_code(dest)}, {{0}})"
    return Apply(code, (value,), PAIR, preamble=include("ops/rounding.glsl"))


def float_of(pair: Expr, dtype: DType) -> Apply:
    """The element of such a pair, as a GLSL float."""
    return Apply(f"to_float({dtype_code(dtype)}, {{0}}.x)", (pair,), "float", cost=0)
