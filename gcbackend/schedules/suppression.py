"""Greedy non-maximum suppression, with the shaders in `shaders/nms/`.

The boxes are sorted by score, and become *candidates*. A *round* takes the next few tiles of them.
Its first launch compares each with the boxes kept so far and with the round's better candidates,
all over the GPU. In the second, a workgroup for each image reads the resulting mask in order, and
keeps the survivors. Both end at once when enough boxes are kept or no score passes any more, so the
host reads nothing, and the mask is never larger than a round's.
"""

from collections.abc import Sequence
from math import isqrt
from typing import NamedTuple

import numpy as np

from gcbackend.core.bindings import binding_capacity
from gcbackend.core.integers import ceil_div, round_down, round_up
from gcbackend.core.numbers import FLOAT32, DType, dtype_code
from gcbackend.core.plan import Parameter, Variant
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.sort.lines import INDEX, placed, spans, temporary
from gcbackend.schedules.sort.planning import plan_sort

# As in candidates.glsl. A box and a tile's flags each fill a vector.
_TILE = 128
_CANDIDATE = _STATE = np.dtype((np.void, 32))
_VECTOR = np.dtype((np.void, 16))
# What comparing two boxes costs, and a turn of settling a tile, counted in reads.
_PAIR_WORK = _TURN_WORK = 4
# A box may go from any page to any other, so there is a launch for each pair of them.
_MOST_PAGES = 256


class Detections(NamedTuple):
    """What `nms` reads and writes, with or without a batch axis. Boxes and scores are float32."""

    boxes: Operand
    scores: Operand
    iou_threshold: Operand
    score_threshold: Operand | None
    classes: Operand | None
    indices: Operand
    counts: Operand


def plan_suppression(builder: PlanBuilder, given: Detections) -> None:
    """There is at least one box, and room for one index."""
    suppression = _Suppression(builder, given)
    for images in spans(given.counts.view.size, suppression.images_at_once):
        suppression.plan(images)


class _Suppression:
    """Its operands all have a line for each image. A page is what one binding holds of a line."""

    def __init__(self, builder: PlanBuilder, given: Detections) -> None:
        self._builder, self._given = builder, given
        tuning, room = builder.tuning.sort, builder.limits.max_binding_bytes
        images, length = given.counts.view.size, given.scores.view.shape[-1]
        self._length, self._max_output = length, given.indices.view.shape[-1]
        self._most_kept = min(length, self._max_output)
        # Tiles start where a binding may, so they can fill one.
        self._page = round_down(room // _CANDIDATE.itemsize, _TILE)
        if length > self._page * _MOST_PAGES or any(each and each.expr for each in given):
            raise DeclinedError
        self._boxes = _as_lines(given.boxes, images, _VECTOR)
        self._classes = given.classes and _as_lines(given.classes, images)
        self._indices, self._counts = (_as_lines(x, images) for x in (given.indices, given.counts))

        shape = given.scores.view.shape
        scores, order = temporary(builder, FLOAT32, shape), temporary(builder, INDEX, shape)
        plan_sort(builder, given.scores, scores, order, len(shape) - 1, descending=True)
        self._scores, self._order = _as_lines(scores, images), _as_lines(order, images)

        fitting = isqrt(room // (_TILE * _VECTOR.itemsize))
        self._round_tiles = min(tuning.nms_round_tiles, fitting, ceil_div(length, _TILE))
        scratch = [
            (_STATE, 1),
            (_CANDIDATE, round_up(length, _TILE)),
            (_CANDIDATE, round_up(self._most_kept, _TILE)),
            (_VECTOR, self._round_tiles**2 * _TILE),
        ]
        sizes = [dtype.itemsize * count for dtype, count in scratch]
        bound = binding_capacity(builder.limits) // max(*sizes, self._max_output * INDEX.itemsize)
        self.images_at_once = max(min(images, bound, tuning.nms_scratch_bytes // sum(sizes)), 1)
        self._states, self._candidates, self._kept, self._mask = (
            temporary(builder, dtype, (self.images_at_once, count)) for dtype, count in scratch
        )

    def plan(self, images: range) -> None:
        self._start(images)
        self._gather(images)
        turn = 0
        for positions in spans(self._length, self._round_tiles * _TILE):
            self._round(range(len(images)), positions, turn)
            turn ^= 1
        self._finish(images, turn)

    def _start(self, images: range) -> None:
        thresholds, defines = [], dict[str, int | str](SCORE_DTYPE=0)
        for name, each in (
            ("IOU", self._given.iou_threshold),
            ("SCORE", self._given.score_threshold),
        ):
            if each:
                thresholds.append(_as_lines(each, 1))
                defines[f"{name}_DTYPE"] = dtype_code(each.view.dtype)
                defines[f"{name}_ELEMENT"] = f"ELEMENT_OF_{each.view.itemsize}"
        shader = Variant.of("nms/start.comp", **defines)
        for positions in spans(self._length + 1, self._page):
            scores = _part(self._scores, images, range(max(positions.start - 1, 0), positions.stop))
            operands = scores, self._states, *thresholds
            self._launch(shader, operands, len(images), positions, box_count=self._length)

    def _gather(self, images: range) -> None:
        size = self._classes.view.itemsize if self._classes else 0
        shader = Variant.of("nms/gather.comp", CLASS_BYTES=size, CLASS_ELEMENT=f"ELEMENT_OF_{size}")
        for positions in spans(self._length, self._page):
            order = _part(self._order, images, positions)
            candidates = _part(self._candidates, range(len(images)), positions)
            for page in spans(self._length, self._page):
                sources = [_part(x, images, page) for x in (self._boxes, self._classes) if x]
                own = {"page_first": page.start, "page_size": len(page)}
                self._launch(shader, (order, candidates, *sources), len(images), positions, **own)

    def _round(self, images: range, positions: range, turn: int) -> None:
        tiles, tuning = ceil_div(len(positions), _TILE), self._builder.tuning.sort
        candidates = _part(self._candidates, images, _whole_tiles(positions))

        def launch(shader: Variant, page: range, groups: int, work: int, **own: int) -> None:
            kept = _part(self._kept, images, _whole_tiles(page))
            operands = self._states, candidates, kept, self._mask
            own |= {"turn": turn, "max_output": self._max_output, "page_first": page.start}
            self._launch(shader, operands, len(images), positions, groups, work, **own)

        shader, work = Variant.of("nms/pairs.comp"), _TILE * _TILE * _PAIR_WORK
        for page in [*spans(min(positions.start, self._most_kept), self._page)] or [range(0)]:
            own_tiles = 0 if page.start else tiles
            rivals = own_tiles + ceil_div(len(page), _TILE)
            launch(shader, page, tiles * rivals, work, own_tiles=own_tiles, rival_tiles=rivals)

        defines = {"MOST_TILES": tuning.nms_round_tiles, "LOADS": tuning.nms_loads}
        shader = Variant.of("nms/keep.comp", **defines)
        work = tiles * _TILE * (tiles + _TILE * _TURN_WORK)
        for page in spans(min(positions.stop, self._most_kept), self._page):
            launch(shader, page, 1, work, own_tiles=tiles, page_size=len(page))

    def _finish(self, images: range, turn: int) -> None:
        shader, counts = Variant.of("nms/finish.comp"), _part(self._counts, images, range(1))
        for positions in spans(self._max_output, self._page):
            # Past the last box that can be kept, none is read.
            read = positions if positions.start < self._most_kept else range(1)
            kept = _part(self._kept, range(len(images)), read)
            operands = self._states, kept, _part(self._indices, images, positions), counts
            self._launch(shader, operands, len(images), positions, turn=turn)

    def _launch(
        self,
        shader: Variant,
        operands: Sequence[Operand],
        images: int,
        positions: range,
        groups: int = 0,
        group_work: int = 0,
        **own: int,
    ) -> None:
        """Each image gets so many workgroups, or by default an invocation for each position."""
        groups = groups or ceil_div(len(positions), _TILE)
        places = [placed(each, self._builder.limits) for each in (*operands, None)[:4]]
        bindings, starts, pitches = zip(*places, strict=True)
        shared = {"image_groups": groups, "first": positions.start, "size": len(positions)}
        parameters: dict[str, Parameter] = {"starts": starts, "pitches": pitches, **shared, **own}
        total = images * groups
        self._builder.launch(
            shader, parameters, total, bindings[: len(operands)], total * group_work
        )


def _as_lines(operand: Operand, images: int, item: DType | None = None) -> Operand:
    """As a line of items for each image. By default an item is an element."""
    view = operand.view
    item = view.dtype if item is None else item
    if not view.is_dense or view.offset % item.itemsize:
        raise DeclinedError
    shape = images, view.nbytes // item.itemsize // images
    return operand._replace(view=View.dense(item, shape, view.offset))


def _part(lines: Operand, images: range, positions: range) -> Operand:
    """Positions that go past the end stop there."""
    stop = min(positions.stop, lines.view.shape[1])
    return lines._replace(view=lines.view.at((images, range(positions.start, stop))))


def _whole_tiles(positions: range) -> range:
    """At least one."""
    return range(positions.start, round_up(positions.stop or 1, _TILE))
