"""Offers a map to a call, as part of one of its operands."""

from dataclasses import replace

from gcbackend.core.target import Target
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import branches_of
from gcbackend.graph.nodes import Call, Map, Value, is_all_of
from gcbackend.graph.rewrites.indexing import reshaped, seen_through
from gcbackend.schedules.planning import Planned, plan_exactly


def with_load(call: Call, producer: Map, target: Target) -> Call | None:
    """The call, reading what the producer reads."""
    # A load is repeated for each tap, and its branches with it. A reduction has no taps.
    takes_any = call.op.takes_any_expr
    if branches_of(producer.assignment.expr) > target.tuning.fusion.most_branches * takes_any:
        return None
    (value,), sources = producer.outputs, list(call.sources)
    for place, operand in enumerate(sources):
        if operand.buffer is value and operand.expr is None and operand.view.size:
            seen = seen_through(producer.assignment, operand.view)
            if not (source := seen and (seen.as_any_source() if takes_any else seen.as_source())):
                return None
            sources[place] = source._replace(view=source.view.tidied())
    offered = replace(call, names=producer.names + call.names, sources=tuple(sources))
    return _if_accepted(call, offered, value, target)


def with_store(call: Call, consumer: Map, value: Value, target: Target) -> Call | None:
    """The call, writing what the consumer would make of each element of one of its outputs."""
    assignment, dests = consumer.assignment, list(call.dests)
    place = next((n for n, dest in enumerate(dests) if is_all_of(value, dest)), None)
    source = assignment.as_source()
    if place is None or source is None or value in call.bases:
        return None
    if branches_of(assignment.expr) > target.tuning.fusion.most_branches:
        return None
    shape, ordered = dests[place].view.shape, assignment.in_order_of(source.view)
    alike = reshaped(ordered, shape) if ordered.size == dests[place].view.size else None
    source = alike.as_source() if alike else None
    if not (alike and source and is_all_of(value, source._replace(expr=None))):
        return None
    dests[place] = Operand(alike.dest.buffer, alike.dest.view.tidied(), source.expr)
    names, bases = call.names + consumer.names, {**call.bases, **consumer.bases}
    offered = replace(call, names=names, dests=tuple(dests), bases=bases)
    return _if_accepted(call, offered, value, target)


def _if_accepted(call: Call, offered: Call, saved: Value, target: Target) -> Call | None:
    """An operand that is staged anyway takes any map for nothing."""
    if saved in offered.inputs:
        return None
    staged = call.planned(target).staged
    plan = plan_exactly(call.op, target, *offered.numbered, staged)
    return replace(offered, fused=Planned(plan, staged)) if plan else None
