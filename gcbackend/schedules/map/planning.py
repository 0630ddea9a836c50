"""Turns a formula into launches that fit a device."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.box import Axis, Box, axes_table, split_to_fit
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import dtype_code
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Binding, Shader, Snippet
from gcbackend.expr.assignment import Formula
from gcbackend.expr.terms import (
    PAIR,
    PAIR_ROOM,
    Constant,
    Entries,
    Stream,
    Term,
    as_glsl,
    literal,
)
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.launches import INSTRUCTIONS_A_READ, binding_capacity
from gcbackend.schedules.map.schedule import GROUP_SIZE, RESULT, Access, Schedule, axes_of

_UNITS = {4: "uint", 8: "uvec2", 16: "uvec4"}
# The pairs of words among the parameters. Constants that find no room become part of the shader.
_PAIRS = 10
# Drivers take long over more, and a pass through memory is no longer what costs.
_MOST_TERMS = 256
_MOST_BRANCHES = 12


def plan_formula(
    builder: PlanBuilder,
    formula: Formula,
    operands: Sequence[Hashable],
    shader: str,
    accumulates: bool = False,
) -> None:
    """Add the launches of an entry shader in `shaders/map`.

    `operands` are what the plan's numbers stand for. If it `accumulates`, bits are ORed into the
    result instead of replacing it.
    """
    if formula.size:
        formula = formula.in_order_of(formula.dest)
        for part in split_to_fit(formula.box(*formula.streams).fused(), builder.limits):
            _Launch(builder, part.fused(), formula, operands).add(shader, accumulates)


def fits_a_launch(formula: Formula, limits: Limits) -> bool:
    """Whether a formula is within what `plan_formula` takes. A single operation's streams are."""
    entries = [term for term in formula.terms if isinstance(term, Entries)]
    pairs = sum(stream.operand is None for stream in formula.streams)
    places = len(formula.streams) + len(entries)
    box = formula.box(*formula.streams).fused()
    has_table = pairs > 0 or len(box.axes) > 1
    table_bytes = len(formula.streams) * len(box.axes) * VECTOR_BYTES
    return (
        len(formula.terms) <= _MOST_TERMS
        and formula.branches <= _MOST_BRANCHES
        and places <= _PAIRS
        and places - pairs + has_table <= limits.max_bindings
        and table_bytes + pairs * limits.max_binding_bytes // 8 <= limits.max_binding_bytes
        and all(len(each.span) <= binding_capacity(limits) for each in entries)
    )


class _Form(NamedTuple):
    """What a `Stream` of streams.glsl knows when compiling."""

    dtype: int
    access: Access
    binding: int
    unit_bytes: int
    first_axis: int = 0
    rank: int = 0
    known_stride: int = 0


class _Launch:
    """Gathers the bindings, the table and the parameters of a box that fits."""

    def __init__(
        self, builder: PlanBuilder, box: Box, formula: Formula, operands: Sequence[Hashable]
    ) -> None:
        self._builder, self._box, self._formula, self._operands = builder, box, formula, operands
        tensors = [side for side, each in enumerate(formula.streams) if each.operand is not None]
        self._entries = [term for term in formula.terms if isinstance(term, Entries)]
        self._schedule = Schedule.of(box, tensors[1:])
        self._table_binding = len(tensors) + len(self._entries)
        self._bindings: list[Binding] = []
        self._table = bytearray()
        self._words: list[int] = []

    def add(self, shader: str, accumulates: bool) -> None:
        schedule, streams = self._schedule, self._formula.streams
        forms = [self._stream_form(side, stream) for side, stream in enumerate(streams)]
        forms += map(self._entries_form, self._entries)
        moving = [f"DO({side}, STREAM_{side})" for side in range(1, len(streams))]
        inputs = [
            f"DO({form.binding}, {_UNITS[form.unit_bytes]}, Input{number}, input_{number})"
            for number, form in enumerate(forms)
            if 0 < form.binding < self._table_binding
        ]
        defines: dict[str, int | str] = {
            "RESULT_DTYPE": forms[RESULT].dtype,
            "OUTPUT_UNIT": _UNITS[forms[RESULT].unit_bytes],
            "GROUP_SIZE": GROUP_SIZE,
            "CHUNK": schedule.chunk,
            "CHUNKS": schedule.chunks,
            "ACCUMULATES": accumulates,
            "STREAMS": len(streams),
            "EACH_STREAM(DO)": " ".join(moving),
            "EACH_INPUT(DO)": " ".join(inputs),
        }
        for number, form in enumerate(forms):
            fixed = ", ".join(str(int(value)) for value in form)
            defines[f"STREAM_{number}"] = f"Stream({fixed}, {_pair(number)})"
        if self._table:
            defines["TABLE_BINDING"] = self._table_binding
            self._bindings.append(self._builder.table(bytes(self._table)))
        variant = Shader.variant(f"map/{shader}.comp", self._snippet(), **defines)
        parameters = {"pairs": tuple(self._words), **schedule.parameters()}
        work = self._box.size * (len(forms) + self._formula.cost // INSTRUCTIONS_A_READ)
        self._builder.launch(variant, parameters, schedule.groups, self._bindings, work=work)

    def _snippet(self) -> Snippet:
        terms, streams = self._formula.terms, self._formula.streams
        leaves: dict[Term, str] = {stream: f"at[{side}]" for side, stream in enumerate(streams)}
        leaves |= {each: f"STREAM_{n}" for n, each in enumerate(self._entries, len(streams))}
        leaves |= {term: self._constant(term) for term in terms if isinstance(term, Constant)}
        preamble, statements, result = as_glsl(terms, leaves)
        lines = (
            preamble,
            "uvec2 formula(uvec2 at[STREAMS]) {",
            *statements,
            f"return {result};",
            "}",
        )
        return Snippet("formula", "\n".join(lines))

    def _constant(self, constant: Constant) -> str:
        number = len(self._words) // 2
        if number == _PAIRS:
            return literal(constant)
        self._words += constant.first, constant.second
        return _pair(number)

    def _stream_form(self, side: int, stream: Stream) -> _Form:
        access = Access.PACKED if side == RESULT else self._schedule.access(side)
        if stream.operand is None:
            return self._pairs_form(side, stream, access)
        item = stream.dtype.itemsize
        unit = item * self._schedule.chunk if access == Access.PACKED else max(item, WORD_BYTES)
        form = _Form(dtype_code(f"u{item}"), access, len(self._bindings), unit)
        start = self._bind(self._box, side, self._operands.index(stream.operand))
        return self._located(form, start, axes_of(self._box, side))

    def _entries_form(self, entries: Entries) -> _Form:
        item, span = entries.dtype.itemsize, entries.span
        form = _Form(dtype_code(f"u{item}"), Access.REPEATED, len(self._bindings), max(item, 4))
        if entries.operand is None:
            operand = self._builder.table(entries.contents).operand
        else:
            operand = self._operands.index(entries.operand)
        self._words += self._bind(Box((), (span.start,), (len(span),)), 0, operand), 0
        return form

    def _pairs_form(self, side: int, stream: Stream, access: Access) -> _Form:
        first, stop = (byte // PAIR_ROOM for byte in self._box.extent(side))
        start = len(self._table) + (self._box.offsets[side] // PAIR_ROOM - first) * VECTOR_BYTES
        pairs = np.frombuffer(stream.pairs, PAIR)[first:stop, None]
        self._table += np.pad(pairs, ((0, 0), (0, 1))).tobytes()
        axes = tuple(
            Axis(size, (stride // PAIR_ROOM * VECTOR_BYTES,))
            for size, (stride,) in axes_of(self._box, side)
        )
        form = _Form(dtype_code(PAIR), access, self._table_binding, VECTOR_BYTES)
        return self._located(form, start, axes)

    def _bind(self, box: Box, side: int, operand: int) -> int:
        """Bind a side, and say where in the binding it starts."""
        binding = box.binding(side, operand, self._builder.limits)
        self._bindings.append(binding)
        return box.offsets[side] - binding.offset

    def _located(self, form: _Form, start: int, axes: tuple[Axis, ...]) -> _Form:
        (stride,) = axes[-1].strides
        self._words += start, stride
        if form.access == Access.STRIDED and 0 < stride <= VECTOR_BYTES:
            form = form._replace(known_stride=stride)
        if len(axes) == 1:
            return form
        first_axis = len(self._table) // VECTOR_BYTES
        self._table += np.array(axes_table(axes, (0, 0))).astype(np.uint32).tobytes()
        return form._replace(first_axis=first_axis, rank=len(axes))


def _pair(number: int) -> str:
    return f"p.pairs[{number // 2}].{'zw' if number % 2 else 'xy'}"
