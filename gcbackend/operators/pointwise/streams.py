"""What a pointwise shader reads: one value of each stream for each element of the result."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.quantization import Quantization, scales_and_zero_points
from gcbackend.operators.moves.boxes import dense_strides
from gcbackend.operators.numbers import DType, bits_of
from gcbackend.operators.operation import Array

# A pair is two words, such as a scale and a zero point.
PAIR = np.dtype(np.uint64)
# What a pair counts for when a launch is cut to fit. All of a launch's pairs share one binding
# with its axes, so each stream may fill an eighth of it.
PAIR_ROOM = 128


class Stream(NamedTuple):
    """An operand's elements, or `pairs` of words that the plan holds. A lone pair is a constant."""

    dtype: DType
    # Bytes along each axis of the result. None for a stream that does not advance.
    strides: tuple[int, ...] | None = None
    operand: int | None = None
    pairs: Array | None = None
    # The bytes of the operand among which the formula itself picks.
    indexed: range | None = None

    @classmethod
    def broadcast(cls, operand: int, info: TensorInfo, rank: int) -> Self:
        """A tensor whose last axes are those of a result of this rank."""
        steps = zip(info.shape, dense_strides(info.shape, info.dtype.itemsize), strict=True)
        strides = tuple(step if length > 1 else 0 for length, step in steps)
        return cls(info.dtype, (0,) * (rank - info.ndim) + strides, operand)

    @classmethod
    def scalar(cls, stored: Array) -> Self:
        return cls(stored.dtype, pairs=np.array([[bits_of(stored), 0]], np.uint32))

    @classmethod
    def along(cls, axis: int | None, rank: int, first: Array, second: Array) -> Self:
        """A pair of 32-bit values for each position along an axis, or one pair for all."""
        pairs = np.stack([first.view(np.uint32), second.view(np.uint32)], axis=1)
        strides = tuple(PAIR_ROOM * (each == axis) for each in range(rank))
        return cls(PAIR, strides if len(pairs) > 1 else None, pairs=pairs)

    @classmethod
    def of_quantization(cls, quantization: Quantization, own_rank: int, rank: int) -> Self:
        """The scales and zero points of a tensor of `own_rank` that is broadcast to `rank`."""
        scales, zero_points = scales_and_zero_points(quantization)
        axis = None if quantization.axis is None else quantization.axis + rank - own_rank
        return cls.along(axis, rank, scales, zero_points.astype(np.uint32))

    def permuted(self, axes: Sequence[int]) -> Self:
        if self.strides is None:
            return self
        return self._replace(strides=tuple(self.strides[axis] for axis in axes))


def tensor_streams(name: str, operand: int, info: TensorInfo, rank: int) -> dict[str, Stream]:
    """A tensor's elements and any quantization, under the names that streams.glsl gives them."""
    streams = {name: Stream.broadcast(operand, info, rank)}
    if info.quantization is not None:
        streams[f"{name}_quantization"] = Stream.of_quantization(info.quantization, info.ndim, rank)
    return streams
