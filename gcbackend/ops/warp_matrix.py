"""From a user's matrix to the one that a warp reads: 3x3, output to input, in 64-bit integers.

In float32, positions on a large image would be out by a good part of a grey level. Where the warp
does not divide, the entries have 32 bits of fraction; otherwise they have as many as fit.
"""

import math
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.arguments import as_array, check_plain
from gcbackend.core.bindings import bind
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import FLOAT32, Array, is_castable
from gcbackend.core.plan import WORD_BYTES, Parameter, Shader
from gcbackend.expr.operand import Operand
from gcbackend.ops.cast import cast
from gcbackend.runtime.device import Device
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.sample.sampler import LONGEST_SIDE, Pair
from gcbackend.tensors.calls import apply
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.values import as_input

FIXED_MATRIX = TensorInfo((3, 3), np.int64)
# Positions are clamped to this, which is outside every image.
FAR = 2 * LONGEST_SIDE
# Rounding its entries leaves a singular matrix a determinant of about 2**-bits of the products
# that it is summed from.
_SINGULAR_BITS_FLOAT64, _SINGULAR_BITS_FLOAT32 = 50, 21
# In a tensor, an entry this large counts as infinite.
_HUGE = 2.0**64
# It sends every pixel outside the image.
_NOWHERE = np.array([[0, 0, -FAR], [0, 0, -FAR], [0, 0, 1]], np.int64) << 32


class MatrixForm(NamedTuple):
    """What a warp asks of its matrix."""

    rows: int
    inverse: bool
    divides: bool
    output_size: Pair
    longest_source_side: int


def fixed_matrix(name: str, matrix: Any, form: MatrixForm, device: Device) -> tuple[Tensor, bool]:
    """And whether the warp must divide, as it also does for a host's matrix that reaches `FAR`."""
    if isinstance(matrix, Tensor):
        check_plain(matrix, "matrix")
        _check(matrix, is_castable(matrix.dtype) and matrix.dtype.kind != "b", form)
        floats = matrix if matrix.dtype == FLOAT32 else cast(matrix, FLOAT32)
        return apply(_FixMatrix(name, floats.info, form), floats), form.divides
    array = as_array(matrix, "matrix")
    _check(array, array.dtype.kind in "fiu", form)
    entries = tuple(array.astype(np.float64).ravel().tolist())
    if not all(map(math.isfinite, entries)):
        raise ValueError(f"matrix must hold finite numbers, got {array.tolist()}")
    if not (fixed := _exactly_fixed(entries, form, _SINGULAR_BITS_FLOAT64)):
        raise ValueError("matrix is singular: a warp needs an invertible one")
    return as_input(fixed[0], device), fixed[1]


def _check(matrix: Array | Tensor, is_real: bool, form: MatrixForm) -> None:
    if not is_real:
        raise TypeError(f"matrix must hold real numbers, got dtype {matrix.dtype}")
    if matrix.shape != (form.rows, 3):
        raise ValueError(f"matrix must have shape ({form.rows}, 3), got {matrix.shape}")


@lru_cache(maxsize=256)
def _exactly_fixed(
    entries: tuple[float, ...], form: MatrixForm, singular_bits: int
) -> tuple[Array, bool] | None:
    """None if it is singular. The matrix is kept as integers over one denominator."""
    ratios = [entry.as_integer_ratio() for entry in entries]
    denominator = max([bottom for _, bottom in ratios])
    matrix = [top * (denominator // bottom) for top, bottom in ratios] + [0, 0, denominator]
    a, b, c, d, e, f, g, h, i = matrix = matrix[:9]
    products = a * e * i, b * f * g, c * d * h, -c * e * g, -b * d * i, -a * f * h
    determinant = sum(products)
    if abs(determinant) << singular_bits <= sum(map(abs, products)):
        return None
    if not form.inverse:
        factor, denominator = denominator if determinant > 0 else -denominator, abs(determinant)
        adjugate = (
            *(e * i - f * h, c * h - b * i, b * f - c * e),
            *(f * g - d * i, a * i - c * g, c * d - a * f),
            *(d * h - e * g, b * g - a * h, a * e - b * d),
        )
        matrix = [entry * factor for entry in adjugate]

    # The most that each homogeneous coordinate reaches over the output.
    (height, width), (a, b, c, d, e, f, g, h, i) = form.output_size, map(abs, matrix)
    reach = max(a * width + b * height + c, d * width + e * height + f)
    bits, divides = 32, form.divides or reach > FAR * denominator
    if divides:
        # The shader multiplies the divisor by a position in the source.
        most = reach + (g * width + h * height + i) * form.longest_source_side
        common = math.gcd(most, denominator)
        bits = 61 - (most // common).bit_length() + (denominator // common).bit_length()
    up, denominator = max(bits, 0), denominator << max(-bits, 0)
    fixed = [_nearest(entry << up, denominator) for entry in matrix]
    return np.array(fixed, np.int64).reshape(3, 3), divides


def _nearest(dividend: int, divisor: int) -> int:
    """Ties go to even."""
    quotient, rest = divmod(dividend, divisor)
    return quotient + (2 * rest + (quotient & 1) > divisor)


@cached
class _FixMatrix(Op):
    """The same on the device, in float32. A matrix that will not do becomes `_NOWHERE`."""

    def __init__(self, name: str, matrix: TensorInfo, form: MatrixForm) -> None:
        self.name, self.inputs, self.outputs, self._form = name, (matrix,), (FIXED_MATRIX,), form

    @property
    def settings(self) -> Hashable:
        return self._form[:3]

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (source,), (dest,), form = sources, dests, self._form
        if source.expr or not (source.view.is_dense and dest.is_plain):
            raise DeclinedError
        bindings = [bind(x.number, *x.view.extent, builder.limits) for x in (source, dest)]
        shader = Shader.variant(
            "ops/warp_matrix.comp",
            ROWS=form.rows,
            INVERSE=form.inverse,
            PERSPECTIVE=form.divides,
            FAR_PIXELS=FAR,
        )
        parameters: dict[str, Parameter] = {
            "output_size": form.output_size[::-1],
            "longest_source_side": form.longest_source_side,
            "singular": 2.0**-_SINGULAR_BITS_FLOAT32,
            "huge": _HUGE,
            "first": (source.view.offset - bindings[0].offset) // WORD_BYTES,
        }
        builder.launch(shader, parameters, 1, bindings)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        outputs[0][...] = _NOWHERE
        if (abs(inputs[0]) < _HUGE).all():
            entries = tuple(inputs[0].ravel().tolist())
            fixed = _exactly_fixed(entries, self._form, _SINGULAR_BITS_FLOAT32)
            if fixed and fixed[1] == self._form.divides:
                outputs[0][...] = fixed[0]
