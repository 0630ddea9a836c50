"""Reductions over any axes, and cumulative sums, as the array API standard has them.

The functions here hide Python's own `sum`, `min`, `max`, `any` and `all`.
"""

import math
from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

from gcbackend.core.arguments import as_axis, as_distinct_axes, as_integer, as_integers
from gcbackend.core.info import TensorInfo, as_dtype
from gcbackend.core.numbers import DType, as_number
from gcbackend.ops.examples import example
from gcbackend.ops.reduction_op import CumulativeSum, Reduction
from gcbackend.schedules.map.pointwise import check_quantization
from gcbackend.schedules.op import Op, cached
from gcbackend.tensors.calls import apply, as_computable
from gcbackend.tensors.tensor import Tensor

Axes = int | Sequence[int] | None


def sum(
    x: Any,
    /,
    axis: Axes = None,
    *,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The sum over some axes, or over all.

    Integers and bool give int64, or uint64 if unsigned. With `dtype`, x is converted to it first,
    and an integer result wraps.
    """
    return _reduce("sum", x, axis, keepdims, out, dtype)


def prod(
    x: Any,
    /,
    axis: Axes = None,
    *,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The product over some axes, or over all. Its dtype is that of `sum`."""
    return _reduce("prod", x, axis, keepdims, out, dtype)


def mean(
    x: Any, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """The mean over some axes, or over all. Integers give float32, and no elements give NaN."""
    return _reduce("mean", x, axis, keepdims, out)


def var(
    x: Any,
    /,
    axis: Axes = None,
    *,
    correction: float = 0.0,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The variance: the sum of squares about the mean, over their count less `correction`.

    Integers give float32. It is NaN unless that divisor is positive.
    """
    return _reduce("var", x, axis, keepdims, out, correction=_as_correction(correction))


def std(
    x: Any,
    /,
    axis: Axes = None,
    *,
    correction: float = 0.0,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The standard deviation: the square root of `var`."""
    return _reduce("std", x, axis, keepdims, out, correction=_as_correction(correction))


def min(
    x: Any, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """The smallest element over some axes, or over all. It is NaN if any is."""
    return _reduce("min", x, axis, keepdims, out)


def max(
    x: Any, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """The largest element over some axes, or over all. It is NaN if any is."""
    return _reduce("max", x, axis, keepdims, out)


def argmin(
    x: Any, /, axis: int | None = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """The int32 index of the first NaN or smallest element, along an axis or in x flattened."""
    return _reduce("argmin", x, _one_or_all(axis), keepdims, out)


def argmax(
    x: Any, /, axis: int | None = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """The int32 index of the first NaN or largest element, along an axis or in x flattened."""
    return _reduce("argmax", x, _one_or_all(axis), keepdims, out)


def any(
    x: Any, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Whether any element is nonzero, over some axes or over all. NaN is nonzero."""
    return _reduce("any", x, axis, keepdims, out)


def all(
    x: Any, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Whether every element is nonzero, over some axes or over all. NaN is nonzero."""
    return _reduce("all", x, axis, keepdims, out)


def count_nonzero(
    x: Any, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """How many elements are nonzero, as int64, over some axes or over all. NaN is nonzero."""
    return _reduce("count_nonzero", x, axis, keepdims, out)


def cumulative_sum(
    x: Any,
    /,
    axis: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Running sums along an axis, which only a vector may leave out. The dtype is that of `sum`.

    With `include_initial`, each line starts with a zero, and so is one longer.
    """
    x = as_computable(x, out)
    x = x if x.ndim else x[None]
    if axis is None and x.ndim > 1:
        raise ValueError(f"cumulative_sum needs an axis, since x has shape {x.shape}")
    axis = as_axis(0 if axis is None else axis, x.ndim)
    dtype = None if dtype is None else as_dtype(dtype)
    return _apply(CumulativeSum(x.info, axis, dtype, bool(include_initial)), x, out)


def _reduce(
    name: str,
    x: Any,
    axis: Axes,
    keepdims: bool,
    out: Tensor | None,
    dtype: DTypeLike | None = None,
    correction: float = 0.0,
) -> Tensor:
    x = as_computable(x, out)
    dtype = None if dtype is None else as_dtype(dtype)
    axes = None if axis is None else as_integers(axis, "axis")
    return _apply(_reduction(name, x._info, axes, bool(keepdims), dtype, correction), x, out)


@cached
def _reduction(
    name: str,
    x: TensorInfo,
    axes: tuple[int, ...] | None,
    keepdims: bool,
    dtype: DType | None,
    correction: float,
) -> Op:
    ordered = range(x.ndim) if axes is None else sorted(as_distinct_axes(axes, x.ndim))
    return Reduction(name, x, tuple(ordered), keepdims, dtype, correction)


def _apply(op: Op, x: Tensor, out: Tensor | None) -> Tensor:
    if out is not None:
        check_quantization(out.quantization, op.outputs[0])
    return apply(op, x, out=out)


def _as_correction(value: float) -> float:
    correction = as_number(value, "correction")
    if not math.isfinite(correction):
        raise ValueError(f"correction must be finite, got {correction}")
    return correction


def _one_or_all(axis: int | None) -> int | None:
    return None if axis is None else as_integer(axis, "axis")


_FRAMES = (2, 1080, 1920, 3)

EXAMPLES = [
    example(sum, "", "float32", (2048, 2048)),
    example(sum, "channels", "uint8", _FRAMES, axis=(0, 1, 2)),
    example(max, "pixels", "uint8", (1079, 1917, 3), axis=-1),
    example(argmax, "planes", "float32", (2, 21, 256, 256), axis=1),
    example(var, "columns", "float16", (2047, 1023), axis=0),
    example(std, "rows", "float32", (2047, 1023), axis=1),
    example(prod, "", "float32", (1000,)),
    example(cumulative_sum, "rows", "uint8 float32", (1024, 2048), axis=1),
]
