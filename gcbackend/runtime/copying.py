"""Copies an allocation with a shader, which is several times faster than a driver's own copy."""

from functools import lru_cache

from gcbackend.core.integers import ceil_div, round_down
from gcbackend.core.limits import MINIMUM, Limits
from gcbackend.core.plan import VECTOR_BYTES, Binding, Launch, Plan, Variant
from gcbackend.runtime.blocks import ALIGNMENT

COPY = Variant.of("runtime/copy.comp", INVOCATIONS=MINIMUM.max_invocations)
_GROUP_BYTES = MINIMUM.max_invocations * VECTOR_BYTES


@lru_cache(maxsize=64)
def copy_plan(nbytes: int, limits: Limits) -> Plan:
    """From buffer 0 to buffer 1. `nbytes` is a whole number of vectors."""
    most = min(limits.max_binding_bytes, limits.max_group_count * _GROUP_BYTES)
    step = round_down(min(most, limits.max_launch_work), ALIGNMENT) or ALIGNMENT
    launches = []
    for start in range(0, nbytes, step):
        size = min(step, nbytes - start)
        bindings = Binding(0, start, size), Binding(1, start, size)
        launches.append(Launch(COPY, {}, ceil_div(size, _GROUP_BYTES), bindings, _GROUP_BYTES))
    return Plan(tuple(launches))
