"""The stored values in another dtype."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.info import TensorInfo, as_dtype
from gcbackend.core.numbers import Array, DType, cast_values, dtype_code, require_castable
from gcbackend.expr.terms import Apply, Expr, Load, include
from gcbackend.ops.examples import GREY, example
from gcbackend.schedules.map.pointwise import Pointwise
from gcbackend.schedules.op import cached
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
    return apply(cast_op(x.info, as_dtype(dtype), bool(saturate)), x, out=out)


class _Cast(Pointwise):
    """With `truncate`, a float becomes an integer by rounding toward zero."""

    def __init__(self, x: TensorInfo, dtype: DType, saturate: bool, truncate: bool = False) -> None:
        require_castable(x.dtype, "x")
        require_castable(dtype, "the result")
        result = x if dtype == x.dtype else TensorInfo(x.shape, dtype, layout=x.layout)
        super().__init__("cast", [x], result)
        self._saturate = saturate
        self._truncate = truncate and x.dtype.kind not in "biu" and dtype.kind in "iu"

    def expr(self, x: Load) -> Expr:
        source, dest = self.inputs[0].dtype, self.result.dtype
        return converted(x, source, dest, self._saturate, self._truncate)

    def compute(self, x: Array) -> Array:
        x = np.trunc(x.astype(np.float64)) if self._truncate else x
        return cast_values(x, self.result.dtype, saturate=self._saturate)


cast_op = cached(_Cast)


def converted(
    bits: Expr, source: DType, dest: DType, saturate: bool = True, truncate: bool = False
) -> Expr:
    """An element's bits as those of another dtype."""
    if source == dest:
        return bits
    dtypes = f"{dtype_code(source)}, {dtype_code(dest)}"
    options = f"{saturate}, {truncate}".lower()
    # By way of float32, a 32-bit integer would be rounded twice.
    rounds_twice = dest.name == "bfloat16" and source in (np.int32, np.uint32)
    if rounds_twice or 8 in (source.itemsize, dest.itemsize):
        code = f"cast_wide({dtypes}, {{0}}, {options})"
        preamble = include("ops/wide.glsl")
        return Apply(code, (bits,), dest, cost=60, branches=9, is_wide=True, preamble=preamble)
    code = f"uvec2(cast_bits({dtypes}, {{0}}.x, {options}), 0u)"
    return Apply(code, (bits,), dest, cost=3, preamble=include("ops/cast.glsl"))


EXAMPLES = [
    example(cast, f"to-{dtype}-from", "int32 float32", GREY, dtype=dtype)
    for dtype in ("uint8", "float16", "float32", "int64", "float64")
]
