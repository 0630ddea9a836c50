"""Shares the elements of histograms among workgroups: histogram.comp."""

from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from gcbackend.core.bindings import bind, binding_capacity
from gcbackend.core.box import DEST, SOURCE, Axis, Box, axes_table
from gcbackend.core.integers import ceil_div, divisor, power_of_two_down, round_up
from gcbackend.core.limits import LARGEST_BINDING
from gcbackend.core.numbers import DType, dtype_code
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Binding, Parameter, Variant
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Constant, Load
from gcbackend.schedules.builder import DeclinedError, PlanBuilder, largest_group
from gcbackend.schedules.count.bins import Binning
from gcbackend.schedules.map.planning import plan_map

COUNT = np.dtype(np.int64)
# A count for each value of a byte.
BYTE_COUNTS_BYTES = 256 * COUNT.itemsize
# Shaders count in 32 bits.
LONGEST_LINE = 2**32 - 1

_UNITS = {4: "uint", 8: "uvec2", 16: "uvec4"}
# As many as the parameters have room for.
_MOST_AXES = 4
# Of an invocation's main loop. Clearing and summing the counters need the rest of what it may take.
_MOST_TURNS = 20_000


class _Counting(IntEnum):
    """As in histogram.comp."""

    BY_VALUE = 0
    BY_BIN = 1
    CACHED = 2


def plan_histogram(
    builder: PlanBuilder, x: Operand, thresholds: Operand, summary: Operand, dest: Operand
) -> None:
    """`dest` has x's axes and then one of bins. Along those of length 1, x is counted together."""
    # Elements are read in the order in which they lie, and lines are numbered in that order too.
    order = _as_they_lie(x.view)
    x = x._replace(view=x.view.permuted(order))
    dest = dest._replace(view=dest.view.permuted([*order, len(order)]))
    _plan_in_order(builder, x, thresholds, summary, dest)


def plan_value_counts(builder: PlanBuilder, x: Operand, line_rank: int, counts: int) -> None:
    """Fill a buffer with a count of each value of uint8 or uint16, for each line of x.

    The first `line_rank` axes tell the lines apart. A workgroup then has few of them, and so room
    for replicas, even if they lie side by side as an image's tiles do.
    """
    view, bins = x.view, 256**x.view.itemsize
    counted = [axis for axis in _as_they_lie(view) if axis >= line_rank]
    x = x._replace(view=view.permuted([*range(line_rank), *counted]))
    dest = Operand(counts, View.dense(COUNT, (*view.shape[:line_rank], *[1] * len(counted), bins)))
    thresholds, summary = (
        Operand(builder.table(part.tobytes()).buffer, View.dense(part.dtype, part.shape))
        for part in _bin_for_each_value(view.dtype)
    )
    _plan_in_order(builder, x, thresholds, summary, dest)


def bound_counts(builder: PlanBuilder, counts: int, runs: int) -> Iterator[tuple[range, Binding]]:
    """So many runs of 256 counts in a buffer, in spans that each fit a binding."""
    most = builder.limits.max_binding_bytes // BYTE_COUNTS_BYTES
    if not most:
        raise DeclinedError
    for first in range(0, runs, most):
        span = range(first, min(first + most, runs))
        yield span, Binding(counts, first * BYTE_COUNTS_BYTES, len(span) * BYTE_COUNTS_BYTES)


@cache
def _bin_for_each_value(dtype: DType) -> Binning:
    bins = 256**dtype.itemsize
    return Binning.of(dtype, np.arange(bins + 1.0), 0, bins)


def _as_they_lie(view: View) -> list[int]:
    return sorted(range(len(view.shape)), key=lambda axis: -abs(view.strides[axis]))


def _plan_in_order(
    builder: PlanBuilder, x: Operand, thresholds: Operand, summary: Operand, dest: Operand
) -> None:
    if x.expr or dest.expr or not (thresholds.is_plain and summary.is_plain):
        raise DeclinedError
    if x.view.size > max(LARGEST_BINDING, x.view.extent[1]):
        # With repeated elements, one binding could hold more than a shader can number.
        raise DeclinedError
    source, result = x.view, dest.view
    *kept, bins = result.shape
    steps = zip(source.shape, source.strides, kept, strict=True)
    source = source.at(range(n)[:: -1 if step < 0 and k == 1 else 1] for n, step, k in steps)

    counts = Operand(dest.buffer, result)
    if not result.is_dense:
        counts = Operand(builder.temporary(result.nbytes), View.dense(COUNT, result.shape))
    plan_map(builder, Assignment(counts.load, Constant(COUNT, 0)))
    most = binding_capacity(builder.limits) // COUNT.itemsize - 1
    for first in range(0, bins if source.size else 0, most):
        span = range(first, min(first + most, bins))
        lines = counts.view.at([*map(range, kept), first]).broadcast_to(source.shape)
        box = Box.of(source, lines)._replace(items=(source.itemsize, len(span) * COUNT.itemsize))
        for part in box.fused().parts(builder.limits):
            _launch(builder, part.fused(), span, (x, thresholds, summary, counts))
    if not result.is_dense:
        plan_map(builder, Assignment(Load(dest.buffer, result), counts.load))


class _Slots(NamedTuple):
    """Each position of the `outer` axes has workgroups of its own, which share these slots."""

    outer: tuple[Axis, ...]
    # Its items are runs of x, and the counts of their lines.
    runs: Box
    per_run: int
    # The elements of a slot.
    lanes: int

    @staticmethod
    def of(box: Box, builder: PlanBuilder) -> "_Slots":
        tuning, item = builder.tuning.count.histogram, box.items[SOURCE]
        rank, rest = 0, box.size
        for size, strides in box.axes:
            if not strides[DEST] or (rest := rest // size) < tuning.shortest_own_line:
                break
            rank += 1
        outer, inner = box.axes[:rank], box.axes[rank:]
        run_bytes = inner[-1].size * item if inner and inner[-1].strides == (item, 0) else 0
        if run_bytes < tuning.shortest_vector_run_bytes:
            return _Slots(outer, box._replace(axes=inner), 1, 1)
        lead = box._replace(axes=box.axes[:-1]).largest_lead(SOURCE, VECTOR_BYTES)
        runs = Box(inner[:-1], box.offsets, (run_bytes, box.items[DEST]))
        return _Slots(outer, runs, ceil_div(lead + run_bytes, VECTOR_BYTES), VECTOR_BYTES // item)

    @property
    def size(self) -> int:
        return self.runs.size * self.per_run


def _launch(builder: PlanBuilder, box: Box, span: range, operands: tuple[Operand, ...]) -> None:
    """Count a span of the bins. The box's items are an element, and those counts of its line."""
    (x, thresholds, summary, counts), slots = operands, _Slots.of(box, builder)
    limits, tuning, item = builder.limits, builder.tuning.count.histogram, x.view.itemsize
    axes = slots.runs.axes, slots.outer
    if sum(map(len, axes)) > _MOST_AXES:
        raise DeclinedError

    is_large = slots.size * slots.lanes * item >= tuning.shortest_large_line_bytes
    workgroups = tuning.large if is_large else tuning.small
    group_size, turns = largest_group(workgroups.size, limits), builder.tuning.count.loads_in_flight
    counters = min(workgroups.counters, limits.max_shared_bytes // WORD_BYTES)
    bins, (start, stop) = thresholds.view.size, slots.runs.extent(DEST)
    width = (stop - start) // COUNT.itemsize
    if item == 1 and (values := ceil_div(width, bins) * 256) <= counters:
        counting, width = _Counting.BY_VALUE, values
    elif width <= counters:
        counting = _Counting.BY_BIN
    else:
        # Half of the memory says whose each counter is.
        counting, width, counters = _Counting.CACHED, counters // 2, counters // 2

    search = 0 if counting == _Counting.BY_VALUE else 2 + len(span).bit_length()
    outer_size = box._replace(axes=slots.outer).size
    per_launch = workgroups.per_wave * min(outer_size, tuning.most_waves)
    share = min(
        ceil_div(slots.size, ceil_div(per_launch, outer_size)),
        _MOST_TURNS // (slots.lanes * (1 + search) + 4) * group_size,
        limits.max_launch_work // slots.lanes or 1,
    )
    share = round_up(share, group_size * turns)
    repaid = min(share, slots.size) * slots.lanes // tuning.elements_a_counter
    replicas = min(min(counters, repaid) // width or 1, tuning.most_replicas)

    searched = thresholds.view.at([range(bins)[span.start : span.stop + 1]])
    bindings = (
        box.binding(SOURCE, x.number, limits),
        bind(thresholds.number, *searched.extent, limits),
        bind(summary.number, *summary.view.extent, limits),
        box.binding(DEST, counts.number, limits),
    )
    shader = Variant.of(
        "count/histogram.comp",
        DTYPE=dtype_code(x.view.dtype),
        KEY_TYPE=_UNITS[searched.itemsize],
        SLOT_TYPE=_UNITS[max(slots.lanes * item, WORD_BYTES)],
        VECTORS=slots.lanes > 1,
        GROUP_SIZE=group_size,
        TURNS=turns,
        COUNTING=counting,
        COUNTERS=counters,
        INNER_RANK=len(slots.runs.axes),
        OUTER_RANK=len(slots.outer),
    )
    parameters: dict[str, Parameter] = {
        "axes": [word for each in axes if each for word in _table(each, bins)],
        "by_slots_per_run": divisor(slots.per_run),
        "slots_per_run": slots.per_run,
        "run_bytes": slots.runs.items[SOURCE],
        "slot_count": slots.size,
        "slots_per_group": share,
        "source_start": box.offsets[SOURCE] - bindings[0].offset,
        "threshold_start": (searched.offset - bindings[1].offset) // searched.itemsize,
        "count_start": (box.offsets[DEST] - bindings[3].offset) // COUNT.itemsize,
        "first_bin": span.start,
        "bin_count": len(span),
        "bins_a_line": bins,
        "width": width,
        "replicas": power_of_two_down(replicas),
    }
    groups = outer_size * ceil_div(slots.size, share)
    builder.launch(shader, parameters, groups, bindings, box.size * (4 if search else 1))


def _table(axes: tuple[Axis, ...], bins: int) -> list[int]:
    """For `locate`, which then gives an offset in x and the number of a line."""
    line_bytes = bins * COUNT.itemsize
    return axes_table([Axis(size, (step, line // line_bytes)) for size, (step, line) in axes])
