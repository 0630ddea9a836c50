"""The six comparisons, with NumPy 2's results for any two real dtypes, or a dtype and a number.

They are exact, except that a 64-bit integer is rounded to float64 to meet a float.
"""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    DType,
    bits_of,
    cast_values,
    dtype_code,
    real_values,
)
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.terms import Apply, Constant, Expr, Load, include
from gcbackend.schedules.map.broadcasting import broadcast
from gcbackend.schedules.map.conversions import converted
from gcbackend.schedules.map.pointwise import Pointwise
from gcbackend.schedules.op import Op, cached

RELATIONS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}

_GLSL = include("ops/comparison.glsl")
_FLOAT64 = np.dtype(np.float64)


class _Comparison(Pointwise):
    """Of two tensors, or of one and a 0-d array.

    `answers` are the results where x is less, equal, greater and unordered. They are data, so one
    shader serves all six comparisons.
    """

    def __init__(
        self,
        name: str,
        answers: Sequence[bool],
        tensors: Sequence[TensorInfo],
        scalar: Array | None = None,
    ) -> None:
        shape, layout = broadcast(tensors[0], tensors[-1])
        super().__init__(name, tensors, TensorInfo(shape, bool, layout=layout))
        self._answers, self._scalar = answers, scalar
        self._dtypes = [*map(_real_dtype, tensors), *([] if scalar is None else [scalar.dtype])]
        self._has_float = any(map(_is_float, self._dtypes))

    def expr(self, *inputs: Load) -> Expr:
        operands = list(map(self._real_bits, inputs, self.inputs))
        if self._scalar is not None:
            high, low = divmod(bits_of(self._scalar), 1 << 32)
            operands.append(Constant.pair(low, high))
        answers = Constant.pair(sum(answer << bit for bit, answer in enumerate(self._answers)))
        keys = map(self._key, operands, self._dtypes)
        return Apply(
            "uvec2(compare_keys({0}, {1}, {2}.x), 0u)",
            (*keys, answers),
            self.result.dtype,
            cost=4,
            preamble=_GLSL,
        )

    def _real_bits(self, bits: Load, info: TensorInfo) -> Expr:
        if info.quantization is None:
            return bits
        return stored(real_of(bits, info, self.result.shape), TensorInfo((), FLOAT32))

    def _key(self, bits: Expr, dtype: DType) -> Apply:
        if not self._has_float:
            return Apply(f"integer_key({dtype_code(dtype)}, {{0}})", (bits,), "uvec4")
        if all(each.itemsize <= 4 for each in self._dtypes):
            return Apply(f"float32_key({dtype_code(dtype)}, {{0}})", (bits,), "uvec4", 4)
        return Apply("float64_key({0})", (converted(bits, dtype, _FLOAT64),), "uvec4", 4)

    def compute(self, *inputs: Array) -> Array:
        pairs = zip(inputs, self.inputs, strict=True)
        operands = [real_values(x, info) if info.quantization else x for x, info in pairs]
        operands += [] if self._scalar is None else [self._scalar]
        x, y = (each.astype(_FLOAT64) if self._has_float else each for each in operands)
        less, equal, greater, unordered = self._answers
        return np.select([x < y, x == y, x > y], [less, equal, greater], unordered)


@cached
def compare(name: str, x: TensorInfo, y: TensorInfo) -> Op:
    return _Comparison(name, _answers(name), [x, y])


@cached
def compare_to_number(name: str, x: TensorInfo, number: Any) -> Op:
    """A Python number is rounded to a float tensor's dtype. A NumPy scalar keeps its own."""
    dtype = _real_dtype(x)
    is_weak = not isinstance(number, np.generic)
    is_float = isinstance(number, float) if is_weak else _is_float(number.dtype)
    value = float(number) if is_float or _is_float(dtype) else int(number)
    if is_float and dtype.itemsize == 8:
        dtype = _FLOAT64
    nearest = _nearest(value, dtype)
    neighbour = float(nearest) if _is_float(dtype) else int(nearest)
    less, equal, greater, unordered = _answers(name)
    if value != value:
        less = equal = greater = unordered
    elif not (is_weak and _is_float(dtype)):
        # No element lies between the number and its neighbour, so only a tie needs another answer.
        equal = RELATIONS[name](neighbour, value)
    return _Comparison(name, (less, equal, greater, unordered), [x], nearest)


def _answers(name: str) -> list[bool]:
    return [RELATIONS[name](x, 0) for x in (-1, 0, 1, math.nan)]


def _nearest(value: int | float, dtype: DType) -> Array:
    if _is_float(dtype):
        return cast_values(value, dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.array(round(min(max(value, low), high)) if value == value else 0, dtype)


def _real_dtype(info: TensorInfo) -> DType:
    return FLOAT32 if info.quantization else info.dtype


def _is_float(dtype: DType) -> bool:
    """bfloat16's kind is not "f"."""
    return dtype.kind not in "biu"
