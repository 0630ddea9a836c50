"""Functions of each element of one tensor."""

from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.info import as_dtype
from gcbackend.core.quantization import Quantization
from gcbackend.schedules.map import activations, conversions
from gcbackend.schedules.map import lookup as lookups
from gcbackend.schedules.map import normalize as normalizing
from gcbackend.schedules.map import threshold as thresholds
from gcbackend.tensors.calls import apply, as_tensors, quantization_of
from gcbackend.tensors.tensor import Tensor


def activation(
    x: ArrayLike,
    name: str,
    *,
    a: float | None = None,
    b: float | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Apply an activation to a float or quantised tensor.

    The names, with their default constants: `abs`, `bounded_relu` (a=6), `elu` (a=1), `gelu`,
    `hard_swish`, `identity`, `leaky_relu` (a=0.01), `linear` (a=1, b=0), `logistic`,
    `lu_bounded_relu` (upper a=6, lower b=0), `relu`, `soft_relu`, `sqrt`, `square`, `swish` (a=1)
    and `tanh` (a=1, b=1). A constant that the formula lacks is ignored.
    """
    return _activate("activation", x, activations.Curve.of(name, a, b), out)


def relu(x: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """`max(x, 0)`, for a float or quantised tensor."""
    return _activate("relu", x, activations.Curve.of("relu"), out)


def sigmoid(x: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """`1 / (1 + exp(-x))`, for a float or quantised tensor."""
    return _activate("sigmoid", x, activations.Curve.of("logistic"), out)


def tanh(x: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic tangent of a float or quantised tensor."""
    return _activate("tanh", x, activations.Curve.of("tanh"), out)


def gelu(x: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """`x * (1 + erf(x / sqrt(2))) / 2`, for a float or quantised tensor."""
    return _activate("gelu", x, activations.Curve.of("gelu"), out)


def _activate(name: str, x: Any, curve: activations.Curve, out: Tensor | None) -> Tensor:
    (x,) = as_tensors(x, out=out)
    return apply(activations.activation(name, x.info, curve, quantization_of(out)), x, out=out)


def quantize(
    x: ArrayLike, quantization: Quantization, dtype: DTypeLike, *, out: Tensor | None = None
) -> Tensor:
    """`saturate(round_half_even(x / scale) + zero_point)`, as 8-, 16- or 32-bit integers.

    NaN gives the zero point. A quantised x is requantised.
    """
    if not isinstance(quantization, Quantization):
        raise TypeError(f"quantization must be a Quantization, got {quantization!r}")
    (x,) = as_tensors(x, out=out)
    operation = conversions.quantize(x.info, quantization, as_dtype(dtype), quantization_of(out))
    return apply(operation, x, out=out)


def dequantize(x: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """The real values of a quantised tensor, `scale * (x - zero_point)`, as float32."""
    (x,) = as_tensors(x, out=out)
    return apply(conversions.dequantize(x.info), x, out=out)


def threshold(
    x: ArrayLike,
    lower: float,
    upper: float | None = None,
    *,
    true_value: float = 255,
    false_value: float = 0,
    out: Tensor | None = None,
) -> Tensor:
    """`true_value` where `x > lower`, or where `lower <= x <= upper`; elsewhere `false_value`.

    The result has x's dtype, and the two values saturate to it. With a quantised x, all four
    numbers are real values.
    """
    rule = thresholds.Rule.of(lower, upper, true_value, false_value)
    (x,) = as_tensors(x, out=out)
    return apply(thresholds.threshold(x.info, rule, quantization_of(out)), x, out=out)


def lookup(x: ArrayLike, table: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """Replace each 8- or 16-bit integer by its entry in a table, whose dtype the result has.

    The table has 256 or 65,536 entries, from x's lowest value up: int8 reads `table[x + 128]`.
    """
    x, table = as_tensors(x, table, out=out)
    operation = lookups.lookup(x.info, lookups.Table(table.info), quantization_of(out))
    return apply(operation, x, table, out=out)


def normalize(
    x: ArrayLike,
    mean: ArrayLike,
    std: ArrayLike,
    *,
    dtype: DTypeLike = "float32",
    layout: str | None = None,
    to_layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`(x - mean) / std` as float32 or float16, with no division by 255.

    `mean` and `std` are numbers, or one for each channel. `to_layout`, such as `"NCHW"`, permutes
    in the same pass.
    """
    mean, std = normalizing.as_statistic(mean, "mean"), normalizing.as_statistic(std, "std")
    (x,) = as_tensors(x, out=out)
    operation = normalizing.normalize(x.info, mean, std, as_dtype(dtype), layout, to_layout)
    return apply(operation, x, out=out)
