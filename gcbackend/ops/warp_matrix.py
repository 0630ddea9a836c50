"""From a user's matrix to the one that a warp reads: 3x3, output to input, in 64-bit integers.

In float32, positions on a large image would be out by a good part of a grey level. Where the warp
does not divide, the entries have 32 bits of fraction; otherwise they have as many as fit.
"""

import math
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.arguments import check_count
from gcbackend.core.bindings import bind, binding_capacity
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.plan import WORD_BYTES, Parameter, Variant
from gcbackend.expr.operand import Operand
from gcbackend.ops.sampling import as_float32, check_real
from gcbackend.runtime.device import Device
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.sample.sampler import FAR, Pair
from gcbackend.tensors.calls import apply, as_tensor_or_array
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.values import as_input

# Rounding its entries leaves a singular matrix a determinant of about 2**-bits of the products
# that it is summed from.
_SINGULAR_BITS_FLOAT64, _SINGULAR_BITS_FLOAT32 = 50, 21
# In a tensor, an entry this large counts as infinite.
_HUGE = 2.0**64
_TINY = _HUGE**-3
# It sends every pixel outside the image.
_NOWHERE = np.array([[0, 0, -FAR], [0, 0, -FAR], [0, 0, 1]], np.int64) << 32
# The adjugate's entries are `a * b - c * d`. These are the places of the four in a flat matrix.
_ADJUGATE = np.array(
    [
        [4, 2, 1, 5, 0, 2, 3, 1, 0],
        [8, 7, 5, 6, 8, 3, 7, 6, 4],
        [5, 1, 2, 3, 2, 0, 4, 0, 1],
        [7, 8, 4, 8, 6, 5, 6, 7, 3],
    ]
)
# float64 inverts a matrix well enough if its determinant loses no more bits than these.
_CANCELLED_BITS = 10
# Python gets through this many affine matrices before NumPy has made all its calls.
_FEW = 32


class MatrixForm(NamedTuple):
    """What a warp asks of its matrix."""

    rows: int
    inverse: bool
    divides: bool
    output_size: Pair
    longest_source_side: int


def described_fixed(batch: tuple[int, ...]) -> TensorInfo:
    return TensorInfo((*batch, 3, 3), np.int64)


def fixed_matrix(name: str, matrix: Any, form: MatrixForm, device: Device) -> tuple[Tensor, bool]:
    """Of one matrix or of several, and whether the warp must divide.

    It also must for a host's matrix that reaches `FAR`.
    """
    given = as_tensor_or_array(matrix, "matrix")
    check_real(given, "matrix")
    if given.shape[-2:] != (form.rows, 3) or given.ndim > 3:
        raise ValueError(
            f"matrix must have shape ({form.rows}, 3) or (N, {form.rows}, 3), got {given.shape}"
        )
    if isinstance(given, Tensor):
        floats = as_float32(given, device)
        return apply(_FixMatrix(name, floats.info, form), floats), form.divides
    if given.ndim == 2:
        fixed, divides = _checked(given, form, "matrix")
    else:
        check_count(len(given), "matrix")
        fixed, divides = _few_fixed(given, form) or _all_fixed(given, form)
    return as_input(fixed, device), divides


def _checked(matrix: Array, form: MatrixForm, name: str) -> tuple[Array, bool]:
    entries = tuple(matrix.astype(np.float64).ravel().tolist())
    if not all(map(math.isfinite, entries)):
        raise ValueError(f"{name} must hold finite numbers, got {matrix.tolist()}")
    if not (fixed := _exactly_fixed(entries, form, _SINGULAR_BITS_FLOAT64)):
        raise ValueError(f"{name} is singular: a warp needs an invertible one")
    return fixed


def _few_fixed(matrices: Array, form: MatrixForm) -> tuple[Array, bool] | None:
    """`_all_fixed` for one frame's faces. None unless all are affine and usual."""
    if form.divides or len(matrices) > _FEW:
        return None
    (height, width), entries = form.output_size, list[float]()
    for (a, b, c), (d, e, f) in matrices.astype(np.float64).tolist():
        determinant, products = a * e - b * d, abs(a * e) + abs(b * d)
        if not products / 2**_CANCELLED_BITS + _TINY < abs(determinant) < _HUGE:
            return None
        if not form.inverse:
            a, b, c, d, e, f = (
                *(e / determinant, -b / determinant, (b * f - c * e) / determinant),
                *(-d / determinant, a / determinant, (c * d - a * f) / determinant),
            )
        if not abs(a) * width + abs(b) * height + abs(c) < FAR:
            return None
        if not abs(d) * width + abs(e) * height + abs(f) < FAR:
            return None
        entries += a, b, c, d, e, f, 0.0, 0.0, 1.0
    return np.rint(np.array(entries) * 2.0**32).astype(np.int64).reshape(-1, 3, 3), False


def _all_fixed(matrices: Array, form: MatrixForm) -> tuple[Array, bool]:
    """`_exactly_fixed` for many at once, in float64. Those that it may not suit go one by one."""
    count, (height, width), divides = len(matrices), form.output_size, form.divides
    flat = np.zeros((9, count))
    flat[8], flat[: 3 * form.rows] = 1, matrices.reshape(count, 3 * form.rows).T
    with np.errstate(all="ignore"):
        a, b, c, d = flat[_ADJUGATE]
        plus, minus = a * b, c * d
        adjugate = plus - minus
        determinant = (flat[:3] * adjugate[::3]).sum(0)
        products = (abs(flat[:3]) * (abs(plus[::3]) + abs(minus[::3]))).sum(0)
        # Between these sizes, nothing that matters has overflowed or underflowed.
        is_usual = abs(determinant) > products / 2**_CANCELLED_BITS + _TINY
        is_usual &= abs(flat).max(0) < _HUGE

        rows = (flat if form.inverse else adjugate / determinant).T.reshape(count, 3, 3)
        reaches = abs(rows) @ (width, height, 1)
        reach = reaches[:, :2].max(1)
        if divides:
            _, exponent = np.frexp(reach + reaches[:, 2] * form.longest_source_side)
            rows = np.ldexp(rows, 62 - exponent[:, None, None])
        else:
            is_usual &= reach < FAR
            rows = rows * 2.0**32
        fixed = np.rint(rows).astype(np.int64)
    for index in np.flatnonzero(~is_usual):
        fixed[index], must_divide = _checked(matrices[index], form, f"matrix {index}")
        divides |= must_divide
    return fixed, divides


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
        self.name, self.inputs, self._form = name, (matrix,), form
        self.outputs = (described_fixed(matrix.shape[:-2]),)

    @property
    def settings(self) -> Hashable:
        return self._form[:3]

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (source,), (dest,), form = sources, dests, self._form
        if source.expr or not (source.view.is_dense and dest.is_plain):
            raise DeclinedError
        shader = Variant.of(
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
        }
        total, limits = dest.view.size // 9, builder.limits
        given_bytes, fixed_bytes = source.view.nbytes // total, dest.view.nbytes // total
        most = binding_capacity(limits) // fixed_bytes
        for first in range(0, total, most):
            count = min(most, total - first)
            start, place = source.view.offset + first * given_bytes, first * fixed_bytes
            read = bind(source.number, start, start + count * given_bytes, limits)
            written = bind(dest.number, place, place + count * fixed_bytes, limits)
            starts = {
                "first": (start - read.offset) // WORD_BYTES,
                "first_entry": (place - written.offset) // dest.view.itemsize,
            }
            builder.launch(shader, parameters | starts, count, (read, written))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        results = outputs[0].reshape(-1, 3, 3)
        results[...] = _NOWHERE
        for result, entries in zip(results, inputs[0].reshape(len(results), -1), strict=True):
            if (abs(entries) < _HUGE).all():
                fixed = _exactly_fixed(tuple(entries.tolist()), self._form, _SINGULAR_BITS_FLOAT32)
                if fixed and fixed[1] == self._form.divides:
                    result[...] = fixed[0]
