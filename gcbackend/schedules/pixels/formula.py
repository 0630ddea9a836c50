"""What is computed from several images, apart from their border and the sharing out of work."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.plan import Snippet
from gcbackend.core.tuning import Tuning
from gcbackend.schedules.stencil.formula import Padded, StencilFormula


class PixelPass(NamedTuple):
    """A shader that includes pixels/schedule.glsl."""

    shader: str
    defines: Mapping[str, int]
    snippets: tuple[Snippet, ...]
    # For each source, whether it is read in other channels than the one being computed.
    mixes_channels: tuple[bool, ...]
    # The most elements in a run, for each of which the formula is repeated. 0 rules runs out.
    most_elements: int


class PixelFormula(StencilFormula):
    @abstractmethod
    def pixel_pass(self, tuning: Tuning) -> PixelPass:
        """The way to compute it from several sources."""

    @abstractmethod
    def evaluate_pixels(
        self, padded: Sequence[Padded], sources: Sequence[TensorInfo], dest: TensorInfo, layout: str
    ) -> Array:
        """The stored results, in this layout, with NumPy."""
