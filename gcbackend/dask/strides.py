"""Tells from a view's strides along which axes it takes its memory whole, and in order.

A view leaves no op in a trace. So a write and a later read are lined up by the axes of the memory
that both take whole.
"""

from collections.abc import Hashable
from typing import NamedTuple

from gcbackend.core.view import View


class MemoryAxis(NamedTuple):
    """The middle axis of memory that is seen as bytes of shape (-1, length, stride)."""

    length: int
    stride: int

    @property
    def period(self) -> int:
        return self.length * self.stride


def whole_axes(view: View, nbytes: int) -> dict[MemoryAxis, int]:
    """The axes of a memory along which an element's position is its index on one of the view's."""
    axes = {axis: MemoryAxis(view.shape[axis], view.strides[axis]) for axis in view.varying_axes}
    whole = {}
    for number, axis in axes.items():
        if axis.stride < 0 or nbytes % axis.period:
            continue
        # The other axes must step over it, or else stay within one of its positions.
        inner = [other for n, other in axes.items() if n != number and other.stride % axis.period]
        shape, strides = tuple(x.length for x in inner), tuple(x.stride for x in inner)
        start, stop = View(view.dtype, shape, strides, view.offset % axis.period).extent
        if start >= 0 and stop <= axis.stride:
            whole[axis] = number
    return whole


def selection(view: View, whole: dict[MemoryAxis, int]) -> Hashable:
    """What a view takes along its other axes, in a form that the whole ones' lengths do not change.

    That is its offset and strides in a memory where the whole axes have length 1.
    """

    def collapsed(place: int) -> int:
        size = abs(place)
        for axis in sorted(whole, key=lambda axis: -axis.stride):
            outer, inner = divmod(size, axis.period)
            size = outer * axis.stride + inner
        return size if place >= 0 else -size

    others = (axis for axis in view.varying_axes if axis not in whole.values())
    return collapsed(view.offset), *((view.shape[n], collapsed(view.strides[n])) for n in others)
