"""Several views over one index space, in the form that the copy and map schedules simplify."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gcbackend.core.bindings import bind
from gcbackend.core.integers import divisor
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, Binding
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View

# The numbers of a copy's views.
SOURCE, DEST = 0, 1


class Axis(NamedTuple):
    size: int
    # In bytes, one for each view. They may be zero or negative.
    strides: tuple[int, ...]


class Box(NamedTuple):
    """Items at `offsets[view] + sum(index * strides[view])`, each `items[view]` bytes long.

    An item is an element, or a contiguous row of them.
    """

    # Outermost first.
    axes: tuple[Axis, ...]
    offsets: tuple[int, ...]
    items: tuple[int, ...]

    @staticmethod
    def of(*views: View) -> "Box":
        """The views have one shape."""
        strides = zip(*(view.strides for view in views), strict=True)
        offsets, items = (view.offset for view in views), (view.itemsize for view in views)
        return Box(tuple(map(Axis, views[0].shape, strides)), tuple(offsets), tuple(items))

    @property
    def size(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @property
    def whole(self) -> Part:
        return tuple(range(axis.size) for axis in self.axes)

    def extent(self, view: int) -> tuple[int, int]:
        """The first byte that a view touches, and the byte after the last."""
        reaches = [(axis.size - 1) * axis.strides[view] for axis in self.axes]
        start = self.offsets[view] + sum(reach for reach in reaches if reach < 0)
        return start, start + sum(map(abs, reaches)) + self.items[view]

    def binding(self, view: int, buffer: int, limits: Limits) -> Binding:
        return bind(buffer, *self.extent(view), limits)

    def footprint(self, view: int, limits: Limits) -> Footprint:
        strides = [axis.strides[view] for axis in self.axes]
        return Footprint.bound(self.extent(view), strides, limits)

    def parts(self, limits: Limits) -> Iterator["Box"]:
        """In each part, every view fits one binding. One item must fit."""

        def footprints(part: Part) -> Iterator[Footprint]:
            box = self.within(part)
            return (box.footprint(view, limits) for view in range(len(self.offsets)))

        return map(self.within, split(self.whole, footprints))

    def within(self, part: Part) -> "Box":
        box = self
        for axis, span in enumerate(part):
            if len(span) < self.axes[axis].size:
                box = box.cut(axis, span.start, span.stop)
        return box

    def cut(self, axis: int, start: int, stop: int) -> "Box":
        strides = self.axes[axis].strides
        axes = (*self.axes[:axis], Axis(stop - start, strides), *self.axes[axis + 1 :])
        offsets = (
            offset + start * step for offset, step in zip(self.offsets, strides, strict=True)
        )
        return Box(axes, tuple(offsets), self.items)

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
        """Fused, with as items the longest rows that are contiguous in the first two views."""
        box = self.fused()
        if box.axes and box.axes[-1].strides == (*box.items[:2], *[0] * (len(box.items) - 2)):
            row = box.axes[-1].size
            items = (box.items[SOURCE] * row, box.items[DEST] * row, *box.items[2:])
            return Box(box.axes[:-1], box.offsets, items)
        return box

    def narrowed(self, nbytes: int) -> "Box":
        """The reverse of `widened`: each row becomes an axis of items of this destination size."""
        count, others = self.items[DEST] // nbytes, self.items[2:]
        items = self.items[SOURCE] // count, nbytes
        row = Axis(count, (*items, *[0] * len(others)))
        return Box((*self.axes, row), self.offsets, (*items, *others))

    def alignment(self, *views: int) -> int:
        """The largest power of two, up to a vector, that divides every item's offset and size."""
        rows = self.offsets, self.items, *(axis.strides for axis in self.axes)
        return math.gcd(VECTOR_BYTES, *(row[view] for row in rows for view in views))

    def largest_lead(self, view: int, block: int) -> int:
        """How far into an aligned block of this size an item can start."""
        step = math.gcd(block, *(axis.strides[view] for axis in self.axes))
        return block - step + self.offsets[view] % step

    def only(self, *views: int) -> "Box":
        """The box with just these views."""

        def chosen(values: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(values[view] for view in views)

        axes = tuple(Axis(axis.size, chosen(axis.strides)) for axis in self.axes)
        return Box(axes, chosen(self.offsets), chosen(self.items))

    def runs(self, view: int) -> "Box":
        """A box of one view, whose items are the contiguous runs that the inner axes make."""
        box = self.only(view).fused()
        if box.axes and box.axes[-1].strides == box.items:
            return Box(box.axes[:-1], box.offsets, (box.axes[-1].size * box.items[0],))
        return box


def axes_table(axes: Sequence[Axis], views: tuple[int, int] = (SOURCE, DEST)) -> list[int]:
    """The words from which the shaders' `locate` finds two views' offsets: four for each axis.

    An offset is a weighted sum of the index divided by each running product of sizes, which takes
    no remainders. No axes count as one axis.
    """
    words: list[int] = []
    inner_size, inner_reach = 1, (0, 0)
    for axis in reversed(axes):
        first, second = (axis.strides[view] for view in views)
        words += (*divisor(inner_size), first - inner_reach[0], second - inner_reach[1])
        inner_size *= axis.size
        inner_reach = axis.size * first, axis.size * second
    return words or [0] * 4
