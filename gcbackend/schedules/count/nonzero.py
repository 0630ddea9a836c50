"""The positions of a mask's true elements, in order: nonzero.comp."""

from gcbackend.core.bindings import bind
from gcbackend.core.integers import ceil_div, round_down, round_up
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Variant
from gcbackend.expr.operand import Operand
from gcbackend.schedules.builder import DeclinedError, PlanBuilder, largest_group

# As in nonzero.comp.
_CARRIES, _BYTES_AN_INVOCATION = 2, 32
# More would be too many turns of an invocation's loops.
_MOST_TILES = 256


def plan_nonzero(builder: PlanBuilder, mask: Operand, dest: Operand) -> None:
    """`dest` has exactly one word for each true element."""
    if not (mask.is_plain and dest.is_plain):
        raise DeclinedError
    limits, tuning = builder.limits, builder.tuning.count
    size, count = mask.view.size, dest.view.size
    group_size = largest_group(tuning.group_size, limits)
    tile, most_groups = group_size * _BYTES_AN_INVOCATION, tuning.most_mask_groups
    # Parts and passes start where a binding may, so each can fill one.
    room = round_down(limits.max_binding_bytes, max(limits.offset_alignment, VECTOR_BYTES))
    part_bytes, pass_count = min(size, room, most_groups * _MOST_TILES * tile), room // WORD_BYTES
    share = round_up(ceil_div(part_bytes, most_groups), tile)
    count_bytes = (_CARRIES + ceil_div(part_bytes, share)) * WORD_BYTES
    counts = bind(builder.temporary(count_bytes), 0, count_bytes, limits)
    counting, writing = (
        Variant.of("count/nonzero.comp", GROUP_SIZE=group_size, WRITES=writes)
        for writes in (False, True)
    )
    for part, first in enumerate(range(0, size, part_bytes)):
        stop = min(first + part_bytes, size)
        read, groups = bind(mask.number, first, stop, limits), ceil_div(stop - first, share)
        # The places that this part's positions can have, whatever the mask holds.
        lowest = round_down(max(count - (size - first), 0), pass_count)
        starts = range(lowest, min(stop, count), pass_count)
        for start in starts:
            end = min(start + pass_count, count)
            parameters = {
                "byte_count": stop - first,
                "share_bytes": share,
                "part": part,
                "first_position": first,
                "pass_start": start,
                "pass_count": end - start,
            }
            if start == lowest:
                builder.launch(counting, parameters, groups, (read, counts), stop - first)
            written = bind(dest.number, start * WORD_BYTES, end * WORD_BYTES, limits)
            builder.launch(writing, parameters, groups, (read, counts, written), stop - first)
