"""Changes of dtype: cast, quantize and dequantize."""

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    DType,
    cast_values,
    dtype_code,
    require_arithmetic,
    require_castable,
)
from gcbackend.core.quantization import Quantization
from gcbackend.expr.terms import Apply, Expr, Load, include
from gcbackend.schedules.map.activations import Activation, Curve
from gcbackend.schedules.map.pointwise import Pointwise, check_quantization
from gcbackend.schedules.op import Op, cached

_IDENTITY = Curve("identity")


def converted(
    bits: Expr, source: DType, dest: DType, saturate: bool = True, truncate: bool = False
) -> Expr:
    """An element's bits as those of another dtype."""
    if source == dest:
        return bits
    dtypes = f"{dtype_code(source)}, {dtype_code(dest)}"
    options = f"{saturate}, {truncate}".lower()
    # By way of float32, a 32-bit integer would be rounded twice.
    rounds_twice = dest.name == "bfloat16" and source in (np.int32, np.uint32)
    if rounds_twice or 8 in (source.itemsize, dest.itemsize):
        code = f"cast_wide({dtypes}, {{0}}, {options})"
        return Apply(
            code,
            (bits,),
            dest,
            cost=60,
            branches=9,
            is_wide=True,
            preamble=include("ops/wide.glsl"),
        )
    return Apply(
        f"uvec2(cast_bits({dtypes}, {{0}}.x, {options}), 0u)",
        (bits,),
        dest,
        cost=3,
        preamble=include("ops/cast.glsl"),
    )


class _Cast(Pointwise):
    """With `truncate`, a float becomes an integer by rounding toward zero."""

    def __init__(self, x: TensorInfo, dtype: DType, saturate: bool, truncate: bool = False) -> None:
        require_castable(x.dtype, "x")
        require_castable(dtype, "the result")
        result = x if dtype == x.dtype else TensorInfo(x.shape, dtype, layout=x.layout)
        super().__init__("cast", [x], result)
        self._saturate = saturate
        self._truncate = truncate and x.dtype.kind not in "biu" and dtype.kind in "iu"

    def expr(self, *inputs: Load) -> Expr:
        source, dest = self.inputs[0].dtype, self.result.dtype
        return converted(inputs[0], source, dest, self._saturate, self._truncate)

    def compute(self, *inputs: Array) -> Array:
        x = np.trunc(inputs[0].astype(np.float64)) if self._truncate else inputs[0]
        return cast_values(x, self.result.dtype, saturate=self._saturate)


cast = cached(_Cast)


@cached
def quantize(
    x: TensorInfo, quantization: Quantization, dtype: DType, of_out: Quantization | None
) -> Op:
    if x.quantization is None:
        require_arithmetic(x)
    result = TensorInfo(x.shape, dtype, quantization, x.layout)
    check_quantization(of_out, result)
    return Activation("quantize", x, result, _IDENTITY)


@cached
def dequantize(x: TensorInfo) -> Op:
    if x.quantization is None:
        raise TypeError(
            "x has no quantization: give one to asarray, or use cast(x, 'float32') for plain values"
        )
    return Activation("dequantize", x, TensorInfo(x.shape, FLOAT32, layout=x.layout), _IDENTITY)
