"""Cuts the lines along one axis of a tensor into launches of `shaders/reduce/lines.glsl`."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from gcbackend.core.bindings import bind, binding_capacity
from gcbackend.core.integers import ceil_div, round_down, round_up
from gcbackend.core.limits import Limits
from gcbackend.core.plan import Binding, Parameter
from gcbackend.schedules.builder import PlanBuilder

_CELL = 4
# What a segmented line may hand from one launch to the next.
_STATE_BYTES = 8
_LARGEST_STATE = 16 << 20


class Lines(NamedTuple):
    """A tensor of shape (slabs, steps, columns), whose lines run along the middle axis."""

    slabs: int
    steps: int
    columns: int

    @property
    def along(self) -> bool:
        return self.columns == 1

    @property
    def scattered(self) -> bool:
        return not self.along and self.columns % _CELL != 0

    @property
    def ragged(self) -> bool:
        return self.along and self.steps % _CELL != 0

    def cells(self, steps: int) -> int:
        """The most cells that so many steps of a line touch."""
        return ceil_div(steps + (_CELL - 1) * self.ragged, _CELL) if self.along else steps

    def team_size(self, cells_each: int) -> int:
        """The smallest power of two of invocations that hold a line, but for its ragged ends."""
        cells = max(1, self.steps // _CELL) if self.along else self.steps
        return 1 << (ceil_div(cells, cells_each) - 1).bit_length()

    def steps_in(self, cells: int) -> int:
        """The most steps that always fit so many cells."""
        return cells * _CELL - (_CELL - 1) * self.ragged if self.along else cells


class Team(NamedTuple):
    """`size` invocations share a line, and each holds `steps` cells of it at a time."""

    size: int
    steps: int
    group_size: int


class Segment(NamedTuple):
    """One launch's part of the lines: a box that starts at element `start` and ends at `stop`."""

    start: int
    stop: int
    parameters: dict[str, Parameter]
    teams: int
    steps: int
    elements: int

    def binding(self, operand: int, itemsize: int, limits: Limits) -> Binding:
        return bind(operand, self.start * itemsize, self.stop * itemsize, limits)

    def start_in(self, binding: Binding, itemsize: int) -> int:
        return self.start - binding.offset // itemsize

    def groups(self, team: Team) -> int:
        return ceil_div(self.teams * team.size, team.group_size)


class Cut:
    """The largest boxes that fit a binding, with at most `most_cells` of a line in each."""

    def __init__(self, lines: Lines, itemsize: int, most_cells: int, limits: Limits) -> None:
        capacity = round_down(binding_capacity(limits) // itemsize, _CELL)
        columns = min(lines.columns, capacity)
        steps = min(lines.steps, lines.steps_in(most_cells), max(1, capacity // lines.columns))
        self.segmented = steps < lines.steps
        most_lines = capacity
        if self.segmented:
            state_bytes = min(binding_capacity(limits), _LARGEST_STATE)
            most_lines = round_down(state_bytes // _STATE_BYTES, _CELL)
            columns = min(columns, most_lines)
        span = (steps - 1) * lines.columns + columns
        fitting = (capacity - span) // (lines.steps * lines.columns) + 1
        self.lines = lines
        self.box = Lines(min(lines.slabs, fitting, most_lines // columns), steps, columns)

    @property
    def state_bytes(self) -> int:
        return round_up(self.box.slabs * self.box.columns, _CELL) * _STATE_BYTES * self.segmented

    def defines(self, team: Team) -> dict[str, int]:
        return {
            "GROUP_SIZE": team.group_size,
            "TEAM": team.size,
            # Teams combine their values in two rounds of about the same length.
            "SQUADS": 1 << (team.size.bit_length() - 1) // 2,
            "STEPS": team.steps,
            "SCATTERED": self.lines.scattered,
            "ALONG": self.lines.along,
            "RAGGED": self.lines.ragged,
            "SEGMENTED": self.segmented,
        }

    def bundles(self) -> Iterator[list[Segment]]:
        """For each set of lines that run together, its segments in order."""
        slabs, steps, columns = (
            [range(start, min(start + part, whole)) for start in range(0, whole, part)]
            for whole, part in zip(self.lines, self.box, strict=True)
        )
        for slab_range, column_range in itertools.product(slabs, columns):
            yield [self._segment(slab_range, step_range, column_range) for step_range in steps]

    def _segment(self, slabs: range, steps: range, columns: range) -> Segment:
        lines = self.lines
        first, last = (
            (slabs[end] * lines.steps + steps[end]) * lines.columns + columns[end]
            for end in (0, -1)
        )
        count = len(slabs) * len(columns)
        teams = count if lines.along else ceil_div(count, _CELL)
        parameters: dict[str, Parameter] = {
            "is_first_segment": int(steps.start == 0),
            "teams": teams,
            "lines": count,
            "columns": len(columns),
            "steps": len(steps),
            "step_stride": lines.columns,
            "slab_stride": lines.steps * lines.columns,
        }
        return Segment(first, last + 1, parameters, teams, len(steps), count * len(steps))


def bind_state(builder: PlanBuilder, *cuts: Cut) -> list[Binding]:
    """One temporary for the state of these cuts' lines, if any is segmented."""
    nbytes = max(cut.state_bytes for cut in cuts)
    return [bind(builder.temporary(nbytes), 0, nbytes, builder.limits)] if nbytes else []
