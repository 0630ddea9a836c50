"""The word that a gather sets for an index out of range: check_indices.comp."""

import numpy as np

from gcbackend.core.bindings import binding_capacity
from gcbackend.core.box import Axis, Box
from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import ceil_div
from gcbackend.core.plan import Variant
from gcbackend.core.view import View
from gcbackend.schedules.builder import DeclinedError, PlanBuilder, largest_group
from gcbackend.schedules.copy.indices import Indices

ERROR_FLAG = TensorInfo((), np.uint32)

# A table, the source, the destination, the indices and the error flag.
_BINDINGS_TO_RAISE = 5


def plan_error_flag(
    builder: PlanBuilder, indices: Indices, view: View, *, is_read: bool
) -> Indices:
    """Zero the flag for the indices in a view, and give them as the gather must then use them.

    One workgroup can zero the word and check a few tuples, so that the gather need not wait for it.
    More are checked by the gather as it reads them, if it does.
    """
    if not view.is_dense:
        raise DeclinedError
    limits, tuple_bytes = builder.limits, len(indices.axes) * view.itemsize
    count, few = view.nbytes // tuple_bytes, builder.tuning.copy.gather.checked_tuples
    tuples = Box((Axis(count, (0, 0, tuple_bytes)),), (0, 0, view.offset), (0, 0, tuple_bytes))
    if count <= min(few, binding_capacity(limits) // tuple_bytes):
        _launch(builder, tuples, indices, zeroes=True)
        return indices._replace(error_flag=None)
    _launch(builder, tuples.cut(0, 0, 1), indices, zeroes=True)
    if is_read and limits.max_bindings >= _BINDINGS_TO_RAISE:
        return indices
    for part in tuples.parts(limits):
        _launch(builder, part, indices, zeroes=False)
    return indices._replace(error_flag=None)


def _launch(builder: PlanBuilder, tuples: Box, indices: Indices, *, zeroes: bool) -> None:
    tuning = builder.tuning.copy
    shader = Variant.of(
        "copy/check_indices.comp",
        GROUP_SIZE=largest_group(tuning.group_size, builder.limits),
        TUPLES_PER_GROUP=tuning.gather.checked_tuples,
        ZEROES=zeroes,
        **indices.defines(),
    )
    builder.launch(
        shader,
        {"tuple_count": tuples.size, **indices.parameters(tuples, builder.limits)},
        max(1, ceil_div(tuples.size, tuning.gather.checked_tuples)),
        (builder.table(indices.table()), *indices.bindings(tuples, builder.limits)),
    )
