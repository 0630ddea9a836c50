"""Runs a function of tensors over a Dask array. It needs the `dask` extra."""

from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_array, as_integers
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import DEFAULT_LAYOUTS
from gcbackend.core.regions import BorderSize
from gcbackend.dask.halos import Halo, map_with_halo
from gcbackend.dask.links import Local
from gcbackend.dask.locality import Chunks, Locality, locality_of
from gcbackend.dask.places import Place
from gcbackend.dask.shipping import Sealed
from gcbackend.dask.tasks import ChunkTask
from gcbackend.ops.constants import host_constant
from gcbackend.runtime import registry
from gcbackend.runtime.device import ENTERED, Device
from gcbackend.schedules.borders import Border
from gcbackend.schedules.images import Image, looks_planar
from gcbackend.tensors.tensor import Tensor

__all__ = ["apply"]


def apply(
    fn: Callable[[Tensor], Tensor],
    array: Any,
    *,
    border_size: int | BorderSize | None = None,
    border: str | None = None,
    constant: ArrayLike | None = None,
    layout: str | None = None,
    device: Device | str | None = None,
) -> Any:
    """A lazy Dask array of `fn(array)`, computed chunk by chunk on each worker's own device.

    `fn` takes a tensor and gives one of the same shape, but for its channels. It is copied now,
    with what it captures.

    Each chunk gets the halo that `fn` needs, or a larger `border_size`, and `border` is how the
    array continues past its edges. An axis along which `fn` is not local must be in one chunk.
    """
    if not callable(fn):
        raise TypeError(f"fn must be a function of one tensor, got {type(fn).__name__}")
    array = da.asarray(array)
    if np.isnan(array.shape).any():
        raise ValueError("array has chunks of unknown size; call its compute_chunk_sizes()")
    least = [*map(min, array.chunks[:-1]), *array.shape[-1:]]
    if layout is None and looks_planar(least) and not looks_planar(array.shape):
        # The default suits the array, but would be refused for a chunk of few rows.
        layout = DEFAULT_LAYOUTS[array.ndim]
    info = TensorInfo(array.shape, array.dtype, layout=layout)
    edge, where = Border.of(border, constant), _where(device)
    letters = Image.of(info, volumes=True).layout if layout else DEFAULT_LAYOUTS.get(info.ndim, "")
    channel_axis = letters.index("C") if "C" in letters else None
    if channel_axis is not None:
        array = array.rechunk({channel_axis: -1})
    constant = as_array(constant, "constant") if isinstance(constant, Tensor) else constant
    colour = host_constant(constant if edge is Border.CONSTANT else None, info, channel_axis)
    asked = _asked_halo(info, border_size)

    sealed = Sealed.of(fn)
    found = locality_of(sealed.unseal(registry.device("reference")), info, array.chunks)
    halo = _halo(found, asked, array.chunks)
    task = ChunkTask(sealed, where, layout, halo)
    borders = _added_borders(edge, found, letters)
    made = found.result or task(np.zeros(info.shape, info.dtype))
    return map_with_halo(task, array, TensorInfo(made.shape, made.dtype), halo, borders, colour)


def _asked_halo(info: TensorInfo, border_size: Any) -> Halo:
    if border_size is None:
        return {}
    sizes = as_integers(border_size, "border_size")
    top, right, bottom, left = BorderSize(*sizes)
    if not any(sizes):
        return dict.fromkeys(range(info.ndim), (0, 0))
    image = Image.of(info, volumes=True)
    if len(sizes) == 1:
        return dict.fromkeys(image.spatial_axes, (top, bottom))
    return {image.height_axis: (top, bottom), image.width_axis: (left, right)}


def _halo(found: Locality, asked: Halo, chunks: Chunks) -> Halo:
    halo = {}
    for axis, link in enumerate(found.links):
        if isinstance(link, Local):
            needed = link.before, link.after
            before, after = asked.get(axis, needed)
            halo[axis] = max(before, link.before), max(after, link.after)
            if halo[axis] != (before, after) and len(chunks[axis]) > 1:
                raise ValueError(
                    f"border_size gives {(before, after)} before and after along axis {axis}, but "
                    f"fn reads {needed}; leave border_size out, and the halo is worked out"
                )
    return halo


def _added_borders(asked: Border, found: Locality, letters: str) -> dict[int, Border]:
    """Along the other axes, `fn` applies its own borders at each step, as it does in one piece."""
    links = {axis: link for axis, link in enumerate(found.links) if isinstance(link, Local)}
    if asked in {Border.REPLICATE, *(found.borders or ())}:
        return {axis: Border.WRAP for axis, link in links.items() if Border.WRAP in link.borders}
    has_filters = found.borders is None or bool(found.borders)
    for axis, letter in enumerate(letters):
        if has_filters and letter in "DHW" and axis not in links:
            raise ValueError(
                f"the border {asked.value!r} cannot be added along axis {axis}, because "
                f"{found.links[axis]}; give the border to the filters in fn instead"
            )
    return dict.fromkeys(links, asked)


def _where(device: Device | str | None) -> Device | Place:
    if device is None and (entered := ENTERED.get()):
        return entered[-1]
    if not isinstance(device, Device | str | None):
        raise TypeError(f"device must be a Device or a spec such as 'vulkan', got {device!r}")
    return device if isinstance(device, Device) else Place(device)
