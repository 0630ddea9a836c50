"""Pure functions from a graph to one that gives the same results with less work."""

from gcbackend.graph.nodes import Graph
from gcbackend.graph.rewrites.absorbing import (
    with_calls_as_loads,
    with_loads,
    with_maps_inlined,
    with_stores,
)
from gcbackend.graph.rewrites.in_place import with_concats_in_place, with_splits_in_place
from gcbackend.graph.rewrites.lifting import with_constants_folded, with_maps
from gcbackend.graph.rewrites.pruning import without_dead_nodes
from gcbackend.graph.rewrites.rejoining import with_parts_rejoined

# An operand takes only one expression, so maps grow as large as they can before any is offered.
REWRITES = (
    with_maps,
    with_parts_rejoined,
    without_dead_nodes,
    with_splits_in_place,
    with_concats_in_place,
    with_constants_folded,
    with_maps_inlined,
    with_calls_as_loads,
    with_stores,
    with_loads,
    without_dead_nodes,
)


def fused(graph: Graph) -> Graph:
    for rewrite in REWRITES:
        graph = rewrite(graph)
    return graph
