"""Reads a model's file, and the tensors inside it or beside it."""

import os
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper

from gcbackend.core.numbers import Array, DType, is_castable

Source = str | os.PathLike[str] | onnx.ModelProto


def parsed(source: Source) -> tuple[onnx.ModelProto, Path | None]:
    """The model, and its path if it has one."""
    if isinstance(source, onnx.ModelProto):
        model, path = source, None
    elif isinstance(source, str | os.PathLike):
        path = Path(source)
        try:
            model = onnx.ModelProto.FromString(path.read_bytes())
        except DecodeError:
            raise ValueError(f"{path} is truncated, or is not an ONNX model") from None
    else:
        raise TypeError(f"model must be a path or a ModelProto, got {type(source).__name__}")
    if not (model.graph.output and model.opset_import):
        lacked = "opset" if model.graph.output else "graph with outputs"
        name = path or "the ModelProto"
        raise ValueError(f"{name} is truncated, or is not an ONNX model: it has no {lacked}")
    return model, path


def dtype_of(code: int, owner: str) -> DType:
    """NumPy's dtype for one of ONNX's."""
    if code not in helper.get_all_tensor_dtypes():
        raise ValueError(f"{owner} has no known element type")
    if not is_castable(dtype := helper.tensor_dtype_to_np_dtype(code)):
        name = onnx.TensorProto.DataType.Name(code)
        raise ValueError(f"{owner} has the unsupported element type {name}")
    return dtype


def array_of(tensor: onnx.TensorProto, path: Path | None) -> Array:
    """`path` is that of the tensor's model."""
    owner = f"the tensor {tensor.name!r}"
    dtype = dtype_of(tensor.data_type, owner)
    try:
        if min(tensor.dims, default=0) < 0:
            raise ValueError(f"its shape is {list(tensor.dims)}")
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            return _external(tensor, dtype, path)
        return numpy_helper.to_array(tensor)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"cannot read {owner}: {error}") from None


def _external(tensor: onnx.TensorProto, dtype: DType, path: Path | None) -> Array:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    file = _file_beside(path, entries.get("location", ""))
    count = int(np.prod(tensor.dims, dtype=object))
    nbytes, offset = count * dtype.itemsize, int(entries.get("offset", 0))
    if (length := int(entries.get("length", nbytes))) != nbytes:
        raise ValueError(f"it needs {nbytes:,} bytes of external data, but has {length:,}")
    if not 0 <= offset <= file.stat().st_size - nbytes:
        raise ValueError(f"its external data, {file}, is truncated before byte {offset + nbytes:,}")
    return np.fromfile(file, dtype, count, offset=offset).reshape(tensor.dims)


def _file_beside(path: Path | None, location: str) -> Path:
    if path is None:
        raise ValueError("it is external data, and a ModelProto has no folder: pass the path")
    file = Path(os.path.realpath(path.parent / location))
    # A model hub's cache keeps a model and its data as links into one other folder.
    if not any(map(file.is_relative_to, (path.parent.resolve(), path.resolve().parent))):
        raise ValueError(f"its external data, {location!r}, is outside the model's folder")
    if not file.is_file():
        raise ValueError(f"its external data, {location!r}, is no file in {path.parent}")
    return file
