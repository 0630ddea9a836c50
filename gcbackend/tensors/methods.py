"""The methods that a tensor shares with an ndarray, and that are functions of the layer above."""

import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.arguments import as_choice
from gcbackend.tensors.protocols import ArrayProtocols, on_device, on_host

# Of the array API standard. Programs written for the earlier ones run under the last.
API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")

_Axes = int | Sequence[int] | None


class ArrayMethods(ArrayProtocols):
    __slots__ = ()

    # An ndarray's. Dask reads it from chunks, which may be tensors.
    __array_priority__ = 0.0

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None:
            as_choice(api_version, API_VERSIONS, "api_version")
        return sys.modules["gcbackend"]

    def _call(self, name: str, *args: Any, **kwargs: Any) -> Self:
        result: Self = on_device()[getattr(np.ndarray, name)](self, *args, **kwargs)
        return result

    def astype(self, dtype: DTypeLike, *, casting: str = "unsafe", copy: bool = True) -> Self:
        """The stored values as NumPy converts them: unlike `cast`, it truncates and wraps."""
        return self._call("astype", dtype, casting, copy)

    def item(self) -> Any:
        """Wait for a tensor of one element, and give its real value as a Python number."""
        if self._info.size != 1:
            raise ValueError(f"item needs one element, but the shape is {self._info.shape}")
        return on_host(self).item()

    def tolist(self) -> Any:
        """Wait for the tensor, and give its real values in nested lists."""
        return on_host(self).tolist()

    @property
    def mT(self) -> Self:
        """A view with the last two axes swapped."""
        swapped: Self = on_device()["matrix_transpose"](self)
        return swapped

    def flatten(self) -> Self:
        """A copy with one axis."""
        return self._call("flatten")

    def squeeze(self, axis: _Axes = None) -> Self:
        """A view without the given axes of length 1, or by default without all of them."""
        return self._call("squeeze", axis)

    def clip(
        self, min: ArrayLike | None = None, max: ArrayLike | None = None, out: Self | None = None
    ) -> Self:
        """As `gcbackend.clip`."""
        return self._call("clip", min, max, out=out)

    def round(self, decimals: int = 0, out: Self | None = None) -> Self:
        """To so many decimal places, with ties to even. With -1 it rounds to tens, and so on."""
        return self._call("round", decimals, out)

    def sum(
        self,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: Self | None = None,
        keepdims: bool = False,
    ) -> Self:
        """As `gcbackend.sum`."""
        return self._call("sum", axis=axis, dtype=dtype, out=out, keepdims=keepdims)

    def prod(
        self,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: Self | None = None,
        keepdims: bool = False,
    ) -> Self:
        """As `gcbackend.prod`."""
        return self._call("prod", axis=axis, dtype=dtype, out=out, keepdims=keepdims)

    def mean(
        self,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: Self | None = None,
        keepdims: bool = False,
    ) -> Self:
        """As `gcbackend.mean`. The result's `dtype` may be float16 or float32."""
        return self._call("mean", axis=axis, dtype=dtype, out=out, keepdims=keepdims)

    def var(
        self,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: Self | None = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Self:
        """As `gcbackend.var`, whose `correction` is `ddof`."""
        return self._call(
            "var", axis=axis, dtype=dtype, out=out, correction=ddof, keepdims=keepdims
        )

    def std(
        self,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: Self | None = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Self:
        """As `gcbackend.std`, whose `correction` is `ddof`."""
        return self._call(
            "std", axis=axis, dtype=dtype, out=out, correction=ddof, keepdims=keepdims
        )

    def min(self, axis: _Axes = None, out: Self | None = None, keepdims: bool = False) -> Self:
        """As `gcbackend.min`."""
        return self._call("min", axis=axis, out=out, keepdims=keepdims)

    def max(self, axis: _Axes = None, out: Self | None = None, keepdims: bool = False) -> Self:
        """As `gcbackend.max`."""
        return self._call("max", axis=axis, out=out, keepdims=keepdims)

    def any(self, axis: _Axes = None, out: Self | None = None, keepdims: bool = False) -> Self:
        """As `gcbackend.any`."""
        return self._call("any", axis=axis, out=out, keepdims=keepdims)

    def all(self, axis: _Axes = None, out: Self | None = None, keepdims: bool = False) -> Self:
        """As `gcbackend.all`."""
        return self._call("all", axis=axis, out=out, keepdims=keepdims)

    def argmin(
        self, axis: int | None = None, out: Self | None = None, *, keepdims: bool = False
    ) -> Self:
        """As `gcbackend.argmin`."""
        return self._call("argmin", axis=axis, out=out, keepdims=keepdims)

    def argmax(
        self, axis: int | None = None, out: Self | None = None, *, keepdims: bool = False
    ) -> Self:
        """As `gcbackend.argmax`."""
        return self._call("argmax", axis=axis, out=out, keepdims=keepdims)

    def cumsum(
        self, axis: int | None = None, dtype: DTypeLike | None = None, out: Self | None = None
    ) -> Self:
        """As `gcbackend.cumulative_sum`, but with no axis the tensor is flattened."""
        return self._call("cumsum", axis, dtype, out)
