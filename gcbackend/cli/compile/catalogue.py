"""The built-in variants: the shaders that the plans of some typical calls use.

Only calls are listed, so the operators stay the one place that knows the shaders' defines.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import count
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

import gcbackend as gcb
from gcbackend.cli.compile.calls import function_call
from gcbackend.cli.compile.recording import record
from gcbackend.core.limits import MINIMUM, Limits
from gcbackend.core.plan import Shader
from gcbackend.schedules.map.activations import ACTIVATIONS

Shape = tuple[int, ...]

_GREY, _ODD, _COLOUR = (480, 640), (479, 637), (1, 480, 640, 3)
_QUANTIZATION = gcb.Quantization(0.1, 3)
# "quantised" is int8 with a scale.
_WIDTHS = "uint8 float16 float32"
_USUAL = "uint8 float32"
_ARITHMETIC = "uint8 int16 int32 float16 float32 quantised"
_REAL = "float16 float32 quantised"


class _Example(NamedTuple):
    name: str
    call: Callable[..., Any]
    dtypes: str
    # Shapes take each of the dtypes in turn.
    inputs: tuple[Shape | gcb.TensorInfo, ...]


class _Sharpen(gcb.SimpleKernel):
    border_size = gcb.BorderSize(1)
    body = "return 5.0 * at(0,0) - at(-1,0) - at(1,0) - at(0,-1) - at(0,1);"


def _call(name: str, dtypes: str, /, *inputs: Shape | gcb.TensorInfo, **arguments: Any) -> _Example:
    """`name` is a function's, with any words after a hyphen to tell its examples apart."""
    return _Example(name, function_call(name.partition("-")[0], arguments), dtypes, inputs)


def _indices(*shape: int) -> gcb.TensorInfo:
    return gcb.TensorInfo(shape, np.int32)


def _moves() -> Iterator[_Example]:
    yield _call("permute", f"{_WIDTHS} float64", _GREY)
    yield _call("permute-odd", _WIDTHS, _ODD)
    yield _call("permute-planes", _WIDTHS, _COLOUR, axes=(0, 3, 1, 2))
    yield _call("permute-rows", "float32", (64, 12, 64), axes=(1, 0, 2))
    for mode in ("raise", "clip", "wrap", "fill"):
        yield _call(f"gather-{mode}", "float32", (1000, 768), _indices(512), mode=mode)
    yield _call("gather-columns", _WIDTHS, _GREY, _indices(640), axis=1)
    yield _call("gather-elements", _WIDTHS, (100_000,), _indices(5000))
    yield _call("gather-dequantise", "quantised", (1000, 768), _indices(512), dtype="float32")
    yield _call("take_along_axis", _USUAL, _GREY, _indices(480, 10))
    yield _call("gather_nd", _USUAL, _GREY, _indices(100, 2))
    yield _call("concat", _USUAL, _ODD, _ODD, axis=1)
    yield _call("stack", _USUAL, _GREY, _GREY, _GREY, axis=-1)
    yield _call("split", _USUAL, _ODD, sizes=(100, -1), axis=1)
    yield _call("unstack", _USUAL, _COLOUR, axis=-1)
    for border in ("constant", "reflect"):
        yield _call(f"pad-{border}", _USUAL, _GREY, widths=2, border=border)


def _pointwise() -> Iterator[_Example]:
    for name in ACTIVATIONS:
        yield _call(f"activation-{name}", "float32", _GREY, name=name)
    for name in ("relu", "sigmoid", "tanh", "gelu"):
        yield _call(name, _REAL, _GREY)
    for name in ("add", "subtract", "multiply", "absdiff"):
        yield _call(name, _ARITHMETIC, _GREY, _GREY)
    yield _Example("less", lambda x, y: x < y, _ARITHMETIC, (_GREY,) * 2)
    yield _Example("equal-number", lambda x: x == 0, f"{_USUAL} int64 float64", (_GREY,))
    yield _call("add-broadcast", _USUAL, _COLOUR, (3,))
    for dtype in ("uint8", "float16", "float32", "int64", "float64"):
        yield _call(f"cast-to-{dtype}-from", "int32 float32", _GREY, dtype=dtype)
    yield _call("quantize", "float32", _GREY, quantization=_QUANTIZATION, dtype="int8")
    yield _call("dequantize", "quantised", _GREY)
    yield _call("threshold", _USUAL, _GREY, lower=100)
    yield _call("lookup", "uint8", _GREY, table=np.arange(256, dtype=np.uint8))
    statistics = {"mean": (124, 116, 104), "std": (58, 57, 57)}
    yield _call("normalize", _USUAL, _COLOUR, **statistics)
    yield _call("normalize-planes", "uint8", _COLOUR, **statistics, to_layout="NCHW")
    yield _Example("jit", gcb.jit(lambda x, y: gcb.absdiff(gcb.add(x, 1), y)), _USUAL, (_GREY,) * 2)


def _filters() -> Iterator[_Example]:
    for name in ("box", "gaussian", "dilate", "erode", "median"):
        yield _call(f"{name}-3", _ARITHMETIC, _GREY, size=3)
        yield _call(f"{name}-5", _USUAL, _GREY, size=5)
        yield _call(f"{name}-15", _USUAL, _GREY, size=15)
        yield _call(f"{name}-odd", "uint8", _ODD)
        yield _call(f"{name}-colour", "uint8", _COLOUR)
    yield _call("box-127", _USUAL, _GREY, size=127)
    yield _call("dilate-cross", _USUAL, _GREY, footprint=[[0, 1, 0], [1, 1, 1], [0, 1, 0]])
    yield _call("correlate", _USUAL, _GREY, weights=[[0, 1, 0], [1, -4, 1], [0, 1, 0]])
    for name in ("sobel", "scharr", "non_maxima_suppression"):
        yield _call(name, _USUAL, _GREY)
    yield _Example("sharpen", _Sharpen(), _USUAL, (_GREY,))


def _geometry_and_sums() -> Iterator[_Example]:
    size, affine = (200, 300), [[0.9, 0.1, 3], [-0.1, 0.9, 2]]
    for kind in ("nearest", "linear", "area"):
        yield _call(f"resize-{kind}", _USUAL, _COLOUR, size=size, interpolation=kind)
    for kind in ("nearest", "linear"):
        for name, matrix in ("affine", affine), ("perspective", [*affine, [0.001, 0, 1]]):
            options = {"matrix": matrix, "size": size, "interpolation": kind}
            yield _call(f"warp_{name}-{kind}", _USUAL, _GREY, **options)
    yield _call("pyr_down", _USUAL, _GREY)
    yield _call("integral", _USUAL, _GREY)
    for name in ("max_pool", "avg_pool"):
        yield _call(name, _USUAL, _COLOUR, size=2)
    yield _call("avg_pool-global", _USUAL, _COLOUR, size=_GREY)
    yield _call("softmax", _REAL, (64, 1000))
    yield _call("softmax-long", "float32", (2, 1 << 22))
    yield _call("softmax-columns", "float32", _GREY, axis=0)


def examples() -> list[_Example]:
    return [*_moves(), *_pointwise(), *_filters(), *_geometry_and_sums()]


@cache
def built_ins(limits: Limits = MINIMUM) -> dict[str, Shader]:
    """Each variant once, named after the first call to use it and after its file."""
    named: dict[str, Shader] = {}
    for example in examples():
        for dtype in example.dtypes.split():
            inputs = [_described(given, dtype) for given in example.inputs]
            for shader in record(example.call, inputs, limits).shaders:
                if shader not in named.values():
                    name = f"{example.name}-{dtype}.{PurePosixPath(shader.path).stem}"
                    names = (f"{name}-{n}" if n > 1 else name for n in count(1))
                    named[next(name for name in names if name not in named)] = shader
    return named


def _described(given: Shape | gcb.TensorInfo, dtype: str) -> gcb.TensorInfo:
    if isinstance(given, gcb.TensorInfo):
        return given
    if dtype == "quantised":
        return gcb.TensorInfo(given, np.int8, _QUANTIZATION)
    return gcb.TensorInfo(given, dtype)
