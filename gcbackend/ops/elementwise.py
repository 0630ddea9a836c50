"""From the operands that callers give to a call of one of the `FORMULAS`."""

from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import FLOAT32, DType, is_castable
from gcbackend.ops.elementwise_op import BOOL, INT32, Scalar, elementwise_op
from gcbackend.ops.pointwise import OptionValue, option_inputs
from gcbackend.runtime.registry import resolve
from gcbackend.tensors.array_arguments import ArrayArgument, FloatArgument
from gcbackend.tensors.calls import apply, device_of
from gcbackend.tensors.creation import asarray
from gcbackend.tensors.host import as_ndarray, narrowed
from gcbackend.tensors.tensor import Tensor

_FLOAT64 = np.dtype(np.float64)
_TRUTH, _INTEGER, _LONG, _REAL = (
    Scalar(dtype) for dtype in (BOOL, INT32, np.dtype(np.int64), FLOAT32)
)


class HeldNumber(NamedTuple):
    """A 0-d tensor that acts as a Python number would, except that no one checks its value."""

    tensor: Tensor


Argument = Tensor | HeldNumber | float | np.generic


def evaluate(
    name: str,
    *operands: Any,
    out: Tensor | None = None,
    saturate: bool | None = None,
    converts: bool = False,
) -> Tensor:
    """With `saturate=None`, only quantised results do. If it `converts`, `out` sets the dtype."""
    descriptions: list[TensorInfo | Scalar] = []
    tensors: list[Tensor] = []
    options: list[OptionValue] = []
    for x in as_arguments(operands, out):
        if isinstance(x, Tensor):
            descriptions.append(x._info)
            tensors.append(x)
        else:
            descriptions.append(description_of(x))
            options.append(x.tensor if isinstance(x, HeldNumber) else _as_python(x))
    if out is None:
        op = elementwise_op(name, tuple(descriptions), saturate)
    else:
        dtype = out._info.dtype if converts else None
        op = elementwise_op(name, tuple(descriptions), saturate, out._info.quantization, dtype)
    if options:
        device = device_of(*tensors, *options, out) or resolve(None)
        tensors += option_inputs(op, options, device)
    return apply(op, *tensors, out=out)


def as_arguments(operands: tuple[Any, ...], out: Tensor | None) -> list[Argument]:
    """Arrays go to the device of the tensors among the operands, or of `out`."""
    if out is not None and not isinstance(out, Tensor):
        raise TypeError(f"out must be a Tensor, got {type(out).__name__}")
    arguments = []
    for x in operands:
        is_ready = x._info.shape if type(x) is Tensor else type(x) in (int, float)
        arguments.append(x if is_ready else _as_argument(x, (*operands, out)))
    return arguments


def description_of(x: Argument) -> TensorInfo | Scalar:
    if isinstance(x, Tensor):
        return x._info
    if isinstance(x, float):
        return _REAL
    if isinstance(x, int):
        return _TRUTH if isinstance(x, bool) else _INTEGER if -(2**31) <= x < 2**31 else _LONG
    if isinstance(x, HeldNumber):
        held_as = x.tensor._info.dtype
        return {"b": _TRUTH, "i": _INTEGER, "u": _INTEGER}.get(held_as.kind, _REAL)._replace(
            held_as=held_as
        )
    return Scalar(x.dtype, is_weak=False)


def dtype_of(x: Argument) -> DType:
    """That of its real values."""
    description = description_of(x)
    return FLOAT32 if description.quantization else description.dtype


def _as_argument(x: Any, beside: tuple[Any, ...]) -> Argument:
    """A lone float64 is what `np.sqrt(2)` or a mean gives unasked, so it is a Python float."""
    if isinstance(x, HeldNumber | int | float):
        return x
    if isinstance(x, Tensor):
        if not x.shape and (x.dtype == _FLOAT64 or isinstance(x, FloatArgument)):
            return HeldNumber(x)
        return x.astype(x.counted_dtype, copy=False) if isinstance(x, ArrayArgument) else x
    array = as_ndarray(x)
    if not is_castable(array.dtype):
        raise TypeError(f"an operand has dtype {array.dtype}, but it must hold real numbers")
    if not array.ndim and array.dtype.name == "float64":
        return float(array)
    if not array.ndim:
        scalar: np.generic = narrowed(array).type(array[()])
        return scalar
    tensors = (each.tensor if isinstance(each, HeldNumber) else each for each in beside)
    return asarray(array, narrowed(array), device=device_of(*tensors))


def _as_python(number: float | np.generic) -> float:
    return number.item() if isinstance(number, np.generic) else number
