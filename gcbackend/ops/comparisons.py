"""`==`, `!=`, `<`, `<=`, `>` and `>=` on tensors. Each gives a bool tensor."""

from collections.abc import Sequence
from functools import partial
from numbers import Number
from typing import Any

import numpy as np

from gcbackend.core.arguments import as_array
from gcbackend.core.numbers import is_castable
from gcbackend.schedules.map.comparison import RELATIONS, compare, compare_to_number
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.host import host_array
from gcbackend.tensors.protocols import ON_DEVICE, on_host
from gcbackend.tensors.tensor import Tensor

_MIRRORED = {
    "less": "greater",
    "less_equal": "greater_equal",
    "greater": "less",
    "greater_equal": "less_equal",
}


def _compare(name: str, x: Any, y: Any) -> Any:
    if not isinstance(x, Tensor):
        name, x, y = _MIRRORED.get(name, name), y, x
    y = _as_operand(y)
    if is_castable(x.dtype):
        if isinstance(y, int | float) or (isinstance(y, np.generic) and is_castable(y.dtype)):
            return apply(compare_to_number(name, x.info, y), x)
        if (isinstance(y, Tensor) or type(y) is np.ndarray) and is_castable(y.dtype):
            x, y = as_tensors(x, y)
            return apply(compare(name, x.info, y.info), x, y)
        if not (isinstance(y, Number) or hasattr(y, "__array__")):
            return NotImplemented
    # No device has such values, as with complex numbers, or the array has rules of its own.
    return RELATIONS[name](on_host(x), on_host(y))


def _as_operand(value: Any) -> Any:
    """A sequence, or an array that leaves operators to NumPy, becomes the array that NumPy sees."""
    if isinstance(value, int | float | np.generic | str | bytes):
        return value
    if isinstance(value, Sequence):
        return as_array(value, "the other operand")
    is_foreign = hasattr(value, "__array__") and not hasattr(value, "__array_ufunc__")
    if is_foreign:
        return host_array(value)
    # NumPy hands its scalars to a ufunc as 0-d arrays.
    return value[()] if type(value) is np.ndarray and not value.ndim else value


for _name, _relation in RELATIONS.items():
    ON_DEVICE[_relation] = partial(_compare, _name)
