"""Under jit, a stencil takes on its neighbours' work and gives the same bits."""

import numpy as np
import pytest
from filter_oracles import exact_box, noise
from test_user_kernels import Misspelt, Sharpen, kernel

import gcbackend as gcb


def assert_fuses(function, x, dispatches=1):
    x, jitted = gcb.asarray(x), gcb.jit(function)
    np.testing.assert_array_equal(jitted(x).numpy(), function(x).numpy(), strict=True)
    before = x.device.stats().dispatches
    jitted(x)
    assert dispatches in (None, x.device.stats().dispatches - before), jitted.explain(x)


@pytest.mark.parametrize("shape", [(35, 41), (3, 5)])
def test_a_constant_border_is_a_value_of_the_intermediate(gpu, shape):
    def chain(x):
        doubled = gcb.box(gcb.add(x, x), border="constant", constant=7)
        return gcb.subtract(doubled, 100)

    x = noise(shape, "uint8")
    doubled = np.minimum(2 * x.astype(int), 255).astype(np.uint8)
    blurred = exact_box(doubled, border="constant", constant=7)
    np.testing.assert_array_equal(gcb.jit(chain)(x).numpy(), np.maximum(blurred, 100) - 100)
    assert_fuses(chain, x)


CHAINS = {
    "widening": lambda x: gcb.gaussian(gcb.multiply(x, 1 / 255), 5, border="wrap"),
    "rounding": lambda x: gcb.cast(gcb.multiply(Sharpen()(gcb.cast(x, "float16")), 0.5), "int16"),
    "by channel": lambda x: gcb.normalize(gcb.median(x), (1, 2, 3), (2, 4, 8)),
    "channels before": lambda x: gcb.dilate(gcb.normalize(x, (1, 2, 3), (2, 4, 8))),
    "crop and flip": lambda x: gcb.box(x[30:2:-1, 3:-5], border="reflect"),
}


@pytest.mark.parametrize("name", CHAINS)
def test_chains_join_a_filter(gpu, name):
    assert_fuses(CHAINS[name], noise((33, 37, 3), "uint8"))


def test_prologues_follow_planar_channels(gpu):
    def chain(x):
        return gcb.erode(gcb.normalize(x, (1, 2, 3), (2, 4, 8), layout="NCHW"), layout="NCHW")

    assert_fuses(chain, noise((2, 3, 20, 21), "uint8"))


def test_each_of_two_passes_takes_one_expression(gpu):
    assert_fuses(
        lambda x: gcb.relu(gcb.erode(gcb.multiply(x, -2.0), 11)), noise((30, 41), "float32"), 2
    )


def test_filters_write_into_a_concat(gpu):
    assert_fuses(
        lambda x: gcb.concat([gcb.dilate(x), gcb.box(x)], axis=1), noise((35, 41), "uint8"), 2
    )


def test_fused_images_larger_than_a_binding(cramped):
    def chain(x):
        return gcb.cast(gcb.box(gcb.cast(x[::-1, 1:], "int16"), border="wrap"), "float32")

    assert_fuses(chain, noise((60, 101), "uint8"), None)


def test_pointwise_kernels_with_the_same_names_share_a_shader(gpu):
    tint = kernel(
        "return scaled(at(0, 0)) * vec4(a, 1.0).rgb[channel] + WIDTH;",
        preamble="#define WIDTH 3.0\nfloat scaled(float p) { return p * 0.5; }",
        params={"a": (1.0, 2.0, 0.5)},
    )
    shift = kernel(
        "return scaled(at(0, 0)) - a;",
        preamble="const int ROWS = 2; int scaled(int bits) { return bits * ROWS; }",
        params={"a": 70},
        compute_type="int",
    )
    x = noise((20, 32, 3), "uint8")
    assert_fuses(lambda x: tint(shift(tint(x))), x)
    assert_fuses(lambda x: shift(tint(gcb.box(tint(x)))), x)


def test_a_kernel_that_reads_its_position_takes_expressions(gpu):
    ramp = kernel("return at(0, 0) + float(pos.x);")
    assert_fuses(lambda x: gcb.relu(ramp(gcb.multiply(x, 2.0))), noise((9, 40), "float32"))


def test_a_fused_mistake_is_reported_at_the_users_line(gpu):
    with pytest.raises(gcb.ShaderError, match=r"test_user_kernels\.py:\d+.*center"):
        gcb.jit(lambda x: gcb.box(Misspelt()(x)))(noise((3, 4), "float32"))


def test_changed_params_are_seen_at_the_next_call(gpu):
    gain, x = kernel("return at(0, 0) * gain;", params={"gain": 1.0}), noise((3, 4), "float32")
    jitted = gcb.jit(lambda x: gcb.dilate(gain(x), 1))
    compiles = []
    for value in (1, 2, 4, 8):
        np.testing.assert_array_equal(jitted(x).numpy(), x * value)
        compiles.append(gpu.stats().compiles)
        gain.params["gain"] = 2 * value
    assert compiles[1] == compiles[-1]


def test_a_configured_kernel_runs_on_its_latest_tensors(device):
    box = gcb.kernels.Box()
    jitted = gcb.jit(box.run)
    for seed in range(2):
        x = noise((5, 6), "uint8", seed)
        output = gcb.empty(x.shape, x.dtype)
        box.configure(gcb.asarray(x), output)
        jitted()
        np.testing.assert_array_equal(output.numpy(), exact_box(x))
