"""Several wide parts written into a whole by one launch: join.comp."""

from collections.abc import Sequence

from gcbackend.core.box import Box
from gcbackend.core.integers import ceil_div, divisor
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, Parameter
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.shuffle import FIRST_PART, parts_snippet
from gcbackend.schedules.copy.transform import Transform
from gcbackend.schedules.legacy import split_to_fit

_GROUP_SIZE = 128
_TURNS = 2


def most_joined(limits: Limits) -> int:
    """The parts that one launch has room for, in its parameters and its bindings."""
    return min(24, limits.max_bindings - FIRST_PART, limits.max_binding_bytes // 32)


def plan_join(
    builder: PlanBuilder, box: Box, dest: int, sources: Sequence[int], transform: Transform
) -> None:
    """Copy rows from the box's later sides to their places in its first. A row must fit a binding.

    `box.offsets[0]` is where the first part goes, and the others follow it.
    """
    for rows in split_to_fit(box, builder.limits):
        operands = enumerate((dest, *sources))
        written, *read = (rows.binding(side, operand, builder.limits) for side, operand in operands)
        dest_start, groups = rows.offsets[0] - written.offset, 0
        table: list[int] = []
        ends = []
        for width, offset, binding in zip(rows.items[1:], rows.offsets[1:], read, strict=True):
            lead = Box(rows.axes, (dest_start,), (width,)).largest_lead(0, VECTOR_BYTES)
            slots = ceil_div(lead + width, VECTOR_BYTES)
            table += groups, slots, *divisor(slots), width, offset - binding.offset, dest_start, 0
            dest_start += width
            groups += ceil_div(rows.size * slots, _GROUP_SIZE * _TURNS)
            ends.append(groups)
        shader = transform.shader(
            "copy/join.comp",
            parts_snippet(len(sources), 0),
            GROUP_SIZE=_GROUP_SIZE,
            TURNS=_TURNS,
            SOURCE_COUNT=len(sources),
            ALIGNED=rows.alignment(*range(len(rows.items))) == VECTOR_BYTES,
        )
        parameters: dict[str, Parameter] = {
            "rows": rows.size,
            "dest_row_bytes": rows.axes[0].strides[0],
            "ends": ends,
        }
        builder.launch(shader, parameters, groups, (builder.table(table), written, *read))
