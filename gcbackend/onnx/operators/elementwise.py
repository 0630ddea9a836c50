"""The elementwise operators that are more than a public function under another name."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import gcbackend as gcb
from gcbackend.core.arguments import as_choice
from gcbackend.core.numbers import Array, DType
from gcbackend.onnx.operators.order import in_order
from gcbackend.tensors.tensor import Tensor


def cast(x: Tensor, to: DType, saturate: int = 1, round_mode: str = "up") -> Tensor:
    """The last two concern only 8-bit floats."""
    return x if x.dtype == to else in_order(lambda x: x.astype(to), x)


def cast_like(x: Tensor, like: Tensor, saturate: int = 1, round_mode: str = "up") -> Tensor:
    return cast(x, like.dtype)


def chained(function: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    """A function of two operands, for any number of them."""
    return lambda *operands: functools.reduce(function, operands)


def mean(*operands: Tensor) -> Tensor:
    return functools.reduce(gcb.add, operands) / len(operands)


def divide(x: Tensor, y: Tensor) -> Tensor:
    """Integers round towards zero."""
    if x.dtype.kind not in "iu":
        return x / y
    quotient = x // y
    return gcb.where((quotient * y != x) & ((x < 0) != (y < 0)), quotient + 1, quotient)


def mod(x: Tensor, y: Tensor, *, fmod: int = 0) -> Tensor:
    if not fmod:
        return x % y
    return x - divide(x, y) * y if x.dtype.kind in "iu" else gcb.copysign(abs(x) % abs(y), x)


def power(x: Tensor, y: Tensor | Array) -> Tensor:
    """An exponent that is one number stays one, so that a square is a product."""
    if isinstance(y, np.ndarray) and not y.ndim:
        # float32 would round an integer's power.
        exponent = int(y) if x.dtype.kind in "iu" and y >= 0 and y % 1 == 0 else y.item()
        return cast(in_order(lambda x: x**exponent, x), x.dtype)
    return cast(in_order(gcb.pow, x, y if isinstance(y, Tensor) else gcb.asarray(y)), x.dtype)


def bit_shift(x: Tensor, y: Tensor, *, direction: str) -> Tensor:
    return x << y if as_choice(direction, ("LEFT", "RIGHT"), "direction") == "LEFT" else x >> y


def is_infinite(x: Tensor, *, detect_negative: int = 1, detect_positive: int = 1) -> Tensor:
    return gcb.isinf(x) & gcb.where(x < 0, bool(detect_negative), bool(detect_positive))


def clip(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    """The bounds are attributes before opset 11."""
    low, high = (bound.reshape(()) if isinstance(bound, Tensor) else bound for bound in (min, max))
    return in_order(lambda x: gcb.clip(x, low, high), x)


def relu(x: Tensor) -> Tensor:
    return gcb.maximum(x, 0) if x.dtype.kind in "iu" else gcb.relu(x)


def prelu(x: Tensor, slope: Tensor) -> Tensor:
    return gcb.where(x < 0, x * slope, x)


def hard_sigmoid(x: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return gcb.activation(gcb.activation(x, "linear", a=alpha, b=beta), "bounded_relu", a=1)


def gelu(x: Tensor, *, approximate: str = "none") -> Tensor:
    if as_choice(approximate, ("none", "tanh"), "approximate") == "none":
        return gcb.gelu(x)
    # 1 + tanh(u) is twice the sigmoid of 2u, which does not cancel.
    return x * gcb.sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x * x * x))


def activation(name: str) -> Callable[..., Tensor]:
    """ONNX's default for each `alpha` is the same as ours."""
    return lambda x, *, alpha=None: gcb.activation(x, name, a=alpha)


def selu(x: Tensor, *, alpha: float = 1.67326319, gamma: float = 1.05070102) -> Tensor:
    return gamma * gcb.activation(x, "elu", a=alpha)


def dropout(
    x: Tensor,
    ratio: Any = None,
    training_mode: Any = False,
    *,
    seed: int = 0,
    opset: int,
    outputs: int,
) -> list[Tensor]:
    if np.any(training_mode):
        raise ValueError("training mode is not supported")
    return [x] if outputs == 1 else [x, gcb.ones(x.shape, bool if opset > 9 else x.dtype)]
