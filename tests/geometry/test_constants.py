"""A border's constant is real zero by default, and is never given in vain."""

import numpy as np
import pytest
from scipy import ndimage

import gcbackend as gcb

SHIFT = [[1, 0, 2], [0, 1, 1]]
# A layout, and the letter of the quantised axis.
SCALINGS = [("HWC", None), ("HWC", "C"), ("NCHW", "C"), ("NHWC", "N"), ("NCHW", "N")]


def quantised(layout, letter, height=6, width=9):
    """A tensor, its stored values, and zero points that broadcast against them."""
    shape = [{"N": 3, "C": 3, "H": height, "W": width}[each] for each in layout]
    values = np.random.default_rng(1).integers(-128, 128, shape, np.int8)
    zeros, quantization = np.array(-100), gcb.Quantization(0.1, -100)
    if letter:
        zeros = np.reshape([-100, 7, 90], [-1 if each == letter else 1 for each in layout])
        quantization = gcb.Quantization([0.1, 0.2, 0.5], zeros.ravel(), layout.index(letter))
    return gcb.asarray(values, quantization=quantization, layout=layout), values.astype(int), zeros


def on_images(layout, inside, elsewhere):
    return [inside.get(letter, elsewhere) for letter in layout]


@pytest.mark.parametrize(("layout", "letter"), SCALINGS)
def test_pad_fills_with_the_zero_point(device, layout, letter):
    x, values, zeros = quantised(layout, letter)
    widths = on_images(layout, {"H": (1, 2), "W": (3, 1)}, (0, 0))
    for pad in gcb.pad, gcb.jit(lambda x, widths: gcb.pad(x[...], widths)):
        np.testing.assert_array_equal(pad(x, tuple(widths)), np.pad(values - zeros, widths) + zeros)
    np.testing.assert_array_equal(gcb.pad(x, widths, constant=0), np.pad(values, widths))


@pytest.mark.parametrize("interpolation", ["nearest", "linear"])
@pytest.mark.parametrize(("layout", "letter"), SCALINGS)
def test_warps_fill_with_the_zero_point(device, layout, letter, interpolation):
    x, values, zeros = quantised(layout, letter)
    moved = ndimage.shift(values - zeros, on_images(layout, {"H": 1, "W": 2}, 0), order=0)
    result = gcb.warp_affine(x, SHIFT, (6, 9), interpolation=interpolation)
    np.testing.assert_array_equal(result, moved + zeros)


@pytest.mark.parametrize(("layout", "letter"), SCALINGS[1:3])
def test_fused_steps_leave_the_zero_points_alone(gpu, layout, letter):
    x, values, zeros = quantised(layout, letter)
    real, scaling = gcb.dequantize(x), x.quantization
    warp = gcb.jit(lambda x: gcb.warp_affine(gcb.quantize(x, scaling, "int8"), SHIFT, (6, 9)))
    moved = ndimage.shift(values - zeros, on_images(layout, {"H": 1, "W": 2}, 0), order=0)
    np.testing.assert_array_equal(warp(real), moved + zeros)


def test_a_warp_in_pages_fills_with_each_zero_point(cramped):
    x, values, zeros = quantised("HWC", "C", cramped.limits.max_binding_bytes // 300 + 9, 100)
    result = gcb.warp_affine(x, SHIFT, (6, 9), interpolation="nearest")
    moved = ndimage.shift((values - zeros)[:6, :9], (1, 2, 0), order=0)
    np.testing.assert_array_equal(result, moved + zeros)


@pytest.mark.parametrize("size", [3, 17])
@pytest.mark.parametrize(("layout", "letter"), SCALINGS[:4])
def test_filters_fill_with_the_zero_point(device, layout, letter, size):
    x, values, zeros = quantised(layout, letter)
    window = on_images(layout, {"H": size, "W": size}, 1)
    least = ndimage.minimum_filter(values - zeros, window, mode="constant")
    np.testing.assert_array_equal(gcb.kernels.Erode(size)(x, border="constant"), least + zeros)
    mean = ndimage.uniform_filter(values - zeros, window, float, mode="constant")
    np.testing.assert_allclose(gcb.box(x, size, border="constant").numpy(), mean + zeros, 0, 0.501)


@pytest.mark.parametrize(("layout", "letter"), SCALINGS[:2])
def test_other_zeros_are_real_too(device, layout, letter):
    x, values, zeros = quantised(layout, letter)
    blank = np.broadcast_to(zeros, x.shape)
    for box in gcb.box, gcb.jit(gcb.box):
        np.testing.assert_array_equal(box(x, border="undefined").numpy()[0], blank[0])
    np.testing.assert_array_equal(gcb.gather(x, [99], mode="fill"), blank[:1])
    kept = gcb.non_maxima_suppression(x).numpy()
    assert ((kept == values) | (kept == blank)).all()


def test_pooling_pads_with_real_zero(device):
    x, values, zeros = quantised("HWC", None)
    mean = ndimage.uniform_filter(values - zeros, (3, 3, 1), float, mode="constant")
    result = gcb.avg_pool(x, 3, stride=1, padding=1, count_include_pad=True)
    np.testing.assert_allclose(result.numpy(), mean + zeros, 0, 0.501)


def test_a_kernel_that_mixes_channels_finds_each_zero_point(gpu):
    class Red(gcb.SimpleKernel):
        border_size = gcb.BorderSize(1)
        body = "return at(1, 1, 0);"

    x, _, zeros = quantised("HWC", "C")
    np.testing.assert_array_equal(Red()(x, border="constant").numpy()[-1, -1], zeros.ravel())


@pytest.mark.parametrize(
    "function",
    [
        gcb.box,
        gcb.gaussian,
        gcb.dilate,
        gcb.erode,
        gcb.median,
        gcb.sobel,
        gcb.scharr,
        gcb.non_maxima_suppression,
        gcb.pyr_down,
        gcb.kernels.Box(),
        gcb.kernels.Activation("relu"),
        lambda x, **options: gcb.correlate(x, [[1]], **options),
        lambda x, **options: gcb.resize(x, (9, 9), **options),
        lambda x, **options: gcb.kernels.Median().configure(x, x, **options),
    ],
)
def test_a_constant_needs_a_border(function):
    with gcb.device("reference"):
        x = gcb.zeros((4, 4))
        for constant in 255, 0:
            with pytest.raises(ValueError, match="border='constant'"):
                function(x, constant=constant)
        function(x, border="replicate", constant=255)


def test_options_that_would_have_no_effect_are_refused(device):
    x = quantised("HWC", None)[0]
    assert "border='constant'" in gcb.kernels.Box.validate(x.info, x.info, constant=1).message
    with pytest.raises(ValueError, match="size is 5, but the footprint"):
        gcb.dilate(x, 5, footprint=np.ones((3, 3)))
    with pytest.raises(ValueError, match="quantised result is rounded to nearest"):
        gcb.box(x, rounding="truncate")
