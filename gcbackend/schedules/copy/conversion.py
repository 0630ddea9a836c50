"""Requantising and dequantising in the course of a move."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from gcbackend.core.box import DEST, SOURCE, Axis, Box
from gcbackend.core.info import TensorInfo, as_dtype
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import Array, dtype_code, real_values, stored_values
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.quantization import (
    Quantization,
    fitted,
    scales_and_zero_points,
)
from gcbackend.schedules.copy.channels import Channels, Scales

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
    dest: TensorInfo
    # The destination's channels that the move writes, if not all of them.
    written: range | None = None

    @property
    def is_per_axis(self) -> bool:
        return any(Channels.of(info).length > 1 for info in (self.source, self.dest))

    @property
    def table_bytes(self) -> int:
        return 8 * sum(map(len, self._channels()))

    def _channels(self) -> tuple[range, range]:
        source, dest = (range(Channels.of(info).length) for info in (self.source, self.dest))
        return source, self.written or dest

    def rows(self, box: Box, selected: Sequence[Axis]) -> Box:
        """The box, with its rows cut so that the shader can follow their channels."""
        length = count = box.items[SOURCE] // self.source.dtype.itemsize
        sides = box.only(SOURCE), box.only(DEST)
        for info, side, more in (self.source, sides[0], selected), (self.dest, sides[1], ()):
            count = math.gcd(count, Channels.of(info).longest_row(side, more))
        return box.narrowed(box.items[DEST] // length * count)

    def passes(self, words: Sequence[int], limits: Limits) -> list[Scales]:
        """Tables of these words and then scales, which between them pair all channels."""
        most = (limits.max_binding_bytes // VECTOR_BYTES * 4 - len(words)) // 2
        wanted = self._channels()
        sizes = [max(most // 2, most - len(other)) for other in reversed(wanted)]
        windows = (
            [channels[first : first + size] for first in range(0, len(channels), size)]
            for channels, size in zip(wanted, sizes, strict=True)
        )
        return [Scales((self.source, self.dest), pair, tuple(words)) for pair in product(*windows)]

    def defines(self) -> dict[str, int]:
        return {
            "SOURCE_DTYPE": dtype_code(self.source.dtype),
            "DEST_DTYPE": dtype_code(self.dest.dtype),
            "SOURCE_SCALES": Channels.of(self.source).kind,
            "DEST_SCALES": Channels.of(self.dest).kind,
        }

    def reference(self, stored: Array, select: Callable[[Array], Array] = np.asarray) -> Array:
        """The destination's values, where `select` moves a source-shaped array into the destination's."""
        moved = select(stored)
        real = select(real_values(stored, self.source))
        converted = stored_values(real, self.dest)
        if converted.dtype != moved.dtype:
            return converted
        pairs = zip(_per_element(self.source), _per_element(self.dest), strict=True)
        same_scale, same_zero = (select(before) == after for before, after in pairs)
        return np.where(same_scale & same_zero, moved, converted)


def conversion_between(source: TensorInfo, dest: TensorInfo) -> Conversion | None:
    """None if stored values carry over as they are."""
    if source.quantization is None:
        return None
    same = source.dtype == dest.dtype and dest.quantization in (None, source.quantization)
    return None if same else Conversion(source, dest)


def check_same_quantization(given: TensorInfo, result: TensorInfo, name: str) -> None:
    """Refuse a destination that would give other meanings to values that are moved as they are."""
    if conversion_between(result, given) and given.quantization:
        raise ValueError(
            f"{name} has {given.quantization}, but the result has {result.quantization}; "
            "concat with quantization= requantises"
        )


def _per_element(info: TensorInfo) -> list[Array]:
    assert info.quantization is not None
    parameters = scales_and_zero_points(info.quantization, info.ndim)
    return [np.broadcast_to(values, info.shape) for values in parameters]
