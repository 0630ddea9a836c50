"""What the rank filters share. Each picks one of the values under a footprint: see keys.glsl."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from gcbackend.core.arguments import as_array
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, real_values, stored_values
from gcbackend.core.regions import BorderSize
from gcbackend.ops.filtering import as_size
from gcbackend.schedules.stencil.formula import Padded, StencilFormula


@dataclass(frozen=True)
class RankFormula(StencilFormula):
    largest_size: ClassVar[int]
    largest_footprint: ClassVar[int]
    # Whether NaNs, of either sign, come before all numbers or after them.
    nans_first: ClassVar[bool] = False

    height: int
    width: int
    # One byte a cell, row by row. None stands for the whole rectangle.
    mask: bytes | None = None

    @classmethod
    def of(cls, size: Any, footprint: Any) -> Self:
        """From a filter's arguments. A footprint takes the place of the size."""
        if footprint is None:
            return cls(*as_size(3 if size is None else size, cls.largest_size))
        mask = as_array(footprint, "footprint")
        if mask.dtype.kind not in "biuf":
            raise TypeError(f"footprint must be a boolean mask, got dtype {mask.dtype}")
        if mask.ndim != 2:
            raise ValueError(f"footprint must be a 2-D mask, got shape {mask.shape}")
        if size is not None and tuple(as_size(size, cls.largest_size)) != mask.shape:
            raise ValueError(f"size is {size}, but the footprint has shape {mask.shape}: give one")
        size = as_size(mask.shape, cls.largest_size, "the footprint's shape")
        if mask.all():
            return cls(*size)
        height, width = as_size(mask.shape, cls.largest_footprint, "the footprint's shape")
        if not mask.any():
            raise ValueError("footprint is all False: it must select at least one cell")
        return cls(height, width, mask.astype(bool).tobytes())

    @property
    def halo(self) -> BorderSize:
        return BorderSize(self.height // 2, self.width // 2)

    def evaluate(self, padded: Padded, source: TensorInfo, dest: TensorInfo) -> Array:
        if source.dtype.kind == "f":
            # As in keys.glsl, the NaNs of one sign wrap round to join those of the other.
            turn = ((1 << np.finfo(source.dtype).nmant) - 1) * (1 if self.nans_first else -1)
            keys = _mirrored(padded.values.view(f"i{source.dtype.itemsize}")) + turn
            return _mirrored(self._select(padded._replace(values=keys)) - turn).view(source.dtype)
        values = self._select(padded)
        if source.quantization == dest.quantization:
            return values
        return stored_values(real_values(values, source), dest)

    @abstractmethod
    def _select(self, padded: Padded) -> Array:
        """The result among integer keys."""

    @property
    def _cells(self) -> bytes:
        return self.mask or b"\1" * (self.height * self.width)

    @property
    def _mask_words(self) -> tuple[int, ...]:
        return tuple(-inside for inside in self.mask or ())

    @staticmethod
    def _key_defines(source: TensorInfo, dest: TensorInfo) -> dict[str, int]:
        requantises = source.quantization != dest.quantization
        can_pair = source.dtype.itemsize == 1 and not requantises
        return {"REQUANTISES": requantises, "CAN_PAIR": can_pair}


def _mirrored(bits: Array) -> Array:
    """The bits of floats as integers in the same order, as in keys.glsl. It undoes itself."""
    return np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)
