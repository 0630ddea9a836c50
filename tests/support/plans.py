"""Plans written by hand, so that devices are tested apart from any operator."""

from functools import cache
from pathlib import Path

import gcbackend as gcb
from gcbackend.core.integers import ceil_div, round_up
from gcbackend.core.limits import MINIMUM
from gcbackend.core.plan import Binding, Launch, Variant
from gcbackend.core.target import Target
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.tensors.storage import view_of

SOURCE = str(Path(__file__).with_name("increment.comp"))


def increment(count, step=1, *, source=(0, 0), target=(1, 0), spins=0, **defines):
    """Adds `step` to `count` words. `source` and `target` are each a buffer and a byte offset."""
    parameters = {"first_group": 0, "count": count, "step": step, "spins": spins}
    bindings = tuple(Binding(*place, round_up(4 * count, 16)) for place in (source, target))
    return Launch(Variant.of(SOURCE, **defines), parameters, ceil_div(count, 64), bindings)


@cache
def whole_plan(count, step=1, spins=0):
    shader, parameters, groups, bindings, *_ = increment(count, step, spins=spins)
    del parameters["first_group"]
    builder = PlanBuilder(2, Target(MINIMUM))
    builder.launch(shader, parameters, groups, bindings)
    return builder.finish()


def run(plan, *tensors):
    """A view must be dense, and start at a multiple of the device's alignment."""
    starts = [view_of(tensor).offset for tensor in tensors]
    memories = [tensor._memory for tensor in tensors]
    tensors[0].device._backend.run(plan, memories, starts if any(starts) else ())


def incremented(tensor, step=1, spins=0):
    result = gcb.empty(tensor.shape, tensor.dtype, device=tensor.device)
    run(whole_plan(tensor.size, step, spins), tensor, result)
    return result
