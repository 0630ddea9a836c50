"""Plans for sampling.

Where whole planes fit a binding and windows are small, launches go straight from the source to
the result. Otherwise the result is made in parts: for each part, one launch for every page of the
source that it reads adds to sums in a temporary, and a last one turns the sums into elements.
"""

import math
from collections.abc import Iterable
from enum import IntEnum

import numpy as np

from gcbackend.core.bindings import bind, binding_capacity, fits
from gcbackend.core.integers import ceil_div, round_down
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import Array
from gcbackend.core.plan import VECTOR_BYTES, Binding, Parameter, Plan
from gcbackend.core.target import Target
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.images import Border
from gcbackend.schedules.sample.sampler import Sampler
from gcbackend.schedules.sample.scales import Scales
from gcbackend.schedules.sample.tiles import GROUP_SIZE, Tiling, choose_tiling
from gcbackend.schedules.sample.variants import sampling_shader

_SOURCE, _RESULT = 0, 1
_SUM_BYTES = 8
_LARGEST_TEMPORARY = 32 << 20
# A larger window is shared by a workgroup.
_LARGEST_SOLO_WINDOW = 1024
# This keeps an invocation's loops short enough for every driver.
_MOST_WINDOW_TAPS_A_PAGE = GROUP_SIZE << 14


class Step(IntEnum):
    DIRECT = 0
    ACCUMULATE = 1
    FINISH = 2


def plan_sampling(sampler: Sampler, limits: Limits) -> Plan:
    builder = PlanBuilder(2, Target(limits))
    if is_direct(sampler, limits):
        _plan_direct(builder, sampler, range(sampler.source.planes))
    else:
        _plan_in_parts(builder, sampler)
    return builder.finish()


def is_direct(sampler: Sampler, limits: Limits) -> bool:
    plane_bytes = max(sampler.loaded.plane_bytes, sampler.stored.plane_bytes)
    is_solo = math.prod(sampler.formula.taps) <= _LARGEST_SOLO_WINDOW
    return is_solo and plane_bytes <= binding_capacity(limits)


def _plan_direct(builder: PlanBuilder, sampler: Sampler, planes: range) -> None:
    source = sampler.loaded.binding(_SOURCE, planes, builder.limits)
    result = sampler.stored.binding(_RESULT, planes, builder.limits)
    if not (fits(source, builder.limits) and fits(result, builder.limits)):
        for half in planes[: len(planes) // 2], planes[len(planes) // 2 :]:
            _plan_direct(builder, sampler, half)
        return
    tiling = choose_tiling(sampler)
    tiles = tiling.tiles_in_plane(sampler)
    shader = sampling_shader(sampler, tiling, STEP=Step.DIRECT)
    parameters = _parameters(sampler, planes.start * tiles, len(planes) * tiles, source, result)
    groups = tiling.groups(sampler, len(planes) * tiles)
    work = sampler.reads * len(planes) // sampler.source.planes
    builder.launch(shader, parameters, groups, (source, result, *_fills(builder, sampler)), work)


def _plan_in_parts(builder: PlanBuilder, sampler: Sampler) -> None:
    limits, itemsize = builder.limits, sampler.dtype.itemsize
    taps, size = math.prod(sampler.formula.taps), math.prod(sampler.result.shape)
    source_bytes = math.prod(sampler.source.shape) * itemsize
    page_bytes = limits.max_binding_bytes
    if taps > _MOST_WINDOW_TAPS_A_PAGE:
        page_bytes = min(page_bytes, _MOST_WINDOW_TAPS_A_PAGE * sampler.source.channels * itemsize)
    page_bytes = round_down(page_bytes, max(limits.offset_alignment, VECTOR_BYTES))
    part_size = min(binding_capacity(limits), _LARGEST_TEMPORARY) // _SUM_BYTES
    sums_bytes = min(part_size, size) * _SUM_BYTES
    sums = bind(builder.temporary(sums_bytes), 0, sums_bytes, limits)

    fills = _fills(builder, sampler)
    team = GROUP_SIZE if taps > _LARGEST_SOLO_WINDOW else 1
    accumulate = sampling_shader(sampler, Tiling(), STEP=Step.ACCUMULATE, TEAM=team)
    finish = sampling_shader(sampler, Tiling(), STEP=Step.FINISH)
    for first in range(0, size, part_size):
        count = min(part_size, size - first)
        result = bind(_RESULT, first * itemsize, (first + count) * itemsize, limits)
        starts, stops = _source_ranges(sampler, first, first + count - 1)
        for index, page in enumerate(_pages(starts * itemsize, stops * itemsize, page_bytes)):
            source = bind(_SOURCE, page, min(page + page_bytes, source_bytes), limits)
            parameters = _parameters(sampler, first, count, source, result)
            groups = ceil_div(count * team, GROUP_SIZE)
            # A team goes through only those taps that are on the page.
            work = count * (taps if team == 1 else min(taps, page_bytes // itemsize))
            parameters["is_first_page"] = int(index == 0)
            builder.launch(accumulate, parameters, groups, (source, sums, *fills), work)
        parameters = _parameters(sampler, first, count, sums, result)
        builder.launch(finish, parameters, ceil_div(count, GROUP_SIZE), (sums, result))


def _fills(builder: PlanBuilder, sampler: Sampler) -> list[Binding]:
    return [builder.table(sampler.border.fills)] if sampler.border.fills else []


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
        "constant": (sampler.border.bits or 0) * repeat,
        "first": first,
        "count": count,
        "source_offset": (source.offset - sampler.loaded.offset) % 2**32,
        "output_offset": (result.offset - sampler.stored.offset) % 2**32,
    }
