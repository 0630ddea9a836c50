"""Turns a plan into steps that a driver can take as they are, or refuses it."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gcbackend.compiler import Program
from gcbackend.core.errors import DeviceError
from gcbackend.core.integers import round_up
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, Binding, Launch, Plan, Shader
from gcbackend.runtime.hazards import Access, Hazards

# The most that every Vulkan device accepts.
PARAMETER_BYTES = 128


class Step(NamedTuple):
    """A launch with its parameters packed. `waits` puts a barrier before it."""

    shader: Shader
    program: Program
    parameters: bytes
    groups: int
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
    plan: Plan, sizes: Sequence[int], limits: Limits, build: Callable[[Shader], Program]
) -> tuple[list[Step], HazardRanges]:
    """Check and compile a plan's launches, and place its barriers. `sizes` is buffers' bytes."""
    steps = []
    hazards, buffers = Hazards(), range(len(sizes))
    opening = None
    for launch in plan.launches:
        if not launch.groups:
            continue
        program = build(launch.shader)
        parameters = program.pack(launch.parameters)
        # No API binds nothing, and even an empty allocation has room for a vector.
        bindings = tuple([b if b.size else b._replace(size=VECTOR_BYTES) for b in launch.bindings])
        for fault in (
            *_excesses(launch, program, parameters, limits),
            *_bad_bindings(bindings, program, sizes, limits),
        ):
            raise DeviceError(f"a launch of {launch.shader.path} was refused: {fault}")
        accesses = _accesses(bindings, program)
        waits = hazards.must_wait(accesses, buffers)
        if waits and opening is None:
            opening = hazards.accesses()
        hazards.note(accesses, buffers, waits)
        steps.append(
            Step(launch.shader, program, parameters, launch.groups, bindings, waits, launch.work)
        )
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


def _accesses(bindings: Sequence[Binding], program: Program) -> list[Access]:
    accesses = []
    for resource in program.reflection.bindings:
        buffer, offset, size = bindings[resource.binding]
        accesses.append((buffer, offset, offset + size, resource.access != "read"))
    return accesses


def _excesses(launch: Launch, program: Program, parameters: bytes, limits: Limits) -> Iterator[str]:
    """Some drivers run past their limits in silence, and lowered limits bind only here."""
    needs = {
        "max_group_count": launch.groups,
        "max_invocations": math.prod(program.reflection.local_size),
        "max_shared_bytes": program.reflection.shared_bytes,
        "max_bindings": len(launch.bindings),
        "max_binding_bytes": max([0] + [binding.size for binding in launch.bindings]),
    }
    for name, need in needs.items():
        if need > getattr(limits, name):
            yield f"it needs {need:,}, but {name} is {getattr(limits, name):,}"
    if len(parameters) > PARAMETER_BYTES:
        yield f"it has {len(parameters)} bytes of parameters, but at most {PARAMETER_BYTES} fit"


def _bad_bindings(
    bindings: Sequence[Binding], program: Program, sizes: Sequence[int], limits: Limits
) -> Iterator[str]:
    declared = max([1] + [resource.binding + 1 for resource in program.reflection.bindings])
    if len(bindings) < declared:
        yield f"it has {len(bindings)} bindings, but the shader needs {declared}"
    for binding in bindings:
        buffer, offset, size = binding
        if not 0 <= buffer < len(sizes):
            yield f"{binding} names none of the {len(sizes)} buffers"
        elif not 0 <= offset < offset + size <= padded(sizes[buffer]):
            yield f"{binding} is outside its buffer, which has {sizes[buffer]:,} bytes"
        elif offset % limits.offset_alignment:
            yield f"{binding} does not start at a multiple of {limits.offset_alignment}"


def padded(nbytes: int) -> int:
    """The bytes of an allocation that a command may touch."""
    return round_up(nbytes or 1, VECTOR_BYTES)
