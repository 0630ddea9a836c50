"""Bitwise and logical functions, and the tests of a float's kind."""

from typing import Any

from numpy.typing import ArrayLike

from gcbackend.ops.comparisons import not_equal
from gcbackend.ops.elementwise import evaluate
from gcbackend.tensors.calls import device_of
from gcbackend.tensors.creation import asarray
from gcbackend.tensors.tensor import Tensor


def bitwise_and(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 & x2`, for integers or bool."""
    return evaluate("bitwise_and", x1, x2, out=out)


def bitwise_or(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 | x2`, for integers or bool."""
    return evaluate("bitwise_or", x1, x2, out=out)


def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 ^ x2`, for integers or bool."""
    return evaluate("bitwise_xor", x1, x2, out=out)


def bitwise_invert(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`~x`, for integers or bool."""
    return evaluate("bitwise_invert", x, out=out)


def bitwise_left_shift(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 << x2`. A count that is negative, or the dtype's width or more, gives 0."""
    return evaluate("bitwise_left_shift", x1, x2, out=out)


def bitwise_right_shift(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 >> x2`. A count that is negative, or the dtype's width or more, leaves 0 or -1."""
    return evaluate("bitwise_right_shift", x1, x2, out=out)


def logical_and(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether both are nonzero."""
    return evaluate("bitwise_and", *truths([x1, x2], out), out=out)


def logical_or(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether either is nonzero."""
    return evaluate("bitwise_or", *truths([x1, x2], out), out=out)


def logical_xor(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether just one is nonzero."""
    return evaluate("bitwise_xor", *truths([x1, x2], out), out=out)


def logical_not(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether x is zero."""
    return evaluate("bitwise_invert", *truths([x], out), out=out)


def isnan(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether x is NaN."""
    return evaluate("isnan", x, out=out)


def isinf(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether x is either infinity."""
    return evaluate("isinf", x, out=out)


def isfinite(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether x is neither an infinity nor NaN."""
    return evaluate("isfinite", x, out=out)


def signbit(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether x has its sign bit set, as -0.0 does."""
    return evaluate("signbit", x, out=out)


def truths(operands: list[Any], *beside: Any) -> list[Tensor | bool]:
    """Whether each is nonzero. Arrays go to the device of a tensor among them, or `beside` them."""
    device = device_of(*operands, *beside)

    def truth(x: Any) -> Tensor | bool:
        if isinstance(x, int | float):
            return bool(x)
        tensor = x if isinstance(x, Tensor) else asarray(x, device=device)
        return tensor if tensor.dtype.kind == "b" else not_equal(tensor, 0)

    return list(map(truth, operands))
