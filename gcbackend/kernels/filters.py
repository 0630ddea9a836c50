"""The filters as kernel objects. Each constructor takes its function's own options."""

import copy
from collections.abc import Sequence

from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.arguments import as_array, as_integers
from gcbackend.core.info import TensorInfo, as_dtype
from gcbackend.core.numbers import DType
from gcbackend.kernels.built_in import BuiltInKernel
from gcbackend.ops.correlate import box_formula, correlate_formula, gaussian_formula
from gcbackend.ops.filtering import LARGEST_SEPARABLE, border_inputs, filter_op, filtered_axes
from gcbackend.ops.median import MedianFormula
from gcbackend.ops.morphology import DilateFormula, ErodeFormula
from gcbackend.ops.ranks import RankFormula
from gcbackend.schedules.op import Op
from gcbackend.schedules.stencil.formula import StencilFormula
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.tensor import Tensor


class _Filter(BuiltInKernel):
    _largest_border = LARGEST_SEPARABLE // 2

    def __init__(self, formula: StencilFormula) -> None:
        self._formula = formula
        self.border_size = formula.halo

    def _operation(self, source: TensorInfo, dest: TensorInfo | None, options: ImageOptions) -> Op:
        formula = self._formula_for(filtered_axes(source, options.layout), source.dtype)
        return filter_op(formula, source, dest, options, self._stored_dtype(dest))

    def _values(self, operation: Op, x: Tensor, options: ImageOptions) -> Sequence[Tensor]:
        return border_inputs(x, options)

    def _formula_for(self, axes: int, dtype: DType) -> StencilFormula:
        """For an input with so many `filtered_axes`, which the constructor cannot know."""
        return self._formula

    def _stored_dtype(self, dest: TensorInfo | None) -> DType | None:
        """The result's, if it is not the source's."""
        return None


class Box(_Filter):
    """The mean of each window: see `gcbackend.box`."""

    def __init__(self, size: int | Sequence[int] = 3, *, rounding: str = "nearest") -> None:
        super().__init__(box_formula(size, rounding, None))
        self._options = as_integers(size, "size"), rounding

    def _formula_for(self, axes: int, dtype: DType) -> StencilFormula:
        return box_formula(*self._options, axes)


class Gaussian(_Filter):
    """A Gaussian blur: see `gcbackend.gaussian`."""

    def __init__(
        self,
        size: int | Sequence[int] | None = None,
        *,
        sigma: float | Sequence[float] | None = None,
        rounding: str = "nearest",
    ) -> None:
        super().__init__(gaussian_formula(size, sigma, rounding, None))
        self._options = copy.copy(size), copy.copy(sigma), rounding

    def _formula_for(self, axes: int, dtype: DType) -> StencilFormula:
        return gaussian_formula(*self._options, axes, dtype)


class Correlate(_Filter):
    """A weighted sum: see `gcbackend.correlate`. With no `dtype`, the output's own is stored."""

    def __init__(
        self,
        weights: ArrayLike | tuple[ArrayLike, ArrayLike],
        *,
        scale: float = 1,
        dtype: DTypeLike | None = None,
        rounding: str = "nearest",
    ) -> None:
        super().__init__(correlate_formula(weights, scale, rounding))
        self._dtype = None if dtype is None else as_dtype(dtype)

    def _stored_dtype(self, dest: TensorInfo | None) -> DType | None:
        return self._result_dtype(dest)


class _RankFilter(_Filter):
    _rank: type[RankFormula]

    def __init__(
        self, size: int | Sequence[int] | None = None, *, footprint: ArrayLike | None = None
    ) -> None:
        super().__init__(self._rank.of(size, footprint))
        self._size = None if size is None else as_integers(size, "size")
        self._footprint = None if footprint is None else as_array(footprint, "footprint") != 0

    def _formula_for(self, axes: int, dtype: DType) -> StencilFormula:
        if self._footprint is not None and self._footprint.ndim == axes:
            return self._formula
        return self._rank.of(self._size, self._footprint, axes)


class Dilate(_RankFilter):
    """The largest value of each window: see `gcbackend.dilate`."""

    _rank = DilateFormula


class Erode(_RankFilter):
    """The smallest value of each window: see `gcbackend.erode`."""

    _rank = ErodeFormula


class Median(_RankFilter):
    """The middle value of each window: see `gcbackend.median`."""

    _rank = MedianFormula
