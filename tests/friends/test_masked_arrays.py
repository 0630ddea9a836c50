"""A tensor has no mask, so every way in refuses masked elements."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gcbackend as gcb

GRID = np.arange(9, dtype=np.float32).reshape(3, 3)
MASKED = np.ma.masked_equal(GRID, 1)
NUMBERS = np.ma.masked_equal([1, 0, 2], 0)


class Variable:
    """An array-like that reads as a masked array, as netCDF's do."""

    def __array__(self, dtype=None, copy=None):
        return MASKED


class Gain(gcb.SimpleKernel):
    params = {"gain": (1.0, 1.0, 1.0)}  # noqa: RUF012
    body = "return gain.y * at(0,0);"


CALLS = [
    "gcb.asarray(MASKED)",
    "gcb.asarray([GRID, MASKED], 'float32')",
    "gcb.asarray([[1.0, np.ma.masked]])",
    "gcb.asarray(Variable())",
    "gcb.asarray(np.ma.array(np.zeros(2, 'u1,u1'), mask=[(0, 0), (0, 1)]))",
    "gcb.box(MASKED)",
    "gcb.add(x, MASKED)",
    "gcb.add(x, np.ma.masked)",
    "x * [MASKED]",
    "x < [MASKED]",
    "operator.iadd(x, MASKED)",
    "operator.setitem(x, ..., MASKED)",
    "operator.setitem(x, 0, np.ma.masked)",
    "operator.setitem(x, 0, [1, np.ma.masked, 2])",
    "x.copy_from(MASKED)",
    "gcb.concat([x, MASKED])",
    "gcb.stack(MASKED)",
    "gcb.gather(x, NUMBERS)",
    "gcb.split(x, NUMBERS)",
    "gcb.pad(x, NUMBERS[:2])",
    "gcb.pad(x, 1, constant=np.ma.masked)",
    "gcb.permute(x, NUMBERS[:2])",
    "gcb.threshold(x, np.ma.masked)",
    "gcb.normalize(x[..., None], MASKED[0, 1:2], 1)",
    "gcb.lookup(np.uint8([1]), np.ma.masked_equal(range(256), 1))",
    "gcb.kernels.Lookup(np.ma.masked_equal(range(256), 1))",
    "gcb.correlate(x, MASKED)",
    "gcb.correlate(x, (NUMBERS, NUMBERS))",
    "gcb.dilate(x, footprint=MASKED)",
    "gcb.warp_affine(x, MASKED[:2], (3, 3))",
    "gcb.Quantization(NUMBERS + 1, axis=0)",
    "gcb.Quantization(1, NUMBERS, axis=0)",
    "Gain(gain=MASKED[0])",
    "gcb.jit(gcb.relu)(MASKED)",
    "gcb.jit(gcb.stack)([x, MASKED])",
]


@pytest.mark.parametrize("call", CALLS)
def test_masked_elements_are_refused(gpu, call):
    x = gcb.asarray(GRID)
    with pytest.raises(TypeError, match="filled"):
        eval(call, globals() | {"x": x, "operator": operator})
    assert_array_equal(x, GRID)


def test_a_mask_that_hides_nothing_is_no_loss(gpu):
    assert_array_equal(gcb.asarray(np.ma.masked_equal(GRID, -9999)), GRID, strict=True)


def test_a_list_that_holds_itself_is_refused(gpu):
    endless = []
    endless += endless, endless
    with pytest.raises(ValueError, match="nested"):
        gcb.asarray(endless)
