"""Gather, take_along_axis and gather_nd. They differ in where the result's axes come from."""

from gcbackend.core.arguments import as_axis
from gcbackend.core.info import TensorInfo
from gcbackend.schedules.copy.conversion import Request
from gcbackend.schedules.copy.gather import Gather, ResultAxis
from gcbackend.schedules.op import cached


@cached
def gather(
    x: TensorInfo,
    indices: TensorInfo,
    axis: int,
    batch_dims: int,
    mode: str,
    request: Request,
    order: tuple[int, ...] | None = None,
) -> Gather:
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
    return Gather("gather", (x, indices), axes, range(axis, axis + 1), mode, request)


@cached
def take_along_axis(
    x: TensorInfo, indices: TensorInfo, axis: int, mode: str, request: Request
) -> Gather:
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
    return Gather("take_along_axis", (x, indices), axes, range(axis, axis + 1), mode, request)


@cached
def gather_nd(
    x: TensorInfo, indices: TensorInfo, batch_dims: int, mode: str, request: Request
) -> Gather:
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
    return Gather("gather_nd", (x, indices), axes, range(batch, batch + depth), mode, request)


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
