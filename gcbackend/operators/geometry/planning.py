"""Plans for sampling.

Where whole planes fit a binding and windows are small, launches go straight from the source to
the result. Otherwise the result is made in parts: for each part, one launch for every page of the
source that it reads adds to sums in a temporary, and a last one turns the sums into elements.
"""

import math
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from gcbackend.core.integers import ceil_div, round_down
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, Binding, Parameter, Plan, Shader
from gcbackend.operators.builder import PlanBuilder
from gcbackend.operators.geometry.sampler import Sampler, Scales
from gcbackend.operators.images import Border
from gcbackend.operators.launches import bind, binding_capacity
from gcbackend.operators.numbers import dtype_code
from gcbackend.operators.operation import Array

_SOURCE, _RESULT = 0, 1
_GROUP_SIZE = 128
_WORD_BYTES = 4
_SUM_BYTES = 8
_LARGEST_TEMPORARY = 32 << 20
# The most taps in a window that is unrolled, and in all of an invocation's unrolled windows.
_UNROLLED_WINDOW, _UNROLLED_TAPS = 25, 72
# A larger window is shared by a workgroup.
_LARGEST_SOLO_WINDOW = 1024
# These keep an invocation's loops, and a launch, short enough for every driver.
_MOST_WINDOW_TAPS_A_PAGE, _MOST_TAPS_A_PART = _GROUP_SIZE << 14, 1 << 32
TUNE = {}
HINTS = 0


class Step(IntEnum):
    DIRECT = 0
    ACCUMULATE = 1
    FINISH = 2


class _Schedule(NamedTuple):
    """The defines that `shaders/geometry/write.glsl` describes."""

    lanes: int
    run: int
    tiled: bool = False
    rows: int = 1
    stack: int = 1


def plan_sampling(sampler: Sampler, limits: Limits) -> Plan:
    builder = PlanBuilder(2, limits)
    source_bytes, result_bytes = _plane_bytes(sampler)
    planes = binding_capacity(limits) // max(source_bytes, result_bytes)
    if planes < sampler.source.planes:
        # No two launches may share a word of the result.
        planes = round_down(planes, _WORD_BYTES // math.gcd(_WORD_BYTES, result_bytes))
    if planes and math.prod(sampler.formula.taps) <= _LARGEST_SOLO_WINDOW:
        _plan_direct(builder, sampler, planes)
    else:
        _plan_in_parts(builder, sampler)
    return builder.finish()


def _plane_bytes(sampler: Sampler) -> list[int]:
    images = sampler.source, sampler.result
    return [math.prod(image.shape[1:]) * sampler.dtype.itemsize for image in images]


def _choose_schedule(sampler: Sampler) -> _Schedule:
    formula, itemsize = sampler.formula, sampler.dtype.itemsize
    _, height, width, channels = sampler.result.shape
    lanes = 3 if channels == 3 else math.gcd(channels, 8, VECTOR_BYTES // itemsize)
    row_cells, taps = width * channels // lanes, math.prod(formula.taps)
    run = _WORD_BYTES // math.gcd(_WORD_BYTES, lanes * itemsize)
    if row_cells % run:
        return _Schedule(lanes, run)
    rows = max(n for n in (1, 2, 4) if n == 1 or (n <= height and n * run * taps <= _UNROLLED_TAPS))
    # A turned row crosses many source rows, so neighbouring invocations cover a square instead.
    stack = 1 if formula.upright or height < 8 * rows else 8
    return _Schedule(lanes, run, True, rows, stack)._replace(**TUNE)


def _plan_direct(builder: PlanBuilder, sampler: Sampler, planes_at_once: int) -> None:
    schedule = _choose_schedule(sampler)
    shader = _shader(sampler, Step.DIRECT, schedule)
    planes, height, width, channels = sampler.result.shape
    row_cells = width * channels // schedule.lanes
    # A share of the result is counted in planes when tiled, and otherwise in cells.
    unit = 1 if schedule.tiled else height * row_cells
    bands = ceil_div(height, schedule.rows * schedule.stack)
    for first in range(0, planes, planes_at_once):
        count = min(planes_at_once, planes - first)
        source, result = (
            bind(operand, first * nbytes, (first + count) * nbytes, builder.limits)
            for operand, nbytes in enumerate(_plane_bytes(sampler))
        )
        groups = ceil_div(count * bands * schedule.stack * row_cells, schedule.run * _GROUP_SIZE)
        parameters = _parameters(sampler, first * unit, count * unit, source, result)
        builder.launch(shader, parameters, groups, (source, result))


def _plan_in_parts(builder: PlanBuilder, sampler: Sampler) -> None:
    limits, itemsize = builder.limits, sampler.dtype.itemsize
    taps, size = math.prod(sampler.formula.taps), math.prod(sampler.result.shape)
    source_bytes = math.prod(sampler.source.shape) * itemsize
    page_bytes = limits.max_binding_bytes
    if taps > _MOST_WINDOW_TAPS_A_PAGE:
        page_bytes = min(page_bytes, _MOST_WINDOW_TAPS_A_PAGE * sampler.source.channels * itemsize)
    page_bytes = round_down(page_bytes, max(limits.offset_alignment, VECTOR_BYTES))
    most = min(limits.max_binding_bytes, _LARGEST_TEMPORARY) // _SUM_BYTES
    part_size = round_down(min(most, max(_MOST_TAPS_A_PART // taps, _WORD_BYTES)), _WORD_BYTES)
    sums_bytes = min(part_size, size) * _SUM_BYTES
    sums = bind(builder.temporary(sums_bytes), 0, sums_bytes, limits)

    team = _GROUP_SIZE if taps > _LARGEST_SOLO_WINDOW else 1
    schedule = _Schedule(lanes=1, run=_WORD_BYTES // itemsize)
    accumulate = _shader(sampler, Step.ACCUMULATE, schedule, TEAM=team)
    finish = _shader(sampler, Step.FINISH, schedule)
    for first in range(0, size, part_size):
        count = min(part_size, size - first)
        result = bind(_RESULT, first * itemsize, (first + count) * itemsize, limits)
        starts, stops = _source_ranges(sampler, first, first + count - 1)
        for index, page in enumerate(_pages(starts * itemsize, stops * itemsize, page_bytes)):
            source = bind(_SOURCE, page, min(page + page_bytes, source_bytes), limits)
            parameters = _parameters(sampler, first, count, source, result)
            groups = ceil_div(count * team, _GROUP_SIZE)
            parameters["is_first_page"] = int(index == 0)
            builder.launch(accumulate, parameters, groups, (source, sums))
        parameters = _parameters(sampler, first, count, sums, result)
        groups = ceil_div(count, schedule.run * _GROUP_SIZE)
        builder.launch(finish, parameters, groups, (sums, result))


def _source_ranges(sampler: Sampler, first: int, last: int) -> tuple[Array, Array]:
    """Starts and stops of ranges of source elements that hold all that these output ones read."""
    _, height, width, channels = sampler.source.shape
    planes, rows, columns, _ = np.unravel_index([first, last], sampler.result.shape)
    if rows[0] != rows[1]:
        columns = np.array([0, sampler.result.width - 1])
    footprint = None
    if planes[0] == planes[1]:
        footprint = sampler.formula.footprint(*(range(a, b + 1) for a, b in (rows, columns)))
    if footprint is None:
        plane = height * width * channels
        return planes[:1] * plane, (planes[1:] + 1) * plane
    rows = _read_from(footprint[0], height, sampler.border) + planes[0] * height
    columns = _read_from(footprint[1], width, sampler.border)
    return (rows * width + columns.min()) * channels, (rows * width + columns.max() + 1) * channels


def _read_from(positions: range, length: int, border: Border) -> Array:
    """The places along an axis that these positions read. There is always one."""
    if border.name in ("reflect", "reflect101", "wrap"):
        # Two lengths hold every place.
        positions = positions[: 2 * length]
        return np.asarray(border.sources(np.arange(positions.start, positions.stop), length))
    first, last = np.clip([positions[0], positions[-1]], 0, length - 1)
    return np.arange(first, last + 1)


def _pages(starts: Array, stops: Array, page_bytes: int) -> Iterable[int]:
    """The offsets of the pages that hold these byte ranges."""
    spans = set(
        zip((starts // page_bytes).tolist(), (-(-stops // page_bytes)).tolist(), strict=True)
    )
    return sorted({page * page_bytes for span in spans for page in range(*span)})


def _shader(sampler: Sampler, step: Step, schedule: _Schedule, **defines: int) -> Shader:
    formula, source, dtype = sampler.formula, sampler.source, sampler.dtype
    if formula.largest and formula.taps == (1, 1) and not sampler.scales:
        dtype = np.dtype(f"u{dtype.itemsize}")
    down, across = formula.taps
    return Shader.variant(
        formula.path,
        STEP=step,
        HINTS=HINTS,
        GROUP_SIZE=_GROUP_SIZE,
        DTYPE=dtype_code(dtype),
        QUANTISED=sampler.scales is not None,
        ARITHMETIC=sampler.arithmetic,
        WEIGHT_BITS=(max(formula.totals) - 1).bit_length(),
        TAPS=f"ivec2({across}, {down})" if down * across <= _UNROLLED_WINDOW else "p.taps",
        BORDER=sampler.border.number,
        CONTAINED=formula.contained,
        CHANNELS=source.channels,
        WORD_ROWS=source.width * source.channels * dtype.itemsize % _WORD_BYTES == 0,
        **{name.upper(): value for name, value in schedule._asdict().items()},
        **formula.defines,
        **defines,
    )


def _parameters(
    sampler: Sampler, first: int, count: int, source: Binding, result: Binding
) -> dict[str, Parameter]:
    # The constant stands in for a whole word of elements.
    repeat = 0xFFFFFFFF // ((1 << 8 * sampler.dtype.itemsize) - 1)
    return {
        **sampler.formula.parameters,
        **(sampler.scales or Scales())._asdict(),
        "taps": sampler.formula.taps[::-1],
        "source_size": (sampler.source.width, sampler.source.height),
        "output_size": (sampler.result.width, sampler.result.height),
        "constant": sampler.border.bits * repeat,
        "first": first,
        "count": count,
        "source_offset": source.offset,
        "output_offset": result.offset,
    }
