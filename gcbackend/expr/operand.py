"""What an op reads or writes."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import NamedTuple

from gcbackend.core.info import TensorInfo
from gcbackend.core.view import View
from gcbackend.expr.terms import Expr, Leaf, Load, Table, cost_of, reads_of, substituted

# How many elements come before and after, along each axis.
Widths = tuple[tuple[int, int], ...]


class Margin(NamedTuple):
    """Elements around a destination's view, at the same strides, that the op sets to `fill`.

    Only axes that are longer than 1 have any.
    """

    widths: Widths
    fill: Expr


class Operand(NamedTuple):
    """A view of a buffer, and an expression that each element goes through on its way.

    A source's expression leads from the `element` in memory to the one that the op expects, and
    comes before any border. A destination's leads from the op's result to what is stored. Either
    may also load values that vary along one axis at most, unless the op `takes_any_expr`,
    `takes_any_loads` or `takes_any_stores`. An op changes no byte outside the view and its margin.
    """

    buffer: Hashable
    view: View
    expr: Expr | None = None
    margin: Margin | None = None

    @staticmethod
    def whole(buffer: Hashable, info: TensorInfo) -> "Operand":
        """A tensor that has its buffer to itself."""
        return Operand(buffer, View.dense(info.dtype, info.shape))

    @property
    def number(self) -> int:
        """The buffer's, in a plan."""
        assert isinstance(self.buffer, int)
        return self.buffer

    @property
    def is_plain(self) -> bool:
        """Whether it is as simple as a whole tensor, which every op accepts."""
        is_bare = self.expr is None and self.margin is None
        return is_bare and not self.view.offset and self.view.is_dense

    @property
    def outer_view(self) -> View:
        """With the margin."""
        if self.margin is None:
            return self.view
        axes = zip(self.view.shape, self.margin.widths, strict=True)
        return self.view.at(range(-before, length + after) for length, (before, after) in axes)

    @property
    def load(self) -> Load:
        return Load(self.buffer, self.view)

    @property
    def reads(self) -> list[Load | Table]:
        """What the expression and the margin's fill load."""
        return reads_of(*filter(None, (self.expr, self.margin and self.margin.fill)))

    @property
    def axis(self) -> int | None:
        """The one along which those values vary, if they do."""
        loads = (leaf for leaf in self.reads if isinstance(leaf, Load))
        return next((axis for load in loads for axis in load.view.varying_axes), None)

    @property
    def cost(self) -> int:
        return 0 if self.expr is None else cost_of(self.expr)

    def rebound(self, rename: Callable[[Hashable], Hashable]) -> "Operand":
        """With other names for the device's buffers."""

        def renamed(expr: Expr) -> Expr:
            return substituted(expr, lambda leaf: rebound(leaf, rename))

        margin = self.margin and Margin(self.margin.widths, renamed(self.margin.fill))
        return Operand(rename(self.buffer), self.view, self.expr and renamed(self.expr), margin)


def rebound(leaf: Leaf, rename: Callable[[Hashable], Hashable]) -> Leaf:
    if not isinstance(leaf, Load | Table) or isinstance(leaf.buffer, bytes):
        return leaf
    buffer = rename(leaf.buffer)
    return Load(buffer, leaf.view) if isinstance(leaf, Load) else replace(leaf, buffer=buffer)
