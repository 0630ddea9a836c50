"""The table of elementwise functions. In GLSL, each is named `pointwise_<name>`."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gcbackend.core.numbers import Array

_DIVISION = "elementwise/division"
_EXPONENTIALS = "elementwise/exponentials"
_ROOTS = "elementwise/roots"
_TRIGONOMETRY = "elementwise/trigonometry"
_WHOLE = "elementwise/whole"


class Formula(NamedTuple):
    """Where it takes floats but no integers, those and bool are converted to float32."""

    numpy: Callable[..., Array]
    # The kinds of dtype, as NumPy's letters, whose bits it takes: see elementwise/bits.glsl.
    kinds: str = ""
    # The file under shaders/ops/ that has it for GLSL floats, if one does.
    file: str = ""
    # Roughly its instructions: for floats, and for bits.
    cost: int = 1
    bits_cost: int = 3
    is_predicate: bool = False


def _power(x: Array, y: Array) -> Array:
    if x.dtype.kind == "f":
        # For a lone 0.5, `np.power` takes the square root, whose special cases differ.
        return np.asarray(np.float_power(x, y), x.dtype)
    # The whole part of the power. NumPy refuses a negative exponent, which no shader can.
    return np.where((y < 0) & (np.abs(x) != 1), 0, np.power(x, np.where(y < 0, y & 1, y)))


def _erf(x: Array) -> Array:
    return np.fromiter(map(math.erf, x.flat), float, x.size).reshape(x.shape)


def _in_float64(function: Callable[..., Array]) -> Callable[..., Array]:
    """NumPy's float32 versions differ from one processor to the next."""
    return lambda *operands: function(*(x.astype(np.float64) for x in operands))


# These can saturate, and keep a quantization. Their file has them for integers too.
ARITHMETIC = {
    "add": Formula(np.add, "iu", "arithmetic"),
    "subtract": Formula(np.subtract, "iu", "arithmetic"),
    "multiply": Formula(np.multiply, "iu", "arithmetic"),
    "absdiff": Formula(lambda x, y: np.abs(x - y), "iu", "arithmetic"),
}
# An integer is whole already.
ROUNDINGS = {
    name: Formula(getattr(np, name), "iu", _WHOLE, 8)
    for name in ("ceil", "floor", "round", "trunc")
}
FORMULAS = {
    **ARITHMETIC,
    **ROUNDINGS,
    "divide": Formula(np.divide, "", _DIVISION, 40),
    "reciprocal": Formula(np.reciprocal, "", _DIVISION, 40),
    "floor_divide": Formula(np.floor_divide, "iu", _DIVISION, 130, 30),
    "remainder": Formula(np.remainder, "iu", _DIVISION, 110, 30),
    "pow": Formula(_power, "iu", _EXPONENTIALS, 90, 100),
    "square": Formula(np.square, "iu", _ROOTS),
    "sqrt": Formula(np.sqrt, "", _ROOTS, 30),
    "erf": Formula(_in_float64(_erf), "", _EXPONENTIALS, 25),
    **{
        name: Formula(_in_float64(function), "", file, cost)
        for name, function, file, cost in [
            ("hypot", np.hypot, _ROOTS, 60),
            ("exp", np.exp, _EXPONENTIALS, 25),
            ("expm1", np.expm1, _EXPONENTIALS, 30),
            ("log", np.log, _EXPONENTIALS, 35),
            ("log1p", np.log1p, _EXPONENTIALS, 40),
            ("log2", np.log2, _EXPONENTIALS, 35),
            ("log10", np.log10, _EXPONENTIALS, 35),
            ("logaddexp", np.logaddexp, _EXPONENTIALS, 65),
            ("sinh", np.sinh, _EXPONENTIALS, 35),
            ("cosh", np.cosh, _EXPONENTIALS, 35),
            ("asinh", np.arcsinh, _EXPONENTIALS, 50),
            ("acosh", np.arccosh, _EXPONENTIALS, 50),
            ("atanh", np.arctanh, _EXPONENTIALS, 50),
            ("sin", np.sin, _TRIGONOMETRY, 65),
            ("cos", np.cos, _TRIGONOMETRY, 65),
            ("tan", np.tan, _TRIGONOMETRY, 70),
            ("asin", np.arcsin, _TRIGONOMETRY, 30),
            ("acos", np.arccos, _TRIGONOMETRY, 30),
            ("atan", np.arctan, _TRIGONOMETRY, 25),
            ("atan2", np.arctan2, _TRIGONOMETRY, 50),
        ]
    },
    "positive": Formula(np.positive, "iuf"),
    "negative": Formula(np.negative, "iuf"),
    "abs": Formula(np.abs, "iuf"),
    "sign": Formula(np.sign, "iuf", bits_cost=6),
    "copysign": Formula(np.copysign, "f"),
    "nextafter": Formula(np.nextafter, "f", bits_cost=20),
    "maximum": Formula(np.maximum, "biuf", bits_cost=8),
    "minimum": Formula(np.minimum, "biuf", bits_cost=8),
    "clip": Formula(
        lambda x, low, high: np.minimum(np.maximum(x, low), high), "biuf", bits_cost=12
    ),
    "where": Formula(np.where, "biuf"),
    "signbit": Formula(np.signbit, "f", is_predicate=True),
    "isnan": Formula(np.isnan, "f", is_predicate=True),
    "isinf": Formula(np.isinf, "f", is_predicate=True),
    "isfinite": Formula(np.isfinite, "f", is_predicate=True),
    "bitwise_and": Formula(np.bitwise_and, "biu"),
    "bitwise_or": Formula(np.bitwise_or, "biu"),
    "bitwise_xor": Formula(np.bitwise_xor, "biu"),
    "bitwise_invert": Formula(np.invert, "biu"),
    "bitwise_left_shift": Formula(np.left_shift, "iu"),
    "bitwise_right_shift": Formula(np.right_shift, "iu"),
}
