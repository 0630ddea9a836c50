"""The activations. Each is a row here, and a function in shaders/ops/activations.glsl."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_choice
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    real_values,
    require_arithmetic,
    stored_values,
)
from gcbackend.core.quantization import Quantization
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.rounding import Rounded, float_of
from gcbackend.expr.terms import Apply, Expr, Load, include
from gcbackend.ops.elementwise import as_arguments, dtype_of, evaluate
from gcbackend.ops.examples import GREY, REAL, example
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
    result_like,
)
from gcbackend.schedules.op import cached
from gcbackend.tensors.calls import quantization_of
from gcbackend.tensors.tensor import Tensor


class _Curve(NamedTuple):
    function: Callable[..., Array]
    # Of `a` and then `b`, as far as the formula has them.
    defaults: tuple[float, ...] = ()
    # Roughly its instructions.
    cost: int = 4


def _gelu(x: Array) -> Array:
    tails = np.fromiter(map(math.erfc, np.ravel(np.abs(x) / math.sqrt(2))), float, x.size) / 2
    return np.asarray(np.maximum(x, 0) - np.minimum(np.abs(x), 40) * tails.reshape(x.shape))


ACTIVATIONS = {
    "logistic": _Curve(lambda x: 1 / (1 + np.exp(-x)), cost=20),
    "tanh": _Curve(lambda x, a, b: a * np.tanh(b * x), (1.0, 1.0), cost=20),
    "relu": _Curve(lambda x: np.maximum(x, 0)),
    "bounded_relu": _Curve(lambda x, a: np.minimum(a, np.maximum(x, 0)), (6.0,)),
    "lu_bounded_relu": _Curve(lambda x, a, b: np.minimum(a, np.maximum(x, b)), (6.0, 0.0)),
    "leaky_relu": _Curve(lambda x, a: np.where(x > 0, x, a * x), (0.01,)),
    "soft_relu": _Curve(lambda x: np.logaddexp(0, x), cost=20),
    "elu": _Curve(lambda x, a: np.where(x > 0, x, a * np.expm1(x)), (1.0,), cost=20),
    "abs": _Curve(np.abs),
    "square": _Curve(np.square),
    "sqrt": _Curve(np.sqrt),
    "linear": _Curve(lambda x, a, b: a * x + b, (1.0, 0.0)),
    "identity": _Curve(lambda x: x),
    "hard_swish": _Curve(lambda x: np.maximum(x, -3) * np.clip(x + 3, 0, 6) / 6),
    "swish": _Curve(lambda x, a: x / (1 + np.exp(-a * x)), (1.0,), cost=20),
    "gelu": _Curve(_gelu, cost=20),
}


def activation(
    x: ArrayLike,
    name: str,
    *,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Apply an activation to a float or quantised tensor.

    The names, with their default constants: `abs`, `bounded_relu` (a=6), `elu` (a=1), `gelu`,
    `hard_swish`, `identity`, `leaky_relu` (a=0.01), `linear` (a=1, b=0), `logistic`,
    `lu_bounded_relu` (upper a=6, lower b=0), `relu`, `soft_relu`, `sqrt`, `square`, `swish` (a=1)
    and `tanh` (a=1, b=1). A constant is a number, or an array or a tensor that holds one. One
    that the formula lacks is ignored.
    """
    return _activate("activation", x, name, activation_options(name, a, b), out)


def relu(x: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """`max(x, 0)`, for a float or quantised tensor."""
    return _activate("relu", x, "relu", [], out)


def sigmoid(x: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """`1 / (1 + exp(-x))`, for a float or quantised tensor."""
    return _activate("sigmoid", x, "logistic", [], out)


def tanh(x: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic tangent. Integers give float32, and a quantised tensor stays so."""
    (argument,) = as_arguments((x,), out)
    if not isinstance(argument, Tensor) or dtype_of(argument).kind in "biu":
        # This makes a tensor of floats, as the standard's other functions would.
        argument = evaluate("multiply", argument, 1.0, out=out)
    return _activate("tanh", argument, "tanh", ACTIVATIONS["tanh"].defaults, out)


def gelu(x: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """`x * (1 + erf(x / sqrt(2))) / 2`, for a float or quantised tensor."""
    return _activate("gelu", x, "gelu", [], out)


def _activate(
    name: str, x: Any, curve: str, options: Sequence[OptionValue], out: Tensor | None
) -> Tensor:
    x = as_tensor_beside(x, options, out)
    op = activation_op(name, x.info, curve, holders_of(options), quantization_of(out))
    return apply_with_options(op, x, options, out)


def activation_options(name: Any, a: Any = None, b: Any = None) -> list[OptionValue]:
    """The constants that the formula has, checked as far as the host knows them."""
    defaults = ACTIVATIONS[as_choice(name, ACTIVATIONS, "the activation's name")].defaults
    given = None if a is None else as_option(a, "a"), None if b is None else as_option(b, "b")
    options = [usual if own is None else own for usual, own in zip(defaults, given, strict=False)]
    if name in ("bounded_relu", "lu_bounded_relu") and not any(
        isinstance(v, Tensor) for v in options
    ):
        a, floor, *_ = *options, 0
        if a < floor:
            raise ValueError(f"a is {name}'s upper bound, but {a} is below its lower one, {floor}")
    return options


class _Activation(Pointwise):
    def __init__(
        self,
        name: str,
        x: TensorInfo,
        curve: str,
        holders: Holders,
        quantization: Quantization | None,
        window: OutputWindow | None = None,
    ) -> None:
        require_arithmetic(x)
        if x.dtype.kind != "f" and x.quantization is None:
            raise TypeError(
                f"x has dtype {x.dtype}, but {name} takes float16, float32 or a quantised tensor: "
                "use cast(x, 'float32')"
            )
        self._x, self._curve = x, curve
        options = [Option(FLOAT32, held_as) for held_as in holders]
        super().__init__(name, [x], result_like(x, quantization), options, window)

    def expr(self, x: Load, *constants: Expr) -> Expr:
        arguments = (
            real_of(x, self._x, self.result.shape),
            *(float_of(c, FLOAT32) for c in constants),
        )
        places = ", ".join(f"{{{place}}}" for place in range(len(arguments)))
        code = f"mix(activate_{self._curve}({places}), {{0}}, is_nan({{0}}))"
        cost = ACTIVATIONS[self._curve].cost
        y = Apply(code, arguments, "float", cost, preamble=include("ops/activations.glsl"))
        return stored(y, self.result)

    def compute(self, x: Array, *constants: Rounded) -> Array:
        real = real_values(x, self._x).astype(np.float64)
        exact = ACTIVATIONS[self._curve].function(real, *(float(c.element) for c in constants))
        return stored_values(exact, self.result)


activation_op = cached(_Activation)

EXAMPLES = [
    *(example(activation, name, "float32", GREY, name=name) for name in ACTIVATIONS),
    *(example(function, "", REAL, GREY) for function in (relu, sigmoid, tanh, gelu)),
]
