"""Which arguments of a call are parts of one memory, where that changes what a function does."""

from collections.abc import Sequence
from typing import NamedTuple

from gcbackend.core.integers import round_down, round_up
from gcbackend.runtime.backend import Memory
from gcbackend.tensors.storage import view_of
from gcbackend.tensors.tensor import Tensor


class Share(NamedTuple):
    """A tensor, whose lowest byte lies `offset` into memory that others use too."""

    argument: int
    # Captured memory, all of which is shared; or else the number of the tensor that stands for all.
    holder: int | Memory
    offset: int


Sharing = tuple[Share, ...]


def sharing_of(
    arguments: Sequence[Tensor],
    rebindable: Sequence[Tensor],
    fixed: Sequence[Memory],
    writes: Sequence[int],
) -> Sharing:
    """Empty unless bytes that are written may have another name. `writes` counts through all."""
    count, tensors = len(arguments), (*arguments, *rebindable)
    memories = [tensor._memory for tensor in tensors] + [*fixed]
    if all(memories.count(memories[slot]) == 1 for slot in writes):
        return ()
    extents = [view_of(tensor).extent for tensor in arguments]
    extents += [(0, memory.nbytes) for memory in memories[count:]]
    groups: dict[Memory, list[int]] = {}
    for slot, memory in enumerate(memories):
        groups.setdefault(memory, []).append(slot)
    step = tensors[0]._device._target.alignment
    bound = [(round_down(start, step), round_up(stop, step)) for start, stop in extents]
    if not any(
        other != slot and bound[other][0] < bound[slot][1] and bound[slot][0] < bound[other][1]
        for slot in writes
        for other in groups[memories[slot]]
    ):
        return ()
    shares: list[Share] = []
    for memory, slots in groups.items():
        if len(slots) > 1:
            lowest = min(extents[slot][0] for slot in slots)
            holder = memory if memory in fixed else slots[-1] if slots[-1] >= count else slots[0]
            shares += (Share(n, holder, extents[n][0] - lowest) for n in slots if n < len(tensors))
    return tuple(shares)


def for_trace(sharing: Sharing, given: Sequence[Tensor], count: int) -> Sharing:
    """To a trace, only the first `count` of the `given` tensors are arguments."""
    return tuple(
        share._replace(holder=given[share.holder]._memory)
        if isinstance(share.holder, int) and share.holder >= count
        else share
        for share in sharing
        if share.argument < count
    )
