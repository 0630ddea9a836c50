"""The nodes of an expression: loads, tables, constants, variables, and functions of them.

An element is its bits, in a GLSL `uvec2` whose second word is zero unless it has 64.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gcbackend.core.numbers import Array, DType, bits_of
from gcbackend.core.view import View

# Two words that go together, such as a scale and a zero point.
PAIR = np.dtype(np.uint64)


class Load(NamedTuple):
    """The view's element at the index that is being computed."""

    # Its number in a plan, a value of `jit`'s graph, or the host's own bytes.
    buffer: Hashable
    view: View

    @property
    def type(self) -> DType:
        return self.view.dtype


@dataclass(frozen=True)
class Table:
    """A dense vector, from which `entry` picks. Its buffer is as a load's."""

    buffer: Hashable
    view: View


@dataclass(frozen=True, eq=False)
class Constant:
    """Equal constants stay apart, so that no value needs a shader of its own."""

    type: DType
    bits: int

    @staticmethod
    def of(value: Array) -> "Constant":
        return Constant(value.dtype, bits_of(value))

    @staticmethod
    def pair(first: int, second: int = 0) -> "Constant":
        return Constant(PAIR, first % 2**32 | second % 2**32 << 32)


@dataclass(frozen=True)
class Variable:
    """A GLSL `uint` that the schedule supplies, seen as an element."""

    type: DType
    name: str


@dataclass(frozen=True, eq=False)
class Apply:
    """GLSL in which `{0}` and so on stand for the arguments."""

    code: str
    arguments: tuple["Expr | Table", ...]
    # The dtype of an element, or else the name of a GLSL type.
    type: DType | str
    # Roughly its instructions.
    cost: int = 1
    # Those that remain once its dtypes are known. SwiftShader's compile time doubles with each one
    # in a loop.
    branches: int = 0
    # Whether it computes with 64-bit values, which is too long to repeat in another op's shader.
    is_wide: bool = False
    # The GLSL that must come first: usually `include` of a file.
    preamble: str = ""


Expr = Load | Constant | Variable | Apply
Leaf = Load | Table | Constant | Variable
Term = Expr | Table


def include(path: str) -> str:
    """The preamble for functions in a file under `shaders/`."""
    return f'#include "../{path}"'


def element(dtype: DType) -> Variable:
    """In an operand's expression: the element that is being loaded or stored."""
    return Variable(dtype, "bits")


def entry(table: Table, index: Expr) -> Apply:
    """`index` has the type "uint", and is inside the table."""
    return Apply("{0}({1})", (table, index), table.view.dtype, cost=8)


def sealed(value: Expr) -> Expr:
    """The same element, rounded as if it had been stored. See sealed.glsl."""
    is_float = isinstance(value.type, np.dtype) and value.type.kind not in "biu"
    return Apply("sealed({0})", (value,), value.type) if is_float else value


def along(axis: int | None, shape: tuple[int, ...], values: Array) -> Expr:
    """One of the host's values for each position along an axis, or one for all."""
    if values.size == 1:
        return Constant.of(values.reshape(()))
    strides = tuple(values.itemsize * (each == axis) for each in range(len(shape)))
    return Load(values.tobytes(), View(values.dtype, shape, strides))


def pairs(first: Array, second: Array) -> Array:
    """Two vectors of 32-bit values as one of `PAIR`."""
    return np.stack([first.view(np.uint32), second.view(np.uint32)], axis=1).view(PAIR).ravel()


def is_on_host(leaf: Load | Table) -> bool:
    return isinstance(leaf.buffer, bytes)


def in_order(*roots: Expr) -> list[Term]:
    """Every term once, each after its arguments."""
    seen: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in seen:
            for argument in term.arguments if isinstance(term, Apply) else ():
                visit(argument)
            seen[term] = None

    for root in roots:
        visit(root)
    return list(seen)


def setting_of(term: Term) -> Hashable:
    """The code or the numbers that a term holds, without its place in any tensor."""
    if isinstance(term, Apply):
        return term.code
    if isinstance(term, Constant):
        return term.bits
    return term if isinstance(term, Variable) else term.buffer


def reads_of(*roots: Expr) -> list[Load | Table]:
    return [term for term in in_order(*roots) if isinstance(term, Load | Table)]


def cost_of(root: Expr) -> int:
    return sum(term.cost for term in in_order(root) if isinstance(term, Apply))


def branches_of(root: Expr) -> int:
    return sum(term.branches for term in in_order(root) if isinstance(term, Apply))


def substituted(root: Expr, change: Callable[[Leaf], Term]) -> Expr:
    """The same functions of other leaves."""
    new: dict[Term, Term] = {}
    for term in in_order(root):
        if isinstance(term, Apply):
            arguments = tuple(map(new.__getitem__, term.arguments))
            new[term] = term if arguments == term.arguments else replace(term, arguments=arguments)
        else:
            new[term] = change(term)
    result = new[root]
    assert not isinstance(result, Table)
    return result


def applied(function: Expr | None, argument: Expr) -> Expr:
    """An operand's expression, if it has one, with this in place of its `element`."""
    if function is None:
        return argument
    return substituted(function, lambda leaf: argument if _is_element(leaf) else leaf)


def chained(first: Expr | None, second: Expr | None) -> Expr | None:
    """One operand's expression and then another's, as if the element were stored between them."""
    return applied(second, sealed(first)) if first and second else first or second


def _is_element(leaf: Leaf) -> bool:
    return isinstance(leaf, Variable) and leaf == element(leaf.type)
