"""From what callers pass to NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gcbackend.core.arguments import as_array
from gcbackend.tensors import dlpack

_NAME = "the input"


def as_ndarray(obj: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """`obj` as an array. Python numbers take `dtype`, else float32 or int32; arrays keep theirs."""
    if type(obj) is np.ndarray:
        return obj
    obj = for_numpy(obj)
    if hasattr(obj, "__array__"):
        return as_array(obj, _NAME)
    array = as_array(obj, _NAME, dtype)
    if dtype is not None or not _holds_python_numbers(obj):
        return array
    return array.astype(narrowed(array), copy=False)


def for_numpy(obj: Any) -> Any:
    """`obj` itself, or its elements if only DLPack can bring them."""
    if isinstance(obj, np.ndarray) or not hasattr(obj, "__dlpack__"):
        return obj
    card = dlpack.card_of(obj)
    # PyTorch gives NumPy no bfloat16.
    if card or not hasattr(obj, "__array__") or str(getattr(obj, "dtype", "")) == "torch.bfloat16":
        return dlpack.on_host(obj, card)
    return obj


def narrowed(array: NDArray[Any]) -> np.dtype[Any]:
    """The dtype that an array counts as: float32 for float64, and int32 for int64 that fits it."""
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    if dtype == np.float64:
        return np.dtype(np.float32)
    if dtype == np.int64 and _is_within(array, np.iinfo(np.int32)):
        return np.dtype(np.int32)
    return dtype


def assignable(obj: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """`obj` as an array that `dtype` can hold: floats may round, but integers must fit."""
    numbers = _holds_python_numbers(obj)
    array = as_array(obj, _NAME) if numbers else as_ndarray(obj)
    if not numbers and np.can_cast(array.dtype, dtype):
        return array
    if dtype.kind in "iu" and array.dtype.kind in ("iuf" if numbers else "iu"):
        bounds = np.iinfo(dtype)
        if array.dtype == np.float64 and dtype.itemsize == 8 and np.isfinite(array).all():
            # float64 rounds such integers, and their bounds. Python's own numbers are exact.
            array = np.asarray(obj, object)
        if not _is_within(array, bounds) or (numbers and np.any(array % 1)):
            raise ValueError(
                f"values do not fit {dtype}: use whole numbers from {bounds.min} to {bounds.max}"
            )
        if array.dtype.hasobject:
            return array.astype(dtype)
    elif numbers:
        return np.asarray(obj, dtype)
    elif not np.can_cast(array.dtype, dtype, "same_kind"):
        raise TypeError(
            f"the values have dtype {array.dtype}, but the tensor's is {dtype}; "
            "convert them with astype"
        )
    return array


def _is_within(array: NDArray[Any], bounds: "np.iinfo[Any]") -> bool:
    # A broadcast array can be absurdly large, and repeats itself where its stride is zero.
    values = array[(*(slice(None if stride else 1) for stride in array.strides), ...)]
    return not array.size or bool(bounds.min <= values.min() <= values.max() <= bounds.max)


def _holds_python_numbers(obj: Any) -> bool:
    """Whether this is a number or nested lists of them, as far as the first element shows."""
    while isinstance(obj, list | tuple) and obj and not np.isscalar(obj[0]):
        obj = obj[0]
    return isinstance(obj, list | tuple | range | int | float) and not isinstance(obj, np.generic)
