"""What the reductions and `cumulative_sum` take, give and refuse."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gcbackend as gcb
from gcbackend.dask import apply

NAMES = "sum prod mean var std min max argmin argmax any all count_nonzero".split()  # noqa: SIM905
DTYPES = "? u1 i1 u2 i2 u4 i4 u8 i8 f2 f4".split()  # noqa: SIM905
CUBE = np.random.default_rng(0).integers(0, 3, (2, 3, 2))


@pytest.fixture(autouse=True)
def _on_the_reference():
    with gcb.device("reference"):
        yield


@pytest.mark.parametrize("name", NAMES)
def test_dtypes_and_shapes_are_numpys_but_for_float64_and_indices(name):
    axes = [None, 0, -1] + [(), (0, 2), (-1, 1, 0)] * (not name.startswith("arg"))
    for dtype in DTYPES:
        for axis in axes:
            for keepdims in (False, True):
                x = CUBE.astype(dtype)
                result = getattr(gcb, name)(x, axis=axis, keepdims=keepdims)
                expected = np.asarray(getattr(np, name)(x, axis=axis, keepdims=keepdims))
                wanted = "f4" if expected.dtype == float else expected.dtype
                assert result.dtype == ("i4" if name.startswith("arg") else wanted)
                assert result.shape == expected.shape
                assert_allclose(result, expected, rtol=2e-3 if dtype == "f2" else 1e-6)


def test_a_float64_array_counts_as_float32():
    for function in gcb.sum, gcb.jit(lambda x: gcb.sum(x)):
        assert_array_equal(function(np.array([0.5, 2])).numpy(), np.float32(2.5), strict=True)


def test_layouts_follow_the_axes():
    batch = gcb.zeros((2, 3, 4, 5), "uint8", layout="NCHW")
    assert gcb.max(batch, axis=0).layout == "CHW"
    assert gcb.argmax(batch, axis=1).layout == "NHW"
    assert gcb.mean(batch, axis=(2, 3), keepdims=True).layout == "NCHW"
    assert gcb.cumulative_sum(batch, axis=2).layout == "NCHW"
    with pytest.raises(ValueError, match="layout"):
        gcb.box(gcb.max(batch, axis=(2, 3)), 3)


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda x: gcb.max(x[:, :0]), ValueError, r"max needs .* axis 1 of shape \(2, 0, 2\)"),
        (lambda x: gcb.argmin(x[:0], axis=0), ValueError, "argmin needs at least one element"),
        (lambda x: gcb.sum(x, axis=3), ValueError, "axis 3 is out of range"),
        (lambda x: gcb.sum(x, axis=(0, -3)), ValueError, "names an axis twice"),
        (lambda x: gcb.sum(x, axis=1.0), TypeError, "axis must be"),
        (lambda x: gcb.argmax(x, axis=(0, 1)), TypeError, "axis must be an integer"),
        (lambda x: gcb.sum(x, dtype="float64"), TypeError, "dtype must be"),
        (lambda x: gcb.sum(gcb.cast(x, "float64")), TypeError, "cast"),
        (lambda x: gcb.var(x, correction=np.nan), ValueError, "correction must be finite"),
        (lambda x: gcb.sum(x, out=gcb.empty((), "int32")), TypeError, "out has dtype int32"),
        (lambda x: gcb.cumulative_sum(x), ValueError, "needs an axis"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(gcb.asarray(CUBE, "int32"))


def test_dask_cuts_only_the_axes_that_are_kept():
    image = np.random.default_rng(0).random((12, 10), np.float32)
    for function, expected in [
        (lambda x: x - gcb.max(x, axis=1, keepdims=True), image - image.max(1, keepdims=True)),
        (lambda x: x - gcb.min(x, axis=1)[:, None], image - image.min(1, keepdims=True)),
        (lambda x: gcb.cumulative_sum(x, axis=1), image.cumsum(1)),
    ]:
        result = apply(function, da.from_array(image, (4, 10))).compute(scheduler="synchronous")
        assert_allclose(result, expected, rtol=1e-6)
        with pytest.raises(ValueError, match="reads far along"):
            apply(function, da.from_array(image, (12, 5)))
    with pytest.raises(ValueError, match="sum reads far along"):
        apply(lambda x: x - gcb.sum(x), da.from_array(image, (4, 10)))
