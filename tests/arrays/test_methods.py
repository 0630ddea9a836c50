"""The methods that a tensor shares with an ndarray, and the libraries that look for them."""

import cv2
import dask.array as da
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage, stats

import gcbackend as gcb

GRID = (np.arange(24).reshape(2, 1, 3, 4) * 7 % 11).astype("float32") * 1.375 - 4
REDUCTIONS = ["sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax", "any", "all"]
METHODS = [
    *(f"{name}({options})" for name in REDUCTIONS for options in ("", "-1, keepdims=True")),
    "sum((0, 2), 'float16')",
    "astype('float16').mean(0, 'float32')",
    "astype('int8').mean(dtype='float16')",
    "var(axis=2, ddof=1)",
    "std(0, None, None, 1)",
    "cumsum()",
    "cumsum(2)",
    "astype('int8').cumsum(0, 'int32')",
    "T.flatten()",
    "squeeze()",
    "squeeze(1)",
    "clip(0, 3)",
    "clip(max=GRID[0])",
    "round()",
    "round(2)",
    "round(-1)",
]
NUMPY_FUNCTIONS = [
    *(f"{name}(x, axis=0)" for name in [*REDUCTIONS, "cumsum", "ptp", "median", "nanmax"]),
    "sum(x, where=GRID > 0, initial=3, dtype='float64')",
    "mean(x)",
    "std(x, ddof=1, keepdims=True)",
    "max(x, 0, np.empty((1, 3, 4), 'float32'))",
    "average(x, weights=x * x)",
    "clip(x, 0, 1)",
    "clip(GRID, x[0], None)",
    "round(x, 1)",
    "around(x)",
    "squeeze(x)",
    "allclose(x, x)",
    "isclose(x, GRID)",
    "count_nonzero(x)",
    "percentile(x, 30)",
    "linalg.norm(x)",
    "histogram(x, 3)[0]",
    "ma.sum(x)",
    "apply_along_axis(np.sum, 0, x)",
]


@pytest.mark.parametrize("call", METHODS)
def test_a_method_gives_an_arrays_values_in_a_tensor(reference, call):
    result, expected = (
        eval(f"x.{call}", {"x": x, "GRID": GRID}) for x in (gcb.asarray(GRID), GRID)
    )
    assert result.dtype == ("int32" if call.startswith("arg") else expected.dtype)
    assert result.shape == expected.shape
    assert_allclose(result.numpy(), expected, rtol=1e-3 if "float16" in call else 1e-6)


@pytest.mark.parametrize("call", ["max(0", "mean(0, 'float32'", "cumsum(0", "round(1", "clip(0, 1"])
def test_a_method_writes_to_out(reference, call):
    expected = eval(f"GRID.{call})")
    out = gcb.empty(expected.shape[::-1]).T
    assert eval(f"x.{call}, out=out)", {"x": gcb.asarray(GRID), "out": out}) is out
    assert_allclose(out.numpy(), expected, rtol=1e-6)


def test_floats_round_to_decimals_as_in_numpy(gpu):
    values = np.random.default_rng(0).normal(0, 300, 999).astype("float32")
    for decimals in 1, 3, -2:
        assert_array_equal(gcb.asarray(values).round(decimals).numpy(), values.round(decimals))


def test_rounding_never_overflows_on_the_way(reference):
    values = np.float32([3e38, -np.inf, np.nan, 16777215, -1.5])
    for decimals in 2, 38:
        assert_array_equal(gcb.asarray(values).round(decimals).numpy(), values)
    assert gcb.asarray([1000.5, 0.125], "float16").round(2).tolist() == [1000.5, np.float16(0.12)]
    with pytest.raises(ValueError, match="decimals"):
        gcb.asarray(values).round(39)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", "uint64"])
def test_integers_round_exactly(reference, dtype):
    bounds = np.iinfo(dtype)
    values = [n for n in (-25, -15, -14, 0, 5, 15, 25, 26, 50, bounds.max // 2) if n >= bounds.min]
    for decimals in 2, -1, -2, -18:
        expected = [round(n, decimals) for n in values]
        assert gcb.asarray(values, dtype).round(decimals).tolist() == expected


def test_item_and_tolist_give_real_values(gpu):
    q = gcb.asarray([[128, 131]], "uint8", quantization=gcb.Quantization(0.5, 128))
    assert (q.tolist(), q[:, 1].item()) == ([[0.0, 1.5]], 1.5)
    assert [type(gcb.asarray(x).item()) for x in (True, 1, 1.0)] == [bool, int, float]
    with pytest.raises(ValueError, match=r"one element, but the shape is \(1, 2\)"):
        q.item()


def test_a_quantised_tensor_is_rounded_as_real_values(reference):
    q = gcb.asarray([128, 131, 133], "uint8", quantization=gcb.Quantization(0.25, 128))
    assert (q.round().tolist(), q.round(1).tolist()) == (
        [0, 1, 1],
        np.float32([0, 0.8, 1.2]).tolist(),
    )
    assert q.mean(dtype="float32").item() == pytest.approx(2 / 3)


def test_flatten_copies(reference):
    x = gcb.asarray(GRID)
    assert not np.shares_memory(x.flatten(), x)


@pytest.mark.parametrize("call", NUMPY_FUNCTIONS)
def test_numpys_functions_still_give_arrays(reference, call):
    result, expected = (
        eval(f"np.{call}", {"np": np, "x": x, "GRID": GRID}) for x in (gcb.asarray(GRID), GRID)
    )
    assert type(result) is type(expected)
    assert_array_equal(result, expected, strict=True)


def test_numpys_functions_see_real_values(reference):
    q = gcb.asarray([128, 131], "uint8", quantization=gcb.Quantization(0.5, 128))
    assert (np.sum(q), np.clip(q, 1, 9).tolist(), np.round(q).tolist()) == (1.5, [1, 1.5], [0, 2])


def test_other_libraries_read_a_tensor(reference):
    pixels = np.arange(48, dtype=np.uint8).reshape(6, 8)
    x = gcb.asarray(pixels)
    np.testing.assert_equal(x, pixels)
    np.testing.assert_array_almost_equal(x, pixels)
    assert_array_equal(ndimage.median_filter(x, 3), ndimage.median_filter(pixels, 3), strict=True)
    assert_array_equal(stats.zscore(x), stats.zscore(pixels), strict=True)
    assert_array_equal(cv2.flip(np.asarray(x), 0), pixels[::-1])
    assert_array_equal(Image.fromarray(np.asarray(x)), pixels)
    axes = Figure().subplots()
    assert_array_equal(axes.imshow(x).get_array(), pixels)
    assert_array_equal(axes.plot(x[0], x[1])[0].get_ydata(), pixels[1])
    chunks = da.from_array(x, chunks=4)
    for lazy, expected in (chunks.sum(0), pixels.sum(0)), (chunks.argmax(), np.int64(47)):
        assert_array_equal(lazy.compute(scheduler="sync"), expected, strict=True)
    assert_allclose(da.cov(chunks).compute(scheduler="sync"), np.cov(pixels), rtol=1e-6)


def test_a_0d_tensor_formats_as_its_number(reference):
    x = gcb.asarray([1, 2], "uint8")
    assert f"{x.mean():.2f} {x.sum():03d} {x}" == f"1.50 003 {x!r}"
    with pytest.raises(TypeError, match="format"):
        f"{x:d}"


def test_scales_along_an_axis_survive_a_flat_cumsum(reference):
    q = gcb.asarray([[1, 1], [2, 2]], "int8", quantization=gcb.Quantization([1.0, 4.0], axis=1))
    assert q.cumsum().tolist() == [1, 5, 7, 15]
