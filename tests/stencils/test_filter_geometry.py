"""Borders, layouts, shapes and device limits, which every filter shares."""

import numpy as np
import pytest
from filter_oracles import (
    ALL_LARGE,
    PAD_MODES,
    assert_gives,
    exact_box,
    exact_correlation,
    noise,
    windows,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import gcbackend as gcb


@settings(max_examples=60)
@given(st.integers(1, 70), st.integers(1, 600), st.sampled_from(list(PAD_MODES)))
def test_any_shape_and_border(gpu, height, width, border):
    x = noise((height, width), "uint8")
    where = {"border": border, "constant": 77}
    assert_gives(exact_box(x, **where), gcb.box, x, **where)


@pytest.mark.parametrize(
    ("layout", "shape"),
    [("CHW", (3, 33, 35)), ("NHW", (2, 5, 3)), ("NHWC", (2, 19, 23, 3)), ("NCHW", (2, 3, 33, 35))],
)
def test_layouts(gpu, layout, shape):
    x = noise(shape, "uint8")
    expected = exact_box(x, border="wrap", axis=layout.index("H"))
    assert_gives(expected, gcb.box, x, border="wrap", layout=layout)
    result = gcb.box(gcb.asarray(x, layout=layout), border="wrap")
    assert result.layout == layout
    np.testing.assert_array_equal(result.numpy(), expected)


@pytest.fixture
def as_if_large(gpu_spec):
    """Gives small images the blocks of large ones."""
    with gcb.device(gpu_spec, tuning=ALL_LARGE):
        yield


@pytest.mark.parametrize(
    ("dtype", "shape", "size", "border"),
    [
        ("uint8", (3, 21, 555, 1), (3, 3), "reflect101"),
        ("uint8", (2, 43, 50, 3), (5, 5), "wrap"),
        ("uint8", (2, 43, 13, 1), (3, 7), "constant"),
        ("uint8", (2, 43, 71, 1), (17, 3), "reflect"),
        ("int16", (1, 43, 52, 1), (9, 11), "replicate"),
        ("int32", (2, 43, 23, 1), (3, 3), "reflect"),
    ],
)
def test_skewed_blocks(as_if_large, dtype, shape, size, border):
    x, where = noise(shape, dtype), {"border": border, "constant": 9}
    expected = exact_box(x, size, axis=1, **where)
    np.testing.assert_array_equal(gcb.box(x, size, **where).numpy(), expected)


class Emboss(gcb.SimpleKernel):
    border_size = gcb.BorderSize(1, 0, 0, 1)
    body = "return at(0, 0) - at(-1, -1);"


def test_tall_blocks_of_each_kind_of_formula(as_if_large):
    x = noise((43, 112), "uint8")
    cells, cross = windows(x, (3, 3)), np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], bool)
    halved = gcb.jit(lambda x: gcb.dilate(gcb.multiply(x, 0.5)))
    for result, expected in (
        (gcb.median(x), np.median(cells, (-2, -1))),
        (gcb.erode(x, footprint=cross), cells[..., cross].min(-1)),
        (gcb.erode(x, 11), windows(x, (11, 11)).min((-2, -1))),
        (Emboss()(x, dtype="int16"), x.astype(int) - cells[..., 0, 0]),
        (halved(x), cells.max((-2, -1)) / 2),
    ):
        np.testing.assert_array_equal(result.numpy(), expected)


def test_skewed_blocks_that_widen_across_bindings(gpu_spec):
    x, weights = noise((43, 103), "uint8"), np.arange(-7, 8).reshape(3, 5)
    expected = exact_correlation(x, weights, dtype="int16")
    with gcb.device(gpu_spec, tuning=ALL_LARGE, limits={"max_binding_bytes": 4096}):
        np.testing.assert_array_equal(gcb.correlate(x, weights, dtype="int16").numpy(), expected)


def test_more_channels_than_a_block_holds(gpu):
    x = noise((5, 6, 700), "int16")
    assert_gives(exact_box(x), gcb.box, x)


@pytest.mark.parametrize("shape", [(70000, 1), (1, 70000)])
def test_long_axes(device, shape):
    x = noise(shape, "uint8")
    np.testing.assert_array_equal(gcb.box(x).numpy(), exact_box(x))


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (4, 4, 0)])
def test_empty_images(device, shape):
    assert gcb.median(np.empty(shape, np.uint8)).numpy().shape == shape


@pytest.mark.parametrize("shape", [(150, 101), (5, 5000), (9, 30, 40, 1)])
def test_images_larger_than_a_binding(cramped, shape):
    x = noise(shape, "uint8")
    for border in PAD_MODES:
        where = {"border": border, "constant": 9}
        expected = exact_box(x, axis=x.ndim // 4, **where)
        np.testing.assert_array_equal(gcb.box(x, **where).numpy(), expected, border)


def test_two_passes_larger_than_a_binding(cramped):
    x = noise((40, 200), "uint16")
    for border in ("reflect", "wrap"):
        expected = windows(x, (19, 17), border).max((-2, -1))
        np.testing.assert_array_equal(gcb.dilate(x, (19, 17), border=border).numpy(), expected)


def test_a_neighbourhood_larger_than_a_binding_is_refused(cramped):
    with pytest.raises(ValueError, match="too large for bindings of 4096 bytes"):
        gcb.median(np.zeros((9, 9, 200), np.float32))


def test_out_may_be_the_input(device):
    x = noise((40, 48), "uint8")
    tensor = gcb.asarray(x)
    assert gcb.box(tensor, out=tensor) is tensor
    np.testing.assert_array_equal(tensor.numpy(), exact_box(x))


def test_undefined_borders_shrink_the_valid_region(device):
    x = noise((40, 48), "uint8")
    once = gcb.box(x, border="undefined")
    out = gcb.asarray(np.full_like(x, 5))
    twice, kept = (gcb.box(once, border="undefined", out=target) for target in (None, out))
    assert once.valid_region == gcb.ValidRegion((1, 1), (38, 46))
    assert twice.valid_region == kept.valid_region == gcb.ValidRegion((2, 2), (36, 44))
    inside = exact_box(exact_box(x))[2:-2, 2:-2]
    np.testing.assert_array_equal(twice.numpy(), np.pad(inside, 2))
    np.testing.assert_array_equal(kept.numpy(), np.pad(inside, 2, constant_values=5))
    assert gcb.box(twice).valid_region == gcb.ValidRegion((0, 0), x.shape)


@pytest.mark.parametrize("size", [5, 17])
def test_an_undefined_border_may_leave_nothing(device, size):
    result = gcb.erode(np.ones((3, 30), np.uint8), size, border="undefined")
    assert result.valid_region.shape == (0, 31 - size)
    assert not result.numpy().any()
