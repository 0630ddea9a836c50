"""Plans a shader that includes `shaders/sort/lines.glsl`."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from gcbackend.core.bindings import bind, binding_capacity
from gcbackend.core.box import Box
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import DType, dtype_code
from gcbackend.core.plan import WORD_BYTES, Binding, Parameter, Variant
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.schedules.builder import PlanBuilder, largest_group
from gcbackend.schedules.copy.copying import plan_copy

INDEX = np.dtype(np.int32)
DIGIT_BITS, SPLIT_BITS = 8, 4
# What a split or a round of selection costs for each element, counted in reads.
STEP_WORK = 4


class Lines(NamedTuple):
    """Elements and their indices, in views of shape (count, length) whose rows have no gaps.

    A source with no indices has its positions for them. A destination may lack either.
    """

    values: Operand | None
    indices: Operand | None
    # Where a page starts in its line.
    first: int = 0

    @property
    def views(self) -> list[View]:
        return [each.view for each in (self.values, self.indices) if each]

    @property
    def line_count(self) -> int:
        return self.views[0].shape[0]

    @property
    def length(self) -> int:
        return self.views[0].shape[1]

    def within(self, lines: range, positions: range) -> "Lines":
        """Positions that go past the end stop there."""
        part = lines, range(positions.start, min(positions.stop, self.length))
        values, indices = (
            each and each._replace(view=each.view.at(part)) for each in (self.values, self.indices)
        )
        return Lines(values, indices, self.first + positions.start)


class Tile(NamedTuple):
    group_size: int
    items: int

    @staticmethod
    def for_sorting(group_size: int, builder: PlanBuilder) -> "Tile":
        """With a workgroup of at most this size."""
        items, limits = builder.tuning.sort.items, builder.limits
        # Beside its items, an invocation has a share of the sums and of the digits' offsets.
        most = limits.max_shared_bytes // ((items + 4) * WORD_BYTES)
        return Tile(largest_group(min(group_size, most), limits), items)

    @property
    def slots(self) -> int:
        return self.group_size * self.items


class Sorter:
    """What the launches of one sort share."""

    def __init__(
        self, builder: PlanBuilder, dtype: DType, has_indices: bool, descending: bool
    ) -> None:
        self.builder, self.dtype, self._descending = builder, dtype, descending
        self.key_bits, self.has_indices = 8 * dtype.itemsize, has_indices
        widest = max(dtype.itemsize, INDEX.itemsize * has_indices)
        # The elements that fit a binding.
        self.capacity = binding_capacity(builder.limits) // widest

    def launch(
        self,
        name: str,
        tile: Tile,
        source: Lines,
        dest: Lines,
        parameters: Mapping[str, Parameter],
        groups: int,
        steps: int,
        counts: Binding | None = None,
        **defines: int,
    ) -> None:
        """`steps` is how often a workgroup goes through a tile."""
        limits = self.builder.limits
        indices = dest.indices and source.indices
        operands = source.values, indices, dest.values, dest.indices
        if all(operands) and counts and len(operands) == limits.max_bindings:
            # The counts need a binding too, so values and indices are stored one after the other.
            for half in dest._replace(indices=None), dest._replace(values=None):
                self.launch(name, tile, source, half, parameters, groups, steps, counts, **defines)
            return
        bound, starts, pitches = zip(*(placed(each, limits) for each in operands), strict=True)
        names = "SOURCE_VALUES", "SOURCE_INDICES", "DEST_VALUES", "DEST_INDICES", "COUNTS"
        bindings = {key: each for key, each in zip(names, (*bound, counts), strict=True) if each}
        numbers = dict.fromkeys(names, 0) | {key: number for number, key in enumerate(bindings)}
        shader = Variant.of(
            f"sort/{name}.comp",
            DTYPE=dtype_code(self.dtype),
            GROUP_SIZE=tile.group_size,
            ITEMS=tile.items,
            **numbers,
            **defines,
        )
        shared: dict[str, Parameter] = {
            "starts": starts,
            "pitches": pitches,
            "source_first": source.first,
            "source_length": source.length,
            "dest_first": dest.first,
            "dest_length": dest.length if dest.views else 0,
            "lines": source.line_count,
            "descending": int(self._descending),
        }
        work = groups * tile.slots * steps * STEP_WORK
        self.builder.launch(shader, {**shared, **parameters}, groups, [*bindings.values()], work)


def temporary(builder: PlanBuilder, dtype: DType, shape: tuple[int, ...]) -> Operand:
    view = View.dense(dtype, shape)
    return Operand(builder.temporary(view.nbytes), view)


def copy(builder: PlanBuilder, source: Operand, dest: Operand) -> None:
    plan_copy(builder, Box.of(source.view, dest.view), source.number, dest.number)


def spans(count: int, most: int) -> Iterator[range]:
    """All below `count`, in ranges of `most` and then the rest. `most` counts as at least 1."""
    most = max(most, 1)
    return (range(start, min(start + most, count)) for start in range(0, count, most))


def placed(operand: Operand | None, limits: Limits) -> tuple[Binding | None, int, int]:
    """A binding, and in elements where the first line starts in it and how far apart lines are."""
    if operand is None:
        return None, 0, 0
    view = operand.view
    binding = bind(operand.number, *view.extent, limits)
    start, pitch = view.offset - binding.offset, view.strides[0]
    return binding, start // view.itemsize, pitch // view.itemsize
