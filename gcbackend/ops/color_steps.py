"""The arithmetic of colour conversions, as calls of shaders/ops/color.glsl and in NumPy."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.numbers import Array
from gcbackend.ops.color_formats import Format

# The shares of red and blue in luma.
MATRICES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}

_WEIGHT_BITS = 20
_Weights = tuple[int, ...]
# An int32 array, or a number, for each component of some pixels.
Components = Sequence[Any]


class Step(NamedTuple):
    """A function of a pixel. In the GLSL, `{0}` is an ivec4 of its components, as is the result."""

    code: str
    compute: Callable[..., Components]
    # Roughly its instructions, for each channel of the result.
    cost: int = 0

    def of(self, *arguments: "Step") -> "Step":
        """This function of the results of others."""
        return Step(
            self.code.format(*(each.code for each in arguments)),
            lambda *pixels: self.compute(*(each.compute(*pixels) for each in arguments)),
            self.cost + sum(each.cost for each in arguments),
        )


class Encoding(NamedTuple):
    """The luma of black, and the weights of red, green and blue in Y, U and V."""

    black: int
    y: _Weights
    u: _Weights
    v: _Weights


class Decoding(NamedTuple):
    """The arguments of the shader's `rgba_of_yuv`."""

    least: int
    black: int
    gain: int
    weights: _Weights


class Matrix(NamedTuple):
    """All the weights that follow from one standard."""

    gray: _Weights
    # For YCrCb: the weights of luma, and the gains of red and of blue less that.
    luma: _Weights
    gains: _Weights
    from_ycrcb: Decoding
    from_yuv: Decoding
    to_yuv: Encoding
    to_yuyv: Encoding


def _fixed(values: Iterable[float], bits: int = 0) -> _Weights:
    """As weights, from values that already have so many bits after the point."""
    return tuple(round(value * 2 ** (_WEIGHT_BITS - bits)) for value in values)


def _exact(name: str, full_range: bool) -> Matrix:
    red, blue = MATRICES[name]
    green, cr, cb = 1 - red - blue, 2 - 2 * red, 2 - 2 * blue
    luma = np.array([red, green, blue])
    back = np.array([cr, -cb * blue / green, -cr * red / green, cb])
    black, y, c = (0, 1.0, 1.0) if full_range else (16, 219 / 255, 224 / 255)
    u, v = c * ([0, 0, 1] - luma) / cb, c * ([1, 0, 0] - luma) / cr
    return Matrix(
        gray=_fixed(luma),
        luma=_fixed(luma),
        gains=_fixed([1 / cr, 1 / cb]),
        from_ycrcb=Decoding(0, 0, 1 << _WEIGHT_BITS, _fixed(back)),
        from_yuv=Decoding(0, black, _fixed([1 / y])[0], _fixed(back / c)),
        to_yuv=Encoding(black, _fixed(y * luma), _fixed(u), _fixed(v)),
        to_yuyv=Encoding(black, _fixed(y * luma), _fixed(u / 2), _fixed(v / 2)),
    )


# OpenCV rounds BT.601 differently in each of its conversions.
_OPENCV = Matrix(
    gray=_fixed([9798, 19235, 3735], 15),
    luma=_fixed([4899, 9617, 1868], 14),
    gains=_fixed([11682, 9241], 14),
    from_ycrcb=Decoding(0, 0, 1 << _WEIGHT_BITS, _fixed([22987, -5636, -11698, 29049], 14)),
    from_yuv=Decoding(16, 16, 1220542, (1673527, -409993, -852492, 2116026)),
    to_yuv=Encoding(
        16, (269484, 528482, 102760), (-155188, -305135, 460324), (460324, -385875, -74448)
    ),
    to_yuyv=Encoding(
        16,
        _fixed([4211, 8258, 1606], 14),
        _fixed([-1212, -2384, 3596], 14),
        _fixed([3596, -3015, -582], 14),
    ),
)


def matrix_of(name: str, full_range: bool) -> Matrix:
    """`full_range` bears only on the YUV formats."""
    exact = _exact(name, full_range)
    if name != "bt601":
        return exact
    if not full_range:
        return _OPENCV
    return _OPENCV._replace(from_yuv=_OPENCV.from_ycrcb, to_yuv=exact.to_yuv, to_yuyv=exact.to_yuyv)


def argument(number: int) -> Step:
    return Step(f"{{{number}}}", lambda *pixels: pixels[number])


def picked(*order: int) -> Step:
    """Some components, in another order."""
    letters = "".join("xyzw"[n] for n in order).ljust(4, "w")
    return Step(f"{{0}}.{letters}", lambda pixel: [pixel[n] for n in order])


def _gray_of(weights: _Weights) -> Step:
    code = f"ivec4(weighed({_glsl(weights)}, {{0}}))"
    return Step(code, lambda rgba: [_weighed(weights, rgba)], cost=4)


def _rgba_of_yuv(decoding: Decoding) -> Step:
    def compute(yuv: Components) -> Components:
        least, black, gain, weights = decoding
        y, u, v = gain * (np.maximum(yuv[0], least) - black), yuv[1] - 128, yuv[2] - 128
        chroma = weights[0] * v, weights[1] * u + weights[2] * v, weights[3] * u
        return [*(_rounded(y + each).clip(0, 255) for each in chroma), 255]

    return Step(f"rgba_of_yuv({_glsl(*decoding)}, {{0}}.xyz)", compute, cost=7)


def yuv_of(encoding: Encoding) -> Step:
    return Step(f"yuv_of({_glsl(*encoding)}, {{0}})", partial(_yuv, encoding))


def yuyv_of(encoding: Encoding) -> Step:
    """Of two pixels."""

    def compute(left: Components, right: Components) -> Components:
        _, u, v = _yuv(encoding, list(map(np.add, left, right)))
        return _yuv(encoding, left)[0], u, _yuv(encoding, right)[0], v

    return Step(f"yuyv_of({_glsl(*encoding)}, {{0}}, {{1}})", compute)


def _ycrcb_of(matrix: Matrix) -> Step:
    def compute(rgba: Components) -> Components:
        y = _weighed(matrix.luma, rgba)
        chroma = (gain * (rgba[n] - y) for gain, n in zip(matrix.gains, (0, 2), strict=True))
        return y, *((_rounded(each) + 128).clip(0, 255) for each in chroma)

    return Step(f"ycrcb_of({_glsl(matrix.luma, matrix.gains)}, {{0}})", compute, cost=5)


def _glsl(*arguments: int | _Weights) -> str:
    return ", ".join(f"ivec{len(x)}{x}" if isinstance(x, tuple) else str(x) for x in arguments)


def _rounded(total: Any) -> Any:
    return (total + (1 << _WEIGHT_BITS - 1)) >> _WEIGHT_BITS


def _weighed(weights: _Weights, rgba: Components) -> Any:
    return _rounded(sum(weight * each for weight, each in zip(weights, rgba[:3], strict=True)))


def _yuv(encoding: Encoding, rgba: Components) -> Components:
    black, y, u, v = encoding
    return _weighed(y, rgba) + black, *(np.minimum(_weighed(w, rgba) + 128, 255) for w in (u, v))


def _scaled_ratio(n: Any, scale: int, d: Any) -> Any:
    return (n * (((scale << 13) + d) // np.maximum(2 * d, 1)) + 2048) >> 12


def _hsv(rgba: Components) -> Components:
    r, g, b, *_ = rgba
    value = np.maximum(r, np.maximum(g, b))
    spread = value - np.minimum(r, np.minimum(g, b))
    angle = np.select([value == r, value == g], [g - b, b - r + 2 * spread], r - g + 4 * spread)
    return _scaled_ratio(angle, 30, spread) % 180, _scaled_ratio(spread, 255, value), value


def _rgba_of_hsv(hsv: Components) -> Components:
    (hue, saturation, value), whole = hsv, 255 * 30
    angles = ((hue + start) % 180 for start in (150, 90, 30))
    fading = (np.minimum(angle, 120 - angle).clip(0, 30) for angle in angles)
    return *((value * (whole - saturation * x) + whole // 2) // whole for x in fading), 255


def bayer_sums(mosaic: Array, red_column: int, red_row: int) -> Components:
    """As in color.comp."""
    rows, columns = np.arange(len(mosaic))[:, None], np.arange(mosaic.shape[1])
    in_row, in_column = rows % 2 == red_row, columns % 2 == red_column
    red, blue = mosaic * (in_row & in_column), mosaic * ~(in_row | in_column)
    green = mosaic - red - blue

    def spread(cells: Array) -> Array:
        down = cells[:-2] + 2 * cells[1:-1] + cells[2:]
        return np.asarray(down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:])

    beside = green[:-2, 1:-1] + green[2:, 1:-1] + green[1:-1, :-2] + green[1:-1, 2:]
    sums = spread(red), 4 * green[1:-1, 1:-1] + beside, spread(blue)
    return [np.pad(each, 1, "edge") for each in sums]


_OPAQUE = Step("opaque({0}.rgb)", lambda rgb: [*rgb[:3], 255])
_SWAPPED = picked(2, 1, 0, 3)


def to_rgba(source: Format, matrix: Matrix) -> Step:
    """From a source's pixel, or from a mosaic's sums."""
    if source.red:
        return _OPAQUE.of(Step("(({0} + 2) >> 2)", lambda sums: [(x + 2) >> 2 for x in sums]))
    if source.is_yuv:
        return _rgba_of_yuv(matrix.from_yuv)
    return {
        "rgb": _OPAQUE,
        "bgr": _OPAQUE.of(picked(2, 1, 0)),
        "rgba": argument(0),
        "bgra": _SWAPPED,
        "gray": _OPAQUE.of(picked(0, 0, 0)),
        "hsv": Step("rgba_of_hsv({0})", _rgba_of_hsv, cost=14),
        "ycrcb": _rgba_of_yuv(matrix.from_ycrcb).of(picked(0, 2, 1)),
    }[source.name]


def conversion(source: Format, target: Format, matrix: Matrix) -> Step:
    """To a target that has whole pixels."""
    if source == target or (source.is_yuv and target.name == "gray"):
        return argument(0)
    if source.red and target.name == "gray":
        return _gray_of(tuple(weight // 4 for weight in matrix.luma))
    return {
        **dict.fromkeys(("rgb", "rgba"), argument(0)),
        **dict.fromkeys(("bgr", "bgra"), _SWAPPED),
        "gray": _gray_of(matrix.gray),
        "hsv": Step("hsv_of({0})", _hsv, cost=20),
        "ycrcb": _ycrcb_of(matrix),
    }[target.name].of(to_rgba(source, matrix))
