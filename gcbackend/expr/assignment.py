"""An expression to evaluate at each index of a view, and store there."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

from gcbackend.core.plan import WORD_BYTES
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand, rebound
from gcbackend.expr.terms import (
    Apply,
    Expr,
    Leaf,
    Load,
    Table,
    Term,
    applied,
    element,
    in_order,
    is_on_host,
    substituted,
)


@dataclass(frozen=True, eq=False)
class Assignment:
    """All its loads have the destination's shape. With a lone load, it is a strided copy."""

    dest: Load
    expr: Expr

    @staticmethod
    def to(dest: Operand, expr: Expr) -> "Assignment":
        return Assignment(dest.load, applied(dest.expr, expr))

    @cached_property
    def terms(self) -> list[Term]:
        return in_order(self.expr)

    @cached_property
    def loads(self) -> list[Load]:
        return [term for term in self.terms if isinstance(term, Load)]

    @cached_property
    def reads(self) -> list[Load | Table]:
        """The leaves that lie on the device."""
        return [x for x in self.terms if isinstance(x, Load | Table) and not is_on_host(x)]

    @cached_property
    def buffers(self) -> tuple[Hashable, ...]:
        """Each buffer of the device that is read, once."""
        return tuple({leaf.buffer: None for leaf in self.reads})

    @property
    def copied(self) -> Load | None:
        """The source, if the assignment is a copy."""
        return self.expr if isinstance(self.expr, Load) and not is_on_host(self.expr) else None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.dest.view.shape

    @property
    def size(self) -> int:
        return self.dest.view.size

    def as_source(self) -> Operand | None:
        """What is computed, as an operand that another op can read in place of the result."""
        source = self.as_any_source()
        if source is None or self.copied:
            return source
        others = [load for load in self.loads if load != source.load]
        axes = {axis for load in others for axis in load.view.varying_axes}
        return source if len(axes) <= 1 and self._is_fusable(source) else None

    def as_source_of(self, shape: tuple[int, ...]) -> Operand | None:
        """The same, for an op that `takes_any_loads`. Its `shape` may merge some of these axes."""

        def merged(leaf: Leaf) -> Leaf:
            view = leaf.view.reshaped(shape) if isinstance(leaf, Load) else None
            return Load(leaf.buffer, view) if isinstance(leaf, Load) and view else leaf

        source = self.with_leaves(merged)._around_a_load_of(shape)
        return source if source and self._is_fusable(source) else None

    def as_source_in(self, buffer: Hashable) -> Operand | None:
        """The same around its one load of a buffer, for an op that `takes_any_stores`."""
        loads = [load for load in self.loads if load.buffer is buffer]
        source = self._around(loads[0]) if len(loads) == 1 else None
        return source if source and (self.copied or self._is_fusable(source)) else None

    def as_any_source(self) -> Operand | None:
        """The same, for an op that `takes_any_expr`."""
        return self._around_a_load_of(self.shape)

    def in_order_of(self, view: View) -> "Assignment":
        """The same work, with axes that walk one of its views forwards."""
        order = sorted(range(len(view.shape)), key=lambda axis: -abs(view.strides[axis]))
        steps = zip(view.shape, view.strides, strict=True)
        key = [range(length)[:: -1 if stride < 0 else 1] for length, stride in steps]
        return self.with_views(lambda each: each.at(key).permuted(order))

    def with_views(self, change: Callable[[View], View]) -> "Assignment":
        """With the same change to the destination and to every load."""

        def changed(leaf: Leaf) -> Leaf:
            return Load(leaf.buffer, change(leaf.view)) if isinstance(leaf, Load) else leaf

        dest = Load(self.dest.buffer, change(self.dest.view))
        return Assignment(dest, substituted(self.expr, changed))

    def with_leaves(self, change: Callable[[Leaf], Term]) -> "Assignment":
        return Assignment(self.dest, substituted(self.expr, change))

    def rebound(self, rename: Callable[[Hashable], Hashable]) -> "Assignment":
        """With other names for the device's buffers."""
        expr = substituted(self.expr, lambda leaf: rebound(leaf, rename))
        return Assignment(Load(rename(self.dest.buffer), self.dest.view), expr)

    def _around_a_load_of(self, shape: tuple[int, ...]) -> Operand | None:
        """The largest of this shape is the operand's view, and the rest its expression."""
        loads = [x for x in self.loads if x.view.shape == shape and not is_on_host(x)]
        return self._around(max(loads, key=distinct_elements)) if loads else None

    def _around(self, main: Load) -> Operand:
        stand_in = element(main.type)
        expr = substituted(self.expr, lambda x: stand_in if x == main else x)
        return Operand(*main, None if self.copied else expr)

    def _is_fusable(self, source: Operand) -> bool:
        is_narrow = max(source.view.itemsize, self.dest.view.itemsize) <= WORD_BYTES
        return is_narrow and not any(map(_is_unfusable, self.terms))


def _is_unfusable(term: Term) -> bool:
    return isinstance(term, Table) or (isinstance(term, Apply) and term.is_wide)


def distinct_elements(load: Load) -> int:
    return math.prod(load.view.shape[axis] for axis in load.view.varying_axes)
