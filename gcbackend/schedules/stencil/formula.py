"""What a stencil computes, apart from its border and from how its work is shared out."""

import itertools
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, DType
from gcbackend.core.plan import Snippet
from gcbackend.core.regions import BorderSize
from gcbackend.core.tuning.stencil import BlockRows, StencilTuning
from gcbackend.schedules.images import Image

if TYPE_CHECKING:
    from gcbackend.schedules.stencil.op import Stencil


class StencilPass(NamedTuple):
    """One run over an image of a shader that includes stencil/schedule.glsl."""

    shader: str
    halo: BorderSize
    defines: Mapping[str, int]
    rows: BlockRows
    # Reads for each element, or as much other work, by which launches are kept short.
    taps: int
    # What the shader's `formula_word` reads.
    words: tuple[int, ...] = ()
    snippets: tuple[Snippet, ...] = ()
    mixes_channels: bool = False
    # The most elements in each kind of block, for a formula that takes much code for each.
    most_held: int = sys.maxsize
    most_streamed: int = sys.maxsize
    # Likewise for an invocation's part of a tile.
    most_tiled: int = sys.maxsize
    # The registers that each total takes.
    total_words: int = 1
    # The slices that it reads before and after an element's own, with `need_slice`.
    depth_halo: tuple[int, int] = (0, 0)
    # The `words` of further launches, each of which combines its results with those stored.
    later_words: tuple[tuple[int, ...], ...] = ()
    # Whether workgroups share it out in tiles, which only separable.glsl takes.
    is_tiled: bool = False
    # The registers in which a tile keeps the formula's own words.
    held_words: int = 0
    # Whether the order of its terms shows in the result. An image's size must not then change it.
    rounds: bool = False

    @property
    def height(self) -> int:
        return self.halo.top + 1 + self.halo.bottom

    @property
    def width(self) -> int:
        return self.halo.left + 1 + self.halo.right


class TwoPasses(NamedTuple):
    """A separable formula as a pass down into a temporary of some dtype, and a pass across it."""

    down: StencilPass
    across: StencilPass
    dtype: DType


class DepthFirst(NamedTuple):
    """A separable formula over volumes. Its first pass is written as one down an image."""

    along_depth: StencilPass
    # The ways to go on within each slice, from a temporary of `dtype`. There may be no more to do.
    rest: Sequence[StencilPass | TwoPasses]
    dtype: DType


Way = StencilPass | TwoPasses | DepthFirst


class Padded(NamedTuple):
    """Stored values in the source's own layout, with the formula's halo around them."""

    values: Array
    image: Image
    halo: BorderSize
    # The words of the formula's `params`.
    params: Array | None = None
    depth_halo: tuple[int, int] = (0, 0)
    # A volume's halo could be far larger than itself. So along each of its axes, these say where
    # in `values` the padded positions lie.
    places: Mapping[int, Array] | None = None

    def at(self, dy: int, dx: int) -> Array:
        rows = list(self.shifts(self.values, self.image.height_axis))[self.halo.top + dy]
        return list(self.shifts(rows, self.image.width_axis))[self.halo.left + dx]

    def cells(self) -> Iterator[Array]:
        """The values under each cell of the neighbourhood, slice by slice and row by row."""
        cells: Iterator[Array] = iter([self.values])
        for axis in self.image.spatial_axes:
            cells = itertools.chain.from_iterable(map(partial(self.shifts, axis=axis), cells))
        return cells

    def shifts(self, values: Array, axis: int) -> Iterator[Array]:
        """What lies under each position of the window, as it slides along a padded axis."""
        top, right, bottom, left = self.halo
        size = 1 + (left + right, top + bottom, sum(self.depth_halo))[self.image.width_axis - axis]
        if self.places is None:
            return shifts(values, axis, size)
        return (values.take(places, axis) for places in shifts(self.places[axis], 0, size))


class StencilFormula(ABC):
    """A function of each element's neighbourhood. Formulas are immutable and hashable."""

    # Elements that `evaluate` is given at once, which bounds the reference's memory.
    band_size = 1 << 22

    name: str
    # Whether it takes the layouts of volumes.
    takes_volumes = False
    # A subclass of `Stencil` that has other ways to plan it.
    op: ClassVar["type[Stencil] | None"] = None

    @property
    @abstractmethod
    def halo(self) -> BorderSize:
        """How far the formula reads."""

    @property
    def depth_halo(self) -> tuple[int, int]:
        """The slices of a volume that it reads before and after an element's own."""
        return 0, 0

    @property
    def params(self) -> TensorInfo | None:
        """A vector of words that each call supplies, which the shader's `param_word` reads."""
        return None

    def is_uniform(self, axis: str) -> bool:
        """Whether it does the same at every position along the layout's axis of this letter."""
        return True

    def check(self, dest: TensorInfo) -> None:  # noqa: B027 (most formulas are sound once made)
        """Raise if the formula cannot give this result."""

    @abstractmethod
    def passes(self, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning) -> Iterator[Way]:
        """The ways to compute it, best first. A single pass gives way unless it is quick."""

    @abstractmethod
    def evaluate(self, padded: Padded, source: TensorInfo, dest: TensorInfo) -> Array:
        """The stored results, with NumPy."""


@dataclass(frozen=True, eq=False)
class BoxFormula(StencilFormula):
    """One that reads a box. As in SciPy, an even side has its extra cell before the element."""

    depth: int
    height: int
    width: int

    @property
    def halo(self) -> BorderSize:
        height, width = self.height, self.width
        return BorderSize(height // 2, (width - 1) // 2, (height - 1) // 2, width // 2)

    @property
    def depth_halo(self) -> tuple[int, int]:
        return self.depth // 2, (self.depth - 1) // 2


def shifts(values: Array, axis: int, size: int) -> Iterator[Array]:
    """The values under each position of a window that slides along an axis."""
    windows = np.lib.stride_tricks.sliding_window_view(values, size, axis)
    return (windows[..., position] for position in range(size))
