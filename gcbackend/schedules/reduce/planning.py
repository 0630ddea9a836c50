"""Plans a reduction or a scan of any expression, over any axes of any views.

A line that one workgroup cannot finish is cut: into segments where it spans several bindings, and
into slices within a launch. Each leaves its state in scratch memory. A reduction then reduces those
states. A scan scans them, and goes over its elements again, with no workgroup waiting for another.
But where a scan's results can serve as states, each segment just goes on from the one before.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import cast

import numpy as np

from gcbackend.core.bindings import binding_capacity
from gcbackend.core.box import Box
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View
from gcbackend.expr.terms import Apply, Expr, Leaf, Load, in_order, sealed, substituted
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.reduce.cells import (
    DEST,
    FIRST_SOURCE,
    LINE,
    Grid,
    can_chain,
    is_kept,
    numbered,
    reduction_grid,
    scan_grid,
    size_of,
)
from gcbackend.schedules.reduce.launches import MOST_SOURCES, Job, launch_reduction, launch_scan
from gcbackend.schedules.reduce.reducers import Reducer

# Scratch memory is at most this share of the input or so many bytes. With the states of states,
# that is under 1% or 1 MiB.
_SCRATCH_SHARE, _SMALL_SCRATCH = 128, 768 << 10
# The dtype of a view whose strides are counts.
_COUNT = np.dtype(np.uint8)


def plan_reduction(
    builder: PlanBuilder, reducer: Reducer, expr: Expr, dest: Load, axes: Collection[int]
) -> None:
    """The loads have elements, and the shape of `dest`, which repeats along the reduced `axes`."""
    _Planner(builder, scans=False).start(reducer, expr, dest, axes)


def plan_scan(builder: PlanBuilder, reducer: Reducer, expr: Expr, dest: Load, axis: int) -> None:
    """The loads have elements, and the shape of `dest`."""
    _Planner(builder, scans=True).start(reducer, expr, dest, [axis])


class _Planner:
    def __init__(self, builder: PlanBuilder, scans: bool) -> None:
        self._builder, self._scans = builder, scans
        self._capacity = binding_capacity(builder.limits)
        # The buffer and size of each temporary, which one bundle after another uses.
        self._scratch: dict[tuple[int, int], tuple[int, int]] = {}

    def start(self, reducer: Reducer, expr: Expr, dest: Load, axes: Collection[int]) -> None:
        loads = [term for term in in_order(expr) if isinstance(term, Load)]
        loads.sort(key=lambda load: (-_distinct_bytes(load.view), isinstance(load.buffer, bytes)))
        # `fuse` reads single values.
        loads[1:] = [load for load in loads[1:] if load.view.varying_axes]
        if len(loads) > MOST_SOURCES:
            raise DeclinedError

        read: dict[Leaf, Expr] = {x: Apply(f"at[{n}]", (), x.type, 0) for n, x in enumerate(loads)}
        fused = None if expr in read else sealed(substituted(expr, lambda x: read.get(x, x)))
        job = Job(reducer, self._buffer_of(dest), tuple(map(self._buffer_of, loads)), fused)
        views = [load.view for load in loads]
        self._plan(job, self._box_of(dest.view, views, axes, reducer.seeks_position), 0)

    def _buffer_of(self, load: Load) -> int:
        if isinstance(load.buffer, bytes):
            return self._builder.table(load.buffer).buffer
        return cast(int, load.buffer)

    def _box_of(
        self, dest: View, sources: Sequence[View], axes: Collection[int], has_positions: bool
    ) -> Box:
        """With axes that walk the first source forwards, where the results allow that."""
        shape, strides = dest.shape, sources[0].strides
        lengths = [length if axis in axes else 1 for axis, length in enumerate(shape)]
        nowhere = View(_COUNT, shape, (0,) * len(shape))
        lines = nowhere._replace(strides=tuple(int(n not in axes) for n in range(len(shape))))
        positions = View.dense(_COUNT, lengths).broadcast_to(shape) if has_positions else nowhere
        key = [
            range(length)[:: -1 if strides[axis] < 0 and not (self._scans and axis in axes) else 1]
            for axis, length in enumerate(shape)
        ]
        order = sorted(range(len(shape)), key=lambda axis: -(abs(strides[axis]) or math.inf))
        views = (dest, lines, positions, nowhere, *sources)
        return numbered(Box.of(*(view.at(key).permuted(order) for view in views)))

    def _plan(self, job: Job, box: Box, level: int) -> None:
        room = max(box.size * box.items[FIRST_SOURCE] // _SCRATCH_SHARE, _SMALL_SCRATCH)
        # A scan has the states twice, and all of a later level must be small beside the first.
        room //= (1 + self._scans) * (16 if level else 1)
        bundles = list(self._bundles(job, box, room))
        nbytes = max(self._state_count(job, grids) for grids in bundles) * job.reducer.state_bytes
        for grids in bundles:
            if self._state_count(job, grids):
                self._in_stages(job, grids, level, nbytes)
            elif self._scans:
                self._in_chain(job, grids)
            else:
                launch_reduction(self._builder, job, grids[0])

    def _state_count(self, job: Job, segments: Sequence[Grid]) -> int:
        """Those that a bundle leaves in scratch memory."""
        slices = sum(grid.slices for grid in segments)
        needs_none = slices == 1 or (self._scans and can_chain(job.reducer, segments))
        return 0 if needs_none else slices * segments[0].lines

    def _in_chain(self, job: Job, grids: Sequence[Grid]) -> None:
        carries = None
        for grid in grids:
            launch_scan(self._builder, job, grid, carries)
            axes, last = grid.box.axes, grid.box.offsets[DEST]
            last += sum((x.size - 1) * x.strides[DEST] for x in axes if not is_kept(x))
            carries = Load(job.dest, _results(grid.box)._replace(offset=last))

    def _in_stages(self, job: Job, grids: Sequence[Grid], level: int, nbytes: int) -> None:
        builder, item = self._builder, job.reducer.state_bytes
        states, slot_bytes = self._temporary((level, 0), nbytes), grids[0].lines * item
        leaving = job._replace(reducer=job.reducer._replace(to_states=True), dest=states)
        starts = [0]
        for grid in grids:
            launch_reduction(builder, leaving, grid.into_slots(starts[-1], item))
            starts.append(starts[-1] + grid.slices * slot_bytes)

        merging, results = job.reducer._replace(from_states=True), _results(grids[0].box)
        slots = View.dense(np.dtype(f"V{item}"), (starts[-1] // slot_bytes, *results.shape))
        if not self._scans:
            box = self._box_of(results.broadcast_to(slots.shape), [slots], [0], has_positions=False)
            self._plan(Job(merging, job.dest, (states,)), box, level + 1)
            return
        carries = self._temporary((level, 1), nbytes)
        box = self._box_of(slots, [slots], [0], has_positions=False)
        self._plan(Job(merging._replace(to_states=True), carries, (states,)), box, level + 1)
        for grid, start in zip(grids, starts, strict=False):
            before = View.dense(slots.dtype, (grid.slices, grid.lines), start)
            launch_scan(builder, job, grid, Load(carries, before))

    def _temporary(self, key: tuple[int, int], nbytes: int) -> int:
        if self._scratch.get(key, (0, 0))[1] < nbytes:
            self._scratch[key] = self._builder.temporary(nbytes), nbytes
        return self._scratch[key][0]

    def _bundles(self, job: Job, box: Box, room: int) -> Iterator[list[Grid]]:
        """For each set of lines that run together, its segments in order. Each fits a launch."""
        item, grid_of = job.reducer.state_bytes, scan_grid if self._scans else reduction_grid

        @cache
        def segments_of(part: Part) -> list[Grid]:
            bundle = numbered(box.within(part))
            cuts = [*split(bundle.whole, lambda x: self._footprints(bundle.within(x), kept=False))]
            slot_bytes = size_of(bundle.axes, kept=True) * item
            most_slices = min(room // len(cuts), self._capacity) // slot_bytes
            boxes = (bundle.within(cut).fused() for cut in cuts)
            return [grid_of(self._builder, x, job.reducer, job.cost, most_slices) for x in boxes]

        def footprints(part: Part) -> Iterator[Footprint]:
            yield from self._footprints(box.within(part), kept=True)
            grids, strides = segments_of(part), [axis.strides[LINE] for axis in box.axes]
            count = self._state_count(job, grids)
            yield Footprint(count * item, room, strides)
            if count and len(grids) > 1:
                # Several segments' states must fit a binding, or combining them would never end.
                yield Footprint(grids[0].lines * item, self._capacity // 4, strides)

        return map(segments_of, split(box.whole, footprints))

    def _footprints(self, box: Box, kept: bool) -> Iterator[Footprint]:
        """For cutting one kind of axis. Kept ones are cut first, and leave half to the others."""
        cut = [is_kept(axis) == kept for axis in box.axes]
        shape = tuple(axis.size for axis in box.axes)
        for view in (DEST, *range(FIRST_SOURCE, len(box.offsets))):
            strides = [axis.strides[view] * each for axis, each in zip(box.axes, cut, strict=True)]
            start, stop = box.extent(view)
            need = stop - start
            if kept:
                own = View(_COUNT, shape, tuple(map(abs, strides))).extent[1]
                need = min(need, own + box.items[view] + self._capacity // 2)
            yield Footprint(need, self._capacity, strides)
        # Views that repeat may have more elements than bytes, and shaders count in 31 bits.
        yield Footprint(size_of(box.axes, kept=True) if kept else box.size, self._capacity, cut)


def _results(box: Box) -> View:
    """The first element of the destination in each line."""
    kept = [axis for axis in box.axes if is_kept(axis)]
    shape, strides = tuple(x.size for x in kept), tuple(x.strides[DEST] for x in kept)
    return View(np.dtype(f"V{box.items[DEST]}"), shape, strides, box.offsets[DEST])


def _distinct_bytes(view: View) -> int:
    return view.itemsize * math.prod(view.shape[axis] for axis in view.varying_axes)
