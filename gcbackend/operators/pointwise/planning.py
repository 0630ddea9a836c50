"""Turns a formula and its streams into launches that fit a device."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gcbackend.core.plan import VECTOR_BYTES, Binding, Parameter, Shader
from gcbackend.core.regions import Window
from gcbackend.operators.builder import PlanBuilder
from gcbackend.operators.moves.boxes import Axis, Box, axes_table, split_to_fit
from gcbackend.operators.numbers import dtype_code
from gcbackend.operators.pointwise.schedule import (
    GROUP_SIZE,
    RESULT,
    WORD_BYTES,
    Access,
    Schedule,
    axes_of,
)
from gcbackend.operators.pointwise.streams import PAIR_ROOM, Stream

_NAMES = ("result", "x", "y", "result_quantization", "x_quantization", "y_quantization")
_UNITS = {4: "uint", 8: "uvec2", 16: "uvec4"}


class Formula(NamedTuple):
    """An entry shader in `shaders/pointwise`, with its own defines and up to four words."""

    shader: str
    defines: Mapping[str, int | str] = {}
    constants: tuple[int, ...] = ()
    # Its bits are ORed into the result, instead of replacing it.
    accumulates: bool = False


def plan_formula(
    builder: PlanBuilder, formula: Formula, streams: Mapping[str, Stream], window: Window
) -> None:
    """Add the launches that write a window of the stream named "result"."""
    moving = {name: streams[name] for name in _NAMES if name in streams}
    moving = {name: stream for name, stream in moving.items() if stream.strides is not None}
    box = _box(list(moving.values()), window)
    if box.size:
        for part in split_to_fit(box, builder.limits):
            _Launch(builder, part.fused(), streams, list(moving)).add(formula)


def _box(streams: list[Stream], window: Window) -> Box:
    strides = zip(*(stream.strides or () for stream in streams), strict=True)
    axes = tuple(Axis(end, steps) for (_, end, _), steps in zip(window, strides, strict=True))
    items = tuple(PAIR_ROOM if each.operand is None else each.dtype.itemsize for each in streams)
    box = Box(axes, (0,) * len(streams), items)
    for axis, (start, end, _) in enumerate(window):
        box = box.cut(axis, start, end)
    return box


class _Form(NamedTuple):
    """A `Stream` of streams.glsl: what is known when compiling, and then its place."""

    access: Access
    binding: int = 0
    unit_bytes: int = WORD_BYTES
    first_axis: int = 0
    rank: int = 0
    known_stride: int = 0
    place: tuple[int, ...] = ()


class _Launch:
    """Gathers the bindings and the table of a box that fits. `sides` names the box's sides."""

    def __init__(
        self, builder: PlanBuilder, box: Box, streams: Mapping[str, Stream], sides: list[str]
    ) -> None:
        self._builder, self._box, self._streams, self._sides = builder, box, streams, sides
        tensors = [side for side, name in enumerate(sides) if streams[name].operand is not None]
        self._schedule = Schedule.of(box, tensors[1:])
        self._table_binding = sum(stream.operand is not None for stream in streams.values())
        self._bindings: list[Binding] = []
        self._table = bytearray()

    def add(self, formula: Formula) -> None:
        schedule = self._schedule
        parameters: dict[str, Parameter] = {"constants": formula.constants, "zero": 0}
        defines: dict[str, int | str] = {
            "RESULT_DTYPE": dtype_code(self._streams["result"].dtype),
            "GROUP_SIZE": GROUP_SIZE,
            "CHUNK": schedule.chunk,
            "CHUNKS": schedule.chunks,
            "ACCUMULATES": formula.accumulates,
            "QUANTIZED": any(name.endswith("quantization") for name in self._streams),
        }
        for name in _NAMES:
            stream = self._streams.get(name)
            form = self._form(name, stream) if stream else _Form(Access.ABSENT)
            fixed = dtype_code(stream.dtype if stream else np.uint32), *form[:-1]
            defines[f"{name.upper()}_FORM"] = ", ".join(str(int(value)) for value in fixed)
            parameters[name] = form.place
            if stream and stream.operand is not None:
                defines[f"UNIT_{form.binding}"] = _UNITS[form.unit_bytes]
        if self._table:
            defines["TABLE_BINDING"] = self._table_binding
            self._bindings.append(self._builder.table(bytes(self._table)))
        shader = Shader.variant(f"pointwise/{formula.shader}.comp", **defines, **formula.defines)
        parameters.update(schedule.parameters())
        self._builder.launch(shader, parameters, schedule.groups, self._bindings)

    def _form(self, name: str, stream: Stream) -> _Form:
        if stream.operand is None:
            return self._pairs_form(name, stream)
        binding, item = len(self._bindings), stream.dtype.itemsize
        if stream.indexed is not None:
            whole = Box((), (stream.indexed.start,), (len(stream.indexed),))
            start = self._bind(whole, 0, stream.operand)
            return _Form(Access.REPEATED, binding, max(item, WORD_BYTES), place=(start,))
        side = self._sides.index(name)
        access = Access.PACKED if side == RESULT else self._schedule.access(side)
        unit = item * self._schedule.chunk if access == Access.PACKED else max(item, WORD_BYTES)
        start = self._bind(self._box, side, stream.operand)
        return self._located(_Form(access, binding, unit), start, axes_of(self._box, side))

    def _pairs_form(self, name: str, stream: Stream) -> _Form:
        assert stream.pairs is not None
        if stream.strides is None:
            return _Form(Access.CONSTANT, place=tuple(stream.pairs[0].tolist()))
        side = self._sides.index(name)
        first, stop = (byte // PAIR_ROOM for byte in self._box.extent(side))
        start = len(self._table)
        self._table += np.pad(stream.pairs[first:stop], ((0, 0), (0, 2))).tobytes()
        axes = tuple(
            Axis(size, (stride // PAIR_ROOM * VECTOR_BYTES,))
            for size, (stride,) in axes_of(self._box, side)
        )
        form = _Form(self._schedule.access(side), self._table_binding, VECTOR_BYTES)
        return self._located(form, start, axes)

    def _bind(self, box: Box, side: int, operand: int) -> int:
        """Bind a side, and say where in the binding it starts."""
        binding = box.binding(side, operand, self._builder.limits)
        self._bindings.append(binding)
        return box.offsets[side] - binding.offset

    def _located(self, form: _Form, start: int, axes: tuple[Axis, ...]) -> _Form:
        (stride,) = axes[-1].strides
        is_known = form.access == Access.STRIDED and stride <= VECTOR_BYTES
        form = form._replace(known_stride=stride if is_known else 0, place=(start, stride))
        if len(axes) == 1:
            return form
        first_axis = len(self._table) // VECTOR_BYTES
        self._table += np.array(axes_table(axes, (0, 0))).astype(np.uint32).tobytes()
        return form._replace(first_axis=first_axis, rank=len(axes))
