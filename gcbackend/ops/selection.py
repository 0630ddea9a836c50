"""Functions whose result is one of their operands, element by element."""

from numpy.typing import ArrayLike

from gcbackend.core.numbers import FLOAT32, DType, as_number
from gcbackend.expr.rounding import Rounded
from gcbackend.ops.cast import cast
from gcbackend.ops.elementwise import Argument, HeldNumber, as_arguments, dtype_of, evaluate
from gcbackend.ops.examples import GREY, example
from gcbackend.ops.logic import truths
from gcbackend.ops.quantize import dequantize
from gcbackend.tensors.tensor import Tensor


def maximum(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The larger of the two, or NaN if either is."""
    return evaluate("maximum", x1, x2, out=out)


def minimum(x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None) -> Tensor:
    """The smaller of the two, or NaN if either is."""
    return evaluate("minimum", x1, x2, out=out)


def where(
    condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /, *, out: Tensor | None = None
) -> Tensor:
    """`x1` where the condition is nonzero, and `x2` elsewhere. All three broadcast."""
    return evaluate("where", *truths([condition], x1, x2, out), _real(x1), _real(x2), out=out)


def clip(
    x: ArrayLike,
    /,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`minimum(maximum(x, min), max)`, where either bound may be left out.

    The result has x's dtype, but is float32 for integers with a float bound.
    """
    given = (bound for bound in (min, max) if bound is not None)
    first, *bounds = as_arguments((_real(x), *map(_real, given)), out)
    name = "clip" if len(bounds) == 2 else "minimum" if max is not None else "maximum"
    dtype = dtype_of(first)
    if dtype.kind != "f" and any(dtype_of(bound).kind not in "biu" for bound in bounds):
        dtype = FLOAT32
    bounds = [_as_bound(bound, dtype) for bound in bounds]
    return evaluate(name, first, *bounds or [first], out=out)


def _real(x: ArrayLike) -> ArrayLike:
    """Beside three operands and the result, no binding may be left for a table of scales."""
    return dequantize(x) if isinstance(x, Tensor) and x.quantization else x


def _as_bound(bound: Argument, dtype: DType) -> Argument:
    """The nearest that the dtype has. One beyond its range clips as its end does."""
    if isinstance(bound, Tensor):
        return bound if bound.dtype == dtype else cast(bound, dtype)
    if isinstance(bound, HeldNumber):
        return bound
    number = as_number(bound, "a bound")
    return float(number) if dtype.kind == "f" else Rounded.of(number, dtype).element.item()


EXAMPLES = [example(clip, "", "float16", GREY, min=0, max=1)]
