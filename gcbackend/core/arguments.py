"""Turn what callers pass into plain values, or say what is wrong with it."""

import operator
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_MOST_ITEMS = 1 << 24
_MOST_AXES = 64
_PLAIN = frozenset([int, float, bool, np.ndarray])


def as_array(value: Any, name: str, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """`numpy.asarray`, but it refuses a mask or a quantization, which that would drop."""
    if type(value) not in _PLAIN:
        check_plain(value, name)
        # An array-like, such as a netCDF variable, may give a masked array.
        check_plain(value := np.asanyarray(value, dtype), name)
    return np.asarray(value, dtype)


def check_plain(value: Any, name: str, depth: int = 0) -> None:
    """Refuse masked elements and quantised tensors, in nested lists too."""
    if isinstance(value, list | tuple):
        if depth > _MOST_AXES:
            raise ValueError(f"{name} is nested more than {_MOST_AXES} deep")
        if not _PLAIN.issuperset(map(type, value)):
            for item in value:
                check_plain(item, name, depth + 1)
    elif isinstance(value, np.ndarray):
        if type(value) is not np.ndarray and np.count_nonzero(np.ma.getmask(value)):
            raise TypeError(
                f"{name} has masked elements, but a tensor has no mask: "
                "choose their value with filled, as in array.filled(0)"
            )
    elif getattr(value, "quantization", None) and hasattr(value, "__array__"):
        raise TypeError(
            f"{name} has a quantised tensor, whose scale would be lost: "
            "use dequantize for its real values, or numpy() for the stored ones"
        )


def as_integer(value: Any, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, got {value!r}") from None


def as_integers(values: Any, name: str) -> tuple[int, ...]:
    """A sequence of integers; a lone integer counts as a sequence of one."""
    listed = values if isinstance(values, (tuple, list)) else _listed(values, name)
    try:
        return tuple(map(operator.index, listed))
    except TypeError:
        raise TypeError(f"{name} must be integers, got {values!r}") from None


def _listed(values: Any, name: str) -> Iterable[Any]:
    if hasattr(values, "__array__"):
        array = as_array(values, name)
        check_count(array.size, name)
        values = array.tolist()
    check_count(operator.length_hint(values), name)
    return values if isinstance(values, Iterable) else [values]


def check_count(count: int, name: str) -> None:
    """Refuse to go through a range or a broadcast array, which costs nothing at any length."""
    if count > _MOST_ITEMS:
        raise ValueError(f"{name} has {count:,} items, but at most {_MOST_ITEMS:,} are allowed")


class AxisError(ValueError, IndexError):
    """An axis out of range: both kinds of error, as in NumPy."""


def as_axis(value: Any, rank: int, name: str = "axis") -> int:
    """An axis counted from the front."""
    axis = as_integer(value, name)
    if not -rank <= axis < rank:
        allowed = f"use {-rank} to {rank - 1}" if rank else "it has no axes"
        raise AxisError(f"{name} {axis} is out of range for a tensor of rank {rank}: {allowed}")
    return axis % rank


def as_distinct_axes(values: Any, rank: int, name: str = "axis") -> tuple[int, ...]:
    """One axis or several, each counted from the front."""
    axes = tuple(as_axis(value, rank, name) for value in as_integers(values, name))
    if len(set(axes)) < len(axes):
        raise ValueError(f"{name} names an axis twice: {values}")
    return axes


def as_choice(value: Any, allowed: Collection[str], name: str) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}; got {value!r}")
    return value
