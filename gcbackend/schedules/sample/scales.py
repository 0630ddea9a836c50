"""The quantizations of an operation that takes one scale for each whole tensor."""

from typing import NamedTuple, Self

from gcbackend.core.info import TensorInfo


class Scales(NamedTuple):
    """The fields are named as the shaders' parameters are."""

    scale: float = 1.0
    zero_point: int = 0
    output_scale: float = 1.0
    output_zero_point: int = 0

    @classmethod
    def between(cls, source: TensorInfo, result: TensorInfo) -> Self:
        return cls(*_scale_and_zero_point(source, "x"), *_scale_and_zero_point(result, "out"))


def _scale_and_zero_point(info: TensorInfo, name: str) -> tuple[float, int]:
    if info.quantization is None:
        return 1.0, 0
    scale, zero_point = info.quantization.scale, info.quantization.zero_point
    if isinstance(scale, tuple) or isinstance(zero_point, tuple):
        raise ValueError(
            f"{name} is quantised along axis {info.quantization.axis}, but this call needs one "
            "scale for the whole tensor: dequantize it first"
        )
    return scale, zero_point
