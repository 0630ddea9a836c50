"""The operators whose results the host always knows."""

from collections.abc import Sequence

import numpy as np

from gcbackend.core.numbers import Array
from gcbackend.tensors.tensor import Tensor


def constant(
    *,
    value: Array | None = None,
    value_float: float | None = None,
    value_floats: Sequence[float] | None = None,
    value_int: int | None = None,
    value_ints: Sequence[int] | None = None,
) -> Array:
    floats, integers = (value_float, value_floats), (value_int, value_ints)
    given = [] if value is None else [np.asarray(value)]
    given += [np.array(x, np.float32) for x in floats if x is not None]
    given += [np.array(x, np.int64) for x in integers if x is not None]
    if len(given) != 1:
        raise ValueError(f"it needs one value, got {len(given)}")
    return given[0]


def constant_of_shape(shape: Sequence[int], *, value: Array | None = None) -> Array:
    return np.broadcast_to(np.float32(0) if value is None else value.reshape(()), shape)


def arange(start: Array, limit: Array, delta: Array, *, stash_type: int = 1) -> Array:
    if not delta:
        raise ValueError("delta must not be 0")
    return np.arange(start.item(), limit.item(), delta.item()).astype(start.dtype)


def shape(x: Tensor | Array, *, start: int = 0, end: int | None = None) -> Array:
    return np.array(x.shape[start:end], np.int64)


def size(x: Tensor | Array) -> Array:
    return np.array(x.size, np.int64)
