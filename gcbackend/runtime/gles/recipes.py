"""A plan's steps in the form that OpenGL ES runs."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from weakref import finalize

from gcbackend.compiler import Program
from gcbackend.core.integers import round_up
from gcbackend.core.plan import Binding, Variant
from gcbackend.runtime.gles import api, buffers, programs
from gcbackend.runtime.gles.api import gl
from gcbackend.runtime.gles.context import Context
from gcbackend.runtime.preparation import Step

# The largest alignment that a driver may ask of a uniform block.
_PARAMETER_ALIGNMENT = 256


class _Linked:
    def __init__(self, context: Context, program: Program, shader: Variant) -> None:
        self.name = context.call(programs.link, program.code, shader)
        finalize(self, context.post, gl.glDeleteProgram, self.name).atexit = False


_linked = lru_cache(maxsize=512)(_Linked)


class Dispatch(NamedTuple):
    step: Step
    program: _Linked
    # The offset and length of its parameters.
    parameters: tuple[api.size, api.size]
    # Each slot whose binding differs from the step before, with its operand, offset and length.
    changes: list[tuple[int, int, int, api.size]]


class Recipe:
    """Steps with their programs, and one uniform buffer that holds all their parameters."""

    def __init__(self, context: Context, steps: Sequence[Step]) -> None:
        longest = max((len(step.parameters) for step in steps), default=0)
        stride = round_up(longest or 1, _PARAMETER_ALIGNMENT)
        self.dispatches = list(_dispatches(context, steps, stride))
        self.groups = sum(math.prod(step.grid) for step in steps)
        packed = b"".join(step.parameters.ljust(stride, b"\0") for step in steps)
        self.parameters = context.call(buffers.create_buffer, len(packed), api.STATIC_DRAW, packed)
        finalize(self, context.post, buffers.delete_buffer, self.parameters).atexit = False


def _dispatches(context: Context, steps: Sequence[Step], stride: int) -> Iterator[Dispatch]:
    bound: dict[int, Binding] = {}
    for index, step in enumerate(steps):
        parameters = api.size(index * stride), api.size(stride)
        changes = [
            (slot, binding.buffer, binding.offset, api.size(binding.size))
            for slot, binding in enumerate(step.bindings)
            if binding != bound.get(slot)
        ]
        bound.update(enumerate(step.bindings))
        yield Dispatch(step, _linked(context, step.program, step.shader), parameters, changes)
