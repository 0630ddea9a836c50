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
from gcbackend.core.tuning.stencil import BlockRows, StencilTuning
from gcbackend.ops.examples import GREY, USUAL, VOLUME, example
from gcbackend.ops.filtering import LARGEST_SEPARABLE, apply_filter, filtered_axes, sized_examples
from gcbackend.ops.ranks import RankFormula
from gcbackend.schedules.stencil.formula import DepthFirst, Padded, StencilPass, TwoPasses, Way
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.tensor import Tensor

# A footprint with no more cells is part of the shader, as the bits of two ints.
_MOST_FIXED_CELLS = 62
# Some drivers end an invocation whose loops take many more turns in all.
_MOST_TURNS = 1 << 15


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
    """The largest value in each window, of a `size` as in `box`, by default 3.

    A `footprint` takes the place of the size: a boolean mask with sides up to 63, not mirrored.
    """
    formula = DilateFormula.of(size, footprint, filtered_axes(x, layout))
    return apply_filter(formula, x, ImageOptions(border, constant, layout), out)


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
    formula = ErodeFormula.of(size, footprint, filtered_axes(x, layout))
    return apply_filter(formula, x, ImageOptions(border, constant, layout), out)


class _Extremum(RankFormula):
    largest_size, largest_footprint = LARGEST_SEPARABLE, 63
    pick: ClassVar[np.ufunc]

    def passes(self, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning) -> Iterator[Way]:
        if self.mask is not None:
            yield self._footprint_pass(self.mask, source, dest, tuning)
        elif self.depth == 1:
            yield from self._in_slices(source, dest, tuning)
        else:
            rest = (
                list(self._in_slices(source, dest, tuning)) if self.height * self.width > 1 else []
            )
            first = self._pass(self.depth, 1, source, source if rest else dest, tuning)
            yield DepthFirst(first, rest, source.dtype)

    def _in_slices(
        self, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning
    ) -> Iterator[StencilPass | TwoPasses]:
        height, width = self.height, self.width
        whole = self._pass(height, width, source, dest, tuning)
        if min(height, width) > 1:
            yield whole._replace(is_tiled=True)
        if min(height, width) == 1 or max(height, width) <= tuning.largest_one_pass_extremum:
            yield whole
        if min(height, width) > 1:
            down = self._pass(height, 1, source, source, tuning)
            yield TwoPasses(down, self._pass(1, width, source, dest, tuning), source.dtype)

    def _pass(
        self, height: int, width: int, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning
    ) -> StencilPass:
        """Over a whole rectangle."""
        defines = self._key_defines(source, dest)
        defines |= {"LARGEST": self.pick is np.maximum, "SEPARABLE": True, "ANY_ORDER": True}
        defines |= {"MASKED": False, "FIRST_CELLS": 0, "LAST_CELLS": 0}
        halo = replace(self, height=height, width=width).halo
        rows = tuning.reduction_rows(height, width, separable=True)
        return StencilPass("ops/morphology.comp", halo, defines, rows, height + width)

    def _footprint_pass(
        self, mask: bytes, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning
    ) -> StencilPass:
        run = self._pass(self.height, self.width, source, dest, tuning)
        is_masked = len(mask) > min(tuning.most_unrolled_cells, _MOST_FIXED_CELLS)
        cells = 0 if is_masked else sum(inside << i for i, inside in enumerate(mask))
        defines = {**run.defines, "SEPARABLE": False, "MASKED": is_masked}
        defines |= {"FIRST_CELLS": cells % 2**31, "LAST_CELLS": cells >> 31}
        rows = tuning.reduction_rows(self.height, self.width, separable=False)
        run = run._replace(defines=defines, rows=rows, taps=len(mask), depth_halo=self.depth_halo)
        return self._in_slabs(run._replace(words=self._mask_words)) if is_masked else run

    def _in_slabs(self, run: StencilPass) -> StencilPass:
        """A footprint that would loop for too long takes a launch for each few of its slices."""
        # A word has up to four elements, and a block takes some turns to load a row.
        slices = _MOST_TURNS // ((self.height + 1) * (4 * self.width + 64))
        if self.depth <= slices:
            return run
        # The last slab may overlap the one before, which changes no extremum.
        starts = [*range(0, self.depth - slices, slices), self.depth - slices]
        area = self.height * self.width
        first, *later = ((*run.words[i * area : (i + slices) * area], i) for i in starts)
        run = run._replace(defines={**run.defines, "SLAB_SLICES": slices}, rows=BlockRows(0, 0))
        return run._replace(taps=slices * area, words=first, later_words=tuple(later))

    def _select(self, padded: Padded) -> Array:
        if self.mask is not None:
            return functools.reduce(self.pick, itertools.compress(padded.cells(), self.mask))
        keys = padded.values
        for axis in padded.image.spatial_axes:
            keys = functools.reduce(self.pick, padded.shifts(keys, axis))
        return keys


class DilateFormula(_Extremum):
    name, pick = "dilate", np.maximum


class ErodeFormula(_Extremum):
    name, pick = "erode", np.minimum
    nans_first = True


_BALL = (np.abs(np.indices((3, 3, 3)) - 1).sum(0) <= 1).tolist()
EXAMPLES = [
    *sized_examples(dilate),
    *sized_examples(erode),
    example(dilate, "cross", USUAL, GREY, footprint=[[0, 1, 0], [1, 1, 1], [0, 1, 0]]),
    example(dilate, "ball", "uint8", VOLUME, footprint=_BALL, layout="DHW"),
]
