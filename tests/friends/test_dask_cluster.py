"""A Zarr image filtered by worker processes, each with a device a quarter of its size."""

import os

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from scipy import ndimage

import gcbackend as gcb
from gcbackend.dask import apply
from gcbackend.runtime import registry
from gcbackend.schedules.borders import BORDERS

IMAGE = np.random.default_rng(0).integers(0, 256, (384, 500, 3), np.uint8)


@pytest.fixture(scope="module")
def client():
    # Even with no dashboard the scheduler serves HTTP, by default on a fixed port.
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", scheduler_kwargs=http
    )
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def stored(tmp_path):
    da.from_array(IMAGE, (128, 125, 1)).to_zarr(tmp_path / "image.zarr")
    return da.from_zarr(tmp_path / "image.zarr")


@pytest.fixture
def small(gpu_spec):
    device = gcb.device(gpu_spec, limits={"max_memory_bytes": IMAGE.nbytes // 4})
    with pytest.raises(MemoryError):
        gcb.asarray(IMAGE, device=device)
    return device


def test_every_border_from_zarr_to_zarr(client, stored, small, tmp_path):
    client.wait_for_workers(2, timeout=60)
    before = small.stats()
    for border in BORDERS:
        blurred = apply(gcb.gaussian, stored, border_size=1, border=border, device=small)
        blurred.to_zarr(tmp_path / border)
        with gcb.device(small.spec):
            whole = gcb.gaussian(IMAGE, border=border).numpy()
        assert_array_equal(da.from_zarr(tmp_path / border).compute(), whole, border, strict=True)

    assert small.stats() == before
    spec, limits = small.spec, small.limits
    used = client.run(
        lambda: [
            d.stats().dispatches for d in registry.opened() if (d.spec, d.limits) == (spec, limits)
        ]
    )
    assert [len(counts) == 1 and counts[0] > 0 for counts in used.values()] == [True, True]


def test_a_jitted_chain_equals_its_steps_in_one_piece(client, stored, small):
    def chain(x):
        grown = gcb.dilate(gcb.gather(x, [2, 1, 0], axis=-1), border="constant", constant=200)
        return gcb.cast(gcb.box(grown, border="constant"), "int16") - 128

    result = apply(gcb.jit(chain), stored, border_size=2, border="constant", device=small)
    with gcb.device(small.spec):
        assert_array_equal(result.compute(), chain(IMAGE).numpy(), strict=True)


def test_a_users_kernel_and_a_captured_tensor_travel(client, stored, small):
    class Slope(gcb.SimpleKernel):
        border_size = gcb.BorderSize(0, 1)
        params = {"gain": 1.0}  # noqa: RUF012
        body = "return gain * (at(0, 1) - at(0, -1));"

    slope, table = Slope(gain=3.0, dtype="int16"), gcb.asarray(255 - np.arange(256), "uint8")
    result = apply(lambda x: slope(gcb.lookup(x, table)), stored, border_size=1, device=small)
    expected = ndimage.correlate1d(255 - IMAGE.astype("int16"), [-3, 0, 3], axis=1, mode="nearest")
    assert_array_equal(result.compute(), expected, strict=True)


def test_a_worker_dies_midway(client, stored, small, tmp_path):
    died, parent, seen = tmp_path / "died", os.getpid(), []

    def dilate_or_die(x):
        result = gcb.dilate(x)
        if os.getpid() != parent:
            seen.append(x.shape)
            if len(seen) == 3 and not died.exists():
                died.write_text(str(os.getpid()))
                os._exit(1)
        return result

    result = apply(dilate_or_die, stored, border_size=1, device=small).compute()
    assert_array_equal(result, ndimage.maximum_filter(IMAGE, (3, 3, 1)), strict=True)
    assert int(died.read_text()) not in client.run(os.getpid).values()
