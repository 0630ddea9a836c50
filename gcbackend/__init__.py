"""Tensor and image kernels for any GPU. The names listed here are the public interface."""

from gcbackend import kernels
from gcbackend.core.errors import DeviceError, ShaderError
from gcbackend.core.info import TensorInfo
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import BorderSize, ValidRegion, Window
from gcbackend.core.status import Status
from gcbackend.graph.jit import jit
from gcbackend.kernels.simple import SimpleKernel
from gcbackend.ops.arithmetic import absdiff, add, multiply, subtract
from gcbackend.ops.cast import cast
from gcbackend.ops.filters import (
    box,
    correlate,
    dilate,
    erode,
    gaussian,
    median,
    non_maxima_suppression,
    scharr,
    sobel,
)
from gcbackend.ops.gathering import gather, gather_nd, take_along_axis
from gcbackend.ops.geometry import pyr_down, resize, warp_affine, warp_perspective
from gcbackend.ops.moves import concat, pad, permute, split, stack, unstack
from gcbackend.ops.pointwise import (
    activation,
    dequantize,
    gelu,
    lookup,
    normalize,
    quantize,
    relu,
    sigmoid,
    tanh,
    threshold,
)
from gcbackend.ops.pool import avg_pool, max_pool
from gcbackend.ops.sums import integral, softmax
from gcbackend.ops.views import broadcast_to
from gcbackend.runtime.device import Device
from gcbackend.runtime.profiling import Profile, profile
from gcbackend.runtime.registry import device, devices
from gcbackend.tensors.creation import asarray, empty, zeros
from gcbackend.tensors.tensor import Tensor

__all__ = [
    "BorderSize",
    "Device",
    "DeviceError",
    "Profile",
    "Quantization",
    "ShaderError",
    "SimpleKernel",
    "Status",
    "Tensor",
    "TensorInfo",
    "ValidRegion",
    "Window",
    "absdiff",
    "activation",
    "add",
    "asarray",
    "avg_pool",
    "box",
    "broadcast_to",
    "cast",
    "concat",
    "correlate",
    "dequantize",
    "device",
    "devices",
    "dilate",
    "empty",
    "erode",
    "gather",
    "gather_nd",
    "gaussian",
    "gelu",
    "integral",
    "jit",
    "kernels",
    "lookup",
    "max_pool",
    "median",
    "multiply",
    "non_maxima_suppression",
    "normalize",
    "pad",
    "permute",
    "profile",
    "pyr_down",
    "quantize",
    "relu",
    "resize",
    "scharr",
    "sigmoid",
    "sobel",
    "softmax",
    "split",
    "stack",
    "subtract",
    "take_along_axis",
    "tanh",
    "threshold",
    "unstack",
    "warp_affine",
    "warp_perspective",
    "zeros",
]
