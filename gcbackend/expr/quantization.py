"""The steps between a tensor's stored elements and the real numbers that they stand for."""

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import FLOAT32, dtype_code
from gcbackend.core.quantization import Quantization, scales_and_zero_points
from gcbackend.expr.terms import Step, Stream, Term, along


def real_of(operand: int, info: TensorInfo, rank: int) -> Step:
    """A tensor's values as floats, broadcast to a result of this rank."""
    bits, dtype = Stream.broadcast(operand, info, rank), dtype_code(info.dtype)
    if info.quantization is None:
        return Step(f"to_float({dtype}, {{0}}.x)", (bits,), "float", int(info.dtype != FLOAT32))
    scales = _scales(info.quantization, info.ndim, rank)
    return Step(f"dequantized_by({dtype}, {{0}}, {{1}})", (bits, scales), "float", 4)


def stored(real: Term, info: TensorInfo) -> Step:
    """The bits with which a result holds a float."""
    dtype = dtype_code(info.dtype)
    if info.quantization is None:
        cost = 0 if info.dtype == FLOAT32 else 4
        return Step(f"uvec2(from_float({dtype}, {{0}}), 0u)", (real,), cost=cost)
    scales = _scales(info.quantization, info.ndim, info.ndim)
    return Step(
        f"uvec2(quantized_by({dtype}, {{0}}, {{1}}), 0u)", (real, scales), cost=16, branches=1
    )


def _scales(quantization: Quantization, own_rank: int, rank: int) -> Term:
    scales, zero_points = scales_and_zero_points(quantization)
    axis = None if quantization.axis is None else quantization.axis + rank - own_rank
    return along(axis, rank, scales, zero_points.astype(np.uint32))
