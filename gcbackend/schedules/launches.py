"""Helpers for writing plans that respect a device's limits."""

from collections.abc import Iterator, Mapping, Sequence

from gcbackend.core.integers import ceil_div, round_down, round_up
from gcbackend.core.limits import Limits
from gcbackend.core.plan import PLAIN_GROUP_WORK, VECTOR_BYTES, Binding, Launch, Parameter, Shader

# Work is counted in reads, and so many instructions take as long as one.
INSTRUCTIONS_A_READ = 8


def bind(operand: int, start: int, stop: int, limits: Limits) -> Binding:
    """The smallest legal binding around bytes `start` to `stop` of an operand."""
    offset = round_down(start, max(limits.offset_alignment, VECTOR_BYTES))
    return Binding(operand, offset, round_up(stop, VECTOR_BYTES) - offset)


def fits(binding: Binding, limits: Limits) -> bool:
    return binding.size <= limits.max_binding_bytes


def binding_capacity(limits: Limits) -> int:
    """A number of bytes that fits one binding wherever it starts."""
    slack = max(limits.offset_alignment, VECTOR_BYTES)
    return round_down(limits.max_binding_bytes - slack, VECTOR_BYTES)


def launches(
    shader: Shader,
    parameters: Mapping[str, Parameter],
    groups: int,
    bindings: Sequence[Binding],
    limits: Limits,
    work: int = 0,
) -> Iterator[Launch]:
    """Run `groups` workgroups, in launches that fit the grid and end soon (see `GROUP_INDEX`)."""
    each = max(ceil_div(work, groups or 1), PLAIN_GROUP_WORK)
    most = min(limits.max_group_count, limits.max_launch_work // each or 1)
    for first in range(0, groups, most):
        count = min(groups - first, most)
        yield Launch(shader, {"first_group": first, **parameters}, count, tuple(bindings), each)


def largest_group(wanted: int, limits: Limits) -> int:
    """The largest power of two that is at most `wanted` and that a workgroup may have."""
    return 1 << (min(wanted, limits.max_invocations).bit_length() - 1)


def divisor(value: int) -> tuple[int, int]:
    """The multiplier and shift with which the shaders' `divide` divides by `value`."""
    shift = (value - 1).bit_length()
    return (1 << 32) * ((1 << shift) - value) // value + 1, shift
