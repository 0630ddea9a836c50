"""Python and NumPy see a quantised tensor's real values, or are refused."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gcbackend as gcb

STORED = np.uint8([128, 133, 0, 148])
SCALE = gcb.Quantization(0.5, 128)
REAL = np.float32([0, 2.5, -64, 10])

READS = [
    "float(q[1])",
    "int(q[1])",
    "[bool(each) for each in q]",
    "[2.5 in q, 133 in q, q[1] in q, q[1] in REAL]",
    "q * np.float32(0.2)",
    "np.uint8(1) + q",
    "q + np.array(2)",
    "q * STORED",
    "REAL - q",
    "np.ma.array(REAL) + q",
    "np.ma.array(REAL) == q",
    "operator.iadd(REAL.copy(), q)",
    "q == 0",
    "q / 2",
    "abs(q) // 2",
    "gcb.where(q, q, 7)",
    "gcb.clip(REAL * 2, max=q)",
    "REAL <= q",
    "np.mean(q)",
    "np.sum(a=q)",
    "np.abs(q)",
    "np.maximum.reduce(q)",
    "np.where(q, 1, q)",
    "np.clip(REAL * 2, a_min=None, a_max=q)",
    "np.vstack([q, q])",
    "np.concatenate([q, REAL])",
    "np.concatenate([q, STORED])",
    "np.stack([q, q], dtype='float32')",
    "np.take(q, [1], out=np.empty(1, 'float32'))",
]
REFUSED = [
    "operator.index(q[1])",
    "plain[q[2]]",
    "q + plain",
    "plain.astype('float32') * q",
    "q + gcb.quantize(REAL, gcb.Quantization(1), 'int8')",
    "q * [1, 2, 3, 4]",
    "operator.itruediv(q, 2)",
    "operator.iadd(q, REAL)",
    "operator.iadd(plain, q)",
    "operator.iadd(plain[0], q[1])",
    "plain.copy_from(q)",
    "gcb.zeros(4).copy_from(q)",
    "q.copy_from(REAL)",
    "operator.setitem(q, 0, 10.0)",
    "operator.setitem(q, ..., gcb.asarray(REAL))",
    "np.concatenate([q[:2], q[2:]], out=plain)",
    "np.take(q, [0, 1, 2, 3], out=plain)",
    "gcb.asarray([q, q])",
    "gcb.normalize(REAL, q[1], 1)",
    "gcb.correlate(REAL[None], q[None, :3])",
]


def evaluate(call, q, plain=None):
    return eval(call, globals() | {"q": q, "plain": plain, "operator": operator})


@pytest.mark.parametrize("call", READS)
def test_real_values_are_read(gpu, call):
    result = evaluate(call, gcb.asarray(STORED, quantization=SCALE))
    if getattr(result, "quantization", None):
        result = gcb.dequantize(result)
    expected = evaluate(call, REAL)
    assert_array_equal(result, np.rint(expected * 2) / 2 if "0.2" in call else expected)


@pytest.mark.parametrize("call", REFUSED)
def test_a_mixture_is_refused_and_changes_nothing(gpu, call):
    q, plain = gcb.asarray(STORED, quantization=SCALE), gcb.zeros(4, "uint8")
    with pytest.raises(TypeError, match="dequantize"):
        evaluate(call, q, plain)
    assert_array_equal(q.numpy(), STORED)
    assert not plain.numpy().any()


def test_stored_values_go_out_and_in(gpu):
    q = gcb.zeros(4, "uint8", quantization=SCALE)
    q.copy_from(STORED)
    for array in q.numpy(), np.asarray(q), np.from_dlpack(q):
        assert_array_equal(array, STORED, strict=True)
    assert np.shape(q) == (4,)
    with pytest.raises(TypeError):
        np.copyto(q, REAL)
