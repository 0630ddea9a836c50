"""The normalisation layers of networks, with ONNX's values."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_array, as_axis, as_integer
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import FLOAT32, as_number, cast_values
from gcbackend.ops.examples import example
from gcbackend.ops.norm_ops import BatchNorm, LayerNorm, LocalResponseNorm
from gcbackend.ops.pointwise import as_tensor_beside
from gcbackend.schedules.images import Image, result_layout
from gcbackend.tensors.calls import apply, as_computable
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.values import as_input


def batch_norm(
    x: Any,
    mean: ArrayLike,
    variance: ArrayLike,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    eps: float = 1e-5,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`(x - mean) / sqrt(variance + eps) * weight + bias`, with a value of each for each channel.

    x is float32 or float16. With no layout and under three axes, its channels are the last axis.
    """
    x, values = _as_operands(x, out, mean=mean, variance=variance, weight=weight, bias=bias)
    if "mean" not in values or "variance" not in values:
        raise TypeError("batch_norm needs a mean and a variance, but got None")
    axis, result = _channels(x.info, layout)
    shape = (1,) if axis is None else (x.shape[axis], *[1] * (x.ndim - axis - 1))
    for name, value in values.items():
        if value.shape != shape[:1]:
            raise ValueError(
                f"{name} has shape {value.shape}, but needs one value for each of x's "
                f"{shape[0]} channels"
            )
    op = BatchNorm(x.info, result, _described(values), axis, _as_eps(eps))
    return apply(op, x, *values.values(), out=out)


def layer_norm(
    x: Any,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    axis: int = -1,
    eps: float = 1e-5,
    out: Tensor | None = None,
) -> Tensor:
    """`batch_norm`'s formula, with x's own mean and variance over every axis from `axis` on.

    x is float32 or float16. `weight` and `bias` broadcast to its shape.
    """
    x, values = _as_operands(x, out, weight=weight, bias=bias)
    op = LayerNorm(x.info, _described(values), as_axis(axis, x.ndim), _as_eps(eps))
    return apply(op, x, *values.values(), out=out)


def local_response_norm(
    x: Any,
    size: int,
    *,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`x / (k + alpha / size * s) ** beta`, where s sums the squares of `size` channels around x.

    x is float32 or float16. An even size takes one more channel after x than before it, as in ONNX.
    """
    x, _ = _as_operands(x, out)
    if (size := as_integer(size, "size")) < 1:
        raise ValueError(f"size must be at least 1, got {size}")
    axis, result = _channels(x.info, layout)
    if axis is None:
        raise ValueError(f"x has no channel axis: its shape is {x.shape}, as {result.layout}")
    numbers = _as_finite(alpha, "alpha"), _as_finite(beta, "beta"), _as_finite(k, "k")
    return apply(LocalResponseNorm(x.info, result, axis, size, *numbers), x, out=out)


def _as_operands(x: Any, out: Tensor | None, **values: Any) -> tuple[Tensor, dict[str, Tensor]]:
    """x, and those of the values that are given."""
    if not isinstance(x, Tensor) and getattr(x, "dtype", None) == np.float64:
        x = cast_values(as_array(x, "x"), FLOAT32)
    x, given = as_computable(as_tensor_beside(x, values.values(), out), out), {}
    for name, value in values.items():
        if isinstance(value, Tensor):
            given[name] = as_computable(value)
        elif value is not None:
            if (array := as_array(value, name)).dtype.kind not in "fiu":
                raise TypeError(f"{name} must hold real numbers, but has dtype {array.dtype}")
            given[name] = as_input(cast_values(array, FLOAT32), x.device)
    for name, tensor in {"x": x, **given}.items():
        if tensor.dtype not in (np.float16, np.float32):
            raise TypeError(
                f"{name} has dtype {tensor.dtype}, but must be float16 or float32: "
                f"use cast({name}, 'float32')"
            )
    return x, given


def _described(values: dict[str, Tensor]) -> tuple[tuple[str, TensorInfo], ...]:
    return tuple((name, value.info) for name, value in values.items())


def _channels(x: TensorInfo, layout: str | None) -> tuple[int | None, TensorInfo]:
    """The channel axis, and the result."""
    if layout is None and x.layout and "C" in x.layout:
        return x.layout.index("C"), x
    if layout is None and x.layout not in ("HW", "WH") and x.ndim < 3:
        return x.ndim - 1 if x.ndim else None, x
    axis = Image.of(x, layout, volumes=True).channel_axis
    return axis, TensorInfo(x.shape, x.dtype, layout=result_layout(x, layout))


def _as_finite(value: Any, name: str) -> float:
    if not math.isfinite(number := float(as_number(value, name))):
        raise ValueError(f"{name} must be finite, got {number}")
    return number


def _as_eps(value: Any) -> float:
    if (eps := _as_finite(value, "eps")) < 0:
        raise ValueError(f"eps must not be negative, got {eps}")
    return eps


_MAPS, _CHANNELS = (1, 56, 56, 64), (64,)
EXAMPLES = [
    example(batch_norm, "", "float32", _MAPS, *[_CHANNELS] * 4),
    example(layer_norm, "", "float16", (197, 768), (768,), (768,)),
    example(layer_norm, "plain", "float32", (197, 768)),
    example(local_response_norm, "", "float32", _MAPS, size=5),
]
