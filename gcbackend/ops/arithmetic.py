"""Arithmetic on two tensors of one dtype, which broadcast, or on a tensor and a scalar."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.schedules.map.arithmetic import Operand, Scalar, arithmetic
from gcbackend.tensors.calls import apply, as_tensors, quantization_of
from gcbackend.tensors.tensor import Tensor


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
    first: Operand
    second: Operand
    if _weakness(y) >= max(_weakness(x), 1):
        tensors = as_tensors(x, out=out)
        first, second = tensors[0].info, Scalar.beside(tensors[0].info, y, "y")
    elif _weakness(x):
        tensors = as_tensors(y, out=out)
        first, second = Scalar.beside(tensors[0].info, x, "x"), tensors[0].info
    else:
        tensors = as_tensors(x, y, out=out)
        first, second = tensors[0].info, tensors[1].info
    operation = arithmetic(name, first, second, bool(saturate), quantization_of(out))
    return apply(operation, *tensors, out=out)


def _weakness(value: Any) -> int:
    """The weaker operand takes the other's dtype: arrays 0, NumPy scalars 1, Python ones 2."""
    if isinstance(value, np.generic | np.ndarray):
        return int(value.ndim == 0)
    return 2 if isinstance(value, int | float) else 0
