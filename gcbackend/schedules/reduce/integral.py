"""Plans an integral image: across and then down in place, or else in bands (integral.comp).

A large result would have left the cache before the pass down. So the rows of each band are summed
first, and a scan down those sums gives the sum of each column above each band.
"""

from collections.abc import Iterator

from gcbackend.core.bindings import bind, binding_capacity
from gcbackend.core.integers import ceil_div, divisor, round_down
from gcbackend.core.numbers import dtype_code
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Parameter, Variant
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Expr, Load
from gcbackend.schedules.builder import DeclinedError, PlanBuilder, largest_group
from gcbackend.schedules.images import Image
from gcbackend.schedules.reduce.line_scan import plan_line_scan
from gcbackend.schedules.reduce.lines import Lines
from gcbackend.schedules.reduce.planning import plan_reduction
from gcbackend.schedules.reduce.reducers import Kind, Reducer

# Each channel's totals take shared memory and loop turns.
_MOST_CHANNELS = 4
# A tile is up to 150 loop turns, of which some drivers allow 32,768.
_MOST_TILES = 200
# Their totals are added one by one, and the rounding errors of more would pass the manual's bound.
_MOST_FLOAT_TILES = 48


def plan_integral(
    builder: PlanBuilder, image: Image, source: Operand, dest: Operand, dequantized: Expr | None
) -> None:
    if not dequantized and builder.tries(lambda: _in_bands(builder, image, source, dest)):
        return
    plan_line_scan(builder, Lines.of(source, dest, image.shape, 2), dequantized, in_place=False)
    if image.shape[1] > 1:
        plan_line_scan(builder, Lines.of(dest, dest, image.shape, 1), None, in_place=True)


def _in_bands(builder: PlanBuilder, image: Image, source: Operand, dest: Operand) -> None:
    tuning, limits = builder.tuning.reduce, builder.limits
    planes, height, width, channels = image.shape
    if channels > _MOST_CHANNELS or any(x.expr or not x.view.is_dense for x in (source, dest)):
        raise DeclinedError
    rows, length = round_down(tuning.band_rows, channels), width * channels
    room = limits.max_shared_bytes // (WORD_BYTES * (tuning.band_rows + _MOST_CHANNELS + 2))
    group_size = largest_group(min(tuning.band_group_size, room), limits) // tuning.band_rows * rows
    bands = ceil_div(height, rows)
    most_tiles = _MOST_FLOAT_TILES if dest.view.dtype.kind == "f" else _MOST_TILES
    if (
        dest.view.nbytes < tuning.smallest_banded_bytes
        or planes * bands < tuning.fewest_bands
        or bands == 1
        or not group_size // 2 < length <= most_tiles * group_size
        or rows * length * WORD_BYTES > binding_capacity(limits)
    ):
        raise DeclinedError

    source, dest = (
        x._replace(view=View.dense(x.view.dtype, (planes, height, length), x.view.offset))
        for x in (source, dest)
    )
    sums = View.dense(dest.view.dtype, (planes, bands - 1, length))
    above = Operand(builder.temporary(sums.nbytes), sums)
    _sum_rows(builder, source, above, rows)
    if bands > 2:
        plan_line_scan(builder, Lines.of(above, above, sums.shape, 1), None, in_place=True)
    shader = Variant.of(
        "ops/integral.comp",
        DTYPE=dtype_code(source.view.dtype),
        CHANNELS=channels,
        RUN=rows,
        GROUP_SIZE=group_size,
    )
    _launch_bands(builder, shader, (dest, source, above), rows)


def _sum_rows(builder: PlanBuilder, source: Operand, sums: Operand, rows: int) -> None:
    """Those of each band but the last."""
    (planes, bands, length), (plane, row, item) = sums.view.shape, source.view.strides
    shape = planes, bands, rows, length
    terms = source.view._replace(shape=shape, strides=(plane, rows * row, row, item))
    totals = sums.view.at([range(planes), range(bands), None, range(length)]).broadcast_to(shape)
    reducer = Reducer(Kind.SUM, terms.dtype, totals.dtype)
    plan_reduction(builder, reducer, Load(source.buffer, terms), Load(sums.buffer, totals), [2])


def _launch_bands(
    builder: PlanBuilder, shader: Variant, operands: tuple[Operand, Operand, Operand], rows: int
) -> None:
    (dest, source, above), limits = (operand.view for operand in operands), builder.limits
    planes, height, length = dest.shape

    def views(part: Part) -> list[View]:
        some_planes, bands = part
        pixels = some_planes, range(height)[bands.start * rows : bands.stop * rows], range(length)
        # The first band reads none, but a binding cannot be empty.
        sums = some_planes, range(max(bands.start - 1, 0), max(bands.stop - 1, 1)), range(length)
        return [dest.at(pixels), source.at(pixels), above.at(sums)]

    def footprints(part: Part) -> Iterator[Footprint]:
        return (Footprint.bound(x.extent, (height, rows), limits) for x in views(part))

    for part in split((range(planes), range(ceil_div(height, rows))), footprints):
        (some_planes, bands), parts = part, views(part)
        bindings = [bind(x.number, *y.extent, limits) for x, y in zip(operands, parts, strict=True)]
        dest_start, source_start, above_start = (
            (view.offset + some_planes.start * view.strides[0] - binding.offset) // view.itemsize
            for view, binding in zip((dest, source, above), bindings, strict=True)
        )
        parameters: dict[str, Parameter] = {
            "by_bands": divisor(len(bands)),
            "bands": len(bands),
            "first_band": bands.start,
            "row_length": length,
            "height": height,
            "plane_stride": height * length % 2**32,
            "above_stride": above.shape[1] * length % 2**32,
            "source_start": source_start % 2**32,
            "dest_start": dest_start % 2**32,
            "above_start": (above_start - length) % 2**32,
            "last_vector": bindings[1].size // VECTOR_BYTES - 1,
        }
        builder.launch(shader, parameters, len(some_planes) * len(bands), bindings, parts[0].size)
