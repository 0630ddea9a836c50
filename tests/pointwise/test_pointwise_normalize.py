"""Normalising against NumPy in float64."""

import numpy as np
import pytest
from pointwise_samples import random

import gcbackend as gcb

RELATIVE = {"float32": 3e-7, "float16": 3e-7 + 2**-11}
ABSOLUTE = {"float32": 0, "float16": 2**-25}


def check(shape, layout, to_layout, source="uint8", dtype="float16"):
    x, axis = random(shape, source), layout.index("C")
    mean = np.linspace(-3.3, 120.7, shape[axis], dtype=np.float32)
    std = np.linspace(58.4, 0.9, shape[axis], dtype=np.float32)
    result = gcb.normalize(x, mean, std, dtype=dtype, layout=layout, to_layout=to_layout)
    exact = np.moveaxis((np.moveaxis(x, axis, -1).astype(float) - mean) / std, -1, axis)
    assert (result.dtype, result.layout) == (dtype, to_layout or layout)
    expected = np.einsum(f"{layout}->{result.layout}", exact)
    np.testing.assert_allclose(result.numpy(), expected, RELATIVE[dtype], ABSOLUTE[dtype])


@pytest.mark.parametrize(
    "frame",
    [(32, 40, 3), (33, 37, 3), (3, 3, 3), (9, 7, 1), (23, 27, 4), (16, 40, 5), (23, 27, 67)],
)
def test_frames_become_planes(gpu, frame):
    check((2, *frame), "NHWC", "NCHW")


@pytest.mark.parametrize(
    ("shape", "layout", "to_layout", "source", "dtype"),
    [
        ((2, 9, 7, 3), "NHWC", None, "uint8", "float32"),
        ((2, 3, 8, 6), "NCHW", None, "float16", "float16"),
        ((2, 3, 9, 7), "NCHW", "NHWC", "int16", "float32"),
        ((20, 30, 3), "HWC", "CHW", "float32", "float32"),
        ((20, 30, 3), "HWC", "CHW", "uint8", "float32"),
        ((21, 31, 4), "HWC", "CHW", "int8", "float32"),
        ((20, 30, 2), "HWC", "CHW", "float16", "float16"),
        ((8, 5, 5), "CHW", "HWC", "float32", "float16"),
    ],
)
def test_layouts_and_dtypes(either, shape, layout, to_layout, source, dtype):
    check(shape, layout, to_layout, source, dtype)


@pytest.mark.parametrize("shape", [(2, 40, 48, 3), (1, 45, 47, 3), (1, 2, 3, 300)])
def test_past_one_binding(cramped, shape):
    check(shape, "NHWC", "NCHW")


def test_scalars_need_no_layout(either):
    np.testing.assert_array_equal(gcb.normalize([1, 3, 7], 3, 2), [-1, 0, 2])


def test_the_tensors_own_layout_quantization_and_region(either):
    stored = random((2, 4, 5), "uint8")
    x = gcb.asarray(stored, layout="CHW", quantization=gcb.Quantization([0.5, 2], 8, axis=0))
    x.valid_region = gcb.ValidRegion((0, 1, 2), (2, 2, 3))
    result = gcb.normalize(x, [1, 2], 4, to_layout="HWC")
    real = (stored.transpose(1, 2, 0) - 8.0) * [0.5, 2]
    np.testing.assert_array_equal(result, (real - [1, 2]) / 4)
    assert result.valid_region == gcb.ValidRegion((1, 2, 0), (2, 3, 2))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"mean": [1, 2]}, ValueError, "mean has 2 values, but x has 3 channels"),
        ({"mean": "red"}, TypeError, "mean must be a number"),
        ({"mean": np.nan}, ValueError, "mean must be finite"),
        ({"std": [1, 0, 1]}, ValueError, "std must be finite and not zero"),
        ({"dtype": "uint8"}, TypeError, "float16 or float32"),
        ({"to_layout": "NCHW"}, ValueError, "'HWC', 'CHW'"),
        ({"layout": "RGB"}, ValueError, "layout must be one of"),
    ],
)
def test_refusals(either, options, error, message):
    with pytest.raises(error, match=message):
        gcb.normalize(gcb.zeros((4, 4, 3), "uint8"), **{"mean": 0, "std": 1, **options})
