"""Moves that bypass shared memory: vectors.comp and words.comp. They take any box."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from gcbackend.core.bindings import bind, fits
from gcbackend.core.box import DEST, SOURCE, Box, axes_table
from gcbackend.core.integers import ceil_div, divisor, round_down
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Binding, Launch, Parameter, Plan
from gcbackend.expr.terms import Expr
from gcbackend.schedules.builder import DeclinedError, PlanBuilder, largest_group, table_bytes
from gcbackend.schedules.copy.elements import copy_shader, element_sizes, in_source
from gcbackend.schedules.copy.indices import INDEX, NO_INDICES, Indices
from gcbackend.schedules.copy.persistent import persistent_rows

_VECTORS, _WORDS = "copy/vectors.comp", "copy/words.comp"
# A vector of bytes, made from 32-bit elements.
_LONGEST_LOAD = 64


class _Division(NamedTuple):
    """How the work is divided among invocations."""

    # The bytes that a shader locates at a time, and those that it stores at a time.
    grain: int
    slot_bytes: int
    # The source rows that a slot may touch.
    rows: int
    # The slots of each invocation.
    turns: int
    group_size: int
    # The least that a persistent workgroup should store; 0 for an ordinary one.
    persistent_bytes: int

    @property
    def rounds(self) -> int:
        """How often a workgroup takes all its turns."""
        return ceil_div(self.persistent_bytes, self.group_size * self.turns * self.slot_bytes) or 1


def plan_direct(
    builder: PlanBuilder,
    box: Box,
    source: int,
    dest: int,
    expr: Expr | None,
    indices: Indices = NO_INDICES,
    channels: Box | None = None,
) -> None:
    """Move a box of whole rows, whose destination and indices each fit a binding.

    `channels` has the same elements in the same order, and gives the expression their channels.
    """
    limits, runs = builder.limits, box.runs(DEST)
    if channels and channels.axes:
        # A row must stay in one channel, or step through them.
        item = element_sizes(expr)[DEST]
        box = box.narrowed(math.gcd(box.items[DEST], channels.axes[-1].size * item))
    division = _divided(builder, box, expr, indices)
    grains = box.narrowed(division.grain).only(SOURCE, INDEX if indices.axes else SOURCE)
    origins = axes_table(grains.fused().axes)
    run_table = axes_table(runs.axes, (0, 0)) if runs.axes else []
    channel_table = axes_table(channels.axes) if channels else []
    table = bytearray(table_bytes([*origins, *run_table, *channel_table, *indices.table()]))
    passes = list(source_passes(builder, box, source, indices))
    written, looked_up = box.binding(DEST, dest, limits), indices.bindings(box, limits)
    channel_steps = channels.axes[-1].strides if channels and channels.axes else (0, 0)
    # Over half of the shared memory leaves no room on a core for a second workgroup.
    reserve = limits.max_shared_bytes // (2 * WORD_BYTES) + 1
    defines = {
        "GROUP_SIZE": division.group_size,
        "TURNS": division.turns,
        "RESERVED_WORDS": reserve if division.persistent_bytes else 0,
        "GRAIN": division.grain,
        "ROWS": division.rows,
        "ALIGNED": runs.alignment(0) % division.slot_bytes == 0,
        "PASSES": len(passes) > 1,
        "RANK": len(origins) // 4,
        "RUN_RANK": len(runs.axes),
        "CHANNEL_RANK": len(channel_table) // 4,
        "SOURCE_CHANNEL_STEP": channel_steps[SOURCE],
        "DEST_CHANNEL_STEP": channel_steps[DEST],
        **indices.defines(),
    }
    path = _VECTORS if division.slot_bytes == VECTOR_BYTES else _WORDS
    shader, fused = copy_shader(builder, path, defines, expr, 3 + len(looked_up), table=table)
    bound_table = builder.table(_shared(table_bytes(bytes(table))))
    if expr and not fits(bound_table, limits):
        raise DeclinedError

    (run_bytes,), slot_bytes = runs.items, division.slot_bytes
    slots_per_run = ceil_div(run_bytes + runs.largest_lead(0, slot_bytes), slot_bytes)
    group_slots = division.group_size * division.turns * division.rounds
    groups = ceil_div(runs.size * slots_per_run, group_slots)
    for read, pass_bytes in passes:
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
            "rounds": division.rounds,
            "first_channels": channels.offsets if channels else (0, 0),
            **indices.parameters(box, limits),
        }
        bindings = bound_table, read, written, *looked_up, *fused
        builder.launch(shader, parameters, groups, bindings, groups * group_slots * slot_bytes)


def decline_if_slower(builder: PlanBuilder, first: int, plain: Plan, staged_bytes: int = 0) -> None:
    """If the launches from the `first` on move much more grain by grain than the plain plan does.

    Staging the operands is then quicker, unless it would copy many more bytes than are moved.
    """
    tuning = builder.tuning.copy.direct
    spliced = [("ROWS", _rows_a_vector(length)) for length in tuning.spliced_row_bytes]

    def piecemeal(launches: Sequence[Launch]) -> int:
        return sum(
            launch.work
            for launch in launches
            if launch.shader.path == _WORDS or any(x in launch.shader.defines for x in spliced)
        )

    allowed = tuning.piecemeal_cost * piecemeal(plain.launches) + tuning.slight_piecemeal_bytes
    if piecemeal(builder.launches[first:]) > allowed + staged_bytes // tuning.piecemeal_cost:
        raise DeclinedError


@lru_cache(maxsize=8)
def _shared(table: bytes) -> bytes:
    """So that gathers of many lengths from one embedding table hold its scales once."""
    return table


def _rows_a_vector(row_bytes: int) -> int:
    """The most that it can touch."""
    return ceil_div(VECTOR_BYTES - 1, row_bytes) + 1


def _divided(builder: PlanBuilder, box: Box, expr: Expr | None, indices: Indices) -> _Division:
    tuning, row_bytes, item = builder.tuning.copy, box.items[DEST], element_sizes(expr)[DEST]

    def division(
        grain: int,
        slot_bytes: int,
        rows: int = 1,
        vectors: int = tuning.direct.vectors_in_flight,
        persistent_bytes: int = 0,
    ) -> _Division:
        turns = ceil_div(vectors * VECTOR_BYTES, slot_bytes * rows)
        if slot_bytes == WORD_BYTES:
            turns = min(turns, tuning.direct.most_grains_in_flight * grain // WORD_BYTES)
        wanted = tuning.gather.persistent_group_size if persistent_bytes else tuning.group_size
        group_size = largest_group(wanted, builder.limits)
        return _Division(grain, slot_bytes, rows, turns, group_size, persistent_bytes)

    source_alignment = math.gcd(box.alignment(SOURCE), *(axis.strides[0] for axis in indices.axes))
    whole_sources = source_alignment >= min(in_source(box, VECTOR_BYTES), VECTOR_BYTES)
    if whole_sources and box.alignment(DEST) == VECTOR_BYTES:
        if indices.axes and expr is None:
            return division(VECTOR_BYTES, VECTOR_BYTES, 1, tuning.direct.gathered_vectors_in_flight)
        return division(VECTOR_BYTES, VECTOR_BYTES)
    grain = item if expr else math.gcd(source_alignment, box.alignment(DEST), WORD_BYTES)
    one_row_a_run = box.runs(DEST).items == (row_bytes,)
    if row_bytes < tuning.direct.shortest_spliced_grains * grain:
        if rows := persistent_rows(box, indices, builder.target):
            return division(grain, WORD_BYTES, persistent_bytes=rows * row_bytes)
        uncached = indices.reach > builder.tuning.gpu.l1_cache_bytes
        gains = (
            uncached and not expr and grain == 1 and row_bytes in tuning.direct.spliced_row_bytes
        )
        if one_row_a_run or not gains:
            return division(grain, WORD_BYTES)
    return division(item, VECTOR_BYTES, 1 if one_row_a_run else _rows_a_vector(row_bytes))


def source_passes(
    builder: PlanBuilder, box: Box, source: int, indices: Indices
) -> Iterator[tuple[Binding, int]]:
    """Bindings that cover the source, and how many bytes of each a load may start in."""
    if not all(axis.size for axis in indices.axes):
        # An empty source has no memory to bind, and every index misses it.
        yield builder.table([0]), 0
        return
    limits = builder.limits
    whole = indices.source_binding(box, source, limits)
    if fits(whole, limits):
        yield whole, whole.size
        return
    # The loads for a slot start in one pass, but may end in the next.
    alignment, stop = max(limits.offset_alignment, VECTOR_BYTES), whole.offset + whole.size
    step = round_down(limits.max_binding_bytes - _LONGEST_LOAD, alignment)
    for first in range(whole.offset, stop, step):
        last = min(first + step, stop)
        yield bind(source, first, min(last + _LONGEST_LOAD, stop), limits), last - first
