"""`non_maxima_suppression`: the local maxima of an image."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import FLOAT32, Array, dtype_code, real_values, stored_values
from gcbackend.core.regions import BorderSize
from gcbackend.core.tuning.stencil import StencilTuning
from gcbackend.ops.examples import GREY, USUAL, example
from gcbackend.ops.filtering import apply_filter
from gcbackend.schedules.stencil.formula import Padded, StencilFormula, StencilPass
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.tensor import Tensor


def non_maxima_suppression(
    x: Tensor | ArrayLike,
    *,
    border: str | None = None,
    constant: Tensor | ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """x where it is >= the three above and the one to the left, and > the other four; else 0."""
    return apply_filter(NonMaximaFormula(), x, ImageOptions(border, constant, layout), out)


@dataclass(frozen=True)
class NonMaximaFormula(StencilFormula):
    name = "non_maxima_suppression"

    @property
    def halo(self) -> BorderSize:
        return BorderSize(1)

    def passes(
        self, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning
    ) -> Iterator[StencilPass]:
        compute = FLOAT32 if _is_real(source) else f"{source.dtype.kind}4"
        defines = {"COMPUTE": dtype_code(compute)}
        yield StencilPass("ops/non_maxima.comp", self.halo, defines, tuning.short_formula_rows, 9)

    def evaluate(self, padded: Padded, source: TensorInfo, dest: TensorInfo) -> Array:
        values = real_values(padded.values, source) if _is_real(source) else padded.values
        cells = list(padded._replace(values=values).cells())
        before, x, after = cells[:4], cells[4], cells[5:]
        kept = np.all([x >= cell for cell in before] + [x > cell for cell in after], axis=0)
        return stored_values(np.where(kept, x, 0), dest)


def _is_real(info: TensorInfo) -> bool:
    return info.dtype.kind == "f" or info.quantization is not None


EXAMPLES = [example(non_maxima_suppression, "", USUAL, GREY)]
