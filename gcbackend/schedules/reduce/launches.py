"""The shader variant, table, bindings and parameters of a reduction or scan that fits a launch."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, cast

from gcbackend.core.bindings import bind, fits
from gcbackend.core.box import Axis, axes_table
from gcbackend.core.integers import divisor, round_up
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Binding, Parameter, Variant
from gcbackend.expr.terms import Expr, Load, cost_of
from gcbackend.schedules.builder import INSTRUCTIONS_A_READ, DeclinedError, PlanBuilder, table_bytes
from gcbackend.schedules.fusion import fuse
from gcbackend.schedules.reduce.cells import (
    DEST,
    FIRST_SOURCE,
    LINE,
    Grid,
    has_short_lines,
    is_kept,
)
from gcbackend.schedules.reduce.reducers import Reducer

# A place has this many, and as many marks.
MOST_SOURCES = 4
_UNITS = {4: "uint", 8: "uvec2", 16: "uvec4"}


class _Access(IntEnum):
    """How a source's elements lie in a cell."""

    # Each is loaded by itself.
    APART = 0
    # They follow one another, in whole units.
    ALIGNED = 1
    # They follow one another from any byte, so units are spliced.
    SHIFTED = 2


class Job(NamedTuple):
    """What is computed, and in which buffers a box's destination and sources lie."""

    reducer: Reducer
    dest: int
    sources: tuple[int, ...]
    # From `at[n]`, the element of each source, to the one that is reduced.
    expr: Expr | None = None

    @property
    def cost(self) -> int:
        return 0 if self.expr is None else cost_of(self.expr)


def launch_reduction(builder: PlanBuilder, job: Job, grid: Grid) -> None:
    """Each slice's results follow those of the slice before."""
    cell, item = grid.cell, job.reducer.dest_bytes
    slice_bytes = grid.lines * item if grid.slices > 1 else 0
    unit = _packed_unit(grid, DEST, [axis for axis in cell.axes if is_kept(axis)], slice_bytes)
    is_relayed = (
        grid.is_specialised
        and cell.lines * item > 2 * unit
        and all(axis.strides[DEST] == axis.strides[LINE] * item for axis in grid.box.axes)
        and has_short_lines(builder, grid.box)
    )
    in_teams = grid.members > 1 or not grid.is_specialised
    each = max(grid.state_bytes * in_teams, max(item, WORD_BYTES) * is_relayed)
    words = grid.group_size * cell.lines * each // WORD_BYTES
    _launch(
        builder,
        "reduce/reduce.comp",
        job,
        grid,
        0 if is_relayed else unit,
        dest_beyond=(grid.slices - 1) * slice_bytes,
        IN_TEAMS=in_teams,
        RELAYED=is_relayed,
        SHARED_WORDS=words + words // 32 * is_relayed,
    )


def launch_scan(builder: PlanBuilder, job: Job, grid: Grid, carries: Load | None = None) -> None:
    """`carries` has the states before each slice, or else the results before the first elements."""
    defines: dict[str, int | str] = {
        "MEMBERS": grid.members,
        "SQUAD": 1 << grid.members.bit_length() // 2,
        "EXCLUSIVE": job.reducer.to_states,
    }
    bindings, first_carry = [], 0
    if carries:
        view, is_chained = carries.view, carries.buffer == job.dest
        bindings.append(bind(cast(int, carries.buffer), *view.extent, builder.limits))
        start = view.offset - bindings[0].offset
        if is_chained:
            start -= (
                grid.box.offsets[DEST] - grid.box.binding(DEST, job.dest, builder.limits).offset
            )
        first_carry = start // view.itemsize % 2**32
        defines["CARRY_BINDING"], defines["CHAINED"] = 2 + len(job.sources), is_chained
        defines["CARRY_UNIT"] = _UNITS[view.itemsize]
    unit = _packed_unit(grid, DEST, grid.cell.axes)
    # Down columns, neighbouring invocations already store within a vector of one another.
    is_along = grid.cell.side_by_side == 1 or grid.cell.depth == 1
    defines["RELAYED"] = is_along and grid.turns == 1 and grid.cell.span > 1 and not unit
    _launch(builder, "reduce/scan.comp", job, grid, unit, 0, bindings, first_carry, **defines)


def _launch(
    builder: PlanBuilder,
    path: str,
    job: Job,
    grid: Grid,
    packed_unit: int,
    /,
    dest_beyond: int = 0,
    more_bindings: Sequence[Binding] = (),
    first_carry: int = 0,
    **defines: int | str,
) -> None:
    box, cell, limits = grid.box, grid.cell, builder.limits
    start, stop = box.extent(DEST)
    dest = bind(job.dest, start, stop + dest_beyond, limits)
    sources = [box.binding(*each, limits) for each in enumerate(job.sources, FIRST_SOURCE)]
    bases = [dest.offset, 0, 0, 0, *(binding.offset for binding in sources)]
    place = _as_place([offset - base for offset, base in zip(box.offsets, bases, strict=True)])

    kept, reduced = ([x for x in cell.outer if is_kept(x) == which] for which in (True, False))
    table = bytearray(_table(cell.axes, kept, reduced))
    count = 2 + len(sources) + len(more_bindings)
    fused = fuse(builder, count, "uvec2 at[SOURCES]", table, evaluated=job.expr)
    bindings = [dest, builder.table(bytes(table)), *sources, *more_bindings, *fused.bindings]
    if len(bindings) > limits.max_bindings or not fits(bindings[1], limits):
        raise DeclinedError

    unit = packed_unit or max(job.reducer.dest_bytes, WORD_BYTES)
    shader = Variant.of(
        path,
        *fused.snippets,
        **job.reducer.defines(),
        **_source_defines(grid),
        **defines,
        FUSED=job.expr is not None,
        STATE_BYTES=grid.state_bytes,
        GROUP_SIZE=grid.group_size,
        TURNS=grid.turns,
        CELL=_ivec3([axis.size for axis in cell.axes]),
        KEPT=_ivec3([axis.size if is_kept(axis) else 1 for axis in cell.axes]),
        RAGGED=cell.is_ragged,
        KEPT_RANK=len(kept) or 1,
        REDUCED_RANK=len(reduced) or 1,
        PACKED=bool(packed_unit),
        DEST_UNIT=_UNITS[unit],
        DEST_UNIT_BYTES=unit,
    )
    parameters: dict[str, Parameter] = {
        "marks": place[:FIRST_SOURCE],
        "sources": place[FIRST_SOURCE:],
        "blocks": grid.blocks,
        "by_blocks": divisor(grid.blocks),
        "abreast": grid.abreast,
        "by_abreast": divisor(grid.abreast),
        "members": grid.members,
        "by_members": divisor(grid.members),
        "teams": cell.teams,
        "group_teams": grid.group_teams,
        "depth": cell.depth,
        "slice_depth": grid.slice_depth,
        "lines": grid.lines,
        "cut_length": cell.cut_length,
        "first_carry": first_carry,
        "divisor": job.reducer.divisor,
    }
    work = box.size * (len(sources) + job.cost // INSTRUCTIONS_A_READ)
    builder.launch(shader, parameters, grid.blocks * grid.slices, bindings, work)


def _table(cell: Sequence[Axis], *outer: Sequence[Axis]) -> bytes:
    words = [stride for axis in cell for stride in _as_place(axis.strides)]
    for axes in outer:
        padded = [Axis(axis.size, _as_place(axis.strides)) for axis in axes]
        for view in range(0, FIRST_SOURCE + MOST_SOURCES, 2):
            words += axes_table(padded, (view, view + 1))
    return table_bytes(words)


def _source_defines(grid: Grid) -> dict[str, int | str]:
    cell, items = grid.cell, grid.box.items[FIRST_SOURCE:]
    defines: dict[str, int | str] = {}
    buffers, words = [], 1
    for number, item in enumerate(items):
        view = FIRST_SOURCE + number
        access, unit = _Access.APART, max(item, WORD_BYTES)
        if cell.span > 1 and _is_run(cell.axes, view, item):
            packed = _packed_unit(grid, view, cell.axes)
            access = _Access.ALIGNED if packed or item >= WORD_BYTES else _Access.SHIFTED
            unit = packed or unit
            if unit == WORD_BYTES and grid.splices_vectors and item == max(items):
                access, unit = _Access.SHIFTED, VECTOR_BYTES
            lead = (unit - item) * (access == _Access.SHIFTED)
            words = max(words, round_up(lead + cell.span * item, unit) // WORD_BYTES)
        varies = _ivec3([int(axis.size > 1 and axis.strides[view] != 0) for axis in cell.axes])
        defines[f"SOURCE_{number}"] = f"Source({number}, {item}, {access:d}, {unit}, {varies})"
        buffers.append(f"DO({2 + number}, {_UNITS[unit]}, Source{number}, source_{number})")
    return defines | {
        "SOURCES": len(items),
        "WORDS": words,
        "EACH_SOURCE(DO)": " ".join(buffers),
        "EACH_READ(DO)": " ".join(f"DO({n}, SOURCE_{n})" for n in range(len(items))),
    }


def _packed_unit(grid: Grid, view: int, axes: Sequence[Axis], *steps: int) -> int:
    """The widest access that serves a view's elements along some of a cell's axes, or else 0."""
    cell, item = grid.cell, grid.box.items[view]
    if not _is_run(axes, view, item) or (cell.is_ragged and cell.axes[-1] in axes):
        return 0
    nbytes = item * math.prod(axis.size for axis in axes)
    strides = (axis.strides[view] for axis in cell.outer)
    unit = math.gcd(VECTOR_BYTES, nbytes, grid.box.offsets[view], *strides, *steps)
    return unit if unit >= WORD_BYTES else 0


def _is_run(axes: Sequence[Axis], view: int, step: int) -> bool:
    for size, strides in axes:
        if size > 1 and strides[view] != step:
            return False
        step *= size
    return True


def _as_place(values: Sequence[int]) -> tuple[int, ...]:
    return (*(x % 2**32 for x in values), *[0] * (FIRST_SOURCE + MOST_SOURCES - len(values)))


def _ivec3(values: Sequence[int]) -> str:
    return f"ivec3({', '.join(map(str, values))})"
