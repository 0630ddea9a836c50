"""What a stencil computes, apart from its border and its schedule."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.plan import Snippet
from gcbackend.core.regions import BorderSize
from gcbackend.schedules.images import Border, Image
from gcbackend.schedules.legacy import Steps

# The cells of the largest dense window whose loops are all unrolled.
LARGEST_HELD = 49


class Pass(NamedTuple):
    """One run of a shader from `shaders/stencil` over an image."""

    shader: str
    reach: BorderSize
    defines: Mapping[str, int]
    # The rows of a block whose neighbourhood is held whole, and of one that reads it a row at a
    # time. Longer formulas take fewer than the most, 8, and 0 rules that way out.
    held_rows: int
    streamed_rows: int
    # Reads for each element, or as much other work, by which launches are kept short.
    taps: int
    constants: tuple[int, ...] = ()
    snippets: tuple[Snippet, ...] = ()
    mixes_channels: bool = False
    # The most elements in each kind of block, for a formula that takes much code for each.
    most_held: int = sys.maxsize
    most_streamed: int = sys.maxsize


class TwoPasses(NamedTuple):
    """A separable formula as a pass down into a temporary, and a pass across it."""

    down: Pass
    across: Pass
    # What the first pass makes of a constant border. Its dtype is the temporary's.
    constant: Array


class Formula(ABC):
    """A function of each element's neighbourhood. Formulas are immutable and hashable."""

    # Elements that `evaluate` is given at once, which bounds the reference's memory.
    band_size = 1 << 22

    name: str

    @property
    @abstractmethod
    def reach(self) -> BorderSize:
        """How far the formula reads."""

    def is_uniform(self, axis: str) -> bool:
        """Whether it does the same at every position along the layout's axis of this letter."""
        return True

    def check(self) -> None:  # noqa: B027 (most formulas are sound once made)
        """Raise if the formula cannot be used."""

    def check_use(self, dest: TensorInfo, border: Border) -> None:  # noqa: B027
        """Raise if the formula cannot keep its meaning with this result and border."""

    @abstractmethod
    def one_pass(self, source: TensorInfo, dest: TensorInfo) -> Pass | None:
        """None if the formula needs two."""

    def two_passes(self, source: TensorInfo, dest: TensorInfo, constant: Array) -> TwoPasses | None:
        """None unless the formula is separable."""
        return None

    def steps(self, source: TensorInfo, dest: TensorInfo, image: Image) -> Steps | None:
        """None unless the formula can join a chain of pointwise operations."""
        return None

    @abstractmethod
    def evaluate(self, padded: "Padded", source: TensorInfo, dest: TensorInfo) -> Array:
        """The stored results, with NumPy."""


class Padded(NamedTuple):
    """Stored values in the source's own layout, extended on each side by the formula's reach."""

    values: Array
    image: Image
    reach: BorderSize

    def at(self, dy: int, dx: int) -> Array:
        top, right, bottom, left = self.reach
        rows = list(shifts(self.values, self.image.height_axis, top + 1 + bottom))
        return list(shifts(rows[top + dy], self.image.width_axis, left + 1 + right))[left + dx]

    def cells(self) -> Iterator[Array]:
        """The values under each cell of the neighbourhood, row by row."""
        top, right, bottom, left = self.reach
        for rows in shifts(self.values, self.image.height_axis, top + 1 + bottom):
            yield from shifts(rows, self.image.width_axis, left + 1 + right)


def shifts(values: Array, axis: int, size: int) -> Iterator[Array]:
    """The values under each position of a window that slides along an axis."""
    windows = np.lib.stride_tricks.sliding_window_view(values, size, axis)
    return (windows[..., position] for position in range(size))


def reach_of(height: int, width: int) -> BorderSize:
    return BorderSize(height // 2, width // 2)


def block_rows(height: int, width: int, separable: bool) -> tuple[int, int]:
    """The held and streamed rows of a reduction. Taller blocks share more, and compile slower."""
    if height == 1:
        return (4 if width <= 7 else 2), 1
    if separable and width == 1:
        return (4 if height <= 7 else 8), 8
    if separable:
        return (4 if max(height, width) <= 9 else 0), 8
    cells = height * width
    return (4 if cells <= 25 else 2 if cells <= LARGEST_HELD else 0), (2 if width <= 7 else 1)


def float_bits(value: float) -> int:
    with np.errstate(over="ignore"):
        return int(np.array(value, np.float32).view(np.uint32))
