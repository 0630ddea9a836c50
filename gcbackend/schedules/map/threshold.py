"""One of two values for each element, by whether it lies in a range."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    DType,
    as_number,
    as_stored,
    bits_of,
    cast_values,
    dtype_code,
    real_values,
    require_arithmetic,
    stored_values,
)
from gcbackend.core.quantization import Quantization
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.terms import Apply, Constant, Expr, Load, include
from gcbackend.schedules.map.pointwise import Part, Pointwise, result_like
from gcbackend.schedules.op import cached


class Rule(NamedTuple):
    """`x > lower`, or `lower <= x <= upper`, and the results when it is true and false."""

    lower: float
    upper: float | None
    true_value: float
    false_value: float

    @classmethod
    def of(cls, lower: Any, upper: Any, true_value: Any, false_value: Any) -> Self:
        rule = cls(
            as_number(lower, "lower"),
            None if upper is None else as_number(upper, "upper"),
            as_number(true_value, "true_value"),
            as_number(false_value, "false_value"),
        )
        if any(math.isnan(bound or 0) for bound in rule[:2]):
            raise ValueError(f"lower and upper must not be NaN, got {lower!r} and {upper!r}")
        if rule.upper is not None and rule.lower > rule.upper:
            raise ValueError(
                f"lower is {lower!r} and upper is {upper!r}, so no value lies between them; "
                "the result for values above lower is given as true_value="
            )
        return rule


class _Threshold(Pointwise):
    def __init__(
        self, x: TensorInfo, rule: Rule, quantization: Quantization | None, part: Part | None = None
    ) -> None:
        require_arithmetic(x)
        super().__init__("threshold", [x], result_like(x, quantization), part)
        self._rule = rule
        self._compared = x.dtype if self.result.quantization is None else FLOAT32
        self._choices = cast_values(np.array(rule[2:], np.float64), self._compared)

    def expr(self, *inputs: Load) -> Expr:
        low, high = _orders(self._rule, self._compared)
        inside, outside = map(bits_of, self._choices)
        rule = Constant.pair(low, high), Constant.pair(inside if low <= high else outside, outside)
        choose = f"choose_by_order({dtype_code(self._compared)}, {{0}}.x, {{1}}, {{2}})"
        if self.result.quantization is None:
            return Apply(
                f"uvec2({choose}, 0u)",
                (inputs[0], *rule),
                self.result.dtype,
                cost=3,
                preamble=include("ops/threshold.glsl"),
            )
        real = real_of(inputs[0], self.inputs[0], self.result.shape)
        bits = Apply("uvec2(floatBitsToUint({0}), 0u)", (real,), FLOAT32, cost=0)
        return stored(
            Apply(
                f"uintBitsToFloat({choose})",
                (bits, *rule),
                "float",
                5,
                preamble=include("ops/threshold.glsl"),
            ),
            self.result,
        )

    def compute(self, *inputs: Array) -> Array:
        info, dtype, (lower, upper, _, _) = self.inputs[0], self._compared, self._rule
        x = inputs[0] if dtype == info.dtype else real_values(inputs[0], info)
        holds = x > _bound(lower, dtype)
        if upper is not None:
            holds = (x >= _bound(lower, dtype)) & (x <= _bound(upper, dtype))
        return stored_values(np.where(holds, *self._choices), self.result)


def _bound(value: float, dtype: DType) -> Array:
    """A bound is rounded to a float dtype, and compared exactly with an integer one."""
    return as_stored(value, dtype if dtype.kind == "f" else np.dtype(np.float64), "a bound")


def _orders(rule: Rule, dtype: DType) -> tuple[int, int]:
    """The first and last `order_of` (see formulas/threshold.glsl) for which the rule holds."""
    bounds = rule.lower, math.inf if rule.upper is None else rule.upper
    if dtype.kind == "f":
        stored = [_bound(bound, dtype) for bound in bounds]
        low, high = (bits_of(np.abs(bound)) * (-1 if bound < 0 else 1) for bound in stored)
        return low + (rule.upper is None), high
    limits = np.iinfo(dtype)
    lower, upper = (min(max(bound, limits.min - 1), limits.max + 1) for bound in bounds)
    low = math.floor(lower) + 1 if rule.upper is None else math.ceil(lower)
    return max(low, limits.min), min(math.floor(upper), limits.max)


threshold = cached(_Threshold)
