"""Arithmetic on two tensors of one dtype, which broadcast, or on a tensor and a scalar."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    DType,
    as_stored,
    cast_values,
    dtype_code,
    is_castable,
    real_values,
    require_arithmetic,
    stored_values,
)
from gcbackend.core.quantization import Quantization
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.rounding import Rounded, float_of
from gcbackend.expr.terms import Apply, Expr, Load, include
from gcbackend.ops.cast import cast, converted
from gcbackend.ops.examples import ARITHMETIC, COLOUR, GREY, USUAL, example
from gcbackend.ops.pointwise import apply_with_options, as_option, as_tensor_beside
from gcbackend.schedules.map.pointwise import Option, Pointwise, broadcast_axes, result_like
from gcbackend.schedules.op import Op, cached
from gcbackend.tensors.calls import apply, as_tensors, quantization_of
from gcbackend.tensors.tensor import Tensor

# Each is also a pair of functions in shaders/ops/arithmetic.glsl.
_FUNCTIONS: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "absdiff": lambda x, y: np.abs(x - y),
}
_INT32, _FLOAT64 = np.dtype(np.int32), np.dtype(np.float64)
_T = TypeVar("_T")


def add(x: ArrayLike, y: ArrayLike, *, saturate: bool = True, out: Tensor | None = None) -> Tensor:
    """`x + y`, with broadcasting. Integers saturate, or wrap with `saturate=False`."""
    return _combine("add", x, y, saturate, out)


def subtract(
    x: ArrayLike, y: ArrayLike, *, saturate: bool = True, out: Tensor | None = None
) -> Tensor:
    """`x - y`, with broadcasting. Integers saturate, or wrap with `saturate=False`."""
    return _combine("subtract", x, y, saturate, out)


def multiply(
    x: ArrayLike, y: ArrayLike, *, saturate: bool = True, out: Tensor | None = None
) -> Tensor:
    """`x * y`, with broadcasting. Integers saturate, or wrap with `saturate=False`."""
    return _combine("multiply", x, y, saturate, out)


def absdiff(x: ArrayLike, y: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """`abs(x - y)`, with broadcasting. Integers are exact, and signed ones saturate."""
    return _combine("absdiff", x, y, True, out)


def _combine(name: str, x: Any, y: Any, saturate: bool, out: Tensor | None) -> Tensor:
    x_weakness, y_weakness = weakness(x), weakness(y)
    is_reversed = x_weakness > y_weakness
    first, second = (y, x) if is_reversed else (x, y)
    if not (x_weakness or y_weakness) or _are_tensor_operands(first, second):
        x, y = as_tensors(x, y, out=out)
        op = _of_tensors(name, x.info, y.info, bool(saturate), quantization_of(out))
        return apply(op, x, y, out=out)
    scalar = as_option(second, "x" if is_reversed else "y")
    tensor = as_tensor_beside(first, [scalar], out)
    if tensor._info.dtype == _FLOAT64 and not tensor._info.shape:
        # Both are scalars, as in `1 - alpha`, and a Python float becomes float32 too.
        tensor = cast(tensor, FLOAT32)
    held_as = scalar._info.dtype if isinstance(scalar, Tensor) else None
    is_float = isinstance(scalar, float) if held_as is None else held_as.kind not in "biu"
    op = _with_scalar(
        name, tensor._info, held_as, is_float, is_reversed, bool(saturate), quantization_of(out)
    )
    return apply_with_options(op, tensor, [scalar], out)


def weakness(value: Any) -> int:
    """Of two operands, the weaker is a scalar that takes the other's dtype. 0 is never one."""
    if isinstance(value, Tensor):
        info = value._info
        if info.shape or info.quantization or not is_castable(info.dtype):
            return 0
        # `jit` makes such a tensor of `np.array(2)`, which stands for a Python number.
        return 2 if info.dtype.itemsize == 8 else 1
    if isinstance(value, np.generic | np.ndarray):
        return 0 if value.ndim else 3
    return 4 if isinstance(value, int | float) else 0


def _are_tensor_operands(first: Any, weaker: Any) -> bool:
    """Whether a 0-d tensor has no dtype to take, and so is broadcast like any other."""
    if not (isinstance(first, Tensor) and isinstance(weaker, Tensor)):
        return False
    if weakness(weaker) > 1 or first.quantization:
        return False
    return first.dtype == weaker.dtype or not first.shape


class _Arithmetic(Pointwise):
    """Of two operands, or of one and an option, which comes first if the op `is_reversed`."""

    def __init__(
        self,
        name: str,
        operands: Sequence[TensorInfo],
        result: TensorInfo,
        saturate: bool,
        scalar: Option | None = None,
        is_reversed: bool = False,
    ) -> None:
        if result.quantization and not saturate:
            raise ValueError("a quantised result always saturates: leave out saturate=False")
        self._is_integer = result.dtype.kind != "f" and result.quantization is None
        self._saturate, self._scalar, self._is_reversed = saturate, scalar, is_reversed
        super().__init__(name, operands, result, [scalar] if scalar else [])

    def host_input(self, numbers: Sequence[float]) -> Array:
        assert self._scalar is not None
        # An integer must fit.
        as_stored(numbers[0], self._scalar.dtype, "x" if self._is_reversed else "y")
        return super().host_input(numbers)

    def expr(self, x: Load, y: Expr) -> Expr:
        function, preamble = f"pointwise_{self.name}", include("ops/arithmetic.glsl")
        shape, dtype = self.result.shape, self.result.dtype
        if not self._is_integer:
            first = real_of(x, self._operands[0], shape)
            second = (
                float_of(y, self._scalar.dtype)
                if self._scalar
                else real_of(y, self._operands[1], shape)
            )
            code = f"{function}({{0}}, {{1}})"
            real = Apply(code, self._in_order(first, second), "float", preamble=preamble)
            return stored(real, self.result)
        wide = self._scalar.dtype if self._scalar else dtype
        code = (
            f"uvec2({function}({dtype_code(wide)}, {{0}}.x, {{1}}.x, {self._saturate}), 0u)".lower()
        )
        arguments = self._in_order(converted(x, dtype, wide), y)
        exact = Apply(code, arguments, wide, cost=3, preamble=preamble)
        return converted(exact, wide, dtype, self._saturate)

    def compute(self, x: Array, y: Array | Rounded) -> Array:
        function, dtype = _FUNCTIONS[self.name], self.result.dtype
        if not self._is_integer:
            x = real_values(x, self._operands[0])
            y = (
                y.element.astype(FLOAT32)
                if isinstance(y, Rounded)
                else real_values(y, self._operands[1])
            )
            return stored_values(function(*self._in_order(x, y)), self.result)
        y = y.element if isinstance(y, Rounded) else y
        # A product of two uint32 needs all 64 bits.
        wide = np.uint64 if self.name == "multiply" and dtype == np.uint32 else np.int64
        exact = function(*self._in_order(x.astype(wide), y.astype(wide)))
        return cast_values(exact, dtype, saturate=self._saturate)

    def _in_order(self, x: _T, y: _T) -> tuple[_T, _T]:
        return (y, x) if self._is_reversed else (x, y)


@cached
def _of_tensors(
    name: str, x: TensorInfo, y: TensorInfo, saturate: bool, quantization: Quantization | None
) -> Op:
    _check_kinds(x, y)
    shape, layout = broadcast_axes(x, y)
    result = TensorInfo(shape, x.dtype, _broadcast_quantization(x, shape), layout)
    return _Arithmetic(name, [x, y], result_like(result, quantization), saturate)


@cached
def _with_scalar(
    name: str,
    x: TensorInfo,
    held_as: DType | None,
    is_float: bool,
    is_reversed: bool,
    saturate: bool,
    quantization: Quantization | None,
) -> Pointwise:
    """The scalar takes x's dtype, unless that would lose a float's or a real value's fraction."""
    require_arithmetic(x, "y" if is_reversed else "x")
    dtype = FLOAT32 if x.quantization or (is_float and x.dtype.kind != "f") else x.dtype
    result = x if x.quantization else TensorInfo(x.shape, dtype, layout=x.layout)
    if held_as is not None and dtype.kind != "f" and dtype.itemsize < 4:
        # No one checks that it fits, so the op takes any int32: a uint8 plus -20 is darker.
        dtype = _INT32
    result = result_like(result, quantization)
    return _Arithmetic(name, [x], result, saturate, Option(dtype, held_as), is_reversed)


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


EXAMPLES = [
    *(example(each, "", ARITHMETIC, GREY, GREY) for each in (add, subtract, multiply, absdiff)),
    example(add, "broadcast", USUAL, COLOUR, (3,)),
]
