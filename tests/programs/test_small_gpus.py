"""The strategies that only GPUs with few registers, or without shared memory, are given."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.guards import guarded

import gcbackend as gcb
from gcbackend.cli.compile.recording import record
from gcbackend.core.limits import MINIMUM
from gcbackend.core.tuning import ROWS, tuning_for

RNG = np.random.default_rng(0)
LOWEST = np.finfo(np.float32).min
SHORT_MOVES = {
    "planes": lambda x: gcb.permute(x, (2, 0, 1)),
    "columns": lambda x: gcb.gather(x, np.arange(256) * 7 % 256, axis=1),
}


@pytest.fixture(params=["mali", "intel"])
def small_gpu(request, gpu_spec):
    """A row for which every tensor is large."""
    gpu = replace(ROWS[request.param].gpu, compile_bytes=64, launch_bytes=16 << 10)
    with gcb.device(gpu_spec, tuning=tuning_for(gpu)) as device, guarded(device):
        yield device


def expected(call, x):
    with gcb.device("reference"):
        return call(gcb.asarray(x)).numpy()


@pytest.mark.parametrize(
    "call",
    [
        lambda x: gcb.gaussian(x, 5),
        lambda x: gcb.box(x, 15),
        lambda x: gcb.median(x, 7),
        lambda x: gcb.integral(x),
        lambda x: gcb.resize(x, (20, 32), interpolation="nearest"),
        lambda x: gcb.pyr_down(x),
        *SHORT_MOVES.values(),
    ],
    ids=["gaussian", "box", "median", "integral", "resize", "pyr_down", *SHORT_MOVES],
)
def test_integers_are_exact(small_gpu, call):
    x = RNG.integers(0, 256, (29, 257, 3), np.uint8)
    assert_array_equal(call(gcb.asarray(x)).numpy(), expected(call, x))


def test_a_run_of_large_windows_is_summed_in_loops(small_gpu, gpu_spec):
    x = RNG.integers(0, 256, (70, 257, 3), np.uint8)
    rolled, unrolled = (
        gcb.resize(gcb.asarray(x, device=device), (21, 76), interpolation="area").numpy()
        for device in (small_gpu, gcb.device(gpu_spec, tuning="nvidia"))
    )
    assert_array_equal(rolled, unrolled)


@pytest.mark.parametrize("epilogue", [lambda x: x, lambda x: x * 0.5], ids=["plain", "fused"])
def test_blocks_sum_huge_values_again(small_gpu, epilogue):
    x = RNG.random((29, 40), np.float32)
    x[:9, :13] = LOWEST

    def call(x):
        return epilogue(gcb.box(x, 5))

    assert_allclose(gcb.jit(call)(gcb.asarray(x)).numpy(), expected(call, x), rtol=1e-5)


def shaders(call, shape, row):
    return record(call, [gcb.TensorInfo(shape, "uint8")], MINIMUM, ROWS[row]).shaders


@pytest.mark.parametrize("call", SHORT_MOVES.values(), ids=SHORT_MOVES)
def test_short_moves_use_shared_memory_only_where_there_is_some(call):
    for row, is_used in ("generic", True), ("mali", False):
        paths = {shader.path for shader in shaders(call, (1080, 256, 3), row)}
        assert ("copy/shuffle.comp" in paths) == is_used


@pytest.mark.parametrize("row", ROWS)
@pytest.mark.parametrize("call", [gcb.gaussian, gcb.box, gcb.dilate])
def test_everyday_filters_take_one_pass_of_several_rows(row, call):
    (shader,) = shaders(lambda x: call(x, 5), (1080, 1920, 3), row)
    defines = dict(shader.defines)
    assert defines["TILE_ROWS" if defines["IN_TILES"] else "ROWS"] > 1
