"""The stored values in another dtype."""

from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.info import as_dtype
from gcbackend.schedules.map import conversions
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.tensor import Tensor


def cast(
    x: ArrayLike, dtype: DTypeLike, *, saturate: bool = True, out: Tensor | None = None
) -> Tensor:
    """Convert the stored values to bool, an integer, float16, bfloat16, float32 or float64.

    A float becomes an integer by rounding half to even, and NaN gives 0. Integers saturate, or wrap
    with `saturate=False`. Floats round as NumPy's do.
    """
    (x,) = as_tensors(x, out=out)
    return apply(conversions.cast(x.info, as_dtype(dtype), bool(saturate)), x, out=out)
