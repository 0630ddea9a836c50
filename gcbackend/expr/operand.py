"""What an op reads or writes."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import NamedTuple

from gcbackend.core.info import TensorInfo
from gcbackend.core.view import View
from gcbackend.expr.terms import Expr, Leaf, Load, Table, cost_of, reads_of, substituted

# How many elements come before and after, along each axis.
Widths = tuple[tuple[int, int], ...]


class Operand(NamedTuple):
    """A view of a buffer, and an expression that each element goes through on its way.

    A source's expression leads from the `element` in memory to the one that the op expects, and
    comes before any border. A destination's leads from the op's result to what is stored. Either
    may also load values that vary along one axis at most, unless the op `takes_any_expr`. An op
    changes no byte outside the view.
    """

    buffer: Hashable
    view: View
    expr: Expr | None = None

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
        return self.expr is None and not self.view.offset and self.view.is_dense

    @property
    def load(self) -> Load:
        return Load(self.buffer, self.view)

    @property
    def reads(self) -> list[Load | Table]:
        """What the expression loads."""
        return [] if self.expr is None else reads_of(self.expr)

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
        expr = self.expr and substituted(self.expr, lambda leaf: rebound(leaf, rename))
        return Operand(rename(self.buffer), self.view, expr)


def rebound(leaf: Leaf, rename: Callable[[Hashable], Hashable]) -> Leaf:
    if not isinstance(leaf, Load | Table) or isinstance(leaf.buffer, bytes):
        return leaf
    buffer = rename(leaf.buffer)
    return Load(buffer, leaf.view) if isinstance(leaf, Load) else replace(leaf, buffer=buffer)
