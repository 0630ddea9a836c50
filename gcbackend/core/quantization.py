"""How stored integers stand for real numbers."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gcbackend.core.arguments import as_array, as_axis, as_integer, as_integers, check_count


@dataclass(frozen=True, init=False, eq=False)
class Quantization:
    """`real = scale * (q - zero_point)`, for a whole tensor or for each position along `axis`.

    Per axis, `scale` and `zero_point` are tuples of one length. Arithmetic is in float32, and
    scales that are the same in float32 are equal.
    """

    scale: float | tuple[float, ...]
    zero_point: int | tuple[int, ...]
    axis: int | None
    # Per-axis scales can be very many, and every call hashes them. Bytes remember their hash.
    _key: tuple[bytes, bytes, int | None] = field(repr=False)

    def __init__(
        self, scale: ArrayLike, zero_point: ArrayLike = 0, axis: int | None = None
    ) -> None:
        scales = _as_scales(scale)
        zero_points = as_integers(zero_point, "zero_point")
        values: tuple[Any, Any, int | None]
        if axis is None:
            if len(scales) != 1 or len(zero_points) != 1:
                raise ValueError("a sequence of scales or zero points needs axis=")
            values = scales[0], zero_points[0], None
        else:
            count = len(scales) if np.ndim(scale) else len(zero_points)
            if np.ndim(zero_point) and len(zero_points) != count:
                raise ValueError(f"got {count} scales but {len(zero_points)} zero points")
            values = (
                scales if np.ndim(scale) else scales * count,
                zero_points if np.ndim(zero_point) else zero_points * count,
                as_integer(axis, "axis"),
            )
        key = np.array(values[0], np.float32).tobytes(), repr(values[1]).encode(), values[2]
        vars(self).update(scale=values[0], zero_point=values[1], axis=values[2], _key=key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantization) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self.scale, self.zero_point, self.axis)


def _as_scales(scale: ArrayLike) -> tuple[float, ...]:
    scales = np.atleast_1d(as_array(scale, "scale"))
    if scales.dtype.kind not in "fiu" or scales.ndim != 1:
        raise TypeError(f"scale must be a number or a sequence of numbers, got {scale!r}")
    check_count(scales.size, "scale")
    float32 = np.finfo(np.float32)
    scales = scales.astype(np.float64)
    if not np.all((scales >= float32.tiny) & (scales <= float32.max)):
        raise ValueError(f"scale must be positive, finite and a normal float32, got {scale!r}")
    return tuple(scales.tolist())


def fitted(quantization: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Quantization:
    """`quantization` with its axis counted from the front, if it suits such a tensor."""
    if not isinstance(quantization, Quantization):
        raise TypeError(f"quantization must be a Quantization, got {quantization!r}")
    if dtype.kind not in "iu" or dtype.itemsize > 4:
        raise TypeError(f"a quantised tensor holds 8-, 16- or 32-bit integers, got {dtype}")
    zero_points, bounds = np.atleast_1d(quantization.zero_point), np.iinfo(dtype)
    outside = zero_points[(zero_points < bounds.min) | (zero_points > bounds.max)]
    if outside.size:
        raise ValueError(
            f"zero_point {outside[0]} does not fit {dtype}: use {bounds.min} to {bounds.max}"
        )
    if quantization.axis is None:
        return quantization
    axis = as_axis(quantization.axis, len(shape), "the quantised axis")
    if len(zero_points) != shape[axis]:
        raise ValueError(
            f"quantization has {len(zero_points)} scales, "
            f"but axis {axis} of shape {shape} has length {shape[axis]}"
        )
    return on_axis(quantization, axis)


def on_axis(quantization: Quantization, axis: int) -> Quantization:
    """The same scales, along another axis."""
    if axis == quantization.axis:
        return quantization
    return Quantization(quantization.scale, quantization.zero_point, axis)


def select_channels(quantization: Quantization, channels: int | range, axis: int) -> Quantization:
    """Some channels of a per-axis quantization, along `axis`. One alone is per tensor."""
    scales, zero_points = quantization.scale, quantization.zero_point
    assert isinstance(scales, tuple) and isinstance(zero_points, tuple)
    if isinstance(channels, int):
        return Quantization(scales[channels], zero_points[channels])
    if channels == range(len(scales)):
        return on_axis(quantization, axis)
    return Quantization([scales[n] for n in channels], [zero_points[n] for n in channels], axis)


def one_scale(quantization: Quantization | None, name: str) -> tuple[float, int]:
    """The scale and zero point, for a call that cannot take one for each channel."""
    if quantization is None:
        return 1.0, 0
    scale, zero_point = quantization.scale, quantization.zero_point
    if isinstance(scale, tuple) or isinstance(zero_point, tuple):
        raise ValueError(
            f"{name} is quantised along axis {quantization.axis}, but this call needs one "
            "scale for the whole tensor: dequantize it first"
        )
    return scale, zero_point


def scales_and_zero_points(
    quantization: Quantization, rank: int = 1
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Arrays that broadcast against a tensor of this rank; flat ones by default."""
    trailing = max(0, rank - 1 - quantization.axis) if quantization.axis is not None else 0
    shape = (-1, *[1] * trailing) if rank else ()
    return (
        np.array(quantization.scale, np.float32).reshape(shape),
        np.array(quantization.zero_point, np.int64).reshape(shape),
    )


def scale_words(quantization: Quantization | None) -> NDArray[np.int64]:
    """For a shader's table: each channel's scale, as its bits, and then its zero point."""
    if quantization is None:
        return np.empty(0, np.int64)
    scales, zero_points = scales_and_zero_points(quantization)
    return np.column_stack([scales.view(np.uint32), zero_points]).ravel()
