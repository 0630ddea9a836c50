"""Histograms have NumPy's counts exactly."""

import numpy as np
import pytest

import gcbackend as gcb

DTYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
DTYPES += ["float16", "float32", "float64"]
# Bins and ranges: uneven, finer than the integers, beyond the dtype, empty, and of NumPy's scalars.
BINNINGS = [
    (256, (0, 256)),
    (7, (-3, 100)),
    (100, (0.1, 0.7)),
    (1, (5, 5)),
    (300, (-20.5, 0)),
    (13, (-1000, -300)),
    (10, (np.float32(0.1), np.float32(99.9))),
    (33, (np.float64(-0.3), np.float64(77.7))),
]


def around_edges(dtype, bins, range, count=1000):
    """Every edge and its neighbours, the dtype's extremes, and noise."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(bins)
    edges = np.histogram_bin_edges(np.empty(0, dtype), bins, range)
    values = np.r_[edges, rng.uniform(edges[0] - 3.0, edges[-1] + 3.0, count)]
    if dtype.kind == "f":
        values, tiny = values.astype(dtype), np.finfo(dtype).smallest_subnormal
        near = [np.nextafter(values, dtype.type(end)) for end in (-np.inf, np.inf)]
        special = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, tiny, -tiny], dtype)
        return rng.permutation(np.concatenate([values, *near, special]))
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    near = [min(max(int(x) + step, least), most) for x in values for step in (-1, 0, 1)]
    return rng.permutation(np.array([*near, least, most], dtype))


def noise(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape).astype(dtype)


def check(x, bins, range, axis=None, view=lambda x: x):
    def counts(line):
        return np.histogram(line, bins, range)[0]

    expected = counts(view(x)) if axis is None else np.apply_along_axis(counts, axis, view(x))
    actual = gcb.histogram(view(gcb.asarray(x)), bins, range, axis=axis).numpy()
    np.testing.assert_array_equal(actual, expected.astype(np.int64), strict=True)


@pytest.fixture
def reference():
    with gcb.device("reference"):
        yield


@pytest.mark.parametrize("dtype", DTYPES)
def test_values_on_and_beside_the_edges(any_spec, dtype):
    with gcb.device(any_spec):
        for bins, range in BINNINGS:
            check(around_edges(dtype, bins, range), bins, range)


@pytest.mark.parametrize(
    ("dtype", "bins", "range"),
    [
        ("int32", 1000, (2**31 - 500, 2**31 + 500)),
        ("uint32", 64, (0, 2**32)),
        ("int64", 50, (2**60 + 1, 2**61 + 1)),
        ("uint64", 9, (0, 2.0**64)),
        ("float32", 10, (-1e38, 1e38)),
        ("float32", 10, (0, 1e-40)),
        ("float64", 500, (1, 1 + 1e-12)),
        ("float64", 500, (-1e300, 1e300)),
    ],
)
def test_ranges_in_which_an_estimate_is_far_out(gpu, dtype, bins, range):
    check(around_edges(dtype, bins, range), bins, range)


@pytest.mark.parametrize(
    ("dtype", "bins"), [("uint8", 256), ("uint8", 3), ("uint16", 65536), ("float32", 256)]
)
def test_large_workgroups_count_noise_and_flat_images(lowered, dtype, bins):
    x = np.random.default_rng(0).integers(0, max(bins, 256), (301, 401)).astype(dtype)
    for image in x, np.full_like(x, 7), x & 1 if x.dtype.kind == "u" else x // 128:
        check(image, bins, (0, max(bins, 256)))


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((3, 5001), 1), ((5001, 3), 0), ((2, 1500, 3), -2), ((40, 50), 0), ((90, 5), 1)],
)
def test_each_line_is_counted_apart(gpu, shape, axis):
    check(noise(shape, "uint8"), 100, (10, 250), axis)


VIEWS = [
    lambda x: x[1:-2, 3:-5],
    lambda x: x[::-1, ::-1].T,
    lambda x: x[::2, 1::3],
    lambda x: x.reshape(2, 4, 4, 4, 4, 8)[:, :3, :3, :3, :3, :3],
]


@pytest.mark.parametrize("view", VIEWS)
def test_views(gpu, view):
    check(noise((32, 128), "int8"), 16, (-100, 100), view=view)


def test_out_may_be_a_view_of_x(gpu):
    x = noise((6, 40), "int64")
    tensor = gcb.asarray(x)
    gcb.histogram(tensor[1], 8, (0, 256), out=tensor[1, 30:14:-2])
    x[1, 30:14:-2] = np.histogram(x[1], 8, (0, 256))[0]
    np.testing.assert_array_equal(tensor.numpy(), x)


def test_past_one_binding(cramped):
    check(noise(20_001, "uint8"), 1000, (3, 250), view=lambda x: x[3:])
    check(noise((9, 700), "uint8"), 100, (0, 256), axis=1)
    check(around_edges("float32", 1500, (-1, 1), 100), 1500, (-1, 1))


def test_empty_and_0d_tensors_and_bools(device):
    check(np.zeros((0, 3), "uint8"), 4, (0, 4))
    check(np.array(2, "uint8"), 4, (0, 4))
    assert (
        gcb.histogram(gcb.zeros((0, 3), "uint8"), 2, (0, 1), axis=0).numpy().tolist()
        == [[0] * 3] * 2
    )
    assert gcb.histogram(gcb.zeros((0, 3), "uint8"), 2, (0, 1), axis=1).shape == (0, 2)
    assert gcb.histogram([True, False, True], 2, (0, 1)).numpy().tolist() == [1, 2]


def test_a_quantised_tensor_counts_its_real_values(reference):
    x = gcb.asarray([0, 10, 20, 21], "uint8", quantization=gcb.Quantization(0.5, 10))
    assert gcb.histogram(x, 2, (-5, 5)).numpy().tolist() == [1, 2]


def test_the_range_may_be_an_array_or_tensors(reference):
    x, ends = noise(100, "float32"), np.float32([0.1, 200.3])
    for given in ends, gcb.asarray(ends), tuple(gcb.asarray(ends)):
        assert gcb.histogram(x, 9, given).numpy().tolist() == np.histogram(x, 9, ends)[0].tolist()


def test_jit_refuses_a_range_that_it_would_have_to_read(reference):
    with pytest.raises(TypeError, match="under jit its range"):
        gcb.jit(lambda x: gcb.histogram(x, 5, (0, x.max())))(noise(9, "uint8"))


def test_under_jit(gpu):
    x = noise((40, 100), "uint8")
    counts = gcb.jit(lambda x: gcb.histogram((x + 3)[::-1], 5, (0, 200)))(x)
    assert counts.numpy().tolist() == np.histogram(x + 3, 5, (0, 200))[0].tolist()


def test_a_new_range_costs_no_shader(gpu):
    x = gcb.asarray(noise(3000, "float32"))
    gcb.histogram(x, 50, (0, 1))
    before = gpu.stats().compiles
    gcb.histogram(x, 50, (-7.5, 300))
    assert gpu.stats().compiles == before


def test_a_bad_index_upstream_is_reported(reference):
    x = gcb.gather(gcb.zeros(3), gcb.asarray([3]))
    with pytest.raises(IndexError, match="out of range"):
        gcb.histogram(x, 2, (0, 1)).numpy()


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"bins": 0}, ValueError, "at least 1"),
        ({"bins": 2.0}, TypeError, "bins must be an integer"),
        ({"bins": 10**12}, ValueError, "at most"),
        ({"range": (1, 0)}, ValueError, "lower end first"),
        ({"range": (0, np.inf)}, ValueError, "finite"),
        ({"range": (0, 10**400)}, ValueError, "finite"),
        ({"range": (np.nan, 1)}, ValueError, "finite"),
        ({"range": None}, ValueError, "pair"),
        ({"range": "ab"}, ValueError, "pair"),
        ({"range": (0, "1")}, TypeError, "real number"),
        ({"range": (1, 1 + 1e-9)}, ValueError, "float32 cannot hold the edges"),
        ({"axis": 1}, ValueError, "axis 1 is out of range"),
        ({"x": np.zeros(3, "complex64")}, TypeError, "complex64"),
    ],
)
def test_bad_arguments_are_named(reference, arguments, error, words):
    with pytest.raises(error, match=words):
        gcb.histogram(**{"x": np.zeros(3, "float32"), "bins": 4, "range": (0, 1)} | arguments)
