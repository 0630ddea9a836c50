"""SCAFFOLDING, to be deleted: runs an old-style plan, on plain operands only."""

from gcbackend.schedules.builder import DeclinedError
from gcbackend.schedules.op import Op


class LegacyOp(Op):
    def plan(self, builder, sources, dests):
        operands = (*sources, *dests)
        if not all(operand.is_plain for operand in operands):
            raise DeclinedError
        plan = self.legacy_plan(builder.limits)
        numbers = [operand.number for operand in operands]
        numbers += [builder.table(table).buffer for table in plan.tables]
        numbers += map(builder.temporary, plan.temporaries)
        builder.launches += [launch.renumbered(numbers) for launch in plan.launches]
