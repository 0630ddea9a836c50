"""Requantising and dequantising in the course of a move."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from gcbackend.core.info import TensorInfo, as_dtype
from gcbackend.core.plan import Binding
from gcbackend.core.quantization import (
    Quantization,
    fitted,
    scale_words,
    scales_and_zero_points,
    select_channels,
)
from gcbackend.operators.builder import table_bytes
from gcbackend.operators.numbers import dtype_code, real_values, stored_values
from gcbackend.operators.operation import Array

_REAL_DTYPES = (np.dtype(np.float32), np.dtype(np.float16))


class Request(NamedTuple):
    """A move's `quantization=` and `dtype=` arguments."""

    quantization: Quantization | None = None
    dtype: np.dtype[Any] | None = None

    @classmethod
    def of(cls, quantization: Any, dtype: DTypeLike | None) -> "Request":
        if not isinstance(quantization, Quantization | None):
            raise TypeError(f"quantization must be a Quantization, got {quantization!r}")
        return cls(quantization, None if dtype is None else as_dtype(dtype))

    def into(self, source: TensorInfo, out: TensorInfo) -> "Request":
        """The request once `out` has had its say: a quantised source takes out's quantization."""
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


class Conversion(NamedTuple):
    """The two tensors of a move whose stored values change. The source is quantised."""

    source: TensorInfo
    target: TensorInfo
    # The target's channels that the move writes, if not all of them.
    written: range | None = None

    def defines(self) -> dict[str, int]:
        return {
            "SOURCE_DTYPE": dtype_code(self.source.dtype),
            "TARGET_DTYPE": dtype_code(self.target.dtype),
        }

    def table_after(self, words: Sequence[int]) -> bytes:
        """The words, then a scale and a zero point for each channel of the source and target."""
        target = self.target.quantization
        if target and self.written is not None:
            target = select_channels(target, self.written, 0)
        return _table(tuple(words), self.source.quantization, target)

    def channels(self, source: Binding, target: Binding, first_word: int) -> tuple[int, ...]:
        """Where conversion.glsl finds each side's channels, given where the scales start."""
        (step, count), first = _channels(self.source), first_word // 2
        second = first + count - (self.written.start if self.written else 0)
        return source.offset, step, count, first, target.offset, *_channels(self.target), second

    def reference(self, stored: Array, select: Callable[[Array], Array] = np.asarray) -> Array:
        """The target's values, where `select` moves a source-shaped array into the target's."""
        moved = select(stored)
        real = select(real_values(stored, self.source))
        converted = stored_values(real, self.target)
        if converted.dtype != moved.dtype:
            return converted
        pairs = zip(_per_element(self.source), _per_element(self.target), strict=True)
        same_scale, same_zero = (select(before) == after for before, after in pairs)
        return np.where(same_scale & same_zero, moved, converted)


def conversion_between(source: TensorInfo, target: TensorInfo) -> Conversion | None:
    """None if stored values carry over as they are."""
    if source.quantization is None:
        return None
    same = source.dtype == target.dtype and target.quantization in (None, source.quantization)
    return None if same else Conversion(source, target)


def check_same_quantization(given: TensorInfo, result: TensorInfo, name: str) -> None:
    """Refuse a destination that would give other meanings to values that are moved as they are."""
    if conversion_between(result, given) and given.quantization:
        raise ValueError(
            f"{name} has {given.quantization}, but the result has {result.quantization}; "
            "concat with quantization= requantises"
        )


@lru_cache(maxsize=8)
def _table(words: tuple[int, ...], *quantizations: Quantization | None) -> bytes:
    """Cached so that gathers of many lengths from one embedding table share its scales."""
    return table_bytes(np.concatenate([words, *map(scale_words, quantizations)]))


def _channels(info: TensorInfo) -> tuple[int, int]:
    """The bytes from one channel to the next, and how many there are."""
    if info.quantization is None or info.quantization.axis is None:
        return 1, 1
    axis = info.quantization.axis
    return info.dtype.itemsize * math.prod(info.shape[axis + 1 :]), info.shape[axis]


def _per_element(info: TensorInfo) -> list[Array]:
    assert info.quantization is not None
    parameters = scales_and_zero_points(info.quantization, info.ndim)
    return [np.broadcast_to(values, info.shape) for values in parameters]
