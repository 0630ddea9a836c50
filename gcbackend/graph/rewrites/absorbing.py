"""Does away with the memory between a map and its neighbours."""

from collections import defaultdict
from dataclasses import replace

from gcbackend.core.limits import Limits
from gcbackend.expr.terms import Stream
from gcbackend.graph.nodes import Call, Graph, Map, Node, Value
from gcbackend.graph.rewrites.indexing import inlined
from gcbackend.graph.rewrites.ports import with_load, with_store
from gcbackend.schedules.map.planning import fits_a_launch

# So many instructions for each element hide behind its loads.
_CHEAP = 12


def with_maps_inlined(graph: Graph) -> Graph:
    """Pointwise operations, permutes and slices join the maps that read them."""
    return _absorbed(graph, into_calls=False)


def with_loads(graph: Graph) -> Graph:
    """A map becomes the load of the calls that read it."""
    return _absorbed(graph, into_calls=True)


def with_stores(graph: Graph) -> Graph:
    """A map that alone reads an output of a call becomes its store."""
    nodes: list[Node | None] = list(graph.nodes)
    places = {value: place for place, node in enumerate(graph.nodes) for value in node.outputs}
    for place, node in enumerate(graph.nodes):
        if not isinstance(node, Map) or len(node.inputs) != 1 or node.inputs[0] not in places:
            continue
        (value,), earlier = node.inputs, places[node.inputs[0]]
        call = nodes[earlier]
        if not isinstance(call, Call) or value in graph.pinned or len(graph.readers[value]) > 1:
            continue
        # To write over a base, the call must wait for it, which its other outputs' readers cannot.
        if node.bases and len(call.outputs) > 1:
            continue
        if fused := with_store(call, node, graph.limits):
            nodes[earlier] = nodes[place] = None
            nodes[place if node.bases else earlier] = fused
    return graph.with_nodes(filter(None, nodes))


def absorbing(reader: Node, producer: Map, limits: Limits) -> Node | None:
    """The reader, with no more need of the producer's result."""
    if isinstance(reader, Call):
        return with_load(reader, producer, limits)
    formula = inlined(producer.formula, reader.formula)
    if formula is None or not (formula.copied or fits_a_launch(formula, limits)):
        return None
    return replace(reader, names=producer.names + reader.names, formula=formula)


def _absorbed(graph: Graph, into_calls: bool) -> Graph:
    """From the last node back, so that branches which meet again have become one reader."""
    nodes = dict(enumerate(graph.nodes))
    readers: dict[Value, set[int]] = defaultdict(set)
    for place, node in reversed(list(nodes.items())):
        places = {place}
        if isinstance(node, Map) and node.is_whole and node.outputs[0] not in graph.pinned:
            old = {each: nodes[each] for each in readers[node.outputs[0]]}
            is_open = into_calls or all(isinstance(reader, Map) for reader in old.values())
            if is_open and _is_worth_repeating(node, list(old.values())):
                new = {each: absorbing(reader, node, graph.limits) for each, reader in old.items()}
                if all(new.values()):
                    nodes |= {each: reader for each, reader in new.items() if reader}
                    places = set(new)
                    del nodes[place]
        for value in node.inputs:
            readers[value] |= places
    return graph.with_nodes(nodes.values())


def _is_worth_repeating(producer: Map, readers: list[Node]) -> bool:
    formula = producer.formula
    if len(readers) == 1 or not formula.reads:
        return True
    if not all(map(formula.has_long_runs, (x for x in formula.reads if isinstance(x, Stream)))):
        return False
    # Readers that take a part each repeat nothing.
    sizes = (each.formula.size if isinstance(each, Map) else formula.size for each in readers)
    repeats = sum(sizes) / formula.size
    read, stored = sum(leaf.dtype.itemsize for leaf in formula.reads), formula.dest.item
    saves_bytes = repeats * read <= read + stored + repeats * stored
    return repeats <= 1 or (saves_bytes and formula.cost <= _CHEAP)
