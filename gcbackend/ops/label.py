"""`label`: a number for each connected region."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_integer
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, require_castable
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Constant
from gcbackend.ops.cast import cast
from gcbackend.ops.examples import GREY, example
from gcbackend.ops.quantize import dequantize
from gcbackend.runtime.profiling import one_event
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.images import Image, result_layout
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.regions.forest import check_pixels
from gcbackend.schedules.regions.planning import LABEL, plan_labels, planar_axes
from gcbackend.schedules.regions.reference import labels_of
from gcbackend.tensors.calls import apply_many, as_tensors
from gcbackend.tensors.tensor import Tensor


@partial(one_event, name_of=lambda _: "label")
def label(
    x: Tensor | ArrayLike, *, connectivity: int = 1, layout: str | None = None
) -> tuple[Tensor, Tensor]:
    """Number the connected regions of nonzero elements from 1, as `scipy.ndimage.label` does.

    Neighbours differ along at most `connectivity` axes: 1 or 2, or up to 3 in a volume. Gives int32
    `(labels, count)`. Each image and channel is numbered by itself, and `count` has their axes.
    """
    (x,) = as_tensors(x)
    op = _Label(x._info, as_integer(connectivity, "connectivity"), layout)
    if op.inputs[0] != x._info:
        x = cast(dequantize(x) if x.quantization else x, bool)
    labels, count = apply_many(op, x)
    return labels, count


@cached
class _Label(Op):
    """It takes bytes, so its input is x as bool unless x's own will do."""

    name = "label"

    def __init__(self, x: TensorInfo, connectivity: int, layout: str | None) -> None:
        require_castable(x.dtype, "x")
        self._image, self._connectivity = Image.of(x, layout, volumes=True), connectivity
        outer, inner = planar_axes(self._image)
        if not 1 <= connectivity <= len(inner):
            raise ValueError(
                f"connectivity must be from 1 to {len(inner)} with layout {self._image.layout}, "
                f"got {connectivity}: it is the number of axes along which neighbours may differ"
            )
        check_pixels(x, self.name)
        is_bytes = x.dtype.itemsize == 1 and not x.quantization
        self.inputs = (x if is_bytes else TensorInfo(x.shape, bool, layout=x.layout),)
        self.outputs = (
            TensorInfo(x.shape, LABEL, layout=result_layout(x, layout)),
            TensorInfo([x.shape[axis] for axis in outer], LABEL),
        )

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (mask,), (labels, counts) = sources, dests
        if mask.view.size:
            plan_labels(builder, mask, labels, counts, self._image, self._connectivity)
        else:
            plan_map(builder, Assignment.to(counts, Constant.of(np.zeros((), LABEL))))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        outer, inner = planar_axes(self._image)
        masks, labels = (each.transpose(outer + inner) for each in (inputs[0], outputs[0]))
        for image in np.ndindex(outputs[1].shape):
            labels[image] = labels_of(masks[image] != 0, self._connectivity)
            outputs[1][image] = labels[image].max(initial=0)


EXAMPLES = [
    example(label, "", "bool", GREY, connectivity=2),
    # Its labels are past the smallest binding.
    example(label, "large", "bool", (6000, 6000), connectivity=2),
]
