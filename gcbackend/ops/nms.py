"""Non-maximum suppression of boxes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_integer
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import FLOAT32, Array, cast_values, require_castable
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Constant
from gcbackend.ops.cast import cast
from gcbackend.ops.examples import example
from gcbackend.ops.pointwise import OptionValue, as_option
from gcbackend.ops.quantize import dequantize
from gcbackend.runtime.device import Device
from gcbackend.runtime.profiling import one_event
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.sort.lines import INDEX
from gcbackend.schedules.suppression import Detections, plan_suppression
from gcbackend.tensors.calls import apply_many, device_of
from gcbackend.tensors.creation import asarray
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.values import as_input

# For each image. A plan has launches for every few thousand.
_MOST_BOXES = 1 << 24


@one_event
def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: ArrayLike,
    *,
    score_threshold: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    max_output: int = 300,
) -> tuple[Tensor, Tensor]:
    """Keep boxes from the best score down, dropping each that overlaps a kept one of its class.

    `boxes` is (N, 4): x1, y1, x2, y2. `scores` and `classes` are (N,), and all three may have a
    leading batch axis. Boxes overlap if their intersection over union exceeds `iou_threshold`. A
    score must exceed `score_threshold`, and not be NaN. Ties go to the lower index.

    Gives int32 `(indices, count)`: `max_output` indices, best first and padded with -1, and how
    many of them are boxes.
    """
    iou = _as_threshold(iou_threshold, "iou_threshold")
    least = None if score_threshold is None else _as_threshold(score_threshold, "score_threshold")
    max_output = as_integer(max_output, "max_output")
    device = device_of(boxes, scores, classes, iou, least)
    boxes = _as_float32(boxes, "boxes", device)
    # An empty list has no shape or dtype of its own.
    boxes, device = boxes.reshape(0, 4) if boxes.shape == (0,) else boxes, boxes._device
    scores = _as_float32(scores, "scores", device)
    if not (classes is None or isinstance(classes, Tensor)):
        classes = asarray(classes, dtype=None if boxes.size else INDEX, device=device)
    inputs = boxes, scores, _on_device(iou, device), _on_device(least, device), classes
    infos: list[Any] = [None if each is None else each._info for each in inputs]
    op = _Nms(max_output, *infos)
    indices, count = apply_many(op, *[each for each in inputs if each is not None])
    return indices, count


def _as_threshold(value: Any, name: str) -> OptionValue:
    option = as_option(value, name)
    if not isinstance(option, Tensor) and math.isnan(option):
        raise ValueError(f"{name} must not be NaN")
    return option


def _on_device(option: OptionValue | None, device: Device) -> Tensor | None:
    if option is None or isinstance(option, Tensor):
        return option
    return as_input(np.array(option, np.float64), device)


def _as_float32(x: Any, name: str, device: Device | None) -> Tensor:
    tensor = x if isinstance(x, Tensor) else asarray(x, device=device)
    if tensor.quantization:
        return dequantize(tensor)
    if tensor.dtype == FLOAT32:
        return tensor
    require_castable(tensor.dtype, name)
    return cast(tensor, FLOAT32)


@cached
class _Nms(Op):
    """Its inputs are those of the five that are given."""

    name = "nms"

    def __init__(
        self,
        max_output: int,
        boxes: TensorInfo,
        scores: TensorInfo,
        iou_threshold: TensorInfo,
        score_threshold: TensorInfo | None,
        classes: TensorInfo | None,
    ) -> None:
        _check(boxes, scores, classes)
        if not 0 <= max_output <= _MOST_BOXES:
            raise ValueError(f"max_output must be from 0 to {_MOST_BOXES:,}, got {max_output}")
        self._given = boxes, scores, iou_threshold, score_threshold, classes
        self.inputs = tuple(each for each in self._given if each is not None)
        batch = boxes.shape[:-2]
        self.outputs = TensorInfo((*batch, max_output), INDEX), TensorInfo(batch, INDEX)

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        if self.inputs[0].size and self.outputs[0].size:
            plan_suppression(builder, Detections(*self._all_five(sources), *dests))
            return
        for dest, value in zip(dests, (-1, 0), strict=True):
            plan_map(builder, Assignment.to(dest, Constant.of(np.array(value, INDEX))))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        (boxes, scores, iou, least, classes), (indices, counts) = self._all_five(inputs), outputs
        limit = np.float64(iou.item())
        passes = ~np.isnan(scores)
        if least is not None:
            passes &= scores > cast_values(least.reshape(()), FLOAT32)
        classes = np.zeros(scores.shape, INDEX) if classes is None else classes
        indices[...] = -1
        for image in np.ndindex(counts.shape):
            left, count = np.argsort(-scores[image], kind="stable"), 0
            left = left[passes[image][left]]
            while left.size and count < indices.shape[-1]:
                best, left = left[0], left[1:]
                indices[image][count], count = best, count + 1
                overlaps = _iou(boxes[image][best], boxes[image][left]) > limit
                left = left[~overlaps | (classes[image][left] != classes[image][best])]
            counts[image] = count

    def _all_five(self, inputs: Sequence[Any]) -> tuple[Any, Any, Any, Any, Any]:
        """With None for those that are not given."""
        boxes, scores, iou, *rest = inputs
        least, classes = (None if each is None else rest.pop(0) for each in self._given[3:])
        return boxes, scores, iou, least, classes


def _check(boxes: TensorInfo, scores: TensorInfo, classes: TensorInfo | None) -> None:
    if len(boxes.shape) not in (2, 3) or boxes.shape[-1] != 4:
        raise ValueError(f"boxes must have shape (N, 4) or (batch, N, 4), got {boxes.shape}")
    for name, each in ("scores", scores), ("classes", classes):
        if each is not None and each.shape != boxes.shape[:-1]:
            raise ValueError(
                f"{name} has shape {each.shape}, but boxes of shape {boxes.shape} "
                f"need {boxes.shape[:-1]}"
            )
    if classes is not None and (classes.dtype.kind not in "biu" or classes.quantization):
        kind = "quantised" if classes.quantization else classes.dtype
        raise TypeError(f"classes must be integers, but they are {kind}: cast them to int32")
    if boxes.shape[-2] > _MOST_BOXES:
        raise ValueError(
            f"nms takes at most {_MOST_BOXES:,} boxes for each image, got {boxes.shape[-2]:,}: "
            "choose the best with top_k first"
        )


def _iou(box: Array, others: Array) -> Array:
    with np.errstate(all="ignore"):
        sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
        common = np.maximum(sides, 0).prod(-1)
        areas = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(-1)
        return np.asarray(common / (areas - common))


EXAMPLES = [
    example(nms, "", "float32", (8400, 4), (8400,), iou_threshold=0.45, score_threshold=0.25)
]
