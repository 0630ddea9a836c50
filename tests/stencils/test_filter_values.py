"""A border's colour and a kernel's params are data, on the host or in tensors."""

import numpy as np
import pytest
from filter_oracles import assert_gives, exact_box, exact_correlation, noise, windows
from scipy import ndimage
from test_user_kernels import Sharpen, kernel

import gcbackend as gcb


def by_channel(oracle, x, colour, *args, **options):
    planes = [
        oracle(x[..., c], *args, border="constant", constant=value, **options)
        for c, value in enumerate(colour)
    ]
    return np.stack(planes, -1)


@pytest.mark.parametrize(
    ("dtype", "shape", "size"),
    [
        ("uint8", (21, 32), 3),
        ("uint8", (3, 4), 3),
        ("int16", (21, 23), 17),
        ("int32", (9, 11), 17),
    ],
)
def test_a_border_takes_a_colour(gpu, dtype, shape, size):
    x, bounds = noise((*shape, 3), dtype), np.iinfo(dtype)
    colour = bounds.max, 7, bounds.min
    expected = by_channel(exact_box, x, colour, (size, size))
    assert_gives(expected, gcb.box, x, size, border="constant", constant=colour)
    planar = np.moveaxis(np.stack([x, x]), -1, 1).copy()
    before = gpu.stats().dispatches
    result = gcb.box(planar, size, border="constant", constant=colour, layout="NCHW")
    assert gpu.stats().dispatches - before == 1 + (size > 15)
    np.testing.assert_array_equal(np.moveaxis(result.numpy()[1], 0, -1), expected)


def test_a_colour_goes_through_wide_and_float_passes(gpu):
    x, colour = noise((6, 7, 2), "int32"), (-(2**31), 12345)
    down, across = [2**31 - 1] * 3 + [-5, 2**30], [1, -2, 3]
    expected = by_channel(exact_correlation, x, colour, np.outer(down, across), 2**36)
    where = {"border": "constant", "constant": colour}
    assert_gives(expected, gcb.correlate, x, (down, across), scale=2**36, **where)
    x = noise((20, 21, 2), "float16")
    expected = by_channel(windows, x.astype(float), (3, -1), (17, 17)).mean((2, 3))
    assert_gives(expected, gcb.box, x, 17, border="constant", constant=(3, -1), tolerance=1e-3)


def test_a_new_colour_needs_no_compile(gpu):
    x, compiles = noise((20, 21, 3), "uint8"), []
    jitted = gcb.jit(lambda x, c: gcb.box(gcb.add(x, 0), border="constant", constant=c))
    box, out = gcb.kernels.Box(), gcb.empty(x.shape, x.dtype)
    held = gcb.empty((9,), "uint8")[5:8]
    box.configure(gcb.asarray(x), out, border="constant", constant=held)
    for colour in np.array([(1, 2, 3), (200, 0, 90)]):
        held[...] = colour.astype(np.uint8)
        box.run()
        for result in (out, jitted(x, colour), gcb.box(x, border="constant", constant=colour)):
            np.testing.assert_array_equal(result.numpy(), by_channel(exact_box, x, colour))
        compiles.append(gpu.stats().compiles)
    assert compiles[0] == compiles[1]
    with pytest.raises(ValueError, match="3 channels"):
        gcb.box(x, border="constant", constant=(1, 2))


@pytest.mark.parametrize("shape", [(20, 21, 3), (2, 3, 3)])
def test_a_kernel_takes_a_colour_params_and_checks_at_once(device, shape):
    class Shift(gcb.SimpleKernel):
        border_size = gcb.BorderSize(1)
        params = {"dx": 0, "gain": 1.0}  # noqa: RUF012
        body = "return gain * at(0, dx, 2 - channel);"

        def reference(self, at, dx, gain):
            return gain * np.concatenate([at(0, dx, c) for c in (2, 1, 0)], -1)

    x, colour = noise(shape, "float32"), (1, 2, 3)
    expected = 2 * by_channel(windows, x, colour, (3, 3))[:, :, 1, 2, ::-1]
    for gain in (2, gcb.asarray(np.array(2.0))):
        result = Shift(dx=1, gain=gain)(x, border="constant", constant=colour)
        np.testing.assert_array_equal(result.numpy(), expected)


def test_a_colour_and_params_take_one_dispatch_in_four_bindings(gpu_spec):
    with gcb.device(gpu_spec, limits="minimum") as device:
        x = gcb.asarray(noise((20, 21, 3), "uint8"))
        before = device.stats().dispatches
        Sharpen(gain=0.5)(x, border="constant", constant=(1, 2, 3))
        assert device.stats().dispatches - before == 1


def test_params_follow_a_tensor_and_a_jitted_argument(device):
    x, held, traces = noise((9, 12), "float32"), gcb.empty((), "float32"), []
    laplacian = ndimage.laplace(x, mode="nearest")
    follower, shared, other = Sharpen(gain=held), Sharpen(), Sharpen()
    captured = gcb.jit(lambda x: traces.append("captured") or follower(x))

    @gcb.jit
    def given(x, gain):
        traces.append("given")
        shared.params["gain"] = other.gain = gain
        return (shared(x) + other(x) + Sharpen(gain=gain)(x)) * (1 / 3)

    for gain in (0.5, 2.0, -1.0):
        held[...] = gain
        for result in (follower(x), captured(x), given(x, np.array(gain))):
            np.testing.assert_allclose(result.numpy(), x - gain * laplacian, atol=1e-5)
    assert traces == ["captured", "given"]
    with pytest.raises(TypeError, match="set it again"):
        shared(x)
    follower.gain = gcb.asarray(np.float32(0))
    np.testing.assert_array_equal(captured(x).numpy(), x)
    with pytest.raises(TypeError, match="default's type, float"):
        follower.gain = gcb.empty((2,), "float32")


def test_a_pointwise_kernel_fuses_while_its_params_change(gpu):
    tint = kernel(
        "return on ? at(0, 0) * by[channel] : 0.0;", params={"on": True, "by": (1.0,) * 3}
    )
    x = gcb.asarray(noise((20, 21, 3), "float32"))
    jitted, compiles = gcb.jit(lambda x: tint(gcb.dilate(x, 1))), []
    for by in ((1, 2, 4), (8, 0.5, 1), (2, 2, 2)):
        tint.by, before = by, gpu.stats().dispatches
        np.testing.assert_array_equal(jitted(x).numpy(), x.numpy() * np.float32(by))
        assert gpu.stats().dispatches - before == 1
        compiles.append(gpu.stats().compiles)
    assert compiles[0] == compiles[-1]


def test_a_quantised_option_is_not_taken_for_its_stored_value(device):
    q = gcb.asarray([[130, 140]], "uint8", quantization=gcb.Quantization(0.5, 128))
    x = gcb.zeros((2, 2))
    for call in (
        lambda: Sharpen(gain=q[0, 0]),
        lambda: gcb.box(x, border="constant", constant=q[0, 0]),
        lambda: gcb.pad(x, 1, constant=q[0, 0]),
        lambda: gcb.warp_affine(x, np.eye(2, 3), (3, 3), constant=q[0, 0]),
        lambda: gcb.kernels.Box().configure(x, x, border="constant", constant=q[0, 0]),
    ):
        with pytest.raises(TypeError, match="dequantize"):
            call()
    assert float(gcb.pad(q, 1, constant=q[0, 1])[0, 0]) == 6


def test_an_array_goes_to_the_device_of_an_option(gpu):
    x, value = np.ones((3, 3), np.float32), gcb.asarray(2.0, device="reference")
    colour = {"border": "constant", "constant": value}
    results = [
        gcb.box(x, **colour),
        gcb.correlate(x, [[1, 2, 1]], **colour),
        *gcb.sobel(x, **colour),
        gcb.kernels.Box()(x, **colour),
        gcb.kernels.Threshold(value)(x),
    ]
    assert {result.device for result in results} == {value.device}


def test_parts_are_refused_if_an_option_lies_in_the_output(device):
    x, out = gcb.zeros((4, 4), "uint8"), gcb.zeros((4, 4), "uint8")
    for each, options in (
        (gcb.kernels.Threshold(out[0, 0]), {}),
        (Sharpen(gain=out[0, 0]), {}),
        (gcb.kernels.Box(), {"border": "constant", "constant": out[0, 0]}),
    ):
        each.configure(x, out, **options)
        with pytest.raises(ValueError, match="overlaps an input or an option"):
            each.run(each.window.split(0, 0, 2))
