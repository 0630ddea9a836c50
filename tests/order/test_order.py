"""sort, argsort and top_k, against NumPy's stable sort."""

import numpy as np
import pytest

import gcbackend as gcb
from gcbackend.core.limits import MINIMUM
from gcbackend.core.target import Target
from gcbackend.core.tuning import ROWS
from gcbackend.ops.order import Order

DTYPES = [
    "bool",
    "uint8",
    "int8",
    "uint16",
    "int16",
    "uint32",
    "int32",
    "uint64",
    "int64",
    "float16",
    "float32",
]


def noise(shape, dtype="float32", distinct=None):
    """Any bits. With few `distinct` values, they include the dtype's special ones."""
    rng, dtype = np.random.default_rng(np.prod(shape)), np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    unsigned = np.dtype(f"u{dtype.itemsize}")
    most = np.iinfo(unsigned).max
    bits = rng.integers(0, most, distinct or shape, unsigned, endpoint=True)
    if distinct:
        special = np.array([0, 1, most // 2, most // 2 + 1, most // 2 + 2, most], unsigned)
        if dtype.kind == "f":
            infinite = np.array([np.inf, -np.inf], dtype).view(unsigned)
            special = np.concatenate([special, infinite, infinite + 1])
        bits = rng.choice(np.concatenate([bits, special]), shape)
    return bits.view(dtype)


def order_of(x, axis=-1, descending=False):
    """By way of each value's rank among the distinct ones, which can be negated."""
    with np.errstate(invalid="ignore"):
        ranks = np.searchsorted(np.unique(x), x)
    return np.argsort(-ranks if descending else ranks, axis, kind="stable").astype(np.int32)


def assert_same_bits(result, expected):
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    unsigned = f"u{expected.itemsize}"
    np.testing.assert_array_equal(result.numpy().view(unsigned), expected.view(unsigned))


def check_sort(x, axis=-1, descending=False):
    expected = np.take_along_axis(x, order_of(x, axis, descending), axis)
    assert_same_bits(gcb.sort(x, axis=axis, descending=descending), expected)


def check_argsort(x, axis=-1, descending=False):
    result = gcb.argsort(x, axis=axis, descending=descending)
    assert_same_bits(result, order_of(x, axis, descending))


def check_top_k(x, k, axis=-1, largest=True):
    order = order_of(x, axis, largest).take(range(k), axis)
    values, indices = gcb.top_k(x, k, axis=axis, largest=largest)
    assert_same_bits(indices, order)
    assert_same_bits(values, np.take_along_axis(x, order, axis))


def test_nan_is_largest_and_ties_keep_their_order(device):
    x = np.float32([0.0, np.nan, -0.0, -np.inf, -np.nan, 1e-45, np.inf, 0.0])
    assert gcb.argsort(x).numpy().tolist() == [3, 0, 2, 7, 5, 6, 1, 4]
    assert gcb.argsort(x, descending=True).numpy().tolist() == [1, 4, 6, 5, 0, 2, 7, 3]
    assert_same_bits(gcb.sort(x, stable=False), x[[3, 0, 2, 7, 5, 6, 1, 4]])


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_reference(dtype):
    x = noise((5, 40, 6), dtype, distinct=9)
    with gcb.device("reference"):
        for axis in 0, 1, -1:
            for descending in False, True:
                check_sort(x, axis, descending)
                check_argsort(x, axis, descending)
                check_top_k(x, 3, axis, descending)


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_dtype_in_short_lines(gpu, dtype):
    for descending in False, True:
        check_sort(noise((9, 31), dtype, distinct=9), descending=descending)


def test_keys_of_two_words_in_long_lines(gpu):
    x = noise((2, 5001), "int64", distinct=300)
    check_sort(x, descending=True)
    check_top_k(x, 3, largest=False)


def test_lines_of_every_length(gpu):
    edges = [1, 2, 3, 9, 32, 33, 36, 37, 255, 577, 1152, 1153, 4608, 4609, 30_001]
    for length in edges:
        x = noise((1 + 5000 // length, length), distinct=length)
        check_argsort(x, descending=length % 2)


def test_a_long_line_of_distinct_equal_or_sorted_values(gpu):
    for x in noise(10_000), np.ones(10_000, np.float32), np.arange(10_000, 0, -1, np.float32):
        check_argsort(x)


def test_any_axis(gpu):
    for shape, axis in ((4, 50, 3), 1), ((9000, 2), 0), ((1, 9000, 1), -2):
        x = noise(shape, distinct=100)
        check_argsort(x, axis)
        check_top_k(x, 4, axis)
        check_top_k(x, shape[axis] - 1, axis)


@pytest.mark.parametrize("distinct", [1, None])
def test_any_k(gpu, distinct):
    x = noise((2, 20_001), distinct=distinct)
    for k in 1, 50, 129, 500, 513, 5000, 20_001:
        check_top_k(x, k, largest=k % 2)


def test_the_best_all_lie_in_one_chunk(gpu):
    x = np.arange(50_000, dtype=np.float32)
    check_top_k(x, 60)
    check_top_k(x, 60, largest=False)
    check_top_k(np.zeros_like(x), 60)


def test_the_tiles_of_a_large_gpu(lowered):
    x = noise((2, 40_001), distinct=500)
    check_sort(x)
    check_top_k(x, 2100)


def test_lines_past_one_binding(cramped):
    check_argsort(noise((40, 70), distinct=20))
    check_top_k(noise((2, 3001), distinct=50), 20)
    check_argsort(noise(3001, distinct=50), descending=True)
    check_sort(noise((2, 2001), "float16"))


@pytest.mark.parametrize(
    "binding, shape", [(512, (2, 130)), (1 << 16, (17_000,)), (1 << 16, (7, 2500))]
)
def test_other_sizes_of_binding(gpu_spec, binding, shape):
    with gcb.device(gpu_spec, limits={"max_binding_bytes": binding}):
        check_sort(noise(shape, distinct=5000))


@pytest.mark.parametrize("length, dtype", [(31, "uint8"), (9001, "float32")])
def test_views_are_read_and_written_where_they_lie(gpu, length, dtype):
    x = noise((5, length), dtype, distinct=40)
    for source, dest in [
        (np.s_[1:3], np.s_[3:5]),
        (np.s_[:2, 1:], np.s_[2::2, :-1]),
        (np.s_[::3, ::-1], np.s_[4:2:-1]),
        (np.s_[1:3], np.s_[2:4]),
    ]:
        tensor, expected = gcb.asarray(x), x.copy()
        gcb.sort(tensor[source], out=tensor[dest])
        expected[dest] = np.take_along_axis(x[source], order_of(x[source]), -1)
        assert_same_bits(tensor, expected)


def test_under_jit_and_a_profile(device):
    def best(x):
        values, indices = gcb.top_k(x[::-1] + x, 5)
        return values + values, indices, gcb.argsort(x.T, axis=0).T.copy()

    x = np.random.default_rng(0).integers(-9, 9, (3, 20)).astype(np.float32)
    order = order_of(sums := x[::-1] + x, descending=True)[:, :5]
    expected = 2 * np.take_along_axis(sums, order, -1), order, order_of(x)
    with gcb.profile():
        profiled = best(gcb.asarray(x))
    for results in gcb.jit(best)(x), profiled:
        for result, wanted in zip(results, expected, strict=True):
            assert_same_bits(result, wanted)


def test_empty_tensors(device):
    assert gcb.sort(np.zeros((0, 3), "uint8")).shape == (0, 3)
    assert gcb.argsort(np.zeros((3, 0), "float32")).shape == (3, 0)
    assert [each.shape for each in gcb.top_k(np.ones((2, 3), "int32"), 0)] == [(2, 0)] * 2


def test_results_keep_the_layout_and_the_quantization():
    scales = gcb.Quantization([0.5, 2], 3, axis=0)
    x = gcb.asarray(
        [[5, -7, 1], [2, 9, 4]], "int8", quantization=scales, layout="HW", device="reference"
    )
    values, indices = gcb.top_k(x, 2)
    assert gcb.dequantize(values).numpy().tolist() == [[1, -1], [12, 2]]
    assert (values.layout, indices.layout, indices.quantization) == ("HW", "HW", None)
    with pytest.raises(ValueError, match="quantised along axis 0"):
        gcb.sort(x, axis=0)
    out = gcb.empty((2, 3), "int8", quantization=gcb.Quantization(1), device="reference")
    with pytest.raises(ValueError, match="out has Quantization"):
        gcb.sort(x, out=out)


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda x: gcb.top_k(x, 4), ValueError, r"k is 4, but axis 1 of shape \(2, 3\)"),
        (lambda x: gcb.top_k(x, -1), ValueError, "use 0 to 3"),
        (lambda x: gcb.top_k(x, 1.0), TypeError, "k must be an integer"),
        (lambda x: gcb.top_k(x, 1, axis=2), ValueError, "axis 2 is out of range"),
        (lambda x: gcb.sort(x, axis=None), TypeError, "axis must be an integer"),
        (lambda x: gcb.argsort(x[0, 0]), ValueError, "it has no axes"),
        (lambda x: gcb.argsort(x, out=x), TypeError, "the result has int32"),
        (lambda x: gcb.sort(gcb.cast(x, "float64")), TypeError, "cast it to float32"),
        (lambda x: gcb.sort(gcb.broadcast_to(x[0, 0], (2**31,))), ValueError, "at most 2,147"),
    ],
)
def test_bad_calls(call, error, message):
    with pytest.raises(error, match=message):
        call(gcb.zeros((2, 3), "float32", device="reference"))


def test_a_line_of_too_many_bindings_is_refused(cramped):
    with pytest.raises(gcb.DeviceError, match="sort needs more than this device's limits"):
        gcb.sort(gcb.empty(300_000, "float32"))


def plan_of(name, shape, dtype, axis, k=None, row="nvidia"):
    op = Order(name, gcb.TensorInfo(shape, dtype), axis, False, k)
    return op.planned(Target(MINIMUM, tuning=ROWS[row])).plan


@pytest.mark.parametrize("row", ["nvidia", "generic"])
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
def test_a_sort_holds_at_most_two_more_copies(row, dtype):
    shapes = (1 << 25, 1), (2177, 1153), (9, 100_000)
    for shape, axis in ((shape, axis) for shape in shapes for axis in (0, 1)):
        keys, indices = np.prod(shape) * np.dtype(dtype).itemsize, np.prod(shape) * 4
        for name, k in ("sort", None), ("argsort", None), ("top_k", shape[axis]), ("top_k", 1):
            plan = plan_of(name, shape, dtype, axis, k, row)
            assert sum(plan.temporaries) <= 2 * (keys + indices), (name, shape, axis)


def test_top_k_reads_long_lines_once_and_keeps_little():
    plan = plan_of("top_k", (100, 50_000), "float32", 1, 40)
    assert [launch.bindings[0].buffer for launch in plan.launches].count(0) == 1
    assert sum(plan.temporaries) < 100 * 50_000 * 4 / 20
