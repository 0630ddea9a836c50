"""Each node of a graph as an operation that a device can run."""

from collections.abc import Sequence

import numpy as np

from gcbackend.core.errors import DeviceError
from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import Limits
from gcbackend.core.plan import Plan
from gcbackend.expr.assignment import Formula
from gcbackend.expr.terms import Entries, Stream
from gcbackend.graph.nodes import Call, Map, Node
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.copying import plan_copy, plan_stepped_copy
from gcbackend.schedules.copy.strided import assign
from gcbackend.schedules.map.planning import plan_formula
from gcbackend.schedules.map.steps import steps_of
from gcbackend.schedules.op import Array, Op


class _Fused(Op):
    """Several calls with their plan. Its operands are only bytes."""

    def __init__(self, node: Node, plan: Plan, moved_bytes: int) -> None:
        self.name, self._plan, self._moved_bytes = "+".join(node.names), plan, moved_bytes
        self.inputs = tuple(_bytes(value.nbytes) for value in node.inputs)
        self.outputs = tuple(_bytes(value.nbytes) for value in node.outputs)

    @property
    def moved_bytes(self) -> int:
        return self._moved_bytes

    def plan(self, limits: Limits) -> Plan:
        return self._plan

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        raise DeviceError(f"{self.name} was fused for a GPU, so the reference cannot run it")


def lowered(node: Node, limits: Limits) -> Op:
    if isinstance(node, Map):
        return _Fused(node, _plan_map(node, limits), _moved_by_map(node))
    if node.plan is None:
        return node.operation
    return _Fused(node, node.plan, _moved_by_call(node))


def duplication(nbytes: int) -> Op:
    return assign(_bytes(nbytes), (range(nbytes),), _bytes(nbytes), (range(nbytes),))


def _plan_map(node: Map, limits: Limits) -> Plan:
    formula, operands = node.formula, (*node.inputs, *node.outputs)
    builder = PlanBuilder(len(operands), limits)
    if source := formula.copied:
        plan_copy(builder, formula.box(source, formula.dest), 0, 1)
    elif not _plan_in_tiles(builder, formula):
        plan_formula(builder, formula, operands, "fused")
    return builder.finish()


def _plan_in_tiles(builder: PlanBuilder, formula: Formula) -> bool:
    """Steps on a transposed tensor do better inside the move than the move does inside them."""
    source, steps = formula.only_source, steps_of(formula)
    if source is None or steps is None or steps.axis is not None:
        return False
    return plan_stepped_copy(builder, formula.box(source, formula.dest), 0, 1, steps)


def _moved_by_map(node: Map) -> int:
    def reach(leaf: Stream | Entries) -> int:
        return len(leaf.span) if isinstance(leaf, Entries) else node.formula.size * leaf.item

    leaves = (*node.formula.reads, node.formula.dest)
    return sum(
        min(value.nbytes, sum(reach(leaf) for leaf in leaves if leaf.operand is value))
        for value in (*node.inputs, *node.outputs)
    )


def _moved_by_call(node: Call) -> int:
    """What the operation moves, at the widths of its ports."""
    infos = node.operation.inputs + node.operation.outputs
    ported = sum(info.size * node.ports.get(n, info).dtype.itemsize for n, info in enumerate(infos))
    return node.operation.moved_bytes * ported // sum(info.nbytes for info in infos)


def _bytes(count: int) -> TensorInfo:
    return TensorInfo((count,), np.uint8)
