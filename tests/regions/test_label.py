"""`label` against SciPy."""

import numpy as np
import pytest
from scipy import ndimage
from support.regions import scipy_labels

import gcbackend as gcb
from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import MINIMUM
from gcbackend.core.target import Target
from gcbackend.ops.label import _Label
from gcbackend.schedules.planning import plan_any


def noise(shape, share):
    return np.random.default_rng(sum(shape)).random(shape) < share


def check(x, connectivity=1, layout="HW", tensor=None):
    given = x if tensor is None else tensor
    results = gcb.label(given, connectivity=connectivity, layout=layout)
    for result, expected in zip(results, scipy_labels(x, connectivity, layout), strict=True):
        np.testing.assert_array_equal(result.numpy(), expected, strict=True)


def spiral(side):
    """Rings, each cut at its upper left corner and led into the next."""
    y, x = np.ogrid[:side, :side]
    ring = np.minimum(np.minimum(y, x), side - 1 - np.maximum(y, x))
    return (ring % 2 == 0) ^ ((y == x + 1) & (y < side // 2))


def serpentine(height, width):
    mask = np.zeros((height, width), bool)
    mask[::2], mask[1::4, -1], mask[3::4, 0] = True, True, True
    return mask


def checkerboard(*shape):
    return sum(np.indices(shape, sparse=True)) % 2 == 0


@pytest.mark.parametrize("connectivity", [1, 2])
def test_images(gpu, connectivity):
    for shape in (1, 1), (1, 300), (300, 1), (150, 3), (64, 128), (70, 161), (3, 2100):
        for share in 0, 0.2, (0.6, 0.42)[connectivity - 1], 1:
            check(noise(shape, share), connectivity)


@pytest.mark.parametrize("connectivity", [1, 2, 3])
def test_volumes(gpu, connectivity):
    for shape in (9, 37, 70), (40, 2, 3), (5, 1, 40), (5, 40, 1), (1, 9, 9):
        for share in (0.32, 0.14, 0.1)[connectivity - 1], 0.7:
            check(noise(shape, share), connectivity, "DHW")


@pytest.mark.parametrize("layout", ["NHW", "HWC", "NCHW", "NHWC", "DHWC", "NDHWC", "NCDHW"])
def test_each_image_and_channel_is_numbered_by_itself(device, layout):
    shape = [{"N": 3, "C": 2, "D": 4, "H": 11, "W": 35}[letter] for letter in layout]
    check(noise(shape, 0.25 if "D" in layout else 0.45), 2, layout)


def test_the_reference():
    with gcb.device("reference"):
        check(spiral(99))
        for connectivity, share in (1, 0.32), (2, 0.14), (3, 0.1):
            check(noise((9, 20, 30), share), connectivity, "DHW")


def test_winding_regions(gpu):
    assert ndimage.label(spiral(299))[1] == ndimage.label(serpentine(300, 300))[1] == 1
    for mask in spiral(299), serpentine(300, 300), serpentine(300, 300).T, checkerboard(130, 300):
        check(mask, 1)
        check(mask, 2)
    check(checkerboard(6, 40, 70), 3, "DHW")


def test_a_line_through_more_tiles_than_a_loop_may_have_turns(gles_spec):
    with gcb.device(gles_spec):
        labels, count = gcb.label(gcb.ones((70_000, 2, 2), bool), layout="DHW")
        assert count == 1
        assert (labels.numpy() == 1).all()


@pytest.mark.parametrize(
    ("shape", "layout", "connectivity", "share"),
    [
        ((60, 70), "HW", 2, 0.42),
        ((5, 2100), "HW", 2, 0.55),
        ((3, 25, 33), "NHW", 2, 0.42),
        ((4, 40, 70), "DHW", 3, 0.12),
    ],
)
def test_past_one_binding(cramped, shape, layout, connectivity, share):
    check(noise(shape, share), connectivity, layout)


def test_a_spiral_through_many_bindings(cramped):
    check(spiral(99), 2)


def test_a_batch_that_goes_in_parts(lowered):
    check(noise((130, 33, 7), 0.45), 2, "HWC")


def test_other_workgroups(unusual):
    check(noise((70, 161), 0.42), 2)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int64", "float32"])
def test_any_nonzero_value_counts(gpu, dtype):
    values = (
        [0, -0.0, np.nan, 1e-45] if dtype == "float32" else [0, 0, 1, np.iinfo(dtype).max // 2 + 1]
    )
    check(np.random.default_rng(0).choice(np.array(values, dtype), (20, 30)))


def test_a_zero_point_is_background():
    x = noise((9, 9), 0.5)
    with gcb.device("reference"):
        check(x, tensor=gcb.asarray(x + np.int8(3), quantization=gcb.Quantization(0.5, 3)))


def test_views_jit_and_profile(gpu):
    x = noise((40, 50), 0.55)
    tensor = gcb.asarray(x)
    check(x.T[3:, ::-1], tensor=tensor.T[3:, ::-1])
    labels, count = gcb.jit(lambda t: gcb.label(~t[1:]))(tensor)
    expected, number = ndimage.label(~x[1:])
    np.testing.assert_array_equal(labels.numpy(), expected)
    assert count == number
    with gcb.profile() as profile:
        gcb.label(tensor)
    assert [event.name for event in profile.events] == ["label"]


def test_empty_images(device):
    for shape in (0, 4, 5), (2, 0, 5), (2, 4, 0):
        labels, count = gcb.label(np.zeros(shape, bool), layout="NHW")
        assert (labels.shape, count.numpy().tolist()) == (shape, [0] * shape[0])


@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((8192, 8192), "HW"),
        ((256, 512, 512), "DHW"),
        ((4096, 4096, 3), "HWC"),
        ((20_000, 33, 33), "NHW"),
    ],
)
def test_scratch_is_under_twice_the_result(shape, layout):
    op = _Label(TensorInfo(shape, bool), 2, layout)
    assert sum(plan_any(op, Target(MINIMUM)).plan.temporaries) < 1.75 * op.outputs[0].nbytes


def test_bad_arguments():
    with gcb.device("reference"):
        mask = np.ones((5, 5), bool)
        for connectivity in 0, 3, 8:
            with pytest.raises(ValueError, match="connectivity must be from 1 to 2"):
                gcb.label(mask, connectivity=connectivity)
        with pytest.raises(TypeError, match="connectivity"):
            gcb.label(mask, connectivity=1.5)
        with pytest.raises(ValueError, match="axes"):
            gcb.label(mask[0, 0])
        with pytest.raises(ValueError, match="at most 2,147,483,616 elements"):
            gcb.label(gcb.broadcast_to(gcb.asarray(mask[0, 0]), (1 << 16, 1 << 15)))
