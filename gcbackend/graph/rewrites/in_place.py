"""Turns a concat or a split into a map for each part, where neighbours will absorb those."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from gcbackend.graph.nodes import Call, Graph, Map, Node, Value
from gcbackend.graph.rewrites.absorbing import absorbing
from gcbackend.graph.rewrites.lifting import copies_as_maps
from gcbackend.graph.rewrites.ports import with_store

# A part of this size takes longer to copy than a launch takes to start.
_LARGE_BYTES = 4 << 20
# So few parts, however narrow, share their cache lines well enough.
_FEW_PARTS = 4


def with_concats_in_place(graph: Graph) -> Graph:
    """Producers write straight into the whole."""

    def is_absorbed(part: Map) -> bool:
        (value,) = part.inputs
        producer = graph.producers.get(value)
        if producer is None or value in graph.pinned or len(graph.readers[value]) > 1:
            return False
        if isinstance(producer, Map):
            return producer.is_whole and bool(absorbing(part, producer, graph.limits))
        return len(producer.outputs) == 1 and bool(with_store(producer, part, graph.limits))

    def rewritten(call: Call) -> Sequence[Node]:
        parts = list(_parts_of_concat(call)) if len(call.inputs) > 1 else []
        if not all(part.formula.has_long_runs(part.formula.dest) for part in parts):
            return [call]
        is_distinct = len(set(call.inputs)) == len(call.inputs)
        return parts if is_distinct and _pays(parts, is_absorbed) else [call]

    return _rewritten(graph, rewritten)


def with_splits_in_place(graph: Graph) -> Graph:
    """Consumers read straight from the whole, and parts that nobody reads are not made."""

    def is_absorbed(part: Map) -> bool:
        (value,) = part.outputs
        readers = graph.readers[value]
        return value not in graph.pinned and all(takes(reader, part) for reader in readers)

    def takes(reader: Node, part: Map) -> bool:
        if isinstance(reader, Call) and len(reader.inputs) > _FEW_PARTS:
            return part.outputs[0].nbytes >= _LARGE_BYTES
        return bool(absorbing(reader, part, graph.limits))

    def rewritten(call: Call) -> Sequence[Node]:
        parts = copies_as_maps(call) if len(call.outputs) > 1 else []
        live = [x for x in parts if graph.readers[x.outputs[0]] or x.outputs[0] in graph.pinned]
        is_narrow = not all(x.formula.has_long_runs(x.formula.streams[1]) for x in live)
        if not live or (is_narrow and len(live) > _FEW_PARTS):
            return [call]
        return live if len(live) == 1 or _pays(live, is_absorbed) else [call]

    return _rewritten(graph, rewritten)


def _rewritten(graph: Graph, rewrite: Callable[[Call], Sequence[Node]]) -> Graph:
    groups = (rewrite(node) if isinstance(node, Call) else [node] for node in graph.nodes)
    return graph.with_nodes(node for group in groups for node in group)


def _parts_of_concat(call: Call) -> Iterator[Map]:
    """Each writes over the one before, and the last one's output is the concat's."""
    parts, before = copies_as_maps(call), None
    for part in parts:
        after = call.outputs[0] if part is parts[-1] else Value(call.outputs[0].nbytes)
        formula = replace(part.formula, dest=part.formula.dest._replace(operand=after))
        yield Map(part.names, formula, {after: before} if before else {})
        before = after


def _pays(parts: Sequence[Map], is_absorbed: Callable[[Map], bool]) -> bool:
    """Each part that is left takes a launch, where the call took one for them all."""
    sizes = [part.formula.size * part.formula.dest.item for part in parts if is_absorbed(part)]
    saved, left = sum(sizes), len(parts) - len(sizes)
    return saved > 0 and (left - 1) * _LARGE_BYTES <= saved
