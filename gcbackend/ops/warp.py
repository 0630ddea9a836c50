"""Affine and perspective warps. The shader is `shaders/ops/warp.comp`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_choice
from gcbackend.core.numbers import Array, DType
from gcbackend.ops.examples import COLOUR, GREY, USUAL, example
from gcbackend.ops.sampling import as_batch, as_image_tensor, as_pair, sample
from gcbackend.ops.warp_matrix import MatrixForm, described_fixed, fixed_matrix
from gcbackend.schedules.borders import Border
from gcbackend.schedules.images import Image
from gcbackend.schedules.op import cached
from gcbackend.schedules.sample.sampler import FAR, Interpolator, Pair, Taps
from gcbackend.tensors.tensor import Tensor

_PERIODIC = Border.REFLECT, Border.REFLECT101, Border.WRAP

_image_of = cached(Image.of)


def warp_affine(
    x: Any,
    matrix: ArrayLike,
    size: Sequence[int],
    *,
    interpolation: str = "linear",
    inverse: bool = False,
    border: str = "constant",
    constant: ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Warp images into a (height, width) `size`, by "nearest" or "linear" interpolation.

    The 2x3 `matrix` takes an input position (x, y, 1) to the output, or with `inverse` an output
    position to the input. Pixel centres are at integers. `constant` defaults to real zero.
    N matrices give a batch of N: one from each image of a batch, or all from one image.
    """
    options = size, interpolation, inverse, border, constant, layout, out
    return _warp("warp_affine", 2, x, matrix, *options)


def warp_perspective(
    x: Any,
    matrix: ArrayLike,
    size: Sequence[int],
    *,
    interpolation: str = "linear",
    inverse: bool = False,
    border: str = "constant",
    constant: ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As `warp_affine`, with a 3x3 `matrix` whose last row gives the divisor."""
    options = size, interpolation, inverse, border, constant, layout, out
    return _warp("warp_perspective", 3, x, matrix, *options)


def _warp(
    name: str,
    rows: int,
    x: Any,
    matrix: ArrayLike,
    size: Sequence[int],
    interpolation: str,
    inverse: bool,
    border: str,
    constant: ArrayLike | None,
    layout: str | None,
    out: Tensor | None,
) -> Tensor:
    size, edge = as_pair(size, "size"), Border.of(border, constant, "constant")
    is_nearest = as_choice(interpolation, Interpolator.KINDS, "interpolation") == "nearest"
    x = as_image_tensor(x, out, matrix, constant)
    image = _image_of(x.info, layout)
    # OpenCV's x86 builds send ties to even pixels here, which the perspective formula does.
    divides = rows == 3 or (is_nearest and edge in _PERIODIC)
    form = MatrixForm(rows, bool(inverse), divides, size, max(image.height, image.width))
    fixed, divides = fixed_matrix(name, matrix, form, x.device)
    count = None
    if fixed.ndim == 3:
        x, layout, count = as_batch(x, layout), None, fixed.shape[0]
        if count == 1:
            fixed, count = fixed.reshape(3, 3), None
        elif x.shape[0] not in (1, count):
            raise ValueError(
                f"got {count} matrices for {x.shape[0]} images: give one for each, one for all, "
                "or a single image"
            )
    options = size, interpolation, divides, count
    return sample(name, x, _Warp, options, layout, out, edge, constant, (fixed,))


class _Warp(Interpolator):
    path = "ops/warp.comp"
    upright = False

    def __init__(
        self,
        source_size: Pair,
        dtype: DType,
        size: Pair,
        interpolation: str,
        divides: bool,
        count: int | None,
    ) -> None:
        super().__init__(interpolation, dtype)
        self.output_size, self._divides, self.pictures = size, divides, count
        self.is_affine = not divides
        self.inputs = (described_fixed(() if count is None else (count,)),)
        self.defines = {"PERSPECTIVE": divides, "FAR_PIXELS": FAR}

    def taps_of(self, rows: Array, columns: Array, *inputs: Array) -> tuple[Taps, Taps]:
        x, y, w = inputs[0].astype(np.float64) @ [columns, rows, np.ones_like(rows)]
        positions = np.divide([y, x], w, np.full((2, len(w)), -float(FAR)), where=w != 0)
        scaled = np.clip(positions, -FAR, FAR) * 2**self.bits
        rounded = np.rint(scaled) if self._divides else np.floor(scaled + 0.5)
        down, across = map(self.taps_at, rounded.astype(np.int64))
        return down, across


_AFFINE = [[0.9, 0.1, 3], [-0.1, 0.9, 2]]

EXAMPLES = [
    example(function, kind, USUAL, GREY, matrix=matrix, size=(200, 300), interpolation=kind)
    for kind in Interpolator.KINDS
    for function, matrix in ((warp_affine, _AFFINE), (warp_perspective, [*_AFFINE, [0.001, 0, 1]]))
] + [
    example(warp_affine, "tensor", "float32", GREY, (2, 3), size=(200, 300)),
    example(warp_affine, "several", "uint8", COLOUR, matrix=[_AFFINE] * 16, size=(112, 112)),
]
