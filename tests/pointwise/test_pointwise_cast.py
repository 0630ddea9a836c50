"""Casts against NumPy and Python's integers, bit for bit."""

import math
from fractions import Fraction

import numpy as np
import pytest
from ml_dtypes import bfloat16
from pointwise_samples import INTEGERS, assert_same, edge_integers, every_value, fitted, random

import gcbackend as gcb

WHOLE = [*INTEGERS, "uint64", "int64"]
REAL = ["float16", bfloat16, "float32", "float64"]
DTYPES = [np.dtype(each) for each in ("bool", *WHOLE, *REAL)]


def hard_floats(dtype):
    """Ties of every narrower dtype and their neighbours, at every scale, and the special values."""
    ties = [
        1,
        1.5,
        1.25,
        2 - 2**-11,
        2 - 2**-24,
        *(1 + k * 2.0**-n for n in (8, 11, 24) for k in (1, 3)),
    ]
    powers = [*range(-27, 66), *range(-152, -124), 84, 127, 128, -1074, -1022, 1023]
    special = [0, np.inf, np.nan, 126.5, 127.5, 254.5, 255.5, 32767.5, 65535.5, 2**31 - 0.5]
    with np.errstate(all="ignore"):
        values = np.append(np.ldexp(np.array(ties)[:, None], powers), special).astype(dtype)
    bits = values.view(f"u{dtype.itemsize}")
    values = np.concatenate([bits, bits + 1, bits - 1]).view(dtype)
    return np.concatenate([values, -values])


def samples(dtype):
    if dtype.kind == "b":
        return random(37, "uint8") > 127
    if dtype.kind not in "iu":
        return hard_floats(dtype)
    ties = [(2**24 + k) * 2**n + step for k in (1, 3) for n in (0, 7, 38) for step in (-1, 0, 1)]
    ties += [2**30 + 2**22 + 1, 2**54 + 2, 2**54 + 6, 2**63 + 2**10, 2**63 + 2**10 + 1]
    return np.concatenate([edge_integers(dtype), fitted(ties, dtype), random(99, dtype)])


def nearest_bfloat16(number):
    """In exact arithmetic, since some releases of ml_dtypes round twice."""
    if not 0 < abs(number) < 2**128:
        return float(number)
    step = Fraction(2) ** max(math.frexp(number)[1] - 8, -133)
    return math.copysign(round(Fraction(number) / step) * step, number)


def expected(x, dtype, saturate=True):
    with np.errstate(all="ignore"):
        if dtype == bfloat16 and x.itemsize >= 4:
            return np.array([nearest_bfloat16(number) for number in x.tolist()]).astype(dtype)
        if dtype.kind not in "iu":
            return x.astype(dtype)
        numbers = (x if x.dtype.kind in "iub" else x.astype(float)).tolist()
    whole = [0 if math.isnan(v) else round(max(-(2**200), min(v, 2**200))) for v in numbers]
    return fitted(whole, dtype, saturate)


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_pairs_of_dtypes(either, source):
    # Each pair is a shader to compile, so a GPU takes a share that still has each dtype both ways.
    x, step = samples(source), 1 if either.kind == "reference" else 3
    for target in DTYPES[(DTYPES.index(source) + 1) % step :: step]:
        assert_same(gcb.cast(x, target), expected(x, target))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("int8", "uint32"),
        ("int16", "uint8"),
        ("uint32", "int16"),
        ("int32", "uint64"),
        ("uint64", "int64"),
        ("int64", "int8"),
        ("float16", "uint8"),
        ("float32", "int32"),
        ("float32", "uint64"),
        ("float64", "int16"),
        ("int32", "bool"),
    ],
)
def test_wrapping(either, source, target):
    x = samples(np.dtype(source))
    assert_same(gcb.cast(x, target, saturate=False), expected(x, np.dtype(target), saturate=False))


def test_every_float16_and_every_tie_between_two(either):
    halves = every_value("float16")
    assert_same(gcb.cast(halves, "float32"), halves.astype(np.float32))
    ordered = np.unique(halves[np.isfinite(halves)]).astype(np.float32)
    ties = (ordered[1:] + ordered[:-1]) / 2
    x = np.concatenate([ordered, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties)])
    x = np.append(x, np.float32([65519.99, 65520, -1e9, np.inf, np.nan]))
    rounded = expected(x, np.dtype("float16"))
    assert_same(gcb.cast(x, "float16"), rounded)
    # Arithmetic may store with the device's own conversion.
    assert_same(gcb.normalize(x, 0, 1, dtype="float16"), rounded)


def test_rounding_to_float16(either):
    bits = gcb.cast([1.0007324, 65520, 1e-5], "float16").numpy().view(np.uint16)
    assert bits.tolist() == [0x3C01, 0x7C00, 0x00A8]


def test_a_cast_takes_the_stored_values_and_keeps_the_layout(either):
    stored = random((2, 5), "uint8")
    x = gcb.asarray(stored, quantization=gcb.Quantization(0.5, 3), layout="HW")
    result = gcb.cast(x, ">f4")
    assert_same(result, stored.astype(np.float32))
    assert (result.layout, result.quantization) == ("HW", None)


def test_other_dtypes_are_refused(either):
    with pytest.raises(TypeError, match=r"x has dtype complex64.*uint8.*bfloat16"):
        gcb.cast(np.zeros(2, np.complex64), "float32")
    with pytest.raises(TypeError, match="the result has dtype complex64"):
        gcb.cast([1.0], np.complex64)
