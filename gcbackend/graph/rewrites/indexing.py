"""Restates an assignment over other indices, where strides can express that."""

import math

from gcbackend.core.box import Box
from gcbackend.core.view import View, dense_strides
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.terms import Expr, Leaf, Load, sealed


def inlined(producer: Assignment, consumer: Assignment) -> Assignment | None:
    """The consumer, computing for itself what it read of the producer's whole, dense result."""
    if fused := _inlined(producer, consumer):
        return fused
    # A reshape between them may have merged axes that the producer needs apart.
    views = [load.view for load in consumer.loads if load.buffer is producer.dest.buffer]
    for shape in *(_refined(view, producer) for view in views[:1]), producer.shape:
        alike = reshaped(consumer, shape) if math.prod(shape) == consumer.size else None
        if fused := alike and _inlined(producer, alike):
            return fused
    return None


def reshaped(assignment: Assignment, shape: tuple[int, ...]) -> Assignment | None:
    """The same elements in the same order."""
    return _restated(assignment, shape, 0, dense_strides(shape, 1))


def seen_through(producer: Assignment, view: View) -> Assignment | None:
    """The part of a dense result that a view of it reads."""
    return in_order_seen(producer, view) if view.itemsize == producer.dest.view.itemsize else None


def finely_seen_through(producer: Assignment, view: View) -> Assignment | None:
    """The same, with the view's axes cut where the producer needs them apart."""
    finer = view.reshaped(_refined(view, producer))
    return finer and seen_through(producer, finer)


def in_order_seen(assignment: Assignment, view: View) -> Assignment | None:
    """As a view would show its elements, if they were a dense tensor of the view's dtype."""
    steps = tuple(stride // view.itemsize for stride in view.strides)
    return _restated(assignment, view.shape, view.offset // view.itemsize, steps)


def _inlined(producer: Assignment, consumer: Assignment) -> Assignment | None:
    computed: dict[Leaf, Expr] = {}
    for leaf in consumer.reads:
        if leaf.buffer is producer.dest.buffer:
            seen = seen_through(producer, leaf.view) if isinstance(leaf, Load) else None
            if seen is None:
                return None
            computed[leaf] = seen.expr if isinstance(seen.expr, Load) else sealed(seen.expr)
    return consumer.with_leaves(lambda leaf: computed.get(leaf, leaf))


def _refined(view: View, producer: Assignment) -> tuple[int, ...]:
    """The view's shape, with its axes cut where they pass to the producer's next row."""
    shape: list[int] = []
    for length, stride in zip(view.shape, view.strides, strict=True):
        for row in dense_strides(producer.shape, view.itemsize):
            inner = row // abs(stride) if stride and row % stride == 0 else 0
            if 1 < inner < length and length % inner == 0:
                shape.append(length // inner)
                length = inner
        shape.append(length)
    return tuple(shape)


def _restated(
    assignment: Assignment, shape: tuple[int, ...], first: int, steps: tuple[int, ...]
) -> Assignment | None:
    """Over a shape whose index i stands for the assignment's element `first + sum(i * steps)`."""
    new = {}
    for _, view in (assignment.dest, *assignment.loads):
        if (composed := _composed(view, shape, first, steps)) is None:
            return None
        new[view] = composed
    return assignment.with_views(new.__getitem__)


def _composed(
    view: View, shape: tuple[int, ...], first: int, steps: tuple[int, ...]
) -> View | None:
    """A step moves the index along each old axis evenly, unless it carries from one to the next."""
    offset, strides, inner = view.offset, [0] * len(shape), 1
    for size, (stride,) in reversed(Box.of(view).fused().axes):
        start = first // inner % size
        moves = [
            (first + step) // inner % size - start if length > 1 else 0
            for length, step in zip(shape, steps, strict=True)
        ]
        reaches = [move * (length - 1) for move, length in zip(moves, shape, strict=True)]
        low, high = (start + sum(bound(0, reach) for reach in reaches) for bound in (min, max))
        if low < 0 or high >= size:
            return None
        offset += start * stride
        strides = [total + move * stride for total, move in zip(strides, moves, strict=True)]
        inner *= size
    return View(view.dtype, shape, tuple(strides), offset)
