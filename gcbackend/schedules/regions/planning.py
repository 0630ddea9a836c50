"""Labelling and hysteresis, for images of any layout."""

import math
from collections.abc import Iterator

import numpy as np

from gcbackend.core.integers import ceil_div
from gcbackend.core.plan import WORD_BYTES
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.images import Image
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.reduce.line_scan import plan_line_scan
from gcbackend.schedules.reduce.lines import Lines
from gcbackend.schedules.regions.forest import SPAN, Forest, Grid, page_spans

LABEL = np.dtype(np.int32)

# As in number.comp.
_ELECTING, _COUNTING, _LABELLING = range(3)
# In labels.comp.
_PIXELS_AN_INVOCATION = 4
# Scratch memory as a multiple of the result, at most. It leaves room for a copy of the mask.
_MOST_SCRATCH = 1.7


def plan_labels(
    builder: PlanBuilder,
    mask: Operand,
    labels: Operand,
    counts: Operand,
    image: Image,
    connectivity: int,
) -> None:
    """The mask's elements are bytes."""
    batch = _Batch(builder, image, mask, labels)
    if counts.expr:
        raise DeclinedError
    # An axis of length 1 adds no neighbours, and a width of 1 would waste most of each span.
    depth, height, width = (1, 1, 1, *(length for length in batch.extent if length > 1))[-3:]
    grid = Grid(1, depth, height, width)
    for key in batch.parts(grid.spans * (grid.span_bytes + WORD_BYTES)):
        source, dest = batch.planar(key)
        count = Operand(counts.buffer, counts.view.at(key))
        part = grid._replace(images=count.view.size)
        forest = Forest(builder, batch.scratch, part, LABEL.itemsize)
        forest.grow(batch.loaded(source).number, connectivity)

        view = View.dense(LABEL, (*count.view.shape, grid.spans))
        totals = Operand(batch.scratch(("totals", 0), view.nbytes), view)
        _count(builder, forest, totals)
        last = view.at((*map(range, count.view.shape), grid.spans - 1))
        _copy(builder, Operand(totals.buffer, last), count)

        written = batch.dense(dest)
        for number, page in enumerate(forest.pages):
            bound = forest.bind(totals.number, page.spans.start, page.spans.stop, WORD_BYTES)
            forest.launch("number", page, bound, PASS=_LABELLING)
            forest.inherit(number)
            start, stop = part.pixels(page.spans)
            vectors = ceil_div(stop, _PIXELS_AN_INVOCATION) - start // _PIXELS_AN_INVOCATION
            bound = forest.bind_pixels(written.number, page, LABEL.itemsize)
            forest.launch("labels", page, bound, invocations=vectors, work=SPAN)
        _copy(builder, written, dest)


def plan_hysteresis(builder: PlanBuilder, pixels: Operand, image: Image) -> None:
    """In place: set bytes become 255 if they are 8-connected to one of 128 or more, or else 0."""
    batch = _Batch(builder, image, pixels)
    # Where diagonals connect, a run can take two rows, which halves the nodes.
    height, width = batch.extent
    grid = Grid(1, 1, height, width, strip=2)
    if page_spans(grid, 1, builder) < grid.columns:
        grid = grid._replace(strip=1)
    for key in batch.parts(grid.spans * grid.span_bytes):
        (planes,), part = batch.planar(key), grid._replace(images=math.prod(map(len, key)))
        forest, dense = Forest(builder, batch.scratch, part, 1), batch.loaded(planes)
        forest.grow(dense.number, connectivity=2, hysteresis=True)
        for number, page in enumerate(forest.pages):
            forest.inherit(number)
            forest.launch("edges", page, forest.bind_pixels(dense.number, page, 1))
        _copy(builder, dense, planes)


def planar_axes(image: Image) -> tuple[list[int], list[int]]:
    """The axes that choose an image, and those of one."""
    within = list(image.spatial_axes)
    return [axis for axis in range(len(image.layout)) if axis not in within], within


class _Batch:
    """Shaders take dense images, so others are copied, a part of the batch at a time.

    The last operand is the result.
    """

    def __init__(self, builder: PlanBuilder, image: Image, *operands: Operand) -> None:
        if any(operand.expr for operand in operands):
            raise DeclinedError
        outer, inner = planar_axes(image)
        self._builder = builder
        self._operands = [Operand(x.buffer, x.view.permuted(outer + inner)) for x in operands]
        shape = self._operands[0].view.shape
        self._shape, self.extent = shape[: len(outer)], shape[len(outer) :]
        self._temporaries: dict[tuple[str, int], int] = {}

    def parts(self, image_bytes: int) -> Iterator[tuple[range, ...]]:
        """Keys that cut the longest axis, where an image needs so much scratch beside copies."""
        whole = tuple(map(range, self._shape))
        needed = image_bytes * math.prod(self._shape)
        ample = self._builder.tuning.regions.ample_scratch_bytes
        room = max(ample, int(_MOST_SCRATCH * self._operands[-1].view.nbytes))
        copied = sum(x.view.nbytes for x in self._operands if not x.is_plain)
        if not whole or needed + copied <= room:
            yield whole
            return
        needed += sum(x.view.nbytes for x in self._operands)
        length = max(self._shape)
        axis, step = self._shape.index(length), max(length * room // needed, 1)
        for start in range(0, length, step):
            yield *whole[:axis], whole[axis][start : start + step], *whole[axis + 1 :]

    def planar(self, key: tuple[range, ...]) -> list[Operand]:
        """Each operand's images in a part."""
        key += tuple(map(range, self.extent))
        return [Operand(x.buffer, x.view.at(key)) for x in self._operands]

    def scratch(self, name: tuple[str, int], nbytes: int) -> int:
        """Each part uses the temporaries of the one before, which was no smaller."""
        if name not in self._temporaries:
            self._temporaries[name] = self._builder.temporary(nbytes)
        return self._temporaries[name]

    def dense(self, operand: Operand) -> Operand:
        """The operand if it is plain, or else a temporary like it."""
        view = View.dense(operand.view.dtype, operand.view.shape)
        if operand.is_plain:
            return operand
        return Operand(self.scratch(("copy", view.itemsize), view.nbytes), view)

    def loaded(self, operand: Operand) -> Operand:
        """The same, with the operand's elements."""
        _copy(self._builder, operand, dense := self.dense(operand))
        return dense


def _count(builder: PlanBuilder, forest: Forest, totals: Operand) -> None:
    """For each span, the regions of its image that start in it or earlier."""
    for page in forest.pages:
        forest.launch("number", page, None, PASS=_ELECTING)
        bound = forest.bind(totals.number, page.spans.start, page.spans.stop, WORD_BYTES)
        forest.launch("number", page, bound, PASS=_COUNTING)
    shape = totals.view.shape
    plan_line_scan(builder, Lines.of(totals, totals, shape, len(shape) - 1), None, in_place=True)


def _copy(builder: PlanBuilder, source: Operand, dest: Operand) -> None:
    if source is not dest:
        plan_map(builder, Assignment(dest.load, source.load))
