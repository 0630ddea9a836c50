"""The namespace against array_api_strict, on tensors from Hypothesis's array API strategies."""

import inspect
import itertools
import operator
import re
from functools import cache
from pathlib import Path

import array_api_strict as strict
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.array_api import make_strategies_namespace
from numpy.testing import assert_allclose, assert_array_equal

import gcbackend as gcb

# This makes a tensor, and Vulkan must not be opened before the first test.
with gcb.device("reference"):
    xps = make_strategies_namespace(gcb)

NOT_IN_2024 = {"Device", "__version__", "broadcast_shapes", "isin"}
STANDARD = {name for name in strict.__all__ if "flags" not in name.lower()} - NOT_IN_2024
FUNCTIONS = sorted(name for name in STANDARD if inspect.isfunction(getattr(gcb, name, None)))
DTYPES = ["bool", "int8", "int16", "int32", "uint8", "uint16", "uint32", "float32"]
ELEMENTWISE = [x for x in FUNCTIONS if "elementwise" in getattr(strict, x).__module__]
SATURATING = ("add", "subtract", "multiply")
OPERATORS = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift eq ne lt le gt ge"
REDUCTIONS = "sum prod mean var std min max any all count_nonzero"
INDICES = ("argmin", "argmax", "argsort", "nonzero")

few = settings(max_examples=15)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(autouse=True)
def _version():
    with strict.ArrayAPIStrictFlags(api_version="2024.12"):
        yield


def tensors(dtypes=DTYPES, shape=None, elements=None, **sides):
    shape = xps.array_shapes(**{"max_dims": 3, "max_side": 3} | sides) if shape is None else shape

    def of(dtype):
        # GPUs may flush subnormals to zero.
        floats = {"allow_subnormal": False} if elements is None else elements
        return xps.arrays(np.dtype(dtype), shape, elements=floats if dtype == "float32" else None)

    return st.sampled_from(dtypes).flatmap(of)


def as_strict(value):
    if isinstance(value, list):
        return list(map(as_strict, value))
    return strict.asarray(value.numpy()) if isinstance(value, gcb.Tensor) else value


def assert_agrees(actual, expected, *, exact=True, dtype=None):
    if isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_agrees(*pair, exact=exact, dtype=dtype)
        return
    expected = np.from_dlpack(expected)
    expected = expected.astype(dtype or ("float32" if expected.dtype == "f8" else expected.dtype))
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if exact or expected.dtype.kind != "f":
        assert_array_equal(actual.numpy(), expected)
    else:
        assert_allclose(actual.numpy(), expected, rtol=1e-4, atol=1e-5)


def check(name, *args, exact=True, **kwargs):
    expected = getattr(strict, name)(*map(as_strict, args), **kwargs)
    dtype = "int32" if name in INDICES else None
    assert_agrees(getattr(gcb, name)(*args, **kwargs), expected, exact=exact, dtype=dtype)


@cache
def accepted(function, count):
    """The dtypes, one for each operand, for which the standard defines a function."""

    def takes(dtypes):
        try:
            function(*(strict.ones(1, dtype=getattr(strict, name)) for name in dtypes))
        except TypeError:
            return False
        return True

    return list(filter(takes, itertools.product(DTYPES, repeat=count)))


def operands(data, function, count):
    dtypes = data.draw(st.sampled_from(accepted(function, count)))
    shapes = data.draw(xps.mutually_broadcastable_shapes(count, min_side=0, max_side=3))
    return [data.draw(tensors([x], shape)) for x, shape in zip(dtypes, shapes[0], strict=True)]


def test_the_manual_lists_what_is_missing():
    page = (Path(__file__).parents[2] / "docs/arrays.md").read_text("utf-8")
    table = page.partition("### What is missing")[2].partition("###")[0]
    listed = set(re.findall(r"`(\w+)`", table))
    assert listed == {name for name in STANDARD if not hasattr(gcb, name)}


def test_a_tensor_has_the_standards_attributes():
    kind = type(strict.zeros(1))
    own = {name for name in vars(kind) if not re.match(r"_[a-z]", name)}
    unspecified = {"__new__", "__buffer__", "__release_buffer__", "__annotations__", "__complex__"}
    assert {name for name in own - unspecified if not hasattr(gcb.Tensor, name)} == set()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_takes_the_standards_arguments(name):
    ours = inspect.signature(getattr(gcb, name))
    theirs = inspect.signature(getattr(strict, name)).parameters.values()
    positional = [x for x in theirs if x.kind in (x.POSITIONAL_ONLY, x.POSITIONAL_OR_KEYWORD)]
    keywords = {x.name: x for x in theirs if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY)}
    assert list(ours.bind(*positional).arguments.values()) == positional
    ours.bind(*(x for x in positional if x.name not in keywords), **keywords)
    for each in keywords.values():
        if isinstance(each.default, bool | int | float | str | None):
            assert ours.parameters[each.name].default == each.default


def test_the_namespace_describes_itself(reference):
    x, info = gcb.zeros(1), gcb.__array_namespace_info__()
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2023.12") is gcb
    with pytest.raises(ValueError, match="api_version"):
        x.__array_namespace__(api_version="2025.12")
    assert gcb.__array_api_version__ == "2024.12"
    assert (gcb.e, gcb.pi, gcb.inf, gcb.newaxis) == (np.e, np.pi, np.inf, None)
    theirs = strict.__array_namespace_info__()
    assert info.capabilities().keys() == theirs.capabilities().keys()
    assert info.default_device() is reference is info.devices()[0]
    assert info.default_dtypes().keys() == theirs.default_dtypes().keys()
    assert info.default_dtypes()["integral"] == gcb.asarray(1).dtype == gcb.int32
    for kind in None, "integral", ("bool", "real floating"):
        assert info.dtypes(kind=kind).keys() == theirs.dtypes(kind=kind).keys() & info.dtypes()


@pytest.mark.parametrize("name", [*DTYPES, "int64", "uint64"])
def test_the_functions_of_dtypes(reference, name):
    ours, theirs = getattr(gcb, name), getattr(strict, name)
    for kind in "bool", "signed integer", "integral", "numeric", ("real floating", "bool"):
        assert gcb.isdtype(ours, kind) == strict.isdtype(theirs, kind)
    for other in DTYPES:
        pair = theirs, getattr(strict, other)
        assert gcb.isdtype(ours, getattr(gcb, other)) == (name == other)
        if np.dtype(name).kind == np.dtype(other).kind:
            assert gcb.can_cast(ours, other) == strict.can_cast(*pair)
            assert getattr(strict, gcb.result_type(ours, other).name) == strict.result_type(*pair)
    if name != "bool":
        limits = "finfo" if name == "float32" else "iinfo"
        actual, expected = getattr(gcb, limits)(gcb.zeros(1, ours)), getattr(strict, limits)(theirs)
        for field, value in vars(expected).items():
            found = getattr(actual, field)
            assert (
                found == ours if field == "dtype" else (type(found), found) == (type(value), value)
            )


@pytest.mark.parametrize("first", [*DTYPES, "int64", "float16"])
def test_result_type_is_what_operators_give(reference, first):
    x = gcb.ones(2, first)
    for y in *(gcb.ones(2, dtype) for dtype in DTYPES), 1, 1.5, np.ones(2), np.ones(2, "int64"):
        if not first == getattr(y, "dtype", None) == "bool":
            assert gcb.result_type(x, y) == (x * y).dtype


@pytest.mark.parametrize("name", sorted(set(ELEMENTWISE) - {"clip"}))
@few
@given(st.data())
def test_elementwise_functions(reference, name, data):
    function = getattr(strict, name)
    inputs = operands(data, function, len(inspect.signature(function).parameters))
    if name in ("pow", "bitwise_left_shift", "bitwise_right_shift"):
        inputs[1] = not_negative(inputs[1])
    if name in SATURATING and inputs[0].dtype.kind != "f":
        inputs = [gcb.asarray(x.numpy() % 5 + 5 * (x is inputs[0]), x.dtype) for x in inputs]
    check(name, *inputs, exact=False)


def not_negative(x):
    """The standard leaves integer powers and shifts by negative numbers open."""
    return x if x.dtype.kind == "f" else gcb.asarray(np.maximum(x.numpy(), 0))


@pytest.mark.parametrize("name", OPERATORS.split())
@few
@given(st.data())
def test_operators(reference, name, data):
    function = getattr(operator, name)
    x, y = operands(data, function, 2)
    y = not_negative(y) if name in ("pow", "lshift", "rshift") else y
    assert_agrees(function(x, y), function(as_strict(x), as_strict(y)), exact=False)


MODERATE = st.integers(-400, 400).map(lambda n: n / 8)


@pytest.mark.parametrize("name", REDUCTIONS.split())
@few
@given(st.data(), st.booleans())
def test_reductions(reference, name, data, keepdims):
    dtypes = [dtype for (dtype,) in accepted(getattr(strict, name), 1)]
    x = data.draw(tensors(dtypes, elements=MODERATE, min_dims=0, max_side=2))
    axis = data.draw(st.none() | xps.valid_tuple_axes(x.ndim))
    check(name, x, axis=axis, keepdims=keepdims, exact=False)


@settings(max_examples=30)
@given(tensors(DTYPES[1:], elements=MODERATE), st.data(), st.booleans())
def test_functions_along_an_axis(reference, x, data, flag):
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    for name in "argmin", "argmax":
        check(name, x, axis=axis, keepdims=flag)
    for name in "sort", "argsort":
        check(name, x, axis=axis, descending=flag)
    check("cumulative_sum", x, axis=axis, include_initial=flag)
    check("nonzero", x)
    check("where", x > 0, x, gcb.flip(x))
    check("clip", x, min=1, max=50)
    check("take_along_axis", x, gcb.argsort(x, axis=axis), axis=axis)
    assert_agrees(x[x > 0], as_strict(x)[as_strict(x) > 0])


@settings(max_examples=30)
@given(tensors(min_side=0), st.data())
def test_shapes(reference, x, data):
    axis, shift = data.draw(st.integers(-x.ndim, x.ndim - 1)), data.draw(st.integers(-4, 4))
    axes, key = data.draw(xps.valid_tuple_axes(x.ndim)), data.draw(xps.indices(x.shape))
    assert_agrees(x[key], strict.asarray(x.numpy()[key]))
    check("reshape", x, shape=x.shape[::-1])
    check("permute_dims", x, axes=tuple(data.draw(st.permutations(range(x.ndim)))))
    check("moveaxis", x, axis, 0)
    check("expand_dims", x, axis=axis)
    check("squeeze", x[None], axis=0)
    check("flip", x, axis=axes)
    check("matrix_transpose", x[None])
    check("broadcast_arrays", x, gcb.ones((2,) + (1,) * x.ndim))
    check("roll", x, shift, axis=axes or None)
    check("tile", x, (2, abs(shift)))
    check("repeat", x, abs(shift), axis=axis)
    check("take", x, gcb.arange(x.shape[axis]) - 1, axis=axis)
    check("concat", [x, x], axis=data.draw(st.sampled_from([axis, None])))
    check("stack", [x, x], axis=axis)
    check("unstack", x, axis=axis)
    check("zeros_like", x)
    check("ones_like", x)
    assert_agrees(gcb.astype(x, gcb.bool), strict.astype(as_strict(x), strict.bool))


def test_a_program_written_for_any_namespace(gpu):
    def brightest_rows(image):
        xp = image.__array_namespace__()
        x = xp.astype(image, xp.float32) / xp.iinfo(image.dtype).max
        x = xp.sqrt(x) * xp.linspace(0.5, 1, x.shape[1], dtype=xp.float32)
        rows = xp.argsort(xp.mean(x, axis=1), descending=True)
        return xp.roll(xp.take(x, rows[:3], axis=0), 1, axis=1).mT

    image = gcb.asarray(np.random.default_rng(0).integers(0, 256, (9, 7), np.uint8))
    for function in brightest_rows, gcb.jit(brightest_rows):
        assert_agrees(function(image), brightest_rows(as_strict(image)), exact=False)
