"""Weighted sums: their passes, and how they round."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import divisor
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    DType,
    cast_values,
    real_values,
    stored_values,
)
from gcbackend.core.regions import BorderSize
from gcbackend.schedules.images import Border
from gcbackend.schedules.stencil.formula import (
    Formula,
    Padded,
    Pass,
    TwoPasses,
    block_rows,
    float_bits,
    reach_of,
    shifts,
)
from gcbackend.schedules.stencil.sums import INT32, WIDE, Sums, Weights, headroom

# One pass over a separable window costs more with each row of it, and beyond this two are faster.
_LARGEST_SINGLE_PASS = 15
# In a block's unrolled code: unsigned terms of 64 bits. A sign doubles one, as do 128 bits.
# NVIDIA's GLES compiler refuses a shader of some 60,000 instructions, and others take very long.
_MOST_WIDE_TERMS = 512
ROUNDINGS = ("nearest", "truncate")


@dataclass(frozen=True, eq=False)
class Weighted(Formula):
    """`sum(weights * neighbourhood) / scale`, where the scale is positive.

    `factors` is the weights down and across, or all of them row by row. If they and the scale are
    ints, integers are summed exactly.
    """

    name: str
    height: int
    width: int
    factors: tuple[Weights, Weights] | tuple[Weights]
    scale: int | float = 1
    rounding: str = "nearest"

    @property
    def reach(self) -> BorderSize:
        return reach_of(self.height, self.width)

    def check_use(self, dest: TensorInfo, border: Border) -> None:
        if dest.quantization and self.rounding == "truncate":
            raise ValueError("rounding is 'truncate', but a quantised result is rounded to nearest")

    def one_pass(self, source: TensorInfo, dest: TensorInfo) -> Pass | None:
        if self._is_split and max(self.height, self.width) > _LARGEST_SINGLE_PASS:
            return None
        sums = self._sums(source, dest)
        # Wide sums are too slow to compute twice, as one pass does for rows that blocks share.
        # Only a wide temporary is slower still.
        is_narrow = sums.bits <= 32 or (sums.bits <= 64 and source.dtype.itemsize == 4)
        if self._is_split and self.height > 3 and not is_narrow:
            return None
        is_bytes = source.dtype == dest.dtype == np.uint8
        return self._pass(sums, sums.dtype == INT32 and is_bytes and self._averages)

    def two_passes(self, source: TensorInfo, dest: TensorInfo, constant: Array) -> TwoPasses | None:
        if not self._is_split:
            return None
        sums = self._sums(source, dest)
        down, across = self._split(sums)
        first = sums._replace(gain=1) if sums.dtype == FLOAT32 else down._sums(source, dest)
        total = (constant.astype(float) if constant.ndim else constant.item()) * down._total
        if first.dtype == WIDE:
            between = np.frombuffer(total.to_bytes(WIDE.itemsize, "little", signed=True), WIDE)
        else:
            between = cast_values(
                total / down.scale if sums.may_overflow else total, first.narrowest
            )
        return TwoPasses(down._pass(first), across._pass(sums), between)

    def evaluate(self, padded: Padded, source: TensorInfo, dest: TensorInfo) -> Array:
        if (sums := self._sums(source, dest)).dtype != FLOAT32:
            return self._evaluate_exactly(padded, sums, dest.dtype)
        real = real_values(padded.values, source) if source.quantization else padded.values
        mean = self._sum(padded._replace(values=real.astype(np.float64))) / self.scale
        if dest.dtype.kind in "iu" and dest.quantization is None:
            mean = np.trunc(mean) if self.rounding == "truncate" else np.floor(mean + 0.5)
        return stored_values(mean, dest)

    def _evaluate_exactly(self, padded: Padded, sums: Sums, dtype: DType) -> Array:
        values = padded.values.astype(np.int64 if sums.bits <= 64 else object)
        total = self._sum(padded._replace(values=values))
        above, below = self._biases
        biased = np.where(total < 0, total + below, total + above)
        bounds = np.iinfo(dtype)
        result: Array = np.clip(biased // self.scale, bounds.min, bounds.max).astype(dtype)
        return result

    def _sum(self, padded: Padded) -> Any:
        if len(self.factors) == 1:
            return _dot(self.factors[0], padded.cells())
        values, image = padded.values, padded.image
        for weights, axis in zip(self.factors, (image.height_axis, image.width_axis), strict=True):
            values = _dot(weights, shifts(values, axis, len(weights)))
        return values

    @property
    def _is_split(self) -> bool:
        return len(self.factors) == 2 and min(self.height, self.width) > 1

    def _split(self, sums: Sums) -> tuple[Self, Self]:
        """The passes down and across. The first divides if its sums might not fit the temporary."""
        down = replace(self, width=1, factors=(self.factors[0], (1,)), scale=1, rounding="nearest")
        across = replace(self, height=1, factors=((1,), self.factors[-1]))
        if not sums.may_overflow:
            return down, across
        share = down._total if self._is_mean else headroom(down.factors)
        return replace(down, scale=share), replace(across, scale=self.scale / share)

    @property
    def _is_mean(self) -> bool:
        """Whether results lie between the elements, but for the weights' rounding to float32."""
        is_whole = math.isclose(self._total, self.scale, rel_tol=2**-23)
        return is_whole and min(map(min, self.factors)) >= 0

    @property
    def _total(self) -> Any:
        return math.prod(map(sum, self.factors))

    @property
    def _averages(self) -> bool:
        """Whether sums of bytes fit 16 bits, and their quotients 8."""
        return min(map(min, self.factors)) >= 0 and 0 < self._total <= self.scale <= 256

    @property
    def _biases(self) -> tuple[int, int]:
        """What makes a floor division round a sum that is not negative, and one that is."""
        scale = int(self.scale)
        return (0, scale - 1) if self.rounding == "truncate" else (scale // 2, scale // 2)

    def _sums(self, source: TensorInfo, dest: TensorInfo) -> Sums:
        return Sums.of(self.factors, self.scale, source, dest)

    def _pass(self, sums: Sums, can_pair: bool = False) -> Pass:
        weights = [weight for factor in self.factors for weight in factor]
        weighted, separable = any(weight != 1 for weight in weights), len(self.factors) == 2
        if sums.dtype == FLOAT32:
            room = headroom(self.factors)
            constants = 1 / self.scale, sums.gain, 1 / room, room, self._is_mean, 0, 0, 0
            words = list(map(float_bits, (*constants, *weights)))
        else:
            scale, (above, below) = int(self.scale), self._biases
            division = *divisor(scale), *_words(scale)
            words = [*_words(above), *_words(below), *division, *map(int, weights)]
        defines = sums.defines(self.scale) | {
            "SEPARABLE": separable,
            "WEIGHTED": weighted,
            "ANY_ORDER": not weighted and sums.dtype != FLOAT32,
            "DIVIDES": not math.isclose(self.scale, 1),
            "TRUNCATE": self.rounding == "truncate",
            "CAN_PAIR": can_pair,
            "DIVISOR": int(self.scale) if can_pair else 0,
        }
        rows, taps = block_rows(self.height, self.width, separable), len(weights)
        if sums.may_overflow:
            # A sum that is taken again shares nothing with its neighbours.
            taps = max(taps, self.height * self.width)
        step = Pass("weighted.comp", self.reach, defines, *rows, taps, tuple(words))
        return self._in_wide_sums(step, sums) if sums.dtype == WIDE else step

    def _in_wide_sums(self, step: Pass, sums: Sums) -> Pass:
        """Each term is a lot of code, so blocks are smaller."""
        is_long = sums.bits <= 64
        step = step._replace(
            held_rows=min(step.held_rows, 4) if is_long else 0,
            streamed_rows=min(step.streamed_rows, 4) if is_long else 1,
            taps=2 * step.taps + 8,
        )
        if step.defines["SEPARABLE"] and step.defines["ANY_ORDER"]:
            return step
        terms = _MOST_WIDE_TERMS // (1 if is_long else 2) // (1 if sums.never_negative else 2)
        # A separable block sums about twice as many rows across as it writes.
        each = self.height + 2 * self.width if self._is_split else self.height * self.width
        return step._replace(most_held=terms // each, most_streamed=terms // self.width)


def _words(value: int) -> tuple[int, int]:
    return value & 0xFFFFFFFF, value >> 32


def _dot(weights: Weights, arrays: Iterable[Array]) -> Any:
    return sum(weight * array for weight, array in zip(weights, arrays, strict=True))
