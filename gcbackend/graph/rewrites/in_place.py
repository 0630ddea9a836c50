"""Turns a concat or a split into a map for each part, where neighbours will absorb those."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from gcbackend.core.target import Target
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.terms import Load
from gcbackend.graph.nodes import Call, Graph, Map, Node
from gcbackend.graph.rewrites.absorbing import absorbing, has_long_runs
from gcbackend.graph.rewrites.lifting import maps_of
from gcbackend.graph.rewrites.operands import with_store


def with_concats_in_place(graph: Graph) -> Graph:
    """Producers write straight into the whole."""
    target = graph.target

    def is_absorbed(part: Map) -> bool:
        (value,) = part.inputs
        producer = graph.producers.get(value)
        if producer is None or value in graph.pinned or len(graph.readers[value]) > 1:
            return False
        if isinstance(producer, Map):
            return producer.is_whole and bool(absorbing(part, producer, target))
        return len(producer.outputs) == 1 and bool(with_store(producer, part, value, target))

    def rewritten(call: Call) -> Sequence[Node]:
        is_distinct = len(call.inputs) == len(call.sources) > 1
        parts = list(_chained(maps_of(call, target))) if is_distinct else []
        if not all(has_long_runs(part.assignment.dest.view, target) for part in parts):
            return [call]
        return parts if len(parts) > 1 and _pays(parts, is_absorbed, target) else [call]

    return _rewritten(graph, rewritten)


def with_splits_in_place(graph: Graph) -> Graph:
    """Consumers read straight from the whole, and parts that nobody reads are not made."""
    target, few = graph.target, graph.target.tuning.fusion.few_parts

    def is_absorbed(part: Map) -> bool:
        (value,) = part.outputs
        readers = graph.readers[value]
        return value not in graph.pinned and all(takes(reader, part) for reader in readers)

    def takes(reader: Node, part: Map) -> bool:
        if isinstance(reader, Call) and len(reader.sources) > few:
            return part.outputs[0].nbytes >= target.tuning.gpu.launch_bytes
        return part.is_whole and bool(absorbing(reader, part, target))

    def rewritten(call: Call) -> Sequence[Node]:
        parts = maps_of(call, target) if len(call.outputs) == len(call.dests) > 1 else []
        live = [x for x in parts if graph.readers[x.outputs[0]] or x.outputs[0] in graph.pinned]
        loads = (load for part in live for load in part.assignment.loads)
        is_narrow = not all(has_long_runs(load.view, target) for load in loads)
        if not live or (is_narrow and len(live) > few):
            return [call]
        return live if len(live) == 1 or _pays(live, is_absorbed, target) else [call]

    return _rewritten(graph, rewritten)


def _rewritten(graph: Graph, rewrite: Callable[[Call], Sequence[Node]]) -> Graph:
    groups = (rewrite(node) if isinstance(node, Call) else [node] for node in graph.nodes)
    return graph.with_nodes(node for group in groups for node in group)


def _chained(parts: Sequence[Map]) -> Iterator[Map]:
    """Each part of a concat writes over the one before, and the last one's output is the whole."""
    before = next(iter(parts[0].bases.values()), None) if parts else None
    for part in parts:
        (whole,), (_, view) = part.outputs, part.assignment.dest
        after = whole if part is parts[-1] else replace(whole)
        assignment = Assignment(Load(after, view), part.assignment.expr)
        yield Map(part.names, assignment, {after: before} if before else {})
        before = after


def _pays(parts: Sequence[Map], is_absorbed: Callable[[Map], bool], target: Target) -> bool:
    """Each part that is left takes a launch, where the call took one for them all."""
    sizes = [part.assignment.dest.view.nbytes for part in parts if is_absorbed(part)]
    saved, left = sum(sizes), len(parts) - len(sizes)
    return saved > 0 and (left - 1) * target.tuning.gpu.launch_bytes <= saved
