"""How a pointwise function hands its options, each a number or a tensor, to its op."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from gcbackend.core.arguments import check_plain
from gcbackend.core.numbers import Array, DType, as_number, require_castable
from gcbackend.runtime.device import Device
from gcbackend.schedules.map.pointwise import Pointwise
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.values import as_input

OptionValue = float | Tensor
# For each option, the dtype of the tensor that holds it, or None if the host does.
Holders = tuple[DType | None, ...]


def as_option(value: Any, name: str) -> OptionValue:
    """One real number: as Python's own if the host has it, and else the tensor that does."""
    if type(value) in (int, float):
        return value  # type: ignore[no-any-return]
    if not isinstance(value, Tensor | np.ndarray):
        return as_number(value, name)
    if value.size != 1:
        raise TypeError(f"{name} must be a real number, but it has shape {value.shape}")
    if isinstance(value, np.ndarray):
        return as_number(value.reshape(()), name)
    check_plain(value, name)
    require_castable(value.dtype, name)
    return value


def holders_of(options: Sequence[OptionValue]) -> Holders:
    return tuple([each._info.dtype if isinstance(each, Tensor) else None for each in options])


def as_tensor_beside(x: Any, options: Iterable[Any], out: Tensor | None) -> Tensor:
    """An array goes to the device of the tensors among the options, or of `out`."""
    if isinstance(x, Tensor) and (out is None or isinstance(out, Tensor)):
        return x
    return as_tensors(x, *(each for each in options if isinstance(each, Tensor)), out=out)[0]


def option_inputs(op: Pointwise, options: Sequence[OptionValue], device: Device) -> list[Tensor]:
    """The inputs of the op that follow its operands."""
    numbers, tensors = [], []
    for option in options:
        if isinstance(option, Tensor):
            tensors.append(option)
        else:
            numbers.append(option)
    if numbers:
        # Only their text tells 0.0 from -0.0.
        signs = 0 in numbers and repr(numbers)
        tensors.insert(0, as_input(_host_input(op, signs, *numbers), device))
    return tensors


def apply_with_options(
    op: Pointwise, x: Tensor, options: Sequence[OptionValue], out: Tensor | None
) -> Tensor:
    return apply(op, x, *option_inputs(op, options, x._device), out=out)


@lru_cache(maxsize=256, typed=True)
def _host_input(op: Pointwise, signs: object, *numbers: float) -> Array:
    return op.host_input(numbers)
