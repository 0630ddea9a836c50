"""The manual's recipe from boxes on the device to crops and aligned faces, on a photograph."""

import cv2
import numpy as np
from skimage import data, transform
from support.sampling import interpolated, largest_error

import gcbackend as gcb

BOXES = np.float32([[170, 70, 280, 190], [174, 72, 282, 188], [440, -9.5, 530, 70.25]])
EYES = np.float32([[203, 101, 247, 104], [204, 101, 247, 103], [465, 28, 493, 22]])


def test_new_boxes_need_no_new_trace(gpu):
    frame, traces = data.astronaut(), []

    @gcb.jit
    def faces(frame, boxes, scores, eyes):
        traces.append(1)
        indices, count = gcb.nms(boxes, scores, 0.5, score_threshold=0.25, max_output=4)
        is_kept = indices[:, None] >= 0
        boxes, eyes = (
            gcb.where(is_kept, gcb.gather(x, indices, mode="clip"), 0) for x in (boxes, eyes)
        )
        x, y = eyes[:, 0], eyes[:, 1]
        a, b = (eyes[:, 2] - x) / 36, (eyes[:, 3] - y) / 36
        entries = [a, -b, x - 38 * a + 52 * b, b, a, y - 38 * b - 52 * a]
        matrices = gcb.stack(entries, axis=1).reshape(4, 2, 3)
        aligned = gcb.warp_affine(frame, matrices, (112, 112), inverse=True)
        return gcb.crop_resize(frame, boxes, (64, 64)), aligned, count

    for shift, scores, kept in (0, [0.9, 0.8, 0.7], [0, 2]), (3.5, [0.5, 0.8, 0.1], [1]):
        boxes, eyes = BOXES + shift, EYES + shift
        crops, aligned, count = map(np.asarray, faces(frame, boxes, np.float32(scores), eyes))
        assert count == len(kept)
        assert not crops[count:].any() and not aligned[count:].any()
        for crop, face, index in zip(crops, aligned, kept, strict=False):
            x, y = np.linspace(*boxes[index].reshape(2, 2), 129)[1::2].T - 0.5
            assert largest_error(crop, interpolated(frame, y[:, None], x)) <= 0.57
            points = eyes[index].reshape(2, 2), np.float32([[38, 52], [74, 52]])
            matrix = transform.SimilarityTransform.from_estimate(*points).params[:2]
            assert largest_error(face, cv2.warpAffine(frame, matrix, (112, 112))) <= 1
    assert len(traces) == 1


def test_a_normalisation_joins_the_crops(gpu):
    frame, boxes = gcb.asarray(data.astronaut()), gcb.asarray(BOXES)

    def prepare(frame, boxes):
        crops = gcb.crop_resize(frame[..., ::-1], boxes, (8, 8))
        return gcb.normalize(crops, [124, 116, 104], [58, 57, 57], to_layout="NCHW")

    boxes[1] = 0
    expected, jitted = prepare(frame, boxes).numpy(), gcb.jit(prepare)
    jitted(frame, boxes)
    before = gpu.stats().dispatches
    result = jitted(frame, boxes)
    assert gpu.stats().dispatches - before == 1
    np.testing.assert_array_equal(result, expected)
