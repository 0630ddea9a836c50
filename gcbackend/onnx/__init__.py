"""Runs ONNX models. It needs the `onnx` extra."""

from gcbackend.onnx.backend import Backend
from gcbackend.onnx.model import Model, load

__all__ = ["Backend", "Model", "load"]
