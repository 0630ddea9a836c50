"""SCAFFOLDING, to be deleted: what the families used before views and expressions."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from gcbackend.core.box import Axis, Box
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import followed
from gcbackend.core.plan import Snippet
from gcbackend.core.quantization import select_channels
from gcbackend.core.view import Key, dense_strides

SECTOR_BYTES = 32


def split_to_fit(box, limits):
    return box.parts(limits)


# With more, choosing among constants would cost more than the steps do.
MOST_CHANNELS = 4


class Copy(NamedTuple):
    """A box of whole elements that goes, bit for bit, from an input to an output."""

    input: int
    output: int
    box: Box


class Steps(NamedTuple):
    """Pointwise operations on one element, as GLSL that needs no binding and no parameter.

    Both dtypes have at most 32 bits. An element is its bits, as in dtypes.glsl.
    """

    source: np.dtype[Any]
    result: np.dtype[Any]
    # The inside of a function of `uint bits` and `uint channel`, and what must come before it.
    body: str
    preamble: str = ""
    # The axis, of the tensor that the operation sees, whose position is `channel`. With None, any
    # value will do. It has up to MOST_CHANNELS positions, and a constant one costs nothing.
    axis: int | None = None
    # Roughly the instructions for one element.
    cost: int = 1

    def snippet(self, name: str) -> Snippet:
        """What `#include "name"` needs in order to define `uint name(uint bits, uint channel)`."""
        function = f"uint {name}(uint bits, uint channel) {{\n{self.body}\n}}\n"
        return Snippet(name, f"{self.preamble}\n{function}")


class Port(NamedTuple):
    """Where the elements of an input or output really are, and what is done to them on the way.

    An element is at `offset + sum(index * strides)` in its operand, in bytes, and has `dtype`.
    Strides may be negative, and an input's may be zero. An input's steps lead from `dtype` to the
    dtype that the operation expects, and come before any border. An output's lead from the bits
    that it would have stored to `dtype`; the operand's other bytes must stay as they are.
    """

    dtype: np.dtype[Any]
    offset: int
    strides: tuple[int, ...]
    steps: Steps | None = None

    @classmethod
    def plain(cls, info: TensorInfo) -> Self:
        """A tensor in an operand of its own, as `plan` takes it."""
        return cls(info.dtype, 0, dense_strides(info.shape, info.dtype.itemsize))

    def is_dense(self, shape: tuple[int, ...]) -> bool:
        """Whether the elements follow one another, from `offset` on."""
        steps = zip(shape, self.strides, dense_strides(shape, self.dtype.itemsize), strict=True)
        return all(length == 1 or stride == dense for length, stride, dense in steps)


class View(NamedTuple):
    """Elements of a tensor, seen as the tensor that `info` describes. Offsets are in bytes."""

    info: TensorInfo
    offset: int
    strides: tuple[int, ...]

    @classmethod
    def whole(cls, info: TensorInfo) -> "View":
        return cls(info, 0, dense_strides(info.shape, info.dtype.itemsize))

    @classmethod
    def of(cls, info: TensorInfo, key: Key) -> "View":
        steps = iter(enumerate(dense_strides(info.shape, info.dtype.itemsize)))
        offset, quantization = 0, info.quantization
        shape: list[int] = []
        strides: list[int] = []
        origins: list[int | None] = []
        for item in key:
            axis, step = (-1, 0) if item is None else next(steps)
            if info.quantization and info.quantization.axis == axis and item is not None:
                quantization = select_channels(info.quantization, item, len(shape))
            if isinstance(item, int):
                offset += item * step
            else:
                positions = range(1) if item is None else item
                offset += positions.start * step
                shape.append(len(positions))
                strides.append(positions.step * step)
                origins.append(None if item is None else axis)
        layout = followed(info.layout, origins)
        return cls(TensorInfo(shape, info.dtype, quantization, layout), offset, tuple(strides))

    @classmethod
    def behind(cls, port: Port, positions: Iterable[range]) -> "View":
        """Some positions along each axis of the tensor behind a port."""
        axes = list(zip(positions, port.strides, strict=True))
        info = TensorInfo([len(taken) for taken, _ in axes], port.dtype)
        offset = port.offset + sum(taken.start * stride for taken, stride in axes)
        return cls(info, offset, tuple(taken.step * stride for taken, stride in axes))

    def copied_to(self, dest: "View") -> Box:
        """The copy of these elements to another view's, broadcast as in NumPy."""
        sizes = zip(self.info.shape, self.strides, strict=True)
        steps = [0] * dest.info.ndim + [step * (size != 1) for size, step in sizes]
        pairs = zip(steps[self.info.ndim :], dest.strides, strict=True)
        axes = tuple(map(Axis, dest.info.shape, pairs))
        items = self.info.dtype.itemsize, dest.info.dtype.itemsize
        return Box(axes, (self.offset, dest.offset), items)
