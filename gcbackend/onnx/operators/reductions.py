"""The operators that work along axes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import gcbackend as gcb
from gcbackend.onnx.operators.elementwise import cast, divide
from gcbackend.onnx.operators.moves import flatten, sliced
from gcbackend.onnx.operators.order import along, in_order
from gcbackend.tensors.tensor import Tensor

# It takes a tensor, `axis=` and `keepdims=`.
Reduction = Callable[..., Tensor]


def reducing(function: Reduction) -> Callable[..., Tensor]:
    def reduce(
        x: Tensor,
        axes: Sequence[int] | None = None,
        *,
        keepdims: int = 1,
        noop_with_empty_axes: int = 0,
    ) -> Tensor:
        if axes in (None, []) and noop_with_empty_axes:
            return cast(function(x[None], axis=0), x.dtype)
        axis = None if axes in (None, []) else tuple(np.ravel(axes).tolist())
        return cast(function(x, axis=axis, keepdims=bool(keepdims)), x.dtype)

    return reduce


def over_pixels(function: Reduction) -> Callable[[Tensor], Tensor]:
    return lambda x: function(x, axis=tuple(range(2, x.ndim)), keepdims=True)


def mean(x: Tensor, **options: Any) -> Tensor:
    if x.dtype.kind not in "iu":
        return gcb.mean(x, **options)
    total = gcb.sum(x, **options)
    return divide(total, gcb.asarray(x.size // max(total.size, 1), total.dtype))


def extreme(is_largest: bool) -> Reduction:
    """Of no elements, it is the other end of the dtype's range."""

    def reduce(x: Tensor, **options: Any) -> Tensor:
        if x.size:
            return (gcb.max if is_largest else gcb.min)(x, **options)
        return gcb.full(gcb.any(x, **options).shape, bounds_of(x)[not is_largest], x.dtype)

    return reduce


def bounds_of(x: Tensor) -> tuple[float, float]:
    if x.dtype.kind in "iu":
        return np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
    return (False, True) if x.dtype == bool else (-math.inf, math.inf)


def l2_norm(x: Tensor, **options: Any) -> Tensor:
    return gcb.sqrt(gcb.sum(in_order(gcb.square, cast(x, gcb.result_type(x, "f4"))), **options))


def position_of(function: Reduction) -> Callable[..., Tensor]:
    def find(x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Tensor:
        found = function(
            gcb.flip(x, axis) if select_last_index else x, axis, keepdims=bool(keepdims)
        )
        return (x.shape[axis] - 1 - found if select_last_index else found).astype(np.int64)

    return find


def cumulative_sum(x: Tensor, axis: int, *, exclusive: int = 0, reverse: int = 0) -> Tensor:
    axis = np.ravel(axis).item()
    lines = gcb.flip(x, axis) if reverse else x
    sums = gcb.cumulative_sum(lines, axis, dtype=x.dtype, include_initial=bool(exclusive))
    sums = sliced(sums, [0], [x.shape[axis]], [axis])
    return gcb.flip(sums, axis) if reverse else sums


def top_k(x: Tensor, k: int, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> list[Tensor]:
    values, indices = gcb.top_k(x, np.ravel(k).item(), axis=axis, largest=bool(largest))
    return [values, indices.astype(np.int64)]


def normalizing(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Before opset 13, a softmax covers every axis from `axis` on."""

    def normalize(x: Tensor, *, axis: int | None = None, opset: int) -> Tensor:
        if opset >= 13:
            return along(function, -1 if axis is None else axis, x)
        return function(flatten(x, axis=1 if axis is None else axis), axis=1).reshape(x.shape)

    return normalize


def log_softmax(x: Tensor, axis: int) -> Tensor:
    """The largest element's term is 1, and is left out of the sum so as not to swamp the rest."""
    if not x.size:
        return x
    shifted = cast(x, gcb.result_type(x, np.float32)) - gcb.max(x, axis, keepdims=True)
    rest = gcb.sum(gcb.where(shifted == 0, 0, gcb.exp(shifted)), axis, keepdims=True)
    ties = gcb.sum(shifted == 0, axis, dtype=np.float32, keepdims=True) - 1
    return cast(shifted - gcb.log1p(rest + ties), x.dtype)
