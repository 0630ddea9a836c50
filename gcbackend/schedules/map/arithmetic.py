"""Arithmetic on two operands, which broadcast. One of them may be a scalar."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    DType,
    as_number,
    as_stored,
    bits_of,
    cast_values,
    dtype_code,
    real_values,
    require_arithmetic,
    stored_values,
)
from gcbackend.core.quantization import Quantization
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.terms import Apply, Constant, Expr, Load, include
from gcbackend.schedules.map.broadcasting import broadcast
from gcbackend.schedules.map.pointwise import Pointwise, result_like
from gcbackend.schedules.op import cached

# Each is also a pair of functions in formulas/arithmetic.glsl.
_FUNCTIONS: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "absdiff": lambda x, y: np.abs(x - y),
}


class Scalar(NamedTuple):
    """A number as it is stored, so that a cache tells 1 from 1.0 and 0.0 from -0.0."""

    dtype: DType
    data: bytes

    @classmethod
    def beside(cls, tensor: TensorInfo, value: Any, name: str) -> Self:
        """It takes the tensor's dtype, unless that would lose a float's or a real's fraction."""
        require_arithmetic(tensor, "y" if name == "x" else "x")
        number = as_number(value, name)
        promotes = isinstance(number, float) and tensor.dtype.kind != "f"
        dtype = FLOAT32 if promotes or tensor.quantization is not None else tensor.dtype
        return cls(dtype, as_stored(number, dtype, name).tobytes())

    @property
    def value(self) -> Array:
        return np.frombuffer(self.data, self.dtype).reshape(())


Operand = TensorInfo | Scalar


class _Arithmetic(Pointwise):
    def __init__(
        self, name: str, x: Operand, y: Operand, saturate: bool, quantization: Quantization | None
    ) -> None:
        tensors = [operand for operand in (x, y) if isinstance(operand, TensorInfo)]
        super().__init__(name, tensors, result_like(_result(x, y, tensors), quantization))
        if self.result.quantization and not saturate:
            raise ValueError("a quantised result always saturates: leave out saturate=False")
        self._operands = x, y
        self._is_integer = self.result.dtype.kind != "f" and self.result.quantization is None
        self._saturate = saturate

    def expr(self, *inputs: Load) -> Expr:
        numbers = zip(inputs, self.inputs, strict=True)
        arguments = tuple(
            self._scalar(operand) if isinstance(operand, Scalar) else self._tensor(*next(numbers))
            for operand in self._operands
        )
        function = f"pointwise_{self.name}"
        if not self._is_integer:
            return stored(
                Apply(
                    f"{function}({{0}}, {{1}})",
                    arguments,
                    "float",
                    preamble=include("ops/arithmetic.glsl"),
                ),
                self.result,
            )
        dtype, saturate = dtype_code(self.result.dtype), str(self._saturate).lower()
        code = f"uvec2({function}({dtype}, {{0}}.x, {{1}}.x, {saturate}), 0u)"
        return Apply(
            code, arguments, self.result.dtype, cost=3, preamble=include("ops/arithmetic.glsl")
        )

    def _scalar(self, scalar: Scalar) -> Expr:
        bits = Constant.pair(bits_of(scalar.value))
        code = f"to_float({dtype_code(scalar.dtype)}, {{0}}.x)"
        return bits if self._is_integer else Apply(code, (bits,), "float", cost=0)

    def _tensor(self, bits: Load, info: TensorInfo) -> Expr:
        return bits if self._is_integer else real_of(bits, info, self.result.shape)

    def compute(self, *inputs: Array) -> Array:
        arrays = iter(inputs)
        x, y = (
            operand.value if isinstance(operand, Scalar) else self._numbers(next(arrays), operand)
            for operand in self._operands
        )
        function, dtype = _FUNCTIONS[self.name], self.result.dtype
        if not self._is_integer:
            return stored_values(function(x.astype(FLOAT32), y.astype(FLOAT32)), self.result)
        # A product of two uint32 needs all 64 bits.
        wide = np.uint64 if self.name == "multiply" and dtype.kind == "u" else np.int64
        return cast_values(function(x.astype(wide), y.astype(wide)), dtype, saturate=self._saturate)

    def _numbers(self, array: Array, info: TensorInfo) -> Array:
        return array if self._is_integer else real_values(array, info)


def _result(x: Operand, y: Operand, tensors: list[TensorInfo]) -> TensorInfo:
    first = tensors[0]
    if isinstance(x, TensorInfo) and isinstance(y, TensorInfo):
        _check_kinds(x, y)
        shape, layout = broadcast(x, y)
        return TensorInfo(shape, x.dtype, _broadcast_quantization(x, shape), layout)
    if x.dtype == y.dtype or first.quantization is not None:
        return first
    return TensorInfo(first.shape, FLOAT32, layout=first.layout)


def _check_kinds(x: TensorInfo, y: TensorInfo) -> None:
    # Before the dtypes, whose advice is a cast: that would give the stored values.
    if (x.quantization is None) != (y.quantization is None):
        raise TypeError("only one of x and y is quantised: use quantize or dequantize on one")
    if x.quantization and x.dtype != y.dtype:
        raise TypeError(
            f"x is quantised {x.dtype} and y is quantised {y.dtype}, but they must share a dtype: "
            "use quantize on one, or dequantize on both"
        )
    require_arithmetic(x, "x")
    require_arithmetic(y, "y")
    if x.dtype != y.dtype:
        raise TypeError(
            f"x has dtype {x.dtype} and y has {y.dtype}, but they must share one: "
            f"use cast(y, {x.dtype.name!r}) or cast(x, {y.dtype.name!r})"
        )


def _broadcast_quantization(x: TensorInfo, shape: tuple[int, ...]) -> Quantization | None:
    own = x.quantization
    if own is None or own.axis is None:
        return own
    axis = own.axis + len(shape) - x.ndim
    scales, zero_points = (np.broadcast_to(v, shape[axis]) for v in (own.scale, own.zero_point))
    return Quantization(scales, zero_points, axis)


arithmetic = cached(_Arithmetic)
