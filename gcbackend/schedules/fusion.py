"""The terms in which `jit` offers an operation its neighbours' work."""

from typing import Any, NamedTuple, Self

import numpy as np

from gcbackend.core.box import Box, dense_strides
from gcbackend.core.info import TensorInfo
from gcbackend.core.plan import Snippet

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
