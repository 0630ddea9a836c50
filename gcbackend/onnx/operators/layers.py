"""Dense layers, attention and norms."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import gcbackend as gcb
from gcbackend.core.arguments import as_axis
from gcbackend.core.numbers import Array
from gcbackend.onnx.operators.elementwise import cast
from gcbackend.onnx.operators.moves import pad
from gcbackend.onnx.operators.order import Order, as_images, in_order
from gcbackend.tensors.tensor import Tensor


def gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    y = (gcb.matrix_transpose(a) if transA and a.ndim > 1 else a) @ (b.T if transB else b)
    y = y if alpha == 1 else y * alpha
    return y if c is None or not beta else y + (c if beta == 1 else c * beta)


def matrix_order(shape: Sequence[int], attributes: Mapping[str, Any]) -> Order:
    """The axis that is summed comes last."""
    *batch, rows, columns = range(len(shape))
    return (*batch, rows, columns) if attributes.get("transB") else (*batch, columns, rows)


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    *,
    is_causal: int = 0,
    kv_num_heads: int = 0,
    q_num_heads: int = 0,
    qk_matmul_output_mode: int = 0,
    scale: float | None = None,
    softcap: float = 0,
) -> Tensor:
    """With no cache of earlier keys. Several heads of queries may share one of keys and values."""
    if is_joined := q.ndim == 3:
        counts = (q, q_num_heads), (k, kv_num_heads), (v, kv_num_heads)
        q, k, v = (x.reshape(*x.shape[:2], n, -1).transpose(0, 2, 1, 3) for x, n in counts)
    (n, heads, rows, depth), (_, groups, columns, _) = q.shape, k.shape
    q = in_order(lambda q: q * (depth**-0.5 if scale is None else scale), q)
    scores = q.reshape(n, groups, -1, depth) @ gcb.matrix_transpose(k)
    scores = scores.reshape(n, heads, rows, columns)
    scores = softcap * gcb.tanh(scores / softcap) if softcap > 0 else scores
    if is_causal:
        scores = gcb.where(np.tri(rows, columns, dtype=bool), scores, -math.inf)
    if mask is not None:
        bias = cast(gcb.where(mask, 0.0, -math.inf), q.dtype) if mask.dtype == bool else mask
        scores = scores + pad(bias, [0, columns - bias.shape[-1]], -math.inf, [-1])
    shares = gcb.softmax(scores)
    if mask is not None:
        # A query that may see nothing gives zeros.
        shares = gcb.where(scores == -math.inf, 0, shares)
    y = (shares.reshape(n, groups, -1, columns) @ v).reshape(n, heads, rows, -1)
    return y.transpose(0, 2, 1, 3).reshape(n, rows, -1) if is_joined else y


def batch_norm(
    x: Tensor,
    weight: Tensor | Array,
    bias: Tensor | Array,
    mean: Tensor | Array,
    variance: Tensor | Array,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> Tensor:
    given: dict[str, Any] = {"weight": weight, "bias": bias, "mean": mean, "variance": variance}
    if not all(isinstance(y, np.ndarray) and y.shape == x.shape[1:2] for y in given.values()):
        return _by_channel(functools.partial(gcb.batch_norm, **given, eps=epsilon), x)
    scale, shift = (
        gcb.asarray(each.reshape(-1, *[1] * (x.ndim - 2)), np.float32)
        for each in scale_and_shift(**given, epsilon=epsilon)
    )
    return cast(in_order(lambda x, a, b: x * a + b, x, scale, shift), x.dtype)


def scale_and_shift(
    weight: Array, bias: Array, mean: Array, variance: Array, *, epsilon: float = 1e-5, **_: Any
) -> tuple[Array, Array]:
    """What a batch norm comes to, in float64."""
    with np.errstate(all="ignore"):
        scale = weight / np.sqrt(variance.astype(float) + epsilon)
        return scale, bias - mean * scale


def lrn(
    x: Tensor, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1
) -> Tensor:
    norm = functools.partial(gcb.local_response_norm, size=size, alpha=alpha, beta=beta, k=bias)
    return _by_channel(norm, x)


def layer_norm(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    outputs: int,
) -> list[Tensor]:
    """Its further outputs are the mean, and the reciprocal of the standard deviation."""
    results = [gcb.layer_norm(x, weight, bias, axis=axis, eps=epsilon)]
    return results if outputs == 1 else [*results, *_moments(x, as_axis(axis, x.ndim), epsilon)]


def instance_norm(x: Tensor, weight: Tensor, bias: Tensor, *, epsilon: float = 1e-5) -> Tensor:
    (mean, scale), shape = _moments(x, 2, epsilon), (-1, *[1] * (x.ndim - 2))
    operands = x, mean, scale * weight.reshape(shape), bias.reshape(shape)
    return cast(in_order(lambda x, m, a, b: (x - m) * a + b, *operands), x.dtype)


def _moments(x: Tensor, first: int, epsilon: float) -> tuple[Tensor, Tensor]:
    x, axes = cast(x, gcb.result_type(x, np.float32)), tuple(range(first, x.ndim))
    return x.mean(axes, keepdims=True), 1 / gcb.sqrt(x.var(axes, keepdims=True) + epsilon)


def _by_channel(function: functools.partial[Tensor], x: Tensor) -> Tensor:
    """A function of images that treats each pixel alone, for any number of axes."""
    if x.ndim == 4:
        return as_images(function, x)
    rows = x.reshape(len(x), math.prod(x.shape[1:2]), 1, math.prod(x.shape[2:]))
    return as_images(function, rows).reshape(x.shape)
