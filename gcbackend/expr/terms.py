"""What a pointwise formula is made of: streams of elements, constants, and steps on them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gcbackend.core.box import dense_strides
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import DType
from gcbackend.schedules.op import Array

# A pair is two words, such as a scale and a zero point.
PAIR = np.dtype(np.uint64)
# What a pair counts for when a launch is cut to fit. All of a launch's pairs share one binding
# with its axes, so each stream may fill an eighth of it.
PAIR_ROOM = 128


class Stream(NamedTuple):
    """A value for each element of the result: an operand's elements, or else `pairs` of words."""

    dtype: DType
    # Bytes along each axis of the result, from `offset` on.
    strides: tuple[int, ...]
    operand: Hashable = None
    offset: int = 0
    pairs: bytes = b""

    @classmethod
    def broadcast(cls, operand: Hashable, info: TensorInfo, rank: int) -> Self:
        """A tensor whose last axes are those of a result of this rank."""
        steps = zip(info.shape, dense_strides(info.shape, info.dtype.itemsize), strict=True)
        strides = tuple(step if length > 1 else 0 for length, step in steps)
        return cls(info.dtype, (0,) * (rank - info.ndim) + strides, operand)

    @property
    def item(self) -> int:
        """The bytes that `strides` allow each value."""
        return PAIR_ROOM if self.operand is None else self.dtype.itemsize

    def from_index(self, index: Sequence[int]) -> Self:
        steps = zip(index, self.strides, strict=True)
        return self._replace(offset=self.offset + sum(count * stride for count, stride in steps))

    def pair_at(self, offset: int) -> "Constant":
        first, second = np.frombuffer(self.pairs, np.uint32, 2, offset // PAIR_ROOM * PAIR.itemsize)
        return Constant(int(first), int(second))


class Entries(NamedTuple):
    """Some bytes of an operand, or else of `contents`, among which a step picks."""

    dtype: DType
    span: range
    operand: Hashable = None
    contents: bytes = b""


@dataclass(frozen=True, eq=False)
class Constant:
    """Two words. Equal constants stay apart, so that no value needs a shader of its own."""

    first: int
    second: int = 0


@dataclass(frozen=True, eq=False)
class Step:
    """A GLSL expression, in which `{0}` and so on stand for the arguments."""

    code: str
    arguments: tuple["Term", ...]
    # An element's bits are a uvec2, as every other term is.
    type: str = "uvec2"
    # Roughly its instructions.
    cost: int = 1
    # Those that remain once its dtypes are known. SwiftShader's compile time doubles with each one
    # in a loop.
    branches: int = 0
    # Whether it handles 64-bit values, which only the pointwise schedule can.
    is_wide: bool = False
    # Declarations that it needs and that no shader has.
    preamble: str = ""


Leaf = Stream | Entries | Constant
Term = Leaf | Step


def along(axis: int | None, rank: int, first: Array, second: Array) -> Term:
    """A pair of 32-bit values for each position along an axis, or one pair for all."""
    pairs = np.stack([first.view(np.uint32), second.view(np.uint32)], axis=1).tobytes()
    stream = Stream(PAIR, tuple(PAIR_ROOM * (each == axis) for each in range(rank)), pairs=pairs)
    return stream if len(first) > 1 else stream.pair_at(0)


def in_order(root: Term) -> list[Term]:
    """Every term once, each after its arguments."""
    seen: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in seen:
            for argument in term.arguments if isinstance(term, Step) else ():
                visit(argument)
            seen[term] = None

    visit(root)
    return list(seen)


def setting_of(term: Term) -> Hashable:
    """The code or the numbers that a term holds, without its place in any tensor."""
    if isinstance(term, Step):
        return term.code
    if isinstance(term, Constant):
        return term.first, term.second
    return term.pairs if isinstance(term, Stream) else term.contents


def substituted(root: Term, change: Callable[[Leaf], Term]) -> Term:
    """The same steps on other leaves."""
    new: dict[Term, Term] = {}
    for term in in_order(root):
        if isinstance(term, Step):
            arguments = tuple(map(new.__getitem__, term.arguments))
            new[term] = term if arguments == term.arguments else replace(term, arguments=arguments)
        else:
            new[term] = change(term)
    return new[root]


def as_glsl(terms: Sequence[Term], leaves: Mapping[Term, str]) -> tuple[str, list[str], str]:
    """For terms in order: a preamble, statements, and then the expression for the last term."""
    names, statements = dict(leaves), []
    steps = [term for term in terms if isinstance(term, Step)]
    for number, step in enumerate(steps):
        code = step.code.format(*map(names.__getitem__, step.arguments))
        names[step] = f"step_{number}"
        statements.append(f"{step.type} step_{number} = {code};")
    return "\n".join({step.preamble: None for step in steps}), statements, names[terms[-1]]


def literal(constant: Constant) -> str:
    """Sealed, so that the driver computes with it as it would with a parameter."""
    first, second = (f"{word & 0xFFFFFFFF:#x}u" for word in (constant.first, constant.second))
    return f"sealed(uvec2({first}, {second}))"
