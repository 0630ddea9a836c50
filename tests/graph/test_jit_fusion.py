"""What is fused, counted in dispatches, and that it changes no bit."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_pipelines import STEPS, Double, Slope, check_pipeline

import gcbackend as gcb

RNG = np.random.default_rng(6)
A, B = RNG.normal(0, 3, (2, 16, 64)).astype(np.float32)
FRAME = RNG.integers(0, 256, (2, 36, 64, 3), np.uint8)
GREY = FRAME[0, ..., 0]
SCALE = gcb.Quantization(0.05, 3)


def chain(x):
    x = gcb.relu(gcb.add(gcb.multiply(x, 1.5), 0.25))
    return gcb.absdiff(gcb.sigmoid(gcb.multiply(gcb.subtract(gcb.tanh(x), 0.1), 3)), 0.5)


def diamond(x, y):
    shared = gcb.multiply(x, y)
    return gcb.add(gcb.multiply(gcb.relu(shared), y[0]), gcb.absdiff(shared, x))


def saturating(x):
    return gcb.cast(gcb.multiply(gcb.subtract(gcb.add(x, 200), 150), 0.5), "uint8")


def preprocess(x):
    swapped = gcb.gather(gcb.resize(x, (12, 24)), [2, 1, 0], axis=-1)
    return gcb.normalize(swapped, (124, 116, 104), (58, 57, 56), dtype="float16", to_layout="NCHW")


def gated(x):
    values, gates = gcb.split(x, 2, axis=1)
    return gcb.multiply(values, gcb.sigmoid(gates))


def assigned(x, y):
    x[2:9, 1::2] = gcb.relu(y[:7, :32])
    return x


def with_dead_results(x):
    gcb.softmax(x)
    return gcb.split(gcb.permute(x), 4)[2]


CASES = {
    "chain": (1, chain, A),
    "diamond": (1, diamond, A, B),
    "many constants": (1, lambda x: chain(chain(x)), A.astype(np.float16)),
    "saturation between steps": (1, saturating, GREY),
    "64 bits": (1, lambda x: gcb.cast(gcb.multiply(x, 1e12), "int64"), A),
    "quantised": (1, lambda x: gcb.dequantize(gcb.tanh(gcb.quantize(x, SCALE, "int8"))), A),
    "lookup": (1, lambda x: gcb.add(gcb.lookup(gcb.add(x, 9), A.ravel()[:256]), 1), GREY),
    "views": (1, lambda x: gcb.permute(gcb.permute(x)[1:, ::-2])[..., 0], FRAME),
    "views around a reshape": (1, lambda x: gcb.relu(gcb.permute(x).reshape(-1)), A),
    "merged axes": (1, lambda x: gcb.permute(gcb.permute(x).reshape(-1, 72)), FRAME),
    "swap by parts": (1, lambda x: gcb.add(gcb.stack(gcb.unstack(x, -1)[::-1], -1), 1), FRAME),
    "steps around a view": (1, lambda x: gcb.add(gcb.permute(gcb.cast(x, "int16")), 1), FRAME),
    "shifted views": (1, lambda x: gcb.absdiff(x[:, 1:], x[:, :-1]), GREY),
    "stencil": (1, lambda x: gcb.threshold(gcb.gaussian(gcb.cast(x, "float32")), 128), GREY),
    "constant border": (1, lambda x: gcb.erode(gcb.add(x, 9), border="constant", constant=3), GREY),
    "user's stencil": (1, lambda x: gcb.relu(Slope()(gcb.multiply(x, 0.3))), A),
    "user's steps": (1, lambda x: gcb.relu(Double()(gcb.add(Double()(x), 0.1))), A),
    "frame": (1, preprocess, FRAME),
    "two loads": (2, lambda x: gcb.sobel(gcb.cast(x, "float32")), GREY),
    "gather": (1, lambda x: gcb.cast(gcb.gather(x, [3, 0, 9]), "float16"), A),
    "concat of maps": (2, lambda x, y: gcb.concat([gcb.relu(x), gcb.tanh(y)], 1), A, B),
    "concat of calls": (2, lambda x, y: gcb.concat([gcb.box(x), gcb.softmax(y)]), A, B),
    "split into a map": (1, gated, A),
    "split into calls": (2, lambda x: [gcb.softmax(part) for part in gcb.split(x, 2)], A),
    "assignment": (1, assigned, A, B),
    "dead results": (1, with_dead_results, A),
    "a result that is also read": (2, lambda x: [y := gcb.relu(x), gcb.tanh(y)], A),
    "a concat with nothing to save": (1, lambda x, y: gcb.concat([x, y]), A, B),
}


@pytest.mark.parametrize("case", CASES)
def test_dispatches_and_bits(gpu, case):
    dispatches, fn, *arrays = CASES[case]
    expected = np.asarray(fn(*map(gcb.asarray, arrays)))
    tensors, before = list(map(gcb.asarray, arrays)), gpu.stats().dispatches
    result = gcb.jit(fn)(*tensors)
    assert gpu.stats().dispatches - before == dispatches
    np.testing.assert_array_equal(result, expected, strict=True)


def test_a_product_is_rounded_before_it_is_added(gpu):
    x = np.float32(1 + 2.0**-12 * np.arange(1, 65))
    f = gcb.jit(lambda x, y: gcb.subtract(gcb.multiply(x, x), y))
    assert (x.astype(np.float64) ** 2 - x * x).any()
    assert not f(x, x * x).numpy().any()


def test_a_dequantised_value_is_rounded_before_it_is_added(gpu):
    stored, scale = np.arange(-128, 128, dtype=np.int8), np.float32(1.37)
    x = gcb.asarray(stored, quantization=gcb.Quantization(scale))
    f = gcb.jit(lambda x, y: gcb.subtract(gcb.dequantize(x), y))
    assert not f(x, stored * scale).numpy().any()


def test_more_inputs_than_bindings(cramped):
    parts = RNG.integers(0, 99, (9, 50, 41), np.int32)

    def total(tensors):
        return gcb.add(total(tensors[1:]), tensors[0][::-1]) if tensors[1:] else tensors[0][::-1]

    np.testing.assert_array_equal(gcb.jit(total)(list(parts)), parts.sum(0)[::-1])


def test_long_chains_are_cut_into_shaders_that_compile(gpu):
    def count(x):
        for _ in range(1000):
            x = gcb.add(x, 1)
        return x

    def requantise(x):
        for _ in range(30):
            x = gcb.dequantize(gcb.quantize(x, SCALE, "int8"))
        return x

    assert len(gcb.jit(count).explain(np.zeros(5, np.int32)).splitlines()) < 12
    assert gcb.jit(requantise).explain(A).splitlines()[-1].startswith("launches: 3,")


def test_explain_names_the_calls_of_each_launch_and_runs_nothing(gpu):
    f = gcb.jit(lambda x: gcb.softmax(gcb.tanh(gcb.box(gcb.relu(gcb.softmax(x[::-1]))))))
    before = gpu.stats().dispatches
    *rows, total = f.explain(A).splitlines()
    assert [row.split()[:2] for row in rows[2:4]] == [
        ["softmax", "ops/softmax"],
        ["relu+box+tanh", "ops/weighted_sum"],
    ]
    assert total == f"launches: 4, temporary bytes: {2 * A.nbytes:,}"
    assert gpu.stats().dispatches == before


def test_a_profile_has_an_event_for_each_fused_group(gpu):
    def fn(x):
        return gcb.softmax(gcb.cast(gcb.box(gcb.add(x[4:], 1)), "float32"))

    with gcb.profile() as profile:
        result = gcb.jit(fn)(FRAME[0].reshape(36, 192))
    events = [(event.name, event.bytes // result.size) for event in profile.events]
    assert events == [("add+box+cast", 1 + 4), ("softmax", 4 + 4)]
    np.testing.assert_array_equal(result, fn(FRAME[0].reshape(36, 192)))


def test_twenty_steps_hold_two_tensors_beside_input_and_result(any_spec):
    x = np.random.default_rng(0).integers(0, 256, (256, 256), np.uint8)

    def smooth(x):
        for _ in range(20):
            x = gcb.dilate(x)
        return x

    with gcb.device(any_spec, limits={"max_memory_bytes": 4 * x.nbytes + 4096}) as device:
        f = gcb.jit(smooth)
        np.testing.assert_array_equal(f(x), smooth(x))
        assert device.stats().live_bytes == 0


PIPELINES = st.integers(0, 1 << 32), st.lists(st.sampled_from(list(STEPS)), min_size=3, max_size=8)


@settings(max_examples=8)
@given(*PIPELINES)
def test_random_pipelines(gpu, seed, steps):
    check_pipeline(seed, steps)


@settings(max_examples=5)
@given(*PIPELINES)
def test_random_pipelines_under_lowered_limits(cramped, seed, steps):
    check_pipeline(seed, steps)


@settings(max_examples=200)
@given(*PIPELINES)
def test_random_pipelines_on_the_reference(seed, steps):
    with gcb.device("reference"):
        check_pipeline(seed, steps)
