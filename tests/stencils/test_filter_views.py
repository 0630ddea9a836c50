"""Filters read and write views where they lie, and change no byte between their elements."""

import numpy as np
import pytest
from filter_oracles import ALL_LARGE, exact_box, noise, windows
from scipy import ndimage

import gcbackend as gcb


def check(shape, dtype, read, written, size=3, dispatches=1, border="reflect"):
    """The largest value in each window, from one view into another."""
    x, parent = noise(shape, dtype), noise(shape, dtype, 1)
    source, dest = gcb.asarray(x), gcb.asarray(parent)
    before = source.device.stats().dispatches
    gcb.dilate(read(source), size, border=border, out=written(dest))
    assert dispatches in (None, source.device.stats().dispatches - before)
    written(parent)[...] = windows(read(x), (size, size), border).max((-2, -1))
    np.testing.assert_array_equal(dest.numpy(), parent)


@pytest.mark.parametrize(
    ("shape", "dtype"), [((40, 83), "uint8"), ((40, 64, 3), "uint8"), ((40, 61), "float32")]
)
def test_crops_out_of_step_take_one_dispatch(gpu_spec, shape, dtype):
    for options in ({}, {"tuning": ALL_LARGE}):
        with gcb.device(gpu_spec, **options):
            check(shape, dtype, lambda x: x[1:38, 7:55], lambda x: x[3:, 2:50])
            check(shape, dtype, lambda x: x[37:0:-1, 3:58], lambda x: x[38:1:-1, 5:60])
            x = noise(shape, dtype)
            result = gcb.erode(gcb.asarray(x)[1:, 5:54]).numpy()
            np.testing.assert_array_equal(result, windows(x[1:, 5:54], (3, 3)).min((-2, -1)))


def test_two_passes_between_crops(gpu):
    check((40, 83), "int16", lambda x: x[1:38, 7:55], lambda x: x[3:, 2:50], 11, 2)


def test_crops_larger_than_a_binding(cramped):
    check((40, 300), "uint8", lambda x: x[:0:-1, 7:255], lambda x: x[1:, 2:250], 3, None, "wrap")


def test_other_views_go_through_a_copy(device):
    check((20, 20), "uint8", lambda x: x.T, lambda x: x[:, ::-1], dispatches=None)
    check((9, 8, 4), "int16", lambda x: x[..., 1:], lambda x: x[..., :3], dispatches=None)


def test_a_broadcast_row_is_an_image(device):
    row = noise(50, "uint8")
    result = gcb.box(np.broadcast_to(gcb.asarray(row), (30, 50)))
    np.testing.assert_array_equal(result.numpy(), exact_box(np.broadcast_to(row, (30, 50))))


def test_new_offsets_share_a_shader(gpu):
    x = gcb.asarray(noise((60, 96), "uint8"))
    gcb.box(x[1:41, 1:49]).numpy()
    before = gpu.stats().compiles
    for start in range(2, 16):
        gcb.box(x[start : start + 40, start : start + 48]).numpy()
    assert gpu.stats().compiles == before


@pytest.mark.parametrize("size", [(3, 3), (1, 5), (17, 17)])
def test_no_data_values_stay_inside_a_crop(gpu_spec, size):
    lowest = np.finfo(np.float32).min
    x, parent = noise((30, 47), "float32"), np.full((30, 47), lowest / 2)
    x[:20, :25] = x[22:, 30:] = lowest
    with gcb.device(gpu_spec, tuning=ALL_LARGE):
        dest = gcb.asarray(parent)
        gcb.box(gcb.asarray(x)[1:, 1:43], size, out=dest[:-1, 2:44])
        parent[:-1, 2:44] = ndimage.correlate(
            x[1:, 1:43].astype(float), np.full(size, 1 / np.prod(size)), mode="nearest"
        )
        np.testing.assert_allclose(dest.numpy(), parent, 1e-5, 1e-5)


@pytest.mark.parametrize("size", [3, 17])
def test_other_gpus_plans_give_the_same_values(unusual, size):
    x = noise((70, 330, 3), "uint8")
    result = gcb.box(gcb.asarray(x)[1:, 3:], size)
    np.testing.assert_array_equal(result.numpy(), exact_box(x[1:, 3:], (size, size)))
