"""A scatter is a gather in reverse: positions.comp, claims.comp and scatter.comp.

Its indices first become positions: a uint32 each, counted through all the axes they select along.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from gcbackend.core.bindings import binding_capacity
from gcbackend.core.box import DEST, SOURCE, Axis, Box, axes_table
from gcbackend.core.integers import ceil_div
from gcbackend.core.limits import LARGEST_BINDING, Limits
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Variant
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View, dense_strides
from gcbackend.expr.operand import Operand
from gcbackend.schedules.builder import DeclinedError, PlanBuilder, largest_group
from gcbackend.schedules.copy.copying import plan_copy
from gcbackend.schedules.copy.direct import source_passes
from gcbackend.schedules.copy.error_flag import plan_error_flag
from gcbackend.schedules.copy.gather import gather_footprints
from gcbackend.schedules.copy.indices import INDEX, Indices

POSITION = np.dtype(np.uint32)
# That of an index out of range, and of one that has lost to another of the same position.
NOWHERE = 2**32 - 1

# A scatter has the box of the gather that would read the same elements.
_SELECTED, _VALUES = SOURCE, DEST
_UNITS = {8: "uvec2", 16: "uvec4"}


def plan_positions(
    builder: PlanBuilder, given: Operand, lengths: Sequence[int], dest: int, flag: int | None
) -> None:
    """From dense tuples of indices on axes of these lengths, to the start of a buffer."""
    axes = tuple(map(Axis, lengths, zip(dense_strides(lengths, 1))))
    indices = Indices(given.number, given.view.dtype, "fill", axes, error_flag=flag)
    if flag is not None:
        indices = plan_error_flag(builder, indices, given.view, is_read=True)
    limits, tuple_bytes = builder.limits, len(lengths) * given.view.itemsize
    group_size = largest_group(builder.tuning.count.group_size, limits)
    shader = Variant.of("copy/positions.comp", GROUP_SIZE=group_size, **indices.defines())
    items = 0, POSITION.itemsize, tuple_bytes
    tuples = Box((Axis(given.view.nbytes // tuple_bytes, items),), (0, 0, given.view.offset), items)
    for part in tuples.parts(limits):
        written = part.binding(DEST, dest, limits)
        parameters = {
            "tuple_count": part.size,
            "position_start": (part.offsets[DEST] - written.offset) // POSITION.itemsize,
            **indices.parameters(part, limits),
        }
        bindings = builder.table(indices.table()), written, *indices.bindings(part, limits)
        builder.launch(shader, parameters, ceil_div(part.size, group_size), bindings)


def plan_without_repeats(builder: PlanBuilder, positions: Operand, length: int) -> None:
    """Of dense positions below `length` that are equal, all but one become `NOWHERE`."""
    limits, tuning = builder.limits, builder.tuning.count
    most = min(length, tuning.most_claims, binding_capacity(limits) // WORD_BYTES)
    claims = builder.temporary(most * WORD_BYTES)
    bound = Box.of(View.dense(POSITION, (most,))).binding(0, claims, limits)
    group_size = largest_group(tuning.group_size, limits)
    parts = list(Box.of(positions.view).fused().parts(limits))
    for first in range(0, length, most):
        for drops in False, True:
            shader = Variant.of("copy/claims.comp", GROUP_SIZE=group_size, DROPS=drops)
            for part in parts:
                binding = part.binding(0, positions.number, limits)
                parameters = {
                    "count": part.size,
                    "position_start": (part.offsets[0] - binding.offset) // POSITION.itemsize,
                    "first_number": part.offsets[0] // POSITION.itemsize,
                    "first_claim": first,
                    "claim_count": min(most, length - first),
                }
                groups = ceil_div(part.size, group_size)
                builder.launch(shader, parameters, groups, (binding, bound))


def plan_scatter(
    builder: PlanBuilder, dest: Operand, values: Operand, positions: Operand, selected: View
) -> None:
    """The views have one shape. A position adds that element's offset in `selected` to `dest`'s."""
    axes = Box.of(selected).fused().axes or (Axis(1, (VECTOR_BYTES,)),)
    if len(axes) > 1 and selected.size > LARGEST_BINDING:
        # A shader could not divide such positions.
        raise DeclinedError
    indices = Indices(positions.number, POSITION, "fill", axes)
    box, source = Box.of(dest.view, values.view, positions.view), values.number
    if is_fill := not values.view.varying_axes:
        # One value can be written in grains as wide as the destination allows.
        box = Box.of(dest.view, dest.view, positions.view)
    box = box.widened()
    grain = math.gcd(box.alignment(_SELECTED, _VALUES), *(axis.strides[0] for axis in axes))
    box, item = box.narrowed(grain), values.view.itemsize
    if is_fill:
        start = values.view.offset
        if grain > item:
            repeated = Box((Axis(grain // item, (0, item)),), (start, 0), (item, item))
            source, start = builder.temporary(grain), 0
            plan_copy(builder, repeated, values.number, source)
        walked = (Axis(size, (steps[_SELECTED], 0, steps[INDEX])) for size, steps in box.axes)
        box = Box(tuple(walked), (box.offsets[_SELECTED], start, box.offsets[INDEX]), box.items)
    for part in split(box.whole, partial(_footprints, box, indices, builder.limits)):
        _launch(builder, box.within(part).fused(), dest.number, source, indices)


def _footprints(box: Box, indices: Indices, limits: Limits, part: Part) -> Iterator[Footprint]:
    yield from gather_footprints(box, indices, limits, part)
    yield Footprint(box.within(part).size, LARGEST_BINDING // 2, [1] * len(part))


def _launch(builder: PlanBuilder, grains: Box, dest: int, values: int, indices: Indices) -> None:
    limits, tuning, grain = builder.limits, builder.tuning.count, grains.items[_VALUES]
    group_size = largest_group(tuning.group_size, limits)
    shader = Variant.of(
        "copy/scatter.comp",
        GROUP_SIZE=group_size,
        TURNS=tuning.loads_in_flight,
        GRAIN=grain,
        GRAIN_TYPE=_UNITS.get(grain, "uint"),
        RANK=len(grains.axes) or 1,
        SELECTED_RANK=len(indices.axes),
    )
    words = axes_table(grains.axes) + axes_table(grains.axes, (INDEX, INDEX))
    table = builder.table(words + axes_table(indices.axes, (0, 0)))
    read = grains.binding(_VALUES, values, limits), grains.binding(INDEX, indices.buffer, limits)
    groups = ceil_div(grains.size, group_size * tuning.loads_in_flight)
    for written, pass_bytes in source_passes(builder, grains, dest, indices):
        parameters = {
            "grain_count": grains.size,
            "dest_start": grains.offsets[_SELECTED] - written.offset,
            "value_start": grains.offsets[_VALUES] - read[0].offset,
            "position_start": grains.offsets[INDEX] - read[1].offset,
            "pass_bytes": pass_bytes,
        }
        builder.launch(shader, parameters, groups, (table, written, *read), grains.size * grain)
