"""Activations against SciPy, within the bounds that the manual's table states."""

import re
from pathlib import Path

import numpy as np
import pytest
from pointwise_samples import assert_same, every_value, random
from scipy import special

import gcbackend as gcb

ORACLES = {
    "abs": np.abs,
    "bounded_relu": lambda x, a=6: np.clip(x, 0, a),
    "elu": lambda x, a=1: np.where(x > 0, x, a * special.expm1(x)),
    "gelu": lambda x: x * special.ndtr(x),
    "hard_swish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "identity": lambda x: x,
    "leaky_relu": lambda x, a=0.01: np.where(x > 0, x, a * x),
    "linear": lambda x, a=1, b=0: a * x + b,
    "logistic": special.expit,
    "lu_bounded_relu": lambda x, a=6, b=0: np.clip(x, b, a),
    "relu": lambda x: np.clip(x, 0, None),
    "soft_relu": special.softplus,
    "sqrt": np.sqrt,
    "square": np.square,
    "swish": lambda x, a=1: x * special.expit(a * x),
    "tanh": lambda x, a=1, b=1: a * np.tanh(b * x),
}
MANUAL = (Path(__file__).parents[2] / "docs" / "pointwise.md").read_text("utf-8")
BOUNDS = {
    name: (float(relative), float(absolute))
    for name, relative, absolute in re.findall(
        r"^\| `(\w+)` \|.*\| ([\de-]+) \| ([\de-]+) \|$", MANUAL, re.MULTILINE
    )
}
MAGNITUDES = np.concatenate([np.geomspace(1e-18, 1e18, 20001), np.linspace(0, 20, 80001)])
SWEEP = np.concatenate([MAGNITUDES, -MAGNITUDES]).astype(np.float32)


def exact(name, x, **constants):
    with np.errstate(all="ignore"):
        return ORACLES[name](x.astype(np.float64), **constants)


def test_the_manual_and_the_error_list_every_activation():
    with pytest.raises(ValueError, match="name must be one of") as error:
        gcb.activation(gcb.zeros(1, device="reference"), "RELU")
    assert set(re.findall(r"'([a-z_]+)'", str(error.value))) == set(ORACLES) == set(BOUNDS)


@pytest.mark.parametrize("name", ORACLES)
def test_float32_is_within_its_bound(either, name):
    x = np.append(SWEEP, np.float32("nan"))
    np.testing.assert_allclose(gcb.activation(x, name).numpy(), exact(name, x), *BOUNDS[name])


@pytest.mark.parametrize("name", ["relu", "gelu", "tanh", "soft_relu", "sqrt"])
def test_float16_adds_only_its_own_rounding(gpu, name):
    x = every_value("float16")
    x = x[np.isfinite(x)]
    relative, absolute = BOUNDS[name]
    result = gcb.activation(x, name).numpy()
    assert result.dtype == np.float16
    np.testing.assert_allclose(result, exact(name, x), relative + 2**-11, absolute + 2**-25)


@pytest.mark.parametrize(
    ("name", "constants"),
    [
        ("tanh", {"a": 1.75, "b": -0.625}),
        ("bounded_relu", {"a": 2}),
        ("lu_bounded_relu", {"a": 1.5, "b": -2}),
        ("leaky_relu", {"a": np.float32(3)}),
        ("elu", {"a": 0.5}),
        ("swish", {"a": -1.5}),
        ("linear", {"a": 0.25, "b": -3}),
    ],
)
def test_constants(either, name, constants):
    result = gcb.activation(SWEEP, name, **constants).numpy()
    np.testing.assert_allclose(result, exact(name, SWEEP, **constants), *BOUNDS[name])


@pytest.mark.parametrize(
    ("name", "constants"), [("lu_bounded_relu", {"a": 0, "b": 6}), ("bounded_relu", {"a": -1})]
)
def test_bounds_in_the_wrong_order_are_refused(name, constants):
    with pytest.raises(ValueError, match="upper bound"):
        gcb.activation([1.0], name, **constants)


def test_large_arguments_reach_the_limits_exactly(either):
    np.testing.assert_array_equal(gcb.tanh([-1000.0, 1000, -np.inf, np.inf]), [-1, 1, -1, 1])
    np.testing.assert_array_equal(gcb.sigmoid([-1000.0, 1000, -np.inf, np.inf]), [0, 1, 0, 1])
    np.testing.assert_array_equal(gcb.relu([-np.inf, np.inf]), [0, np.inf])
    np.testing.assert_array_equal(gcb.gelu([-np.inf, np.inf]), [0, np.inf])
    np.testing.assert_allclose(gcb.gelu([-14, 20.625, 100]), [0, 20.625, 100], 0, 1e-40)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_a_quantised_result_has_the_quantization_of_out_or_else_of_x(either, dtype):
    stored, bounds = every_value(dtype), np.iinfo(dtype)
    x = gcb.asarray(stored, quantization=gcb.Quantization(1 / 16, 100))
    real = special.expit((stored.astype(float) - 100) / 16)
    assert gcb.sigmoid(x).quantization == x.quantization
    assert_same(gcb.sigmoid(x), (np.rint(real * 16) + 100).astype(dtype))

    out = gcb.empty(256, dtype, quantization=gcb.Quantization(1 / 256, bounds.min))
    assert gcb.sigmoid(x, out=out) is out
    assert_same(out, (np.rint(real * 256) + bounds.min).clip(max=bounds.max).astype(dtype))


def test_per_axis_quantization(either):
    stored, zero_points = random((5, 3, 7), "int8"), np.array([-20, 0, 90])
    x = gcb.asarray(stored, quantization=gcb.Quantization([0.1, 0.7, 3], zero_points, axis=1))
    assert_same(gcb.relu(x), np.maximum(stored, zero_points[:, None]).astype("int8"))


@pytest.mark.parametrize(
    ("dtype", "advice"), [("uint8", "float32"), ("float64", "float32"), ("int64", "int32")]
)
def test_other_dtypes_are_told_which_cast_to_make(either, dtype, advice):
    with pytest.raises(TypeError, match=rf"{dtype}.*cast\(x, '{advice}'\)"):
        gcb.relu(np.zeros(3, dtype))
