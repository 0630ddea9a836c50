"""The formula of the weighted filters: how wide its sums are, and how they round."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import ceil_div, divisor
from gcbackend.core.numbers import FLOAT32, Array, DType, dtype_code, real_values, stored_values
from gcbackend.core.tuning.stencil import BlockRows, StencilTuning
from gcbackend.schedules.stencil.formula import (
    BoxFormula,
    DepthFirst,
    Padded,
    StencilPass,
    TwoPasses,
    Way,
)

INT32 = np.dtype(np.int32)
# The 128-bit integers of int128.glsl.
WIDE = np.dtype("V16")
# In a block's unrolled code: unsigned terms of 64 bits. A sign doubles one, as do 128 bits.
# NVIDIA's GLES compiler refuses a shader of some 60,000 instructions, and others take very long.
_MOST_WIDE_TERMS = 512
# What a block may read when it sums its results again, since some drivers end longer loops.
_MOST_TAPS_AGAIN = 1 << 14
ROUNDINGS = ("nearest", "truncate")

Weights = tuple[int, ...] | tuple[float, ...]


class Sums(NamedTuple):
    """The arithmetic of a weighted sum. Each kind has a file in shaders/ops/sums."""

    # The total of the weights.
    gain: float
    never_negative: bool
    # Of a signed integer that holds any partial sum and its bias; 0 for sums in float32.
    bits: int = 0
    # Whether a partial sum in float32 can be too large for it.
    may_overflow: bool = False
    # Whether sums in float32 end as integers, which no choice of strategy may change.
    to_integers: bool = False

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
            never_negative = never_negative and most < 1 << 64
            return cls(gain, never_negative, 0, may_overflow, to_integers=dest.dtype.kind != "f")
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

    def so_far(self, passes: Sequence["WeightedSum"], source: TensorInfo, dest: TensorInfo) -> Self:
        """What the first of several passes leave in a temporary."""
        if self.dtype == FLOAT32:
            return self._replace(gain=1)
        return self.of([each.factors[0] for each in passes], 1, source, dest)

    def defines(self, scale: float) -> dict[str, int]:
        is_long = 32 < self.bits <= 64
        is_shift = is_long and scale <= 1 << 32 and int(scale).bit_count() == 1
        return ({"HUGE_DIVISOR": True} if self.bits and scale >= 1 << 64 else {}) | {
            "SUM": dtype_code(self.dtype) if self.dtype != WIDE else 0,
            "NEVER_NEGATIVE": self.never_negative,
            "MAY_OVERFLOW": self.may_overflow,
            "TO_INTEGERS": self.to_integers,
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


@dataclass(frozen=True, eq=False)
class WeightedSum(BoxFormula):
    """`sum(weights * neighbourhood) / scale`, where the scale is positive.

    `factors` is the weights along any depth, down and across; or all of them row by row. If they
    and the scale are ints, integers are summed exactly.
    """

    name: str
    factors: tuple[Weights, ...]
    scale: int | float = 1
    rounding: str = "nearest"
    takes_volumes: bool = False

    def check(self, dest: TensorInfo) -> None:
        if dest.quantization and self.rounding == "truncate":
            raise ValueError("rounding is 'truncate', but a quantised result is rounded to nearest")

    def passes(self, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning) -> Iterator[Way]:
        sums = self._sums(source, dest)
        if self.depth == 1:
            yield from self._in_slices(sums, (), source, dest, tuning)
        elif self.height * self.width == 1:
            down = replace(self, depth=1, height=self.depth, factors=(self.factors[0], (1,)))
            yield DepthFirst(down._pass(sums, tuning), (), dest.dtype)
        else:
            first, rest = self._split(sums)
            so_far = sums.so_far([first], source, dest)
            ways = list(rest._in_slices(sums, [first], source, dest, tuning))
            yield DepthFirst(first._pass(so_far, tuning), ways, so_far.narrowest)

    def _in_slices(
        self,
        sums: Sums,
        earlier: Sequence["WeightedSum"],
        source: TensorInfo,
        dest: TensorInfo,
        tuning: StencilTuning,
    ) -> Iterator[StencilPass | TwoPasses]:
        """The ways to finish the `sums` that `earlier` passes have begun."""
        # Wide sums are too slow to compute twice, as one pass does for rows that blocks share.
        # Only a wide temporary is slower still.
        is_narrow = sums.bits <= 32 or (sums.bits <= 64 and source.dtype.itemsize == 4)
        is_small = max(self.height, self.width) <= tuning.largest_one_pass_sum
        is_small = is_small and (is_narrow or self.height <= tuning.tallest_one_pass_wide_sum)
        is_bytes = source.dtype == dest.dtype == np.uint8 and not earlier
        can_pair = sums.dtype == INT32 and is_bytes and self._averages
        whole = _after(earlier, self._pass(sums, tuning, can_pair), sums)
        # Blocks sum across first, unlike tiles and two passes. Which of them fit depends on the
        # GPU, and an integer result must not.
        is_untiled = max(self.height, self.width) <= tuning.largest_untiled_side
        if not self._is_split or (sums.to_integers and is_untiled):
            yield whole
            return
        down, across = self._split(sums)
        so_far = sums.so_far([*earlier, down], source, dest)
        first = _after(earlier, down._pass(so_far, tuning), sums)
        second = _after([*earlier, down], across._pass(sums, tuning), sums)
        if sums.to_integers and sums.may_overflow:
            # Tiles would round otherwise, since they do not divide between the axes.
            yield TwoPasses(first, second, so_far.narrowest)
            return
        if sums.to_integers:
            # So that tiles sum a constant border as two passes do. The gain is the last word.
            defines = {**whole.defines, "SIDE_GAIN": len(whole.words)}
            whole = whole._replace(defines=defines, words=whole.words + second.words[-1:])
        keeps_dtype = source.dtype == dest.dtype and not earlier
        yield from self._in_tiles(whole, sums, dest.dtype if keeps_dtype else None)
        if is_small and not sums.to_integers:
            yield whole
        yield TwoPasses(first, second, so_far.narrowest)

    def _in_tiles(self, run: StencilPass, sums: Sums, dtype: DType | None) -> Iterator[StencilPass]:
        """A separable pass for tiles, if they can take it. `dtype` is both its ends', if one is."""
        down, across = self.factors
        is_mirrored, is_same = down == down[::-1] and across == across[::-1], down == across
        defines = {**run.defines, "MIRRORED": is_mirrored, "SAME_ACROSS": is_same}
        if dtype is not None and self._is_mean and self.rounding == "nearest":
            defines |= self._mean_defines(sums, dtype)
        if sums.dtype == WIDE and "EXACT_MEAN" not in defines:
            return
        lengths = [self.height] if is_same else [self.height, self.width]
        held = run.defines["WEIGHTED"] * sum(ceil_div(n, 1 + is_mirrored) for n in lengths)
        if sums.may_overflow:
            # Twice what a pass along one axis may read, since that loads its rows in a loop too.
            run = run._replace(most_tiled=2 * _MOST_TAPS_AGAIN // run.taps)
        rounds = sums.dtype == FLOAT32
        yield run._replace(defines=defines, is_tiled=True, held_words=held, rounds=rounds)

    def _mean_defines(self, sums: Sums, dtype: DType) -> dict[str, int]:
        """The shortcuts of a mean that is rounded to nearest."""
        if sums.dtype == FLOAT32:
            return {"MEAN_OF_BYTES": True} if dtype == np.uint8 else {}
        # In means.glsl, a sum of up to 16 bits an element and a remainder as large fit an int.
        if self._total != self.scale or self.scale > 1 << (30 - min(8 * dtype.itemsize, 16)):
            return {}
        scale = int(self.scale)
        return {
            "EXACT_MEAN": True,
            "DIVISOR_SHIFT": scale.bit_length() - 1 if scale.bit_count() == 1 else 0,
            "CAN_PAIR": dtype == np.uint8 and sum(self.factors[0]) <= 256,
        }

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
        values, axes = padded.values, padded.image.spatial_axes
        for weights, axis in zip(((1,), *self.factors)[-len(axes) :], axes, strict=True):
            values = _dot(weights, padded.shifts(values, axis))
        return values

    @property
    def _is_split(self) -> bool:
        return len(self.factors) == 2 and min(self.height, self.width) > 1

    def _split(self, sums: Sums) -> tuple["WeightedSum", "WeightedSum"]:
        """The first axis as a pass down, and the rest.

        The first divides if its sums might not fit the temporary.
        """
        weights, *others = self.factors
        down = WeightedSum(1, len(weights), 1, self.name, (weights, (1,)))
        factors = ((1,), *others)[-2:]
        rest = replace(self, depth=1, height=len(factors[0]), factors=factors)
        if not sums.may_overflow:
            return down, rest
        share = down._total if self._is_mean else headroom(down.factors)
        return replace(down, scale=share), replace(rest, scale=self.scale / share)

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

    def _pass(self, sums: Sums, tuning: StencilTuning, can_pair: bool = False) -> StencilPass:
        weights = [weight for factor in self.factors for weight in factor]
        weighted, separable = any(weight != 1 for weight in weights), len(self.factors) == 2
        if sums.dtype == FLOAT32:
            room = headroom(self.factors)
            constants = 1 / self.scale, sums.gain, 1 / room, room, self._is_mean, 0, 0, 0
            words = list(map(_float_bits, (*constants, *weights)))
        else:
            scale, (above, below) = int(self.scale), self._biases
            words = [*_words(above), *_words(below), *divisor(scale), *_words(scale)]
            if scale >= 1 << 64:
                words += [word for x in (above, below, 0, scale) for word in _words(x >> 64)]
            words += map(int, weights)
        defines = sums.defines(self.scale) | {
            "SEPARABLE": separable,
            "WEIGHTED": weighted,
            "ANY_ORDER": not weighted and sums.dtype != FLOAT32,
            "DIVIDES": not math.isclose(self.scale, 1),
            "TRUNCATE": self.rounding == "truncate",
            "CAN_PAIR": can_pair,
            "DIVISOR": int(self.scale) if can_pair else 0,
        }
        rows, taps = tuning.reduction_rows(self.height, self.width, separable), len(weights)
        if sums.may_overflow:
            # A sum that is taken again shares nothing with its neighbours.
            taps = max(taps, self.height * self.width)
        run = StencilPass("ops/weighted_sum.comp", self.halo, defines, rows, taps, tuple(words))
        if sums.may_overflow and min(self.height, self.width) == 1:
            run = run._replace(most_streamed=_MOST_TAPS_AGAIN // taps)
        return self._in_wide_sums(run, sums, tuning) if sums.dtype == WIDE else run

    def _in_wide_sums(self, run: StencilPass, sums: Sums, tuning: StencilTuning) -> StencilPass:
        """Each term is a lot of code, so blocks are smaller."""
        is_long = sums.bits <= 64
        rows = BlockRows(*(min(count, tuning.long_sum_rows) for count in run.rows))
        run = run._replace(rows=rows if is_long else BlockRows(0, 1), taps=2 * run.taps + 8)
        run = run._replace(total_words=2 if is_long else 4)
        if run.defines["SEPARABLE"] and run.defines["ANY_ORDER"]:
            return run
        terms = _MOST_WIDE_TERMS // (1 if is_long else 2) // (1 if sums.never_negative else 2)
        # A separable block sums about twice as many rows across as it writes.
        each = self.height + 2 * self.width if self._is_split else self.height * self.width
        return run._replace(most_held=terms // each, most_streamed=terms // self.width)


def _after(earlier: Sequence[WeightedSum], run: StencilPass, sums: Sums) -> StencilPass:
    """With what earlier passes make of a constant border, for the shader's `after_first_pass`."""
    if not earlier:
        return run
    gain, scale = math.prod(x._total for x in earlier), math.prod(x.scale for x in earlier)
    words = (_float_bits(gain / scale),) if sums.dtype == FLOAT32 else _words(gain)
    return run._replace(defines={**run.defines, "SUMS_CONSTANT": True}, words=run.words + words)


def _float_bits(value: float) -> int:
    with np.errstate(over="ignore"):
        return int(np.array(value, np.float32).view(np.uint32))


def _words(value: int) -> tuple[int, int]:
    return value & 0xFFFFFFFF, value >> 32 & 0xFFFFFFFF


def _dot(weights: Weights, arrays: Iterable[Array]) -> Any:
    return sum(weight * array for weight, array in zip(weights, arrays, strict=True))
