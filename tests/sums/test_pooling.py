from itertools import product

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from onnx.helper import make_node
from onnx.reference import ReferenceEvaluator
from support.sampling import DTYPES, largest_error, noise, tolerance

import gcbackend as gcb


def windows(images, size, stride=None, padding=0, ceil_mode=False, fill=0.0):
    """The windows of NHWC images, in float64, on the last two axes."""
    size, stride = (np.broadcast_to(n, 2) for n in (size, stride or size))
    padding = np.broadcast_to(np.transpose(padding), (2, 2)).T
    padded = np.pad(images.astype(np.float64), [(0, 0), *padding, (0, 0)], constant_values=fill)
    if ceil_mode:
        extra = (size - padded.shape[1:3]) % stride
        extra *= extra + padding[:, 1] < size
        widths = (0, 0), (0, extra[0]), (0, extra[1]), (0, 0)
        padded = np.pad(padded, widths, constant_values=min(fill, 0))
    return sliding_window_view(padded, size, (1, 2))[:, :: stride[0], :: stride[1]]


def means(images, size, count_include_pad=False, **options):
    sums = windows(images, size, **options).sum((-1, -2))
    return sums / windows(np.ones_like(images), size, fill=count_include_pad, **options).sum(
        (-1, -2)
    )


def check_max(images, size, **options):
    expected = windows(images, size, fill=-np.inf, **options).max((-1, -2)).astype(images.dtype)
    result = gcb.max_pool(images, size, **options).numpy()
    np.testing.assert_array_equal(result, expected, strict=True)


def check_mean(images, size, **options):
    result, expected = gcb.avg_pool(images, size, **options), means(images, size, **options)
    if images.dtype.kind == "f":
        assert largest_error(result, expected) <= tolerance(images.dtype.name)
    else:
        np.testing.assert_array_equal(result, np.floor(expected + 0.5))


@pytest.mark.parametrize("check", [check_max, check_mean])
class TestBothPools:
    @pytest.mark.parametrize("dtype", DTYPES)
    def test_every_dtype(self, device, check, dtype):
        check(noise((2, 11, 12, 1), dtype), 3, stride=2, padding=1)

    @pytest.mark.parametrize("channels", [3, 8])
    def test_channels(self, gpu, check, channels):
        check(noise((2, 11, 13, channels), "float16"), 2)

    def test_widths_from_one_up(self, gpu, check):
        for width in range(1, 11):
            check(noise((1, 5, width, 1)), (2, 3), stride=1, padding=(0, 1))

    @pytest.mark.parametrize("padding", [0, ((0, 1), (2, 0))])
    def test_ceil_mode_and_uneven_padding(self, lowered, check, padding):
        check(noise((2, 18, 21, 1)), 3, stride=2, padding=padding, ceil_mode=True)

    def test_every_small_window(self, check):
        for length, size, stride in product((1, 4, 5), (2, 3), (2, 3, 4)):
            for before, after, ceil_mode in product(range(size), range(size), (False, True)):
                if size - ceil_mode * (stride - 1) <= before + length + after:
                    options = {"padding": ((0, 0), (before, after)), "ceil_mode": ceil_mode}
                    with gcb.device("reference"):
                        check(noise((1, 1, length, 1)), (1, size), stride=stride, **options)

    @pytest.mark.parametrize("size, stride, padding", [((7, 6), (5, 1), (3, 2)), (40, 9, 11)])
    def test_large_windows(self, device, check, size, stride, padding):
        check(noise((2, 45, 50, 2), "int16"), size, stride=stride, padding=padding)

    @pytest.mark.parametrize(
        "shape, size",
        [((2, 60, 71, 3), 3), ((1, 5, 3, 4000), 3), ((13, 15, 17, 1), 3), ((2, 70, 90, 3), 40)],
    )
    def test_past_one_binding(self, cramped, check, shape, size):
        check(noise(shape, "int8"), size, stride=size - 1, padding=1)

    def test_a_window_longer_than_a_loop_may_be(self, device, check):
        check(noise((1, 1, 2_200_000, 1), "float32"), (1, 2_200_000))


@pytest.mark.parametrize("dtype", ["int8", "int32", "float32"])
def test_padding_may_count(device, dtype):
    check_mean(noise((1, 6, 7, 2), dtype), 3, stride=2, padding=1, count_include_pad=True)


@pytest.mark.parametrize("size, stride", [(3, 2), (40, 9)])
def test_nothing_past_the_padding_counts(device, size, stride):
    options = {"padding": ((1, 1), (0, 1)), "ceil_mode": True, "count_include_pad": True}
    check_mean(noise((1, 46, 51, 1), "int16"), size, stride=stride, **options)


def test_ceil_mode_against_onnx():
    images, options = noise((1, 2, 6, 8), "float32"), {"ceil_mode": True}
    shapes = {"kernel_shape": (3, 3), "strides": (2, 2), "pads": (1, 1, 1, 1)}
    node = make_node("AveragePool", ["x"], ["y"], **shapes, **options)
    (expected,) = ReferenceEvaluator(node).run(None, {"x": images})
    with gcb.device("reference"):
        result = gcb.avg_pool(images, 3, stride=2, padding=1, layout="NCHW", **options)
    assert largest_error(result, expected) <= 1e-6


@pytest.mark.parametrize("size", [(1, 1024), (512, 512)])
def test_rounding_errors_that_all_point_one_way(device, size):
    assert gcb.avg_pool(np.full(size, 0.7, np.float32), size).numpy() == pytest.approx(0.7, 4e-5)


def test_a_float16_mean_is_summed_in_float32(device):
    assert gcb.avg_pool(np.ones((512, 512), np.float16), 512).numpy().tolist() == [[1]]


@pytest.mark.parametrize("value", [-(2**31), 2**31 - 1])
def test_the_mean_of_extreme_integers_is_exact(device, value):
    assert gcb.avg_pool(np.full((300, 301), value, np.int32), (300, 301)).numpy() == value


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_maximum_keeps_nans_and_infinities(device, dtype):
    pairs = [np.nan, np.inf, 1, -np.nan, -np.inf, -np.inf, -np.inf, -2, np.inf, 3]
    check_max(np.array(pairs, dtype).reshape(1, 1, -1, 1), (1, 2))


def test_planar_channels(device):
    images = noise((2, 3, 8, 10), "float32")
    expected = images.reshape(2, 3, 4, 2, 5, 2).max((3, 5))
    np.testing.assert_array_equal(gcb.max_pool(images, 2, layout="NCHW"), expected)


def test_quantised_padding_is_real_zero(device):
    stored, options = noise((1, 6, 8, 1)), {"padding": 1, "count_include_pad": True}
    x = gcb.asarray(stored, quantization=gcb.Quantization(0.25, 101))
    expected = np.rint(means(stored - 101.0, 2, **options)) + 101
    np.testing.assert_array_equal(gcb.avg_pool(x, 2, **options), expected)


@pytest.mark.parametrize(
    "size, options, message",
    [
        (0, {}, "size must be a number or a .* pair, from 1"),
        ((2, 2, 2), {}, "size must be a number or"),
        (2, {"stride": 0}, "stride must be"),
        (2, {"padding": -1}, "padding must be .* from 0"),
        (2, {"padding": 2}, "padding must be less than the size"),
        (2, {"padding": ((0, 2), 0)}, "padding must be less than the size"),
        (2, {"padding": (0, 1, 0, 1)}, r"or \(\(top, bottom\), \(left, right\)\)"),
        (6, {"stride": 2, "ceil_mode": True}, "at most the padded image's"),
        (7, {"padding": 1}, r"at most the padded image's \(6, 7\)"),
        (50_000, {"padding": 25_000}, "at most 2147483647 pixels"),
    ],
)
def test_bad_arguments(size, options, message):
    with gcb.device("reference"), pytest.raises(ValueError, match=message):
        gcb.avg_pool(noise((4, 5)), size, **options)
