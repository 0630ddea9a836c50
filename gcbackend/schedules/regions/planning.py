"""Labelling and hysteresis, for images of any layout."""

import math
from collections.abc import Iterator

import numpy as np

from gcbackend.core.integers import ceil_div
from gcbackend.core.plan import WORD_BYTES
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.images import Image
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.reduce.planning import plan_scan
from gcbackend.schedules.reduce.reducers import Kind, Reducer
from gcbackend.schedules.regions.forest import Forest, Grid, page_spans

LABEL = np.dtype(np.int32)

# As in number.comp.
_ELECTING, _COUNTING, _LABELLING = range(3)
# Scratch memory as a multiple of the result, at most. Each leaves room for a copy of the source.
_LABELS_SCRATCH, _HYSTERESIS_SCRATCH = 1.7, 0.9
# A large forest has so many pages, of which the later ones reuse this share of the pixels' memory.
_THRIFTY_PAGES, _REUSED_SHARE = 8, 0.625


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
    most = page_spans(grid, LABEL.itemsize, builder)
    for key in batch.parts(grid.nbytes + grid.spans * WORD_BYTES, _LABELS_SCRATCH):
        source, dest = batch.planar(key)
        count = Operand(counts.buffer, counts.view.at(key))
        part = grid._replace(images=count.view.size)
        forest = Forest(builder, batch.scratch, part, most)
        forest.grow(batch.loaded(source).number, connectivity)

        written, view = batch.dense(dest), View.dense(LABEL, (*count.view.shape, grid.spans))
        totals = Operand(batch.scratch(("totals", 0), view.nbytes), view)
        # The labels' memory is still free.
        _count(builder, forest, Operand(written.buffer, view), totals)
        last = view.at((*map(range, count.view.shape), grid.spans - 1))
        _copy(builder, Operand(totals.buffer, last), count)

        for number, page in enumerate(forest.pages):
            bound = forest.bind(totals.number, page.spans.start, page.spans.stop, WORD_BYTES)
            forest.launch("number", page, bound, PASS=_LABELLING)
            forest.inherit(number)
            bound = forest.bind_pixels(written.number, page, LABEL.itemsize)
            forest.launch("labels", page, bound)
        _copy(builder, written, dest)


def plan_hysteresis(builder: PlanBuilder, pixels: Operand, image: Image) -> None:
    """In place: set bytes become 255 if they are 8-connected to one of 128 or more, or else 0."""
    batch, tuning = _Batch(builder, image, pixels), builder.tuning.regions
    # Where diagonals connect, a run can take two rows, which halves the nodes.
    height, width = batch.extent
    grid, turned = Grid(1, 1, height, width, strip=2), Grid(1, 1, width, height, strip=2)
    size = math.prod(batch.extent)
    if grid.nbytes > max(tuning.largest_whole_forest, turned.nbytes + size // 2):
        # A narrow image would waste much of each span.
        grid = turned
        batch.transpose()
    if page_spans(grid, 1, builder) < grid.columns:
        grid = grid._replace(strip=1)
    keys = batch.parts(grid.nbytes - int(_REUSED_SHARE * size), _HYSTERESIS_SCRATCH)
    most, nbytes = page_spans(grid, 1, builder), grid.nbytes * _size(keys[0])
    if nbytes > tuning.largest_whole_forest:
        page_bytes = max(nbytes // _THRIFTY_PAGES, tuning.smallest_page_bytes)
        most = min(most, ceil_div(page_bytes, grid.span_bytes))
    for key in keys:
        (planes,), part = batch.planar(key), grid._replace(images=_size(key))
        dense = batch.loaded(planes)
        forest = Forest(builder, batch.scratch, part, most, consumed=dense.number)
        forest.grow(dense.number, connectivity=2, hysteresis=True)
        for number in range(len(forest.pages)):
            forest.inherit(number)
        # A page's pixels may hold the nodes of later pages.
        for page in reversed(forest.pages):
            bound = forest.bind_pixels(dense.number, page, 1)
            forest.launch("edges", page, bound, invocations=2 * len(page.spans))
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
        self._temporaries: dict[tuple[str, int], tuple[int, int]] = {}

    def transpose(self) -> None:
        """Swap the images' rows and columns."""
        *others, rows, columns = range(len(self._shape + self.extent))
        axes = [*others, columns, rows]
        self._operands = [Operand(x.buffer, x.view.permuted(axes)) for x in self._operands]
        self.extent = self.extent[::-1]

    def parts(self, image_bytes: int, most_scratch: float) -> list[Part]:
        """The largest first. An image needs so much scratch beside copies."""
        whole, result = tuple(map(range, self._shape)), self._operands[-1].view
        ample = self._builder.tuning.regions.ample_scratch_bytes
        room = max(ample, int(most_scratch * result.nbytes))

        def footprints(part: Part) -> Iterator[Footprint]:
            copied = (x for x in self.planar(part) if part != whole or not x.is_plain)
            needed = image_bytes * _size(part) + sum(x.view.nbytes for x in copied)
            yield Footprint(needed, room, result.strides[: len(part)])

        return sorted(split(whole, footprints), key=_size, reverse=True)

    def planar(self, key: Part) -> list[Operand]:
        """Each operand's images in a part."""
        key += tuple(map(range, self.extent))
        return [Operand(x.buffer, x.view.at(key)) for x in self._operands]

    def scratch(self, name: tuple[str, int], nbytes: int) -> int:
        """Each part uses the temporaries of those before it, where they are large enough."""
        if self._temporaries.get(name, (0, 0))[1] < nbytes:
            self._temporaries[name] = self._builder.temporary(nbytes), nbytes
        return self._temporaries[name][0]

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


def _size(part: Part) -> int:
    return math.prod(map(len, part))


def _count(builder: PlanBuilder, forest: Forest, counts: Operand, totals: Operand) -> None:
    """For each span, the regions that start in it, and their running sums over its image."""
    for page in forest.pages:
        forest.launch("number", page, None, PASS=_ELECTING)
        bound = forest.bind(counts.number, page.spans.start, page.spans.stop, WORD_BYTES)
        forest.launch("number", page, bound, PASS=_COUNTING)
    summing, axis = Reducer(Kind.SUM, LABEL, LABEL), len(totals.view.shape) - 1
    plan_scan(builder, summing, counts.load, totals.load, axis)


def _copy(builder: PlanBuilder, source: Operand, dest: Operand) -> None:
    if source is not dest:
        plan_map(builder, Assignment(dest.load, source.load))
