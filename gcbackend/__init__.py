"""Tensor and image kernels for any GPU. The names listed here are the public interface."""

from gcbackend.core.errors import DeviceError, ShaderError
from gcbackend.core.info import TensorInfo
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import BorderSize, ValidRegion, Window
from gcbackend.core.status import Status
from gcbackend.functions.geometry import pyr_down, resize, warp_affine, warp_perspective
from gcbackend.functions.sums import avg_pool, integral, max_pool, softmax
from gcbackend.runtime.device import Device
from gcbackend.runtime.registry import device, devices
from gcbackend.tensors.creation import asarray, empty, zeros
from gcbackend.tensors.tensor import Tensor

__all__ = [
    "BorderSize",
    "Device",
    "DeviceError",
    "Quantization",
    "ShaderError",
    "Status",
    "Tensor",
    "TensorInfo",
    "ValidRegion",
    "Window",
    "asarray",
    "avg_pool",
    "device",
    "devices",
    "empty",
    "integral",
    "max_pool",
    "pyr_down",
    "resize",
    "softmax",
    "warp_affine",
    "warp_perspective",
    "zeros",
]
