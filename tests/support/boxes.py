"""The oracle for nms."""

import numpy as np


@np.errstate(all="ignore")
def greedy_nms(boxes, scores, iou_threshold, score_threshold=None, classes=None, max_output=300):
    """torchvision's steps on a CPU: float32 throughout, but for the IoU threshold."""
    boxes, scores = np.float32(boxes), np.float32(scores)
    classes = np.zeros(scores.shape) if classes is None else np.asarray(classes)
    indices = np.full((*scores.shape[:-1], max_output), -1, np.int32)
    for image in np.ndindex(scores.shape[:-1]):
        (x1, y1, x2, y2), score, kept = boxes[image].T, scores[image], []
        areas, is_out = (x2 - x1) * (y2 - y1), np.isnan(score)
        if score_threshold is not None:
            is_out |= ~(score > np.float32(score_threshold))
        for i in np.argsort(-score, kind="stable"):
            if not is_out[i] and len(kept) < max_output:
                kept.append(i)
                width = np.fmax(0, np.fmin(x2[i], x2) - np.fmax(x1[i], x1))
                height = np.fmax(0, np.fmin(y2[i], y2) - np.fmax(y1[i], y1))
                iou = width * height / (areas[i] + areas - width * height)
                is_out |= (iou > np.float64(iou_threshold)) & (classes[image] == classes[image][i])
        indices[image][: len(kept)] = kept
    return indices, np.asarray((indices >= 0).sum(-1), np.int32)
