"""The graph of a traced function. Its values never change, so any node may run later."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from gcbackend.core.limits import Limits
from gcbackend.core.plan import Plan
from gcbackend.expr.assignment import Formula
from gcbackend.schedules.fusion import Port
from gcbackend.schedules.op import Array, Op


@dataclass(frozen=True, eq=False)
class Value:
    """What some memory holds between two writes. It has no shape, so a reshape is no node."""

    nbytes: int
    # Those of a constant.
    contents: Array | None = None


@dataclass(frozen=True, eq=False)
class Call:
    """An operation. An output that it writes in part starts as its base."""

    # Of all the user's calls that it stands for.
    names: tuple[str, ...]
    operation: Op
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    bases: Mapping[Value, Value] = field(default_factory=dict)
    # By operand number, and the plan that goes through them.
    ports: Mapping[int, Port] = field(default_factory=dict)
    plan: Plan | None = None


@dataclass(frozen=True, eq=False)
class Map:
    """Pointwise operations and strided copies as one formula, whose operands are values."""

    names: tuple[str, ...]
    formula: Formula
    bases: Mapping[Value, Value] = field(default_factory=dict)

    @property
    def inputs(self) -> tuple[Value, ...]:
        return cast(tuple[Value, ...], self.formula.operands)

    @property
    def outputs(self) -> tuple[Value]:
        return (cast(Value, self.formula.dest.operand),)

    @property
    def is_whole(self) -> bool:
        """Whether it writes all of its output, in order."""
        return self.formula.covers(self.formula.dest, self.outputs[0].nbytes)


Node = Call | Map


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in an order in which they can run, and the values that are seen outside."""

    nodes: tuple[Node, ...]
    wanted: frozenset[Value]
    limits: Limits

    @cached_property
    def producers(self) -> dict[Value, Node]:
        return {value: node for node in self.nodes for value in node.outputs}

    @cached_property
    def readers(self) -> dict[Value, list[Node]]:
        readers = defaultdict(list)
        for node in self.nodes:
            for value in dict.fromkeys(node.inputs):
                readers[value].append(node)
        return readers

    @cached_property
    def pinned(self) -> frozenset[Value]:
        """The values that must be in memory, whoever reads them."""
        return self.wanted.union(base for node in self.nodes for base in node.bases.values())

    def with_nodes(self, nodes: Iterable[Node]) -> "Graph":
        return Graph(tuple(nodes), self.wanted, self.limits)
