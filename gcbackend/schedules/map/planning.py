"""Turns an assignment into launches that fit a device."""

from collections.abc import Hashable, Iterator
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from gcbackend.core.bindings import bind, binding_capacity
from gcbackend.core.box import Axis, Box, axes_table
from gcbackend.core.numbers import dtype_code
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Binding, Snippet, Variant
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.target import Target
from gcbackend.core.view import View
from gcbackend.expr import glsl
from gcbackend.expr.assignment import Assignment, distinct_elements
from gcbackend.expr.terms import (
    PAIR,
    Constant,
    Load,
    Table,
    Term,
    branches_of,
    cost_of,
    is_on_host,
)
from gcbackend.schedules.builder import (
    INSTRUCTIONS_A_READ,
    DeclinedError,
    PlanBuilder,
    largest_group,
)
from gcbackend.schedules.copy.copying import plan_copy, plan_in_tiles
from gcbackend.schedules.map.rows import RESULT, Access, Rows, axes_of

_UNITS = {4: "uint", 8: "uvec2", 16: "uvec4"}
# The pairs of words among the parameters. Constants that find no room go in the launch's table.
_PAIRS = 10
# The host's values go in that table too, a vector each, and each load may fill this share of it.
_HOST_VALUE = np.dtype((np.void, VECTOR_BYTES))
_HOST_SHARE = 8
# Single values of one buffer share a binding if they lie in the same block of this size.
_SHARED_BLOCK = 256


def plan_map(builder: PlanBuilder, assignment: Assignment, *, accumulates: bool = False) -> None:
    """Its buffers are the plan's. If it `accumulates`, bits are ORed into the destination."""
    if not assignment.size:
        return
    dest = assignment.dest
    if source := assignment.copied:
        plan_copy(builder, Box.of(source.view, dest.view), _number(source), _number(dest))
        return
    # A transposition that computes on the way does better than a map that transposes.
    if (operand := assignment.as_source()) and builder.tries(
        partial(plan_in_tiles, builder, operand, dest)
    ):
        return
    for relieve in _with_single_values_pooled, _with_repeats_written_out:
        if not _fits(assignment, builder.target):
            assignment = relieve(builder, assignment)
    if not _fits(assignment, builder.target):
        raise DeclinedError
    assignment = assignment.in_order_of(dest.view)
    box = _box_of(assignment).fused()
    for part in split(box.whole, partial(_footprints, box, assignment, builder.target)):
        _Launch(builder, box.within(part).fused(), assignment).add(accumulates)


def fits_a_launch(assignment: Assignment, target: Target) -> bool:
    """Whether one shader can take an assignment as it is, and is not too long for it to pay."""
    tuning = target.tuning.map
    is_short = len(assignment.terms) <= tuning.most_terms
    is_short = is_short and branches_of(assignment.expr) <= tuning.most_branches
    is_short = is_short and cost_of(assignment.expr) <= tuning.most_cost
    return is_short and _fits(assignment, target)


def _fits(assignment: Assignment, target: Target) -> bool:
    limits, terms = target.limits, assignment.terms
    tables = [term for term in terms if isinstance(term, Table)]
    on_host = sum(map(is_on_host, assignment.loads))
    bound = {_binding_key(load) for load in assignment.loads if not is_on_host(load)}
    places = 1 + len(assignment.loads) + len(tables)
    constants = sum(isinstance(term, Constant) for term in terms)
    rank = len(_box_of(assignment.in_order_of(assignment.dest.view)).fused().axes)
    has_table = on_host > 0 or rank > 1 or places + constants > _PAIRS
    table_bytes = (places * rank + constants) * VECTOR_BYTES
    host_bytes = on_host * limits.max_binding_bytes // _HOST_SHARE
    return (
        places <= _PAIRS
        and 1 + len(bound) + len(tables) + has_table <= limits.max_bindings
        and table_bytes + host_bytes <= limits.max_binding_bytes
        and all(table.view.nbytes <= binding_capacity(limits) for table in tables)
    )


def _with_single_values_pooled(builder: PlanBuilder, assignment: Assignment) -> Assignment:
    """Copy them side by side, where they share a binding."""
    singles = [x for x in assignment.loads if not (x.view.varying_axes or is_on_host(x))]
    if len(singles) < 2:
        return assignment
    pool, pooled = builder.temporary(len(singles) * PAIR.itemsize), dict[Term, Load]()
    for number, load in enumerate(singles):
        place = pooled[load] = Load(pool, load.view._replace(offset=number * PAIR.itemsize))
        item = load.view.itemsize
        plan_copy(
            builder,
            Box((), (load.view.offset, place.view.offset), (item, item)),
            _number(load),
            pool,
        )
    return assignment.with_leaves(lambda leaf: pooled.get(leaf, leaf))


def _with_repeats_written_out(builder: PlanBuilder, assignment: Assignment) -> Assignment:
    """Copy each broadcast operand to full size, since dense views need no binding for a table."""
    copies: dict[Term, Load] = {}
    for load in assignment.loads:
        view = load.view
        if 1 < distinct_elements(load) < view.size and not is_on_host(load):
            copy = Load(builder.temporary(view.nbytes), View.dense(view.dtype, view.shape))
            plan_copy(builder, Box.of(view, copy.view), _number(load), _number(copy))
            copies[load] = copy
    return assignment.with_leaves(lambda leaf: copies.get(leaf, leaf))


def _number(leaf: Load | Table) -> int:
    return cast(int, leaf.buffer)


def _binding_key(load: Load) -> Hashable:
    return load if load.view.varying_axes else (load.buffer, load.view.offset // _SHARED_BLOCK)


def _box_of(assignment: Assignment) -> Box:
    """The destination and then each load, with the host's values as the table will hold them."""

    def placed(load: Load) -> View:
        view, scale = load.view, VECTOR_BYTES // load.view.itemsize
        strides = tuple(stride * scale for stride in view.strides)
        spread = View(_HOST_VALUE, view.shape, strides, view.offset * scale)
        return spread if is_on_host(load) else view

    return Box.of(assignment.dest.view, *map(placed, assignment.loads))


def _footprints(
    box: Box, assignment: Assignment, target: Target, part: Part
) -> Iterator[Footprint]:
    box = box.within(part)
    for number, load in enumerate((assignment.dest, *assignment.loads)):
        footprint = box.footprint(number, target.limits)
        if is_on_host(load):
            start, stop = box.extent(number)
            footprint = footprint._replace(need=stop - start, room=footprint.room // _HOST_SHARE)
        yield footprint


class _Stream(NamedTuple):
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

    def __init__(self, builder: PlanBuilder, box: Box, assignment: Assignment) -> None:
        self._builder, self._box, self._expr = builder, box, assignment.expr
        self._terms, self._loads = assignment.terms, (assignment.dest, *assignment.loads)
        self._tables = [term for term in self._terms if isinstance(term, Table)]
        # The views of the box that share each binding. The destination is alone in the first.
        self._sharers: dict[Hashable, list[int]] = {None: [RESULT]}
        for number, load in enumerate(self._loads[1:], 1):
            if not is_on_host(load):
                self._sharers.setdefault(_binding_key(load), []).append(number)
        self._bindings = list(map(self._binding_of, self._sharers.values()))
        read = [number for numbers in self._sharers.values() for number in numbers][1:]
        tuning = builder.tuning.map
        self._rows = Rows.of(box, read, tuning, largest_group(tuning.group_size, builder.limits))
        self._table_binding = len(self._sharers) + len(self._tables)
        self._table = bytearray()
        self._words: list[int] = []

    def add(self, accumulates: bool) -> None:
        rows, count = self._rows, len(self._loads)
        streams = [*map(self._load_stream, range(count)), *map(self._table_stream, self._tables)]
        units = {stream.binding: _UNITS[stream.unit_bytes] for stream in streams}
        inputs = (
            f"DO({n}, {units[n]}, Input{n}, input_{n})" for n in range(1, self._table_binding)
        )
        defines: dict[str, int | str] = {
            "RESULT_DTYPE": streams[RESULT].dtype,
            "OUTPUT_UNIT": units[RESULT],
            "GROUP_SIZE": rows.group_size,
            "CHUNK": rows.chunk,
            "CHUNKS": rows.chunks,
            "ACCUMULATES": accumulates,
            "STREAMS": count,
            "EACH_STREAM(DO)": " ".join(f"DO({n}, STREAM_{n})" for n in range(1, count)),
            "EACH_INPUT(DO)": " ".join(inputs),
        }
        for number, stream in enumerate(streams):
            fixed = ", ".join(str(int(value)) for value in stream)
            defines[f"STREAM_{number}"] = f"Stream({fixed}, {_pair(number)})"
        snippet = self._snippet()
        if self._table:
            defines["TABLE_BINDING"] = self._table_binding
            self._bindings.append(self._builder.table(bytes(self._table)))
        shader = Variant.of("map/map.comp", snippet, **defines)
        parameters = {"pairs": tuple(self._words), **rows.parameters()}
        work = self._box.size * (len(streams) + cost_of(self._expr) // INSTRUCTIONS_A_READ)
        self._builder.launch(shader, parameters, rows.groups, self._bindings, work=work)

    def _snippet(self) -> Snippet:
        leaves: dict[Term, str] = {load: f"at[{n}]" for n, load in enumerate(self._loads)}
        lines = [glsl.preambles(self._expr)]
        for n, table in enumerate(self._tables, len(self._loads)):
            leaves[table] = f"entry_{n}"
            lines.append(f"uvec2 entry_{n}(uint index) {{ return entry_of(STREAM_{n}, index); }}")
        leaves |= {term: self._constant(term) for term in self._terms if isinstance(term, Constant)}
        lines.append(glsl.function("uvec2 evaluate(uvec2 at[STREAMS])", self._expr, leaves))
        return Snippet("expression", "\n".join(lines))

    def _constant(self, constant: Constant) -> str:
        number = len(self._words) // 2
        if number < _PAIRS:
            self._words += glsl.words_of(constant)
            return _pair(number)
        self._table += constant.bits.to_bytes(VECTOR_BYTES, "little")
        return f"table[{len(self._table) // VECTOR_BYTES - 1}].xy"

    def _binding_of(self, numbers: list[int]) -> Binding:
        starts, stops = zip(*map(self._box.extent, numbers), strict=True)
        buffer = _number(self._loads[numbers[0]])
        return bind(buffer, min(starts), max(stops), self._builder.limits)

    def _load_stream(self, number: int) -> _Stream:
        load, offset = self._loads[number], self._box.offsets[number]
        access = Access.PACKED if number == RESULT else self._rows.access(number)
        if is_on_host(load):
            first, stop = (byte // VECTOR_BYTES for byte in self._box.extent(number))
            start = len(self._table) + offset - first * VECTOR_BYTES
            values = np.frombuffer(cast(bytes, load.buffer), f"u{load.view.itemsize}")[first:stop]
            self._table += np.pad(values.astype(PAIR)[:, None], ((0, 0), (0, 1))).tobytes()
            stream = _Stream(dtype_code(PAIR), access, self._table_binding, VECTOR_BYTES)
        else:
            item = load.view.itemsize
            unit = item * self._rows.chunk if access == Access.PACKED else max(item, WORD_BYTES)
            if number != RESULT and not load.view.varying_axes:
                # It may share its binding with values of any size.
                unit = PAIR.itemsize
            elif access == Access.REPEATED and item == PAIR.itemsize:
                # On an H100, normalize is 4% slower if it loads only the pair.
                unit = VECTOR_BYTES
            binding = next(n for n, each in enumerate(self._sharers.values()) if number in each)
            stream = _Stream(dtype_code(f"u{item}"), access, binding, unit)
            start = offset - self._bindings[binding].offset
        return self._located(stream, start, axes_of(self._box, number))

    def _table_stream(self, table: Table) -> _Stream:
        item, (start, stop) = table.view.itemsize, table.view.extent
        if isinstance(table.buffer, bytes):
            binding, start = self._builder.table(table.buffer[start:stop]), 0
        else:
            binding = bind(_number(table), start, stop, self._builder.limits)
        self._words += start - binding.offset, 0
        self._bindings.append(binding)
        unit = max(item, WORD_BYTES)
        return _Stream(dtype_code(f"u{item}"), Access.REPEATED, len(self._bindings) - 1, unit)

    def _located(self, stream: _Stream, start: int, axes: tuple[Axis, ...]) -> _Stream:
        (stride,) = axes[-1].strides
        self._words += start, stride
        if stream.access == Access.STRIDED and 0 < stride <= VECTOR_BYTES:
            stream = stream._replace(known_stride=stride)
        if len(axes) == 1:
            return stream
        first_axis = len(self._table) // VECTOR_BYTES
        self._table += np.array(axes_table(axes, (0, 0))).astype(np.uint32).tobytes()
        return stream._replace(first_axis=first_axis, rank=len(axes))


def _pair(number: int) -> str:
    return f"p.pairs[{number // 2}].{'zw' if number % 2 else 'xy'}"
