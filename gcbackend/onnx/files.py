"""Reads a model's file, and the tensors inside it or beside it."""

import math
import os
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper

from gcbackend.core.numbers import Array, DType, is_castable

Source = str | os.PathLike[str] | onnx.ModelProto


class ModelFile:
    """A model, perhaps from a file. `paths` has that file, and those read beside it so far."""

    def __init__(self, source: Source) -> None:
        self.paths: list[Path] = []
        if isinstance(source, onnx.ModelProto):
            self.model, name = source, "the ModelProto"
        elif isinstance(source, str | os.PathLike):
            self.paths.append(path := Path(name := os.fspath(source)))
            try:
                self.model = onnx.ModelProto.FromString(path.read_bytes())
            except DecodeError:
                raise ValueError(f"{name} is truncated, or is not an ONNX model") from None
        else:
            raise TypeError(f"model must be a path or a ModelProto, got {type(source).__name__}")
        if not (self.model.graph.output and self.model.opset_import):
            lacked = "opset" if self.model.graph.output else "graph with outputs"
            raise ValueError(f"{name} is truncated, or is not an ONNX model: it has no {lacked}")

    def array_of(self, tensor: onnx.TensorProto) -> Array:
        owner = f"the tensor {tensor.name!r}"
        dtype = dtype_of(tensor.data_type, owner)
        try:
            if min(tensor.dims, default=0) < 0:
                raise ValueError(f"its shape is {list(tensor.dims)}")
            if tensor.data_location == onnx.TensorProto.EXTERNAL:
                return self._external(tensor, dtype)
            return numpy_helper.to_array(tensor)
        except ValueError as error:
            raise ValueError(f"cannot read {owner}: {error}") from None

    def _external(self, tensor: onnx.TensorProto, dtype: DType) -> Array:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        file, count = self._beside(str(entries.get("location", ""))), math.prod(tensor.dims)
        nbytes, offset = count * dtype.itemsize, int(entries.get("offset", 0))
        if (length := int(entries.get("length", nbytes))) != nbytes:
            raise ValueError(f"it needs {nbytes:,} bytes of external data, but has {length:,}")
        if not 0 <= offset <= file.stat().st_size - nbytes:
            raise ValueError(f"{file} is truncated: it lacks {nbytes:,} bytes at {offset:,}")
        self.paths.append(file)
        return np.fromfile(file, dtype, count, offset=offset).reshape(tensor.dims)

    def _beside(self, location: str) -> Path:
        if not self.paths:
            raise ValueError("it is external data, and a ModelProto has no folder: pass the path")
        path = self.paths[0]
        file = Path(os.path.realpath(path.parent / location))
        # A model hub's cache keeps a model and its data as links into one other folder.
        if not any(map(file.is_relative_to, (path.parent.resolve(), path.resolve().parent))):
            raise ValueError(f"its external data, {location!r}, is outside the model's folder")
        if not file.is_file():
            raise ValueError(f"its external data, {location!r}, is no file in {path.parent}")
        return file


def dtype_of(code: int, owner: str) -> DType:
    """NumPy's dtype for one of ONNX's."""
    if code not in helper.get_all_tensor_dtypes():
        raise ValueError(f"{owner} has no known element type")
    if not is_castable(dtype := helper.tensor_dtype_to_np_dtype(code)):
        name = onnx.TensorProto.DataType.Name(code)
        raise ValueError(f"{owner} has the unsupported element type {name}")
    return dtype
