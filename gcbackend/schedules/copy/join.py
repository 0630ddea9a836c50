"""Several wide parts written into a whole by one launch: join.comp."""

from collections.abc import Sequence

from gcbackend.core.box import Box
from gcbackend.core.integers import ceil_div, divisor
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, Parameter
from gcbackend.expr.terms import Expr
from gcbackend.schedules.builder import PlanBuilder, largest_group
from gcbackend.schedules.copy.elements import copy_shader
from gcbackend.schedules.copy.shuffle import FIRST_PART, parts_snippet


def most_joined(limits: Limits) -> int:
    """The parts that one launch has room for, in its parameters, its bindings and its table."""
    return min(24, limits.max_bindings - FIRST_PART, limits.max_binding_bytes // 32)


def plan_join(
    builder: PlanBuilder, box: Box, dest: int, sources: Sequence[int], expr: Expr | None
) -> None:
    """Copy rows from the later views of a box of one axis to their places in its first.

    `box.offsets[0]` is where the first part goes, and the others follow. A row must fit a binding.
    """
    limits, tuning = builder.limits, builder.tuning.copy
    group_size, turns = largest_group(tuning.group_size, limits), tuning.parts.join_turns
    for rows in box.parts(limits):
        written, *read = (rows.binding(*each, limits) for each in enumerate((dest, *sources)))
        dest_start, groups = rows.offsets[0] - written.offset, 0
        table: list[int] = []
        ends = []
        for view, binding in enumerate(read, 1):
            width, source_start = rows.items[view], rows.offsets[view] - binding.offset
            lead = Box(rows.axes, (dest_start,), (width,)).largest_lead(0, VECTOR_BYTES)
            slots, gap = ceil_div(lead + width, VECTOR_BYTES), rows.axes[0].strides[view] - width
            table += groups, slots, *divisor(slots), width, source_start, dest_start, gap
            dest_start += width
            groups += ceil_div(rows.size * slots, group_size * turns)
            ends.append(groups)
        defines = {
            "GROUP_SIZE": group_size,
            "TURNS": turns,
            "SOURCE_COUNT": len(sources),
            "ALIGNED": rows.alignment(*range(len(rows.items))) == VECTOR_BYTES,
        }
        bindings, parts = (builder.table(table), written, *read), parts_snippet(len(sources), 0)
        shader, fused = copy_shader(builder, "copy/join.comp", defines, expr, len(bindings), parts)
        parameters: dict[str, Parameter] = {
            "rows": rows.size,
            "dest_pitch": rows.axes[0].strides[0],
            "ends": ends,
        }
        builder.launch(shader, parameters, groups, bindings + fused)
