"""Roots, exponentials, logarithms and trigonometry. Integers give float32."""

from numpy.typing import ArrayLike

from gcbackend.ops.elementwise import evaluate
from gcbackend.ops.examples import GREY, example
from gcbackend.tensors.tensor import Tensor


def sqrt(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The square root, correctly rounded."""
    return evaluate("sqrt", x, out=out)


def hypot(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`sqrt(x1**2 + x2**2)`, with no overflow on the way."""
    return evaluate("hypot", x1, x2, out=out)


def exp(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """e to the power of x."""
    return evaluate("exp", x, out=out)


def expm1(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`exp(x) - 1`, accurate near 0 too."""
    return evaluate("expm1", x, out=out)


def log(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The natural logarithm."""
    return evaluate("log", x, out=out)


def log1p(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`log(1 + x)`, accurate near 0 too."""
    return evaluate("log1p", x, out=out)


def log2(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The logarithm in base 2."""
    return evaluate("log2", x, out=out)


def log10(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The logarithm in base 10."""
    return evaluate("log10", x, out=out)


def logaddexp(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """`log(exp(x1) + exp(x2))`, with no overflow on the way."""
    return evaluate("logaddexp", x1, x2, out=out)


def sin(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The sine of an angle in radians, of any size."""
    return evaluate("sin", x, out=out)


def cos(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The cosine of an angle in radians, of any size."""
    return evaluate("cos", x, out=out)


def tan(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The tangent of an angle in radians, of any size."""
    return evaluate("tan", x, out=out)


def asin(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The inverse sine, from -pi/2 to pi/2."""
    return evaluate("asin", x, out=out)


def acos(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The inverse cosine, from 0 to pi."""
    return evaluate("acos", x, out=out)


def atan(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The inverse tangent, from -pi/2 to pi/2."""
    return evaluate("atan", x, out=out)


def atan2(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The angle of the point whose y is `x1` and whose x is `x2`, from -pi to pi."""
    return evaluate("atan2", x1, x2, out=out)


def sinh(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic sine."""
    return evaluate("sinh", x, out=out)


def cosh(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic cosine."""
    return evaluate("cosh", x, out=out)


def asinh(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The inverse hyperbolic sine."""
    return evaluate("asinh", x, out=out)


def acosh(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The inverse hyperbolic cosine."""
    return evaluate("acosh", x, out=out)


def atanh(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The inverse hyperbolic tangent."""
    return evaluate("atanh", x, out=out)


def erf(x: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The error function."""
    return evaluate("erf", x, out=out)


EXAMPLES = [example(tan, "", "float16", GREY), example(hypot, "", "float32", GREY, GREY)]
