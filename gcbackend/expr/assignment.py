"""A term to evaluate at each index of a shape, and where its results go."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

from gcbackend.core.box import Axis, Box
from gcbackend.core.regions import Window
from gcbackend.expr.terms import (
    Entries,
    Leaf,
    Step,
    Stream,
    Term,
    in_order,
    substituted,
)
from gcbackend.schedules.copy.copying import SMALLEST_TILED_BYTES

_LINE_BYTES = 128


@dataclass(frozen=True, eq=False)
class Formula:
    """With a lone stream as its term, it is a strided copy."""

    shape: tuple[int, ...]
    term: Term
    dest: Stream

    @cached_property
    def terms(self) -> list[Term]:
        return in_order(self.term)

    @cached_property
    def streams(self) -> list[Stream]:
        """The destination, and then all that is read."""
        return [self.dest, *(term for term in self.terms if isinstance(term, Stream))]

    @cached_property
    def reads(self) -> list[Stream | Entries]:
        """The leaves that lie in operands."""
        leaves = (term for term in self.terms if isinstance(term, Stream | Entries))
        return [leaf for leaf in leaves if leaf.operand is not None]

    @cached_property
    def operands(self) -> tuple[Hashable, ...]:
        """Each operand that is read, once."""
        return tuple({leaf.operand: None for leaf in self.reads})

    @property
    def only_source(self) -> Stream | None:
        return self.reads[0] if len(self.reads) == 1 and isinstance(self.reads[0], Stream) else None

    @property
    def copied(self) -> Stream | None:
        """The source, if the formula is a copy."""
        return self.only_source if isinstance(self.term, Stream) else None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def cost(self) -> int:
        return sum(term.cost for term in self.terms if isinstance(term, Step))

    @property
    def branches(self) -> int:
        return sum(term.branches for term in self.terms if isinstance(term, Step))

    def box(self, *streams: Stream) -> Box:
        """With a side for each of the streams."""
        strides = zip(*(stream.strides for stream in streams), strict=True)
        offsets, items = (each.offset for each in streams), (each.item for each in streams)
        return Box(tuple(map(Axis, self.shape, strides)), tuple(offsets), tuple(items))

    def covers(self, stream: Stream, nbytes: int) -> bool:
        """Whether a stream is all of an operand of this size, in order."""
        return self.box(stream).runs(0) == Box((), (0,), (nbytes,))

    def has_long_runs(self, stream: Stream) -> bool:
        """Whether little of the memory that a stream touches is wasted, or too little to matter."""
        run = self.box(stream).runs(0).items[0]
        return run >= _LINE_BYTES or self.size * stream.item < SMALLEST_TILED_BYTES

    def in_order_of(self, stream: Stream) -> "Formula":
        """The same work, with axes that walk one of the streams forwards."""
        order = sorted(range(len(self.shape)), key=lambda axis: -abs(stream.strides[axis]))
        signs = [-1 if stride < 0 else 1 for stride in stream.strides]
        last = [(length - 1) * (sign < 0) for length, sign in zip(self.shape, signs, strict=True)]
        streams = {
            each: each.from_index(last)._replace(
                strides=tuple(each.strides[axis] * signs[axis] for axis in order)
            )
            for each in self.streams
        }
        return self.with_streams(tuple(self.shape[axis] for axis in order), streams)

    def within(self, window: Window) -> "Formula":
        corner = [start for start, _, _ in window]
        shape = tuple(end - start for start, end, _ in window)
        return self.with_streams(shape, {each: each.from_index(corner) for each in self.streams})

    def with_streams(self, shape: tuple[int, ...], new: Mapping[Stream, Stream]) -> "Formula":
        term = substituted(self.term, lambda x: new.get(x, x) if isinstance(x, Stream) else x)
        return Formula(shape, term, new.get(self.dest, self.dest))

    def with_leaves(self, change: Callable[[Leaf], Term]) -> "Formula":
        return Formula(self.shape, substituted(self.term, change), self.dest)
