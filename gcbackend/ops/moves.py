"""Rearranging, cutting and joining."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.arguments import as_integer
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.quantization import Quantization
from gcbackend.runtime.registry import resolve
from gcbackend.schedules.copy import joining, padding, splitting, strided
from gcbackend.schedules.copy.conversion import Request, check_same_quantization
from gcbackend.schedules.op import Op
from gcbackend.tensors.calls import apply, apply_many, as_tensors, device_of
from gcbackend.tensors.host import host_array
from gcbackend.tensors.tensor import Tensor


def permute(
    x: ArrayLike, axes: Sequence[int] | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`numpy.transpose`, made contiguous. The layout and the quantised axis follow their axes."""
    (x,) = as_tensors(x, out=out)
    return _apply_unconverted(strided.permute(x.info, strided.as_axes(axes)), x, out)


def split(x: ArrayLike, sizes: int | ArrayLike, axis: int = 0) -> list[Tensor]:
    """Cut along `axis` into a number of equal parts, or into parts of the given lengths.

    Lengths may be zero, and one may be -1 to take the rest. They are not NumPy's cut points.
    """
    (x,) = as_tensors(x)
    operation = splitting.split(x.info, splitting.as_sizes(sizes), as_integer(axis, "axis"))
    return apply_many(operation, x)


def unstack(x: ArrayLike, axis: int = 0) -> list[Tensor]:
    """One tensor for each position along `axis`, without that axis."""
    (x,) = as_tensors(x)
    return apply_many(splitting.unstack(x.info, as_integer(axis, "axis")), x)


def concat(
    tensors: Iterable[ArrayLike],
    axis: int = 0,
    *,
    quantization: Quantization | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Join any number of tensors of one dtype along `axis`.

    Quantised ones are requantised to `quantization`, or dequantised to a float `dtype`.
    """
    return _join(joining.concat, tensors, axis, Request.of(quantization, dtype), out)


def stack(
    tensors: Iterable[ArrayLike],
    axis: int = 0,
    *,
    quantization: Quantization | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Join tensors of one shape along a new axis. The options are those of `concat`."""
    return _join(joining.stack, tensors, axis, Request.of(quantization, dtype), out)


def pad(
    x: ArrayLike,
    widths: ArrayLike,
    *,
    border: str = "constant",
    constant: Any = None,
    out: Tensor | None = None,
) -> Tensor:
    """Extend each axis by `widths`, given as to `numpy.pad`.

    `border` is "constant" (with the stored value `constant`, by default real zero), "replicate",
    "reflect", "reflect101" or "wrap". NumPy calls the middle three "edge", "symmetric" and
    "reflect".
    """
    (x,) = as_tensors(x, out=out)
    widths, border = padding.as_widths(widths, x.ndim), padding.as_border(border)
    operation = padding.pad(x.info, widths, border, padding.as_constant(constant, x.dtype))
    return _apply_unconverted(operation, x, out)


def _apply_unconverted(operation: Op, x: Tensor, out: Tensor | None) -> Tensor:
    if out is not None:
        check_same_quantization(out.info, operation.outputs[0], "out")
    return apply(operation, x, out=out)


def _join(
    build: Callable[..., Op], tensors: Any, axis: int, request: Request, out: Tensor | None
) -> Tensor:
    parts = _as_parts(tensors, out)
    infos = joining.as_parts([_described(part) for part in parts])
    request = request if out is None else request.into(infos[0], out.info)
    operation = build(infos, as_integer(axis, "axis"), request)
    # The result comes before any upload, so that one too large is refused at once.
    out = Tensor(operation.outputs[0], resolve(device_of(*parts))) if out is None else out
    return apply(operation, *as_tensors(*parts, out=out), out=out)


def _as_parts(tensors: Any, out: Tensor | None) -> Sequence[Tensor | Array]:
    as_tensors(out=out)  # Refuses an `out` that is no tensor.
    if isinstance(tensors, np.ndarray):
        return unstack(as_tensors(tensors, out=out)[0])
    if isinstance(tensors, Tensor) or not isinstance(tensors, Iterable):
        raise TypeError(f"tensors must be a sequence of tensors, got a {type(tensors).__name__}")
    splitting.check_part_count(operator.length_hint(tensors))
    return [part if isinstance(part, Tensor) else host_array(part) for part in tensors]


def _described(part: Tensor | Array) -> TensorInfo:
    return part._info if isinstance(part, Tensor) else TensorInfo(part.shape, part.dtype)
