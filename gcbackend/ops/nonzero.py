"""Where the elements that are not zero lie."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, is_castable
from gcbackend.expr.operand import Operand
from gcbackend.ops.cast import cast
from gcbackend.ops.examples import GREY, Example
from gcbackend.ops.quantize import dequantize
from gcbackend.ops.reductions import count_nonzero
from gcbackend.runtime.profiling import one_event
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.count.nonzero import plan_nonzero
from gcbackend.schedules.op import Op, cached
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.storage import TRACER
from gcbackend.tensors.tensor import Tensor

# So many positions fit an int32.
_MOST_SIGNED = 2**31


@partial(one_event, name_of=lambda _: "nonzero")
def nonzero(x: ArrayLike, /) -> tuple[Tensor, ...]:
    """For each axis, the int32 indices of the elements that are not zero, in row-major order.

    It waits for their count, and so raises `TypeError` under `jit`.
    """
    (x,) = as_tensors(x)
    if not is_castable(x.dtype):
        raise TypeError(f"x has dtype {x.dtype}, but nonzero takes bool, integers and floats")
    if not x.ndim:
        raise ValueError("nonzero needs a tensor with an axis, but x is 0-d: use x[None]")
    if max(x.shape) > _MOST_SIGNED:
        raise ValueError(
            f"x has shape {x.shape}, but int32 indexes at most {_MOST_SIGNED:,} places"
        )
    x = dequantize(x) if x.quantization else x
    positions = true_positions(x if x.dtype == bool else cast(x, bool), "nonzero")
    indices = []
    for axis, length in enumerate(x.shape):
        inner = math.prod(x.shape[axis + 1 :])
        along = positions // inner if inner > 1 else positions
        along = along % length if axis else along
        indices.append(along.astype(np.int32, copy=False))
    return tuple(indices)


def true_positions(mask: Tensor, name: str) -> Tensor:
    """Those of a mask's true elements, counted through all its axes. `name` is the user's call."""
    if TRACER.get():
        raise TypeError(
            f"{name} gives a shape that depends on values, which jit cannot trace: "
            "use where, or do this outside the function"
        )
    if mask.size >= 2 * _MOST_SIGNED:
        raise ValueError(
            f"{name} takes fewer than {2 * _MOST_SIGNED:,} elements, got {mask.size:,}"
        )
    return apply(_TruePositions(mask.info, int(count_nonzero(mask))), mask)


@cached
class _TruePositions(Op):
    name = "nonzero"

    def __init__(self, mask: TensorInfo, count: int) -> None:
        dtype = np.int32 if mask.size < _MOST_SIGNED else np.uint32
        self.inputs, self.outputs = (mask,), (TensorInfo(count, dtype),)

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        plan_nonzero(builder, sources[0], dests[0])

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        found = np.flatnonzero(inputs[0])
        outputs[0][: found.size] = found


def _first_hundred(mask: ArrayLike) -> Tensor:
    """An example cannot wait for a count, so it has a fixed one."""
    (mask,) = as_tensors(mask)
    return apply(_TruePositions(mask.info, 100), mask)


EXAMPLES = [Example("nonzero", _first_hundred, "bool", (GREY,))]
