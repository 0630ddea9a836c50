"""What the methods in tensors/methods.py call."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gcbackend.core.info import as_dtype
from gcbackend.ops import dtypes, views
from gcbackend.tensors.tensor import Tensor


def _astype(x: Tensor, dtype: DTypeLike, casting: Any, copy: bool) -> Tensor:
    dtype = as_dtype(dtype)
    if not np.can_cast(x.dtype, dtype, casting):
        raise TypeError(f"cannot cast {x.dtype} to {dtype} with casting={casting!r}")
    return dtypes.astype(x, dtype, copy=copy)


METHODS: dict[Callable[..., Any] | str, Callable[..., Any]] = {
    np.ndarray.astype: _astype,
    np.ndarray.flatten: lambda x: views.reshape(x, -1, copy=True),
    np.ndarray.squeeze: views.squeeze,
    "matrix_transpose": views.matrix_transpose,
}
