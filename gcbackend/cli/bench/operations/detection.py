"""From a detector's output to boxes, and from boxes to crops."""

from functools import partial
from typing import Any

import numpy as np

import gcbackend as gcb
from gcbackend.cli.bench import camera, changing
from gcbackend.cli.bench.camera import DETECTOR_SIDE, LEAST_SCORE, MOST_OVERLAP
from gcbackend.cli.bench.cases import Array, Case
from gcbackend.cli.bench.check import Expected, computed
from gcbackend.cli.bench.contender import Function
from gcbackend.cli.bench.host import Host
from gcbackend.cli.bench.operation import Operation, Pipeline, noise
from gcbackend.cli.bench.operations.per_frame import check_cut_outs
from gcbackend.cli.bench.operations.sampling import cropped

# A box's centre and size, and its score for each of 80 classes, at so many places.
_YOLO_OUTPUT = (1, 84, 8400)
_BOXES_PER_OBJECT = 16


def _candidates(count: int) -> tuple[Array, Array]:
    """Boxes that crowd around objects, as rows of centres and sizes, and the object of each."""
    rng = np.random.default_rng(0)
    objects = rng.uniform((0, 0, 0.03, 0.03), (1, 1, 0.3, 0.3), (count // _BOXES_PER_OBJECT + 1, 4))
    seen = rng.integers(len(objects), size=count)
    boxes = objects[seen] + objects[seen][:, [2, 3, 2, 3]] * rng.uniform(-0.4, 0.4, (count, 4))
    return (boxes.T * DETECTOR_SIDE).astype(np.float32), seen


def _corners(rows: Array) -> Array:
    return np.concatenate([rows[:2] - rows[2:4] / 2, rows[:2] + rows[2:4] / 2]).T.copy()


def _scored_boxes(case: Case, host: Host) -> list[Array]:
    count = case.shape[0]
    return [_corners(_candidates(count)[0]), np.random.default_rng(1).random(count, np.float32)]


def _detector_output(shape: tuple[int, ...]) -> Array:
    """One object in ten is seen with some confidence."""
    rng, (_, rows, count) = np.random.default_rng(1), shape
    boxes, seen = _candidates(count)
    scores = rng.random((rows - 4, count), np.float32) / 10
    (likely,) = np.nonzero(seen % 10 == 0)
    scores[seen[likely] // 10 % len(scores), likely] = rng.random(len(likely))
    return np.concatenate([boxes, scores])[None]


def _survivors(boxes: Array, scores: Array, classes: Array, least: float, most: int) -> Array:
    """Greedy suppression's indices, padded with -1."""
    boxes, kept = boxes.astype(np.float64), np.full(most, -1, np.int32)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    left = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > least)]
    for place in range(most):
        if not len(left):
            break
        kept[place] = best = left[0]
        left = left[1:]
        start = np.maximum(boxes[left, :2], boxes[best, :2])
        shared = (np.minimum(boxes[left, 2:], boxes[best, 2:]) - start).clip(0).prod(1)
        overlap = shared / (areas[left] + areas[best] - shared)
        left = left[(overlap <= MOST_OVERLAP) | (classes[left] != classes[best])]
    return kept


def _count_of(indices: Array) -> Array:
    return np.array(np.count_nonzero(indices >= 0), np.int32)


def _expect_nms(case: Case, boxes: Array, scores: Array) -> list[Expected]:
    indices = _survivors(boxes, scores, np.zeros(len(boxes)), -np.inf, case.count)
    return [Expected.of(indices), Expected.of(_count_of(indices))]


def _detections(case: Case, output: Array) -> tuple[Array, Array]:
    boxes, scores, classes = _corners(output[0]), output[0, 4:].max(0), output[0, 4:].argmax(0)
    kept = _survivors(boxes, scores, classes, LEAST_SCORE, case.count)
    return np.column_stack([boxes, scores, classes])[kept] * (kept[:, None] >= 0), _count_of(kept)


def _detect(case: Case, output: gcb.Tensor) -> tuple[gcb.Tensor, gcb.Tensor]:
    """Rows of x1, y1, x2, y2, score and class, padded with zeros, and their count."""
    centres, halves, by_class = output[0, :2].T, output[0, 2:4].T / 2, output[0, 4:]
    boxes = gcb.concat([centres - halves, centres + halves], axis=1)
    scores, classes = by_class.max(axis=0), by_class.argmax(axis=0)
    nms = partial(gcb.nms, score_threshold=LEAST_SCORE, max_output=case.count)
    kept, count = nms(boxes, scores, MOST_OVERLAP, classes=classes)
    rows = gcb.concat([boxes, scores[:, None], classes[:, None].astype("float32")], axis=1)
    return gcb.where(kept[:, None] >= 0, gcb.gather(rows, kept, mode="clip"), 0), count


def _final_boxes(case: Case, device: gcb.Device) -> Function:
    detect = gcb.jit(partial(_detect, case))
    return lambda output: [tensor.numpy() for tensor in detect(output)]


def _expect_final_boxes(case: Case, output: Array) -> list[Expected]:
    rows, count = _detections(case, output)
    return [computed(rows.shape, "float32", rows.__getitem__), Expected.of(count)]


def _detected_crops(case: Case, device: gcb.Device) -> Function:
    scale = np.array(camera.to_frame(case), np.float32)

    def crops(frame: gcb.Tensor, output: gcb.Tensor) -> Any:
        return gcb.crop_resize(frame, _detect(case, output)[0][:, :4] * scale, case.output)

    return gcb.jit(crops)


def _expect_detected_crops(case: Case, frame: Array, output: Array) -> Expected:
    return cropped(case, frame, _detections(case, output)[0][:, :4] * camera.to_frame(case))


def _check_boxes(case: Case) -> None:
    if (case.shape[1:], case.dtype) != ((4,), "float32"):
        raise ValueError("an nms case needs float32 boxes, of shape (N, 4)")


def _check_detector(case: Case) -> None:
    if (len(case.shape), case.shape[0], case.dtype) != (3, 1, "float32") or case.shape[1] < 5:
        raise ValueError("a detect case needs float32, of shape (1, 4 + classes, N)")


_crops = partial(Pipeline, keys=("count", "output"), validate=check_cut_outs)

OPERATIONS: dict[str, Operation] = {
    "nms": Pipeline(
        lambda case, device: partial(gcb.nms, iou_threshold=MOST_OVERLAP, max_output=case.count),
        oracle=_expect_nms,
        keys=("count",),
        validate=_check_boxes,
        inputs=_scored_boxes,
    ),
    "detect": Pipeline(
        _final_boxes,
        oracle=_expect_final_boxes,
        keys=("count",),
        validate=_check_detector,
        inputs=lambda case, host: [_detector_output(case.shape)],
    ),
    "crop_resize": _crops(
        lambda case, device: partial(gcb.crop_resize, size=case.output),
        oracle=cropped,
        inputs=lambda case, host: [*noise(case, host), next(changing.boxes(case))],
    ),
    "detect_and_crop": _crops(
        _detected_crops,
        oracle=_expect_detected_crops,
        inputs=lambda case, host: [*noise(case, host), _detector_output(_YOLO_OUTPUT)],
    ),
}
