"""Between a tensor's stored elements and the real numbers that they stand for."""

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import FLOAT32, dtype_code
from gcbackend.core.quantization import scales_and_zero_points
from gcbackend.expr.terms import Apply, Expr, along, pairs


def scales_of(info: TensorInfo, shape: tuple[int, ...]) -> Expr:
    """A quantised tensor's scale and zero point, as a pair, once it is broadcast to a shape."""
    assert info.quantization is not None
    scales, zero_points = scales_and_zero_points(info.quantization)
    axis = info.quantization.axis
    axis = None if axis is None else axis + len(shape) - info.ndim
    return along(axis, shape, pairs(scales, zero_points.astype(np.uint32)))


def real_of(bits: Expr, info: TensorInfo, shape: tuple[int, ...]) -> Apply:
    """A tensor's element as a GLSL float. The tensor is broadcast to `shape`."""
    if info.quantization is not None:
        return dequantized(bits, info, scales_of(info, shape))
    code = f"to_float({dtype_code(info.dtype)}, {{0}}.x)"
    return Apply(code, (bits,), "float", cost=int(info.dtype != FLOAT32))


def stored(real: Expr, info: TensorInfo) -> Apply:
    """The element with which a result holds a GLSL float."""
    if info.quantization is not None:
        return quantized(real, info, scales_of(info, info.shape))
    code = f"uvec2(from_float({dtype_code(info.dtype)}, {{0}}), 0u)"
    return Apply(code, (real,), info.dtype, cost=0 if info.dtype == FLOAT32 else 4)


def dequantized(bits: Expr, info: TensorInfo, scales: Expr) -> Apply:
    code = f"dequantized_by({dtype_code(info.dtype)}, {{0}}, {{1}})"
    return Apply(code, (bits, scales), "float", cost=4)


def quantized(real: Expr, info: TensorInfo, scales: Expr) -> Apply:
    code = f"uvec2(quantized_by({dtype_code(info.dtype)}, {{0}}, {{1}}), 0u)"
    return Apply(code, (real, scales), info.dtype, cost=16, branches=1)


def converted(
    bits: Expr,
    source: TensorInfo,
    result: TensorInfo,
    before: Expr | None = None,
    after: Expr | None = None,
) -> Expr:
    """A quantised element, as a result with other scales or a float dtype holds its value.

    `before` and `after` are the two tensors' scales, where they do not follow from its position.
    """
    before = before or scales_of(source, result.shape)
    real = dequantized(bits, source, before)
    if result.quantization is None:
        return stored(real, result)
    after = after or scales_of(result, result.shape)
    changed = quantized(real, result, after)
    if source.dtype != result.dtype:
        return changed
    # Where the scales agree, a 32-bit value would lose bits on its way through a float.
    return Apply("mix({0}, {1}, bvec2({2} == {3}))", (changed, bits, before, after), result.dtype)
