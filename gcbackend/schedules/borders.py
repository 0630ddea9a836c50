"""How an image continues past its edges. A constant border's value is an input of the op."""

from enum import StrEnum, auto
from typing import Any

import numpy as np

from gcbackend.core.arguments import as_choice
from gcbackend.core.numbers import Array


class Border(StrEnum):
    """In the order of the numbers in borders.glsl."""

    REPLICATE = auto()
    CONSTANT = auto()
    REFLECT = auto()
    REFLECT101 = auto()
    WRAP = auto()
    UNDEFINED = auto()

    @staticmethod
    def of(name: Any, constant: Any = None, default: str = "replicate") -> "Border":
        """From a call's `border` and `constant`. Beside another default, a constant is a slip."""
        if name is None and constant is not None and default != Border.CONSTANT:
            raise ValueError(
                f"a constant was given, but the default border is {default!r}: "
                "pass border='constant' too"
            )
        return BORDERS[as_choice(default if name is None else name, BORDERS, "border")]

    @property
    def number(self) -> int:
        """What borders.glsl calls this border."""
        return _NUMBERS[self]

    def sources(self, positions: Array, length: int) -> Array:
        """Where positions along an axis are read from; -1 stands for the constant."""
        sources: Array = np.clip(positions, 0, length - 1)
        if self is Border.CONSTANT:
            sources = np.where(sources == positions, positions, -1)
        elif self is Border.WRAP:
            sources = positions % length
        elif self in (Border.REFLECT, Border.REFLECT101):
            repeated = self is Border.REFLECT
            period = max(1, 2 * (length - 1 + repeated))
            phase = positions % period
            sources = np.where(phase < length, phase, period - phase - repeated)
        return sources

    @property
    def needs_table(self) -> bool:
        """Whether a shader must look up its `sources`, and cannot take the nearest position."""
        return self in (Border.REFLECT, Border.REFLECT101, Border.WRAP)

    def read(self, images: Array, rows: Array, columns: Array, constant: Array | None) -> Array:
        """`images[:, rows, columns]` of an array in an `Image`'s shape, at any positions.

        A constant border's `constant` has a value for each plane and channel.
        """
        rows, columns = self.sources(rows, images.shape[1]), self.sources(columns, images.shape[2])
        values = images[:, rows, columns]
        if constant is not None:
            values[:, (rows < 0) | (columns < 0)] = constant[:, None]
        return values


BORDERS = {border.value: border for border in Border}
_NUMBERS = {border: number for number, border in enumerate(Border)}
