"""The transposed convolution."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from gcbackend.core.arguments import as_integer
from gcbackend.core.info import TensorInfo
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Load
from gcbackend.ops.convolution import Convolution, NumberOrPair, Windows, as_operands
from gcbackend.ops.examples import example
from gcbackend.ops.sampling import as_pair
from gcbackend.schedules.matmul.product import Pair, Product
from gcbackend.schedules.op import cached
from gcbackend.tensors.calls import apply
from gcbackend.tensors.tensor import Tensor


def conv_transpose2d(
    x: Any,
    weights: Any,
    bias: Any = None,
    *,
    stride: NumberOrPair = 1,
    padding: NumberOrPair | Sequence[NumberOrPair] = 0,
    output_padding: NumberOrPair = 0,
    dilation: NumberOrPair = 1,
    groups: int = 1,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """PyTorch's `conv_transpose2d`: each pixel adds a window to the result. See `conv2d`.

    `weights` has shape (in channels, out channels / groups, height, width). `padding` is cut from
    the result's sides, and `output_padding` lengthens its bottom and right.
    """
    tensors = as_operands("conv_transpose2d", x, weights, bias, out)
    windows = Windows.of(stride, padding, dilation)
    extra = as_pair(output_padding, "output_padding", lowest=0, or_number=True)
    infos = tuple(each.info for each in tensors)
    op = transposed_op(infos, windows, as_integer(groups, "groups"), layout, extra)
    return apply(op, *tensors, out=out)


class _Phase(NamedTuple):
    """Along one axis: pixels of a transposed convolution, and the taps that reach them."""

    pixels: range
    taps: range
    # Those of the plain convolution that gives these pixels.
    origin: int
    dilation: int


class _Transposed(Convolution):
    """Pixels of the result that lie a stride apart are a convolution with some of the taps."""

    name = "conv_transpose2d"

    def __init__(
        self,
        inputs: tuple[TensorInfo, ...],
        windows: Windows,
        groups: int,
        layout: str | None,
        output_padding: Pair,
    ) -> None:
        self._output_padding = output_padding
        steps = zip(output_padding, windows.stride, windows.dilation, strict=True)
        if any(extra >= max(stride, dilation) for extra, stride, dilation in steps):
            raise ValueError(
                f"output_padding must be less than the stride {windows.stride} or the dilation "
                f"{windows.dilation}, got {output_padding}"
            )
        super().__init__(inputs, windows, groups, layout)

    def _channels(self, first: int, second: int) -> Pair:
        return first, second * self.groups

    def _length(self, axis: int, length: int) -> int:
        covered = (length - 1) * self.windows.stride[axis] + self._span(axis)
        kept = covered + self._output_padding[axis] - sum(self.windows.padding[axis])
        if kept < 1:
            raise ValueError(
                f"padding {self.windows.padding} leaves the result a "
                f"{('height', 'width')[axis]} of {kept}"
            )
        return kept

    def _products(self, sources: Sequence[Operand], dest: Operand) -> Iterator[Product]:
        (forward,) = super()._products(sources, dest)
        buffer, weights = forward.weights.buffer, forward.weights.view.permuted((0, 4, 2, 3, 1))
        groups, images, height, width, columns = map(range, forward.result.shape)
        channels = range(weights.shape[-1])
        phases = [*itertools.product(self._phases(0, height), self._phases(1, width))]
        if len(phases) < min(len(height), forward.stride[0]) * min(len(width), forward.stride[1]):
            # No tap reaches some pixels, so all are first given a sum of nothing.
            none = weights.at((groups, columns, range(0), range(0), channels))
            yield forward._replace(weights=Load(buffer, none))
        for down, across in phases:
            pixels = groups, images, down.pixels, across.pixels, columns
            yield Product(
                forward.source,
                Load(buffer, weights.at((groups, columns, down.taps, across.taps, channels))),
                forward.result.with_views(partial(View.at, key=pixels)),
                dilation=(down.dilation, across.dilation),
                origin=(down.origin, across.origin),
            )

    def _phases(self, axis: int, pixels: range) -> Iterator[_Phase]:
        stride, dilation = self.windows.stride[axis], self.windows.dilation[axis]
        common = math.gcd(stride, dilation)
        for last in range(self.inputs[1].shape[2 + axis])[-stride // common :]:
            steps, first = divmod(last * dilation - self.windows.padding[axis][0], stride)
            if first in pixels:
                taps = range(last, -1, -stride // common)
                yield _Phase(pixels[first::stride], taps, -steps, dilation // common)


transposed_op = cached(_Transposed)

EXAMPLES = [
    example(conv_transpose2d, "", "float32", (1, 28, 28, 64), (64, 32, 2, 2), stride=2),
]
