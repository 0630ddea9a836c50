"""The comparison operators against NumPy's."""

import itertools
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from pointwise_samples import FLOATS, INTEGERS, assert_same, edge_integers, random

import gcbackend as gcb

RELATIONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
DTYPES = ["bool", *INTEGERS, "int64", "uint64", *FLOATS, "bfloat16", "float64"]
# One pair for each way of comparing, since each pair compiles a shader.
PAIRS = [
    ("bool", "int8"),
    ("uint8", "int16"),
    ("int32", "uint32"),
    ("uint64", "int64"),
    ("int64", "int8"),
    ("int32", "float32"),
    ("float32", "uint32"),
    ("float16", "float32"),
    ("bfloat16", "float16"),
    ("float32", "float64"),
    ("int64", "float32"),
    ("float64", "uint64"),
]
NUMBERS = [True, 0, -1, 255, 256, -129, 2**24 + 1, 2**53 + 1, 2**63, -(2**70), -0.0, 0.1, -0.5]
NUMBERS += [254.5, 1e-45, 6e-8, 65520.0, 2.0**31, 2.0**53, 2.0**64, 1e300, np.inf, -np.inf, np.nan]
NUMBERS += [np.float64(0.1), np.float32(0.1), np.int64(2**53 + 1), np.uint64(2**63), np.True_]

pytestmark = [
    pytest.mark.skipif(np.__version__ < "2", reason="NumPy 1 promotes by value"),
    pytest.mark.filterwarnings("ignore:(overflow|invalid value) encountered:RuntimeWarning"),
]


def edges(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind in "biu":
        return np.array([False, True]) if dtype.kind == "b" else edge_integers(dtype)
    tiny = [float(ml_dtypes.finfo(each).smallest_subnormal) for each in ("f2", "f4", "f8", dtype)]
    near = np.array([0, 0.1, 0.5, *tiny, *2.0 ** np.array([0, 7, 8, 24, 31, 32, 53, 63, 64])])
    bits = np.append(near, np.inf).astype(dtype).view(f"u{dtype.itemsize}")
    values = np.concatenate([bits - 1, bits, bits + 1]).view(dtype)
    return np.concatenate([values, -values])


def check_pair(first, second):
    x, y = edges(first)[:, None], edges(second)
    tensors = gcb.asarray(x), gcb.asarray(y)
    for relation in RELATIONS:
        assert_same(relation(*tensors), relation(x, y))


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_two_dtypes(gpu, first, second):
    check_pair(first, second)


def test_every_pair_on_the_reference():
    with gcb.device("reference"):
        for pair in itertools.product(DTYPES, repeat=2):
            check_pair(*pair)


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype != "bfloat16"])
def test_numbers_on_either_side(either, dtype):
    x = edges(dtype)
    tensor = gcb.asarray(x)
    for number, relation in itertools.product(NUMBERS, RELATIONS):
        # NumPy overflows between bool and a large integer.
        oracle = x.astype("uint8") if dtype == "bool" else x
        assert_same(relation(tensor, number), relation(oracle, number))
        assert_same(relation(number, tensor), relation(number, oracle))


def test_arrays_and_lists_stay_on_the_device(gpu):
    x = np.uint8([[0, 7, 255], [9, 9, 9]])
    tensor, before = gcb.asarray(x, layout="HW"), gpu.stats().downloaded_bytes
    cases = list(itertools.product([x[::-1], [0, 9, 300], np.array(7)], RELATIONS))
    results = [(relation(tensor, y), relation(y, tensor)) for y, relation in cases]
    assert gpu.stats().downloaded_bytes == before
    for (y, relation), (result, reflected) in zip(cases, results, strict=True):
        assert result.layout == "HW"
        assert_same(result, relation(x, y))
        assert_same(reflected, relation(y, x))


def test_quantised_tensors_compare_real_values(either):
    stored = random((40, 3), "int16")
    x = gcb.asarray(stored, quantization=gcb.Quantization([0.1, 2, 3], [5, -7, 0], axis=1))
    y = gcb.asarray([0, 128, 255], "uint8", quantization=gcb.Quantization(100, 128))
    real = np.float32(stored - np.array([5, -7, 0])) * np.float32([0.1, 2, 3])
    assert_same(x < y, real < [-12800, 0, 12700])
    assert_same(x == float(real[0, 0]), real == real[0, 0])


@pytest.mark.parametrize(
    "fn",
    [lambda t: t * (t != 255), lambda t: (t + 1 > t).T, lambda t: (t < 9) * np.float32(2)],
    ids=["masking", "moved", "scaled"],
)
def test_a_comparison_fuses(device, fn):
    x = random((37, 301), "uint8")
    tensor, jitted = gcb.asarray(x), gcb.jit(fn)
    assert_same(fn(tensor), fn(x))
    assert_same(jitted(tensor), fn(x))


def test_a_fused_comparison_is_one_launch(gpu):
    x, jitted = gcb.asarray(random(500, "uint8")), gcb.jit(lambda t: t * (t != 255))
    jitted(x)
    before = gpu.stats().dispatches
    jitted(x)
    assert gpu.stats().dispatches == before + 1


def test_a_bool_tensor_takes_the_dtype_of_a_python_number(gpu):
    mask = gcb.asarray([1, 5]) > 2
    assert_same(mask * 255, np.int32([0, 255]))
    assert_same(0.5 - mask, np.float32([0.5, -0.5]))


def test_a_branch_reads_one_element_but_not_in_a_trace(gpu):
    def choose(flag):
        return flag + 1 if flag == 1 else flag

    assert [int(choose(gcb.asarray(n))) for n in (1, 5)] == [2, 5]
    with pytest.raises(ValueError, match="ambiguous"):
        choose(gcb.asarray([1, 1]))
    with pytest.raises(TypeError, match="jit"):
        gcb.jit(choose)(gcb.asarray(1))


def test_a_tensor_hashes_by_identity(gpu):
    x, y = gcb.zeros(3), gcb.zeros(3)
    assert {x: "x", y: "y"}[y] == "y"
    assert x not in (None, "auto")
    with pytest.raises(TypeError, match="not supported"):
        operator.lt(x, None)


def test_numpy_compares_what_no_device_can(gpu):
    waves, names = gcb.asarray(np.array([1j, 2])), gcb.asarray(np.array([b"ab", b"cd"]))
    x = gcb.asarray([1, 2])
    for result in waves == 2, waves == x, x == 2 + 0j, x > Fraction(3, 2), names == b"cd":
        assert result.tolist() == [False, True]
    assert (x == np.ma.array([1, 2], mask=[1, 0])).tolist() == [None, True]
