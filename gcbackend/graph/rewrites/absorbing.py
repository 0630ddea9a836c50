"""Does away with the memory between a map or a pad and its neighbours."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from gcbackend.core.box import Box
from gcbackend.core.target import Target
from gcbackend.core.view import View
from gcbackend.expr.terms import Load, cost_of
from gcbackend.graph.nodes import Call, Graph, Map, Node, Value
from gcbackend.graph.rewrites.indexing import inlined
from gcbackend.graph.rewrites.operands import with_load, with_margin, with_store
from gcbackend.schedules.map.planning import fits_a_launch


def with_maps_inlined(graph: Graph) -> Graph:
    """Maps join the maps that read them."""
    return _absorbed(graph, into_calls=False)


def with_loads(graph: Graph) -> Graph:
    """A map becomes the load of the calls that read it."""
    return _absorbed(graph, into_calls=True)


def with_calls_as_loads(graph: Graph) -> Graph:
    """A call that has `as_load` becomes the load of those that read it, with the maps between."""
    for node in graph.nodes:
        if isinstance(node, Call):
            graph = _as_loads(graph, node) or graph
    return graph


def with_stores(graph: Graph) -> Graph:
    """A map or a pad that alone reads an output of a call becomes its store."""
    nodes: list[Node | None] = list(graph.nodes)
    places = {value: place for place, node in enumerate(graph.nodes) for value in node.outputs}
    for place, node in enumerate(graph.nodes):
        for value in _passed_on(node):
            if not (isinstance(value, Value) and value in places) or value in graph.pinned:
                continue
            earlier = places[value]
            call = nodes[earlier]
            if not isinstance(call, Call) or len(graph.readers[value]) > 1:
                continue
            # The call must wait for the node's base and other inputs, if its readers can wait too.
            waits = bool(node.bases) or any(x in places for x in node.inputs if x is not value)
            if waits and (len(call.outputs) > 1 or place >= graph.deadline(call)):
                continue
            if isinstance(node, Map):
                fused = with_store(call, node, value, graph.target)
            else:
                fused = with_margin(call, node, value, graph.target)
            if fused:
                nodes[earlier] = nodes[place] = None
                places[node.outputs[0]] = place if waits else earlier
                nodes[places[node.outputs[0]]] = fused
                break
    return graph.with_nodes(filter(None, nodes))


def absorbing(reader: Node, producer: Map, target: Target) -> Node | None:
    """The reader, with no more need of the producer's result."""
    if isinstance(reader, Call):
        return with_load(reader, producer, target)
    assignment = inlined(producer.assignment, reader.assignment)
    if assignment is None or not (assignment.copied or fits_a_launch(assignment, target)):
        return None
    return replace(reader, names=producer.names + reader.names, assignment=assignment)


def has_long_runs(view: View, target: Target) -> bool:
    """Whether little of the memory that a view touches is wasted, or too little to matter."""
    (run,), tuning = Box.of(view).runs(0).items, target.tuning
    return run >= tuning.gpu.cache_line_bytes or view.nbytes < tuning.copy.smallest_tiled_bytes


def _passed_on(node: Node) -> Sequence[Hashable]:
    """The buffers whose elements a map or a pad may take one by one."""
    if isinstance(node, Call):
        return [node.sources[0].buffer] if node.op.margin_widths else []
    return node.inputs


def _as_loads(graph: Graph, call: Call) -> Graph | None:
    if not (assignment := call.op.as_load(call.sources, call.dests)):
        return None
    producer = Map(call.names, assignment.in_order_of(assignment.dest.view), call.bases)
    joined: dict[Node, Node | None] = {call: None}
    while producer.is_whole and producer.outputs[0] not in graph.pinned:
        readers = graph.readers[producer.outputs[0]]
        if len(readers) == 1 and isinstance(reader := readers[0], Map):
            if not (assignment := inlined(producer.assignment, reader.assignment)):
                return None
            producer = Map(producer.names + reader.names, assignment, reader.bases)
            joined[reader] = None
            continue
        for each in readers:
            is_open = isinstance(each, Call) and each.op.takes_any_loads
            in_time = graph.nodes.index(each) < graph.deadline(producer)
            joined[each] = absorbing(each, producer, graph.target) if is_open and in_time else None
            if not joined[each]:
                return None
        return graph.with_nodes(filter(None, (joined.get(node, node) for node in graph.nodes)))
    return None


def _absorbed(graph: Graph, into_calls: bool) -> Graph:
    """From the last node back, so that branches which meet again have become one reader."""
    nodes = dict(enumerate(graph.nodes))
    readers: dict[Value, set[int]] = defaultdict(set)
    for place, node in reversed(list(nodes.items())):
        places = {place}
        if isinstance(node, Map) and node.is_whole and node.outputs[0] not in graph.pinned:
            old = {each: nodes[each] for each in readers[node.outputs[0]]}
            is_open = into_calls or all(isinstance(reader, Map) for reader in old.values())
            in_time = max(old, default=0) < graph.deadline(node)
            if is_open and in_time and _is_worth_repeating(node, [*old.values()], graph.target):
                new = {each: absorbing(reader, node, graph.target) for each, reader in old.items()}
                if all(new.values()):
                    nodes |= {each: reader for each, reader in new.items() if reader}
                    places = set(new)
                    del nodes[place]
        for value in node.inputs:
            readers[value] |= places
    return graph.with_nodes(nodes.values())


def _is_worth_repeating(producer: Map, readers: list[Node], target: Target) -> bool:
    assignment, (value,) = producer.assignment, producer.outputs
    if len(readers) == 1 or not assignment.reads:
        return True
    loads = (leaf for leaf in assignment.reads if isinstance(leaf, Load))
    if not all(has_long_runs(load.view, target) for load in loads):
        return False
    # Readers that take a part each repeat nothing.
    repeats = sum(_elements_read(reader, value) for reader in readers) / assignment.size
    read = sum(leaf.view.itemsize for leaf in assignment.reads)
    stored = assignment.dest.view.itemsize
    saves_bytes = repeats * read <= read + stored + repeats * stored
    is_cheap = cost_of(assignment.expr) <= target.tuning.fusion.cheap_cost
    return repeats <= 1 or (saves_bytes and is_cheap)


def _elements_read(reader: Node, value: Value) -> int:
    if isinstance(reader, Map):
        return reader.assignment.size
    return sum(operand.view.size for operand in reader.sources if operand.buffer is value)
