"""Arithmetic on tensors and scalars, which broadcast and promote."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.ops.elementwise import HeldNumber, as_arguments, dtype_of, evaluate
from gcbackend.ops.examples import ARITHMETIC, COLOUR, GREY, USUAL, example
from gcbackend.ops.pointwise import as_option
from gcbackend.tensors.array_arguments import ArrayArgument
from gcbackend.tensors.host import as_ndarray
from gcbackend.tensors.tensor import Tensor

_NUMPY = (np.generic, np.ndarray, ArrayArgument)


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


def divide(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 / x2`. Integers give float32."""
    return evaluate("divide", x1, x2, out=out)


def floor_divide(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 // x2`, which rounds down. An integer divided by zero gives 0."""
    return evaluate("floor_divide", x1, x2, out=out)


def remainder(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 % x2`, which has the sign of `x2`. An integer divided by zero leaves 0."""
    return evaluate("remainder", x1, x2, out=out)


def pow(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 ** x2`. Integers wrap, and take no negative exponent."""
    return raised(x1, x2, out=out)


def square(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x * x`. Integers wrap."""
    return evaluate("square", x, out=out)


def reciprocal(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`1 / x`. Integers give float32."""
    return evaluate("reciprocal", x, out=out)


def positive(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`+x`: a copy."""
    return evaluate("positive", x, out=out)


def negative(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`-x`. Integers wrap."""
    return evaluate("negative", x, out=out)


def abs(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The absolute value. The lowest value of a signed integer wraps to itself."""
    return evaluate("abs", x, out=out)


def sign(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """-1, 0 or 1, in x's dtype. NaN gives NaN."""
    return evaluate("sign", x, out=out)


def copysign(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The magnitude of `x1` with the sign bit of `x2`."""
    return evaluate("copysign", x1, x2, out=out)


def nextafter(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The float next to `x1` in the direction of `x2`."""
    return evaluate("nextafter", x1, x2, out=out)


def real(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The real part, which for real numbers is a copy."""
    return evaluate("positive", x, out=out)


def conj(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The complex conjugate, which for real numbers is a copy."""
    return evaluate("positive", x, out=out)


def raised(x1: Any, x2: Any, out: Tensor | None = None, converts: bool = False) -> Tensor:
    """`pow`, with `evaluate`'s options."""
    base, exponent = as_arguments((x1, x2), out)
    if type(x2) is int and x2 == 2 and dtype_of(base).kind != "b":
        # The usual power, at the cost of one multiplication.
        return evaluate("square", base, out=out, converts=converts)
    is_integer = dtype_of(base).kind in "biu" and dtype_of(exponent).kind == "i"
    if is_integer and not isinstance(x2, Tensor) and (as_ndarray(x2) < 0).any():
        raise ValueError("an integer cannot be raised to a negative power: make either a float")
    return evaluate("pow", base, exponent, out=out, converts=converts)


def _combine(name: str, x: Any, y: Any, saturate: bool, out: Tensor | None) -> Tensor:
    """Here NumPy's scalars take the other operand's dtype too, as Python's do."""
    if isinstance(y, _NUMPY) and _takes_dtype_of(y, x):
        y = _as_number(y, "y")
    elif isinstance(x, _NUMPY) and _takes_dtype_of(x, y):
        x = _as_number(x, "x")
    return evaluate(name, x, y, out=out, saturate=bool(saturate))


def _takes_dtype_of(scalar: Any, other: Any) -> bool:
    if scalar.ndim or isinstance(other, int | float):
        return False
    if not isinstance(scalar, Tensor):
        return True
    # A held number has at most 32 bits.
    dtype = (other if isinstance(other, Tensor) else as_ndarray(other)).dtype
    return dtype.kind not in "iu" or dtype.itemsize < 8


def _as_number(scalar: Any, name: str) -> HeldNumber | float:
    number = as_option(scalar, name)
    return HeldNumber(number) if isinstance(number, Tensor) else number


EXAMPLES = [
    *(example(each, "", ARITHMETIC, GREY, GREY) for each in (add, subtract, multiply, absdiff)),
    example(add, "broadcast", USUAL, COLOUR, (3,)),
    example(floor_divide, "", "int16 int64 float32", GREY, GREY),
    example(pow, "", USUAL, GREY, GREY),
]
