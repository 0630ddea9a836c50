"""Between real values and the integers that stand for them."""

from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.info import TensorInfo, as_dtype
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    DType,
    real_values,
    require_arithmetic,
    stored_values,
)
from gcbackend.core.quantization import Quantization
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.terms import Expr, Load
from gcbackend.ops.examples import GREY, example
from gcbackend.schedules.map.pointwise import Pointwise, check_quantization
from gcbackend.schedules.op import Op, cached
from gcbackend.tensors.calls import apply, as_tensors, quantization_of
from gcbackend.tensors.tensor import Tensor


def quantize(
    x: ArrayLike, quantization: Quantization, dtype: DTypeLike, *, out: Tensor | None = None
) -> Tensor:
    """`saturate(round_half_even(x / scale) + zero_point)`, as 8-, 16- or 32-bit integers.

    NaN gives the zero point. A quantised x is requantised.
    """
    if not isinstance(quantization, Quantization):
        raise TypeError(f"quantization must be a Quantization, got {quantization!r}")
    (x,) = as_tensors(x, out=out)
    op = _quantize_op(x.info, quantization, as_dtype(dtype), quantization_of(out))
    return apply(op, x, out=out)


def dequantize(x: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """The real values of a quantised tensor, `scale * (x - zero_point)`, as float32."""
    (x,) = as_tensors(x, out=out)
    return apply(_dequantize_op(x.info), x, out=out)


class _SameValues(Pointwise):
    """x's real values, stored as the result stores them."""

    def expr(self, x: Load) -> Expr:
        return stored(real_of(x, self.inputs[0], self.result.shape), self.result)

    def compute(self, x: Array) -> Array:
        return stored_values(real_values(x, self.inputs[0]), self.result)


@cached
def _quantize_op(
    x: TensorInfo, quantization: Quantization, dtype: DType, of_out: Quantization | None
) -> Op:
    if x.quantization is None:
        require_arithmetic(x)
    result = TensorInfo(x.shape, dtype, quantization, x.layout)
    check_quantization(of_out, result)
    return _SameValues("quantize", [x], result)


@cached
def _dequantize_op(x: TensorInfo) -> Op:
    if x.quantization is None:
        raise TypeError(
            "x has no quantization: give one to asarray, or use cast(x, 'float32') for plain values"
        )
    return _SameValues("dequantize", [x], TensorInfo(x.shape, FLOAT32, layout=x.layout))


EXAMPLES = [
    example(quantize, "", "float32", GREY, quantization=Quantization(0.1, 3), dtype="int8"),
    example(dequantize, "", "quantised", GREY),
]
