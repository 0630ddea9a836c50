"""Numbers as data: in arrays and tensors, and changing with no new plan, shader or trace."""

import operator

import numpy as np
import pytest
from pointwise_samples import assert_same, edge_integers, every_value, fitted, random

import gcbackend as gcb

PIXELS, REALS = random((6, 40), "uint8"), random((6, 40), "float32")
SCALES = gcb.Quantization(0.25, 100)
CALLS = {
    "threshold": (PIXELS, None, lambda x, v: gcb.threshold(x, v, true_value=v)),
    "quantised threshold": (PIXELS, SCALES, lambda x, v: gcb.threshold(x, v)),
    "activation": (REALS, None, lambda x, v: gcb.activation(x, "lu_bounded_relu", a=v, b=-1)),
    "quantised activation": (PIXELS, SCALES, lambda x, v: gcb.activation(x, "bounded_relu", a=v)),
    "kernel": (REALS, None, lambda x, v: gcb.kernels.Activation("leaky_relu", a=v)(x)),
    "normalize": (PIXELS, None, lambda x, v: gcb.normalize(x, v, v)),
    "subtract": (PIXELS, None, lambda x, v: gcb.subtract(v, x)),
    "quantised multiply": (PIXELS, SCALES, gcb.multiply),
    "comparison": (PIXELS, None, operator.le),
}


def hard_numbers(dtype):
    """Ties, their neighbours and the ends of every range."""
    if np.dtype(dtype).kind != "f":
        return edge_integers(dtype)
    powers = [2.0**k for k in (-150, -149, -126, -25, -24, -14, -1, 0, 7, 16, 31, 32, 127, 128)]
    factors = 1, 1.5, 1 + 2**-11, 1 + 2**-24, 1 - 2**-12, 1 - 2**-25, 1 - 2**-32, 1 - 2**-33
    with np.errstate(over="ignore", under="ignore"):
        ties = np.append(np.outer(powers, factors), [0, np.inf, np.nan, 2.5]).astype(dtype)
        near = np.concatenate([np.nextafter(ties, ties.dtype.type(end)) for end in (0, np.inf)])
    return np.concatenate([ties, near, -ties, -near])


@pytest.fixture
def new_shaders(gpu, monkeypatch):
    """Those of the plans that the device has not seen before, compiled or cached."""
    monkeypatch.setattr(gpu._backend, "built", set())
    return gpu._backend.built


@pytest.mark.parametrize("case", CALLS)
def test_a_number_an_array_and_a_tensor_agree(either, case):
    stored, quantization, call = CALLS[case]
    x = gcb.asarray(stored, quantization=quantization)
    expected = call(x, 2.5).numpy()
    for value in np.array(2.5), gcb.asarray(np.array([0, 2.5]))[1]:
        assert_same(call(x, value), expected)


@pytest.mark.parametrize("case", CALLS)
def test_a_new_number_needs_no_new_plan(new_shaders, case):
    stored, quantization, call = CALLS[case]
    x = gcb.asarray(stored, quantization=quantization)
    call(x, 2.5)
    new_shaders.clear()
    results = [call(x, value).numpy() for value in (3.25, 17.0)]
    assert not new_shaders
    with gcb.device("reference"):
        assert_same(call(x.to_device("reference"), 17.0), results[1])


@pytest.mark.parametrize(
    ("source", "dest"),
    [
        *(("float64", dest) for dest in ("int8", "uint32", "int32", "float16", "float32")),
        *(("int64", "int32"), ("int64", "float16"), ("uint64", "uint32")),
        *(("float32", "uint8"), ("float16", "float32"), ("int8", "uint16")),
    ],
)
def test_a_number_in_a_tensor_is_rounded_as_cast_does(gpu, source, dest):
    numbers = hard_numbers(source)
    x, results = gcb.zeros((), dest), gcb.empty(numbers.shape, dest)
    for number, out in zip(gcb.asarray(numbers), results, strict=True):
        gcb.threshold(x, -1, true_value=number, out=out)
    assert_same(results, gcb.cast(numbers.copy(), dest, out=results.to_device("reference")))


@pytest.mark.parametrize("dtype", ["int32", "float16"])
def test_a_comparison_with_a_float64_tensor_is_exact(gpu, dtype):
    x, numbers = hard_numbers(dtype), hard_numbers("float64")[::5]
    tensor = gcb.asarray(x)
    for number, held in zip(numbers, gcb.asarray(numbers), strict=True):
        for relation in operator.gt, operator.ne:
            assert_same(relation(tensor, held), relation(x.astype(float), number))


@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_an_integer_in_a_jitted_functions_array_need_not_fit(either, dtype):
    x, brighten = every_value(dtype), gcb.jit(lambda x, step: gcb.add(x, step - 1))
    for number in -20, 70000:
        assert_same(brighten(x, np.array(number + 1)), fitted(x.astype(int) + number, dtype))


@pytest.mark.parametrize("stored", [PIXELS, REALS.astype("f2"), PIXELS > 99], ids=lambda x: x.dtype)
def test_operators_take_a_0d_float64_tensor_as_the_number(either, stored):
    x, held = gcb.asarray(stored), gcb.asarray(np.array(0.1))
    assert_same(x * held, (x * 0.1).numpy())
    assert_same(held - x, (0.1 - x).numpy())


def test_a_blend_with_a_weight_that_changes(device):
    blend = gcb.jit(lambda x, y, alpha: x * alpha + y * (1 - alpha))
    assert_same(blend(np.uint8([8]), np.uint8([4]), np.array(0.25)), np.float32([5]))


def test_the_sign_of_a_zero_is_kept(either):
    for zero in 0.0, -0.0:
        assert_same(gcb.multiply([1.0], zero), np.float32([zero]))


@pytest.mark.parametrize("to_layout", ["HWC", "CHW"])
def test_statistics_for_each_channel_in_tensors(device, to_layout):
    x, mean, std = random((9, 11, 3), "uint8"), np.array([124.5, 116, 104]), np.array([58, -57, 3])
    expected = np.einsum(f"HWC->{to_layout}", (x - mean) / std)
    for held in gcb.asarray(mean), mean:
        result = gcb.normalize(x, held, gcb.asarray(std[::-1])[::-1], to_layout=to_layout)
        np.testing.assert_allclose(result, expected, 3e-7)


def test_a_kernel_reads_its_tensor_at_each_run(either):
    level, output = gcb.asarray(9), gcb.empty(PIXELS.shape, "uint8")
    kernel = gcb.kernels.Threshold(level)
    kernel.configure(gcb.asarray(PIXELS), output)
    level[...] = 200
    kernel.run()
    assert_same(output, np.uint8(255) * (PIXELS > 200))


@pytest.mark.parametrize("given_as", [float, np.array])
@pytest.mark.parametrize(
    "finish", [gcb.threshold, lambda x, gain: gcb.cast(x * gain, "uint8")], ids=["level", "gain"]
)
@pytest.mark.filterwarnings("ignore:.*trace")
def test_a_jitted_pipeline_has_two_shaders_at_most(new_shaders, finish, given_as):
    x, traces = gcb.asarray(PIXELS), []

    def pipeline(x, value):
        traces.append(None)
        return finish(gcb.gaussian(x), value)

    jitted, values = gcb.jit(pipeline), [0.0, 0.5, 1.0, 1.25, 100.0, 127.5]
    results = [jitted(x, given_as(value)) for value in values]
    assert len(new_shaders) <= 2
    assert len(traces) == (len(values) if given_as is float else 1)
    for result, value in zip(results, values, strict=True):
        assert_same(result, pipeline(x, value).numpy())


def test_refusals(either):
    for many in np.ones(2), gcb.zeros(2):
        with pytest.raises(TypeError, match=r"lower must be a real number.*\(2,\)"):
            gcb.threshold(PIXELS, many)
    with pytest.raises(TypeError, match="a has a quantised tensor"):
        gcb.activation(REALS, "elu", a=gcb.zeros((), "int8", quantization=gcb.Quantization(2)))
    with pytest.raises(TypeError, match="upper has dtype complex64"):
        gcb.threshold(PIXELS, 0, gcb.zeros((), "complex64"))
    with pytest.raises(ValueError, match="std has 2 values, but x has 3 channels"):
        gcb.normalize(gcb.zeros((5, 5, 3)), 0, gcb.zeros(2))
