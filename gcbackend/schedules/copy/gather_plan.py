"""The plan of a gather: a strided copy whose source offset has a looked-up part."""

from collections.abc import Iterator

from gcbackend.core.bindings import fits
from gcbackend.core.box import DEST, SOURCE, Axis, Box
from gcbackend.core.integers import ceil_div, round_up
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, Binding, Shader
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.copying import SMALLEST_TILED_BYTES
from gcbackend.schedules.copy.direct import plan_direct
from gcbackend.schedules.copy.indices import INDEX, Lookup
from gcbackend.schedules.copy.row_tiles import row_tiles
from gcbackend.schedules.copy.shuffle import NO_SKEW, USUAL_SLOTS, slot_capacity, slots_for
from gcbackend.schedules.copy.strips import plan_strips
from gcbackend.schedules.copy.transform import Transform
from gcbackend.schedules.copy.transpose import is_transposition, plan_transpose
from gcbackend.schedules.legacy import SECTOR_BYTES

# Longer rows are read well straight from memory.
_LONGEST_STAGED_ROW = 64
# Picks are 16-bit byte addresses.
_MOST_SLOTS = 3072


def plan_gather(
    builder: PlanBuilder,
    box: Box,
    source: int,
    dest: int,
    lookup: Lookup,
    transform: Transform,
) -> None:
    """Gather a box of (source, destination, index) sides."""
    for part in _split(transform.elements(box.in_dest_order()), lookup, builder.limits):
        rows = part.widened()
        tiled = not transform.conversion and _needs_tiles(rows, lookup, builder.limits)
        arguments = builder, rows, source, dest, lookup, transform
        if tiled and (_plan_staged(*arguments) or plan_strips(*arguments)):
            continue
        transposes = tiled and is_transposition(rows, transform, lookup)
        plan = plan_transpose if transposes else plan_direct
        plan(*arguments)


def _needs_tiles(rows: Box, lookup: Lookup, limits: Limits) -> bool:
    row_bytes = rows.items[SOURCE]
    return (
        row_bytes < _LONGEST_STAGED_ROW
        and rows.size * row_bytes >= SMALLEST_TILED_BYTES
        and all(axis.size for axis in lookup.axes)
        and fits(lookup.source_binding(rows, 0, limits), limits)
    )


def _split(box: Box, lookup: Lookup, limits: Limits) -> Iterator[Box]:
    """Halve the outermost axis, for as long as that helps.

    A source that is still too large, because indices reach all over it, is read in passes.
    """
    source_fits = fits(lookup.source_binding(box, 0, limits), limits)
    shrinks = bool(box.axes) and box.axes[0].strides[SOURCE] > lookup.reach
    if all(fits(box.binding(n, 0, limits), limits) for n in (DEST, INDEX)) and (
        source_fits or not shrinks
    ):
        yield box
        return
    for half in (
        box.cut(0, 0, box.axes[0].size // 2),
        box.cut(0, box.axes[0].size // 2, box.axes[0].size),
    ):
        yield from _split(half.fused(), lookup, limits)


def _plan_staged(
    builder: PlanBuilder, box: Box, source: int, dest: int, lookup: Lookup, transform: Transform
) -> bool:
    """Plan a gather of short rows from blocks that fit shared memory, if that is what this is."""
    limits, row_bytes = builder.limits, box.items[SOURCE]
    if len(box.axes) != 2 or len(lookup.axes) != 1 or transform.resizes:
        return False
    (blocks, chosen), (offered,) = box.axes, lookup.axes
    widths = offered.size * row_bytes, chosen.size * row_bytes
    rows = Box((Axis(blocks.size, widths),), box.offsets[:INDEX], widths)
    unit = min(box.alignment(SOURCE, DEST), 4)
    needed = int(slots_for(max(widths), shifted=rows.alignment(DEST) < VECTOR_BYTES))
    capacity = slot_capacity(unit, limits, min(round_up(needed, USUAL_SLOTS), _MOST_SLOTS))
    if (
        blocks.strides != (*widths, 0)
        or chosen.strides != (0, row_bytes, lookup.dtype.itemsize)
        or offered.strides != (row_bytes,)
        or not 0 < widths[SOURCE] <= chosen.size * max(row_bytes, SECTOR_BYTES) * 2
        or needed > capacity
    ):
        return False

    lengths = builder.table(lookup.table())
    for shuffle, tiling in row_tiles(builder, rows, {0: source}, {1: dest}, unit, capacity):
        fours = shuffle.dest_slots * 4 // unit
        picks = Binding(builder.temporary(8 * fours), 0, 8 * fours)
        shader = Shader.variant(
            "copy/gather_picks.comp", GROUP_SIZE=shuffle.group_size, **lookup.defines()
        )
        parameters = {
            **lookup.parameters(box, limits),
            "unit": unit,
            "plane": shuffle.plane,
            "slot_count": shuffle.dest_slots,
            "tile_bytes": tiling.extent * widths[DEST],
            "row_bytes": row_bytes,
            "block_bytes": widths[SOURCE],
            "dest_rows": chosen.size,
        }
        bindings = lengths, picks, *lookup.bindings(box, limits)
        builder.launch(shader, parameters, ceil_div(fours, shuffle.group_size), bindings)
        shuffle.launch(picks, NO_SKEW, [tiling], transform, lookup.fill)
    return True
