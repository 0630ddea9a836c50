"""A network's convolution. It correlates, as PyTorch's does."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.arguments import as_integer
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import FLOAT32, Array
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Load
from gcbackend.ops.examples import example
from gcbackend.ops.matmul import as_factors
from gcbackend.ops.pool import Padding, as_padding
from gcbackend.ops.sampling import as_pair
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.images import PIXELS, Image, as_pixels, result_layout
from gcbackend.schedules.matmul.planning import plan_product
from gcbackend.schedules.matmul.product import Pair, Product, stored_sums
from gcbackend.schedules.op import Op, cached
from gcbackend.tensors.calls import apply
from gcbackend.tensors.tensor import Tensor

NumberOrPair = int | Sequence[int]


def conv2d(
    x: Any,
    weights: Any,
    bias: Any = None,
    *,
    stride: NumberOrPair = 1,
    padding: NumberOrPair | Sequence[NumberOrPair] = 0,
    dilation: NumberOrPair = 1,
    groups: int = 1,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """PyTorch's `conv2d`, in float32 or float16. It sums in float32.

    `weights` has shape (out channels, in channels / groups, height, width) in any `layout`, and
    `bias` has a value for each output channel. `stride`, `padding` and `dilation` are each a number
    or a (height, width) pair, and `padding` may be ((top, bottom), (left, right)).
    """
    tensors = as_operands("conv2d", x, weights, bias, out)
    windows = Windows.of(stride, padding, dilation)
    infos = tuple(each.info for each in tensors)
    op = convolution_op(infos, windows, as_integer(groups, "groups"), layout)
    return apply(op, *tensors, out=out)


def as_operands(name: str, x: Any, weights: Any, bias: Any, out: Tensor | None) -> list[Tensor]:
    return as_factors(name, out, x=x, weights=weights, **({} if bias is None else {"bias": bias}))


class Windows(NamedTuple):
    stride: Pair
    padding: Padding
    dilation: Pair

    @staticmethod
    def of(stride: Any, padding: Any, dilation: Any) -> "Windows":
        return Windows(
            as_pair(stride, "stride", or_number=True),
            as_padding(padding),
            as_pair(dilation, "dilation", or_number=True),
        )


class Convolution(Op):
    """Its inputs are the images, the weights and perhaps a bias."""

    name = "conv2d"
    takes_any_stores = True

    def __init__(
        self, inputs: tuple[TensorInfo, ...], windows: Windows, groups: int, layout: str | None
    ) -> None:
        x, weights, *bias = self.inputs = inputs
        image = Image.of(x, layout)
        self.layout, self.windows, self.groups = image.layout, windows, groups
        if image.channel_axis is None:
            raise ValueError(
                f"{self.name} needs an axis of channels, but x has layout {image.layout}: "
                "add one with x[..., None]"
            )
        if weights.ndim != 4 or 0 in weights.shape[2:]:
            raise ValueError(
                "weights must have four axes, of which the last two are a window's height and "
                f"width, each at least 1; got shape {weights.shape}"
            )
        if groups < 1 or weights.shape[0] % groups:
            raise ValueError(
                f"groups must be positive and divide the first axis of weights, which have shape "
                f"{weights.shape}; got {groups}"
            )
        taken, made = self._channels(*weights.shape[:2])
        if image.all_channels != taken:
            raise ValueError(
                f"weights of shape {weights.shape} with groups={groups} take {taken} channels, "
                f"but x has {image.all_channels}: its shape is {x.shape}, in layout {image.layout}"
            )
        if bias and bias[0].shape != (made,):
            raise ValueError(
                f"bias must have shape ({made},), a value for each channel of the result; "
                f"got {bias[0].shape}"
            )
        size = (self._length(axis, x.shape[image.height_axis + axis]) for axis in (0, 1))
        shape = list(image.resized(x.shape, *size))
        shape[image.channel_axis] = made
        self.outputs = (TensorInfo(shape, x.dtype, layout=result_layout(x, layout)),)

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        if any(source.expr for source in sources):
            raise DeclinedError
        for product in self._products(sources, dests[0]):
            plan_product(builder, product)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """The same products as the plan's, a tap of the window at a time."""
        arrays = [np.ascontiguousarray(x) for x in inputs[:2]]
        sums = np.zeros(outputs[0].shape, FLOAT32)
        sources = [Operand.whole(*each) for each in enumerate(self.inputs[:2])]
        for product in self._products(sources, Operand(2, View.dense(FLOAT32, sums.shape))):
            _add_sums(product, *map(View.array, product.views, (*arrays, sums)))
        if len(inputs) > 2:
            sums += inputs[2].reshape([-1 if letter == "C" else 1 for letter in self.layout])
        outputs[0][...] = sums

    def _channels(self, first: int, second: int) -> Pair:
        """Those that weights with such first axes take, and those that they make."""
        return second * self.groups, first

    def _span(self, axis: int) -> int:
        """From a window's first tap to its last."""
        return (self.inputs[1].shape[2 + axis] - 1) * self.windows.dilation[axis] + 1

    def _length(self, axis: int, length: int) -> int:
        """The result's along the height or the width."""
        padded = length + sum(self.windows.padding[axis])
        if padded < self._span(axis):
            raise ValueError(
                f"the window's {('height', 'width')[axis]} is {self._span(axis)} with its "
                f"dilation, but the padded image's is only {padded}"
            )
        return (padded - self._span(axis)) // self.windows.stride[axis] + 1

    def _products(self, sources: Sequence[Operand], dest: Operand) -> Iterator[Product]:
        """Groups are their batch."""
        (x, weights, *bias), shape = sources, dest.view.shape
        biases = None
        if bias:
            strides = (bias[0].view.strides[0] * (letter == "C") for letter in self.layout)
            biases = Load(bias[0].buffer, bias[0].view._replace(shape=shape, strides=(*strides,)))
        stride, ((top, _), (left, _)), dilation = self.windows
        yield Product(
            Load(x.buffer, self._grouped_pixels(x.view)),
            Load(weights.buffer, _grouped(weights.view, 0, self.groups).permuted((0, 1, 3, 4, 2))),
            stored_sums(dest, self.outputs[0].dtype, biases).with_views(self._grouped_pixels),
            stride,
            dilation,
            (-top, -left),
        )

    def _grouped_pixels(self, view: View) -> View:
        return _grouped(as_pixels(view, self.layout), PIXELS.index("C"), self.groups)


convolution_op = cached(Convolution)


def _grouped(view: View, axis: int, groups: int) -> View:
    """With an axis cut into groups, which become the first axis."""
    length = view.shape[axis] // groups
    shape = groups, *view.shape[:axis], length, *view.shape[axis + 1 :]
    return View(view.dtype, shape, (length * view.strides[axis], *view.strides), view.offset)


def _add_sums(product: Product, source: Array, weights: Array, sums: Array) -> None:
    if not (source.size and weights.size and sums.size):
        return
    total = np.zeros(sums.shape)
    for tap in np.ndindex(*weights.shape[2:4]):
        pixels = source
        for axis in 0, 1:
            places = np.arange(sums.shape[2 + axis]) * product.stride[axis]
            places += product.origin[axis] + tap[axis] * product.dilation[axis]
            is_inside = (places >= 0) & (places < source.shape[2 + axis])
            pixels = pixels.take(places, 2 + axis, mode="clip")
            np.moveaxis(pixels, 2 + axis, 0)[~is_inside] = 0
        columns = weights[:, :, tap[0], tap[1]].astype(np.float64).swapaxes(1, 2)
        total += (pixels.reshape(len(pixels), -1, pixels.shape[-1]) @ columns).reshape(sums.shape)
    sums[...] = total


_DEPTHWISE = (96, 1, 3, 3), (96,)
_SAME: dict[str, Any] = {"padding": 1, "groups": 96}
EXAMPLES = [
    example(conv2d, "", "float16 float32", (1, 56, 56, 64), (64, 64, 3, 3), (64,), padding=1),
    example(conv2d, "planar", "float32", (1, 3, 224, 224), (32, 3, 3, 3), stride=2, layout="NCHW"),
    example(conv2d, "depthwise", "float16 float32", (8, 112, 112, 96), *_DEPTHWISE, **_SAME),
    example(
        conv2d,
        "depthwise-planar",
        "float16",
        (8, 96, 112, 112),
        *_DEPTHWISE,
        **_SAME,
        layout="NCHW",
    ),
]
