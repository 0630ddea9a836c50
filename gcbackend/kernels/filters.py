"""The filters as kernel objects. Each constructor takes its function's own options."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.info import TensorInfo, as_dtype
from gcbackend.core.numbers import DType
from gcbackend.kernels.built_in import BuiltInKernel
from gcbackend.ops.correlate import box_formula, correlate_formula, gaussian_formula
from gcbackend.ops.filtering import LARGEST_SEPARABLE, border_inputs, filter_op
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
        formula, dtype = self._specialised(source, dest)
        return filter_op(formula, source, dest, options, dtype)

    def _values(self, operation: Op, x: Tensor, options: ImageOptions) -> Sequence[Tensor]:
        return border_inputs(x, options)

    def _specialised(
        self, source: TensorInfo, dest: TensorInfo | None
    ) -> tuple[StencilFormula, DType | None]:
        """The formula for these tensors, and the result's dtype if it is not the source's."""
        return self._formula, None


class Box(_Filter):
    """The mean of each window: see `gcbackend.box`."""

    def __init__(self, size: int | Sequence[int] = 3, *, rounding: str = "nearest") -> None:
        super().__init__(box_formula(size, rounding))


class Gaussian(_Filter):
    """A Gaussian blur: see `gcbackend.gaussian`."""

    def __init__(
        self,
        size: int | Sequence[int] | None = None,
        *,
        sigma: float | None = None,
        rounding: str = "nearest",
    ) -> None:
        super().__init__(gaussian_formula(size, sigma, rounding))
        self._options = size, sigma, rounding

    def _specialised(self, source: TensorInfo, dest: Any) -> tuple[StencilFormula, None]:
        return gaussian_formula(*self._options, source.dtype), None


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

    def _specialised(
        self, source: Any, dest: TensorInfo | None
    ) -> tuple[StencilFormula, DType | None]:
        return self._formula, self._result_dtype(dest)


class _RankFilter(_Filter):
    _rank: type[RankFormula]

    def __init__(
        self, size: int | Sequence[int] | None = None, *, footprint: ArrayLike | None = None
    ) -> None:
        super().__init__(self._rank.of(size, footprint))


class Dilate(_RankFilter):
    """The largest value of each window: see `gcbackend.dilate`."""

    _rank = DilateFormula


class Erode(_RankFilter):
    """The smallest value of each window: see `gcbackend.erode`."""

    _rank = ErodeFormula


class Median(_RankFilter):
    """The middle value of each window: see `gcbackend.median`."""

    _rank = MedianFormula
