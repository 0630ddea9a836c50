"""`dilate` and `erode`: the largest and the smallest value under a footprint."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.tuning.stencil import StencilTuning
from gcbackend.ops.examples import GREY, USUAL, example
from gcbackend.ops.filtering import LARGEST_SEPARABLE, apply_filter, sized_examples
from gcbackend.ops.ranks import RankFormula
from gcbackend.schedules.stencil.formula import Padded, StencilPass, TwoPasses, shifts
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.tensor import Tensor

# A footprint with no more cells is part of the shader, as the bits of two ints.
_MOST_FIXED_CELLS = 62


def dilate(
    x: Tensor | ArrayLike,
    size: int | Sequence[int] | None = None,
    *,
    footprint: ArrayLike | None = None,
    border: str | None = None,
    constant: Tensor | ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The largest value in each window, of a `size` up to 255, by default 3.

    A `footprint` takes the place of the size: a boolean mask with odd sides up to 31, not mirrored.
    """
    return apply_filter(
        DilateFormula.of(size, footprint, 2), x, ImageOptions(border, constant, layout), out
    )


def erode(
    x: Tensor | ArrayLike,
    size: int | Sequence[int] | None = None,
    *,
    footprint: ArrayLike | None = None,
    border: str | None = None,
    constant: Tensor | ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The smallest value in each window. The arguments are as in `dilate`."""
    return apply_filter(
        ErodeFormula.of(size, footprint, 2), x, ImageOptions(border, constant, layout), out
    )


class _Extremum(RankFormula):
    largest_size, largest_footprint = LARGEST_SEPARABLE, 63
    pick: ClassVar[np.ufunc]

    def passes(
        self, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning
    ) -> Iterator[StencilPass | TwoPasses]:
        is_split = self.mask is None and min(self.height, self.width) > 1
        if not is_split or max(self.height, self.width) <= tuning.largest_one_pass_extremum:
            yield self._pass(source, dest, tuning)
        if is_split:
            down = replace(self, width=1)._pass(source, source, tuning)
            yield TwoPasses(down, replace(self, height=1)._pass(source, dest, tuning), source.dtype)

    def _pass(self, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning) -> StencilPass:
        separable, mask = self.mask is None, self.mask or b""
        taps = self.height + self.width if separable else len(mask)
        rows = tuning.reduction_rows(self.height, self.width, separable)
        defines = self._key_defines(source, dest)
        defines |= {"LARGEST": self.pick is np.maximum, "SEPARABLE": separable, "ANY_ORDER": True}
        is_masked = len(mask) > min(tuning.most_unrolled_cells, _MOST_FIXED_CELLS)
        cells = 0 if is_masked else sum(inside << i for i, inside in enumerate(mask))
        defines |= {"MASKED": is_masked, "FIRST_CELLS": cells % 2**31, "LAST_CELLS": cells >> 31}
        words = self._mask_words if is_masked else ()
        return StencilPass("ops/morphology.comp", self.halo, defines, rows, taps, words)

    def _select(self, padded: Padded) -> Array:
        if self.mask is not None:
            return functools.reduce(self.pick, itertools.compress(padded.cells(), self.mask))
        keys, image = padded.values, padded.image
        for axis, size in ((image.height_axis, self.height), (image.width_axis, self.width)):
            keys = functools.reduce(self.pick, shifts(keys, axis, size))
        return keys


class DilateFormula(_Extremum):
    name, pick = "dilate", np.maximum


class ErodeFormula(_Extremum):
    name, pick = "erode", np.minimum
    nans_first = True


EXAMPLES = [
    *sized_examples(dilate),
    *sized_examples(erode),
    example(dilate, "cross", USUAL, GREY, footprint=[[0, 1, 0], [1, 1, 1], [0, 1, 0]]),
]
