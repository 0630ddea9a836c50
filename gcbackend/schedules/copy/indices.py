"""The indices of a gather, as selection.glsl reads them."""

from typing import NamedTuple

import numpy as np

from gcbackend.core.bindings import bind
from gcbackend.core.box import SOURCE, Axis, Box
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import DType
from gcbackend.core.plan import VECTOR_BYTES, Binding, Parameter

# The third view of a gather's box.
INDEX = 2

# As in indices.glsl. Any other mode fills, and leaves raising to the error flag.
_MODE_NUMBERS = {"clip": 1, "wrap": 2}


class Indices(NamedTuple):
    """Each is a contiguous tuple, which selects along these `axes` of the source."""

    buffer: int
    dtype: DType
    mode: str
    axes: tuple[Axis, ...]
    # A word of the stored value that stands for zero.
    fill: int = 0
    # The buffer whose word an index out of range sets.
    error_flag: int | None = None
    # The one of the axes that has a scale for each position.
    quantized_axis: int | None = None

    @property
    def reach(self) -> int:
        """The distance between the lowest and the highest offset that they can select."""
        return sum(map(abs, self._reaches()))

    def source_extent(self, box: Box) -> tuple[int, int]:
        """All of the source that a box can read, which may be more than the device binds."""
        start, stop = box.extent(SOURCE)
        lowest = sum(reach for reach in self._reaches() if reach < 0)
        return start + lowest, stop + lowest + self.reach

    def source_binding(self, box: Box, source: int, limits: Limits) -> Binding:
        return bind(source, *self.source_extent(box), limits)

    def table(self) -> list[int]:
        words: list[int] = []
        for level, (size, (stride,)) in enumerate(self.axes):
            words += size, stride, level == self.quantized_axis, 0
        return words

    def defines(self) -> dict[str, int]:
        defines = {"DEPTH": len(self.axes), "RAISES": self.error_flag is not None}
        if self.axes:
            defines["INDEX_BYTES"] = self.dtype.itemsize
            defines["INDEX_SIGNED"] = self.dtype.kind == "i"
            defines["INDEX_MODE"] = _MODE_NUMBERS.get(self.mode, 0)
        return defines

    def bindings(self, box: Box, limits: Limits) -> list[Binding]:
        indices = [box.binding(INDEX, self.buffer, limits)] if self.axes else []
        return (
            indices
            if self.error_flag is None
            else [*indices, Binding(self.error_flag, 0, VECTOR_BYTES)]
        )

    def parameters(self, box: Box, limits: Limits) -> dict[str, Parameter]:
        start = box.offsets[INDEX] - self.bindings(box, limits)[0].offset if self.axes else 0
        return {"index_start": start, "fill": self.fill}

    def _reaches(self) -> list[int]:
        return [max(size - 1, 0) * stride for size, (stride,) in self.axes]


# What any other move has.
NO_INDICES = Indices(0, np.dtype(np.uint32), "fill", ())
