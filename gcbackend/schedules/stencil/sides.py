"""The elements that a pass reads or writes, and the steps that `jit` fuses on either side."""

from typing import NamedTuple, Self

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import DType, dtype_code
from gcbackend.core.quantization import Quantization, scale_words
from gcbackend.schedules.images import Image
from gcbackend.schedules.legacy import Port, Steps

# What the shaders call the formula's dtype, that in memory, and the steps between them.
READING = "SOURCE", "LOADED", "LOAD"
WRITING = "DEST", "STORED", "STORE"


class Side(NamedTuple):
    """Sums between two passes keep the source's scales."""

    dtype: DType
    in_memory: DType
    quantization: Quantization | None = None
    steps: Steps | None = None

    @classmethod
    def of(cls, info: TensorInfo, port: Port) -> Self:
        return cls(info.dtype, port.dtype, info.quantization, port.steps)

    @property
    def cost(self) -> int:
        return self.steps.cost if self.steps else 0

    def defines(self, names: tuple[str, str, str], image: Image) -> dict[str, int]:
        own, in_memory, steps = names
        scales_axis = self.quantization.axis if self.quantization else None
        defines = {
            own: _code(self.dtype),
            in_memory: _code(self.in_memory),
            f"{in_memory}_BYTES": self.in_memory.itemsize,
            f"{own}_SCALES": len(scale_words(self.quantization)) // 2,
            f"{own}_EVERY": _positions(image, scales_axis)[0],
            f"{steps}_STEPS": self.steps is not None,
        }
        if self.steps:
            every, count = _positions(image, self.steps.axis)
            defines |= {f"{steps}_EVERY": every, f"{steps}_POSITIONS": count}
        return defines


def _code(dtype: DType) -> int:
    return dtype_code(dtype) if dtype.kind != "V" or dtype.itemsize < 16 else 0


def _positions(image: Image, axis: int | None) -> tuple[int, int]:
    """The arguments of `position_of` in schedule.glsl, for the batch's axis or the channels'."""
    channels = image.channels * image.planar_channels
    if axis is None:
        return 1, 1
    if image.layout[axis] == "N":
        return channels, image.planes // image.planar_channels
    return 1, channels
