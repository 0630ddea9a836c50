"""nms, against a greedy loop in torchvision's arithmetic, and against OpenCV."""

import cv2
import numpy as np
import pytest
from skimage import data, measure
from support.boxes import greedy_nms

import gcbackend as gcb
from gcbackend.core.limits import MINIMUM
from gcbackend.core.target import Target
from gcbackend.core.tuning import ROWS
from gcbackend.ops.nms import _Nms

ODD = np.float32([np.nan, np.inf, -np.inf, 1e30, -1e30, 3e38, 1.5e19, -1e19, 0, -0.0, 1e-9])


def scene(*shape, field=200):
    """Boxes, scores with ties, and classes."""
    rng = np.random.default_rng(shape)
    corners = rng.uniform(0, field, (*shape, 2))
    boxes = np.concatenate([corners, corners + rng.uniform(10, 50, (*shape, 2))], -1)
    scores = rng.integers(0, 500, shape) / 500
    return np.float32(boxes), np.float32(scores), rng.integers(0, 3, shape, np.int32)


def assert_same(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result.numpy(), wanted, strict=True)


def check(*arguments, **options):
    expected = greedy_nms(*arguments, **options)
    assert_same(gcb.nms(*arguments, **options), expected)
    return expected[1]


@pytest.mark.parametrize("shape", [(1,), (128,), (129,), (3, 700)])
def test_boxes_are_kept_greedily(device, shape):
    boxes, scores, classes = scene(*shape)
    check(boxes, scores, 0.45)
    check(boxes, scores, 0.3, score_threshold=0.25, classes=classes, max_output=1000)
    check(boxes, scores, 0.3, score_threshold=2)
    check(boxes, scores, 0.3, max_output=1)


@pytest.mark.parametrize(("max_output", "is_full"), [(100, True), (850, True), (3000, False)])
def test_several_rounds(lowered, max_output, is_full):
    boxes, scores, _ = scene(2, 2500, field=400)
    scores[1, :1100] = np.nan
    assert (check(boxes, scores, 0.4, max_output=max_output)[0] == max_output) == is_full


def test_past_one_binding(cramped):
    boxes, scores, classes = scene(2, 512)
    assert check(boxes, scores, 0.5, score_threshold=0.1, classes=classes, max_output=1100)[0] > 256
    check(boxes, scores, 0.5, max_output=130)
    check(*scene(9, 5)[:2], 0.1, max_output=3)


def test_a_chain_in_which_each_box_decides_the_next(gpu):
    boxes = (
        np.float32([0, 0, 3, 1]) + np.float32([1, 0, 1, 0]) * np.arange(4300, dtype="f4")[:, None]
    )
    indices, count = gcb.nms(boxes, np.ones(4300, "f4"), 0.4, max_output=2150)
    assert indices.tolist() == list(range(0, 4300, 2))
    assert count.item() == 2150


def test_opencv_agrees(gpu):
    boxes, scores, classes = scene(700)
    boxes = boxes.round()
    sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist()
    expected = cv2.dnn.NMSBoxesBatched(sized, scores.tolist(), classes.tolist(), 0.25, 0.3701)
    indices, count = gcb.nms(
        boxes, scores, 0.3701, score_threshold=0.25, classes=classes, max_output=700
    )
    assert indices.tolist()[: count.item()] == list(expected)


def test_decisions_at_the_threshold_are_exact(gpu):
    """Each pair's IoU is within a few roundings of the threshold."""
    rng = np.random.default_rng(0)
    for threshold in 0.3, 0.45, 0.5, 0.7:
        x, y, width, height = rng.uniform(1, 2, (4, 100)) * [[1], [1], [9], [9]]
        shift = width * (1 - threshold) / (1 + threshold)
        pairs = [[x + s, y, x + s + width, y + height] for s in (0, shift)]
        boxes = np.float32(pairs).transpose(2, 0, 1) * 2 ** rng.integers(
            -40, 40, (100, 1, 1)
        ).astype("f4")
        counts = check(boxes, np.ones((100, 2), "f4"), threshold, max_output=2)
        assert set(counts) == {1, 2}


def test_the_iou_threshold_is_not_rounded(device):
    boxes, scores = np.float32([[0, 0, 10, 1], [0, 0, 3, 1]]), np.float32([2, 1])
    assert gcb.nms(boxes, scores, 0.3)[1].item() == 1
    assert gcb.nms(boxes, scores, np.float32(0.3))[1].item() == 2


@pytest.mark.parametrize("threshold", [0.5, 0, -0.0, 1e-42, -1e-60, -1, 1, 1e300, -np.inf])
def test_boxes_and_scores_may_hold_anything(gpu, threshold):
    (boxes, scores, _), rng = scene(60, 6, field=20), np.random.default_rng(1)
    for each in boxes, scores:
        np.copyto(each, rng.choice(ODD, each.shape), where=rng.random(each.shape) < 0.3)
    boxes[0, :2], scores[0, :2] = [[0, 0, 1.5e19, 1.5e19], [0, 0, 0.1, 0.1]], np.inf
    boxes[1, :2], scores[1, :2] = [0, 0, 1.5e19, 1.5e19], np.inf
    scores[2], scores[3] = np.nan, [1e-45, 0, -0.0, -1e-45, -np.inf, 2e-45]
    check(boxes, scores, threshold, max_output=6)
    check(boxes, scores, threshold, score_threshold=threshold, max_output=6)


def test_thresholds_in_tensors_and_views(gpu):
    boxes, scores, classes = scene(2, 129)
    table = gcb.asarray(np.dstack([scores, boxes]))
    wide = gcb.asarray(np.int64(classes) << 32)
    limits = gcb.asarray(np.float16([np.nan, 0.25, 0.5]))
    for iou, least in (1, 2), (0, 1), (1, 0):
        given = {"score_threshold": limits[least], "classes": wide[::-1]}
        results = gcb.nms(table[::-1, :, 1:], table[::-1, :, 0], limits[iou], **given)
        known = {"score_threshold": limits[least].item(), "classes": classes[::-1]}
        assert_same(results, greedy_nms(boxes[::-1], scores[::-1], limits[iou].item(), **known))


def test_jit_traces_once_for_any_thresholds(device):
    (boxes, scores, _), traces = scene(129), []

    @gcb.jit
    def best(iou, least):
        traces.append(1)
        return gcb.nms(boxes, scores, iou, score_threshold=least)

    for iou, least in (0.1, 0.5), (0.6, 0.2), (0.3, 0.3):
        expected = greedy_nms(boxes, scores, iou, score_threshold=least)
        assert_same(best(np.array(iou), np.array(least)), expected)
    assert len(traces) == 1


@pytest.mark.parametrize(("shape", "most"), [((0,), 3), ((2, 0), 3), ((0, 5), 3), ((5,), 0)])
def test_nothing_to_keep(device, shape, most):
    assert not check(*scene(*shape)[:2], 0.5, max_output=most).any()


def test_empty_lists_are_no_boxes():
    with gcb.device("reference"):
        indices, count = gcb.nms([], [], 0.5, classes=[], max_output=2)
    assert (indices.tolist(), count.item()) == ([-1, -1], 0)


def test_other_dtypes_count_as_float32():
    boxes, scores, classes = scene(50, field=40)
    with gcb.device("reference"), gcb.profile() as profile:
        check(np.int16(boxes), np.float64(scores), 0.4, classes=classes.tolist())
        stored = np.uint8(scores * 255)
        quantised = gcb.asarray(stored, quantization=gcb.Quantization(0.5, 10))
        expected = greedy_nms(boxes, stored, 0.4, score_threshold=110)
        assert_same(gcb.nms(boxes.tolist(), quantised, 0.4, score_threshold=50), expected)
    assert [event.name for event in profile.events].count("nms") == 2
    assert not {"cast", "dequantize"} & {event.name for event in profile.events}


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"boxes": np.zeros((3, 5))}, ValueError, r"\(N, 4\)"),
        ({"boxes": np.zeros(4)}, ValueError, r"\(N, 4\)"),
        ({"boxes": np.zeros((3, 4), "c8")}, TypeError, "boxes"),
        ({"scores": np.zeros((1, 3))}, ValueError, "scores has shape"),
        ({"classes": [1, 2]}, ValueError, "classes has shape"),
        ({"classes": np.zeros(3)}, TypeError, "classes must be integers"),
        ({"iou_threshold": np.nan}, ValueError, "iou_threshold"),
        ({"iou_threshold": None}, TypeError, "iou_threshold"),
        ({"score_threshold": np.zeros(2)}, TypeError, "score_threshold"),
        ({"max_output": -1}, ValueError, "max_output"),
        ({"max_output": 1 << 40}, ValueError, "max_output"),
        ({"max_output": 2.5}, TypeError, "max_output"),
    ],
)
def test_bad_arguments(change, error, words):
    given = {"boxes": np.zeros((3, 4)), "scores": np.zeros(3), "iou_threshold": 0.5}
    with gcb.device("reference"), pytest.raises(error, match=words):
        gcb.nms(**given | change)


@pytest.mark.parametrize("row", ["nvidia", "generic"])
def test_thirty_thousand_boxes_need_little_memory(row):
    shapes = (30_000, 4), (30_000,), ()
    op = _Nms(30_000, *(gcb.TensorInfo(shape, "float32") for shape in shapes), None, None)
    plan = op.planned(Target(MINIMUM, tuning=ROWS[row])).plan
    assert sum(plan.temporaries) < 8 << 20
    assert max(launch.work for launch in plan.launches) <= MINIMUM.max_launch_work


@gcb.jit
def detections(output, least_score):
    """The manual's recipe."""
    centres, halves, by_class = output[0, :2].T, output[0, 2:4].T / 2, output[0, 4:]
    boxes = gcb.concat([centres - halves, centres + halves], axis=1)
    scores, classes = by_class.max(axis=0), by_class.argmax(axis=0)
    indices, count = gcb.nms(boxes, scores, 0.45, score_threshold=least_score, classes=classes)
    rows = gcb.concat([boxes, scores[:, None], classes[:, None].astype("float32")], axis=1)
    return gcb.where(indices[:, None] >= 0, gcb.gather(rows, indices, mode="clip"), 0), count


def coin_detector():
    """What a network might say of the photograph: each anchor's guess at one of its coins."""
    regions = measure.regionprops(measure.label(data.coins() > 120))
    coins = np.array([each.bbox for each in regions if each.area > 600 and each.bbox[0] > 0])
    rng, (top, left, bottom, right) = np.random.default_rng(0), coins.T
    seen = rng.integers(0, len(coins), 8400)
    exact = np.array([(left + right) / 2, (top + bottom) / 2, right - left, bottom - top])
    by_class = rng.uniform(0, 0.2, (80, 8400))
    by_class[(right - left)[seen] % 80, range(8400)] = rng.random(8400) ** 8
    return np.float32(np.vstack([exact[:, seen] + rng.normal(0, 4, (4, 8400)), by_class])[None])


def test_a_detectors_output_becomes_boxes_in_one_submit(gpu_spec):
    output = coin_detector()
    centres, sizes, by_class = output[0, :2].T, output[0, 2:4].T, output[0, 4:]
    scores, classes = by_class.max(0), by_class.argmax(0)
    table = np.column_stack([centres - sizes / 2, centres + sizes / 2, scores, classes])
    sized = np.hstack([table[:, :2], sizes]).tolist()
    with gcb.device(gpu_spec) as device:
        on_device = gcb.asarray(output)
        for least in 0.25, 0.75:
            threshold = gcb.asarray(least)
            device.synchronize()
            before = device.stats().submits
            rows, count = detections(on_device, threshold)
            device.synchronize()
            submits = device.stats().submits - before
            kept = cv2.dnn.NMSBoxesBatched(sized, scores.tolist(), classes.tolist(), least, 0.45)
            assert 20 < count.item() == len(kept) < 300
            np.testing.assert_array_equal(rows.numpy()[: len(kept)], table[kept])
            assert not rows.numpy()[len(kept) :].any()
    assert submits == 1
    assert rows.nbytes + count.nbytes < 10_000
