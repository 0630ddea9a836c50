"""Turns a plan into steps that a driver can take as they are, or refuses it."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from gcbackend.compiler import Program
from gcbackend.core.errors import DeviceError
from gcbackend.core.integers import round_up
from gcbackend.core.limits import Limits
from gcbackend.core.plan import PARAMETER_BYTES, VECTOR_BYTES, Binding, Grid, Launch, Plan, Variant
from gcbackend.runtime.hazards import Access, Hazards

# The most that every device accepts.
_MOST_GROUPS_IN_Y_OR_Z = 65535
_MOST_INVOCATIONS_IN_Z = 64


class Step(NamedTuple):
    """A launch with its parameters packed. `waits` puts a barrier before it."""

    shader: Variant
    program: Program
    parameters: bytes
    grid: Grid
    bindings: tuple[Binding, ...]
    waits: bool
    work: int


class HazardRanges(NamedTuple):
    """What steps touch before their first barrier, and after their last one."""

    opening: list[Access]
    closing: list[Access]
    has_barrier: bool

    def shifted(self, shifts: Sequence[int]) -> "HazardRanges":
        """For buffers that start so many bytes into their memories."""
        opening, closing = (
            [
                (at, start + shifts[at], stop + shifts[at], writes)
                for at, start, stop, writes in each
            ]
            for each in (self.opening, self.closing)
        )
        return HazardRanges(opening, closing, self.has_barrier)


def prepare(
    plan: Plan, sizes: Sequence[int], limits: Limits, build: Callable[[Variant], Program]
) -> tuple[list[Step], HazardRanges]:
    """Check and compile a plan's launches, and place its barriers. `sizes` is buffers' bytes."""
    steps = [
        _step(launch, build(launch.shader), sizes, limits)
        for launch in plan.launches
        if launch.groups
    ]
    if len(steps) == 1:
        accesses = _accesses(steps[0])
        return steps, HazardRanges(accesses, accesses, False)
    hazards, buffers = Hazards(), range(len(sizes))
    opening = None
    for place, step in enumerate(steps):
        accesses = _accesses(step)
        if waits := hazards.must_wait(accesses, buffers):
            steps[place] = step._replace(waits=True)
            if opening is None:
                opening = hazards.accesses()
        hazards.note(accesses, buffers, waits)
    closing = hazards.accesses()
    return steps, HazardRanges(opening or closing, closing, has_barrier=opening is not None)


def in_batches(steps: Sequence[Step], most_work: int) -> list[list[Step]]:
    """Runs of steps that each stay within `most_work`, since a watchdog times a whole submit."""
    batches: list[list[Step]] = [[]]
    work = 0
    for step in steps:
        if batches[-1] and work + step.work > most_work:
            batches.append([])
            work = 0
        batches[-1].append(step)
        work += step.work
    return batches


def check_launch(launch: Launch, program: Program, sizes: Sequence[int], limits: Limits) -> None:
    grid = launch.grid
    if fault := (
        (_bad_grid(grid, limits) if grid else _excess(launch.groups, "max_group_count", limits))
        or _bad_program(program, len(launch.bindings), limits)
        or _bad_binding(launch.bindings, sizes, limits)
    ):
        raise DeviceError(f"a launch of {launch.shader.path} was refused: {fault}")


def _step(launch: Launch, program: Program, sizes: Sequence[int], limits: Limits) -> Step:
    shader, named, groups, bindings, group_work, grid = launch
    parameters = program.pack(named)
    check_launch(launch, program, sizes, limits)
    # No API binds nothing, and even an empty allocation has room for a vector.
    bindings = tuple([b if b.size else b._replace(size=VECTOR_BYTES) for b in bindings])
    grid = grid or (groups, 1, 1)
    return Step(shader, program, parameters, grid, bindings, False, groups * group_work)


def _accesses(step: Step) -> list[Access]:
    accesses = []
    for resource in step.program.reflection.bindings:
        buffer, offset, size = step.bindings[resource.binding]
        accesses.append((buffer, offset, offset + size, resource.access != "read"))
    return accesses


def _excess(need: int, name: str, limits: Limits) -> str | None:
    """Some drivers run past their limits in silence, and lowered limits bind only here."""
    room = getattr(limits, name)
    return f"it needs {need:,}, but {name} is {room:,}" if need > room else None


def _bad_grid(grid: Grid, limits: Limits) -> str | None:
    if (count := max(grid[1:])) > _MOST_GROUPS_IN_Y_OR_Z:
        return f"it has {count:,} groups in y or z, but at most {_MOST_GROUPS_IN_Y_OR_Z:,} fit"
    return _excess(max(grid), "max_group_count", limits)


@lru_cache(maxsize=512)
def _bad_program(program: Program, bindings: int, limits: Limits) -> str | None:
    """What is wrong with any launch that has so many bindings."""
    reflection = program.reflection
    if fault := (
        _excess(math.prod(reflection.local_size), "max_invocations", limits)
        or _excess(reflection.shared_bytes, "max_shared_bytes", limits)
        or _excess(bindings, "max_bindings", limits)
    ):
        return fault
    if (depth := reflection.local_size[2]) > _MOST_INVOCATIONS_IN_Z:
        return f"its local_size_z is {depth}, but at most {_MOST_INVOCATIONS_IN_Z} fit"
    if (nbytes := program.parameter_bytes) > PARAMETER_BYTES:
        return f"it has {nbytes} bytes of parameters, but at most {PARAMETER_BYTES} fit"
    declared = max((resource.binding + 1 for resource in reflection.bindings), default=0)
    if bindings < declared:
        return f"it has {bindings} bindings, but the shader needs {declared}"
    return None


def _bad_binding(bindings: Sequence[Binding], sizes: Sequence[int], limits: Limits) -> str | None:
    for binding in bindings:
        buffer, offset, size = binding
        size = size or VECTOR_BYTES
        if size > limits.max_binding_bytes:
            return _excess(size, "max_binding_bytes", limits)
        if not 0 <= buffer < len(sizes):
            return f"{binding} names none of the {len(sizes)} buffers"
        if not 0 <= offset < offset + size <= padded(sizes[buffer]):
            return f"{binding} is outside its buffer, which has {sizes[buffer]:,} bytes"
        if offset % limits.offset_alignment:
            return f"{binding} does not start at a multiple of {limits.offset_alignment}"
    return None


def padded(nbytes: int) -> int:
    """The bytes of an allocation that a command may touch."""
    return round_up(nbytes or 1, VECTOR_BYTES)
