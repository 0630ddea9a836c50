"""Offers a map or a pad to a call, as part of one of its operands."""

from dataclasses import replace
from typing import cast

from gcbackend.core.target import Target
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Margin, Operand, Widths
from gcbackend.expr.terms import Expr, Load, branches_of, chained
from gcbackend.graph.nodes import Call, Map, Node, Value
from gcbackend.graph.rewrites.indexing import finely_seen_through, in_order_seen, seen_through
from gcbackend.graph.rewrites.lifting import folded_leaf
from gcbackend.schedules.op import Op
from gcbackend.schedules.planning import Planned, plan_exactly


def with_load(call: Call, producer: Map, target: Target) -> Call | None:
    """The call, reading what the producer reads."""
    # A load is repeated for each tap, and its branches with it. A reduction has no taps.
    most_branches = target.tuning.fusion.most_branches * call.op.takes_any_expr
    if branches_of(producer.assignment.expr) > most_branches:
        return None
    (value,), sources = producer.outputs, list(call.sources)
    for place, operand in enumerate(sources):
        if operand.buffer is value and operand.expr is None and operand.view.size:
            if not (source := _source_for(call.op, producer.assignment, operand.view)):
                return None
            sources[place] = source._replace(view=source.view.tidied())
    offered = replace(call, names=producer.names + call.names, sources=tuple(sources))
    return _if_accepted(call, offered, value, target)


def with_store(call: Call, consumer: Map, value: Value, target: Target) -> Call | None:
    """The call, writing what the consumer would make of each element of one of its outputs."""

    def source_of(assignment: Assignment) -> Operand | None:
        takes_any = call.op.takes_any_stores
        return assignment.as_source_in(value) if takes_any else assignment.as_source()

    dest, source = _dest_of(call, value), source_of(consumer.assignment)
    if not (dest and source and (dest.is_plain or dest.margin)):
        return None
    outer, ordered = dest.outer_view, consumer.assignment.in_order_of(source.view)
    alike = in_order_seen(ordered, outer) if ordered.size == outer.size else None
    source = source_of(alike) if alike else None
    if not (alike and source and source.buffer is value and _is_alike(source.view, outer)):
        return None
    expr, view, margin = chained(dest.expr, source.expr), alike.dest.view.tidied(), dest.margin
    if expr and branches_of(expr) > target.tuning.fusion.most_branches:
        return None
    if margin:
        view = _within(view, margin.widths)
        margin = Margin(margin.widths, cast(Expr, chained(margin.fill, source.expr)))
    return _with_dest(call, consumer, value, Operand(alike.dest.buffer, view, expr, margin), target)


def with_margin(call: Call, pad: Call, value: Value, target: Target) -> Call | None:
    """The call, writing one of its outputs into the middle of the pad's, and the rest as well."""
    dest, widths = _dest_of(call, value), pad.op.margin_widths
    if not (call.op.takes_margins and dest and not dest.margin and widths):
        return None
    (source, constant), (whole,) = pad.sources, pad.dests
    if source.view.size != dest.view.size or source.view.itemsize != dest.view.itemsize:
        return None
    # A view between the two may have turned or flipped the axes, or added some of length 1.
    theirs = {(source.view.shape[n], abs(source.view.strides[n])): n for n in _long_axes(source)}
    own = zip(dest.view.shape, dest.view.strides, strict=True)
    axes = [theirs.get((length, abs(stride))) for length, stride in own]
    padded = {axis for axis, pair in enumerate(widths) if any(pair)}
    if any(axes[n] is None for n in _long_axes(dest)) or not padded <= set(axes):
        return None
    signs = [
        -1 if axis is not None and source.view.strides[axis] != stride else 1
        for axis, stride in zip(axes, dest.view.strides, strict=True)
    ]

    def turned(view: View) -> View:
        shape = tuple(1 if axis is None else view.shape[axis] for axis in axes)
        strides = tuple(0 if axis is None else view.strides[axis] for axis in axes)
        key = (range(length)[::sign] for length, sign in zip(shape, signs, strict=True))
        return View(view.dtype, shape, strides, view.offset).at(key)

    pairs = ((0, 0) if axis is None else widths[axis] for axis in axes)
    widths = tuple(
        (a, b) if sign > 0 else (b, a) for (a, b), sign in zip(pairs, signs, strict=True)
    )
    fill = Load(constant.buffer, turned(constant.view.broadcast_to(whole.view.shape)))
    margin = Margin(widths, cast(Expr, folded_leaf(target, fill)))
    view = _within(turned(whole.view).tidied(), widths)
    return _with_dest(call, pad, value, Operand(whole.buffer, view, dest.expr, margin), target)


def _source_for(op: Op, producer: Assignment, view: View) -> Operand | None:
    seen, source = seen_through(producer, view), None
    if seen:
        source = seen.as_any_source() if op.takes_any_expr else seen.as_source()
    if source or not op.takes_any_loads:
        return source
    seen = seen or finely_seen_through(producer, view)
    return seen.as_source_of(view.shape) if seen else None


def _dest_of(call: Call, value: Value) -> Operand | None:
    """The one that writes all of a value."""
    whole = (x for x in call.dests if x.buffer is value and x.outer_view.nbytes == value.nbytes)
    return None if value in call.bases else next(whole, None)


def _long_axes(operand: Operand) -> list[int]:
    return [axis for axis, length in enumerate(operand.view.shape) if length > 1]


def _is_alike(view: View, other: View) -> bool:
    """Whether they have the same bytes at each index."""
    return view.itemsize == other.itemsize and view.tidied()[1:] == other.tidied()[1:]


def _within(outer: View, widths: Widths) -> View:
    axes = zip(outer.shape, widths, strict=True)
    return outer.at(range(before, length - after) for length, (before, after) in axes)


def _with_dest(
    call: Call, consumer: Node, saved: Value, dest: Operand, target: Target
) -> Call | None:
    dests = tuple(dest if each.buffer is saved else each for each in call.dests)
    names, bases = call.names + consumer.names, {**call.bases, **consumer.bases}
    return _if_accepted(call, replace(call, names=names, dests=dests, bases=bases), saved, target)


def _if_accepted(call: Call, offered: Call, saved: Value, target: Target) -> Call | None:
    """An operand that is staged anyway takes any map for nothing."""
    if saved in offered.inputs:
        return None
    staged, (operands, count) = call.planned(target).staged, offered.numbered
    if not all(_is_a_map(operands[place]) for place in staged):
        return None
    plan = plan_exactly(call.op, target, operands, count, staged)
    return replace(offered, fused=Planned(plan, staged)) if plan else None


def _is_a_map(operand: Operand) -> bool:
    shapes = {leaf.view.shape for leaf in operand.reads if isinstance(leaf, Load)}
    return not operand.margin and shapes <= {operand.view.shape}
