"""Index tensors: how shaders read them, and the check that they are in range."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import ceil_div
from gcbackend.core.limits import Limits
from gcbackend.core.plan import Binding, Plan, Shader
from gcbackend.operators.builder import PlanBuilder
from gcbackend.operators.moves.boxes import Axis, Box, split_to_fit
from gcbackend.operators.operation import Array, Operation, cached

# A gather's box has a third side.
INDEX = 2

MODES = ("raise", "fill", "clip", "wrap")

# A gather that raises fills meanwhile: `check_indices` does the raising.
_MODE_NUMBERS = {"raise": 0, "fill": 0, "clip": 1, "wrap": 2}
_GROUP_SIZE = 128
_TURNS = 8


class Lookup(NamedTuple):
    """The indices of a gather. Each tuple of them selects along the source's `axes`."""

    operand: int
    dtype: np.dtype[Any]
    mode: str
    axes: tuple[Axis, ...]
    # A word of the stored value that stands for zero.
    fill: int = 0

    @property
    def reach(self) -> int:
        """The most that indices can add to a source offset."""
        return sum(max(axis.size - 1, 0) * axis.strides[0] for axis in self.axes)

    def table(self) -> list[int]:
        return [word for size, (stride,) in self.axes for word in (size, stride, 0, 0)]


def index_defines(dtype: np.dtype[Any], mode: str) -> dict[str, int]:
    return {
        "INDEX_BYTES": dtype.itemsize,
        "INDEX_SIGNED": dtype.kind == "i",
        "INDEX_MODE": _MODE_NUMBERS[mode],
    }


def positions_of(indices: Array, length: int, mode: str) -> tuple[Array, Array]:
    """In NumPy: the position that each index names, and whether it names one at all."""
    wide = indices.astype(np.uint64 if indices.dtype.kind == "u" else np.int64)
    found = (mode in ("clip", "wrap")) | ((wide >= -length) & (wide < length))
    positions = np.clip(wide, 0, length - 1) if mode == "clip" else wide % max(length, 1)
    return positions.astype(np.intp), found


def check_on_host(indices: Array, lengths: Sequence[int], first_axis: int) -> None:
    """Raise for an index out of range. With several lengths, the last axis holds the tuples."""
    for level, length in enumerate(lengths if indices.size else ()):
        column = indices[..., level] if len(lengths) > 1 else indices
        for index in int(column.max()), int(column.min()):
            if not -length <= index < length:
                raise IndexError(
                    f"index {index} is out of range for axis {first_axis + level} of length "
                    f"{length}; correct it, or choose mode='clip', 'wrap' or 'fill'"
                )


class _CheckIndices(Operation):
    """Sets a zeroed word if an index on the device is out of range."""

    name = "check_indices"
    outputs = (TensorInfo((), np.uint32),)
    partial = True

    def __init__(self, indices: TensorInfo, lengths: tuple[int, ...]) -> None:
        self.inputs = (indices,)
        self._lengths = lengths

    def plan(self, limits: Limits) -> Plan:
        (indices,), depth = self.inputs, len(self._lengths)
        shader = Shader.variant(
            "moves/check_indices.comp",
            GROUP_SIZE=_GROUP_SIZE,
            TURNS=_TURNS,
            DEPTH=depth,
            **index_defines(indices.dtype, "raise"),
        )
        builder = PlanBuilder(2, limits)
        tuple_bytes = depth * indices.dtype.itemsize
        tuples = Box((Axis(indices.size // depth, (tuple_bytes,)),), (0,), (tuple_bytes,))
        for part in split_to_fit(tuples, limits):
            binding, count = part.binding(0, 0, limits), part.size * depth
            builder.launch(
                shader,
                {"index_start": part.offsets[0] - binding.offset, "index_count": count},
                ceil_div(count, _GROUP_SIZE * _TURNS),
                (builder.table(self._lengths), binding, Binding(1, 0, 16)),
            )
        return builder.finish()

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        columns = inputs[0].reshape(-1, len(self._lengths)).T
        for column, length in zip(columns, self._lengths, strict=True):
            outputs[0][...] |= not positions_of(column, length, "raise")[1].all()


check_indices = cached(_CheckIndices)
