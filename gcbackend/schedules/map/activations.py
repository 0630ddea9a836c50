"""The activations. Each is an entry here and a function in formulas/activations.glsl."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from gcbackend.core.arguments import as_choice
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    as_number,
    as_stored,
    bits_of,
    real_values,
    require_arithmetic,
    stored_values,
)
from gcbackend.core.quantization import Quantization
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.terms import Apply, Constant, Expr, Load, include
from gcbackend.schedules.map.pointwise import Part, Pointwise, result_like
from gcbackend.schedules.op import cached


class _Entry(NamedTuple):
    function: Callable[[Array, float, float], Array]
    a: float = 0.0
    b: float = 0.0
    # Roughly its instructions.
    cost: int = 4


def _gelu(x: Array) -> Array:
    tails = np.fromiter(map(math.erfc, np.ravel(np.abs(x) / math.sqrt(2))), float, x.size) / 2
    return np.asarray(np.maximum(x, 0) - np.minimum(np.abs(x), 40) * tails.reshape(x.shape))


ACTIVATIONS = {
    "logistic": _Entry(lambda x, a, b: 1 / (1 + np.exp(-x)), cost=20),
    "tanh": _Entry(lambda x, a, b: a * np.tanh(b * x), a=1.0, b=1.0, cost=20),
    "relu": _Entry(lambda x, a, b: np.maximum(x, 0)),
    "bounded_relu": _Entry(lambda x, a, b: np.minimum(a, np.maximum(x, 0)), a=6.0),
    "lu_bounded_relu": _Entry(lambda x, a, b: np.minimum(a, np.maximum(x, b)), a=6.0),
    "leaky_relu": _Entry(lambda x, a, b: np.where(x > 0, x, a * x), a=0.01),
    "soft_relu": _Entry(lambda x, a, b: np.logaddexp(0, x), cost=20),
    "elu": _Entry(lambda x, a, b: np.where(x > 0, x, a * np.expm1(x)), a=1.0, cost=20),
    "abs": _Entry(lambda x, a, b: np.abs(x)),
    "square": _Entry(lambda x, a, b: x * x),
    "sqrt": _Entry(lambda x, a, b: np.sqrt(x)),
    "linear": _Entry(lambda x, a, b: a * x + b, a=1.0),
    "identity": _Entry(lambda x, a, b: x),
    "hard_swish": _Entry(lambda x, a, b: np.maximum(x, -3) * np.clip(x + 3, 0, 6) / 6),
    "swish": _Entry(lambda x, a, b: x / (1 + np.exp(-a * x)), a=1.0, cost=20),
    "gelu": _Entry(lambda x, a, b: _gelu(x), cost=20),
}


class Curve(NamedTuple):
    """An activation with its constants chosen."""

    name: str
    a: float = 0.0
    b: float = 0.0

    @classmethod
    def of(cls, name: Any, a: Any = None, b: Any = None) -> Self:
        entry = ACTIVATIONS[as_choice(name, ACTIVATIONS, "the activation's name")]
        a = entry.a if a is None else as_number(a, "a")
        b = entry.b if b is None else as_number(b, "b")
        floor = {"bounded_relu": 0, "lu_bounded_relu": b}.get(name, -math.inf)
        if a < floor:
            raise ValueError(f"a is {name}'s upper bound, but {a} is below its lower one, {floor}")
        return cls(name, a, b)


class Activation(Pointwise):
    """A curve applied to x's real values, stored as `result` stores them."""

    def __init__(
        self,
        name: str,
        x: TensorInfo,
        result: TensorInfo,
        curve: Curve,
        part: Part | None = None,
    ) -> None:
        super().__init__(name, [x], result, part)
        self._curve = curve.name
        self._constants = as_stored(curve.a, FLOAT32, "a"), as_stored(curve.b, FLOAT32, "b")

    def expr(self, *inputs: Load) -> Expr:
        x = real_of(inputs[0], self.inputs[0], self.result.shape)
        curve = f"activate_{self._curve}({{0}}, uintBitsToFloat({{1}}.x), uintBitsToFloat({{1}}.y))"
        arguments = x, Constant.pair(*map(bits_of, self._constants))
        cost = ACTIVATIONS[self._curve].cost
        y = Apply(
            f"mix({curve}, {{0}}, is_nan({{0}}))",
            arguments,
            "float",
            cost,
            preamble=include("ops/activations.glsl"),
        )
        return stored(y, self.result)

    def compute(self, *inputs: Array) -> Array:
        real = real_values(inputs[0], self.inputs[0]).astype(np.float64)
        exact = ACTIVATIONS[self._curve].function(real, *map(float, self._constants))
        return stored_values(exact, self.result)


@cached
def activation(
    name: str,
    x: TensorInfo,
    curve: Curve,
    quantization: Quantization | None,
    part: Part | None = None,
) -> Activation:
    require_arithmetic(x)
    if x.dtype.kind != "f" and x.quantization is None:
        raise TypeError(
            f"x has dtype {x.dtype}, but {name} takes float16, float32 or a quantised tensor: "
            "use cast(x, 'float32')"
        )
    return Activation(name, x, result_like(x, quantization), curve, part)
