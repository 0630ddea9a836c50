"""What all elementwise functions share: their interface, promotion, views, limits and `jit`."""

import inspect
import itertools
import operator
import re

import array_api_strict as strict
import numpy as np
import pytest
from pointwise_samples import FLOATS, INTEGERS, assert_same, random

import gcbackend as gcb
from gcbackend.compiler.flatten import SHADERS

# The standard's `imag` is for complex numbers alone.
NAMES = sorted(
    name
    for name, function in inspect.getmembers(strict, inspect.isfunction)
    if function.__module__.endswith("_elementwise_functions") and name not in ("imag", "clip")
)
DTYPES = ["bool", *INTEGERS, "int64", "uint64", *FLOATS]
PIXELS = random((5, 7, 3), "uint8")

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture
def reference():
    with gcb.device("reference") as device:
        yield device


def small(shape, dtype):
    return np.asarray(random(shape, "uint8", seed=len(shape)) % 6).astype(dtype)


@pytest.mark.parametrize("name", NAMES)
def test_results_are_the_standards(reference, name):
    ours, theirs, count = getattr(gcb, name), getattr(strict, name), 0
    arity = len(inspect.signature(theirs).parameters)
    for dtypes in itertools.product(["bool", "uint32", "int8", "int64", "float32"], repeat=arity):
        for shapes in ((2, 3), (3,)), ((4,), ()), ((), (0, 1)):
            arrays = [small(*each) for each in zip(shapes, dtypes, strict=False)]
            if name == "subtract" and dtypes[0] != "bool":
                # So that it does not saturate.
                arrays[0] = np.asarray(arrays[0] + 6)
            try:
                expected = np.from_dlpack(theirs(*map(strict.asarray, arrays)))
            except TypeError:
                continue
            out, count = gcb.empty(expected.shape, expected.dtype), count + 1
            assert ours(*map(gcb.asarray, arrays), out=out) is out
            np.testing.assert_allclose(out.numpy(), expected, 1e-6)
    assert count


def test_dtypes_promote_as_in_numpy_but_for_float64(reference):
    for first, second in itertools.product(DTYPES, repeat=2):
        x, y = small((2, 3), first), small((3,), second)
        expected = np.maximum(x, y)
        expected = expected.astype("float32") if expected.dtype == np.float64 else expected
        assert_same(gcb.maximum(gcb.asarray(x), gcb.asarray(y)), expected)


@pytest.mark.parametrize(
    ("other", "dtype"),
    [
        (3, "uint8"),
        (True, "uint8"),
        (2.5, "float32"),
        (np.array(2.5), "float32"),
        (np.float16(2.5), "float16"),
        (np.array(3), "int32"),
        (np.array([1, 300, 2], ">i8"), "int32"),
        (np.array([1, 2**40, 2]), "int64"),
        (np.array([1, 0.5, 2]), "float32"),
    ],
    ids=str,
)
def test_an_operand_counts_the_same_under_jit(reference, other, dtype):
    x, expected = gcb.asarray(PIXELS), PIXELS.astype(dtype) * np.asarray(other).astype(dtype)
    assert_same(x * other, expected)
    assert_same(other * x, expected)
    for function in operator.mul, gcb.add, gcb.floor_divide, gcb.clip, lambda x, y: gcb.sqrt(y) + x:
        assert_same(gcb.jit(function)(x, other), function(x, other).numpy())


def test_arithmetic_on_an_array_argument_counts_as_numpys_own(reference):
    halves, pixels = gcb.asarray(PIXELS, "float16"), gcb.asarray(PIXELS)
    for function, x, number in [
        (lambda x, alpha: x * (1 - alpha * 2), halves, np.array(0.25)),
        (lambda x, alpha: x * (1 - alpha), halves, np.array(0.25, "float32")),
        (lambda x, step: gcb.add(x, -step), pixels, np.array(-9)),
    ]:
        assert_same(gcb.jit(function)(x, number), function(x, number).numpy())


def test_a_jitted_function_returns_an_array_argument_as_an_ordinary_tensor(reference):
    result = gcb.jit(lambda x: x)(np.array(3))
    assert type(result) is gcb.Tensor
    assert_same(gcb.add(PIXELS, result), PIXELS.astype("int64") + 3)


def test_numbers_alone_and_beside_a_division(reference):
    assert_same(gcb.where([True, False], 1, 0), np.int32([1, 0]))
    assert_same(gcb.where([0.5, 0], 2**40, 0), np.int64([2**40, 0]))
    assert_same(gcb.where(False, 1, 0.5), np.float32(0.5))
    assert_same(gcb.less(1, 2.5), np.True_)
    assert_same(gcb.tanh(0.0), np.float32(0))
    assert_same(gcb.logical_and([0.5, 0, np.nan], 2), np.array([True, False, True]))
    assert_same(gcb.asarray(PIXELS) / 1000, PIXELS / np.float32(1000))
    assert_same(gcb.asarray(PIXELS) / [255, 300, 1], PIXELS / np.float32([255, 300, 1]))


def test_clip_keeps_the_dtype(reference):
    x = gcb.asarray(PIXELS)
    assert_same(gcb.clip(x, -5, 200), PIXELS.clip(0, 200))
    assert_same(gcb.clip(x, 9, 3), np.full_like(PIXELS, 3))
    assert_same(gcb.clip(x, max=[300, 9, 100]), np.minimum(PIXELS, np.uint8([255, 9, 100])))
    assert_same(gcb.clip(x), PIXELS)
    assert_same(gcb.clip(x, 0.5), np.maximum(PIXELS, np.float32(0.5)))


def test_clip_passes_nan_on(either):
    halves = np.float16([-np.inf, 0.3, np.nan, 7])
    assert_same(gcb.clip(halves, 0, np.float32(1)), np.float16([0, 0.3, np.nan, 1]))


def test_three_broadcast_operands_fit_four_bindings(cramped):
    image = random((40, 50, 3), "uint8")
    mask, colour = image[..., :1] > 99, np.uint8([255, 0, 9])
    x = gcb.asarray(image)
    assert_same(gcb.where(mask, x, 7), np.where(mask, image, 7))
    expected = np.where(mask, colour, image)[::-1]
    gcb.where(mask, colour, x, out=x[::-1])
    assert_same(x, expected)


def test_a_chain_is_one_launch_and_a_new_number_needs_no_shader(gpu, monkeypatch):
    def chain(x, level):
        return gcb.where(x > level, gcb.sqrt(x / level), -abs(x - level))

    x, jitted = gcb.asarray(PIXELS.ravel()), gcb.jit(chain)
    jitted(x, np.array(2.5))
    monkeypatch.setattr(gpu._backend, "built", set())
    before, values = gpu.stats().dispatches, PIXELS.ravel().astype("float32")
    result = jitted(x, np.array(99.0))
    assert (gpu.stats().dispatches, gpu._backend.built) == (before + 1, set())
    assert_same(result, np.where(values > 99, np.sqrt(values / 99), -abs(values - 99)))


def test_no_schedule_declares_a_name_that_a_fused_function_does():
    def declared(path):
        pattern = r"^(?:#define (\w+)|(?:const |shared )?\w+ (\w+) ?[(=;{[])"
        return {"".join(names) for names in re.findall(pattern, path.read_text("utf-8"), re.M)}

    ours = set((SHADERS / "ops" / "elementwise").glob("*"))
    names = set().union(*(declared(path) for path in ours if "wide" not in path.name))
    clashes = {path.name: declared(path) & names for path in set(SHADERS.rglob("*.*")) - ours}
    assert {name: both for name, both in clashes.items() if both} == {}


def test_refusals(reference):
    x = gcb.asarray(PIXELS)
    with pytest.raises(ValueError, match="300 does not fit uint8"):
        gcb.where(x > 0, x, 300)
    with pytest.raises(ValueError, match=r"\(2,\).*do not broadcast"):
        gcb.where(x > 0, x, [1, 2])
    with pytest.raises(TypeError, match=r"uint64 and int8.*float32"):
        gcb.bitwise_or(gcb.zeros(3, "uint64"), gcb.zeros(3, "int8"))
    for function in gcb.divide, gcb.equal:
        with pytest.raises(TypeError, match="complex"):
            function(x, 1j)
    with pytest.raises(TypeError, match="out has dtype uint8"):
        gcb.sqrt(x, out=x)
    with pytest.raises(ValueError, match="out has Quantization"):
        gcb.abs(x, out=gcb.empty(x.shape, "uint8", quantization=gcb.Quantization(2)))


def test_tanh_takes_integers_as_its_siblings_do(reference):
    for x in np.int8([-3, 0, 1]), np.array([True]), 2:
        expected = np.tanh(np.float32(x))
        np.testing.assert_allclose(gcb.tanh(x).numpy(), expected, rtol=1e-6, strict=True)
