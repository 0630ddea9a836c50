"""NumPy's functions on tensors. The oracle is the same call on arrays."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gcbackend as gcb

GRID = np.arange(24, dtype=np.int16).reshape(2, 3, 4) * 50 - 300
BYTES = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)

ON_DEVICE = [
    "np.transpose(x)",
    "np.transpose(x, (1, -1, 0))",
    "np.transpose(a=x, axes=[2, 0, 1])",
    "np.transpose(x[0, 0], 0)",
    "x.T",
    "np.take(x, [5, -1])",
    "np.take(x, [[2], [0]], 1)",
    "np.take(x, 1, axis=-1)",
    "np.take(x, [-1, 7], axis=2, mode='clip')",
    "np.take(x, [-5, 7], 2, None, 'wrap')",
    "np.take(x, y[0, 0], axis=2)",
    "np.split(x, 2, axis=2)",
    "np.split(x, [1, 3], -1)",
    "np.split(x, [-3, 1, 9], axis=2)",
    "np.split(x, [3, 1], axis=2)",
    "np.split(x, [])",
    "np.concatenate([x, x])",
    "np.concatenate((x, y, x), -1)",
    "np.concatenate([x, y[0]], axis=None)",
    "np.concatenate([GRID.astype('>f4'), x], axis=1)",
    "np.concatenate([y[0, 0], [0.1, 2]])",
    "np.concatenate([x, y], dtype='float16')",
    "np.concatenate([x, y], dtype='int8', casting='unsafe')",
    "np.concatenate(x)",
    "np.stack([x, x], -1)",
    "np.stack([y, GRID, x], axis=1, dtype='int32')",
]
CONVERTED = [
    "np.sum(x, axis=1)",
    "np.mean(x)",
    "np.max(x)",
    "np.allclose(x, y)",
    "np.array_equal(x, x)",
    "np.where(GRID > 0, x, y)",
    "np.reshape(x, (4, 6), order='F')",
    "np.moveaxis(x, 0, 2)",
    "np.flip(x, 1)",
    "np.take_along_axis(x, BYTES % 4, 2)",
    "np.vstack([x, y])",
    "np.pad(x, 1)",
    "np.hsplit(x, 3)[0]",
    "np.setxor1d(x[0, 0], y[0, 0], assume_unique=True)",
    "np.sqrt(y)",
    "np.add(x, y)",
    "np.add.reduce(x)",
    "np.multiply.outer(GRID[0, 0], x)",
    "np.add(GRID, 1, where=x.astype(bool), out=np.zeros_like(GRID))",
    "np.equal(x, GRID)",
    "np.where(x == 0, 9, x)",
    "GRID[x > 0]",
    "np.divide(x, 3)",
    "np.power(x, y)",
    "np.maximum(GRID, x)",
    "np.isclose(x, y)",
    "np.polyval([1, 2], y)",
    "np.trim_zeros(y[0, 0])",
    "GRID @ x.T[:, :, 0]",
    "np.take(GRID, y[0, 0], axis=2)",
    "np.take(x, [True, False])",
    "np.take(x, [1], out=np.empty(1, 'int16'))",
    "np.concatenate([x, y], out=np.empty((4, 3, 4)))",
    "np.concatenate([x, GRID * 1j])",
    "np.concatenate([x, 7], axis=None)",
    "np.concatenate([x, np.ma.array(GRID)])",
]
REFUSED = [
    "np.transpose(x, (0, 0, 1))",
    "np.take(x, [24])",
    "np.take(x, [0], axis=3)",
    "np.take(x, [0], mode='fill')",
    "np.split(x, 3)",
    "np.concatenate([x, x[0]])",
    "np.concatenate([x, y], dtype='uint8')",
    "np.concatenate([x, y], casting='no')",
    "np.stack([x, x[:1]])",
    "x.astype('uint8', casting='safe')",
]


def evaluate(call, convert):
    return eval(
        call, {"np": np, "GRID": GRID, "BYTES": BYTES, "x": convert(GRID), "y": convert(BYTES)}
    )


def as_list(result):
    return result if isinstance(result, list) else [result]


@pytest.mark.parametrize("call", ON_DEVICE)
def test_moves_stay_on_the_device(gpu, call):
    before = gpu.stats().downloaded_bytes
    results = as_list(evaluate(call, gcb.asarray))
    assert gpu.stats().downloaded_bytes == before
    for result, expected in zip(results, as_list(evaluate(call, np.array)), strict=True):
        assert result.device is gpu
        assert_array_equal(result.numpy(), expected, strict=True)


@pytest.mark.parametrize("call", CONVERTED)
def test_other_calls_see_an_array(gpu, call):
    result, expected = evaluate(call, gcb.asarray), evaluate(call, np.array)
    assert type(result) is type(expected)
    assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("call", REFUSED)
def test_mistakes_raise_as_in_numpy(gpu, call):
    with pytest.raises((TypeError, ValueError, IndexError)) as expected:
        evaluate(call, np.array)
    with pytest.raises(expected.type):
        evaluate(call, gcb.asarray)


def test_out_may_be_a_tensor(gpu):
    x, out = gcb.asarray(BYTES), gcb.empty((2, 2, 3, 4), "float32")
    assert np.stack([x, GRID], out=out) is out
    assert_array_equal(out.numpy(), [BYTES, GRID])
    with pytest.raises(ValueError, match="out has shape"):
        np.concatenate([x, x], out=out)
    picked = gcb.empty(2, "int16")
    assert np.take(GRID, [3, 0], out=picked).numpy().tolist() == [-150, -300]


def test_a_ufunc_cannot_write_to_a_tensor(gpu):
    x = gcb.asarray(GRID)
    for write in lambda: np.negative(GRID, out=x), lambda: np.add.at(x, 0, 1):
        with pytest.raises(TypeError, match="not to a Tensor"):
            write()


def test_parts_that_no_device_joins_give_an_array(gpu):
    x, y = (gcb.asarray(BYTES, quantization=gcb.Quantization(scale)) for scale in (1, 2))
    assert np.concatenate([x, x]).quantization == x.quantization
    for other, scale in (y, 2), (x.to_device("reference"), 1):
        expected = np.concatenate([BYTES, BYTES * scale], dtype="float32")
        assert_array_equal(np.concatenate([x, other]), expected, strict=True)


def test_asking_for_the_shape_reads_nothing(gpu):
    x, before = gcb.asarray(GRID), gpu.stats().downloaded_bytes
    assert (np.shape(x), np.ndim(x), np.size(x)) == ((2, 3, 4), 3, 24)
    assert gpu.stats().downloaded_bytes == before


@pytest.mark.parametrize("source", ["float16", "float32", "float64"])
def test_astype_truncates_and_wraps(gpu, source):
    values = np.array([-100.9, -1.5, -0.6, 0.5, 0.999, 1.5, 2.5, 127.9], source)
    for dtype in "int8", "int64", "bool":
        assert_array_equal(gcb.asarray(values).astype(dtype), values.astype(dtype), strict=True)
    assert_array_equal(gcb.asarray(GRID).astype("uint8"), GRID.astype("uint8"), strict=True)


def test_astype_copies_unless_told_otherwise(gpu):
    x = gcb.asarray(GRID)
    x.astype("int16")[...] = 0
    assert_array_equal(x, GRID)
    assert x.astype("int16", copy=False) is x


def test_repr_shows_few_values_and_never_raises(gpu):
    x = gcb.asarray([[1, 2]], "uint8", layout="HW")
    assert repr(x) == f"Tensor([[1, 2]], shape=(1, 2), dtype=uint8, layout='HW', device={gpu!r})"
    assert repr(gcb.gather(x, gcb.asarray([5]))).startswith("Tensor(shape=(1, 2), dtype=uint8")
    before = gpu.stats().downloaded_bytes
    assert repr(gcb.zeros((9, 9))) == f"Tensor(shape=(9, 9), dtype=float32, device={gpu!r})"
    assert gpu.stats().downloaded_bytes == before


@pytest.mark.parametrize(
    "call",
    [
        "np.swapaxes(x, 0, 1)",
        "np.moveaxis(x, 0, 1)",
        "np.reshape(x, (6, 4))",
        "np.ravel(x)",
        "np.squeeze(x)",
        "np.expand_dims(x, 0)",
        "np.vsplit(x, 2)[1]",
        "np.rot90(x)",
    ],
)
def test_a_write_to_what_numpy_would_view_lands_or_raises(call):
    expected, tensor = GRID.copy(), gcb.asarray(GRID)
    view = eval(call, {"np": np, "x": tensor})
    assert_array_equal(view, eval(call, {"np": np, "x": expected}))
    if isinstance(view, np.ndarray):
        with pytest.raises(ValueError, match="read-only"):
            view[...] = 1
    else:
        view[...] = eval(call, {"np": np, "x": expected})[...] = 1
    assert_array_equal(tensor, expected)


@pytest.mark.parametrize("function", [np.copy, np.sort, np.nan_to_num, np.array, np.asarray])
def test_what_numpy_would_copy_can_be_written(function):
    result = function(gcb.asarray(GRID))
    result[...] = 1
    assert (result == 1).all()


@pytest.mark.parametrize("quantization", [None, gcb.Quantization(0.5)])
def test_a_function_that_writes_refuses_a_tensor(quantization):
    x = gcb.asarray([[1, 2], [3, 4]], "uint8", quantization=quantization, device="reference")
    for write in (
        lambda: np.put_along_axis(x, np.array([[0], [1]]), 0, axis=1),
        lambda: np.fill_diagonal(x, 0),
        lambda: np.putmask(x, x > 1, 0),
    ):
        with pytest.raises(TypeError, match="not to a Tensor"):
            write()
