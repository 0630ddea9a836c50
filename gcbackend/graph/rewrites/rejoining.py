"""Finds the concats that only put evenly spaced parts of one tensor back together."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from gcbackend.expr.assignment import Formula
from gcbackend.expr.terms import Stream
from gcbackend.graph.nodes import Call, Graph, Map, Node, Value
from gcbackend.graph.rewrites.indexing import inlined
from gcbackend.graph.rewrites.lifting import copies_as_maps


def with_parts_rejoined(graph: Graph) -> Graph:
    """Such a concat, as in a swap of channels by `split`, is one strided copy."""
    views: dict[Value, Map] = {}
    nodes: list[Node] = []
    for node in graph.nodes:
        if isinstance(node, Call) and len(node.inputs) > 1:
            node = _rejoined(node, views) or node
        for each in [node] if isinstance(node, Map) else copies_as_maps(node):
            if each.formula.copied and each.is_whole:
                views[each.outputs[0]] = each
        nodes.append(node)
    return graph.with_nodes(nodes)


def _rejoined(concat: Call, views: Mapping[Value, Map]) -> Map | None:
    parts, names = [], dict[str, None]()
    for part in copies_as_maps(concat):
        view = views.get(part.inputs[0])
        parts.append((view and inlined(view.formula, part.formula)) or part.formula)
        names |= dict.fromkeys(view.names if view else ())
    if len(parts) < 2 or len({part.shape for part in parts}) > 1:
        return None
    dest, source = (_stacked([part.streams[side] for part in parts]) for side in (0, 1))
    if dest is None or source is None:
        return None
    formula = Formula((len(parts), *parts[0].shape), source, dest).in_order_of(dest)
    return Map((*names, *concat.names), formula)


def _stacked(streams: Sequence[Stream]) -> Stream | None:
    """As one, along a new first axis."""
    first, steps = streams[0], {b.offset - a.offset for a, b in pairwise(streams)}
    if len(steps) > 1 or any(each._replace(offset=first.offset) != first for each in streams):
        return None
    return first._replace(strides=(*steps, *first.strides))
