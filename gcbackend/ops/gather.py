"""Gather, take_along_axis and gather_nd. They differ in where the result's axes come from."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.arguments import as_axis, as_choice, as_integer
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.quantization import Quantization
from gcbackend.ops.examples import GREY, USUAL, WIDTHS, example
from gcbackend.ops.gather_op import CHECKED, GatherOp, ResultAxis
from gcbackend.ops.result_type import ResultType
from gcbackend.schedules.copy.op import assign
from gcbackend.schedules.op import cached
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.gathers import apply_checked
from gcbackend.tensors.host import as_ndarray
from gcbackend.tensors.storage import TRACER, view_of
from gcbackend.tensors.tensor import Tensor

_MODES = ("raise", "fill", "clip", "wrap")


def gather(
    x: ArrayLike,
    indices: ArrayLike,
    axis: int | None = 0,
    *,
    batch_dims: int = 0,
    mode: str = "raise",
    quantization: Quantization | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`numpy.take`: the shape of `indices` replaces `axis`.

    The first `batch_dims` axes of `x` and `indices` are walked together. `mode` says what an index
    out of range gives: "raise", "clip", "wrap" or "fill" (zero). A quantised `x` is requantised to
    `quantization`, or dequantised to a float `dtype`.
    """
    x, axis = _along(x, axis)
    batch_dims = as_integer(batch_dims, "batch_dims")
    asked = ResultType.of(quantization, dtype)
    return _run(gather_op, x, indices, (axis, batch_dims), mode, asked, out)


def take(
    x: ArrayLike,
    indices: ArrayLike,
    /,
    axis: int | None = None,
    *,
    mode: str = "raise",
    out: Tensor | None = None,
) -> Tensor:
    """`gather` under the array API's name. With no axis, x is flattened."""
    return gather(x, indices, axis, mode=mode, out=out)


def take_along_axis(
    x: ArrayLike,
    indices: ArrayLike,
    axis: int | None = -1,
    *,
    mode: str = "raise",
    out: Tensor | None = None,
) -> Tensor:
    """`numpy.take_along_axis`. On the other axes, `indices` may also be shorter than `x`."""
    x, axis = _along(x, axis)
    return _run(_take_along_axis_op, x, indices, (axis,), mode, ResultType(), out)


def gather_nd(
    x: ArrayLike,
    indices: ArrayLike,
    *,
    batch_dims: int = 0,
    mode: str = "raise",
    out: Tensor | None = None,
) -> Tensor:
    """ONNX's GatherND: the last axis of `indices` holds positions on the leading axes of `x`."""
    options = (as_integer(batch_dims, "batch_dims"),)
    return _run(_gather_nd_op, x, indices, options, mode, ResultType(), out)


def _along(x: Any, axis: int | None) -> tuple[Any, int]:
    """No axis means a flattened x, as in NumPy."""
    if axis is None:
        return (x if isinstance(x, Tensor) else as_ndarray(x)).reshape(-1), 0
    return x, as_integer(axis, "axis")


def _run(
    build: Callable[..., GatherOp],
    x: Any,
    indices: Any,
    options: tuple[int, ...],
    mode: str,
    asked: ResultType,
    out: Tensor | None,
) -> Tensor:
    raises = as_choice(mode, _MODES, "mode") == "raise"
    on_device = isinstance(indices, Tensor)
    x = as_tensors(x, indices, out=out)[0] if on_device else as_tensors(x, out=out)[0]
    indices = indices if on_device else host_indices(indices)
    info = indices.info if on_device else TensorInfo(indices.shape, indices.dtype)
    asked = asked if out is None else asked.into(x.info, out.info)
    if raises and on_device and info.size:
        return apply_checked(build(x.info, info, *options, mode, asked), x, indices, out)
    op = build(x.info, info, *options, CHECKED if raises else mode, asked)
    if not on_device and op.is_sliceable and (spacing := _spacing(indices, op.lengths[0], mode)):
        result = op.outputs[0]
        chosen = x._seen_as(result, op.slice_of(view_of(x), *spacing))
        return apply(assign(op.name, result, result), chosen, out=out)
    # The upload comes first, since it refuses an absurd count at once.
    operands = as_tensors(x, indices)
    if raises:
        advice = "; correct it, or choose mode='clip', 'wrap' or 'fill'"
        check_on_host(indices, op.lengths, op.selected.start, advice)
    return apply(op, *operands, out=out)


def host_indices(indices: Any) -> Array:
    array = as_ndarray(indices)
    # An empty list has no dtype of its own.
    if not array.size and isinstance(indices, list | tuple | range):
        return array.astype(np.int32)
    if array.dtype.kind in "iu":
        return array
    # Python integers that no one dtype holds come out as floats or objects.
    values = [] if hasattr(indices, "dtype") else list(np.array(indices, object).flat)
    if values and all(type(index) is int for index in values):
        raise IndexError(f"index {max(values, key=abs)} does not fit a signed 64-bit integer")
    raise TypeError(f"indices must be integers, got {type(indices).__name__} of {array.dtype}")


def _spacing(indices: Array, length: int, mode: str) -> tuple[int, int] | None:
    """The first position and the step, if the indices are a line that a slice could give."""
    count = indices.size
    if not count or count not in (1, *indices.shape):
        return None
    first, last = indices.item(0), indices.item(count - 1)
    step = indices.item(1) - first if count > 1 else 1
    if not step or last != first + step * (count - 1):
        return None
    # Any two are evenly spaced, and each step is another plan. A trace's indices never change.
    if count == 2 and abs(step) > 1 and TRACER.get() is None:
        return None
    start = length if max(first, last) < 0 and mode != "clip" else 0
    if not 0 <= start + min(first, last) <= start + max(first, last) < length:
        return None
    is_even = count <= 3 or np.array_equal(indices.ravel(), np.arange(first, last + step, step))
    return (start + first, step) if is_even else None


def check_on_host(
    indices: Array, lengths: tuple[int, ...], first_axis: int, advice: str = ""
) -> None:
    """Raise for an index out of range. With several lengths, the last axis holds the tuples."""
    for level, length in enumerate(lengths if indices.size else ()):
        column = indices[..., level] if len(lengths) > 1 else indices
        # A broadcast array can be absurdly large, and repeats itself where its stride is zero.
        column = column[*(slice(None if stride else 1) for stride in column.strides), ...]
        for index in int(column.max()), int(column.min()):
            if not -length <= index < length:
                raise IndexError(
                    f"index {index} is out of range for axis {first_axis + level} of length "
                    f"{length}{advice}"
                )


@cached
def gather_op(
    x: TensorInfo,
    indices: TensorInfo,
    axis: int,
    batch_dims: int,
    mode: str,
    asked: ResultType,
    order: tuple[int, ...] | None = None,
) -> GatherOp:
    """`order` permutes the result's axes in the same pass."""
    axis = as_axis(axis, x.ndim)
    batch = _batch_rank(x, indices, batch_dims, min(axis, indices.ndim))
    axes = [
        *_batch_axes(x, batch),
        *_axes_of_x(x, range(batch, axis)),
        *_axes_of_indices(indices, range(batch, indices.ndim)),
        *_axes_of_x(x, range(axis + 1, x.ndim)),
    ]
    if order and len(order) == len(axes):
        axes = [axes[place] for place in order]
    return GatherOp("gather", (x, indices), axes, range(axis, axis + 1), mode, asked)


@cached
def _take_along_axis_op(
    x: TensorInfo, indices: TensorInfo, axis: int, mode: str, asked: ResultType
) -> GatherOp:
    axis = as_axis(axis, x.ndim)
    if indices.ndim != x.ndim:
        raise ValueError(f"indices of shape {indices.shape} must have the rank of x, {x.shape}")
    axes = []
    for place, (offered, wanted) in enumerate(zip(x.shape, indices.shape, strict=True)):
        if place == axis:
            axes.append(ResultAxis(wanted, of_indices=place))
        elif wanted <= offered or 1 in (wanted, offered):
            axes.append(ResultAxis(offered if wanted == 1 else wanted, place, place))
        else:
            raise ValueError(
                f"indices of shape {indices.shape} are longer than x, {x.shape}, along axis {place}"
            )
    return GatherOp("take_along_axis", (x, indices), axes, range(axis, axis + 1), mode, asked)


@cached
def _gather_nd_op(
    x: TensorInfo, indices: TensorInfo, batch_dims: int, mode: str, asked: ResultType
) -> GatherOp:
    if not x.ndim or not indices.ndim:
        raise ValueError(f"x and indices need an axis, got shapes {x.shape} and {indices.shape}")
    batch = _batch_rank(x, indices, batch_dims, min(x.ndim, indices.ndim) - 1)
    depth = indices.shape[-1]
    if not 1 <= depth <= x.ndim - batch:
        raise ValueError(
            f"the last axis of indices, {indices.shape}, must have a length from 1 to "
            f"{x.ndim - batch}, for x of shape {x.shape} and batch_dims {batch}"
        )
    axes = [
        *_batch_axes(x, batch),
        *_axes_of_indices(indices, range(batch, indices.ndim - 1)),
        *_axes_of_x(x, range(batch + depth, x.ndim)),
    ]
    return GatherOp("gather_nd", (x, indices), axes, range(batch, batch + depth), mode, asked)


def _batch_rank(x: TensorInfo, indices: TensorInfo, batch_dims: int, most: int) -> int:
    batch = batch_dims + indices.ndim if batch_dims < 0 else batch_dims
    if not 0 <= batch <= most:
        raise ValueError(f"batch_dims must be from 0 to {most} here, got {batch_dims}")
    if x.shape[:batch] != indices.shape[:batch]:
        raise ValueError(
            f"with batch_dims {batch}, x, {x.shape}, and indices, {indices.shape}, must start with "
            "the same lengths"
        )
    return batch


def _batch_axes(x: TensorInfo, batch: int) -> list[ResultAxis]:
    return [ResultAxis(x.shape[axis], axis, axis) for axis in range(batch)]


def _axes_of_x(x: TensorInfo, axes: range) -> list[ResultAxis]:
    return [ResultAxis(x.shape[axis], of_x=axis) for axis in axes]


def _axes_of_indices(indices: TensorInfo, axes: range) -> list[ResultAxis]:
    return [ResultAxis(indices.shape[axis], of_indices=axis) for axis in axes]


def _indices(*shape: int) -> TensorInfo:
    return TensorInfo(shape, np.int32)


EXAMPLES = (
    *(
        example(gather, mode, "float32", (1000, 768), _indices(512), mode=mode)
        for mode in ("raise", "clip", "wrap", "fill")
    ),
    example(gather, "columns", WIDTHS, GREY, _indices(640), axis=1),
    example(gather, "elements", WIDTHS, (100_000,), _indices(5000)),
    example(gather, "dequantise", "quantised", (1000, 768), _indices(512), dtype="float32"),
    example(take_along_axis, "", USUAL, GREY, _indices(480, 10)),
    example(gather_nd, "", USUAL, GREY, _indices(100, 2)),
)
