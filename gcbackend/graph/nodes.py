"""The graph of a traced function. Its values never change, so any node may run later."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

from gcbackend.core.numbers import Array
from gcbackend.core.plan import Plan
from gcbackend.core.target import Target
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Load
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.op import Op
from gcbackend.schedules.planning import Planned


@dataclass(frozen=True, eq=False)
class Value:
    """What some memory holds between two writes. It has no shape, so a view is no node."""

    nbytes: int
    # Those of a constant.
    contents: Array | None = None
    # What the same memory held when the function was called.
    origin: "Value | None" = None
    # The bytes before this belong to an argument's neighbours.
    start: int = 0


@dataclass(frozen=True, eq=False)
class Call:
    """An op, whose operands' buffers are values. An output written in part starts as its base."""

    # Of all the user's calls that it stands for.
    names: tuple[str, ...]
    op: Op
    sources: tuple[Operand, ...]
    dests: tuple[Operand, ...]
    bases: Mapping[Value, Value] = field(default_factory=dict)
    # Set once something has been fused into it.
    fused: Planned | None = None

    @cached_property
    def inputs(self) -> tuple[Value, ...]:
        loaded = (leaf for operand in self.sources + self.dests for leaf in operand.reads)
        return _values(each.buffer for each in (*self.sources, *loaded))

    @cached_property
    def outputs(self) -> tuple[Value, ...]:
        return _values(operand.buffer for operand in self.dests)

    @property
    def numbered(self) -> tuple[tuple[Operand, ...], int]:
        """The operands as a plan sees them, and how many buffers it has."""
        number, count = _numbering(self)
        return tuple(operand.rebound(number) for operand in self.sources + self.dests), count

    def planned(self, target: Target) -> Planned:
        return self.fused or self.op.planned(target, *self.numbered)

    def plan(self, target: Target) -> Plan:
        return self.planned(target).plan

    @property
    def moved_bytes(self) -> int:
        """What the op moves, at the widths that its operands have in memory."""
        unfused = sum(info.nbytes for info in self.op.inputs + self.op.outputs)
        fused = sum(map(_stored_bytes, self.sources + self.dests))
        return self.op.moved_bytes * fused // unfused


@dataclass(frozen=True, eq=False)
class Map:
    """Elementwise ops as one assignment, whose buffers are values."""

    names: tuple[str, ...]
    assignment: Assignment
    bases: Mapping[Value, Value] = field(default_factory=dict)

    @property
    def inputs(self) -> tuple[Value, ...]:
        return cast(tuple[Value, ...], self.assignment.buffers)

    @property
    def outputs(self) -> tuple[Value]:
        return (cast(Value, self.assignment.dest.buffer),)

    @property
    def is_whole(self) -> bool:
        """Whether it writes all of its output, in order."""
        return is_all_of(self.outputs[0], Operand(*self.assignment.dest))

    def plan(self, target: Target) -> Plan:
        number, count = _numbering(self)
        plan_map(builder := PlanBuilder(count, target), self.assignment.rebound(number))
        return builder.finish()

    @property
    def moved_bytes(self) -> int:
        leaves = (*self.assignment.reads, self.assignment.dest)
        return sum(
            min(value.nbytes, sum(leaf.view.nbytes for leaf in leaves if leaf.buffer is value))
            for value in (*self.inputs, *self.outputs)
        )


Node = Call | Map


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in an order in which they can run, and the slots of memory that are seen outside."""

    nodes: tuple[Node, ...]
    # Where values are at the start, and what slots must hold at the end.
    homes: Mapping[Value, int]
    wanted: Mapping[int, Value]
    target: Target

    @cached_property
    def producers(self) -> dict[Value, Node]:
        return {value: node for node in self.nodes for value in node.outputs}

    @cached_property
    def readers(self) -> dict[Value, list[Node]]:
        readers = defaultdict(list)
        for node in self.nodes:
            for value in node.inputs:
                readers[value].append(node)
        return readers

    @cached_property
    def pinned(self) -> frozenset[Value]:
        """The values that must be in memory, whoever reads them."""
        return frozenset([*self.wanted.values(), *self._overwrites])

    def deadline(self, node: Node) -> float:
        """The place before which a node must run, or all of an input would have to be copied."""
        return min((self._overwrites.get(x, math.inf) for x in node.inputs), default=math.inf)

    def with_nodes(self, nodes: Iterable[Node]) -> "Graph":
        return replace(self, nodes=tuple(nodes))

    @cached_property
    def _overwrites(self) -> dict[Value, int]:
        return {base: n for n, node in enumerate(self.nodes) for base in node.bases.values()}


def is_all_of(value: Value, operand: Operand) -> bool:
    """Whether an operand is every byte of a value, in order."""
    return operand.buffer is value and operand.is_plain and operand.view.nbytes == value.nbytes


def _stored_bytes(operand: Operand) -> int:
    """An expression may repeat a view, as a conversion does its luma, and read further planes."""
    if operand.expr is None:
        return operand.outer_view.nbytes
    loads = {leaf for leaf in operand.reads if isinstance(leaf, Load)}
    planes = [view for _, view in loads if len(view.varying_axes) > 1]
    return sum(
        view.itemsize * math.prod(view.shape[axis] for axis in view.varying_axes)
        for view in (operand.outer_view, *planes)
    )


def _values(buffers: Iterable[Hashable]) -> tuple[Value, ...]:
    return tuple({buffer: None for buffer in buffers if isinstance(buffer, Value)})


def _numbering(node: Node) -> tuple[Callable[[Hashable], int], int]:
    """A node's plan has a buffer for each input, and then for each output."""
    numbers: dict[Hashable, int] = {x: n for n, x in enumerate(node.inputs + node.outputs)}
    return numbers.__getitem__, len(numbers)
