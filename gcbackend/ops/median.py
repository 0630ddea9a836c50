"""`median`: a stencil under a small window of an image. Others go to the median schedule."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.indexing import numpy_key
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.tuning.stencil import BlockRows, StencilTuning
from gcbackend.expr.operand import Operand
from gcbackend.ops.examples import USUAL, example
from gcbackend.ops.filtering import apply_filter, filtered_axes, sized_examples
from gcbackend.ops.ranks import RankFormula
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.median.bands import BandPlanner, Strategy
from gcbackend.schedules.median.histogram import Histograms
from gcbackend.schedules.median.network import Networks
from gcbackend.schedules.median.selection import median_network
from gcbackend.schedules.stencil.formula import Padded, StencilPass
from gcbackend.schedules.stencil.op import Stencil
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.tensor import Tensor

# A stencil's search visits all of a footprint's box, and must end within drivers' loop limits.
_LONGEST_STENCIL_SIDE = 15
# The cells that the reference sorts at once.
_MOST_COPIED = 1 << 22


def median(
    x: Tensor | ArrayLike,
    size: int | Sequence[int] | None = None,
    *,
    footprint: ArrayLike | None = None,
    border: str | None = None,
    constant: Tensor | ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`sorted[count // 2]` of each window. `size` and `footprint` are as in `dilate`, up to 63."""
    formula = MedianFormula.of(size, footprint, filtered_axes(x, layout))
    return apply_filter(formula, x, ImageOptions(border, constant, layout), out)


class _Median(Stencil):
    formula: "MedianFormula"

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        footprint, tuning = self.formula.footprint, builder.tuning.median
        cells, infos = int(footprint.sum()), (self.inputs[0], self.outputs[0])
        itemsize, nbytes = infos[0].dtype.itemsize, infos[0].nbytes
        fits_stencil = (
            len(footprint) == 1
            and max(footprint.shape) <= _LONGEST_STENCIL_SIDE
            and cells <= tuning.most_stencil_cells(self.image.channels, itemsize, nbytes)
        )
        takes_network = tuning.takes_network(cells, itemsize, nbytes)
        is_long_network = takes_network and cells > tuning.short_network
        # A stencil runs its network several times, which such a compiler makes slow. A band's
        # shader runs it once.
        prefers_bands = is_long_network and builder.target.traits.inlines_little
        if fits_stencil and not prefers_bands:
            super().plan(builder, sources, dests)
        elif all(self._box):
            strategy: Strategy = (
                Networks(footprint, itemsize, tuning) if takes_network else Histograms(footprint)
            )
            operands = sources[0], self._values(sources)[0], dests[0]
            planner = BandPlanner(builder, strategy, self.image, self.border, infos, *operands)
            planner.plan(tuple(self._box))


class MedianFormula(RankFormula):
    name = "median"
    largest_size = largest_footprint = 63
    op = _Median

    @property
    def footprint(self) -> Array:
        """By slice, row and column."""
        return np.frombuffer(self._cells, bool).reshape(self.depth, self.height, self.width)

    def passes(
        self, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning
    ) -> Iterator[StencilPass]:
        count, shader = sum(self._cells), "ops/median.comp"
        is_bytes = source.dtype.itemsize == 1
        searches = count > tuning.most_unrolled_cells
        searches |= is_bytes and count > tuning.largest_byte_network
        defines = self._key_defines(source, dest) | {"SEARCHES": searches}
        if searches:
            defines |= {"RANK": count // 2, "MASKED": self.mask is not None}
            taps = len(self._cells) * 8 * source.dtype.itemsize
            # A block of wider keys would loop for longer than some drivers allow.
            rows = BlockRows(0, int(is_bytes))
            yield StencilPass(shader, self.halo, defines, rows, taps, self._mask_words)
        else:
            tile = tuning.sorting_tile(count, is_bytes, source.nbytes)
            cells = tuple((x, y) for _, y, x in np.argwhere(self.footprint).tolist())
            network = median_network(cells, tuple(np.ndindex(tile.columns, tile.rows)))
            defines |= {"TILE_ROWS": tile.rows, "TILE_COLUMNS": tile.columns}
            defines["BY_SUMS"] = tile.by_sums
            rows = BlockRows(tile.block_rows)
            yield StencilPass(shader, self.halo, defines, rows, 4 * count, snippets=(network,))

    def _select(self, padded: Padded) -> Array:
        values, axes = padded.values, padded.image.spatial_axes
        for axis, places in (padded.places or {}).items():
            values = values.take(places, axis)
        sides = self.footprint.shape[-len(axes) :]
        windows = np.lib.stride_tricks.sliding_window_view(values, sides, tuple(axes))
        result = np.empty(windows.shape[: -len(axes)], windows.dtype)
        cells, rank = np.flatnonzero(self.footprint), self._cells.count(1) // 2

        def footprints(part: Part) -> Iterator[Footprint]:
            yield Footprint(math.prod(map(len, (*part, self._cells))), _MOST_COPIED, result.strides)

        for part in split(tuple(map(range, result.shape)), footprints):
            key = numpy_key(part)
            copied = windows[key].reshape(*result[key].shape, -1)
            copied = copied if self.mask is None else copied.take(cells, -1)
            result[key] = np.partition(copied, rank)[..., rank]
        return result


EXAMPLES = [
    *sized_examples(median),
    example(median, "9", USUAL, (2160, 3840), size=9),
    example(median, "volume", "uint16", (16, 120, 160), size=3, layout="DHW"),
]
