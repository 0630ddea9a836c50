"""The calls to build: every operator's examples, and everyday calls that the examples lack."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

import gcbackend as gcb
from gcbackend.cli.compile.catalogue import described, examples
from gcbackend.core.tuning import Tuning
from gcbackend.ops.examples import Example, example

# Examples are small. They are planned as if they had so many times the data: 20 megapixels.
_GROWTH = 64


class Call(NamedTuple):
    function: Callable[..., Any]
    inputs: list[gcb.TensorInfo]
    is_small: bool


def for_small_calls(tuning: Tuning) -> Tuning:
    gpu = tuning.gpu
    launch, compiling = gpu.launch_bytes // _GROWTH, gpu.compile_bytes // _GROWTH
    return Tuning(replace(gpu, launch_bytes=launch, compile_bytes=compiling))


class _Laplacian(gcb.SimpleKernel):
    border_size = gcb.BorderSize(1)
    body = "return at(-1,0) + at(1,0) + at(0,-1) + at(0,1) - 4.0 * at(0,0);"


@gcb.jit
def _edges(bgr: gcb.Tensor) -> gcb.Tensor:
    return _Laplacian()(gcb.gaussian(bgr[..., ::-1], 5))


@gcb.jit
def _network_input(bgr: gcb.Tensor) -> gcb.Tensor:
    rgb = gcb.resize(bgr, (360, 640))[..., ::-1]
    return gcb.normalize(rgb, [124, 116, 104], [58, 57, 57], dtype="float16", to_layout="NCHW")


@gcb.jit
def _letterbox(nv12: gcb.Tensor) -> gcb.Tensor:
    rgb = gcb.resize(gcb.convert_color(nv12, "nv12", "rgb"), (360, 640))
    square = gcb.pad(rgb, [(140, 140), (0, 0), (0, 0)], constant=114)
    return gcb.normalize(square[None], 0, 255, to_layout="NCHW")


_HD = 1080, 1920
_RGB = *_HD, 3
_TURN = [[0.94, 0.34, -127], [-0.34, 0.94, 359]]
_EVERYDAY = [
    *(
        example(function, f"{size}-hd-rgb", "uint8", _RGB, size=size)
        for function in (gcb.gaussian, gcb.box, gcb.median, gcb.dilate)
        for size in (3, 5, 7, 15)
    ),
    example(gcb.gaussian, "5-hd-rgb-odd", "uint8", (1079, 1919, 3), size=5),
    example(gcb.gaussian, "sigma-hd-rgb", "uint8", _RGB, sigma=2),
    example(gcb.sobel, "hd-rgb", "uint8", _RGB),
    Example("laplacian-hd-rgb", _Laplacian(), "uint8", (_RGB,)),
    example(gcb.resize, "hd-rgb", "uint8", _RGB, size=(720, 1280)),
    example(gcb.resize, "area-hd-rgb", "uint8", _RGB, size=(360, 640), interpolation="area"),
    *(
        example(gcb.resize, f"antialias-{label}", "uint8", shape, size=(540, 960), antialias=True)
        for label, shape in (("hd-rgb-batch", (8, *_RGB)), ("hd-batch", (8, *_HD, 1)))
    ),
    example(gcb.warp_affine, "hd-rgb", "uint8", _RGB, matrix=_TURN, size=_HD),
    example(gcb.warp_affine, "hd", "uint8", _HD, matrix=_TURN, size=_HD),
    example(gcb.warp_affine, "hd-rgba-odd", "uint8", (*_HD, 4), matrix=_TURN, size=(999, 1919)),
    example(gcb.warp_affine, "hd-rgb-odd", "uint8", (999, 1919, 3), matrix=_TURN, size=(999, 1919)),
    example(gcb.remap, "hd-rgb", "uint8", _RGB, gcb.TensorInfo((*_HD, 2), "float32")),
    example(gcb.warp_perspective, "hd-rgb", "uint8", _RGB, matrix=[*_TURN, [1e-5, 0, 1]], size=_HD),
    example(gcb.permute, "hd-planes", "uint8", _RGB, axes=(2, 0, 1)),
    example(gcb.permute, "features", "float16", (8, 256, 56, 56), axes=(0, 2, 3, 1)),
    example(gcb.gather, "hd-columns", "float32", _HD, indices=np.arange(1920) * 7 % 1920, axis=1),
    example(gcb.concat, "hd-planes", "uint8", *[(*_HD, 1)] * 3, axis=2),
    example(gcb.softmax, "vocabulary", "float16", (256, 32000)),
    Example("jit-letterbox", _letterbox, "uint8", ((1620, 1920),)),
    Example("jit-edges", _edges, "uint8", (_RGB,)),
    Example("jit-network-input", _network_input, "uint8", ((1, *_RGB),)),
]

CALLS = {
    f"{each.name}-{dtype}": Call(each.call, [described(x, dtype) for x in each.inputs], is_small)
    for group, is_small in ((_EVERYDAY, False), (examples(), True))
    for each in group
    for dtype in each.dtypes.split()
}
