"""Antialiased resizes that take both axes in one launch."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from support.guards import guarded
from support.sampling import largest_error, noise
from support.tunings import TUNINGS

import gcbackend as gcb
from gcbackend.core.tuning import Tuning

FILTERS = {"linear": Image.BILINEAR, "cubic": Image.BICUBIC}
ONE_CORE = Tuning(replace(TUNINGS["lowered"].gpu, cores=1, compile_bytes=1))
ONE_CORE.resample.fewest_sweepers, ONE_CORE.resample.enough_sweepers = 1, 64


@pytest.fixture
def sweeping(gpu_spec):
    with gcb.device(gpu_spec, limits="minimum", tuning=ONE_CORE) as device, guarded(device):
        yield device


def swept(x, size, name, **options):
    x = gcb.asarray(x)
    before = x.device.stats().dispatches
    result = gcb.resize(x, size, interpolation=name, antialias=True, layout="NHWC", **options)
    assert x.device.stats().dispatches - before == 1
    return result


def pillow(images, size, name):
    result = np.empty((len(images), *size, images.shape[3]), np.uint8)
    for picture, channel in np.ndindex(images.shape[::3]):
        plane = Image.fromarray(images[picture, ..., channel].copy())
        result[picture, ..., channel] = plane.resize(size[::-1], FILTERS[name])
    return result


@pytest.mark.parametrize(
    "shape, size, name",
    [
        ((2, 60, 280, 1), (30, 140), "cubic"),
        ((1, 40, 300, 3), (21, 22), "linear"),
        ((2, 20, 31, 1), (27, 42), "linear"),
    ],
    ids=["halved", "short runs", "enlarged"],
)
def test_a_sweep_equals_pillow(sweeping, shape, size, name):
    images = noise(shape)
    np.testing.assert_array_equal(swept(images, size, name), pillow(images, size, name))


def test_views_of_signed_bytes(sweeping):
    images, expected = noise((2, 41, 50, 2)), noise((2, 29, 37, 2))
    x, parent = (gcb.asarray((each ^ 128).view("int8")) for each in (images, expected))
    swept(x[:, ::-1, 1:], (27, 33), "linear", out=parent[:, 1:-1, 1:-3])
    expected[:, 1:-1, 1:-3] = pillow(images[:, ::-1, 1:], (27, 33), "linear")
    assert largest_error(parent.numpy().view("uint8") ^ 128, expected) <= 1
