import numpy as np
import pytest
from scipy import special
from support.sampling import largest_error, noise

import gcbackend as gcb

# The documented relative and absolute bounds.
TOLERANCES = {"float32": (1e-5, 1e-37), "float16": (1e-3, 6e-8)}


def check(values, axis=-1):
    with np.errstate(invalid="ignore"):
        expected = special.softmax(values.astype(np.float64), axis)
    result = gcb.softmax(values, axis).numpy()
    assert result.dtype == values.dtype
    np.testing.assert_allclose(result, expected, *TOLERANCES[values.dtype.name])


@pytest.mark.parametrize("dtype", ["float32", "float16"])
class TestFloats:
    @pytest.mark.parametrize("length", [1, 3, 128, 1001])
    def test_rows(self, device, dtype, length):
        check(10 * noise((37, length), dtype))

    @pytest.mark.parametrize("shape", [(3, 21, 40), (2, 300, 7)])
    def test_other_axes(self, device, dtype, shape):
        check(10 * noise(shape, dtype), 1)

    @pytest.mark.parametrize("shape", [(3, 5001, 1), (200, 50, 1), (2, 300, 12), (2, 3, 2501)])
    def test_past_one_binding(self, cramped, dtype, shape):
        check(10 * noise(shape, dtype), 1)


@pytest.mark.parametrize("shape", [(70_000,), (70_000, 2)])
def test_long_axes(device, shape):
    check(np.zeros(shape, np.float32), 0)
    check(np.cumsum(noise(shape, "float32"), 0) / 20, 0)


def test_extreme_values(device):
    lowest = np.finfo(np.float32).min
    rows = [
        [1000, 1001, -1000],
        [-np.inf, -5000, -5001],
        [lowest] * 3,
        [-np.inf] * 3,
        [np.nan, 0, 1],
    ]
    check(np.array(rows, np.float32))


def test_masked_elements_are_exactly_zero(cramped):
    values = np.full(5000, -np.inf, np.float32)
    values[3000] = -1e4
    np.testing.assert_array_equal(gcb.softmax(values), values > -np.inf)


@pytest.mark.parametrize("dtype, axis", [("uint8", 1), ("int8", 0)])
def test_quantised(device, dtype, axis):
    stored, lowest = noise((9, 13), dtype), np.iinfo(dtype).min
    x = gcb.asarray(stored, quantization=gcb.Quantization(0.02, 3))
    shares = special.softmax(0.02 * stored.astype(float), axis)
    assert largest_error(gcb.softmax(x, axis), shares * 256 + lowest) <= 0.501
    out = gcb.empty(x.shape, dtype, quantization=gcb.Quantization(0.02, 3))
    assert largest_error(gcb.softmax(x, axis, out=out), shares / 0.02 + 3) <= 0.501


def test_an_empty_axis(device):
    assert gcb.softmax(np.zeros((3, 0), np.float32)).numpy().shape == (3, 0)


def test_bad_arguments():
    with gcb.device("reference"):
        with pytest.raises(TypeError, match="cast"):
            gcb.softmax([1, 2])
        with pytest.raises(ValueError, match="axis 1 is out of range"):
            gcb.softmax([1.0, 2.0], 1)
        with pytest.raises(ValueError, match="dequantize"):
            gcb.softmax(gcb.asarray(noise(2), quantization=gcb.Quantization([1, 2], axis=0)))
