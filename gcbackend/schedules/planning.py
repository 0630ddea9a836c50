"""Plans any op on any operands. One that the op declines is staged: it gets a dense copy."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from gcbackend.core.errors import DeviceError
from gcbackend.core.plan import Plan
from gcbackend.core.target import Target
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import applied
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.map.planning import plan_map

if TYPE_CHECKING:
    from gcbackend.schedules.op import Op


class Planned(NamedTuple):
    plan: Plan
    # The places of the staged operands.
    staged: frozenset[int]


def plan_any(
    op: "Op",
    target: Target,
    operands: Sequence[Operand] | None = None,
    buffer_count: int = 0,
    staged: frozenset[int] = frozenset(),
) -> Planned:
    """Stage the given operands, and as few others as will do.

    The operands are the inputs' and then the outputs'. By default they are whole tensors.
    """
    infos = op.inputs + op.outputs
    if operands is None:
        operands, buffer_count = [Operand.whole(*each) for each in enumerate(infos)], len(infos)
    if plan := plan_exactly(op, target, operands, buffer_count, staged):
        return Planned(plan, staged)
    doubtful = [place for place, operand in enumerate(operands) if not operand.is_plain]
    needed = staged.union(doubtful)
    for place in doubtful if len(doubtful) > 1 else ():
        fewer = needed - {place} | staged
        if plan_exactly(op, target, operands, buffer_count, fewer):
            needed = fewer
    if plan := plan_exactly(op, target, operands, buffer_count, needed):
        return Planned(plan, needed)
    raise DeviceError(f"{op.name} needs more than this device's limits allow: {target.limits}")


def plan_exactly(
    op: "Op",
    target: Target,
    operands: Sequence[Operand],
    buffer_count: int,
    staged: frozenset[int],
) -> Plan | None:
    """With just these operands staged. None if the op declines another."""
    builder, count = PlanBuilder(buffer_count, target), len(op.inputs)
    infos, offered = op.inputs + op.outputs, list(operands)
    try:
        for place in sorted(staged):
            operand, info = operands[place], infos[place]
            offered[place] = Operand.whole(builder.temporary(info.nbytes), info)
            if place < count or op.partial:
                value = applied(operand.expr, operand.load)
                plan_map(builder, Assignment(offered[place].load, value))
        op.plan(builder, offered[:count], offered[count:])
        for place in sorted(staged):
            if place >= count:
                plan_map(builder, Assignment.to(operands[place], offered[place].load))
    except DeclinedError:
        return None
    return builder.finish()
