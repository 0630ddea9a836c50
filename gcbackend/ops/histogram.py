"""Counts of the elements in bins of equal width."""

import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_array, as_axis, as_integer, check_count
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, DType, as_number, is_castable
from gcbackend.expr.operand import Operand
from gcbackend.ops.examples import GREY, USUAL, example
from gcbackend.ops.quantize import dequantize
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.count.bins import Binning
from gcbackend.schedules.count.histogram import COUNT, LONGEST_LINE, plan_histogram
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.protocols import on_host
from gcbackend.tensors.storage import TRACER
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.values import as_input


def histogram(
    x: ArrayLike,
    bins: int,
    range: ArrayLike,
    *,
    axis: int | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The int64 counts of `numpy.histogram`, in `bins` equal bins over `range`, a pair.

    The last bin includes its upper edge. NaNs and values outside the range are not counted. With
    `axis`, each line along it is counted apart, and its counts take its place.
    """
    (x,) = as_tensors(x, out=out)
    x = dequantize(x) if x.quantization else x
    bins = as_integer(bins, "bins")
    op = _Histogram(x.info, bins, None if axis is None else as_axis(axis, x.ndim))
    binning = _binning(op.dtype, bins, *_as_range(range))
    return apply(op, x, *(as_input(part, x.device) for part in binning), out=out)


def _as_range(given: Any) -> tuple[Any, Any]:
    """NumPy's scalars stay what they are, since their dtype decides that of the edges."""
    ends = given if isinstance(given, list | tuple) else [given]
    if TRACER.get() and any(isinstance(end, Tensor) for end in ends):
        raise TypeError(
            "the host works out a histogram's edges, so under jit its range cannot be a tensor or "
            "an array argument: pass a tuple of numbers, or scale x to a fixed range"
        )
    pair = on_host(given)
    if as_array(pair, "range", object).shape != (2,):
        raise ValueError(f"range must be a pair, the lowest value and the highest; got {given!r}")
    low, high = (end[()] if isinstance(end, np.ndarray) else end for end in pair)
    numbers = [as_number(end, "each end of range") for end in (low, high)]
    if not -sys.float_info.max <= numbers[0] <= numbers[1] <= sys.float_info.max:
        raise ValueError(f"range must be finite, with the lower end first; got {given!r}")
    return low, high


@lru_cache(maxsize=16, typed=True)
def _binning(dtype: DType, bins: int, low: Any, high: Any) -> Binning:
    if low == high:
        low, high = low - 0.5, high + 0.5
    # NumPy takes no integer beyond 64 bits.
    low, high = (
        float(x) if type(x) is int and not -(2**63) <= x < 2**64 else x for x in (low, high)
    )
    edge_dtype = np.result_type(low, high, np.empty(0, dtype))
    edge_dtype = edge_dtype if edge_dtype.kind == "f" else np.dtype(np.float64)
    with np.errstate(all="ignore"):
        edges = np.linspace(low, high, bins + 1, dtype=edge_dtype)
    if not (np.isfinite(edges).all() and (edges[:-1] < edges[1:]).all()):
        raise ValueError(
            f"{edge_dtype} cannot hold the edges of {bins} bins from {low} to {high}: "
            "use fewer bins or another range, or convert x with astype"
        )
    return Binning.of(dtype, edges, low, high)


@cached
class _Histogram(Op):
    """Its inputs are x and a `Binning`. `axis` counts from the front."""

    name = "histogram"

    def __init__(self, x: TensorInfo, bins: int, axis: int | None) -> None:
        if x.dtype.kind not in "biuf" or not is_castable(x.dtype):
            raise TypeError(f"x has dtype {x.dtype}, but histogram takes bool, integers and floats")
        if bins < 1:
            raise ValueError(f"bins must be at least 1, got {bins}")
        check_count(bins, "bins")
        if (length := x.size if axis is None else x.shape[axis]) > LONGEST_LINE:
            raise ValueError(f"a histogram takes at most {LONGEST_LINE:,} values, got {length:,}")
        # That of the values that are counted.
        self.dtype, self._axis = np.dtype(np.uint8) if x.dtype == bool else x.dtype, axis
        shape = (bins,) if axis is None else (*x.shape[:axis], bins, *x.shape[axis + 1 :])
        self.inputs = x, *Binning.infos(self.dtype, bins)
        self.outputs = (TensorInfo(shape, COUNT),)

    @property
    def moved_bytes(self) -> int:
        return self.inputs[0].nbytes + self.outputs[0].nbytes

    def reach(self, axis: int) -> Reach | None:
        return None if self._axis in (None, axis) else Reach((axis, None, None))

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (x, thresholds, summary), (dest,), rank = sources, dests, self.inputs[0].ndim
        if self._axis is None:
            counts = dest.view.at([*[None] * rank, range(dest.view.size)])
        else:
            order = [rank if axis == self._axis else axis for axis in range(rank)]
            counts = dest.view.at([*map(range, dest.view.shape), None])
            counts = counts.permuted([*order, self._axis])
        x = x._replace(view=x.view._replace(dtype=self.dtype))
        plan_histogram(builder, x, thresholds, summary, dest._replace(view=counts))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        x, thresholds, summary = inputs
        counts = np.moveaxis(outputs[0], self._axis or 0, -1)
        lines = x.reshape(-1) if self._axis is None else np.moveaxis(x, self._axis, -1)
        bins = Binning(thresholds, summary).bins_of(lines.view(self.dtype))
        firsts = np.arange(0, counts.size, len(thresholds)).reshape(*counts.shape[:-1], 1)
        totals = np.bincount((firsts + bins)[bins >= 0], minlength=counts.size)
        counts[...] = totals.reshape(counts.shape)


EXAMPLES = [
    example(histogram, "", USUAL, GREY, bins=256, range=(0, 256)),
    example(histogram, "wide", "uint16", GREY, bins=65536, range=(0, 65536)),
]
