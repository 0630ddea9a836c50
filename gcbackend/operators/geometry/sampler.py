"""A formula applied to a tensor's description: all that its plan and its reference need."""

import math
from enum import IntEnum
from typing import NamedTuple

from gcbackend.core.info import TensorInfo
from gcbackend.operators.geometry.formula import Formula
from gcbackend.operators.images import Border, Image
from gcbackend.operators.numbers import DType


class Arithmetic(IntEnum):
    """How taps combine. See `shaders/geometry/arithmetic.glsl`."""

    LARGEST = 0
    FLOAT_MEAN = 1
    NARROW_MEAN = 2
    WIDE_MEAN = 3


class Scales(NamedTuple):
    """The quantizations of an operation's input and output, as its shader names them."""

    scale: float = 1.0
    zero_point: int = 0
    output_scale: float = 1.0
    output_zero_point: int = 0

    @classmethod
    def between(cls, source: TensorInfo, result: TensorInfo) -> "Scales":
        values = []
        for name, info in ("x", source), ("out", result):
            quantization = info.quantization
            if quantization is not None and quantization.axis is not None:
                raise ValueError(
                    f"{name} is quantised along axis {quantization.axis}, but this call needs one "
                    "scale for the whole tensor: dequantize it first"
                )
            values += [quantization.scale, quantization.zero_point] if quantization else [1.0, 0]
        return cls(*values)  # type: ignore[arg-type]


class Sampler(NamedTuple):
    formula: Formula
    source: Image
    result: Image
    dtype: DType
    border: Border
    # None where the arithmetic is on stored values.
    scales: Scales | None

    @property
    def arithmetic(self) -> Arithmetic:
        if self.formula.largest:
            return Arithmetic.LARGEST
        size = self.dtype.itemsize
        if self.dtype.kind == "f" or self.scales or (self.formula.interpolates and size > 1):
            return Arithmetic.FLOAT_MEAN
        narrow = math.prod(self.formula.totals) << (8 * size) <= 1 << 32
        return Arithmetic.NARROW_MEAN if narrow else Arithmetic.WIDE_MEAN
