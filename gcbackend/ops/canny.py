"""`canny`: thin edges, as OpenCV finds them."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.regions import BorderSize
from gcbackend.core.tuning.stencil import StencilTuning
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Apply, Load, include
from gcbackend.ops.cast import converted
from gcbackend.ops.examples import GREY, example
from gcbackend.ops.filtering import filter_op
from gcbackend.ops.pointwise import OptionValue, as_option, as_tensor_beside
from gcbackend.runtime.device import Device
from gcbackend.runtime.profiling import one_event
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.images import Image
from gcbackend.schedules.op import Elementwise, Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.regions.forest import check_pixels
from gcbackend.schedules.regions.planning import plan_hysteresis, planar_axes
from gcbackend.schedules.regions.reference import labels_of
from gcbackend.schedules.stencil.formula import Padded, StencilFormula, StencilPass
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.calls import apply
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.values import as_input

# The whole numbers that magnitudes are compared with, in either order.
_BOUNDS = TensorInfo((2,), np.uint32)
# No gradient is so long.
_LONGEST = 2048
# As in canny.comp.
_SHALLOW, _STEEP, _WEAK, _STRONG = 13573, 79109, 1, 255


@one_event
def canny(
    x: Tensor | ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    *,
    l2: bool = False,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """255 on the edges of each plane of a uint8 image and 0 elsewhere, exactly as `cv2.Canny`.

    An edge is a ridge of the Sobel gradient that stays above `low` and somewhere passes `high`.
    Each is a number, or a tensor that holds one. A gradient's magnitude is `|dx| + |dy|`, or with
    `l2` its length.
    """
    thresholds = as_option(low, "low"), as_option(high, "high")
    x = as_tensor_beside(x, thresholds, out)
    op = _Canny(x._info, bool(l2), layout)
    if out is not None and out.quantization:
        raise TypeError("out is quantised, but canny gives plain uint8")
    return apply(op, x, _bounds(thresholds, bool(l2), x._device), out=out)


def _bounds(thresholds: Sequence[OptionValue], l2: bool, device: Device) -> Tensor:
    numbers = [each for each in thresholds if not isinstance(each, Tensor)]
    if any(each != each for each in numbers):
        raise ValueError("low and high must not be NaN")
    if len(numbers) == len(thresholds):
        return as_input(np.array([_bound(each, l2) for each in numbers], _BOUNDS.dtype), device)
    low, high = (
        each if isinstance(each, Tensor) else as_input(np.array(_clipped(each), float), device)
        for each in thresholds
    )
    return apply(_Bounds(low._info, high._info, l2), low, high)


def _clipped(threshold: float) -> float:
    """A NaN counts as infinity."""
    return max(threshold, 0) if threshold < _LONGEST else _LONGEST


def _bound(threshold: float, l2: bool) -> int:
    threshold = _clipped(threshold)
    return math.floor(threshold * threshold if l2 else threshold)


@cached
class _Bounds(Elementwise):
    """The `_bound` of each of two tensors."""

    name = "canny"

    def __init__(self, low: TensorInfo, high: TensorInfo, l2: bool) -> None:
        self.inputs, self.outputs, self._l2 = (low, high), (_BOUNDS,), l2

    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment]:
        code = f"uvec2(canny_bound({{0}}, {str(self._l2).lower()}), 0u)"
        preamble, assignments = include("ops/canny_bound.glsl"), []
        for place, (buffer, view, *_) in enumerate(sources):
            number = Load(buffer, view.at((0,) * len(view.shape)))
            wide = converted(number, view.dtype, np.dtype(np.float64))
            bound = Apply(code, (wide,), _BOUNDS.dtype, cost=40, is_wide=True, preamble=preamble)
            assignments.append(Assignment(Load(dests[0].buffer, dests[0].view.at([place])), bound))
        return assignments

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        outputs[0][:] = [_bound(float(each.item()), self._l2) for each in inputs]


@dataclass(frozen=True)
class _Ridges(StencilFormula):
    """The pixels where the gradient peaks, as weak or strong."""

    l2: bool
    name = "canny"
    # Its reference must know where the image ends, so it takes all rows at once.
    band_size = 1 << 31

    @property
    def halo(self) -> BorderSize:
        return BorderSize(2)

    @property
    def params(self) -> TensorInfo:
        return _BOUNDS

    def passes(
        self, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning
    ) -> Iterator[StencilPass]:
        yield StencilPass("ops/canny.comp", self.halo, {"L2": self.l2}, tuning.canny_rows, 25)

    def evaluate(self, padded: Padded, source: TensorInfo, dest: TensorInfo) -> Array:
        assert padded.params is not None
        axes = padded.image.height_axis, padded.image.width_axis
        x = np.moveaxis(padded.values, axes, (0, 1))[1:-1, 1:-1].astype(np.int32)
        sums, slopes = x[:-2] + 2 * x[1:-1] + x[2:], x[2:] - x[:-2]
        dx, dy = sums[:, 2:] - sums[:, :-2], slopes[:, :-2] + 2 * slopes[:, 1:-1] + slopes[:, 2:]
        m = dx * dx + dy * dy if self.l2 else abs(dx) + abs(dy)
        around = np.pad(m, [(1, 1)] * 2 + [(0, 0)] * (m.ndim - 2))

        def rival(y: int, x: int, tie: int = 0) -> Array:
            before, after = (np.roll(around, (n * y, n * x), (0, 1)) for n in (1, -1))
            return np.asarray(np.maximum(before, after - tie)[1:-1, 1:-1])

        across, down = abs(dx), abs(dy) << 15
        directions = [down < _SHALLOW * across, down > _STEEP * across, (dx ^ dy) < 0]
        rivals = np.select(directions, [rival(0, 1, 1), rival(1, 0, 1), rival(1, -1)], rival(1, 1))
        low, high = sorted(padded.params.tolist())
        kinds: Array = np.where(m > high, _STRONG, _WEAK) * (m > np.maximum(rivals, low))
        return np.moveaxis(kinds.astype(np.uint8), (0, 1), axes)


@cached
class _Canny(Op):
    """A stencil writes the ridges to the result, where hysteresis then keeps or drops them."""

    name = "canny"

    def __init__(self, x: TensorInfo, l2: bool, layout: str | None) -> None:
        if x.dtype != np.uint8 or x.quantization:
            given = f"quantised {x.dtype}" if x.quantization else x.dtype
            raise TypeError(f"x has dtype {given}, but canny takes plain uint8: use cast")
        self._image = Image.of(x, layout)
        check_pixels(x, self.name)
        self._ridges = filter_op(_Ridges(l2), x, None, ImageOptions(layout=layout))
        self.inputs, self.outputs = self._ridges.inputs, self._ridges.outputs

    def reach(self, axis: int) -> Reach | None:
        return None if axis in self._image.spatial_axes else Reach((axis, None))

    @property
    def settings(self) -> Hashable:
        return self._ridges.settings

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        self._ridges.plan(builder, sources, dests)
        # In a single row or column no two ridges touch, and the stencil keeps only strong ones.
        if min(self._image.height, self._image.width) > 1:
            plan_hysteresis(builder, dests[0], self._image)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        self._ridges.reference(inputs, outputs)
        outer, inner = planar_axes(self._image)
        planes = outputs[0].transpose(outer + inner)
        for plane in map(planes.__getitem__, np.ndindex(planes.shape[:-2])):
            labels = labels_of(plane != 0, connectivity=2)
            plane[...] = np.isin(labels, labels[plane == _STRONG]) * _STRONG


EXAMPLES = [example(canny, "", "uint8", GREY, low=50, high=150)]
