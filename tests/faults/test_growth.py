"""Work and memory grow no faster than the data, and no launch meets a driver's watchdog."""

import cProfile
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import gcbackend as gcb
from gcbackend.cli.compile.recording import record
from gcbackend.core.limits import MINIMUM

ROTATION = [[0.8, 0.6, 0], [-0.6, 0.8, 0]]
QUANTIZATION = gcb.Quantization(0.5, 3)


def quantised(x):
    return gcb.quantize(x, QUANTIZATION, "uint8")


CALLS = {
    "permute": gcb.permute,
    "pad": partial(gcb.pad, widths=2, border="reflect"),
    "gather": lambda x: gcb.gather(x, gcb.zeros(len(x), "int32")),
    "take_along_axis": lambda x: gcb.take_along_axis(x, x),
    "many parts": lambda x: gcb.stack(gcb.split(x, len(x) // 8)),
    "requantising concat": lambda x: gcb.concat([quantised(x)], quantization=gcb.Quantization(2)),
    "add": lambda x: gcb.add(x, x),
    "gelu": lambda x: gcb.gelu(quantised(x)),
    "normalize": partial(gcb.normalize, mean=1, std=2),
    "wrapped box": partial(gcb.box, border="wrap"),
    "separable box": partial(gcb.box, size=31),
    "median": gcb.median,
    "resize": lambda x: gcb.resize(x, (len(x) // 2, 500)),
    "warp": lambda x: gcb.warp_affine(x, ROTATION, x.shape),
    "pool": partial(gcb.avg_pool, size=40),
    "integral": gcb.integral,
    "softmax": lambda x: gcb.softmax(quantised(x), 0),
}


def costs(call, rows):
    """Of planning and running a call on rows of 16,000 bytes. Python's calls stand for its time."""
    profile = cProfile.Profile()
    with profile:
        recording = record(call, [gcb.TensorInfo((rows, 16_000), "uint8")], MINIMUM)
    return {
        "Python calls": sum(entry.callcount for entry in profile.getstats()),
        "work": sum(launch.work for launch in recording.launches),
        "bytes": sum(buffer.nbytes for buffer in recording.buffers),
    }


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_ten_times_the_size_costs_about_tenfold(call):
    usual, large = costs(call, 800), costs(call, 8000)
    for name in usual:
        assert large[name] <= 13 * usual[name], name


@pytest.mark.parametrize("name", ["add", "gelu", "normalize", "softmax"])
def test_the_reference_needs_little_beyond_its_operands(name):
    with gcb.device("reference"):
        x = gcb.zeros((1000, 4000), "uint8")
        # The pool keeps this result's memory for the next.
        CALLS[name](x)
        tracemalloc.start()
        CALLS[name](x)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 2 * x.nbytes


def test_the_references_bands_meet_windows_broadcasts_scales_and_tables(gpu):
    values = np.random.default_rng(0).integers(0, 256, (3, 200, 701), np.uint8)
    scales = gcb.Quantization(np.arange(1, 201), 3, axis=1)

    def results():
        x, out = gcb.asarray(values), gcb.zeros(values.shape, "uint8")
        kernel = gcb.kernels.Threshold(100)
        kernel.configure(x, out)
        kernel.run([(1, 3, 1), (90, 190, 1), (5, 600, 1)])
        return [
            out,
            gcb.subtract(values[0, :, :1], x),
            gcb.dequantize(gcb.asarray(values, quantization=scales)),
            gcb.lookup(x, gcb.asarray(values[0, 0, :256])),
            gcb.normalize(x, [1, 2, 3], 4, layout="CHW", to_layout="HWC"),
        ]

    with gcb.device("reference"):
        expected = results()
    for actual, reference in zip(results(), expected, strict=True):
        assert np.array_equal(actual.numpy(), reference.numpy())


class Blur(gcb.SimpleKernel):
    border_size = gcb.BorderSize(15)
    body = """
        float sum = 0.0;
        for (int y = -15; y <= 15; y++) for (int x = -15; x <= 15; x++) sum += at(y, x);
        return sum;
    """


@pytest.mark.parametrize(
    ("call", "reads"),
    [
        # Neighbours share a part of their network.
        (partial(gcb.median, size=15), 15 * 15 // 2),
        (partial(gcb.median, size=21), 21 * 21),
        (partial(gcb.correlate, weights=np.eye(31) + 1), 31 * 31),
        (partial(gcb.gaussian, sigma=40), 2 * 241),
        (partial(gcb.max_pool, size=31, stride=1, padding=15), 31 * 31),
        (partial(gcb.avg_pool, size=255, stride=4, padding=127), 255 * 255 // 16),
        (Blur(), 31 * 31),
    ],
)
def test_heavy_work_is_cut_into_short_launches(call, reads):
    x = gcb.TensorInfo((4096, 4096), "float32")
    launches = record(call, [x], replace(MINIMUM, max_group_count=1 << 31)).launches
    assert max(launch.work for launch in launches) <= MINIMUM.max_launch_work
    assert sum(launch.work for launch in launches) >= x.size * reads


def test_short_launches_are_not_gathered_into_one_long_submit(gpu_spec):
    image = np.random.default_rng(0).integers(0, 256, (512, 512), np.uint8)
    with gcb.device("reference"):
        expected = gcb.dilate(image).numpy()
    with gcb.device(gpu_spec, limits={"max_launch_work": 1 << 18}) as device:
        x = gcb.asarray(image)
        before = device.stats()
        assert np.array_equal(gcb.dilate(x).numpy(), expected)
        assert device.stats().submits - before.submits >= 4
