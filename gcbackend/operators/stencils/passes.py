"""Plans a formula as one pass over an image, or as two with a temporary between them."""

import functools
from collections.abc import Callable, Iterator, Sequence

from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import round_down
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, Plan
from gcbackend.operators.builder import PlanBuilder
from gcbackend.operators.images import Border, Image
from gcbackend.operators.operation import Array
from gcbackend.operators.stencils.formula import Formula, Pass
from gcbackend.operators.stencils.planner import PassPlanner, Side, Staging
from gcbackend.operators.stencils.surfaces import Piece, Surface

_STAGING_BYTES = 8 << 20
_BAND_BYTES = 72 << 20


def plan_passes(
    formula: Formula,
    source: TensorInfo,
    target: TensorInfo,
    image: Image,
    border: Border,
    pieces: Sequence[Piece],
    limits: Limits,
) -> Plan:
    builder = PlanBuilder(2, limits)
    nbytes = min(_STAGING_BYTES, round_down(limits.max_binding_bytes, VECTOR_BYTES))
    staging = Staging(nbytes, functools.cache(lambda: builder.temporary(nbytes)))
    planner: Callable[[Pass, Side, Side, Array], PassPlanner]
    planner = functools.partial(PassPlanner, builder, staging, image, border)
    reading, writing = (Side(info.dtype, info.quantization) for info in (source, target))
    constant = border.constant(source.dtype)

    one, two = formula.one_pass(source, target), formula.two_passes(source, target, constant)
    single = None if one is None else planner(one, reading, writing, constant)
    if single is not None and (two is None or single.runs_in_blocks()):
        for piece in pieces:
            single.plan(piece, _whole(0, image, reading), _whole(1, image, writing))
    elif two is not None:
        # Scales apply to the final sums, and so the first pass sees none.
        between = two.constant.dtype
        down = planner(two.down, Side(source.dtype), Side(between), constant)
        across = planner(two.across, Side(between, source.quantization), writing, two.constant)
        _plan_bands(down, across, pieces)
    return builder.finish()


def _plan_bands(down: PassPlanner, across: PassPlanner, pieces: Sequence[Piece]) -> None:
    """Go band by band, so that the temporary stays small."""
    image = down.image
    pixel = image.channels * down.target.dtype.itemsize
    row_bytes = image.width * pixel + VECTOR_BYTES
    bands = [band for piece in pieces for band in _bands(piece, row_bytes)]
    most_rows = max((len(band.planes) * len(band.rows) for band in bands), default=0)
    temporary = down.builder.temporary(most_rows * row_bytes)
    for band in bands:
        whole_rows = band._replace(columns=range(image.width))
        middle = Surface.holding(temporary, whole_rows, pixel, VECTOR_BYTES)
        needed = band._replace(columns=across.sources(band).columns)
        down.plan(needed, _whole(0, image, down.source), middle)
        across.plan(band, middle, _whole(1, image, across.target))


def _whole(operand: int, image: Image, side: Side) -> Surface:
    return Surface.holding(operand, Piece.of(image), image.channels * side.dtype.itemsize)


def _bands(piece: Piece, row_bytes: int) -> Iterator[Piece]:
    rows = len(piece.planes) * len(piece.rows)
    if rows > 1 and rows * row_bytes > _BAND_BYTES and (halves := piece.halves()):
        for half in halves:
            yield from _bands(half, row_bytes)
    else:
        yield piece
