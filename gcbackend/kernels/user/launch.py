"""What a device runs for a user's whole shader."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from gcbackend.compiler.whole import WholeProgram
from gcbackend.compiler.whole.interface import Buffer
from gcbackend.core.errors import DeviceError
from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import round_up
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import Array, DType
from gcbackend.core.plan import PLAIN_GROUP_WORK, VECTOR_BYTES, Binding, Grid, Launch, Variant
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Load
from gcbackend.runtime.preparation import check_launch
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.op import Op, cached

NO_SHADERS = "the reference device runs no shaders; use a Vulkan or GLES device"

_BYTE = np.dtype(np.uint8)


class _WholeShader(Op):
    """One launch. `places` has each binding's place among the inputs and then the outputs."""

    partial = True

    def __init__(
        self,
        program: WholeProgram,
        inputs: tuple[TensorInfo, ...],
        outputs: tuple[TensorInfo, ...],
        places: tuple[int, ...],
        grid: Grid,
        block: bytes,
        limits: Limits | None,
    ) -> None:
        self.name, self.inputs, self.outputs = "shader", inputs, outputs
        infos, bindings = inputs + outputs, list[Binding]()
        for buffer, place in zip(program.buffers, places, strict=True):
            size = round_up(infos[place].nbytes, buffer.unit)
            _check_fits(infos[place], size, buffer, len(bindings))
            # No API binds 0 bytes. Given 1, the shader still sees an array of length 0.
            bindings.append(Binding(place, 0, size or 1))
        groups = math.prod(grid)
        each = max(sum(info.size for info in infos) // (groups or 1), PLAIN_GROUP_WORK)
        shader = Variant(program.name, whole=program)
        self._launch = Launch(shader, {"block": block}, groups, tuple(bindings), each, grid)
        if limits:
            check_launch(self._launch, program, [info.nbytes for info in infos], limits)

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        operands, launch = [*sources, *dests], self._launch
        # Sizes are rounded up within a vector, so bindings that start on one cannot overlap.
        alignment = max(builder.limits.offset_alignment, VECTOR_BYTES)
        if any(x.expr or not x.view.is_dense or x.view.offset % alignment for x in operands):
            raise DeclinedError
        bindings, kept = [], []
        for place, _, size in launch.bindings:
            number, view = operands[place].number, operands[place].view
            if not view.size:
                number, view = builder.temporary(size), view._replace(offset=0)
            elif place >= len(sources) and size > view.nbytes:
                # The shader writes whole elements, and the rest of the last may be a neighbour's.
                rest = View.dense(_BYTE, (size - view.nbytes,))
                after = Load(number, rest.shifted(view.offset + view.nbytes))
                kept.append((after, Load(builder.temporary(rest.nbytes), rest)))
            bindings.append(Binding(number, view.offset, size))
        for after, copy in kept:
            plan_map(builder, Assignment(copy, after))
        builder.launches.append(launch._replace(bindings=tuple(bindings)))
        for after, copy in kept:
            plan_map(builder, Assignment(after, copy))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        raise DeviceError(NO_SHADERS)

    @property
    def settings(self) -> Hashable:
        return self._launch.shader, self._launch.grid, self._launch.parameters["block"]


whole_shader_op = cached(_WholeShader)


def _check_fits(info: TensorInfo, size: int, buffer: Buffer, number: int) -> None:
    what = f"tensor {number}, for the buffer {buffer.name!r},"
    if size < buffer.least_bytes:
        raise ValueError(f"{what} has {info.nbytes} bytes, but must have {buffer.least_bytes}")
    if buffer.dtype is not None and _is_misread(info.dtype, buffer.dtype):
        raise TypeError(f"{what} has dtype {info.dtype}, but the shader declares {buffer.dtype}")


def _is_misread(given: DType, declared: DType) -> bool:
    """Unsigned integers pass for raw bytes, on either side, and an int may pack narrower ones."""
    if declared.kind == "f":
        return given.kind in "fi" and given != declared
    return declared.kind == given.kind == "i" and given.itemsize > declared.itemsize
