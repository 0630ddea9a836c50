"""The dtype and quantization that a move's result is asked to have."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from gcbackend.core.info import TensorInfo, as_dtype
from gcbackend.core.numbers import DType
from gcbackend.core.quantization import Quantization, fitted

_REAL_DTYPES = (np.dtype(np.float32), np.dtype(np.float16))


class ResultType(NamedTuple):
    """A move's `quantization=` and `dtype=` arguments."""

    quantization: Quantization | None = None
    dtype: DType | None = None

    @staticmethod
    def of(quantization: Any, dtype: DTypeLike | None) -> "ResultType":
        if not isinstance(quantization, Quantization | None):
            raise TypeError(f"quantization must be a Quantization, got {quantization!r}")
        return ResultType(quantization, None if dtype is None else as_dtype(dtype))

    def into(self, source: TensorInfo, out: TensorInfo) -> "ResultType":
        """Once `out` has had its say: a quantised source takes out's quantization."""
        if source.quantization is None or out.quantization is None:
            return self
        asked = self.quantization and fitted(self.quantization, out.shape, out.dtype)
        if asked not in (None, out.quantization):
            raise ValueError(f"quantization is {asked}, but out has {out.quantization}")
        return self._replace(quantization=out.quantization)

    def result(
        self, source: TensorInfo, shape: tuple[int, ...], layout: str | None
    ) -> TensorInfo | None:
        """The result that is asked for, or None if it keeps the source's numbers."""
        dtype = source.dtype if self.dtype is None else self.dtype
        if self.quantization is None and dtype == source.dtype:
            return None
        if source.quantization is None:
            raise ValueError(
                f"quantization= and dtype= convert quantised input, but this {source.dtype} input "
                "is not quantised; use quantize or cast"
            )
        if self.quantization is None and dtype not in _REAL_DTYPES:
            raise TypeError(
                f"dtype must be float32 or float16, or an integer with quantization=; got {dtype}"
            )
        return TensorInfo(shape, dtype, self.quantization, layout)


def converts(source: TensorInfo, dest: TensorInfo) -> bool:
    """False if stored values carry over as they are."""
    same = source.dtype == dest.dtype and dest.quantization in (None, source.quantization)
    return source.quantization is not None and not same


def check_same_quantization(given: TensorInfo, result: TensorInfo, name: str) -> None:
    """Refuse a destination that would give other meanings to values that are moved as they are."""
    if given.quantization and converts(result, given):
        raise ValueError(
            f"{name} has {given.quantization}, but the result has {result.quantization}; "
            "concat with quantization= requantises"
        )
