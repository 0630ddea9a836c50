"""Plans a shader that includes `shaders/reduce/lines.glsl`, which explains cells and teams."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gcbackend.core.bindings import bind, binding_capacity
from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import ceil_div, power_of_two_up, round_up
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import FLOAT32, dtype_code
from gcbackend.core.plan import VECTOR_BYTES, Binding, Parameter, Variant
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.terms import Expr, element
from gcbackend.schedules.builder import DeclinedError, PlanBuilder, largest_group
from gcbackend.schedules.fusion import Fused

_CELL = 4
# What a segmented line may hand from one launch to the next.
_STATE_BYTES = 8
_LARGEST_STATE = 16 << 20
# Of shared memory, for the two rounds in which a team combines its values.
_SHARED_BYTES_EACH = 2 * VECTOR_BYTES


class Team(NamedTuple):
    """`size` invocations share a line, and each holds so many `cells` of it at a time."""

    size: int
    cells: int
    group_size: int


class Lines(NamedTuple):
    """Views of shape (slabs, length, columns), whose lines run along the middle axis.

    Counted in elements, the two have the same strides.
    """

    source: Operand
    dest: Operand
    # False for a segment that continues a line.
    is_first: bool = True

    @staticmethod
    def of(source: Operand, dest: Operand, shape: tuple[int, ...], axis: int) -> "Lines":
        """Along an axis of dense operands that are seen in this shape."""
        if any(operand.expr or not operand.view.is_dense for operand in (source, dest)):
            raise DeclinedError
        shape = math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])
        source, dest = (
            Operand(x.buffer, View.dense(x.view.dtype, shape, x.view.offset))
            for x in (source, dest)
        )
        lines = Lines(source, dest)
        # A cell that is loaded as one must also be stored as one.
        if lines.along and _skew(source.view) != _skew(dest.view):
            raise DeclinedError
        return lines

    @property
    def length(self) -> int:
        return self.source.view.shape[1]

    @property
    def line_count(self) -> int:
        return self.source.view.size // self.length

    @property
    def columns(self) -> int:
        return self.source.view.shape[2]

    @property
    def strides(self) -> list[int]:
        view = self.source.view
        return [stride // view.itemsize for stride in view.strides]

    @property
    def along(self) -> bool:
        return self.strides[1] == 1

    @property
    def scattered(self) -> bool:
        return not self.along and self._splits_cells(self.columns, self.strides[1])

    @property
    def ragged(self) -> bool:
        return self.along and self._splits_cells(self.length, self.strides[0])

    @property
    def cells(self) -> int:
        """The most that one line touches."""
        spare = (_CELL - 1) * self.ragged
        return ceil_div(self.length + spare, _CELL) if self.along else self.length

    def team_size(self, cells_each: int) -> int:
        """The smallest power of two of invocations that hold a line, but for its ragged ends."""
        cells = max(1, self.length // _CELL) if self.along else self.length
        return power_of_two_up(ceil_div(cells, cells_each))

    def bundles(self, most_cells: int, limits: Limits) -> list[list["Lines"]]:
        """For each set of lines that run together, its segments in order. Each fits a launch."""
        slabs, length, columns = self.source.view.shape
        most = most_cells * _CELL - (_CELL - 1) * self.ragged if self.along else most_cells
        itemsize = max(self.source.view.itemsize, self.dest.view.itemsize)

        def span(part: Part) -> Footprint:
            start, stop = self.source.view.at(part).extent
            nbytes = (stop - start) // self.source.view.itemsize * itemsize
            return Footprint(nbytes, binding_capacity(limits), self.strides)

        # All the lines of a bundle are cut at the same places, so the length is cut first.
        segments = [
            segment
            for start in range(0, length, most)
            for (segment,) in split(
                (range(start, min(start + most, length)),),
                lambda part: [span((range(1), *part, range(columns)))._replace(strides=[1])],
            )
        ]
        longest = max(segments, key=len)

        def footprints(part: Part) -> Iterator[Footprint]:
            strides = self.strides[::2]
            yield span((part[0], longest, part[1]))._replace(strides=strides)
            if len(segments) > 1:
                room = min(binding_capacity(limits), _LARGEST_STATE)
                yield Footprint(_state_bytes(len(part[0]) * len(part[1])), room, strides)

        return [
            [self._within((some_slabs, segment, some_columns)) for segment in segments]
            for some_slabs, some_columns in split((range(slabs), range(columns)), footprints)
        ]

    def launch(
        self, builder: PlanBuilder, shader: Variant, team: Team, bindings: Sequence[Binding]
    ) -> None:
        teams = self.line_count if self.along else ceil_div(self.line_count, _CELL)
        source_start, dest_start = self.starts(builder.limits)
        parameters: dict[str, Parameter] = {
            "is_first_segment": int(self.is_first),
            "teams": teams,
            "lines": self.line_count,
            "columns": self.columns,
            "line_length": self.length,
            "line_stride": self.strides[1],
            "slab_stride": self.strides[0],
            "source_start": source_start,
            "dest_start": dest_start,
        }
        groups = ceil_div(teams * team.size, team.group_size)
        builder.launch(shader, parameters, groups, bindings, self.source.view.size)

    def shader(self, path: str, team: Team, fused: Fused, **defines: int) -> Variant:
        return Variant.of(
            path,
            *fused.snippets,
            DTYPE=dtype_code(self.source.view.dtype),
            QUANTISED=bool(fused.snippets),
            GROUP_SIZE=team.group_size,
            TEAM=team.size,
            # Teams combine their values in two rounds of about the same length.
            SQUADS=1 << (team.size.bit_length() - 1) // 2,
            CELLS=team.cells,
            SCATTERED=self.scattered,
            ALONG=self.along,
            RAGGED=self.ragged,
            **defines,
        )

    def bindings(self, limits: Limits) -> list[Binding]:
        """The source's and the destination's."""
        return [bind(each.number, *each.view.extent, limits) for each in (self.source, self.dest)]

    def starts(self, limits: Limits) -> list[int]:
        """How many elements into those the first line starts."""
        pairs = zip((self.source.view, self.dest.view), self.bindings(limits), strict=True)
        return [(view.offset - binding.offset) // view.itemsize for view, binding in pairs]

    def _within(self, part: Part) -> "Lines":
        source, dest = (Operand(x.buffer, x.view.at(part)) for x in (self.source, self.dest))
        return Lines(source, dest, is_first=not part[1].start)

    def _splits_cells(self, *counts: int) -> bool:
        skews = _skew(self.source.view), _skew(self.dest.view)
        return any(skews) or any(count % _CELL for count in counts)


def bind_state(builder: PlanBuilder, bundles: Sequence[Sequence[Lines]]) -> list[Binding]:
    """A temporary in which each line's segments hand on their state, if there are several."""
    if len(bundles[0]) == 1:
        return []
    nbytes = max(_state_bytes(segments[0].line_count) for segments in bundles)
    return [bind(builder.temporary(nbytes), 0, nbytes, builder.limits)]


def largest_team_group(wanted: int, limits: Limits) -> int:
    return largest_group(min(wanted, limits.max_shared_bytes // _SHARED_BYTES_EACH), limits)


def dequantizer(info: TensorInfo) -> Expr | None:
    """The shader's `dequantized`, from a stored element to a float32, if it needs one."""
    real = real_of(element(info.dtype), info, info.shape)
    return stored(real, TensorInfo((), FLOAT32)) if info.quantization else None


def quantizer(info: TensorInfo) -> Expr | None:
    """The reverse: the shader's `quantized`."""
    real = real_of(element(FLOAT32), TensorInfo((), FLOAT32), ())
    return stored(real, info) if info.quantization else None


def _skew(view: View) -> int:
    """How far into a cell a view starts."""
    return view.offset // view.itemsize % _CELL


def _state_bytes(lines: int) -> int:
    return round_up(lines, _CELL) * _STATE_BYTES
