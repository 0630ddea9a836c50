"""An index space with a stride for each operand, and how to cut it down to fit bindings."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gcbackend.core.integers import round_down
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, Binding
from gcbackend.schedules.launches import bind, divisor, fits

# The sides of a copy.
SOURCE, DEST = 0, 1

# The least that a GPU reads from memory, or writes to it.
SECTOR_BYTES = 32


class Axis(NamedTuple):
    size: int
    # In bytes, one for each side. They may be zero or negative.
    strides: tuple[int, ...]


class Box(NamedTuple):
    """Items at `offsets[side] + sum(index * strides[side])`, each `items[side]` bytes long."""

    # Outermost first.
    axes: tuple[Axis, ...]
    offsets: tuple[int, ...]
    items: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    def extent(self, side: int) -> tuple[int, int]:
        """The first byte that the box touches on one side, and the byte after the last."""
        reaches = [(axis.size - 1) * axis.strides[side] for axis in self.axes]
        start = self.offsets[side] + sum(reach for reach in reaches if reach < 0)
        return start, start + sum(map(abs, reaches)) + self.items[side]

    def binding(self, side: int, operand: int, limits: Limits) -> Binding:
        return bind(operand, *self.extent(side), limits)

    def fits(self, side: int, limits: Limits) -> bool:
        return fits(self.binding(side, 0, limits), limits)

    def cut(self, axis: int, start: int, stop: int) -> "Box":
        strides = self.axes[axis].strides
        axes = (*self.axes[:axis], Axis(stop - start, strides), *self.axes[axis + 1 :])
        offsets = (
            offset + start * step for offset, step in zip(self.offsets, strides, strict=True)
        )
        return Box(axes, tuple(offsets), self.items)

    def halves(self, axis: int) -> tuple["Box", "Box"]:
        size = self.axes[axis].size
        # A round cut keeps aligned data aligned.
        middle = round_down(size // 2, 256 if size >= 2048 else 16 if size >= 64 else 1)
        return self.cut(axis, 0, middle), self.cut(axis, middle, size)

    def in_dest_order(self) -> "Box":
        """The same copy, with axes that walk the destination forwards."""
        axes, offsets = [], list(self.offsets)
        for size, strides in self.axes:
            backwards = strides[DEST] < 0
            if backwards:
                offsets = [
                    start + (size - 1) * step for start, step in zip(offsets, strides, strict=True)
                ]
            axes.append(Axis(size, tuple(-step if backwards else step for step in strides)))
        axes.sort(key=lambda axis: -axis.strides[DEST])
        return Box(tuple(axes), tuple(offsets), self.items)

    def fused(self) -> "Box":
        """The same items in the same order, with as few axes as possible."""
        axes: list[Axis] = []
        for axis in self.axes:
            if axis.size == 1:
                continue
            if axes and axes[-1].strides == tuple(axis.size * step for step in axis.strides):
                axis = Axis(axes.pop().size * axis.size, axis.strides)
            axes.append(axis)
        return self._replace(axes=tuple(axes))

    def widened(self) -> "Box":
        """Fused, with as items the longest rows that are contiguous on the first two sides."""
        box = self.fused()
        if box.axes and box.axes[-1].strides == (*box.items[:2], *[0] * (len(box.items) - 2)):
            row = box.axes[-1].size
            items = (box.items[SOURCE] * row, box.items[DEST] * row, *box.items[2:])
            return Box(box.axes[:-1], box.offsets, items)
        return box

    def narrowed(self, unit: int) -> "Box":
        """The reverse of `widened`: each row becomes an axis of items of `unit` destination bytes."""
        count, others = self.items[DEST] // unit, self.items[2:]
        units = self.items[SOURCE] // count, unit
        row = Axis(count, (*units, *[0] * len(others)))
        return Box((*self.axes, row), self.offsets, (*units, *others))

    def alignment(self, *sides: int) -> int:
        """The largest power of two, up to a vector, that divides every item's offset and size."""
        rows = self.offsets, self.items, *(axis.strides for axis in self.axes)
        return math.gcd(VECTOR_BYTES, *(row[side] for row in rows for side in sides))

    def largest_lead(self, side: int, block: int) -> int:
        """How far into an aligned block of this size an item can start."""
        step = math.gcd(block, *(axis.strides[side] for axis in self.axes))
        return block - step + self.offsets[side] % step

    def sides(self, *sides: int) -> "Box":
        """The box with only these sides."""

        def chosen(values: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(values[side] for side in sides)

        axes = tuple(Axis(axis.size, chosen(axis.strides)) for axis in self.axes)
        return Box(axes, chosen(self.offsets), chosen(self.items))

    def runs(self, side: int) -> "Box":
        """A one-sided box whose items are the contiguous runs that the inner axes make."""
        box = self.sides(side).fused()
        if box.axes and box.axes[-1].strides == box.items:
            return Box(box.axes[:-1], box.offsets, (box.axes[-1].size * box.items[0],))
        return box


def dense_strides(shape: Sequence[int], itemsize: int) -> tuple[int, ...]:
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def split_to_fit(box: Box, limits: Limits) -> Iterator[Box]:
    """Halve a box until each side of each part fits one binding. One item must fit."""
    for side in range(len(box.offsets)):
        if not box.fits(side, limits):
            reaches = [(axis.size - 1) * abs(axis.strides[side]) for axis in box.axes]
            for half in box.halves(reaches.index(max(reaches))):
                yield from split_to_fit(half, limits)
            return
    yield box


def axes_table(axes: Sequence[Axis], sides: tuple[int, int] = (SOURCE, DEST)) -> list[int]:
    """The words from which the shaders' `locate` finds two sides' offsets: four for each axis.

    An offset is a weighted sum of the index divided by each running product of sizes, which takes
    no remainders. No axes count as one axis.
    """
    words: list[int] = []
    inner_size, inner_reach = 1, (0, 0)
    for axis in reversed(axes):
        first, second = (axis.strides[side] for side in sides)
        words += (*divisor(inner_size), first - inner_reach[0], second - inner_reach[1])
        inner_size *= axis.size
        inner_reach = axis.size * first, axis.size * second
    return words or [0] * 4
