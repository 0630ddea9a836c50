"""Restates calls as maps, which the other rewrites can take apart and join."""

import hashlib
import re
from dataclasses import replace

import numpy as np

from gcbackend.core.box import DEST, SOURCE
from gcbackend.core.limits import Limits
from gcbackend.expr.assignment import Formula
from gcbackend.expr.terms import (
    PAIR,
    PAIR_ROOM,
    Constant,
    Leaf,
    Step,
    Stream,
    along,
)
from gcbackend.graph.nodes import Call, Graph, Map, Node, Value
from gcbackend.schedules.fusion import MOST_CHANNELS, Copy, Steps
from gcbackend.schedules.map.planning import fits_a_launch
from gcbackend.schedules.map.pointwise import Pointwise

_BRANCH = re.compile(r"(?<!#)\b(?:if|for|while|case)\b|\?|&&|\|\|")


def with_maps(graph: Graph) -> Graph:
    """Pointwise operations, and moves that are one strided copy, become maps."""

    def lifted(node: Node) -> Node:
        formula = _formula_of(node, graph.limits) if isinstance(node, Call) else None
        return Map(node.names, formula, node.bases) if formula else node

    return graph.with_nodes(map(lifted, graph.nodes))


def with_constants_folded(graph: Graph) -> Graph:
    """A constant with a value for each channel, or one for all, needs no binding."""

    def folded(node: Node) -> Node:
        if isinstance(node, Call):
            return node
        formula = node.formula.with_leaves(_folded)
        return replace(node, formula=formula) if fits_a_launch(formula, graph.limits) else node

    return graph.with_nodes(map(folded, graph.nodes))


def copies_as_maps(call: Call) -> list[Map]:
    """The strided copies that are all the call does, if that is so. Empty ones are left out."""
    copies = call.operation.copies([value.contents for value in call.inputs]) or ()
    return [Map(call.names, _formula_of_copy(call, copy)) for copy in copies if copy.box.size]


def _formula_of_copy(call: Call, copy: Copy) -> Formula:
    dtype, (axes, offsets, _) = call.operation.outputs[copy.output].dtype, copy.box

    def stream(side: int, value: Value) -> Stream:
        strides = tuple(axis.strides[side] * (axis.size > 1) for axis in axes)
        return Stream(dtype, strides, value, offsets[side])

    source, dest = (
        stream(SOURCE, call.inputs[copy.input]),
        stream(DEST, call.outputs[copy.output]),
    )
    return Formula(tuple(axis.size for axis in axes), source, dest)


def _formula_of(call: Call, limits: Limits) -> Formula | None:
    operation = call.operation
    if len(call.outputs) > 1:
        return None
    if len(copies := copies_as_maps(call)) == 1:
        return copies[0].formula
    if operation.partial:
        return None
    if isinstance(operation, Pointwise):
        formula = _on_values(operation.formula(), call)
    elif steps := operation.steps():
        formula = _formula_of_steps(steps, call)
    else:
        return None
    return formula if fits_a_launch(formula, limits) else None


def _on_values(formula: Formula, call: Call) -> Formula:
    """In place of the operands' numbers."""

    def renamed(leaf: Leaf) -> Leaf:
        if isinstance(leaf, Constant) or not isinstance(leaf.operand, int):
            return leaf
        return leaf._replace(operand=call.inputs[leaf.operand])

    dest = formula.dest._replace(operand=call.outputs[0])
    return replace(formula.with_leaves(renamed), dest=dest)


def _formula_of_steps(steps: Steps, call: Call) -> Formula:
    (source,), (result,) = call.operation.inputs, call.operation.outputs
    digest = hashlib.sha256(f"{steps.preamble}{steps.body}".encode()).hexdigest()[:16]
    name = f"pointwise_{digest}"
    definition = f"#ifndef HAS_{name}\n#define HAS_{name}\n{steps.snippet(name).text}#endif"
    positions = np.arange(1 if steps.axis is None else source.shape[steps.axis], dtype=np.uint32)
    bits = Stream.broadcast(call.inputs[0], source, source.ndim)
    arguments = bits, along(steps.axis, source.ndim, positions, positions)
    code = f"uvec2({name}({{0}}.x, {{1}}.x), 0u)"
    branches = len(_BRANCH.findall(steps.preamble + steps.body))
    step = Step(code, arguments, cost=steps.cost, branches=branches, preamble=definition)
    return Formula(result.shape, step, Stream.broadcast(call.outputs[0], result, result.ndim))


def _folded(leaf: Leaf) -> Leaf:
    if not (isinstance(leaf, Stream) and isinstance(leaf.operand, Value)):
        return leaf
    contents, item = leaf.operand.contents, leaf.item
    if contents is None or contents.size > MOST_CHANNELS or item > PAIR.itemsize:
        return leaf
    pairs = np.frombuffer(contents.tobytes(), f"u{item}").astype(PAIR).tobytes()
    strides = tuple(stride // item * PAIR_ROOM for stride in leaf.strides)
    stream = Stream(PAIR, strides, None, leaf.offset // item * PAIR_ROOM, pairs)
    return stream if any(strides) else stream.pair_at(stream.offset)
