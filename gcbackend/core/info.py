"""The description of a tensor, apart from its storage."""

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from gcbackend.core.arguments import as_integers
from gcbackend.core.layouts import check_layout
from gcbackend.core.quantization import Quantization, fitted
from gcbackend.core.view import View

ELEMENT_SIZES = (1, 2, 4, 8, 16)
# NumPy's.
LARGEST_RANK = 64


@dataclass(frozen=True, init=False)
class TensorInfo:
    """A shape and a dtype, with an optional quantization and layout. It has no storage."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    quantization: Quantization | None
    # It may be `Unnamed`, which results inherit like any other.
    layout: str | None
    # Derived once, because every call reads them.
    size: int = field(repr=False, compare=False)
    nbytes: int = field(repr=False, compare=False)
    _hash: int = field(repr=False, compare=False)

    def __init__(
        self,
        shape: Any,
        dtype: DTypeLike,
        quantization: Quantization | None = None,
        layout: str | None = None,
    ) -> None:
        shape, dtype = as_shape(shape), as_dtype(dtype)
        if quantization is not None:
            quantization = fitted(quantization, shape, dtype)
        if layout is not None:
            check_layout(layout, shape)
        size = math.prod(shape)
        vars(self).update(
            shape=shape,
            dtype=dtype,
            quantization=quantization,
            layout=layout,
            size=size,
            nbytes=size * dtype.itemsize,
            _hash=hash((shape, dtype, quantization, layout)),
        )

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @cached_property
    def _dense_view(self) -> View:
        return View.dense(self.dtype, self.shape)

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self.shape, self.dtype, self.quantization, self.layout)


@lru_cache(maxsize=256)
def described(shape: tuple[int, ...], dtype: np.dtype[Any]) -> TensorInfo:
    """For an array's own shape and dtype, which a loop uploads again and again."""
    return TensorInfo(shape, dtype)


def as_shape(value: Any) -> tuple[int, ...]:
    shape = as_integers(value, "shape")
    if shape and min(shape) < 0:
        raise ValueError(f"shape must not have negative lengths, got {shape}")
    if len(shape) > LARGEST_RANK:
        raise ValueError(f"shape has {len(shape)} axes, but at most {LARGEST_RANK} are allowed")
    return shape


def as_dtype(value: DTypeLike) -> np.dtype[Any]:
    """A dtype that a tensor can hold, in native byte order."""
    dtype = np.dtype(value)
    if dtype.hasobject or dtype.subdtype or dtype.itemsize not in ELEMENT_SIZES:
        raise TypeError(
            f"dtype {dtype} cannot be stored on a device: "
            "use one of 1, 2, 4, 8 or 16 bytes that holds no references"
        )
    return dtype if dtype.isnative else dtype.newbyteorder("=")
