"""Running a gather: its indices, and the error that one out of range leads to."""

import numpy as np

from gcbackend.operators.execute import common_device, execute
from gcbackend.operators.moves.gathering import Gather
from gcbackend.operators.moves.indices import check_indices
from gcbackend.storage import add_alarm
from gcbackend.tensors.calls import apply
from gcbackend.tensors.creation import zeros
from gcbackend.tensors.tensor import Tensor


def apply_checked(gather: Gather, x: Tensor, indices: Tensor, out: Tensor | None) -> Tensor:
    """Run a gather in mode "raise" without waiting: a bad index makes reading the result raise."""
    device = common_device([x, indices])
    if not indices.size:
        return apply(gather, x, indices, out=out)
    alarm = zeros((), np.uint32, device=device)
    # The check comes first, since `out` may overwrite the indices.
    execute(check_indices(indices.info, gather.lengths), [indices], [alarm])
    result = apply(gather, x, indices, out=out)
    add_alarm(result, alarm)
    return result
