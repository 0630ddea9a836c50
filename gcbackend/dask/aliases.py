"""A tensor pickles by value. In a function's copy, views of one memory must still share it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.regions import ValidRegion
from gcbackend.core.view import View
from gcbackend.runtime.backend import Memory
from gcbackend.tensors.storage import view_of
from gcbackend.tensors.tensor import Tensor


def shared_memories(tensors: Iterable[Tensor]) -> dict[Memory, Tensor]:
    """For each memory that several tensors see, or that one repeats, the bytes that they span."""
    groups: dict[Memory, list[Tensor]] = {}
    for tensor in tensors:
        if tensor.size:
            groups.setdefault(tensor._memory, []).append(tensor)
    shared = {}
    for memory, (first, *others) in groups.items():
        if others or not first._writeable:
            starts, stops = zip(*(view_of(x).extent for x in (first, *others)), strict=True)
            info = TensorInfo((max(stops) - min(starts),), np.uint8)
            shared[memory] = first._seen_as(info, View.dense(info.dtype, info.shape, min(starts)))
    return shared


def reduced_to_view(tensor: Tensor, span: Tensor) -> tuple[Any, ...]:
    """What pickles a tensor as a view of the bytes that it shares."""
    view = view_of(tensor).shifted(-view_of(span).offset)
    return _rebuilt, (span, tensor._info, view, tensor._region, tensor._writeable)


def _rebuilt(
    span: Tensor, info: TensorInfo, view: View, region: ValidRegion | None, writeable: bool
) -> Tensor:
    tensor = span._seen_as(info, view)
    tensor._region, tensor._writeable = region, writeable
    return tensor
