"""Tensor and image kernels for any GPU. The names listed here are the public interface."""

from gcbackend.core.errors import DeviceError, ShaderError
from gcbackend.core.info import TensorInfo
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import BorderSize, ValidRegion, Window
from gcbackend.core.status import Status

__all__ = [
    "BorderSize",
    "DeviceError",
    "Quantization",
    "ShaderError",
    "Status",
    "TensorInfo",
    "ValidRegion",
    "Window",
]
