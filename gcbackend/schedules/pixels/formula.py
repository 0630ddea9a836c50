"""What is computed from several images, apart from their border and the sharing out of work."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.plan import Snippet
from gcbackend.core.tuning import Tuning
from gcbackend.schedules.stencil.formula import Padded, StencilFormula
from gcbackend.schedules.stencil.grid import Piece


class Subsampling(NamedTuple):
    """Pixel (y, x) reads a source at (y >> down, x >> across). Such a source has no halo."""

    down: int = 0
    across: int = 0

    def read_by(self, piece: Piece) -> Piece:
        rows, columns = (
            range(span.start >> shift, ((span.stop - 1) >> shift) + 1)
            for span, shift in ((piece.rows, self.down), (piece.columns, self.across))
        )
        return piece._replace(rows=rows, columns=columns)


class PixelPass(NamedTuple):
    """A shader that includes pixels/schedule.glsl."""

    shader: str
    defines: Mapping[str, int | str]
    snippets: tuple[Snippet, ...]
    # For each source, whether it is read in other channels than the one being computed.
    mixes_channels: tuple[bool, ...]
    # The most elements in a run, for each of which the formula is repeated. 0 rules runs out.
    most_elements: int
    # Whether a pixel near an edge has the nearest window that lies inside, and so needs no border.
    stays_inside: bool = False


class PixelFormula(StencilFormula):
    @abstractmethod
    def pixel_pass(self, tuning: Tuning) -> PixelPass:
        """The way to compute it from several sources."""

    @abstractmethod
    def evaluate_pixels(
        self, padded: Sequence[Padded], sources: Sequence[TensorInfo], dest: TensorInfo, layout: str
    ) -> Array:
        """The stored results, in this layout, with NumPy."""
