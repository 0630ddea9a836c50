"""What holds for every pointwise function: sizes, `out` and valid regions."""

import numpy as np
import pytest
from pointwise_samples import assert_same, random

import gcbackend as gcb


@pytest.mark.parametrize(
    ("source", "target"),
    [("uint8", "uint8"), ("uint8", "float32"), ("int32", "bool"), ("int64", "bool")],
)
def test_every_tail(gpu, source, target):
    for size in (*range(34), 1023, 1025, 8191, 8209):
        x = random(size, source)
        assert_same(gcb.cast(x, target), x.astype(target))


@pytest.mark.parametrize("shape", [(), (0, 3), (70000, 1), (1, 70000), (2,) * 9])
def test_any_shape(device, shape):
    x = random(shape, "float32")
    assert_same(gcb.relu(x), np.maximum(x, np.float32(0)))


@pytest.mark.parametrize(("source", "target"), [("uint8", "float64"), ("int32", "float16")])
def test_past_one_binding_and_one_grid(cramped, source, target):
    x = random((7, 1001), source) // 251
    with np.errstate(over="ignore"):
        assert_same(gcb.cast(x, target), x.astype(target))


def test_more_elements_than_a_grid_has_invocations(gpu):
    x = random(65535 * 256 + 1, "uint8")
    assert np.array_equal(gcb.add(x, 1, saturate=False), x + np.uint8(1))


def test_out_may_be_an_input(device):
    values = random(1001, "float32")
    x = gcb.asarray(values)
    assert gcb.multiply(x, x, out=x) is x
    assert_same(x, values * values)


def test_a_refused_out_is_untouched(device):
    out = gcb.asarray([5, 6])
    with pytest.raises(TypeError, match="out has dtype int32"):
        gcb.relu([1.0, 2.0], out=out)
    with pytest.raises(ValueError, match=r"out has shape \(2,\)"):
        gcb.add([1, 2, 3], 1, out=out)
    assert out.numpy().tolist() == [5, 6]


def test_valid_regions_intersect(device):
    x, y, row = gcb.zeros((6, 8), layout="HW"), gcb.zeros((6, 8)), gcb.zeros((1, 8))
    x.valid_region = gcb.ValidRegion((1, 1), (4, 5))
    y.valid_region = gcb.ValidRegion((2, 0), (4, 4))
    row.valid_region = gcb.ValidRegion((0, 3), (1, 5))
    assert gcb.relu(x).valid_region == x.valid_region
    assert gcb.add(x, y).valid_region == gcb.ValidRegion((2, 1), (3, 3))
    assert gcb.add(row, x).valid_region == gcb.ValidRegion((1, 3), (4, 3))
    assert gcb.add(row, x).layout == "HW"
    y.valid_region = gcb.ValidRegion((0, 7), (6, 1))
    assert gcb.add(x, y).valid_region.shape == (4, 0)
