"""Chooses the passes of a formula, and the temporaries between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import DType
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.images import Image
from gcbackend.schedules.stencil.formula import (
    DepthFirst,
    StencilFormula,
    StencilPass,
    TwoPasses,
    Way,
)
from gcbackend.schedules.stencil.grid import Piece
from gcbackend.schedules.stencil.passes import Pass, Staging
from gcbackend.schedules.stencil.pieces import holding

# Scales apply to the final sums, and so an earlier pass sees none.
_NO_SCALES = None, None

_Way = TypeVar("_Way", bound=Way)
# Gives a `StencilPass` its operands.
_AsPass = partial[Pass]


@dataclass
class StencilPlanner:
    """Plans a stencil as one pass, or as one along each axis with temporaries between them."""

    builder: PlanBuilder
    image: Image
    border: Border
    # A constant border's values, the formula's `params`, and the word in which it reports a fault.
    constant: Operand | None
    params: Operand | None
    error_flag: Operand | None

    def plan(
        self,
        formula: StencilFormula,
        infos: tuple[TensorInfo, TensorInfo],
        operands: tuple[Operand, Operand],
        pieces: Sequence[Piece],
    ) -> None:
        """`infos` and `operands` are the source's and the destination's."""
        if any(x and (x.expr or not x.view.is_dense) for x in (self.constant, self.params)):
            raise DeclinedError
        source, dest = map(self._as_images, operands)
        dtypes, scales = (
            (infos[0].dtype, infos[1].dtype),
            (infos[0].quantization, infos[1].quantization),
        )
        tuning, reach = self.builder.tuning.stencil, max(*formula.halo, *formula.depth_halo)
        staging = Staging(
            self.builder, tuning.grown(tuning.staging_bytes, reach, infos[1].nbytes // 4)
        )
        as_pass = partial(
            Pass,
            self,
            self.image,
            source=source,
            dest=dest,
            dtypes=dtypes,
            scales=scales,
            staging=staging,
        )
        way = _choose(list(formula.passes(*infos, tuning)), as_pass)
        if isinstance(way, DepthFirst):
            room = tuning.grown(tuning.volume_band_bytes, reach, infos[1].nbytes // 2)
            self._plan_volumes(way, as_pass, pieces, room)
        elif isinstance(way, TwoPasses):
            down, across = as_pass(way.down), as_pass(way.across)
            self._plan_bands(down, across, way.dtype, pieces, tuning.band_bytes)
        else:
            as_pass(way).plan(*pieces)

    def _as_images(self, operand: Operand) -> Operand:
        """In the `Image`'s shape. A row's elements must follow one another, at any pitch."""
        image, view = self.image, operand.view.reshaped(self.image.shape)
        if view is None or operand.axis in image.spatial_axes:
            raise DeclinedError
        view = view.tidied()
        is_whole = not any(nbytes % view.itemsize for nbytes in (view.offset, *view.strides))
        if not (is_whole and view.at((0, 0, range(image.width), range(image.channels))).is_dense):
            raise DeclinedError
        return operand._replace(view=view)

    def _plan_volumes(
        self, way: DepthFirst, as_pass: _AsPass, pieces: Sequence[Piece], room: int
    ) -> None:
        """The pass along depth makes each piece that the next one reads."""
        first = as_pass(way.along_depth)
        if not way.rest:
            for piece in pieces:
                first.plan_along_depth(piece)
            return
        between = View.dense(way.dtype, self.image.shape)
        maker = replace(first, dtypes=(first.dtypes[0], way.dtype), scales=_NO_SCALES)
        # Only pieces of this source ever exist, and so it has no buffer.
        as_pass = partial(as_pass, source=Operand(0, between), dtypes=(way.dtype, first.dtypes[1]))
        rest = _choose(way.rest, as_pass)
        room //= 2 if isinstance(rest, TwoPasses) else 1
        staging = Staging(self.builder, min(room, between.nbytes))
        if isinstance(rest, TwoPasses):
            down = as_pass(rest.down, staging=staging, maker=maker)
            self._plan_bands(down, as_pass(rest.across), rest.dtype, pieces, room)
        else:
            as_pass(rest, staging=staging, maker=maker).plan(*pieces)

    def _plan_bands(
        self, down: Pass, across: Pass, dtype: DType, pieces: Sequence[Piece], room: int
    ) -> None:
        """Go band by band, so that the temporary between the passes stays small."""
        image, dest = self.image, across.dest.view
        down = replace(down, dtypes=(down.dtypes[0], dtype), scales=_NO_SCALES)
        across = replace(across, dtypes=(dtype, across.dtypes[1]))
        whole = View.dense(dtype, image.shape)
        plane, row = whole.strides[:2]

        def footprints(part: Part) -> Iterator[Footprint]:
            need = len(part[0]) * len(part[1]) * row
            yield Footprint(need, room, down.thrifty_cuts(part, (plane, row, 0, 0)))

        bands = [Piece(*part) for piece in pieces for part in split(piece, footprints)]
        most_rows = max(len(band.planes) * len(band.rows) for band in bands)
        temporary = self.builder.temporary(most_rows * row + VECTOR_BYTES)
        for band in bands:
            rows = Piece(band.planes, band.rows, range(image.width), range(image.channels))
            # In step with the destination, so that both passes know their shifts.
            lead = dest.at(rows).offset // dest.itemsize * dtype.itemsize % VECTOR_BYTES
            between = Operand(temporary, holding(rows, whole).shifted(lead))
            first = band._replace(columns=across.sources(band).columns)
            replace(down, dest=between).plan(first)
            replace(across, source=between).plan(band)


def _choose(ways: Sequence[_Way], as_pass: _AsPass) -> _Way:
    """The first, but a single pass gives way unless it is quick."""
    for way in ways[:-1]:
        if not isinstance(way, StencilPass) or as_pass(way).is_quick():
            return way
    return ways[-1]
