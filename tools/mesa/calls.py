"""The calls to build: every operator's examples, and some on tensors of real sizes."""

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


class _Sharpen(gcb.SimpleKernel):
    border_size = gcb.BorderSize(1)
    body = "return 5.0 * at(0,0) - at(-1,0) - at(1,0) - at(0,-1) - at(0,1);"


@gcb.jit
def _sharpened(bgr: gcb.Tensor) -> gcb.Tensor:
    return _Sharpen()(gcb.gaussian(bgr[..., ::-1], 5))


def _sharpened_planes(bgr: gcb.Tensor) -> gcb.Tensor:
    return gcb.permute(_sharpened(bgr), (2, 0, 1))


@gcb.jit
def _network_input(bgr: gcb.Tensor) -> gcb.Tensor:
    rgb = gcb.resize(bgr, (360, 640))[..., ::-1]
    return gcb.normalize(rgb, **_TO_PLANES, dtype="float16")


@gcb.jit
def _letterbox(nv12: gcb.Tensor) -> gcb.Tensor:
    rgb = gcb.resize(gcb.convert_color(nv12, "nv12", "rgb"), (360, 640))
    square = gcb.pad(rgb, [(140, 140), (0, 0), (0, 0)], constant=114)
    return gcb.normalize(square[None], 0, 255, to_layout="NCHW")


_HD = 1080, 1920
_RGB = *_HD, 3
_TURN = [[0.96, 0.28, -113], [-0.28, 0.96, 290]]
_TILT = [[1.1, 0.1, -200], [0.02, 1.2, -100], [4e-6, 2e-5, 1]]
_TO_PLANES = {"mean": [124, 116, 104], "std": [58, 57, 57], "to_layout": "NCHW"}

_EVERYDAY = [
    example(gcb.gaussian, "3-rgb", "uint8", _RGB, size=3),
    example(gcb.gaussian, "5-rgb", "uint8", _RGB, size=5),
    example(gcb.gaussian, "5", "uint8 float32", _HD, size=5),
    example(gcb.gaussian, "5-rgb-odd", "uint8", (1079, 1919, 3), size=5),
    example(gcb.gaussian, "sigma-rgb", "uint8", _RGB, sigma=2),
    example(gcb.box, "15-rgb", "uint8", _RGB, size=15),
    example(gcb.box, "15", "float32", _HD, size=15),
    example(gcb.median, "3-rgb", "uint8", _RGB, size=3),
    example(gcb.median, "5-rgb", "uint8", _RGB, size=5),
    example(gcb.median, "5", "uint8", _HD, size=5),
    example(gcb.dilate, "3-rgb", "uint8", _RGB, size=3),
    example(gcb.dilate, "15", "uint8", _HD, size=15),
    example(gcb.sobel, "rgb", "uint8", _RGB),
    Example("sharpen-rgb", _Sharpen(), "uint8", (_RGB,)),
    example(gcb.resize, "rgb", "uint8", _RGB, size=(720, 1280)),
    example(gcb.resize, "area-rgb", "uint8", _RGB, size=(360, 640), interpolation="area"),
    example(gcb.warp_affine, "rgb", "uint8", _RGB, matrix=_TURN, size=_HD),
    example(gcb.warp_perspective, "rgb", "uint8", _RGB, matrix=_TILT, size=_HD),
    example(gcb.normalize, "planes", "uint8", (1, *_RGB), **_TO_PLANES),
    example(gcb.permute, "planes", "uint8", _RGB, axes=(2, 0, 1)),
    example(gcb.permute, "", "float32", (2048, 2048), axes=(1, 0)),
    example(gcb.permute, "odd", "uint8", (4093, 4091), axes=(1, 0)),
    example(gcb.permute, "features", "float16", (8, 256, 56, 56), axes=(0, 2, 3, 1)),
    example(gcb.gather, "rows", "float32", (8000, 768), indices=np.arange(4096)[::-1], axis=0),
    example(gcb.gather, "columns", "float32", _HD, indices=np.arange(1920) * 7 % 1920, axis=1),
    example(gcb.concat, "planes", "uint8", *[(*_HD, 1)] * 3, axis=2),
    example(gcb.softmax, "", "float32", (4096, 1024)),
    example(gcb.softmax, "vocabulary", "float16", (256, 32000)),
    example(gcb.integral, "", "uint8", _HD),
    Example("jit-sharpened", _sharpened_planes, "uint8", ((480, 640, 3),)),
    Example("jit-network-input", _network_input, "uint8", ((1, *_RGB),)),
]

# These reach strategies that neither the everyday calls nor the examples do.
_LARGE = [
    *(
        example(function, f"{size}-rgb", "uint8", _RGB, size=size)
        for function, sizes in (
            (gcb.gaussian, (7, 15)),
            (gcb.box, (3, 5, 7)),
            (gcb.median, (7, 15)),
            (gcb.dilate, (5, 7, 15)),
        )
        for size in sizes
    ),
    *(
        example(gcb.resize, f"antialias-{label}", "uint8", shape, size=(540, 960), antialias=True)
        for label, shape in (("rgb-batch", (8, *_RGB)), ("batch", (8, *_HD, 1)))
    ),
    example(gcb.warp_affine, "", "uint8", _HD, matrix=_TURN, size=_HD),
    example(gcb.warp_affine, "rgba-odd", "uint8", (*_HD, 4), matrix=_TURN, size=(999, 1919)),
    example(gcb.warp_affine, "rgb-odd", "uint8", (999, 1919, 3), matrix=_TURN, size=(999, 1919)),
    example(gcb.remap, "rgb", "uint8", _RGB, gcb.TensorInfo((*_HD, 2), "float32")),
    example(gcb.layer_norm, "", "float32", (4096, 768), (768,), (768,)),
    example(gcb.matmul, "tokens", "float32", (197, 768), (768, 768)),
    example(gcb.matmul, "few-rows", "float32", (16, 1024), (1024, 256)),
    example(gcb.matmul, "deep", "float16", (16, 4096), (4096, 16)),
    example(gcb.conv2d, "strided", "float16", (1, 224, 224, 3), (64, 3, 7, 7), stride=2, padding=3),
    *(
        example(gcb.conv2d, label, "float32", (8, 56, 56, 96), (96, 1, n, n), stride=by, groups=96)
        for label, n, by in (("depthwise-strided", 5, 2), ("depthwise-wide", 7, 1))
    ),
    Example("jit-letterbox", _letterbox, "uint8", ((1620, 1920),)),
    Example("jit-sharpened", _sharpened, "uint8", (_RGB,)),
]

EVERYDAY = "everyday-"
# The everyday calls come first, since a shader counts only for the first call to use it.
CALLS = {
    f"{prefix}{each.name}-{dtype}": Call(
        each.call, [described(x, dtype) for x in each.inputs], is_small=not prefix
    )
    for prefix, group in ((EVERYDAY, _EVERYDAY), ("large-", _LARGE), ("", examples()))
    for each in group
    for dtype in each.dtypes.split()
}
