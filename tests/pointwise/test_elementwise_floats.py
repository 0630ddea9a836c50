"""The float functions against NumPy's float64, within the bounds that the manual's table states."""

import re
from pathlib import Path

import numpy as np
import pytest
from pointwise_samples import assert_same, every_value, random
from scipy.special import erf

import gcbackend as gcb

MANUAL = (Path(__file__).parents[2] / "docs" / "elementwise.md").read_text("utf-8")
BOUNDS = {
    name: (float(relative), float(absolute))
    for names, relative, absolute in re.findall(
        r"^\| (`.*) \| ([\de-]+) \| ([\de-]+) \|$", MANUAL, re.M
    )
    for name in re.findall(r"`(\w+)`", names)
}
EXACT = ["ceil", "floor", "round", "trunc", "abs", "negative", "sign", "copysign", "nextafter"]
EXACT += ["maximum", "minimum", "isnan", "isinf", "isfinite", "signbit"]
LEAST_NORMAL = float(np.finfo("f4").tiny)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def oracle_of(name):
    if name == "erf":
        return erf
    return getattr(np, {"pow": "power"}.get(name) or re.sub("^a(?=sin|cos|tan)", "arc", name))


def with_neighbours(values, dtype):
    bits = np.array(values, dtype).view(f"u{np.dtype(dtype).itemsize}")
    near = np.concatenate([bits - 1, bits, bits + 1]).view(dtype)
    return np.concatenate([near, -near])


def specials(dtype):
    info = np.finfo(dtype)
    ends = [0, info.tiny / 8, info.tiny, info.max / 2, np.inf]
    return with_neighbours([*ends, 0.1, 0.5, 1, 2, 2.5, 3, 15, 16, 2**23, 2**24], dtype)


def hard_values():
    # The second and third are the floats that lie nearest to a multiple of pi / 2.
    quarters = [*np.arange(1, 200) * np.pi / 4, 16367173 * 2.0**72, 10741887 * 2.0**11, 1e30]
    edges = [0.3466, 0.4142, 0.2929, 87.3, 88.72, 89.41, 103.9, 1e8, *10.0 ** np.arange(11)]
    rng = np.random.default_rng(0)
    ordinary = rng.uniform(-1, 1, (4, 4000)) * [[1], [3], [12], [100]]
    return np.concatenate(
        [
            specials("f4"),
            with_neighbours(quarters + edges, "f4"),
            ordinary.ravel(),
            random(20000, "u4").view("f4"),
        ],
        dtype="f4",
    )


def hard_pairs():
    """All pairs of special values, and pairs of any size, of like size, and with a finite power."""
    special, x, rng = specials("f4"), hard_values(), np.random.default_rng(1)
    exponents = rng.uniform(-128, 128, x.size) / np.log2(abs(x))
    others = [rng.permutation(x), x * rng.uniform(-3, 3, x.size), exponents, np.rint(exponents)]
    firsts, seconds = (
        [np.repeat(special, special.size), *[x] * 4],
        [np.tile(special, special.size), *others],
    )
    return np.concatenate(firsts), np.concatenate(seconds, dtype="f4")


def operands_of(name):
    return hard_pairs() if getattr(oracle_of(name), "nin", 1) == 2 else (hard_values(),)


def assert_within(result, exact, relative, absolute):
    """Also of the right sign, and exactly zero, infinite or NaN wherever the oracle is."""
    error = relative * np.where(np.isfinite(exact), abs(exact), 0) + absolute * (exact != 0)
    low, high = ((exact + sign * error).astype(result.dtype) for sign in (-1, 1))
    is_right = (low <= result) & (result <= high) | (result == 0) & (abs(exact) < LEAST_NORMAL)
    is_right &= (np.signbit(result) == np.signbit(exact)) | (abs(exact) < absolute)
    wrong = np.flatnonzero(~np.where(np.isnan(exact), np.isnan(result), is_right))
    assert not wrong.size, (wrong, result[wrong], exact[wrong])


@pytest.mark.parametrize("name", BOUNDS)
def test_float32_is_within_its_bound(either, name):
    operands = operands_of(name)
    exact = oracle_of(name)(*(x.astype(float) for x in operands))
    result = getattr(gcb, name)(*operands).numpy()
    assert result.dtype == np.float32
    relative, absolute = BOUNDS[name]
    assert_within(result, exact, relative, absolute)
    if name in ("divide", "reciprocal", "remainder", "sqrt", "square", "floor_divide"):
        is_exact = (abs(exact) > LEAST_NORMAL) & (abs(exact) < 2**22 if "floor" in name else True)
        np.testing.assert_array_equal(result[is_exact], exact[is_exact].astype("f4"))
    if name == "pow":
        is_modest = (abs(exact) >= 1e-3) & (abs(exact) <= 1e3)
        assert_within(result[is_modest], exact[is_modest], 4e-6, 0)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [*((name, "f4") for name in EXACT), *((name, "f2") for name in ("sign", "nextafter"))],
)
def test_the_other_functions_are_exact(either, name, dtype):
    operands = [x.astype(dtype) for x in operands_of(name)]
    expected = oracle_of(name)(*operands)
    if name in ("maximum", "minimum", "nextafter"):
        # NumPy's choice between two zeros varies.
        np.testing.assert_array_equal(getattr(gcb, name)(*operands), expected, strict=True)
    else:
        assert_same(getattr(gcb, name)(*operands), expected)


def test_float16_adds_only_its_own_rounding(either):
    x = every_value("float16")
    result = gcb.log(x).numpy()
    assert result.dtype == np.float16
    assert_within(result, np.log(x.astype(float)), *BOUNDS["log"])


def test_results_that_a_float_holds_come_out_exactly(either):
    # As long as the other tests' operands, whose shaders then serve.
    whole = np.tile(np.arange(1, 11, dtype="f4"), 4000)
    assert_same(gcb.log10(10**whole), whole)
    assert_same(gcb.log2(2**-whole), -whole)
    assert_same(gcb.pow(whole, 0 * whole + 7), (whole.astype(int) ** 7).astype("f4"))
    assert_same(gcb.pow(0 * whole + 2, -whole), 0.5**whole)
    assert_same(gcb.hypot(3 * whole, 4 * whole), 5 * whole)
    for name in "exp", "cos", "cosh":
        assert_same(getattr(gcb, name)(0 * whole), np.ones_like(whole))
