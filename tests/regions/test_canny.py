"""`canny` against OpenCV."""

import math
from functools import partial

import cv2
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gcbackend as gcb
from gcbackend import dask as gcb_dask
from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import MINIMUM
from gcbackend.core.target import Target
from gcbackend.expr.operand import Operand
from gcbackend.ops.canny import _bounds, _Canny
from gcbackend.schedules.planning import plan_any


def picture(*shape):
    noise = np.random.default_rng(sum(shape)).integers(0, 256, shape, np.uint8)
    return cv2.GaussianBlur(noise, (3, 3), 1)


def opencv(x, low, high, l2=False):
    return cv2.Canny(np.ascontiguousarray(x), low, high, L2gradient=l2)


def test_values(gpu):
    for shape in (1, 1), (1, 40), (40, 1), (2, 3), (71, 161):
        # Coarse levels make ties between neighbours.
        for x in picture(*shape), picture(*shape) & 0xE0:
            for low, high in (40, 300), (250.9, 60.5), (-5, 0), (100, 1e9):
                assert_array_equal(
                    gcb.canny(x, low, high).numpy(), opencv(x, low, high), strict=True
                )


def test_l2(gpu):
    x = picture(20, 45)
    for low, high in (40, 200), (150.7, 30.2), (-90, 10):
        assert_array_equal(gcb.canny(x, low, high, l2=True).numpy(), opencv(x, low, high, True))


def test_one_strong_pixel_keeps_a_long_winding_edge(gpu):
    x = np.zeros((131, 301), np.uint8)
    x[2::16], x[3::16], x[4::16] = 20, 20, 20
    x = cv2.dilate(x, np.ones((4, 1), np.uint8))
    x[:, :4] = x[:, -4:] = 0
    x[2:-2, 4:10] = 20
    assert not gcb.canny(x, 30, 200).numpy().any()
    x[-3, 4] = 255
    expected = opencv(x, 30, 200)
    assert np.count_nonzero(expected) > 3000
    assert_array_equal(gcb.canny(x, 30, 200).numpy(), expected)


def test_each_plane_has_its_own_edges(gpu):
    x = picture(13, 17, 3)
    expected = np.stack([opencv(x[..., c], 40, 250) for c in range(3)], -1)
    assert_array_equal(gcb.canny(x, 40, 250).numpy(), expected)
    planes = gcb.canny(x.transpose(2, 0, 1), 40, 250, layout="NHW")
    assert_array_equal(planes.numpy(), expected.transpose(2, 0, 1))


@pytest.mark.parametrize("shape", [(91, 161), (7, 4513)])
def test_past_one_binding(cramped, shape):
    x = picture(*shape)
    assert_array_equal(gcb.canny(x, 20, 330).numpy(), opencv(x, 20, 330))


def test_views_in_place_and_jit(gpu):
    x = picture(24, 30)
    tensor, expected = gcb.asarray(x), x.copy()
    edges = gcb.jit(lambda t, high: gcb.canny(t, 40, high))
    for high in 150, 250:
        result = edges(tensor, gcb.asarray(np.uint8(high)))
        assert_array_equal(result.numpy(), opencv(x, 40, high))
    gcb.canny(tensor[:-2, :-3], 40, 250, out=tensor[2:, :2:-1])
    expected[2:, :2:-1] = opencv(x[:-2, :-3], 40, 250)
    assert_array_equal(tensor.numpy(), expected)
    assert gcb.canny(tensor, 40, 250, out=tensor) is tensor
    assert_array_equal(tensor.numpy(), opencv(expected, 40, 250))
    assert gcb.canny(tensor[:0], 1, 2).shape == (0, 30)


@pytest.mark.parametrize("l2", [False, True])
def test_a_threshold_in_a_tensor_is_floored_as_a_float64(gpu, l2):
    roots = np.sqrt([1, 2, 3, 5, 10, 4097, 8191, 8193, 10_000, 99_999, 2_000_003])
    near = [*roots, *np.nextafter(roots, 0), *np.nextafter(roots, 9999), 0, -0.0, -7, 0.5, 2047.9]
    for number in *near, 2048, 1e300, math.inf, -math.inf, math.nan:
        clipped = 2048 if math.isnan(number) else min(max(number, 0), 2048)
        bounds = _bounds([gcb.asarray(np.float64(number)), 3.5], l2, gpu).numpy()
        assert bounds.tolist() == [int(each * each if l2 else each) for each in (clipped, 3.5)]


@pytest.mark.parametrize("l2", [False, True])
def test_the_reference(l2):
    x = picture(40, 50, 3) & 0xF0
    expected = np.stack([opencv(x[..., c], 40.5, 250, l2) for c in range(3)], -1)
    with gcb.device("reference"):
        for low in 40.5, gcb.asarray(np.float32([40.5])):
            assert_array_equal(gcb.canny(x, 250, low, l2=l2).numpy(), expected)


def test_a_batch_in_dask_chunks():
    x = picture(4, 20, 30)
    with gcb.device("reference"):
        edges = partial(gcb.canny, low=40, high=250, layout="NHW")
        result = gcb_dask.apply(edges, da.from_array(x, (1, 20, 30))).compute(scheduler="sync")
    assert_array_equal(result, [opencv(plane, 40, 250) for plane in x])


@pytest.mark.parametrize(
    ("shape", "layout", "step"),
    [
        *(((height, 6 * 10**7 // height), "HW", 2) for height in (1, 2, 3, 8192)),
        *(((6 * 10**7 // width, width), "HW", 1) for width in (1, 2, 33)),
        ((8192, 4096, 3), "HWC", 1),
        ((2, 2, 6000, 6000), "NCHW", 2),
        ((10**7, 2, 2), "NHW", 1),
    ],
)
def test_scratch_is_under_twice_the_result(shape, layout, step):
    op = _Canny(TensorInfo(shape, np.uint8), False, layout)
    *sources, (buffer, view, *_) = (Operand.whole(*x) for x in enumerate(op.inputs + op.outputs))
    out = Operand(buffer, view._replace(strides=tuple(step * n for n in view.strides)))
    plan, _ = plan_any(op, Target(MINIMUM), [*sources, out], 3)
    assert sum(plan.temporaries) < max(2 * view.nbytes, 72 << 20)


@pytest.mark.parametrize("shape", [(401, 411), (40_001, 3)])
def test_nodes_in_the_results_memory(lowered, shape):
    x = picture(*shape)
    assert_array_equal(gcb.canny(x, 20, 330).numpy(), opencv(x, 20, 330))


def test_bad_arguments():
    with gcb.device("reference"):
        x = picture(5, 5)
        with pytest.raises(TypeError, match="float32, but canny takes plain uint8"):
            gcb.canny(x.astype(np.float32), 1, 2)
        with pytest.raises(ValueError, match="must not be NaN"):
            gcb.canny(x, math.nan, 2)
        with pytest.raises(TypeError, match="high must be a real number"):
            gcb.canny(x, 1, np.ones(2))
        with pytest.raises(ValueError, match="two dimensions"):
            gcb.canny(x[None], 1, 2, layout="DHW")
