"""The built-in variants: the shaders that the plans of some typical calls use.

Operators list only calls, so their plans stay the one place that knows the shaders' defines.
"""

import importlib
import pkgutil
from functools import cache
from itertools import count
from pathlib import PurePosixPath

import numpy as np

import gcbackend as gcb
from gcbackend import ops
from gcbackend.cli.compile.recording import record
from gcbackend.core.limits import MINIMUM, Limits
from gcbackend.core.plan import Variant
from gcbackend.ops.examples import COLOUR, GREY, USUAL, Example, Shape

_QUANTIZATION = gcb.Quantization(0.1, 3)


class _ExampleKernel(gcb.SimpleKernel):
    border_size = gcb.BorderSize(1)
    body = "return 5.0 * at(0,0) - at(-1,0) - at(1,0) - at(0,-1) - at(0,1);"


class _CheckedKernel(_ExampleKernel):
    """Its offset depends on values, so it is checked as it runs."""

    body = "return at(0, int(at(0,0)) / 256);"


class _Blend(gcb.SimpleKernel):
    inputs = ("a", "b", "mask")
    body = "return mix(a(0,0), b(0,0), mask(0,0) / 255.0);"


class _Grey(gcb.SimpleKernel):
    channels = 1
    body = "return 0.299*at(0,0,0) + 0.587*at(0,0,1) + 0.114*at(0,0,2);"


class _Guided(gcb.SimpleKernel):
    """It has a window, so the image's sides take a shader of their own."""

    inputs = ("image", "guide")
    border_size = gcb.BorderSize(1)
    body = "return image(0,0) + guide(0,1) - guide(0,-1) + image(1,0) - image(-1,0);"


def examples() -> list[Example]:
    """Every operator's own, users' kernels, and a jitted chain."""
    names = (found.name for found in pkgutil.walk_packages(ops.__path__, f"{ops.__name__}."))
    modules = map(importlib.import_module, names)
    return [
        *(example for module in modules for example in getattr(module, "EXAMPLES", ())),
        Example("sharpen", _ExampleKernel(), USUAL, (GREY,)),
        Example("checked", _CheckedKernel(), "uint8", (GREY,)),
        Example("blend", _Blend(), "uint8", (COLOUR, COLOUR, COLOUR[-3:-1])),
        Example("grey", _Grey(), "uint8", (COLOUR,)),
        Example("guided", _Guided(), "uint8", (COLOUR, COLOUR[-3:-1])),
        Example("jit", gcb.jit(lambda x, y: gcb.absdiff(gcb.add(x, 1), y)), USUAL, (GREY, GREY)),
    ]


@cache
def built_ins(limits: Limits = MINIMUM) -> dict[str, Variant]:
    """Each variant once, named after the first call to use it and after its file."""
    named: dict[str, Variant] = {}
    for example in examples():
        for dtype in example.dtypes.split():
            inputs = [described(given, dtype) for given in example.inputs]
            for shader in record(example.call, inputs, limits).shaders:
                if shader not in named.values():
                    name = f"{example.name}-{dtype}.{PurePosixPath(shader.path).stem}"
                    names = (f"{name}-{n}" if n > 1 else name for n in count(1))
                    named[next(name for name in names if name not in named)] = shader
    return named


def described(given: Shape | gcb.TensorInfo, dtype: str) -> gcb.TensorInfo:
    if isinstance(given, gcb.TensorInfo):
        return given
    if dtype == "quantised":
        return gcb.TensorInfo(given, np.int8, _QUANTIZATION)
    return gcb.TensorInfo(given, dtype)
