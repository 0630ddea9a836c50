"""NVIDIA's NPP through ctypes, on memory from CuPy. It takes one image a call."""

import ctypes
from collections.abc import Callable
from ctypes import Structure, c_float, c_int, c_size_t, c_uint, c_void_p
from functools import cache
from typing import Any

import cupy
import numpy as np
from cuda.pathfinder import load_nvidia_dynamic_lib

from gcbackend.cli.bench.cases import (
    CANNY_THRESHOLDS,
    SHARPEN_WEIGHTS,
    SIGMA_COLOR,
    Case,
    gaussian_weights,
)
from gcbackend.cli.bench.contender import Function, refuse_wide_median
from gcbackend.cli.bench.peers.with_cupy import CuPy

_TYPES = {"uint8": "8u", "uint16": "16u", "int16": "16s", "float32": "32f"}
_TYPES_OF_WIDTH = {1: "8u", 2: "16u", 4: "32f"}
_REPLICATE = 2
_SOBEL, _L1_NORM = 0, 1
_MASK_SIZES = {3: 200, 5: 201, 7: 400, 9: 500, 11: 600, 13: 700, 15: 800}
_INTERPOLATIONS = {"nearest": 1, "linear": 2, "area": 8}


class _Pair(Structure):
    """NppiSize and NppiPoint."""

    _fields_ = (("x", c_int), ("y", c_int))


class _Rect(Structure):
    _fields_ = (("origin", _Pair), ("size", _Pair))


class _StreamContext(Structure):
    _fields_ = (
        ("stream", c_void_p),
        ("device", c_int),
        ("multiprocessors", c_int),
        ("threads_per_multiprocessor", c_int),
        ("threads_per_block", c_int),
        ("shared_bytes_per_block", c_size_t),
        ("capability_major", c_int),
        ("capability_minor", c_int),
        ("stream_flags", c_uint),
        ("reserved", c_int),
    )


_ORIGIN = _Pair(0, 0)


class Npp(CuPy):
    def __init__(self) -> None:
        get_version = _library("nppc").nppGetLibVersion
        get_version.restype = ctypes.POINTER(c_int)
        self.description = "{}.{}.{} with CuPy's memory".format(*get_version()[:3])
        _context()

    def function(self, case: Case) -> Function | None:
        build = _BUILDERS.get(case.op)
        return build(case) if build and not case.volume else None


@cache
def _library(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(load_nvidia_dynamic_lib(name).abs_path)


@cache
def _context() -> _StreamContext:
    device = cupy.cuda.Device()
    names = (
        "MultiProcessorCount",
        "MaxThreadsPerMultiProcessor",
        "MaxThreadsPerBlock",
        "MaxSharedMemoryPerBlock",
    )
    attributes = [device.attributes[name] for name in names]
    return _StreamContext(None, device.id, *attributes, *divmod(int(device.compute_capability), 10))


def _bind(library: str, name: str, case: Case, types: str | None = None) -> Function:
    """The variant of an NPP function for the case's pixels. Arrays go as their addresses."""
    symbol = f"nppi{name}_{types or _TYPES[case.dtype]}_C{case.nhwc[3]}R_Ctx"
    function, context = getattr(_library(library), symbol), _context()

    def call(*arguments: Any) -> None:
        values = [c_void_p(a.data.ptr) if isinstance(a, cupy.ndarray) else a for a in arguments]
        if (status := function(*values, context)) < 0:
            raise RuntimeError(f"{symbol} returned status {status}")

    return call


def _each_image(
    case: Case,
    run: Function,
    shape: tuple[int, ...] | None = None,
    dtype: str | None = None,
    allocate: Function = cupy.empty,
) -> Function:
    """Call `run(source, its row bytes, target, its row bytes)` for every image of a batch."""

    def function(x: Any) -> Any:
        out = allocate(shape or case.shape, dtype or case.dtype)
        for source, target in zip(x, out, strict=True) if x.ndim == 4 else [(x, out)]:
            run(source, source.strides[0], target, target.strides[0])
        return out

    return function


def _size(case: Case) -> _Pair:
    return _Pair(*reversed(case.image_size))


def _mask(size: int) -> tuple[_Pair, _Pair]:
    """A square window and its centre."""
    return _Pair(size, size), _Pair(size // 2, size // 2)


def _filter(case: Case, call: Function, *options: Any) -> Function:
    size = _size(case)

    def run(source: Any, step: int, *target: Any) -> None:
        call(source, step, size, _ORIGIN, *target, size, *options, _REPLICATE)

    return _each_image(case, run)


def _box(case: Case) -> Function:
    return _filter(case, _bind("nppif", "FilterBoxBorder", case), *_mask(case.size))


def _gaussian(case: Case) -> Function:
    if case.sigma:
        weights = cupy.asarray(gaussian_weights(case), "float32")
        return _filter(case, _bind("nppif", "FilterGaussAdvancedBorder", case), case.size, weights)
    # Its weights are not binomial, but it does the same amount of work.
    return _filter(case, _bind("nppif", "FilterGaussBorder", case), _MASK_SIZES[case.size])


def _morphology(case: Case) -> Function:
    if case.size == 3:
        return _filter(case, _bind("nppim", f"{case.op.title()}3x3Border", case))
    name = "FilterMaxBorder" if case.op == "dilate" else "FilterMinBorder"
    return _filter(case, _bind("nppif", name, case), *_mask(case.size))


def _median(case: Case) -> Function:
    refuse_wide_median(case)
    (window, centre), nbytes = _mask(case.size), c_uint()
    measure_scratch = _bind("nppif", "FilterMedianBorderGetBufferSize", case)
    measure_scratch(_size(case), window, ctypes.byref(nbytes), _REPLICATE)
    scratch = cupy.empty(nbytes.value, "uint8")
    return _filter(case, _bind("nppif", "FilterMedianBorder", case), window, centre, scratch)


def _bilateral(case: Case) -> Function:
    """Its window is the whole square, and not the disc within it."""
    call, step = _bind("nppif", "FilterBilateralGaussBorder", case), 1
    return _filter(
        case, call, case.size // 2, step, c_float(SIGMA_COLOR**2), c_float(case.sigma**2)
    )


def _canny(case: Case) -> Function:
    call, nbytes = _bind("nppif", "FilterCannyBorder", case), c_int()
    _library("nppif").nppiFilterCannyBorderGetBufferSize(_size(case), ctypes.byref(nbytes))
    scratch = cupy.empty(max(nbytes.value, 1), "uint8")
    options = _SOBEL, _MASK_SIZES[3], *CANNY_THRESHOLDS, _L1_NORM
    return _filter(case, lambda *arguments: call(*arguments, scratch), *options)


def _sharpen(case: Case) -> Function:
    name = "FilterBorder" if case.dtype == "float32" else "FilterBorder32f"
    return _filter(case, _bind("nppif", name, case), cupy.asarray(SHARPEN_WEIGHTS), *_mask(3))


def _transpose(case: Case) -> Function | None:
    types = _TYPES_OF_WIDTH.get(np.dtype(case.dtype).itemsize)
    if case.axes != (1, 0) or types is None:
        return None
    call, size = _bind("nppidei", "Transpose", case, types), _size(case)
    return _each_image(case, lambda *images: call(*images, size), case.shape[::-1])


def _resize(case: Case) -> Function:
    call, interpolation = _bind("nppig", "Resize", case), _INTERPOLATIONS[case.interpolation]
    before, after = (
        (size, _Rect(_ORIGIN, size)) for size in (_size(case), _Pair(*reversed(case.output)))
    )

    def run(source: Any, step: int, *target: Any) -> None:
        call(source, step, *before, *target, *after, interpolation)

    return _each_image(case, run, case.resized(*case.output))


def _warp(case: Case) -> Function:
    call = _bind("nppig", case.op.title().replace("_", ""), case)
    whole, matrix = _Rect(_ORIGIN, _size(case)), np.ctypeslib.as_ctypes(np.array(case.matrix))

    def run(source: Any, step: int, *target: Any) -> None:
        call(source, whole.size, step, whole, *target, whole, matrix, _INTERPOLATIONS["linear"])

    # It leaves the pixels that map outside the source as they were.
    return _each_image(case, run, allocate=cupy.zeros)


def _integral(case: Case) -> Function:
    """Its result has a leading row and column of zeros."""
    call, size = _bind("nppist", "Integral", case, _TYPES[case.dtype] + "32s"), _size(case)
    shape = case.resized(size.y + 1, size.x + 1)
    return _each_image(case, lambda *images: call(*images, size, 0), shape, "int32")


_BUILDERS: dict[str, Callable[[Case], Function | None]] = {
    "permute": _transpose,
    "box": _box,
    "gaussian": _gaussian,
    "dilate": _morphology,
    "erode": _morphology,
    "median": _median,
    "bilateral": _bilateral,
    "canny": _canny,
    "sharpen": _sharpen,
    "resize": _resize,
    "warp_affine": _warp,
    "warp_perspective": _warp,
    "integral": _integral,
}
