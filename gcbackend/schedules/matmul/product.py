"""The one form that matrix products and convolutions take."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gcbackend.core.box import Axis, Box
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import FLOAT32, DType, dtype_code
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Apply, Expr, Load, chained, element

Pair = tuple[int, int]
# In a product's `result`: the sum that is being stored.
SUM = element(FLOAT32)


class Product(NamedTuple):
    """For each window of the source and each column of weights, the sum of their taps' products.

    All views start with the same batch axes. A matrix is one line of pixels, in windows of one.
    """

    # (*batch, images, height, width, channels)
    source: Load
    # (*batch, columns, window's height, window's width, channels)
    weights: Load
    # From `SUM` to (*batch, images, result's height, result's width, columns).
    result: Assignment
    stride: Pair = 1, 1
    dilation: Pair = 1, 1
    # Where the first window starts. Outside the source are zeros.
    origin: Pair = 0, 0

    @property
    def views(self) -> tuple[View, View, View]:
        return self.source.view, self.weights.view, self.result.dest.view

    @property
    def batches(self) -> int:
        return math.prod(self.result.shape[:-4])

    @property
    def rows(self) -> int:
        return math.prod(self.result.shape[-4:-1])

    @property
    def columns(self) -> int:
        return self.result.shape[-1]

    @property
    def depth(self) -> int:
        """The taps of a window."""
        return math.prod(self.weights.view.shape[-3:])

    @property
    def whole(self) -> Part:
        """The result's axes, and then the taps'."""
        return tuple(map(range, self.result.shape + self.weights.view.shape[-3:]))

    def within(self, part: Part) -> "Product":
        """Some of the sums over some of the taps, with no more of the source than they need."""
        *batch, images, _, _, columns, _, _, channels = part
        spans, origin = [], []
        for axis in 0, 1:
            windows, taps, last = part[axis - 6], part[axis - 3], self.views[0].shape[axis - 3] - 1
            start, end = (
                self.origin[axis] + windows[n] * self.stride[axis] + taps[n] * self.dilation[axis]
                for n in (0, -1)
            )
            spans.append(range(min(max(start, 0), last), min(max(end, 0), last) + 1))
            origin.append(start - spans[axis].start)
        source = self.source.view.at((*batch, images, *spans, channels))
        weights = self.weights.view.at((*batch, columns, *part[-3:]))
        return self._replace(
            source=Load(self.source.buffer, source),
            weights=Load(self.weights.buffer, weights),
            result=self.result.with_views(lambda view: view.at(part[:-3])),
            origin=(origin[0], origin[1]),
        )

    def parts(self, limits: Limits, most_depth: int) -> Iterator[Part]:
        """In each, every view fits one binding. A sum's first taps come before its others."""
        (*batch, images, down, across, channels), weights, dest = (x.strides for x in self.views)
        windows, taps = (
            (down * steps[0], across * steps[1]) for steps in (self.stride, self.dilation)
        )
        strides = (
            (*batch, images, *windows, 0, *taps, channels),
            (*weights[:-4], 0, 0, 0, *weights[-4:]),
            (*dest, 0, 0, 0),
        )

        def footprints(part: Part) -> Iterator[Footprint]:
            piece = self.within(part)
            for view, steps in zip(piece.views, strides, strict=True):
                yield Footprint.bound(view.extent, steps, limits)
            yield Footprint(piece.depth, most_depth, (0,) * len(dest) + (1, 1, 1))

        return split(self.whole, footprints)

    def without_windows(self) -> "Product | None":
        """With a source that has just one pixel for each row, if that is all the product reads."""
        view = self.source.view
        spans = [
            range(start, start + count * step, step)
            for start, count, step in zip(
                self.origin, self.result.shape[-3:-1], self.stride, strict=True
            )
        ]
        lengths = zip(spans, view.shape[-3:-1], strict=True)
        if self.weights.view.shape[-3:-1] != (1, 1) or any(
            span[0] < 0 or span[-1] >= length for span, length in lengths
        ):
            return None
        pixels = view.at((*map(range, view.shape[:-3]), *spans, range(view.shape[-1])))
        return Product(Load(self.source.buffer, pixels), self.weights, self.result)

    def transposed(self) -> "Product | None":
        """With each image's pixels as the columns, if they are evenly spaced and in no windows."""
        if not (plain := self.without_windows()):
            return None
        *batch, images, height, width, columns = self.result.shape
        views = plain.source.view, self.result.dest.view, *(x.view for x in self.result.loads)
        in_line: dict[View, View] = {}
        for view in views:
            if not (line := view.reshaped((*batch, images, height * width, 1, 1, view.shape[-1]))):
                return None
            in_line[view] = line
        axes = [*range(len(batch) + 1), *(len(batch) + axis for axis in (2, 3, 4, 1))]
        filters = self.weights.view.at(
            (*map(range, batch), None, None, None, range(columns), 0, 0, range(self.depth))
        )
        return Product(
            Load(self.weights.buffer, filters.broadcast_to((*batch, images, *filters.shape[-4:]))),
            Load(self.source.buffer, in_line[plain.source.view]),
            self.result.with_views(lambda view: in_line[view].permuted(axes)),
        )


def has_vectors(view: View, count: int) -> bool:
    """Whether the last axis falls into aligned runs of so many elements."""
    steps = (view.strides[axis] for axis in view.varying_axes[:-1])
    is_aligned = math.gcd(view.offset, *steps) % (count * view.itemsize) == 0
    return is_aligned and view.shape[-1] % count == 0 and view.strides[-1] == view.itemsize


def by_column(weights: View) -> View:
    """With the columns as the last axis."""
    *batch, columns, height, width, channels = range(len(weights.shape))
    return weights.permuted([*batch, height, width, channels, columns])


def fused_axes(axes: slice, *views: View) -> tuple[Axis, ...]:
    """Some axes of views, as few as possible but at least one. Their strides count elements."""
    counted = (
        View(x.dtype, x.shape[axes], tuple(stride // x.itemsize for stride in x.strides[axes]))
        for x in views
    )
    return Box.of(*counted).fused().axes or (Axis(1, (0,) * len(views)),)


def stored_sums(dest: Operand, dtype: DType, bias: Load | None = None) -> Assignment:
    """Each sum takes its bias, is rounded to the op's dtype, and goes to the op's destination."""
    total, terms = "uintBitsToFloat({0}.x)", list[Expr]([SUM])
    if bias:
        total += f" + to_float({dtype_code(bias.type)}, {{1}}.x)"
        terms.append(bias)
    rounded = Apply(f"uvec2(from_float({dtype_code(dtype)}, {total}), 0u)", tuple(terms), dtype)
    expr = chained(rounded if bias or dtype != np.float32 else None, dest.expr)
    return Assignment(dest.load, expr or SUM)
