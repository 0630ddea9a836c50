"""`lookup` against NumPy and OpenCV."""

import cv2
import numpy as np
import pytest
from pointwise_samples import assert_same, every_value, random
from skimage import data

import gcbackend as gcb


def test_a_photograph_equals_opencv(device):
    image, table = data.astronaut(), random(256, "uint8")
    assert_same(gcb.lookup(image, table), cv2.LUT(image, table))


@pytest.mark.parametrize(
    ("dtype", "entries"),
    [("int8", "float32"), ("uint8", "int64"), ("uint16", "uint8"), ("int16", "float16")],
)
def test_a_table_starts_at_the_lowest_value(either, dtype, entries):
    x, table = every_value(dtype)[1:], random(len(every_value(dtype)), entries)
    assert_same(gcb.lookup(x, gcb.asarray(table)), table[x.astype(int) - np.iinfo(dtype).min])


def test_a_table_larger_than_a_binding(cramped):
    x, table = random(2503, "uint16"), random(65536, "uint8")
    assert_same(gcb.lookup(x, table), table[x])


def test_a_lookup_has_the_tables_quantization(either):
    table = gcb.zeros(256, "int8", quantization=gcb.Quantization(0.5, 2))
    assert gcb.lookup(np.uint8([1]), table).quantization == table.quantization
    out = gcb.empty(1, "int8", quantization=gcb.Quantization(3))
    with pytest.raises(ValueError, match="out has Quantization"):
        gcb.lookup(np.uint8([1]), table, out=out)


@pytest.mark.parametrize("key", [np.s_[3:259], np.s_[511::-2]])
def test_a_table_may_be_a_view(either, key):
    x, tables = random(300, "uint8"), random(600, "int16")
    assert_same(gcb.lookup(x, gcb.asarray(tables)[key]), tables[key][x])


def test_refusals(either):
    with pytest.raises(ValueError, match=r"\(255,\).*uint8 needs \(256,\)"):
        gcb.lookup(np.uint8([1]), range(255))
    with pytest.raises(TypeError, match=r"float32.*uint8, int8, uint16 or int16"):
        gcb.lookup([1.0], range(256))
