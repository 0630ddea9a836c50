"""The matrix product."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import FLOAT32, Array, DType, cast_values, is_castable
from gcbackend.core.promotion import promoted
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Load
from gcbackend.ops.cast import cast
from gcbackend.ops.examples import example
from gcbackend.runtime.device import Device
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.matmul.planning import plan_product
from gcbackend.schedules.matmul.product import Product, stored_sums
from gcbackend.schedules.op import Op, cached
from gcbackend.tensors.array_arguments import ArrayArgument
from gcbackend.tensors.calls import apply, as_tensors, device_of
from gcbackend.tensors.creation import asarray
from gcbackend.tensors.host import as_ndarray
from gcbackend.tensors.tensor import Tensor

_FLOATS = np.dtype(np.float16), FLOAT32


def matmul(a: Any, b: Any, /, *, out: Tensor | None = None) -> Tensor:
    """`numpy.matmul`, which is `a @ b`, in float32 or float16. It sums in float32.

    The last two axes hold matrices, and the others broadcast. A vector counts as a row on the left
    and as a column on the right.
    """
    a, b = as_factors("matmul", out, a=a, b=b)
    return apply(Matmul(a.info, b.info), a, b, out=out)


def as_factors(name: str, out: Tensor | None, **operands: Any) -> list[Tensor]:
    """The operands on one device. The first two get one float dtype, which a third may exceed."""
    device = device_of(*operands.values(), out)
    tensors = as_tensors(*(_as_tensor(x, device) for x in operands.values()), out=out)
    common, factors = _float_dtype(tensors[0].dtype, tensors[1].dtype), list[Tensor]()
    for key, x in zip(operands, tensors, strict=True):
        if x.quantization:
            raise TypeError(f"{key} is quantised, but {name} takes floats: use dequantize")
        dtype = common if len(factors) < 2 else _float_dtype(x.dtype, factors[0].dtype)
        if dtype is None:
            given = " and ".join(
                f"{k} is {x.dtype}" for k, x in zip(operands, tensors, strict=True)
            )
            raise TypeError(
                f"{name} computes in float32 or float16, but {given}: use cast(x, 'float32')"
            )
        factors.append(x if x.dtype == dtype else cast(x, dtype))
    return factors


def takes_dtypes(a: Array | Tensor, b: Array | Tensor) -> bool:
    """Whether `matmul` computes in the dtype that these promote to."""
    return _float_dtype(*(FLOAT32 if _is_wide_array(x) else x.dtype for x in (a, b))) is not None


def _is_wide_array(x: Array | Tensor) -> bool:
    """Such an array counts as float32, under `jit` too."""
    return isinstance(x, np.ndarray | ArrayArgument) and x.dtype.name == "float64"


def _as_tensor(x: Any, device: Device | None) -> Tensor:
    x = x if isinstance(x, Tensor) else as_ndarray(x)
    if _is_wide_array(x):
        x = x.astype(FLOAT32) if isinstance(x, Tensor) else cast_values(x, FLOAT32)
    return x if isinstance(x, Tensor) else asarray(x, device=device)


def _float_dtype(*dtypes: DType) -> DType | None:
    is_real = all(is_castable(dtype) and dtype != np.float64 for dtype in dtypes)
    return promoted(*dtypes) if is_real and promoted(*dtypes) in _FLOATS else None


@cached
class Matmul(Op):
    name = "matmul"
    takes_any_stores = True

    def __init__(self, a: TensorInfo, b: TensorInfo) -> None:
        shapes = f"shapes {a.shape} and {b.shape}"
        if not (a.ndim and b.ndim):
            raise ValueError(f"matmul needs an axis in each operand, got {shapes}: use multiply")
        if a.shape[-1] != (depth := b.shape[-2:][0]):
            raise ValueError(
                f"{shapes} cannot be multiplied: a has {a.shape[-1]} columns, and b {depth} rows"
            )
        try:
            self._batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        except ValueError:
            raise ValueError(f"the batch axes of {shapes} do not broadcast") from None
        shape = self._batch + a.shape[-2:-1] + b.shape[1:][-1:]
        self.inputs, self.outputs = (a, b), (TensorInfo(shape, a.dtype),)

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        if any(source.expr for source in sources):
            raise DeclinedError
        (a, b), rank = sources, len(self._batch)
        # Both operands become lines of taps, and the result gets the axes that vectors lack.
        left = a.view.broadcast_to((*self._batch, *(1, *a.view.shape)[-2:]))
        right = _swapped(b.view) if len(b.view.shape) > 1 else b.view
        right = right.broadcast_to((*self._batch, *(1, *right.shape)[-2:]))
        lines = Load(a.buffer, left), Load(b.buffer, right)
        sides = zip((left, right), self.inputs, strict=True)
        key = (
            *map(range, self._batch),
            *(range(x.shape[-2]) if y.ndim > 1 else None for x, y in sides),
        )
        result = stored_sums(dests[0], self.outputs[0].dtype).with_views(lambda x: x.at(key))

        # Results are stored along their rows.
        (rows, columns), (down, across) = result.shape[rank:], result.dest.view.strides[rank:]
        if rows > 1 and (columns == 1 or abs(down) < abs(across)):
            lines, result = lines[::-1], result.with_views(_swapped)
        # Matrices that share their weights are more rows of one product.
        source, weights = lines
        shared = [axis for axis in range(rank) if axis not in weights.view.varying_axes][-2:]
        batch = [axis for axis in range(rank) if axis not in shared]
        as_rows = [*batch, *[None] * (2 - len(shared)), *shared, rank, rank + 1]
        product = Product(
            Load(source.buffer, _with_axes(source.view, as_rows)),
            Load(weights.buffer, _with_axes(weights.view, [*batch, rank, None, None, rank + 1])),
            result.with_views(lambda view: _with_axes(view, as_rows)),
        )
        plan_product(builder, product)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        outputs[0][...] = np.matmul(*(x.astype(np.float64) for x in inputs))


def _swapped(view: View) -> View:
    *batch, rows, columns = range(len(view.shape))
    return view.permuted([*batch, columns, rows])


def _with_axes(view: View, axes: Sequence[int | None]) -> View:
    """None is a new axis of length 1. Of an axis that is left out, the first position stays."""
    shape = tuple(1 if axis is None else view.shape[axis] for axis in axes)
    strides = tuple(0 if axis is None else view.strides[axis] for axis in axes)
    return View(view.dtype, shape, strides, view.offset)


EXAMPLES = [
    example(matmul, "", "float16 float32", (2048, 2048), (2048, 2048)),
    example(matmul, "vector", "float32", (1000, 2048), (2048,)),
    example(matmul, "small", "float32", (4096, 3, 3), (4096, 3, 3)),
]
