"""Restates a formula over other indices, where strides can express that."""

import math
from dataclasses import replace

from gcbackend.core.box import dense_strides
from gcbackend.expr.assignment import Formula
from gcbackend.expr.terms import Leaf, Step, Stream, Term


def inlined(producer: Formula, consumer: Formula) -> Formula | None:
    """The consumer, computing for itself what it read of the producer's whole, dense result."""
    if fused := _inlined(producer, consumer):
        return fused
    # A reshape between them may have merged axes that the producer needs apart.
    for shape in _refined(consumer, producer), producer.shape:
        alike = reshaped(consumer, shape) if math.prod(shape) == consumer.size else None
        if fused := alike and _inlined(producer, alike):
            return fused
    return None


def reshaped(formula: Formula, shape: tuple[int, ...]) -> Formula | None:
    """The same elements in the same order."""
    return _restated(formula, formula.streams, shape, 0, dense_strides(shape, 1))


def seen_through(producer: Formula, view: Stream, shape: tuple[int, ...]) -> Formula | None:
    """The part of a dense result that a view of this shape reads. Its destination is the view."""
    strides = tuple(stride // view.item for stride in view.strides)
    seen = _restated(producer, producer.streams[1:], shape, view.offset // view.item, strides)
    return seen and replace(seen, dest=view)


def _inlined(producer: Formula, consumer: Formula) -> Formula | None:
    terms: dict[Leaf, Term] = {}
    for leaf in consumer.reads:
        if leaf.operand is producer.dest.operand:
            seen = (
                seen_through(producer, leaf, consumer.shape) if isinstance(leaf, Stream) else None
            )
            if seen is None:
                return None
            is_float = isinstance(seen.term, Step) and leaf.dtype.kind not in "biu"
            terms[leaf] = Step("sealed({0})", (seen.term,)) if is_float else seen.term
    return consumer.with_leaves(lambda leaf: terms.get(leaf, leaf))


def _refined(consumer: Formula, producer: Formula) -> tuple[int, ...]:
    """The consumer's shape, with its axes cut where they pass to the producer's next row."""
    views = (leaf for leaf in consumer.streams if leaf.operand is producer.dest.operand)
    if (view := next(views, None)) is None:
        return consumer.shape
    shape: list[int] = []
    for length, stride in zip(consumer.shape, view.strides, strict=True):
        for row in dense_strides(producer.shape, view.item):
            inner = row // abs(stride) if stride and row % stride == 0 else 0
            if 1 < inner < length and length % inner == 0:
                shape.append(length // inner)
                length = inner
        shape.append(length)
    return tuple(shape)


def _restated(
    formula: Formula,
    streams: list[Stream],
    shape: tuple[int, ...],
    first: int,
    steps: tuple[int, ...],
) -> Formula | None:
    """Over a shape whose index i stands for the formula's element `first + sum(i * steps)`."""
    new = {}
    for stream in streams:
        if (composed := _composed(formula, stream, shape, first, steps)) is None:
            return None
        new[stream] = composed
    return formula.with_streams(shape, new)


def _composed(
    formula: Formula, stream: Stream, shape: tuple[int, ...], first: int, steps: tuple[int, ...]
) -> Stream | None:
    """A step moves the index along each old axis evenly, unless it carries from one to the next."""
    offset, strides, inner = stream.offset, [0] * len(shape), 1
    for size, (stride,) in reversed(formula.box(stream).fused().axes):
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
    return stream._replace(offset=offset, strides=tuple(strides))
