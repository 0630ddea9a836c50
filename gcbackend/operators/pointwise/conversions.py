"""Changes of dtype: cast, quantize and dequantize."""

from gcbackend.core.info import TensorInfo
from gcbackend.core.quantization import Quantization
from gcbackend.operators.numbers import (
    FLOAT32,
    DType,
    cast_values,
    dtype_code,
    require_arithmetic,
    require_castable,
)
from gcbackend.operators.operation import Array, Operation, cached
from gcbackend.operators.pointwise.activations import Activation, Curve
from gcbackend.operators.pointwise.planning import Formula
from gcbackend.operators.pointwise.pointwise import Computed, check_quantization
from gcbackend.operators.pointwise.streams import Stream

_IDENTITY = Curve("identity")


class _Cast(Computed):
    def __init__(self, x: TensorInfo, dtype: DType, saturate: bool) -> None:
        require_castable(x.dtype, "x")
        require_castable(dtype, "the result")
        result = x if dtype == x.dtype else TensorInfo(x.shape, dtype, layout=x.layout)
        super().__init__("cast", [x], result)
        self._saturate = saturate

    def formula(self) -> Formula:
        source = dtype_code(self.inputs[0].dtype)
        return Formula("cast", {"SOURCE_DTYPE": source, "SATURATE": self._saturate})

    def streams(self) -> dict[str, Stream]:
        return {"x": super().streams()["x"]}

    def compute(self, *inputs: Array) -> Array:
        return cast_values(inputs[0], self.result.dtype, saturate=self._saturate)


cast = cached(_Cast)


@cached
def quantize(
    x: TensorInfo, quantization: Quantization, dtype: DType, of_out: Quantization | None
) -> Operation:
    if x.quantization is None:
        require_arithmetic(x)
    result = TensorInfo(x.shape, dtype, quantization, x.layout)
    check_quantization(of_out, result)
    return Activation("quantize", x, result, _IDENTITY)


@cached
def dequantize(x: TensorInfo) -> Operation:
    if x.quantization is None:
        raise TypeError(
            "x has no quantization: give one to asarray, or use cast(x, 'float32') for plain values"
        )
    return Activation("dequantize", x, TensorInfo(x.shape, FLOAT32, layout=x.layout), _IDENTITY)
