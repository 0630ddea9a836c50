"""One of two values for each element, by whether it lies in a range."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    dtype_code,
    real_values,
    require_arithmetic,
    stored_values,
)
from gcbackend.core.quantization import Quantization
from gcbackend.expr.quantization import stored
from gcbackend.expr.rounding import Rounded, float_of
from gcbackend.expr.terms import Apply, Expr, Load, include
from gcbackend.ops.examples import GREY, USUAL, example
from gcbackend.ops.pointwise import (
    Holders,
    OptionValue,
    apply_with_options,
    as_option,
    as_tensor_beside,
    holders_of,
)
from gcbackend.schedules.map.pointwise import (
    Option,
    OutputWindow,
    Pointwise,
    as_float32,
    result_like,
)
from gcbackend.schedules.op import cached
from gcbackend.tensors.calls import quantization_of
from gcbackend.tensors.tensor import Tensor


def threshold(
    x: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike | None = None,
    *,
    true_value: ArrayLike = 255,
    false_value: ArrayLike = 0,
    out: Tensor | None = None,
) -> Tensor:
    """`true_value` where `x > lower`, or where `lower <= x <= upper`; elsewhere `false_value`.

    Each of the four is a number, or an array or a tensor that holds one. The result has x's dtype,
    and the two values saturate to it. With a quantised x, all four are real values.
    """
    options = threshold_options(lower, upper, true_value, false_value)
    x = as_tensor_beside(x, options, out)
    op = threshold_op(x.info, upper is None, holders_of(options), quantization_of(out))
    return apply_with_options(op, x, options, out)


def threshold_options(lower: Any, upper: Any, yes: Any, no: Any) -> list[OptionValue]:
    """The four numbers, checked as far as the host knows them."""
    low = as_option(lower, "lower")
    high = math.inf if upper is None else as_option(upper, "upper")
    known = [bound for bound in (low, high) if not isinstance(bound, Tensor)]
    if any(map(math.isnan, known)):
        raise ValueError(f"lower and upper must not be NaN, got {lower!r} and {upper!r}")
    if known != sorted(known):
        raise ValueError(
            f"lower is {lower!r} and upper is {upper!r}, so no value lies between them; "
            "the result for values above lower is given as true_value="
        )
    return [low, high, as_option(yes, "true_value"), as_option(no, "false_value")]


class _Threshold(Pointwise):
    """If it `is_strict`, an element that equals the lower bound is outside the range."""

    def __init__(
        self,
        x: TensorInfo,
        is_strict: bool,
        holders: Holders,
        quantization: Quantization | None,
        window: OutputWindow | None = None,
    ) -> None:
        require_arithmetic(x)
        result = result_like(x, quantization)
        self._x, self._is_strict = x, is_strict
        # That in which elements are compared and chosen.
        self._dtype = FLOAT32 if result.quantization else x.dtype
        options = [Option(self._dtype, held_as) for held_as in holders]
        super().__init__("threshold", [x], result, options, window)

    def expr(self, x: Load, lower: Expr, upper: Expr, yes: Expr, no: Expr) -> Expr:
        is_real = self.result.quantization is not None
        fixed = f"{dtype_code(self._dtype)}, {self._is_strict}".lower()
        chosen = Apply(
            f"uvec2(thresholded({fixed}, {{0}}.x, {{1}}, {{2}}, {{3}}.x, {{4}}.x), 0u)",
            (as_float32(x, self._x) if is_real else x, lower, upper, yes, no),
            self._dtype,
            cost=3,
            preamble=include("ops/threshold.glsl"),
        )
        return stored(float_of(chosen, FLOAT32), self.result) if is_real else chosen

    def compute(self, x: Array, lower: Rounded, upper: Rounded, yes: Rounded, no: Rounded) -> Array:
        x = real_values(x, self._x) if self.result.quantization else x
        low, high = (
            each.element if x.dtype.kind == "f" else each.stand_in for each in (lower, upper)
        )
        holds = (x > low if self._is_strict else x >= low) & (x <= high)
        return stored_values(np.where(holds, yes.element, no.element), self.result)


threshold_op = cached(_Threshold)

EXAMPLES = [example(threshold, "", USUAL, GREY, lower=100)]
