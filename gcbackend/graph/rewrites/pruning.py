"""Drops the work whose results nobody sees."""

from gcbackend.graph.nodes import Graph


def without_dead_nodes(graph: Graph) -> Graph:
    live, kept = set(graph.wanted.values()), []
    for node in reversed(graph.nodes):
        if not live.isdisjoint(node.outputs):
            live.update(node.inputs, node.bases.values())
            kept.append(node)
    return graph.with_nodes(reversed(kept))
