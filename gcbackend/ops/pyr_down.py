"""The next level of a Gaussian pyramid. The shader is `shaders/ops/pyr_down.comp`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.integers import ceil_div
from gcbackend.core.numbers import Array, DType
from gcbackend.ops.examples import GREY, USUAL, example
from gcbackend.ops.sampling import sample
from gcbackend.schedules.borders import Border
from gcbackend.schedules.sample.sampler import Pair, Sampler, Taps
from gcbackend.tensors.tensor import Tensor


def pyr_down(
    x: Any,
    *,
    border: str | None = None,
    constant: ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Blur with 5x5 binomial weights and keep every other pixel: a side n becomes (n + 1) // 2.

    The default border is "reflect101".
    """
    edge = Border.of(border, constant, "reflect101")
    return sample("pyr_down", x, _PyramidDown, (), layout, out, edge, constant)


class _PyramidDown(Sampler):
    path = "ops/pyr_down.comp"
    taps, has_fixed_taps = (5, 5), True
    totals = 16, 16

    def __init__(self, source_size: Pair, dtype: DType) -> None:
        self.output_size = ceil_div(source_size[0], 2), ceil_div(source_size[1], 2)

    def taps_of(self, rows: Array, columns: Array, *inputs: Array) -> tuple[Taps, Taps]:
        binomial = np.array([[1, 4, 6, 4, 1]], np.int64)
        return Taps(2 * rows - 2, binomial, 16), Taps(2 * columns - 2, binomial, 16)


EXAMPLES = [example(pyr_down, "", USUAL, GREY)]
