"""Tensor and image kernels for any GPU. The names listed here are the public interface."""

from gcbackend import kernels
from gcbackend.core.errors import DeviceError, ShaderError
from gcbackend.core.info import TensorInfo
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import BorderSize, ValidRegion, Window
from gcbackend.core.status import Status
from gcbackend.graph.jit import jit
from gcbackend.kernels.simple import SimpleKernel
from gcbackend.ops.activations import activation, gelu, relu, sigmoid, tanh
from gcbackend.ops.arithmetic import absdiff, add, multiply, subtract
from gcbackend.ops.cast import cast
from gcbackend.ops.concat import concat, stack
from gcbackend.ops.correlate import box, correlate, gaussian, scharr, sobel
from gcbackend.ops.gather import gather, gather_nd, take_along_axis
from gcbackend.ops.integral import integral
from gcbackend.ops.lookup import lookup
from gcbackend.ops.median import median
from gcbackend.ops.morphology import dilate, erode
from gcbackend.ops.non_maxima import non_maxima_suppression
from gcbackend.ops.normalize import normalize
from gcbackend.ops.pad import pad
from gcbackend.ops.permute import permute
from gcbackend.ops.pool import avg_pool, max_pool
from gcbackend.ops.pyr_down import pyr_down
from gcbackend.ops.quantize import dequantize, quantize
from gcbackend.ops.resize import resize
from gcbackend.ops.softmax import softmax
from gcbackend.ops.split import split, unstack
from gcbackend.ops.threshold import threshold
from gcbackend.ops.views import broadcast_to
from gcbackend.ops.warp import warp_affine, warp_perspective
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
