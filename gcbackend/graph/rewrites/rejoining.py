"""Finds the concats that only put evenly spaced parts of one tensor back together."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.terms import Load
from gcbackend.graph.nodes import Call, Graph, Map, Node, Value
from gcbackend.graph.rewrites.indexing import inlined
from gcbackend.graph.rewrites.lifting import maps_of


def with_parts_rejoined(graph: Graph) -> Graph:
    """Such a concat, as in a swap of channels by `split`, is one strided copy."""
    copies: dict[Value, Map] = {}
    nodes: list[Node] = []
    for place, node in enumerate(graph.nodes):
        maps = [node] if isinstance(node, Map) else maps_of(node, graph.target)
        if isinstance(node, Call) and len(node.sources) > 1:
            whole = _rejoined(node, maps, copies)
            if whole and place < graph.deadline(whole):
                node, maps = whole, [whole]
        copies |= {x.outputs[0]: x for x in maps if x.assignment.copied and x.is_whole}
        nodes.append(node)
    return graph.with_nodes(nodes)


def _rejoined(concat: Call, parts: Sequence[Map], copies: Mapping[Value, Map]) -> Map | None:
    sources, names = [], dict[str, None]()
    for part in parts:
        if not part.assignment.copied:
            return None
        copy = copies.get(part.inputs[0])
        sources.append((copy and inlined(copy.assignment, part.assignment)) or part.assignment)
        names |= dict.fromkeys(copy.names if copy else ())
    if len(parts) < 2:
        return None
    dest, source = _stacked([x.dest for x in sources]), _stacked([x.loads[0] for x in sources])
    if dest is None or source is None:
        return None
    assignment = Assignment(dest, source).in_order_of(dest.view)
    return Map((*names, *concat.names), assignment, concat.bases)


def _stacked(loads: Sequence[Load]) -> Load | None:
    """As one, along a new first axis."""
    (buffer, first), views = loads[0], [load.view.tidied() for load in loads]
    steps = {after.offset - before.offset for before, after in pairwise(views)}
    alike = len({view._replace(offset=0) for view in views}) == 1
    if len(steps) > 1 or not alike or any(load.buffer is not buffer for load in loads):
        return None
    shape, strides = (len(loads), *first.shape), (*steps, *first.strides)
    return Load(buffer, View(first.dtype, shape, strides, first.offset))
