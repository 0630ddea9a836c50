"""Shares a box out in cells, teams and slices, which `shaders/reduce/cells.glsl` explains."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gcbackend.core.box import Axis, Box
from gcbackend.core.integers import ceil_div, power_of_two_down, power_of_two_up, round_up
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES
from gcbackend.core.view import dense_strides
from gcbackend.schedules.builder import PlanBuilder, largest_group
from gcbackend.schedules.reduce.reducers import Reducer

# The views of a box. The middle three are counts and not bytes: see the shaders' `Place`.
DEST, LINE, POSITION, CUT, FIRST_SOURCE = range(5)

# Some drivers allow an invocation's loops 32,768 turns in all, and an element takes a few.
_MOST_ELEMENTS = 4096
# A member adds up its rounds one after another, so each brings a float one more rounding. With
# fewer, the states of the slices would be too many.
_MOST_CELLS, _MOST_ROUNDS = 256, 128
# An axis of fewer cells is cut evenly, which takes a shader for each length of cell.
_FEW_CELLS = 4
# Fewer workgroups share their teams out evenly, so that the last is not half idle.
_FEW_BLOCKS = 8


def is_kept(axis: Axis) -> bool:
    return axis.strides[LINE] != 0


def size_of(axes: Iterable[Axis], kept: bool) -> int:
    return math.prod(axis.size for axis in axes if is_kept(axis) == kept)


def numbered(box: Box) -> Box:
    """Fused, and with its lines numbered in order from 0."""
    numbers = iter(dense_strides([axis.size for axis in box.axes if is_kept(axis)], 1))
    axes = (
        Axis(axis.size, _with(axis.strides, LINE, next(numbers))) if is_kept(axis) else axis
        for axis in box.axes
    )
    return Box(tuple(axes), _with(box.offsets, LINE, 0), box.items).fused()


class Cell(NamedTuple):
    # Its three, from the innermost. The last is cut from an axis of `cut_length`.
    axes: tuple[Axis, ...]
    cut_length: int
    # Those that lead from cell to cell, from the outermost.
    outer: tuple[Axis, ...]

    @staticmethod
    def of(box: Box, vector: int, most_elements: int, most_lines: int) -> "Cell":
        """The innermost axes while they are short, and then enough to fill whole vectors."""
        unit = Axis(1, (0,) * len(box.offsets))
        outer, whole = list(box.axes), list[Axis]()
        while True:
            axis, span = outer.pop() if outer else unit, math.prod(x.size for x in whole)
            room = most_elements // span
            if is_kept(axis):
                room = min(room, most_lines // size_of(whole, kept=True))
            step = power_of_two_down(room)
            # Nothing else gives an invocation more to do where its lines end within the cell.
            if not is_kept(axis) or size_of(outer, kept=False) > 1:
                step = min(step, vector // math.gcd(vector, span))
            if axis.size % step and room < axis.size < _FEW_CELLS * room:
                # Whole vectors would be unaligned anyway, and the last would be mostly repeats.
                step = ceil_div(axis.size, ceil_div(axis.size, room))
            if axis.size > room or (is_kept(axis) and axis.size % step == 0):
                break
            if len(whole) == 2 or not outer:
                step = axis.size
                break
            whole.append(axis)
        strides = _with(axis.strides, CUT, 1)
        if axis.size > step:
            outer.append(Axis(ceil_div(axis.size, step), tuple(step * each for each in strides)))
        return Cell((*[unit] * (2 - len(whole)), *whole, Axis(step, strides)), axis.size, (*outer,))

    @property
    def span(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @property
    def lines(self) -> int:
        return size_of(self.axes, kept=True)

    @property
    def is_ragged(self) -> bool:
        return self.cut_length % self.axes[-1].size != 0

    @property
    def teams(self) -> int:
        return size_of(self.outer, kept=True)

    @property
    def depth(self) -> int:
        """The cells of a team."""
        return size_of(self.outer, kept=False)

    @property
    def side_by_side(self) -> int:
        """The teams whose cells are neighbours."""
        return self.outer[-1].size if self.outer and is_kept(self.outer[-1]) else 1


class Grid(NamedTuple):
    """A member takes `turns` cells in a round, and holds states of `state_bytes`."""

    box: Box
    cell: Cell
    state_bytes: int
    turns: int
    group_size: int
    members: int
    abreast: int
    # False where the data is too small to pay for a shader that fits it.
    is_specialised: bool
    slice_depth: int = 0
    # Whether a cell that is not aligned is cut out of whole vectors, and not loaded word by word.
    splices_vectors: bool = False

    @property
    def slices(self) -> int:
        return ceil_div(self.cell.depth, self.slice_depth)

    @property
    def group_teams(self) -> int:
        return self.group_size // (self.members * self.abreast) * self.abreast

    @property
    def blocks(self) -> int:
        return ceil_div(self.cell.teams, self.group_teams)

    @property
    def lines(self) -> int:
        return size_of(self.box.axes, kept=True)

    def into_slots(self, offset: int, item: int) -> "Grid":
        """With a destination that has an item for each line, in order."""

        def moved(axes: Iterable[Axis]) -> tuple[Axis, ...]:
            return tuple(Axis(n, _with(steps, DEST, steps[LINE] * item)) for n, steps in axes)

        (axes, offsets, items), cell = self.box, self.cell
        box = Box(moved(axes), _with(offsets, DEST, offset), _with(items, DEST, item))
        cell = Cell(moved(cell.axes), cell.cut_length, moved(cell.outer))
        return self._replace(box=box, cell=cell)


def reduction_grid(
    builder: PlanBuilder, box: Box, reducer: Reducer, cost: int, most_slices: int
) -> Grid:
    """`cost` is that of the expression that each element goes through."""
    tuning, items = builder.tuning.reduce, box.items[FIRST_SOURCE:]
    # A slice's positions must follow one another, to be counted from its first.
    steps = [axis.strides[POSITION] for axis in box.axes if axis.strides[POSITION]]
    short_length = reducer.short_length() if steps in ([], [1]) else 0
    state_bytes = WORD_BYTES if short_length else reducer.state_bytes
    is_short = has_short_lines(builder, box)
    held = max(reducer.state_bytes, reducer.dest_bytes) if is_short else state_bytes
    cell, turns = Cell.of(box, 1, 1, 1), tuning.plain_turns
    if is_specialised := box.size * max(items) >= tuning.smallest_specialised_bytes:
        most_elements = min(tuning.cell_bytes // max(items), tuning.most_round_cost // (cost + 1))
        most_elements = min(most_elements, tuning.round_state_bytes // state_bytes)
        if short_length:
            # A slice is at least a whole round.
            most_elements = min(most_elements, short_length // 2 // tuning.large_group_size)
        most_lines = tuning.held_bytes // held
        cell = Cell.of(box, VECTOR_BYTES // max(items), most_elements or 1, most_lines)
        # Where a cell's results are many beside its elements, they are best stored as one vector.
        if cell.depth == 1 and cell.lines * reducer.dest_bytes == 2 * VECTOR_BYTES:
            cell = Cell.of(box, VECTOR_BYTES // max(items), most_elements or 1, cell.lines // 2)
        turns = min(tuning.round_bytes // sum(items), most_elements) // cell.span
        turns = power_of_two_down(min(turns, tuning.most_turns))

    # Shared memory holds a cell's states for each invocation, with gaps.
    group_size, members, abreast = _reducing_teams(builder, cell, cell.lines * held + WORD_BYTES)
    # A few rounds are made equal, since the last takes as long as a whole one.
    if is_specialised and (cells := ceil_div(cell.depth, members)) < 3 * turns:
        turns = ceil_div(cells, ceil_div(cells, turns))
    most_cells = members * min(_MOST_ELEMENTS // cell.span, _MOST_CELLS)
    if reducer.in_floats and state_bytes == WORD_BYTES:
        most_cells = min(most_cells, members * turns * _MOST_ROUNDS)
    if short_length:
        # Half leaves room for slices to be rounded up to whole rounds.
        most_cells = min(most_cells, short_length // 2 * cell.lines // cell.span)
    grid = Grid(box, cell, state_bytes, turns, group_size, members, abreast, is_specialised)
    grid = grid._replace(splices_vectors=cell.span * max(items) > tuning.most_wordwise_bytes)
    # All workgroups run at once, since a few that were left over would take as long again.
    most_slices = min(most_slices, tuning.enough_reducing // (grid.blocks * group_size))
    return _sliced(grid, min(_worthwhile_slices(builder, grid), most_slices), most_cells)


def scan_grid(
    builder: PlanBuilder, box: Box, reducer: Reducer, cost: int, most_slices: int
) -> Grid:
    tuning, items = builder.tuning.reduce, box.items[FIRST_SOURCE:]
    is_short = reducer.short_length() > 1 << 32
    state_bytes = WORD_BYTES if is_short else reducer.state_bytes
    # A member holds a state for each element of its round.
    most_elements = tuning.cell_bytes // max(state_bytes, *items)
    most_elements = min(most_elements, tuning.most_round_cost // (cost + 1)) or 1
    cell, turns = Cell.of(box, 1, 1, 1), tuning.plain_turns
    if is_specialised := box.size * max(items) >= tuning.smallest_specialised_bytes:
        widest = max(reducer.dest_bytes, *items)
        most = most_elements, tuning.held_bytes // 2 // reducer.state_bytes
        cell = Cell.of(box, max(VECTOR_BYTES // widest, WORD_BYTES // max(items)), *most)
        turns = power_of_two_down(min(most_elements // cell.span, cell.depth))
        if cell.side_by_side == 1:
            cell, turns = Cell.of(box, tuning.scanned_run_bytes // widest, *most), 1

    cells_each = turns if cell.side_by_side == 1 else _member_cells(builder, cell)
    # Shared memory holds two sets of states, and perhaps a cell's results, with gaps and a place.
    relayed_bytes = (cell.span + 4) * max(reducer.dest_bytes, WORD_BYTES)
    group_size = _group_size(
        builder, 2 * cell.lines * state_bytes + relayed_bytes, tuning.group_size
    )
    members, abreast = _teams(builder, cell, group_size, cells_each, tuning.neighbouring_teams)
    members = power_of_two_down(members)
    # In a round, a member also reads about two square roots of its team's states for each line.
    round_elements = turns * cell.span + cell.lines * math.isqrt(members)
    most_cells = members * turns * min(_MOST_ROUNDS, _MOST_ELEMENTS // round_elements)
    grid = Grid(box, cell, state_bytes, turns, group_size, members, abreast, is_specialised)
    slices = min(_worthwhile_slices(builder, grid), most_slices)
    if slices < tuning.fewest_slices or cell.teams * members >= tuning.enough_scanning:
        slices = 1
    return _sliced(grid, slices, most_cells)


def can_chain(reducer: Reducer, segments: Sequence[Grid]) -> bool:
    """Whether each segment of a scan can start from the last results of the one before."""
    rounds = sum(ceil_div(x.cell.depth, x.members * x.turns) for x in segments)
    return (
        all(x.slices == 1 and x.state_bytes == reducer.dest_bytes for x in segments)
        and not reducer.to_states
        and (rounds <= _MOST_ROUNDS or not reducer.in_floats)
    )


def has_short_lines(builder: PlanBuilder, box: Box) -> bool:
    """Whether its results are so many that they may be worth relaying through shared memory."""
    return size_of(box.axes, kept=False) <= builder.tuning.reduce.longest_relayed_line


def _member_cells(builder: PlanBuilder, cell: Cell, waves: int = 1) -> int:
    """The cells that a member can take and still leave work for the whole GPU, so many times."""
    tuning = builder.tuning.reduce
    share = cell.teams * cell.depth // (waves * tuning.busy_invocations)
    return min(max(share, tuning.fewest_member_cells), tuning.usual_member_cells)


def _group_size(builder: PlanBuilder, shared_bytes_each: int, wanted: int) -> int:
    room = builder.limits.max_shared_bytes // shared_bytes_each
    return largest_group(min(wanted, room), builder.limits)


def _teams(
    builder: PlanBuilder, cell: Cell, group_size: int, cells_each: int, abreast: int
) -> tuple[int, int]:
    """The members of a team, and the teams abreast: at least so many, if there are that many."""
    abreast = min(abreast, cell.side_by_side, group_size // 4)
    # Between them, neighbouring invocations should read whole cache lines.
    fewest = min(builder.tuning.reduce.neighbouring_teams // abreast, cell.depth // 3)
    members = max(power_of_two_up(ceil_div(cell.depth, cells_each)), power_of_two_down(fewest))
    members = min(members, group_size // abreast)
    return members, group_size // members if abreast < cell.side_by_side else abreast


def _reducing_teams(builder: PlanBuilder, cell: Cell, shared_bytes: int) -> tuple[int, int, int]:
    """The size of a workgroup, and its `_teams`. A few long lines get large workgroups."""
    tuning = builder.tuning.reduce
    cells_each = _member_cells(builder, cell, tuning.waves_along if cell.side_by_side == 1 else 1)
    group_size = _group_size(builder, shared_bytes, tuning.group_size)
    members, abreast = _teams(builder, cell, group_size, cells_each, tuning.reducing_abreast)
    if cell.teams * members >= tuning.enough_reducing or cell.depth <= 2 * members * cells_each:
        return group_size, members, abreast
    group_size, abreast = (
        _group_size(builder, shared_bytes, tuning.large_group_size),
        tuning.neighbouring_teams,
    )
    if cell.teams < _FEW_BLOCKS * abreast:
        abreast = ceil_div(cell.teams, cell.teams // abreast or 1)
    return group_size, *_teams(builder, cell, group_size, cells_each, abreast)


def _worthwhile_slices(builder: PlanBuilder, grid: Grid) -> int:
    tuning = builder.tuning.reduce
    cells_each = max(_member_cells(builder, grid.cell), tuning.fewest_sliced_cells)
    slices = ceil_div(grid.cell.depth, grid.members * cells_each)
    return slices if slices >= tuning.fewest_slices else 1


def _sliced(grid: Grid, slices: int, most_cells: int) -> Grid:
    """Slices cost more launches, so they are for lines that are too few, or too long."""
    slices = max(slices, ceil_div(grid.cell.depth, most_cells))
    depth = round_up(ceil_div(grid.cell.depth, slices), grid.members * grid.turns)
    return grid._replace(slice_depth=depth)


def _with(values: tuple[int, ...], view: int, value: int) -> tuple[int, ...]:
    return (*values[:view], value, *values[view + 1 :])
