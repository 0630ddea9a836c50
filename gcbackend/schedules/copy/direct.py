"""Moves that go straight from source to destination: spans.comp and units.comp. They take any box."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from gcbackend.core.bindings import bind, fits
from gcbackend.core.box import DEST, SOURCE, Box, axes_table
from gcbackend.core.integers import ceil_div, divisor, round_down
from gcbackend.core.limits import Limits
from gcbackend.core.plan import (
    SLIGHT_WORK,
    VECTOR_BYTES,
    WORD_BYTES,
    Binding,
    Parameter,
    Plan,
    Shader,
)
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.indices import INDEX, NO_LOOKUP, Lookup
from gcbackend.schedules.copy.residence import CORE_CACHE_BYTES, RESIDENT_GROUP_SIZE, resident_rows
from gcbackend.schedules.copy.transform import PLAIN, Transform

_UNITS = "copy/units.comp"
_GROUP_SIZE = 128
# Rows of fewer units are moved unit by unit.
_SHORTEST_SPAN_UNITS = 8
# Except these, if they come from outside a core's cache: each byte would be a request of its own.
# Other lengths were no faster spliced.
_SPLICED_ROW_BYTES = (3, 5)
# A vector of bytes, made from 32-bit elements.
_LONGEST_LOAD = 64


class _Schedule(NamedTuple):
    """The bytes that a shader locates at a time and stores at a time."""

    unit: int
    slot_bytes: int
    # The source rows that a slot may touch.
    spans: int = 1
    # The bytes that an invocation's loads have in flight.
    in_flight: int = 2 * VECTOR_BYTES
    # The least that a resident workgroup should store; 0 for an ordinary one.
    resident_bytes: int = 0

    @property
    def group_size(self) -> int:
        return RESIDENT_GROUP_SIZE if self.resident_bytes else _GROUP_SIZE

    @property
    def rounds(self) -> int:
        """How often a workgroup takes all its turns."""
        return ceil_div(self.resident_bytes, self.group_size * self.turns * self.slot_bytes) or 1

    @property
    def turns(self) -> int:
        """Slots for each invocation."""
        return ceil_div(self.in_flight, self.slot_bytes * self.spans)

    @property
    def group_slots(self) -> int:
        return self.group_size * self.turns * self.rounds

    def reserved_words(self, limits: Limits) -> int:
        """Over half of the shared memory, which leaves no room for a second workgroup."""
        return limits.max_shared_bytes // (2 * WORD_BYTES) + 1 if self.resident_bytes else 0

    @property
    def path(self) -> str:
        return "copy/spans.comp" if self.slot_bytes == VECTOR_BYTES else _UNITS


def plan_direct(
    builder: PlanBuilder,
    box: Box,
    source: int,
    dest: int,
    lookup: Lookup = NO_LOOKUP,
    transform: Transform = PLAIN,
) -> None:
    """Move a box of whole rows, whose destination and indices each fit a binding."""
    limits, runs, conversion = builder.limits, box.runs(DEST), transform.conversion
    if conversion:
        box = conversion.rows(box, lookup.axes)
    schedule = _schedule(box, lookup, transform, limits)
    units = box.narrowed(schedule.unit).only(SOURCE, INDEX if lookup.axes else SOURCE)
    origins = axes_table(units.fused().axes)
    words = origins + (axes_table(runs.axes, (0, 0)) if runs.axes else []) + lookup.table()
    written = box.binding(DEST, dest, limits)
    passes = [
        (scales, *part)
        for scales in (conversion.passes(words, limits) if conversion else [None])
        for part in _source_passes(builder, box, source, lookup)
    ]
    shader = transform.shader(
        schedule.path,
        GROUP_SIZE=schedule.group_size,
        TURNS=schedule.turns,
        RESERVED_WORDS=schedule.reserved_words(limits),
        UNIT=schedule.unit,
        SPANS=schedule.spans,
        ALIGNED=runs.alignment(0) % schedule.slot_bytes == 0,
        PASSES=len(passes) > 1,
        RANK=len(origins) // 4,
        RUN_RANK=len(runs.axes),
        **lookup.defines(),
    )

    (run_bytes,), slot_bytes = runs.items, schedule.slot_bytes
    slots_per_run = ceil_div(run_bytes + runs.largest_lead(0, slot_bytes), slot_bytes)
    groups = ceil_div(runs.size * slots_per_run, schedule.group_slots)
    work = groups * schedule.group_slots * slot_bytes
    for scales, read, pass_bytes in passes:
        parameters: dict[str, Parameter] = {
            "slot_count": runs.size * slots_per_run,
            "slots_per_run": slots_per_run,
            "by_slots_per_run": divisor(slots_per_run),
            "run_bytes": run_bytes,
            "row_bytes": box.items[DEST],
            "by_row_bytes": divisor(box.items[DEST]),
            "source_start": box.offsets[SOURCE] - read.offset,
            "dest_start": box.offsets[DEST] - written.offset,
            "pass_bytes": pass_bytes,
            "rounds": schedule.rounds,
            **lookup.parameters(box, limits),
            **(scales.parameters(read, written) if scales else {"channels": (), "windows": ()}),
        }
        table = builder.table(scales.table() if scales else words)
        bindings = table, read, written, *lookup.bindings(box, limits)
        builder.launch(shader, parameters, groups, bindings, work)


def unless_slower(fused: Plan, plain: Plan) -> Plan | None:
    """The fused plan, unless it moves much more unit by unit, which is slower than two passes."""

    def piecemeal(plan: Plan) -> int:
        return sum(launch.work for launch in plan.launches if _has_short_rows(launch.shader))

    return fused if piecemeal(fused) <= 4 * piecemeal(plain) + SLIGHT_WORK else None


def _has_short_rows(shader: Shader) -> bool:
    is_spliced = any(("SPANS", _spans(length)) in shader.defines for length in _SPLICED_ROW_BYTES)
    return shader.path == _UNITS or is_spliced


def _spans(row_bytes: int) -> int:
    """The most rows that a vector can touch."""
    return ceil_div(VECTOR_BYTES - 1, row_bytes) + 1


def _schedule(box: Box, lookup: Lookup, transform: Transform, limits: Limits) -> _Schedule:
    row_bytes, element = box.items[DEST], transform.items[DEST]
    # With only some of the scales at hand, elements of one row belong to different passes.
    if transform.conversion and transform.conversion.table_bytes > limits.max_binding_bytes // 2:
        return _Schedule(element, WORD_BYTES)
    source_alignment = math.gcd(box.alignment(SOURCE), *(axis.strides[0] for axis in lookup.axes))
    whole_sources = source_alignment >= min(transform.in_source(VECTOR_BYTES), VECTOR_BYTES)
    if whole_sources and box.alignment(DEST) == VECTOR_BYTES:
        # Rows at random places arrive sooner if more invocations wait for them.
        vectors = 1 if lookup.axes and transform.is_plain else 2
        return _Schedule(VECTOR_BYTES, VECTOR_BYTES, in_flight=vectors * VECTOR_BYTES)
    alignment = math.gcd(source_alignment, box.alignment(DEST), WORD_BYTES)
    unit = alignment if transform.is_plain else element
    one_row_a_run = box.runs(DEST).items == (row_bytes,)
    if row_bytes < _SHORTEST_SPAN_UNITS * unit:
        if rows := resident_rows(box, lookup, limits):
            return _Schedule(unit, WORD_BYTES, resident_bytes=rows * row_bytes)
        uncached_bytes = transform.is_plain and unit == 1 and lookup.reach > CORE_CACHE_BYTES
        if one_row_a_run or not (uncached_bytes and row_bytes in _SPLICED_ROW_BYTES):
            return _Schedule(unit, WORD_BYTES)
    return _Schedule(element, VECTOR_BYTES, 1 if one_row_a_run else _spans(row_bytes))


def _source_passes(
    builder: PlanBuilder, box: Box, source: int, lookup: Lookup
) -> Iterator[tuple[Binding, int]]:
    """Bindings that cover the source, and how many bytes of each a load may start in."""
    if not all(axis.size for axis in lookup.axes):
        # An empty source has no memory to bind, and every index misses it.
        yield builder.table([0]), 0
        return
    limits = builder.limits
    whole = lookup.source_binding(box, source, limits)
    if fits(whole, limits):
        yield whole, whole.size
        return
    # The loads for a slot start in one pass, but may end in the next.
    alignment, stop = max(limits.offset_alignment, VECTOR_BYTES), whole.offset + whole.size
    step = round_down(limits.max_binding_bytes - _LONGEST_LOAD, alignment)
    for first in range(whole.offset, stop, step):
        last = min(first + step, stop)
        yield bind(source, first, min(last + _LONGEST_LOAD, stop), limits), last - first
