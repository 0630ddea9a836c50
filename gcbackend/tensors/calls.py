"""The steps that every NumPy-style call shares: upload its operands, allocate, run."""

from typing import Any

import numpy as np

from gcbackend.core.arguments import as_array
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import check_same_axes
from gcbackend.core.numbers import FLOAT32, Array, cast_values, stored_zeros
from gcbackend.core.quantization import Quantization
from gcbackend.runtime.device import Device
from gcbackend.schedules.op import Op
from gcbackend.tensors.array_arguments import ArrayArgument
from gcbackend.tensors.creation import asarray
from gcbackend.tensors.execute import execute
from gcbackend.tensors.host import for_numpy
from gcbackend.tensors.storage import check_writeable
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.transfers import clear


def as_tensors(*operands: Any, out: Tensor | None = None) -> list[Tensor]:
    """The operands as tensors. Array-likes go to the device of the others, or of `out`."""
    if out is not None and not isinstance(out, Tensor):
        raise TypeError(f"out must be a Tensor, got {type(out).__name__}")
    if len(operands) == 1 and isinstance(operands[0], Tensor):
        return [operands[0]]
    device = device_of(*operands, out)
    return [x if isinstance(x, Tensor) else asarray(x, device=device) for x in operands]


def as_tensor_or_array(value: Any, name: str) -> Tensor | Array:
    """An option whose values are checked on the host, unless they are in a tensor."""
    return value if isinstance(value, Tensor) else as_array(for_numpy(value), name)


def as_computable(x: Any, out: Tensor | None = None) -> Tensor:
    """One operand as a tensor, where a float64 array counts as float32, under `jit` too."""
    if isinstance(x, np.ndarray | np.generic) and x.dtype.name == "float64":
        x = cast_values(as_array(x, "x"), FLOAT32)
    elif isinstance(x, ArrayArgument) and x.dtype == np.float64:
        x = x.astype(FLOAT32)
    return as_tensors(x, out=out)[0]


def device_of(*operands: Any) -> Device | None:
    """Where the first tensor among the operands is."""
    for operand in operands:
        if isinstance(operand, Tensor):
            return operand._device
    return None


def quantization_of(out: Tensor | TensorInfo | None) -> Quantization | None:
    return None if out is None else out.quantization


def apply(operation: Op, *inputs: Tensor, out: Tensor | None = None) -> Tensor:
    """Run an operation that has one result, into `out` or a new tensor."""
    (result,) = operation.outputs
    if out is None:
        out = Tensor(result, inputs[0]._device)
        if operation.partial and result.quantization:
            out[...] = stored_zeros(result)
        elif operation.partial:
            clear(out)
    else:
        check_matches(out._info, result, "out")
        check_writeable(out, "out")
    execute(operation, inputs, (out,))
    return out


def apply_many(operation: Op, *inputs: Tensor) -> list[Tensor]:
    """Run an operation into new tensors."""
    device = inputs[0]._device
    outputs = [Tensor(info, device) for info in operation.outputs]
    execute(operation, inputs, outputs)
    return outputs


def check_matches(given: TensorInfo, result: TensorInfo, name: str) -> None:
    """Refuse a destination that cannot hold the result."""
    if given.shape != result.shape:
        raise ValueError(f"{name} has shape {given.shape}, but the result has {result.shape}")
    if given.dtype != result.dtype:
        raise TypeError(f"{name} has dtype {given.dtype}, but the result has {result.dtype}")
    if given.layout != result.layout:
        check_same_axes(given.layout, result.layout, name)
