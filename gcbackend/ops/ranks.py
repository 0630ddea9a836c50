"""What the rank filters share. Each picks one of the values under a footprint: see keys.glsl."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from gcbackend.core.arguments import as_array
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, real_values, stored_values
from gcbackend.ops.filtering import as_size
from gcbackend.schedules.stencil.formula import BoxFormula, Padded


@dataclass(frozen=True)
class RankFormula(BoxFormula):
    takes_volumes = True
    largest_size: ClassVar[int]
    largest_footprint: ClassVar[int]
    # Whether NaNs, of either sign, come before all numbers or after them.
    nans_first: ClassVar[bool] = False

    # One byte a cell, slice by slice and row by row. None stands for the whole box.
    mask: bytes | None = None

    @classmethod
    def of(cls, size: Any, footprint: Any, axes: int | None = None) -> Self:
        """From a filter's arguments, for so many `filtered_axes`. A footprint replaces the size."""
        if footprint is None:
            return cls(*as_size(3 if size is None else size, cls.largest_size, axes))
        mask = as_array(footprint, "footprint")
        if mask.dtype.kind not in "biuf":
            raise TypeError(f"footprint must be a boolean mask, got dtype {mask.dtype}")
        if mask.ndim not in ((axes,) if axes else (2, 3)):
            raise ValueError(
                "footprint must be a 2-D mask for an image, and a 3-D one for a layout such as "
                f"'DHW'; got shape {mask.shape}"
            )
        name = "the footprint's shape"
        is_box = max(mask.shape) <= cls.largest_size and mask.all()
        sides = as_size(
            mask.shape, cls.largest_size if is_box else cls.largest_footprint, axes, name
        )
        if size is not None and as_size(size, cls.largest_size, mask.ndim) != sides:
            raise ValueError(f"size is {size}, but the footprint has shape {mask.shape}: give one")
        if not mask.any():
            raise ValueError("footprint is all False: it must select at least one cell")
        return cls(*sides, None if is_box else mask.astype(bool).tobytes())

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
        return self.mask or b"\1" * (self.depth * self.height * self.width)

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
