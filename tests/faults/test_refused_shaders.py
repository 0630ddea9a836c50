"""A driver that refuses a shader gets a smaller one, and only then is there an error."""

import gc
from contextlib import nullcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.guards import guarded

import gcbackend as gcb
from gcbackend.cli.compile.recording import record
from gcbackend.core.errors import RefusedShaderError
from gcbackend.core.tuning import DEFAULT, LEAST, ROWS

IMAGE = np.random.default_rng(0).integers(0, 256, (300, 256), np.uint8)
LADDER = DEFAULT, ROWS["generic"], LEAST


class Driver:
    """Refuses what `refuses` says, at the place where a real one builds its pipelines."""

    def __init__(self, device):
        self.device, self.refuses, self.refused = device, lambda shader: False, []
        self._make_recipe = device._backend._make_recipe
        device._backend._make_recipe = self.make_recipe

    def make_recipe(self, steps):
        for step in steps:
            if self.refuses(step.shader):
                self.refused.append(step.shader)
                raise RefusedShaderError("the driver of Mock refused this", step.shader.path)
        return self._make_recipe(steps)

    def shaders(self, call, x, tuning):
        info = gcb.TensorInfo(x.shape, x.dtype)
        return set(record(call, [info], self.device.limits, tuning).shaders)

    def accept_only(self, call, x, tuning):
        accepted = self.shaders(call, x, tuning)
        self.refuses = lambda shader: shader not in accepted


@pytest.fixture
def driver(gpu_spec):
    adapter = gcb.device(gpu_spec)._adapter
    with gcb.Device(adapter, adapter.limits, DEFAULT) as device, guarded(device):
        yield Driver(device)


def on_host(call, x):
    return call(gcb.asarray(x, device="reference")).numpy()


@pytest.mark.parametrize("rung", [1, 2], ids=["generic", "least"])
def test_a_smaller_variant_runs_and_is_remembered(driver, rung):
    driver.accept_only(gcb.box, IMAGE, LADDER[rung])
    for _ in range(2):
        assert_array_equal(gcb.box(IMAGE).numpy(), on_host(gcb.box, IMAGE))
        assert len(driver.refused) == rung
    # Another op that needs the same shaders.
    assert_array_equal(gcb.box(IMAGE[:290]).numpy(), on_host(gcb.box, IMAGE[:290]))
    assert len(driver.refused) == rung


@pytest.mark.parametrize(
    "call",
    [
        gcb.permute,
        lambda x: gcb.median(x, 5),
        lambda x: gcb.resize(x, (400, 400)),
        lambda x: gcb.avg_pool(x, 4),
        gcb.integral,
        lambda x: gcb.softmax(gcb.cast(x, "float32"), 0),
    ],
    ids=["permute", "median", "resize", "pool", "integral", "softmax"],
)
def test_each_schedule_has_a_last_resort(driver, call):
    driver.accept_only(call, IMAGE, LEAST)
    assert_allclose(call(gcb.asarray(IMAGE)).numpy(), on_host(call, IMAGE), 1e-4, 1e-6)
    assert driver.refused


def test_overlapping_views_get_a_smaller_variant(driver):
    driver.refuses = lambda shader: dict(shader.defines).get("IN_BLOCKS")
    x, expected = gcb.asarray(IMAGE), IMAGE.copy()
    for _ in range(2):
        gcb.box(x[5:105, 3:], out=x[7:107, :-3])
        expected[7:107, :-3] = on_host(gcb.box, expected[5:105, 3:])
    assert_array_equal(x.numpy(), expected)
    assert len(driver.refused) == 2


@pytest.mark.parametrize("profile", [nullcontext, gcb.profile])
def test_a_jitted_function_is_unfused_and_runs_once(driver, profile):
    def step(x):
        x += 1
        return gcb.box(gcb.box(x) + 2)

    driver.refuses = lambda shader: dict(shader.defines).get("IN_BLOCKS")
    jitted, x, mirror = gcb.jit(step), gcb.asarray(IMAGE), gcb.asarray(IMAGE, device="reference")
    for _ in range(2):
        with profile():
            result = jitted(x)
        assert_array_equal(result.numpy(), step(mirror).numpy())
        assert_array_equal(x.numpy(), mirror.numpy())
        assert len(driver.refused) == 2
    assert "+" not in jitted.explain(x)


@pytest.mark.parametrize("wrap", [lambda call: call, gcb.jit], ids=["eager", "jit"])
def test_when_all_are_refused_the_error_names_the_driver(driver, wrap):
    driver.refuses = lambda shader: True
    call = wrap(lambda x, out: gcb.box(x, out=out))
    x, out = gcb.asarray(IMAGE), gcb.asarray(IMAGE)
    before = driver.device.stats()
    with pytest.raises(gcb.ShaderError, match="the driver of Mock"):
        call(x, out)
    assert len(set(driver.refused)) == len(driver.refused) == len(LADDER)
    gc.collect()
    after = driver.device.stats()
    assert (after.dispatches, after.live_bytes) == (before.dispatches, before.live_bytes)
    assert_array_equal(out.numpy(), IMAGE)

    driver.refuses = lambda shader: False
    assert_array_equal(call(x, out).numpy(), on_host(gcb.box, IMAGE))
