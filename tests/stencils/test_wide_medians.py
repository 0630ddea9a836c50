"""Medians of volumes, and under windows of more than 49 cells."""

import re
from dataclasses import replace

import numpy as np
import pytest
from filter_oracles import PAD_MODES, assert_gives, noise
from numpy.testing import assert_array_equal
from scipy import ndimage
from support.borders import SCIPY_MODES

import gcbackend as gcb
from gcbackend.cli.compile.recording import record
from gcbackend.core.limits import MINIMUM
from gcbackend.core.tuning import H100, Tuning
from gcbackend.schedules.median.selection import median_network

HUGE_BINDINGS = replace(MINIMUM, max_binding_bytes=1 << 31)


def scipy_median(x, footprint, layout, border="replicate"):
    axes = [axis for axis, letter in enumerate(layout) if letter in "DHW"]
    wide = x.astype(np.float32 if x.dtype == np.float16 else x.dtype)
    mode = SCIPY_MODES[border]
    medians = ndimage.median_filter(wide, footprint=footprint, mode=mode, cval=3, axes=axes)
    return medians.astype(x.dtype)


def sorted_median(x, size, border):
    """SciPy's tables grow with the square of a window's cells."""
    padded = np.pad(x, [(side // 2, (side - 1) // 2) for side in size], PAD_MODES[border])
    cells = np.lib.stride_tricks.sliding_window_view(padded, size).reshape(*x.shape, -1)
    return np.partition(cells, cells.shape[-1] // 2)[..., cells.shape[-1] // 2]


def ragged(*shape):
    return np.random.default_rng(0).random(shape) < 0.6


@pytest.mark.parametrize(
    ("dtype", "layout", "shape", "footprint", "borders"),
    [
        ("uint8", "HW", (45, 70), np.ones((10, 13)), SCIPY_MODES),
        ("int8", "HWC", (40, 13, 3), ragged(12, 9), ["reflect101"]),
        ("uint16", "CHW", (2, 50, 61), np.ones((17, 4)), ["constant"]),
        ("float32", "NHWC", (2, 40, 30, 2), np.ones((2, 20)), ["wrap"]),
        ("uint16", "DHW", (7, 9, 22), np.ones((3, 3, 3)), ["replicate"]),
        ("int8", "DHWC", (5, 6, 7, 3), np.ones((2, 3, 2)), ["constant"]),
        ("float32", "NCDHW", (2, 2, 5, 4, 7), ragged(3, 2, 4), ["reflect"]),
        ("float16", "NDHWC", (2, 5, 6, 7, 2), ragged(4, 5, 3), ["replicate"]),
        ("uint8", "DHW", (6, 40, 9), np.ones((5, 4, 5)), ["wrap"]),
    ],
)
def test_windows_equal_scipy(gpu, dtype, layout, shape, footprint, borders):
    x = noise(shape, dtype)
    for border in borders:
        options = {"footprint": footprint, "border": border, "constant": 3, "layout": layout}
        assert_gives(scipy_median(x, footprint, layout, border), gcb.median, x, **options)


@pytest.mark.parametrize(
    ("dtype", "shape", "size", "border"),
    [
        ("uint8", (70, 9), (63, 63), "reflect"),
        ("uint16", (5, 40), (62, 63), "wrap"),
        ("uint8", (1, 3, 2), (63, 63, 63), "replicate"),
        ("float32", (1, 2, 2), (63, 63, 63), "wrap"),
    ],
)
def test_the_longest_sides(gpu, dtype, shape, size, border):
    x = noise(shape, dtype)
    expected = sorted_median(x, size, border)
    assert_gives(expected, gcb.median, x, size, border=border, layout="DHW"[-x.ndim :])


@pytest.mark.parametrize(
    ("dtype", "shape", "size"),
    [
        ("uint8", (5, 9, 22), (2, 2, 3)),
        ("uint16", (90, 70), (13, 13)),
        ("uint16", (20, 30, 34), (2, 3, 2)),
        ("float32", (7, 9, 5), (3, 2, 1)),
    ],
)
def test_large_blocks_and_many_bands(lowered, dtype, shape, size):
    x, layout = noise(shape, dtype), "DHW"[-len(shape) :]
    assert_array_equal(gcb.median(x, size, layout=layout), sorted_median(x, size, "replicate"))


@pytest.mark.parametrize(
    ("shape", "size", "border"),
    [((50, 60), (9, 8), "wrap"), ((9, 20, 21), (3, 3, 3), "reflect"), ((3, 2500), (1, 17), "wrap")],
)
def test_past_one_binding(cramped, shape, size, border):
    x = noise(shape, "uint16")
    result = gcb.median(x, size, border=border, layout="DHW"[-x.ndim :])
    assert_array_equal(result, sorted_median(x, size, border))


def test_a_window_that_no_binding_holds_is_refused(cramped):
    with pytest.raises(ValueError, match="too large for bindings of 4096 bytes"):
        gcb.median(np.zeros((4, 4), np.uint16), 63)


@pytest.mark.parametrize("columns", [np.s_[4:20], np.s_[3:19], np.s_[35:3:-2]])
def test_an_undefined_border_writes_only_the_inside_of_a_view(gpu, columns):
    x, out = noise((16, 12, 8), "uint8"), gcb.full((8, 12, 40), 7, dtype="uint8")
    size, expected = (3, 4, 9), out.numpy()
    gcb.median(gcb.asarray(x).T, size, border="undefined", layout="DHW", out=out[..., columns])
    inside = np.s_[1:-1, 2:-1, 4:-4]
    expected[..., columns][inside] = sorted_median(x.T, size, "replicate")[inside]
    assert_array_equal(out, expected)


def test_each_channel_has_its_own_constant_and_scale(gpu):
    x, scales = noise((3, 12, 14), "uint8"), gcb.Quantization([0.5, 1, 4], 10, axis=0)
    padded = np.stack(
        [np.pad(plane, 4, constant_values=c) for plane, c in zip(x, (0, 99, 255), strict=True)]
    )
    medians = scipy_median(padded, np.ones((9, 9)), "CHW")[:, 4:-4, 4:-4]
    expected = np.rint((medians - 10.0) * np.reshape([0.5, 1, 4], (3, 1, 1)) / 2) + 100

    def into_coarser(x):
        out = gcb.empty(x.shape, x.dtype, device=x.device, quantization=gcb.Quantization(2, 100))
        return gcb.median(x, 9, border="constant", constant=(0, 99, 255), layout="CHW", out=out)

    assert_gives(expected.clip(0, 255).astype(np.uint8), into_coarser, x, quantization=scales)


def test_maps_on_either_side_under_jit(gpu):
    x, steps = noise((11, 12, 3), "uint8"), np.array([1, 2, 3], np.uint8)
    result = gcb.jit(lambda x, steps: gcb.median(x + steps, 8) ^ steps)(gcb.asarray(x), steps)
    assert_array_equal(result, scipy_median(x + steps, np.ones((8, 8)), "HWC") ^ steps)


@pytest.mark.parametrize(
    ("shape", "size", "dtype"),
    [((256, 512, 512), 3, "uint16"), ((6001, 6001), 51, "uint8"), ((70, 1001, 999), 9, "uint8")],
)
def test_scratch_is_small_and_launches_are_short(shape, size, dtype):
    x = gcb.TensorInfo(shape, dtype, layout="DHW"[-len(shape) :])
    recording = record(lambda x: gcb.median(x, size), [x], HUGE_BINDINGS)
    assert sum(buffer.nbytes for buffer in recording.buffers) - 2 * x.nbytes <= 37 << 20
    assert max(launch.work for launch in recording.launches) <= MINIMUM.max_launch_work


@pytest.mark.parametrize(
    ("shape", "dtype", "size", "shader"),
    [
        ((2048, 2048), "uint8", 7, "ops/median.comp"),
        ((2048, 2048, 3), "uint8", 7, "median/network.comp"),
        ((2048, 2048, 4), "float32", 5, "median/network.comp"),
        ((2048, 2048), "uint16", 15, "median/network.comp"),
        ((2048, 2048), "uint8", 15, "median/histogram.comp"),
    ],
)
def test_large_images_take_the_quickest_strategy(shape, dtype, size, shader):
    x = gcb.TensorInfo(shape, dtype)
    recording = record(lambda x: gcb.median(x, size), [x], HUGE_BINDINGS, Tuning(H100))
    assert recording.launches[-1].shader.path == shader


def test_work_on_bytes_grows_with_the_side_and_not_the_area():
    def work(size):
        x = gcb.TensorInfo((8192, 8192), "uint8")
        return sum(
            each.work for each in record(lambda x: gcb.median(x, size), [x], MINIMUM).launches
        )

    assert work(51) < 3 * work(15)


@pytest.mark.parametrize("seed", range(24))
def test_networks_select_the_medians_of_any_block(seed):
    rng = np.random.default_rng(seed)
    mask = rng.random(rng.integers(1, 5, 3)) < (1 if seed % 2 else rng.random())
    mask.flat[0] = True
    places = tuple(np.ndindex(*rng.choice([1, 2, 4], 3, p=[0.4, 0.4, 0.2])))
    samples, values, medians = rng.integers(0, 9, (7, 7, 7, 200)), {}, {}
    network = median_network(tuple(map(tuple, np.argwhere(mask).tolist())), places)
    for line in network.text.splitlines():
        name, function, listed = re.fullmatch(r"(?:Value (\w+) = )?(\w+)\((.*)\);?", line).groups()
        words = listed.split(", ")
        if function == "RESULT":
            medians[*map(int, words[:3])] = values[words[3]]
        elif function == "CELL":
            values[name] = samples[*map(int, words)]
        else:
            low, high = np.sort([values[word] for word in words[-2:]], 0)
            names = {"lesser": (name, None), "greater": (None, name), "EXCHANGE": words[:2]}
            values.update(zip(names[function], (low, high), strict=True))
    for place in places:
        cells = samples[*(np.argwhere(mask) + place).T]
        assert_array_equal(medians[place], np.sort(cells, 0)[len(cells) // 2])
