"""How wide the arithmetic of a weighted sum must be. Each kind has a file in `stencils/sums`."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import FLOAT32, DType, dtype_code

INT32 = np.dtype(np.int32)
# The 128-bit integers of wide.glsl.
WIDE = np.dtype("V16")

Weights = tuple[int, ...] | tuple[float, ...]


class Sums(NamedTuple):
    # The total of the weights.
    gain: float
    never_negative: bool
    # Of a signed integer that holds any partial sum and its bias; 0 for sums in float32.
    bits: int = 0
    # Whether a partial sum in float32 can be too large for it.
    may_overflow: bool = False

    @classmethod
    def of(
        cls, factors: Sequence[Weights], scale: float, source: TensorInfo, dest: TensorInfo
    ) -> Self:
        gain: Any = math.prod(map(sum, factors))
        plain = all(x.dtype.kind in "iu" and x.quantization is None for x in (source, dest))
        never_negative = plain and source.dtype.kind == "u" and min(map(min, factors)) >= 0
        most = growth(factors)
        if not (plain and isinstance(gain * scale, int)):
            bounds = np.finfo(source.dtype) if source.dtype.kind == "f" else np.iinfo(source.dtype)
            may_overflow = source.quantization is None and most * float(bounds.max) >= 2.0**126
            # An overflow could give NaN.
            return cls(gain, never_negative and most < 1 << 64, may_overflow=may_overflow)
        most *= max(-np.iinfo(source.dtype).min, np.iinfo(source.dtype).max)
        return cls(gain, never_negative, (most + scale - 1).bit_length() + 1)

    @property
    def dtype(self) -> DType:
        return FLOAT32 if not self.bits else INT32 if self.bits <= 32 else WIDE

    @property
    def narrowest(self) -> DType:
        """The dtype that holds these sums in the least memory."""
        is_short = 0 < self.bits - self.never_negative <= 16
        return np.dtype("u2" if self.never_negative else "i2") if is_short else self.dtype

    def defines(self, scale: float) -> dict[str, int]:
        is_long = 32 < self.bits <= 64
        is_shift = is_long and scale <= 1 << 32 and int(scale).bit_count() == 1
        return {
            "SUM": dtype_code(self.dtype) if self.dtype != WIDE else 0,
            "NEVER_NEGATIVE": self.never_negative,
            "MAY_OVERFLOW": self.may_overflow,
            "FITS_64_BITS": is_long,
            "DIVISOR_SHIFT": int(scale).bit_length() - 1 if is_shift else 0,
            "SHORT_DIVISION": is_long and scale <= 1 << 15,
        }


def growth(factors: Sequence[Weights]) -> Any:
    """How many times the largest element a partial sum can be."""
    return math.prod(max(1, sum(map(abs, weights))) for weights in factors)


def headroom(factors: Sequence[Weights]) -> float:
    """A power of two: no partial sum of elements divided by it overflows float32."""
    return 2.0 ** (math.frexp(growth(factors))[1] + 1)
