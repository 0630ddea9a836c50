"""The axes of a result that two operands share."""

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import common_layout


def broadcast(x: TensorInfo, y: TensorInfo) -> tuple[tuple[int, ...], str | None]:
    """The result's shape and layout."""
    try:
        shape = np.broadcast_shapes(x.shape, y.shape)
    except ValueError:
        raise ValueError(
            f"x of shape {x.shape} and y of shape {y.shape} do not broadcast: "
            "counted from the last axis, lengths must be equal or 1"
        ) from None
    return shape, common_layout((x, y), len(shape))
