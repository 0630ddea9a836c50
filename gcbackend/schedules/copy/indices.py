"""Index tensors: how shaders read them, and what they mean on the host."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.bindings import bind
from gcbackend.core.box import SOURCE, Axis, Box
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import Array
from gcbackend.core.plan import VECTOR_BYTES, Binding, Parameter

# A gather's box has a third side.
INDEX = 2

MODES = ("raise", "fill", "clip", "wrap")
# The mode for indices that `check_on_host` has passed.
CHECKED = "checked"

# A gather that raises fills meanwhile: its alarm does the raising.
_MODE_NUMBERS = {"raise": 0, CHECKED: 0, "fill": 0, "clip": 1, "wrap": 2}


class Lookup(NamedTuple):
    """The indices of a gather, as lookup.glsl reads them. Each tuple selects along `axes`."""

    operand: int
    dtype: np.dtype[Any]
    mode: str
    axes: tuple[Axis, ...]
    # A word of the stored value that stands for zero.
    fill: int = 0
    # The operand whose word an index out of range sets.
    alarm: int | None = None

    @property
    def reach(self) -> int:
        """The most that indices can add to a source offset."""
        return sum(max(axis.size - 1, 0) * axis.strides[0] for axis in self.axes)

    def table(self) -> list[int]:
        return [word for size, (stride,) in self.axes for word in (size, stride, 0, 0)]

    def defines(self) -> dict[str, int]:
        own = index_defines(self.dtype, self.mode) if self.axes else {}
        return {"DEPTH": len(self.axes), "RAISES": self.alarm is not None, **own}

    def source_binding(self, box: Box, source: int, limits: Limits) -> Binding:
        """All of the source that a box can reach, which may be more than the device binds."""
        start, stop = box.extent(SOURCE)
        return bind(source, start, stop + self.reach, limits)

    def bindings(self, box: Box, limits: Limits) -> list[Binding]:
        indices = [box.binding(INDEX, self.operand, limits)] if self.axes else []
        return indices if self.alarm is None else [*indices, Binding(self.alarm, 0, VECTOR_BYTES)]

    def parameters(self, box: Box, limits: Limits) -> dict[str, Parameter]:
        start = box.offsets[INDEX] - self.bindings(box, limits)[0].offset if self.axes else 0
        return {"index_start": start, "fill": self.fill}


# What a plain move has.
NO_LOOKUP = Lookup(0, np.dtype(np.uint32), "fill", ())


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


def as_progression(indices: Array, length: int, mode: str) -> tuple[int, list[int]] | None:
    """The first position, and the step along each axis of the indices, if those give them all."""
    positions, found = map(np.asarray, positions_of(indices, length, mode))
    steps = [np.unique(np.diff(positions, axis=axis)) for axis in range(positions.ndim)]
    if not positions.size or not found.all() or any(len(step) > 1 for step in steps):
        return None
    return int(positions.flat[0]), [int(step.sum()) for step in steps]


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
