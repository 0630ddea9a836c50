"""Plans a formula as one pass over an image, or as two with a temporary between them."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import Array
from gcbackend.core.plan import VECTOR_BYTES, Plan
from gcbackend.core.target import Target
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.images import Border, Image
from gcbackend.schedules.legacy import Port
from gcbackend.schedules.stencil.formula import Formula, Pass
from gcbackend.schedules.stencil.planner import PassPlanner
from gcbackend.schedules.stencil.sides import Side
from gcbackend.schedules.stencil.staging import Staging
from gcbackend.schedules.stencil.surfaces import Piece, Surface

_BAND_BYTES = 72 << 20


class Operand(NamedTuple):
    info: TensorInfo
    side: Side
    surface: Surface

    @classmethod
    def behind(cls, number: int, info: TensorInfo, port: Port, image: Image) -> Self | None:
        """None if the schedules cannot reach the elements, or tell the steps their position."""
        surface = Surface.behind(number, port, image)
        if port.steps and port.steps.axis in (image.height_axis, image.width_axis):
            return None
        return cls(info, Side.of(info, port), surface) if surface else None


def plan_passes(
    formula: Formula,
    source: Operand,
    dest: Operand,
    image: Image,
    border: Border,
    pieces: Sequence[Piece],
    limits: Limits,
) -> Plan | None:
    """None if the source has steps that are better taken in a pass of their own."""
    builder = PlanBuilder(2, Target(limits))
    planner: Callable[[Pass, Side, Side, Array], PassPlanner]
    planner = functools.partial(PassPlanner, builder, Staging(builder), image, border)
    constant = border.constant(source.info.dtype)

    one = formula.one_pass(source.info, dest.info)
    two = formula.two_passes(source.info, dest.info, constant)
    single = None if one is None else planner(one, source.side, dest.side, constant)
    if single is not None and (two is None or single.runs_in_blocks()):
        if not single.gains_by_fusing():
            return None
        for piece in pieces:
            single.plan(piece, source.surface, dest.surface)
    elif two is not None:
        # Scales apply to the final sums, and so the first pass sees none.
        between = Side(two.constant.dtype, two.constant.dtype)
        down = planner(two.down, source.side._replace(quantization=None), between, constant)
        scaled = between._replace(quantization=source.side.quantization)
        across = planner(two.across, scaled, dest.side, two.constant)
        if not down.gains_by_fusing():
            return None
        _plan_bands(down, across, pieces, source.surface, dest.surface)
    return builder.finish()


def _plan_bands(
    down: PassPlanner,
    across: PassPlanner,
    pieces: Sequence[Piece],
    source: Surface,
    dest: Surface,
) -> None:
    """Go band by band, so that the temporary stays small."""
    image = down.image
    item = down.dest.dtype.itemsize
    pixel = image.channels * item
    bands = [band for piece in pieces for band in _bands(piece, image.width * pixel)]
    most_rows = max((len(band.planes) * len(band.rows) for band in bands), default=0)
    temporary = down.builder.temporary(most_rows * image.width * pixel + VECTOR_BYTES)
    for band in bands:
        whole_rows = band._replace(columns=range(image.width))
        # In step with the destination, so that both passes can skew their blocks.
        lead = dest.address(whole_rows) // across.dest.in_memory.itemsize * item % VECTOR_BYTES
        middle = Surface.holding(temporary, whole_rows, pixel, lead)
        down.plan(band._replace(columns=across.sources(band).columns), source, middle)
        across.plan(band, middle, dest)


def _bands(piece: Piece, row_bytes: int) -> Iterator[Piece]:
    rows = len(piece.planes) * len(piece.rows)
    if rows > 1 and rows * row_bytes > _BAND_BYTES and (halves := piece.halves()):
        for half in halves:
            yield from _bands(half, row_bytes)
    else:
        yield piece
