"""Views as a sampler's source and as its `out`."""

import numpy as np
import pytest
from support.sampling import interpolated, largest_error, noise, tolerance

import gcbackend as gcb
from gcbackend.cli.compile.recording import record
from gcbackend.core.limits import MINIMUM
from gcbackend.schedules.sample.kernel import kernel_for


def pitched(x):
    """40x48 RGBA in rows of 197 elements, from the second on."""
    return x.reshape(-1)[1 : 1 + 40 * 197].reshape(40, 197)[:, :192].reshape(40, 48, 4)


# Each has a parent, a view of 40x48 pixels, and the dispatches that it takes.
VIEWS = {
    "grey crop": ((44, 56, 1), lambda x: x[3:43, 1:49], 1),
    "crop": ((44, 56, 3), lambda x: x[3:43, 5:53], 1),
    "odd pitch": ((44, 55, 3), lambda x: x[1:41, 2:50], 1),
    "pitched": ((8000,), pitched, 1),
    "upside down BGR": ((44, 56, 3), lambda x: x[42:2:-1, 1:49, ::-1], 1),
    "planes": ((3, 44, 55), lambda x: x[:, 1:41, 3:51].transpose(1, 2, 0), 1),
    "transposed": ((50, 44, 1), lambda x: x[1:49, 3:43].transpose(1, 0, 2), 2),
}


def resized(image, size):
    y, x = ((np.arange(n) + 0.5) * m / n - 0.5 for m, n in zip(image.shape, size, strict=False))
    return interpolated(image, y[:, None], x)


@pytest.mark.parametrize("name", VIEWS)
def test_sources(lowered, name):
    shape, view, dispatches = VIEWS[name]
    parent = noise(shape)
    x, image = view(gcb.asarray(parent)), view(parent)
    before = lowered.stats().dispatches
    linear, halved = gcb.resize(x, (31, 35)), gcb.max_pool(x, 2)
    assert lowered.stats().dispatches - before == 2 * dispatches
    assert largest_error(linear, resized(image, (31, 35))) <= tolerance("uint8")
    np.testing.assert_array_equal(halved, image.reshape(20, 2, 24, 2, -1).max((1, 3)))


@pytest.mark.parametrize("name", VIEWS)
def test_only_the_view_is_written(lowered, name):
    shape, view, dispatches = VIEWS[name]
    expected = noise(shape)
    parent, image = gcb.asarray(expected), noise((20, 24, view(expected).shape[-1]))
    x, before = gcb.asarray(image), lowered.stats().dispatches
    gcb.resize(x, (40, 48), interpolation="nearest", out=view(parent))
    assert lowered.stats().dispatches - before == dispatches
    view(expected)[...] = image.repeat(2, 0).repeat(2, 1)
    np.testing.assert_array_equal(parent, expected)


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_batches_of_crops_of_planes(cramped, dtype):
    parent, expected = noise((9, 4, 12, 14), dtype), noise((10, 5, 7, 9), dtype)
    crop, place = np.s_[1:, 3:0:-1, 1:11, 1:13], np.s_[:8, 1:4, 2:, 1:7]
    out = gcb.asarray(expected)
    gcb.max_pool(gcb.asarray(parent)[crop], 2, layout="NCHW", out=out[place])
    expected[place] = parent[crop].reshape(8, 3, 5, 2, 6, 2).max((3, 5))
    np.testing.assert_array_equal(out, expected)


def test_a_view_past_one_binding(cramped):
    parent, expected = noise((130, 121, 3)), noise((70, 70, 3))
    out = gcb.asarray(expected)
    gcb.max_pool(gcb.asarray(parent)[1:129, 1:], 2, out=out[3:67, 5:65])
    expected[3:67, 5:65] = parent[1:129, 1:].reshape(64, 2, 60, 2, 3).max((1, 3))
    np.testing.assert_array_equal(out, expected)


def test_a_broadcast_source(device):
    row = noise((1, 12, 1))
    result = gcb.resize(gcb.broadcast_to(row, (8, 12, 3)), (5, 7))
    assert largest_error(result, resized(np.broadcast_to(row, (8, 12, 3)), (5, 7))) <= 0.57


@pytest.mark.parametrize("interpolation", ["nearest", "linear", "area"])
def test_crops_of_any_size_share_a_shader(interpolation):
    def shader(top, left, height, width):
        def crop(x):
            part = x[top : top + height, left : left + width]
            return gcb.resize(part, (224, 224), interpolation=interpolation)

        (launch,) = record(crop, [gcb.TensorInfo((1080, 1920, 3), "uint8")], MINIMUM).launches
        return launch.shader

    boxes = np.random.default_rng(0).integers([0, 0, 20, 20], [400, 900, 650, 650], (20, 4))
    assert len({shader(*box) for box in boxes.tolist()}) == 1


def test_crops_that_share_a_kernel_read_their_own_pixels(device):
    frame = noise((60, 80, 3))
    x, before = gcb.asarray(frame), kernel_for.cache_info().misses
    boxes = np.random.default_rng(0).integers([0, 0, 2, 16], [30, 48, 30, 32], (30, 4))
    for top, left, height, width in boxes.tolist():
        crop = np.s_[top : top + height, left : left + width]
        result = gcb.resize(x[crop], (9, 16), layout="HWC")
        assert largest_error(result, resized(frame[crop], (9, 16))) <= tolerance("uint8")
    # One for each power of two, up to a vector, at which a crop may start.
    assert kernel_for.cache_info().misses - before <= 5
