"""`==`, `!=`, `<`, `<=`, `>` and `>=`, as operators and as functions. Each gives a bool tensor.

As in NumPy 2 they are exact, except that a 64-bit integer is rounded to float64 to meet a float.
"""

import math
import operator
from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_array
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    DType,
    dtype_code,
    is_castable,
    real_values,
    require_castable,
)
from gcbackend.expr.rounding import Rounded, rounded
from gcbackend.expr.terms import PAIR, Apply, Constant, Expr, Load, include
from gcbackend.ops.cast import converted
from gcbackend.ops.examples import ARITHMETIC, GREY, USUAL, Example
from gcbackend.ops.pointwise import apply_with_options
from gcbackend.schedules.map.pointwise import Option, Pointwise, as_float32, broadcast_axes
from gcbackend.schedules.op import cached
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.host import as_ndarray
from gcbackend.tensors.protocols import on_host
from gcbackend.tensors.tensor import Tensor

RELATIONS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}
_MIRRORED = {
    "less": "greater",
    "less_equal": "greater_equal",
    "greater": "less",
    "greater_equal": "less_equal",
}
_GLSL = include("ops/comparison.glsl")
_FLOAT64, _ANSWERS = np.dtype(np.float64), np.dtype(np.uint8)


def equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 == x2`, exactly, as a bool tensor."""
    return _compare_on_device("equal", x1, x2, out)


def not_equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 != x2`, exactly, as a bool tensor."""
    return _compare_on_device("not_equal", x1, x2, out)


def less(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 < x2`, exactly, as a bool tensor."""
    return _compare_on_device("less", x1, x2, out)


def less_equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 <= x2`, exactly, as a bool tensor."""
    return _compare_on_device("less_equal", x1, x2, out)


def greater(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 > x2`, exactly, as a bool tensor."""
    return _compare_on_device("greater", x1, x2, out)


def greater_equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 >= x2`, exactly, as a bool tensor."""
    return _compare_on_device("greater_equal", x1, x2, out)


def _compare_on_device(name: str, x: Any, y: Any, out: Tensor | None) -> Tensor:
    if not isinstance(x, Tensor) and (isinstance(x, int | float) or isinstance(y, Tensor)):
        name, x, y = _MIRRORED.get(name, name), y, x
    # A list keeps the precision of its numbers, on either side.
    x, *_ = as_tensors(as_array(x, "x1") if isinstance(x, Sequence | float) else x, out=out)
    if not isinstance(y, int | float | Tensor):
        y = as_array(y, "x2") if isinstance(y, Sequence) else as_ndarray(y)
    for operand in x, y:
        if not isinstance(operand, int | float):
            require_castable(operand.dtype, "an operand")
    result: Tensor = compare(name, x, y, out)
    return result


def compare(name: str, x: Any, y: Any, out: Tensor | None = None) -> Any:
    """One of `RELATIONS`, where either operand is a tensor."""
    if not isinstance(x, Tensor):
        name, x, y = _MIRRORED.get(name, name), y, x
    if not (is_number := isinstance(y, (int, float))):
        y = _as_operand(y)
        is_number = isinstance(y, np.generic) and is_castable(y.dtype)
    if is_castable(x._info.dtype):
        if is_number:
            op, options = _with_number(name, x._info, y)
            return apply_with_options(op, x, options, out)
        if (isinstance(y, Tensor) or type(y) is np.ndarray) and is_castable(y.dtype):
            x, y = as_tensors(x, y)
            return apply(_of_tensors(name, x.info, y.info), x, y, out=out)
        if not (isinstance(y, Number) or hasattr(y, "__array__")):
            return NotImplemented
    # No device has such values, as with complex numbers, or the array has rules of its own.
    return RELATIONS[name](on_host(x), on_host(y))


def _as_operand(value: Any) -> Any:
    """A sequence, or an array that leaves operators to NumPy, becomes the array that NumPy sees."""
    if isinstance(value, np.generic | str | bytes):
        return value
    if isinstance(value, Sequence):
        return as_array(value, "the other operand")
    is_foreign = hasattr(value, "__array__") and not hasattr(value, "__array_ufunc__")
    if is_foreign:
        return as_ndarray(value)
    # NumPy hands its scalars to a ufunc as 0-d arrays.
    return value[()] if type(value) is np.ndarray and not value.ndim else value


class _Comparison(Pointwise):
    """Of two tensors. `answers` has a bit for each of less, equal, greater and unordered.

    They are data, so one shader serves all six comparisons.
    """

    def __init__(self, name: str, x: TensorInfo, y: TensorInfo) -> None:
        shape, layout = broadcast_axes(x, y)
        super().__init__(name, [x, y], TensorInfo(shape, bool, layout=layout))
        self._answers = _answers(name)

    def expr(self, x: Load, y: Load) -> Expr:
        first, second = self.inputs
        bits, dtype, answers = (
            _real_bits(y, second),
            _real_dtype(second),
            Constant.pair(self._answers),
        )
        if not _is_worth_rounding(second, first):
            return _compared(x, first, bits, dtype, answers)
        pair = rounded(y, second.dtype, dtype := _real_dtype(first))
        element = Apply("uvec2({0}.x, 0u)", (pair,), dtype, cost=0)
        tied = Apply("uvec2(answers_after({0}.y, {1}.x))", (pair, answers), PAIR, 0, preamble=_GLSL)
        return _compared(x, first, element, dtype, tied)

    def compute(self, x: Array, y: Array) -> Array:
        x, y = map(_real_array, (x, y), self.inputs)
        return _answered(x, y, self._answers)


class _ComparisonToNumber(Pointwise):
    """The host gives an element of `dtype` in place of the number, and the answers for that."""

    def __init__(self, name: str, x: TensorInfo, dtype: DType) -> None:
        result = TensorInfo(x.shape, bool, layout=x.layout)
        super().__init__(name, [x], result, [Option(dtype), Option(_ANSWERS)])
        self._x, self._dtype = x, dtype

    def expr(self, x: Load, y: Expr, answers: Expr) -> Expr:
        return _compared(x, self._x, y, self._dtype, answers)

    def compute(self, x: Array, y: Rounded, answers: Rounded) -> Array:
        return _answered(_real_array(x, self._x), y.element, int(answers.element))


_of_tensors, _to_number = cached(_Comparison), cached(_ComparisonToNumber)


@cached
def _with_number(name: str, x: TensorInfo, number: Any) -> tuple[Pointwise, tuple[float, int]]:
    """A Python number is rounded to a float tensor's dtype. A NumPy scalar keeps its own."""
    dtype = _real_dtype(x)
    is_weak = not isinstance(number, np.generic)
    is_float = isinstance(number, float) if is_weak else _is_float(number.dtype)
    value = float(number) if is_float or _is_float(dtype) else int(number)
    if is_float and dtype.itemsize == 8:
        dtype = _FLOAT64
    element = Rounded.of(value, dtype).element
    nearest, answers = float(element) if _is_float(dtype) else int(element), _answers(name)
    if value != value:
        answers = 0b1111 * (answers >> 3)
    elif not (is_weak and _is_float(dtype)):
        # No element lies between the number and the nearest, so only a tie needs another answer.
        answers = answers & ~0b10 | RELATIONS[name](nearest, value) << 1
    return _to_number(name, x, dtype), (nearest, answers)


def _answers(name: str) -> int:
    return sum(RELATIONS[name](x, 0) << bit for bit, x in enumerate((-1, 0, 1, math.nan)))


def _is_worth_rounding(y: TensorInfo, x: TensorInfo) -> bool:
    """Whether y is one float64 that can be rounded to x's dtype, so that no element is widened."""
    dtype = _real_dtype(x)
    return y.size == 1 and y.dtype == _FLOAT64 and dtype.kind in "iuf" and dtype.itemsize <= 4


def _compared(x: Load, info: TensorInfo, y: Expr, y_dtype: DType, answers: Expr) -> Apply:
    dtypes = _real_dtype(info), y_dtype

    def key(bits: Expr, dtype: DType) -> Apply:
        if not any(map(_is_float, dtypes)):
            return Apply(f"integer_key({dtype_code(dtype)}, {{0}})", (bits,), "uvec4")
        if all(each.itemsize <= 4 for each in dtypes):
            return Apply(f"float32_key({dtype_code(dtype)}, {{0}})", (bits,), "uvec4", cost=4)
        return Apply("float64_key({0})", (converted(bits, dtype, _FLOAT64),), "uvec4", cost=4)

    arguments = *map(key, (_real_bits(x, info), y), dtypes), answers
    code = "uvec2(compare_keys({0}, {1}, {2}.x), 0u)"
    return Apply(code, arguments, np.dtype(bool), cost=4, preamble=_GLSL)


def _answered(x: Array, y: Array, answers: int) -> Array:
    if _is_float(x.dtype) or _is_float(y.dtype):
        x, y = x.astype(_FLOAT64), y.astype(_FLOAT64)
    *ordered, unordered = (bool(answers >> bit & 1) for bit in range(4))
    return np.select([x < y, x == y, x > y], ordered, unordered)


def _real_bits(x: Load, info: TensorInfo) -> Expr:
    return as_float32(x, info) if info.quantization else x


def _real_array(x: Array, info: TensorInfo) -> Array:
    return real_values(x, info) if info.quantization else x


def _real_dtype(info: TensorInfo) -> DType:
    return FLOAT32 if info.quantization else info.dtype


def _is_float(dtype: DType) -> bool:
    """bfloat16's kind is not "f"."""
    return dtype.kind not in "biu"


EXAMPLES = [
    Example("less", lambda x, y: x < y, ARITHMETIC, (GREY, GREY)),
    Example("equal-number", lambda x: x == 0, f"{USUAL} int64 float64", (GREY,)),
]
