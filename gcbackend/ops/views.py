"""Functions that give another view of a tensor's elements."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from gcbackend.core.indexing import broadcast, broadcast_region
from gcbackend.tensors.calls import as_tensors
from gcbackend.tensors.storage import view_of
from gcbackend.tensors.tensor import Tensor


def broadcast_to(x: ArrayLike, shape: int | Sequence[int]) -> Tensor:
    """A read-only view in which x's axes of length 1, and new leading ones, repeat."""
    (x,) = as_tensors(x)
    info = broadcast(x.info, shape)
    view = x._seen_as(info, view_of(x).broadcast_to(info.shape))
    view._writeable = False
    view._region = x._region and broadcast_region(x._region, x.shape, info.shape)
    return view
