"""Rounding to whole numbers, which keeps the dtype."""

from numpy.typing import ArrayLike

from gcbackend.ops.elementwise import evaluate
from gcbackend.ops.examples import GREY, example
from gcbackend.tensors.tensor import Tensor


def ceil(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The least whole number that is not below x, in x's dtype."""
    return evaluate("ceil", x, out=out)


def floor(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The greatest whole number that is not above x, in x's dtype."""
    return evaluate("floor", x, out=out)


def round(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The nearest whole number, in x's dtype. A tie goes to the even one."""
    return evaluate("round", x, out=out)


def trunc(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """x without its fraction, in x's dtype."""
    return evaluate("trunc", x, out=out)


EXAMPLES = [example(round, "", "float32", GREY)]
