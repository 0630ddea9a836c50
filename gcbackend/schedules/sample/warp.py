"""The formula of affine and perspective warps."""

import itertools
import math
from fractions import Fraction
from typing import Any

import numpy as np

from gcbackend.core.arguments import as_array, as_choice
from gcbackend.core.numbers import Array
from gcbackend.schedules.sample.formula import LONGEST_SIDE, Interpolation, Pair, Taps, words_of

Matrix = tuple[tuple[float, ...], ...]

# Positions are clamped to this, which is outside every image.
_FAR = 2 * LONGEST_SIDE
# Rounding its entries to float64 leaves a singular matrix a determinant of about this share of
# the products that it is summed from.
_SINGULAR = Fraction(1, 2**50)


def as_matrix(value: Any, rows: int) -> Matrix:
    matrix = as_array(value, "matrix")
    if matrix.dtype.kind not in "fiu":
        raise TypeError(f"matrix must hold real numbers, got {value!r}")
    if matrix.shape != (rows, 3):
        raise ValueError(f"matrix must have shape ({rows}, 3), got {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise ValueError(f"matrix must hold finite numbers, got {matrix.tolist()}")
    return tuple(map(tuple, matrix.astype(np.float64).tolist()))


class Warp(Interpolation):
    path = "sample/warp.comp"
    upright = False

    def __init__(
        self,
        source_size: Pair,
        dtype: np.dtype[Any],
        matrix: Matrix,
        size: Pair,
        interpolation: str,
        inverse: bool,
        border: str,
    ) -> None:
        super().__init__(as_choice(interpolation, ("nearest", "linear"), "interpolation"), dtype)
        self.output_size = size
        exact = np.array([[Fraction(entry) for entry in row] for row in (*matrix, (0, 0, 1))[:3]])
        inverted = _inverted(exact)
        exact = exact if inverse else inverted
        # The most that each homogeneous coordinate reaches over the output.
        reach = abs(exact) @ [size[1], size[0], 1]
        # OpenCV's x86 builds send ties to even pixels here, which the perspective formula does.
        ties_to_even = self.largest and border in ("reflect", "reflect101", "wrap")
        self._perspective = len(matrix) == 3 or ties_to_even or max(reach) > _FAR
        if self._perspective:
            # As many bits as fit: the shader multiplies the divisor by a position in the source.
            most = max(reach[0], reach[1]) + reach[2] * max(source_size)
            unit = Fraction(2) ** (61 - most.numerator.bit_length() + most.denominator.bit_length())
        else:
            unit = Fraction(2**32)
        fixed = [[round(entry * unit) for entry in row] for row in exact]
        self._matrix = np.array(fixed, np.float64)
        rounding = 0 if self._perspective else 1 << (31 - self.bits)
        self.defines = {"PERSPECTIVE": self._perspective, "FAR_PIXELS": _FAR}
        self.parameters = {
            "slopes": words_of(*(entry for row in fixed for entry in row[:2])),
            "origin_x": words_of(fixed[0][2] + rounding),
            "origin_y": words_of(fixed[1][2] + rounding),
            "origin_w": words_of(fixed[2][2]),
        }

    def taps_of(self, rows: Array, columns: Array) -> tuple[Taps, Taps]:
        x, y, w = self._matrix @ [columns, rows, np.ones_like(rows)]
        positions = np.divide([y, x], w, np.full((2, len(w)), -float(_FAR)), where=w != 0)
        steps = np.clip(positions, -_FAR, _FAR) * 2**self.bits
        rounded = np.rint(steps) if self._perspective else np.floor(steps + 0.5)
        down, across = map(self.taps_at, rounded.astype(np.int64))
        return down, across

    def footprint(self, rows: range, columns: range) -> tuple[range, range] | None:
        corners = itertools.product((columns[0], columns[-1]), (rows[0], rows[-1]), (1,))
        divisors = np.array(list(corners)) @ self._matrix[2]
        crosses_horizon = divisors.min() <= 0 <= divisors.max()
        return None if crosses_horizon else super().footprint(rows, columns)


def _inverted(matrix: Array) -> Array:
    """The exact inverse of a 3x3 matrix of fractions."""
    adjugate = np.array(
        [
            [
                matrix[j - 2, i - 2] * matrix[j - 1, i - 1]
                - matrix[j - 2, i - 1] * matrix[j - 1, i - 2]
                for j in range(3)
            ]
            for i in range(3)
        ]
    )
    determinant = matrix[0] @ adjugate[:, 0]
    products = (math.prod(matrix[range(3), order]) for order in itertools.permutations(range(3)))
    if abs(determinant) <= _SINGULAR * sum(map(abs, products)):
        raise ValueError("matrix is singular: a warp needs an invertible one")
    return np.asarray(adjugate / determinant)
