"""Filled tensors and sequences. NumPy is the oracle, bit for bit."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gcbackend as gcb

SCALED = gcb.Quantization(0.5, 100)


def assert_same(tensor, expected):
    assert_array_equal(tensor.numpy(), expected, strict=True)
    assert tensor.numpy().tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("call", "value", "dtype"),
    [
        ("zeros((2, 3), dtype=None)", 0, "float32"),
        ("ones((2, 3))", 1, "float32"),
        ("ones((2, 3), bool)", True, "bool"),
        ("full((2, 3), True)", True, "bool"),
        ("full((2, 3), -7)", -7, "int32"),
        ("full((2, 3), 2**40)", 2**40, "int64"),
        ("full((2, 3), -0.0)", -0.0, "float32"),
        ("full((2, 3), np.sqrt(2))", 2**0.5, "float32"),
        ("full((2, 3), np.uint8(9))", 9, "uint8"),
        ("full((2, 3), np.float32(9), 'uint8')", 9, "uint8"),
        ("full((2, 3), 2**64 - 1, 'uint64')", 2**64 - 1, "uint64"),
        ("full((2, 3), 0.1, 'float64')", 0.1, "float64"),
        ("full((2, 3), 2j, 'complex64')", 2j, "complex64"),
        ("full((2, 3), [1, 2, 3], 'uint8')", [1, 2, 3], "uint8"),
        ("full((2, 3), asarray(4), 'float16')", 4, "float16"),
        ("zeros_like(np.ones((2, 3), '>i2'))", 0, "int16"),
        ("ones_like(zeros((3, 2), 'uint8').T)", 1, "uint8"),
        ("full_like(zeros((2, 3)), 5, dtype='int8')", 5, "int8"),
    ],
)
def test_a_filled_tensor(reference, call, value, dtype):
    assert_same(eval(call, vars(gcb) | {"np": np}), np.full((2, 3), value, dtype))


def test_a_like_keeps_the_layout_the_device_and_the_real_value(gpu):
    x = gcb.empty((3, 2, 2), "uint8", quantization=SCALED, layout="CHW", device="reference")
    for like, real in (gcb.zeros_like(x), 0), (gcb.ones_like(x), 1), (gcb.full_like(x, -2.5), -2.5):
        assert (like.info, like.device) == (x.info, x.device)
        assert np.all(like == real)
    assert gcb.empty_like(x, "float16").info == gcb.TensorInfo(x.shape, "float16", layout="CHW")
    assert gcb.ones_like(x, device=gpu).device is gpu
    channels = gcb.empty((2, 3), "int8", quantization=gcb.Quantization([0.5, 0.25], [0, 9], 0))
    assert gcb.ones_like(channels).numpy().tolist() == [[2] * 3, [13] * 3]


def test_new_values_cost_no_shader_and_no_large_upload(gpu):
    def made(n):
        return gcb.full(50_000, n), gcb.arange(n, n + 50_000), gcb.linspace(n, 9, 50_000)

    made(1)
    before = gpu.stats()
    results = made(2)
    after = gpu.stats()
    assert after.compiles == before.compiles
    assert after.uploaded_bytes - before.uploaded_bytes < 1024
    assert [x[-1].item() for x in results] == [2, 50_001, 9]


@pytest.mark.parametrize(
    ("arguments", "dtype"),
    [
        ((5,), "int32"),
        ((0,), "int32"),
        ((3, -8, -4), "int32"),
        ((3, 2), "int32"),
        ((np.uint8(3), np.int64(9)), "int32"),
        ((2**31 - 2, 2**31), "int32"),
        ((2**31 - 2, 2**31 + 1), "int64"),
        ((4.0,), "float32"),
        ((1, 2, 0.1), "float32"),
        ((1, 0, 0.1), "float32"),
    ],
)
def test_the_default_dtype_of_arange(reference, arguments, dtype):
    assert_same(gcb.arange(*arguments), np.arange(*arguments).astype(dtype))


@pytest.mark.parametrize(
    ("start", "stop", "step", "dtype"),
    [
        (255, 0, -1, "uint8"),
        (-(2**31), 2**31 - 1, 2**20 + 1, "int32"),
        (2**63 - 1, -(2**63), -(2**53) - 1, "int64"),
    ],
)
def test_integers_are_exact(device, start, stop, step, dtype):
    expected = np.array(range(start, stop, step), dtype)
    assert_same(gcb.arange(start, stop, step, dtype), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_are_numpys_float64_values(gpu, dtype):
    rng = np.random.default_rng(0)
    ends = rng.normal(size=(25, 2)) * 10.0 ** rng.integers(-12, 12, (25, 2))
    for start, stop in [(-1, 1), (0, 1e-40), (3, 3), (0.1, -0.7), (1e30, -1e-30), *ends]:
        for endpoint in True, False:
            expected = np.linspace(start, stop, 1001, endpoint).astype(dtype)
            assert_same(gcb.linspace(start, stop, 1001, dtype=dtype, endpoint=endpoint), expected)
    for arguments in (-5, 5, 0.001), (2**24 - 9, 2**24 + 9), (1e9, 1e9 + 1, 0.1), (7.5, 8):
        assert_same(gcb.arange(*arguments, dtype=dtype), np.arange(*arguments).astype(dtype))


def test_linspace_floors_to_integers(gpu):
    for start, stop, num in (0, 99, 34), (-10, 10, 61), (5.5, -7.5, 40), (1, 9, 1), (1, 9, 0):
        expected = np.linspace(start, stop, num, dtype="int16")
        assert_same(gcb.linspace(start, stop, num, dtype="int16"), expected)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_short_floats(reference, dtype):
    assert_same(gcb.linspace(-2, 2, 17, dtype=dtype), np.linspace(-2, 2, 17).astype(dtype))


def test_sequences_past_one_binding(cramped):
    assert_same(gcb.arange(-9, 5000), np.arange(-9, 5000, dtype="int32"))
    assert_same(gcb.linspace(0, 1, 5001), np.linspace(0, 1, 5001).astype("float32"))


@pytest.mark.parametrize("key", [np.s_[:7], np.s_[3:10], np.s_[14:0:-2]])
def test_out_may_be_a_view(gpu, key):
    parent, expected = gcb.full(20, 200, "uint8"), np.full(20, 200, "uint8")
    gcb.arange(7, dtype="uint8", out=parent[key])
    expected[key] = range(7)
    assert_same(parent, expected)
    gcb.ones(7, "uint8", out=parent[key])
    expected[key] = 1
    assert_same(parent, expected)


def test_under_jit_values_may_be_arguments(gpu):
    @gcb.jit
    def ramp(x, end):
        return gcb.linspace(1, end, 5) + gcb.full_like(x, end) + gcb.arange(5.0) * gcb.ones(5)

    for end in 3.0, -7.0:
        expected = np.linspace(1, end, 5) + end + np.arange(5)
        assert_allclose(ramp(gcb.zeros(5), np.array(end)).numpy(), expected, rtol=1e-6)
    assert gcb.jit(lambda: gcb.arange(3))().tolist() == [0, 1, 2]


def test_a_profile_names_the_calls(gpu):
    with gcb.profile() as profile:
        gcb.arange(9), gcb.linspace(0, 1, 9), gcb.ones(9)
    assert [event.name for event in profile.events if event.name != "upload"] == [
        "arange",
        "linspace",
        "full",
    ]


def test_copy_false_shares_a_tensor_or_raises(reference):
    x = gcb.zeros((2, 3))
    assert gcb.asarray(x, copy=False) is x is gcb.from_dlpack(x, copy=False)
    assert np.shares_memory(gcb.asarray(x, "float32", layout="HW", copy=False), x)
    for copy in None, True:
        assert not np.shares_memory(gcb.asarray(x, copy=copy), x)
    assert_same(gcb.from_dlpack(np.arange(3)), np.arange(3))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ("full(3, 300, 'uint8')", ValueError, "do not fit uint8"),
        ("full(3, [1, 2])", ValueError, "does not broadcast"),
        ("full(3, q)", TypeError, "quantised"),
        ("full_like(q, asarray(1, 'uint8'))", TypeError, "quantised"),
        ("ones(3, 'uint8', out=q)", TypeError, "out is quantised"),
        ("ones(-1)", ValueError, "negative"),
        ("ones(3, out=zeros(4))", ValueError, "out has shape"),
        ("ones(3, out=np.zeros(3))", TypeError, "out must be a Tensor"),
        ("arange(3, out=broadcast_to(0, 3))", ValueError, "read-only"),
        ("arange(0, 5, 0)", ValueError, "step must not be zero"),
        ("arange(np.inf)", ValueError, "stop must be finite"),
        ("arange(0, 1e300, 1e-300)", ValueError, "must be finite"),
        ("arange('5')", TypeError, "stop must be a real number"),
        ("arange(300, dtype='uint8')", ValueError, "last value 299 does not fit uint8"),
        ("arange(0, 5, 0.5, 'int32')", ValueError, "must be whole"),
        ("arange(2, dtype='bool')", TypeError, "integer or a real float"),
        ("arange(10**15)", MemoryError, "bytes"),
        ("linspace(0, 1, -1)", ValueError, "num must not be negative"),
        ("linspace(0, 1, 2.0)", TypeError, "num must be an integer"),
        ("linspace(np.nan, 1, 2)", ValueError, "start must be finite"),
        ("linspace(0, zeros(2), 2)", TypeError, "stop must be a real number"),
        ("linspace(0, zeros(()), 2, dtype='int32')", TypeError, "float16 or float32"),
        ("asarray([1], copy=False)", ValueError, "copy=False"),
        ("asarray(q, 'int8', copy=False)", ValueError, "copy=False"),
        ("from_dlpack(np.zeros(2), copy=False)", BufferError, "copy=False"),
        ("from_dlpack([1])", AttributeError, "no __dlpack__"),
    ],
)
def test_bad_arguments_are_named(reference, call, error, words):
    q = gcb.zeros(3, "uint8", quantization=SCALED)
    with pytest.raises(error, match=words):
        eval(call, vars(gcb) | {"np": np, "q": q})
