"""Restates calls as maps, which the other rewrites can take apart and join."""

from dataclasses import replace
from functools import partial

from gcbackend.core.target import Target
from gcbackend.expr.terms import PAIR, Constant, Leaf, Load
from gcbackend.graph.nodes import Call, Graph, Map, Node, Value
from gcbackend.schedules.map.planning import fits_a_launch


def with_maps(graph: Graph) -> Graph:
    """Calls that are one assignment become maps."""

    def lifted(node: Node) -> Node:
        if not (isinstance(node, Call) and len(node.dests) == 1):
            return node
        maps = maps_of(node, graph.target)
        return maps[0] if len(maps) == 1 else node

    return graph.with_nodes(map(lifted, graph.nodes))


def with_constants_folded(graph: Graph) -> Graph:
    """A few values that the host knows need no binding."""
    fold = partial(folded_leaf, graph.target)

    def folded(node: Node) -> Node:
        if isinstance(node, Call):
            return node
        assignment = node.assignment.with_leaves(fold)
        fits = fits_a_launch(assignment, graph.target)
        return replace(node, assignment=assignment) if fits else node

    return graph.with_nodes(map(folded, graph.nodes))


def maps_of(call: Call, target: Target) -> list[Map]:
    """The maps that are all a call does, if that is so. Empty ones are left out.

    Each has its output's base, so where there are several for one output, they must be chained.
    """
    maps = []
    for assignment in call.op.assignments(call.sources, call.dests) or ():
        if not assignment.size:
            continue
        if not (assignment.copied or fits_a_launch(assignment, target)):
            return []
        bases = {x: base for x, base in call.bases.items() if x is assignment.dest.buffer}
        maps.append(Map(call.names, assignment.in_order_of(assignment.dest.view), bases))
    return maps


def folded_leaf(target: Target, leaf: Leaf) -> Leaf:
    """The host's own values in place of a load of a small constant."""
    if not (isinstance(leaf, Load) and isinstance(leaf.buffer, Value)):
        return leaf
    contents, view = leaf.buffer.contents, leaf.view
    most_elements = target.tuning.fusion.most_folded_elements
    if contents is None or contents.size > most_elements or view.itemsize > PAIR.itemsize:
        return leaf
    data = contents.tobytes()
    if view.varying_axes:
        return Load(data, view)
    return Constant(view.dtype, int.from_bytes(data[view.offset :][: view.itemsize], "little"))
