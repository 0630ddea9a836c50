"""The values of reductions and cumulative sums at the edges of their dtypes, on each API."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.sampling import noise

import gcbackend as gcb

INF, NAN = np.inf, np.nan


@pytest.fixture(autouse=True)
def _on_each_api(any_spec):
    with gcb.device(any_spec), np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize(
    "dtype, names", [("float16", "min argmax count_nonzero"), ("float32", "max argmin mean var")]
)
def test_nans_infinities_and_zeros_are_as_in_numpy(dtype, names):
    tiny = np.finfo(dtype).smallest_subnormal
    rows = [
        [1, NAN, INF, -NAN],
        [-INF] * 4,
        [-0.0, 0, 0, -0.0],
        [0, tiny, -tiny, 0],
        [3, INF, 2, 2],
    ]
    x = np.array(rows, dtype)
    for name in names.split():
        assert_array_equal(getattr(gcb, name)(x, axis=1), getattr(np, name)(x, axis=1), name)


@pytest.mark.parametrize(
    "name, dtype",
    [("sum", "int32"), ("sum", "uint64"), ("prod", "int8"), ("max", "int64"), ("argmin", "uint64")],
)
def test_integers_are_exact_in_64_bits(name, dtype):
    x = noise((5, 40), dtype) | 1
    x[1], x[2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    assert_array_equal(getattr(gcb, name)(x, axis=1), getattr(np, name)(x, axis=1))


def test_a_sum_of_short_integers_passes_32_bits():
    assert gcb.sum(np.full(1 << 18, -32768, np.int16)).numpy() == -(1 << 33)


def test_elements_are_converted_to_the_dtype_first():
    assert gcb.sum(np.float32([1.9, -0.9, 200.5, 100]), dtype="int16").numpy() == 301
    assert gcb.sum(np.uint8([200, 100]), dtype="int8").numpy() == 44
    assert gcb.prod(np.int64([1 << 40, -(1 << 40)]), dtype="float32").numpy() == -(2.0**80)


def test_long_float_sums_are_accurate():
    x = np.full(1 << 17, 0.1, np.float32)
    assert_allclose(gcb.sum(x), x.sum(dtype=float), rtol=1e-6)
    assert_allclose(gcb.cumulative_sum(x), x.cumsum(dtype=float), rtol=1e-6)
    assert gcb.mean(np.ones(70_000, np.float16)).numpy() == 1


@pytest.mark.parametrize("dtype, mean", [("float32", 1e7), ("int32", -2e9), ("int64", 2e18)])
def test_a_variance_does_not_cancel(dtype, mean):
    spread = noise((2, 9000)) // 32
    x = spread.astype(dtype) + np.array(mean, dtype)
    assert_allclose(gcb.std(x, axis=1, correction=1), spread.std(1, ddof=1), rtol=1e-5)


@pytest.mark.parametrize("dtype", ["int32", "uint32"])
def test_a_variance_of_words_that_barely_differ(dtype):
    limits = np.iinfo(dtype)
    x = np.array([[255], [limits.max], [limits.min + 255]], dtype) - (noise((3, 999)) < 3)
    x = np.vstack([x, np.resize(np.array([limits.max, limits.min], dtype), 999)])
    assert_allclose(gcb.var(x, axis=1), x.var(1), rtol=2e-6)


@pytest.mark.parametrize("shape, axis", [((9, 70_000), 1), ((300, 9), 0)])
def test_a_tiny_spread_does_not_underflow(shape, axis):
    spreads = [0, 1e-30, 1e-24, 1e-21, 1e-19, 3e-18, 1e-12, 2e-11, 1e-9]
    x = np.float32(np.random.default_rng(0).normal(5, 1, shape) * np.expand_dims(spreads, axis))
    assert_allclose(gcb.std(x, axis=axis), x.std(axis, float), rtol=1e-5)
    # A subnormal variance is rounded to a multiple of 1.4e-45.
    assert_allclose(gcb.var(x, axis=axis), x.var(axis, float), rtol=1e-5, atol=1e-45)


def test_a_tiny_spread_beside_other_values():
    x = np.float32(noise((3, 500)) * 1e-25)
    x[:, 301] = 1, NAN, INF
    assert_allclose(gcb.std(x, axis=1), [x[0].std(dtype=float), NAN, NAN], rtol=1e-5)
    assert_array_equal(gcb.var(x[:, 301:302], axis=1), [0, NAN, NAN])


def test_a_product_overflows_only_if_its_result_does():
    x = np.float32([[1e30, 1e30, 1e-30, -1e-30], [1e30, 1e30, 1, 0], [1e30, 1, 1, -1e30]])
    assert_allclose(gcb.prod(x, axis=1), [-1, 0, -INF], rtol=1e-6)
    assert gcb.prod(np.float32([1, 2, 3, 4, 5])).numpy() == 120


def test_empty_and_0d_tensors():
    empty = gcb.empty((0, 2), "float32")
    for name, value in {"sum": 0, "prod": 1, "std": NAN, "any": False, "all": True}.items():
        assert_array_equal(getattr(gcb, name)(empty, axis=0), [value] * 2)
    assert gcb.max(empty, axis=1).shape == (0,)
    assert gcb.cumulative_sum(empty, axis=0, include_initial=True).numpy().tolist() == [[0, 0]]
    assert gcb.max(np.float32(3)).numpy() == 3
    assert np.isnan(gcb.var(np.float32([1, 2]), correction=2).numpy())


def test_quantised_tensors_count_as_their_real_values():
    stored, scales = noise((3, 50), "int8"), np.float32([[0.5], [0.25], [4]])
    x = gcb.asarray(stored, quantization=gcb.Quantization(scales.ravel(), [1, 0, -3], 0))
    real = (stored - np.float32([[1], [0], [-3]])) * scales
    assert_array_equal(gcb.sum(x, axis=1).numpy(), real.sum(1), strict=True)
    assert_array_equal(gcb.argmax(x, axis=0), real.argmax(0))
