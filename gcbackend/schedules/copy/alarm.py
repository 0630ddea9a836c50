"""The word that a gather sets for an index out of range: check_indices.comp."""

import numpy as np

from gcbackend.core.bindings import binding_capacity
from gcbackend.core.box import Axis, Box
from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import ceil_div
from gcbackend.core.plan import Shader
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.indices import Lookup
from gcbackend.schedules.legacy import split_to_fit

ALARM = TensorInfo((), np.uint32)

_GROUP_SIZE = 128
_TUPLES_PER_GROUP = 8192
# A table, the source, the destination, the indices and the alarm.
_BINDINGS_TO_RAISE = 5


def plan_alarm(builder: PlanBuilder, lookup: Lookup, count: int, *, is_read: bool) -> Lookup:
    """Zero the alarm for `count` tuples, and give the lookup that the gather must then use.

    One workgroup can zero the word and check a few tuples, so that the gather need not wait for it.
    More are checked by the gather as it reads them, if it does.
    """
    limits, tuple_bytes = builder.limits, len(lookup.axes) * lookup.dtype.itemsize
    tuples = Box((Axis(count, (0, 0, tuple_bytes)),), (0, 0, 0), (0, 0, tuple_bytes))
    if count <= min(_TUPLES_PER_GROUP, binding_capacity(limits) // tuple_bytes):
        _launch(builder, tuples, lookup, zeroes=True)
        return lookup._replace(alarm=None)
    _launch(builder, tuples.cut(0, 0, 1), lookup, zeroes=True)
    if is_read and limits.max_bindings >= _BINDINGS_TO_RAISE:
        return lookup
    for part in split_to_fit(tuples, limits):
        _launch(builder, part, lookup, zeroes=False)
    return lookup._replace(alarm=None)


def _launch(builder: PlanBuilder, tuples: Box, lookup: Lookup, *, zeroes: bool) -> None:
    shader = Shader.variant(
        "copy/check_indices.comp",
        GROUP_SIZE=_GROUP_SIZE,
        TUPLES_PER_GROUP=_TUPLES_PER_GROUP,
        ZEROES=zeroes,
        **lookup.defines(),
    )
    builder.launch(
        shader,
        {"tuple_count": tuples.size, **lookup.parameters(tuples, builder.limits)},
        max(1, ceil_div(tuples.size, _TUPLES_PER_GROUP)),
        (builder.table(lookup.table()), *lookup.bindings(tuples, builder.limits)),
    )
