"""Rank filters, which pick one of the values under a footprint: dilate, erode and median."""

import functools
import itertools
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from gcbackend.core.arguments import as_array
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, real_values, stored_values
from gcbackend.core.plan import Snippet
from gcbackend.core.regions import BorderSize
from gcbackend.schedules.stencil.formula import (
    LARGEST_HELD,
    Formula,
    Padded,
    Pass,
    TwoPasses,
    block_rows,
    reach_of,
    shifts,
)
from gcbackend.schedules.stencil.networks import median_network
from gcbackend.schedules.stencil.sizes import (
    LARGEST_DENSE,
    LARGEST_MEDIAN,
    LARGEST_SEPARABLE,
    as_size,
)

# A window whose rows do not all fit in registers is faster in two passes.
_LARGEST_SINGLE_PASS = 9
# Cells. A larger network outgrows the registers, and takes long to compile.
_LARGEST_NETWORK = 49


@dataclass(frozen=True)
class Rank(Formula):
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
    def reach(self) -> BorderSize:
        return reach_of(self.height, self.width)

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


class Extremum(Rank):
    largest_size, largest_footprint = LARGEST_SEPARABLE, LARGEST_DENSE
    pick: ClassVar[np.ufunc]

    def one_pass(self, source: TensorInfo, dest: TensorInfo) -> Pass | None:
        is_long = (
            min(self.height, self.width) > 1 and max(self.height, self.width) > _LARGEST_SINGLE_PASS
        )
        return None if is_long and self.mask is None else self._pass(source, dest)

    def two_passes(self, source: TensorInfo, dest: TensorInfo, constant: Array) -> TwoPasses | None:
        if self.mask is not None or min(self.height, self.width) == 1:
            return None
        down, across = type(self)(self.height, 1), type(self)(1, self.width)
        return TwoPasses(down._pass(source, source), across._pass(source, dest), constant)

    def _pass(self, source: TensorInfo, dest: TensorInfo) -> Pass:
        separable = self.mask is None
        taps = self.height + self.width if separable else len(self._cells)
        rows = block_rows(self.height, self.width, separable)
        defines = _key_defines(source, dest)
        defines |= {"LARGEST": self.pick is np.maximum, "SEPARABLE": separable, "ANY_ORDER": True}
        is_masked = len(self.mask or b"") > LARGEST_HELD
        cells = 0 if is_masked else sum(inside << i for i, inside in enumerate(self.mask or b""))
        defines |= {"MASKED": is_masked, "FIRST_CELLS": cells % 2**31, "LAST_CELLS": cells >> 31}
        words = self._mask_words if is_masked else ()
        return Pass("extremum.comp", self.reach, defines, *rows, taps, words)

    def _select(self, padded: Padded) -> Array:
        if self.mask is not None:
            return functools.reduce(self.pick, itertools.compress(padded.cells(), self.mask))
        keys, image = padded.values, padded.image
        for axis, size in ((image.height_axis, self.height), (image.width_axis, self.width)):
            keys = functools.reduce(self.pick, shifts(keys, axis, size))
        return keys


class Dilate(Extremum):
    name, pick = "dilate", np.maximum


class Erode(Extremum):
    name, pick = "erode", np.minimum
    nans_first = True


class Median(Rank):
    name = "median"
    largest_size = largest_footprint = LARGEST_MEDIAN
    # The reference sorts a copy of each cell.
    band_size = 1 << 17

    def one_pass(self, source: TensorInfo, dest: TensorInfo) -> Pass:
        count, defines = sum(self._cells), _key_defines(source, dest)
        if count > _LARGEST_NETWORK:
            defines |= {"RANK": count // 2, "MASKED": self.mask is not None}
            taps = len(self._cells) * 8 * source.dtype.itemsize
            # A block of wider keys would loop for longer than some drivers allow.
            rows = int(source.dtype.itemsize == 1)
            return Pass("median_search.comp", self.reach, defines, 0, rows, taps, self._mask_words)
        places = itertools.compress(np.ndindex(self.height, self.width), self._cells)
        network = Snippet("network", median_network([(x, y) for y, x in places]))
        rows = 2 if count <= 9 else 1
        return Pass("median_network.comp", self.reach, defines, rows, 0, 4 * count, (), (network,))

    def _select(self, padded: Padded) -> Array:
        stacked = np.stack(list(itertools.compress(padded.cells(), self._cells)), axis=-1)
        rank = stacked.shape[-1] // 2
        return np.partition(stacked, rank)[..., rank]


def _key_defines(source: TensorInfo, dest: TensorInfo) -> dict[str, int]:
    requantises = source.quantization != dest.quantization
    return {"REQUANTISES": requantises, "CAN_PAIR": source.dtype.itemsize == 1 and not requantises}


def _mirrored(bits: Array) -> Array:
    """The bits of floats as integers in the same order, as in keys.glsl. It undoes itself."""
    return np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)
