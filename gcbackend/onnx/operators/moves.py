"""The operators that rearrange elements. Most give views."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import gcbackend as gcb
from gcbackend.core.arguments import as_axis, as_choice, as_distinct_axes
from gcbackend.core.integers import ceil_div
from gcbackend.core.numbers import Array
from gcbackend.onnx.operators.elementwise import cast
from gcbackend.onnx.operators.order import TO_NCHW, TO_NHWC, along, inverse, order_of
from gcbackend.tensors.tensor import Tensor

Integers = Sequence[int]

_BORDERS = {"constant": "constant", "edge": "replicate", "reflect": "reflect101", "wrap": "wrap"}


def reshape(x: Tensor, shape: Integers, *, allowzero: int = 0) -> Tensor:
    if not allowzero and 0 in shape[x.ndim :]:
        raise ValueError(f"a 0 in the shape {shape} keeps an axis that {x.shape} lacks")
    shape = [length if length or allowzero else x.shape[axis] for axis, length in enumerate(shape)]
    joins_channels = x.ndim > 4 and shape[:1] + shape[2:] == [x.shape[0], *x.shape[-2:]]
    if joins_channels and order_of(x)[-1] < x.ndim - 2:
        # The end of a channel shuffle. Its copy keeps the channels last.
        pixels = gcb.moveaxis(x, (-2, -1), (1, 2))
        return pixels.reshape([shape[axis] for axis in TO_NHWC]).transpose(TO_NCHW)
    return x.reshape(shape)


def flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    axis = axis if axis == x.ndim else as_axis(axis, x.ndim)
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def squeeze(x: Tensor, axes: Integers | None = None) -> Tensor:
    ones = [axis for axis, length in enumerate(x.shape) if length == 1]
    return gcb.squeeze(x, tuple(np.ravel(ones if axes in (None, []) else axes).tolist()))


def unsqueeze(x: Tensor, axes: Integers) -> Tensor:
    rank = x.ndim + np.size(axes)
    new = {as_axis(axis, rank) for axis in np.ravel(axes)}
    return x[tuple(None if axis in new else slice(None) for axis in range(rank))]


def transpose(x: Tensor, *, perm: Integers | None = None) -> Tensor:
    return x.transpose(perm)


def expand(x: Tensor, shape: Integers) -> Tensor:
    return gcb.broadcast_to(x, np.broadcast_shapes(x.shape, shape))


def sliced(
    x: Tensor,
    starts: Integers,
    ends: Integers,
    axes: Integers | None = None,
    steps: Integers | None = None,
) -> Tensor:
    key, count = [slice(None)] * x.ndim, len(starts)
    for axis, start, end, step in zip(
        axes or range(count), starts, ends, steps or [1] * count, strict=True
    ):
        # Going backwards from before the first element, Python takes nothing and ONNX takes that.
        key[axis] = slice(max(start, -x.shape[as_axis(axis, x.ndim)]), end, step)
    return x[tuple(key)]


def split(
    x: Tensor, split: Integers | None = None, *, axis: int = 0, num_outputs: int = 0, outputs: int
) -> list[Tensor]:
    length = x.shape[as_axis(axis, x.ndim)]
    if not split:
        usual = ceil_div(length, outputs)
        split = [usual] * (outputs - 1) + [length - usual * (outputs - 1)]
    if len(split) != outputs or sum(split) != length or min(split) < 0:
        raise ValueError(f"cannot cut a length of {length} into {outputs} parts of {split}")
    cuts = itertools.pairwise(itertools.accumulate(split, initial=0))
    return [sliced(x, [start], [end], [axis]) for start, end in cuts]


def concat(*parts: Tensor, axis: int) -> Tensor:
    shapes, axis = [part.shape for part in parts], as_axis(axis, parts[0].ndim)
    # `gcb.concat` would name the axes in the order of memory.
    if len({(len(shape), shape[:axis], shape[axis + 1 :]) for shape in shapes}) > 1:
        raise ValueError(f"the shapes {shapes} may differ along axis {axis} only")
    return along(lambda *parts, axis: gcb.concat(parts, axis), axis, *parts)


def gather(x: Tensor, indices: Tensor | Array, *, axis: int = 0) -> Tensor:
    if isinstance(indices, np.ndarray) and not indices.ndim:
        return x[(*[slice(None)] * as_axis(axis, x.ndim), int(indices))]
    if indices.ndim == 1:
        return along(lambda x, axis: gcb.gather(x, indices, axis), axis, x)
    return gcb.gather(x, indices, axis)


def gather_elements(x: Tensor, indices: Tensor | Array, *, axis: int = 0) -> Tensor:
    """On another axis, indices of length 1 take the first position, where NumPy's take all."""
    key = [slice(length) for length in indices.shape]
    key[as_axis(axis, len(key))] = slice(None)
    return gcb.take_along_axis(x[tuple(key)], indices, axis)


def gather_nd(x: Tensor, indices: Tensor | Array, *, batch_dims: int = 0) -> Tensor:
    return gcb.gather_nd(x, indices, batch_dims=batch_dims)


def scatter_nd(
    x: Tensor, indices: Tensor | Array, updates: Tensor, *, reduction: str = "none"
) -> Tensor:
    as_choice(reduction, ("none",), "reduction")
    dtype = gcb.result_type(x, updates)
    result, updates = x.astype(dtype), cast(updates, dtype)
    result[tuple(indices[..., axis] for axis in range(indices.shape[-1]))] = updates
    return result


def pad(
    x: Tensor,
    pads: Integers,
    value: Any = None,
    axes: Integers | None = None,
    *,
    mode: str = "constant",
) -> Tensor:
    """Negative pads crop."""
    axes = range(x.ndim) if axes is None else as_distinct_axes(axes, x.ndim)
    if len(pads) != 2 * len(axes):
        raise ValueError(f"{len(axes)} axes need {2 * len(axes)} pads, got {pads}")
    widths = np.zeros((x.ndim, 2), int)
    widths[list(axes)] = np.reshape(pads, (2, -1)).T
    lengths = widths.sum(1) + x.shape
    if (lengths < 0).any():
        raise ValueError(f"the pads {pads} crop more than all of the shape {x.shape}")
    cuts = zip(np.maximum(-widths, 0).tolist(), x.shape, strict=True)
    x = x[tuple(slice(before, max(length - after, 0)) for (before, after), length in cuts)]
    if not (widths > 0).any():
        return x
    order, border = order_of(x), _BORDERS[as_choice(mode, _BORDERS, "mode")]
    value = value.reshape(()) if isinstance(value, Tensor) else value
    # A crop that passes the other side goes on into its padding.
    widths = np.clip(widths, 0, lengths[:, None])[list(order)]
    padded = gcb.pad(x.transpose(order), widths.tolist(), border=border, constant=value)
    return padded.transpose(inverse(order))


def depth_to_space(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    (n, c, h, w), b = x.shape, blocksize
    if b < 1 or c % b**2:
        raise ValueError(f"the channels of {x.shape} do not make blocks of {b} by {b}")
    pixels, c = x.transpose(TO_NHWC), c // b**2
    if as_choice(mode, ("DCR", "CRD"), "mode") == "DCR":
        blocks = pixels.reshape(n, h, w, b, b, c).transpose(0, 1, 3, 2, 4, 5)
    else:
        blocks = pixels.reshape(n, h, w, c, b, b).transpose(0, 1, 4, 2, 5, 3)
    return blocks.reshape(n, h * b, w * b, c).transpose(TO_NCHW)


def space_to_depth(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    (n, c, h, w), b = x.shape, blocksize
    if b < 1 or h % b or w % b:
        raise ValueError(f"the pixels of {x.shape} do not make blocks of {b} by {b}")
    blocks = x.transpose(TO_NHWC).reshape(n, h // b, b, w // b, b, c)
    depth = (2, 4, 5) if as_choice(mode, ("DCR", "CRD"), "mode") == "DCR" else (5, 2, 4)
    return blocks.transpose(0, 1, 3, *depth).reshape(n, h // b, w // b, c * b**2).transpose(TO_NCHW)
