"""A gather is a strided copy whose source offset has a looked-up part: split it, and choose."""

from collections.abc import Iterator
from functools import partial

from gcbackend.core.bindings import fits
from gcbackend.core.box import DEST, SOURCE, Box
from gcbackend.core.integers import ceil_div, round_up
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Binding, Variant
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.expr.terms import Expr
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.direct import plan_direct
from gcbackend.schedules.copy.elements import as_elements, resizes
from gcbackend.schedules.copy.indices import INDEX, Indices
from gcbackend.schedules.copy.panels import plan_in_panels
from gcbackend.schedules.copy.row_tiles import row_tiles
from gcbackend.schedules.copy.shuffle import MOST_SLOTS, NO_SKEW, slot_capacity, slots_for
from gcbackend.schedules.copy.transpose import is_transposition, plan_transpose


def plan_gather(
    builder: PlanBuilder, box: Box, source: int, dest: int, expr: Expr | None, indices: Indices
) -> None:
    """The box's views are the source, the destination and the indices.

    Two more, if it has them, count the `SOURCE_CHANNEL` and `DEST_CHANNEL` of the expression.
    """
    box, tuning = as_elements(box, expr), builder.tuning.copy
    footprints = partial(gather_footprints, box, indices, builder.limits)
    for part in map(box.within, split(box.whole, footprints)):
        rows = part.only(SOURCE, DEST, INDEX).widened()
        arguments = builder, rows, source, dest, expr, indices
        if len(part.offsets) > INDEX + 1:
            plan_direct(*arguments, part.only(INDEX + 1, INDEX + 2).fused())
        elif not _needs_tiles(builder, rows, indices):
            plan_direct(*arguments)
        elif not (_plan_shuffled(*arguments) or plan_in_panels(*arguments)):
            plan = plan_transpose if is_transposition(rows, tuning, indices) else plan_direct
            plan(*arguments)


def gather_footprints(
    box: Box, indices: Indices, limits: Limits, part: Part
) -> Iterator[Footprint]:
    box = box.within(part)
    yield box.footprint(DEST, limits)
    yield box.footprint(INDEX, limits)
    # No cut shortens the indices' reach, so a source that stays too large is read in passes.
    strides = [axis.strides[SOURCE] for axis in box.axes]
    beyond = [stride if abs(stride) > indices.reach else 0 for stride in strides]
    yield Footprint.bound(indices.source_extent(box), beyond, limits)


def _needs_tiles(builder: PlanBuilder, rows: Box, indices: Indices) -> bool:
    row_bytes, limits, tuning = rows.items[SOURCE], builder.limits, builder.tuning.copy
    gpu = builder.tuning.gpu
    return (
        row_bytes < tuning.gather.longest_tiled_row
        and rows.size * row_bytes >= tuning.smallest_tiled_bytes
        and (gpu.has_shared_memory or indices.reach > gpu.l1_cache_bytes)
        and all(axis.size for axis in indices.axes)
        and fits(indices.source_binding(rows, 0, limits), limits)
    )


def _plan_shuffled(
    builder: PlanBuilder, box: Box, source: int, dest: int, expr: Expr | None, indices: Indices
) -> bool:
    """Plan a gather of short rows from blocks that fit shared memory, if that is what this is."""
    limits, tuning, row_bytes = builder.limits, builder.tuning.copy, box.items[SOURCE]
    if len(box.axes) < 2 or len(indices.axes) != 1 or resizes(box):
        return False
    (*outer, chosen), (offered,) = box.axes, indices.axes
    widths = offered.size * row_bytes, chosen.size * row_bytes
    blocks = Box(tuple(outer), box.offsets, widths).only(SOURCE, DEST)
    grain = min(box.alignment(SOURCE, DEST), WORD_BYTES)
    needed = int(slots_for(max(widths), shifted=blocks.alignment(DEST) < VECTOR_BYTES))
    wanted = min(round_up(needed, tuning.shuffle.usual_slots), MOST_SLOTS)
    capacity = slot_capacity(grain, builder.target, wanted)
    picked_bytes = chosen.size * max(row_bytes, tuning.sector_bytes)
    if (
        any(axis.strides[INDEX] for axis in outer)
        or outer[-1].strides[SOURCE] < widths[SOURCE]
        or chosen.strides != (0, row_bytes, indices.dtype.itemsize)
        or offered.strides != (row_bytes,)
        or widths[SOURCE] > picked_bytes * tuning.gather.most_staged_ratio
        or outer[-1].size * widths[DEST] < tuning.gather.smallest_tile_bytes
        or needed > capacity
    ):
        return False

    lengths = builder.table(indices.table())
    # Along one axis, a tile's blocks are evenly spaced in shared memory.
    for tile in row_tiles(builder, blocks, {0: source}, {1: dest}, grain, capacity, rank=1):
        shuffle, (read,), (written,) = tile.shuffle, tile.source_rows, tile.dest_rows
        fours = shuffle.dest_slots * 4 // grain
        picks = Binding(builder.temporary(8 * fours), 0, 8 * fours)
        shader = Variant.of(
            "copy/gather_picks.comp", GROUP_SIZE=shuffle.group_size, **indices.defines()
        )
        parameters = {
            **indices.parameters(box, limits),
            "grain": grain,
            "plane": shuffle.plane,
            "slot_count": shuffle.dest_slots,
            "block_count": len(read),
            "source_pitch": int(read[1]) if len(read) > 1 else widths[SOURCE],
            "dest_pitch": int(written[1]) if len(read) > 1 else widths[DEST],
            "row_bytes": row_bytes,
            "dest_rows": chosen.size,
        }
        bindings = lengths, picks, *indices.bindings(box, limits)
        builder.launch(shader, parameters, ceil_div(fours, shuffle.group_size), bindings)
        shuffle.launch(picks, NO_SKEW, tile.axes, expr, indices.fill)
    return True
