"""The graph that gives each chunk its surroundings, and takes them off the result."""

from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize

from gcbackend.core.numbers import Array, DType
from gcbackend.schedules.borders import Border

# How far a function reads before and after an element, along each axis where it can be cut.
Halo = dict[int, tuple[int, int]]


def along(axis: int, start: int | None, end: int | None) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(start, end))


def map_with_halo(
    function: Callable[..., Any],
    array: Any,
    dtype: DType,
    halo: Halo,
    borders: dict[int, Border],
    colour: Array,
) -> Any:
    """Along an axis with no border, the chunks at the array's edge end there."""
    if not array.size:
        return da.empty_like(array, dtype=dtype)
    shape, chunks = array.shape, array.chunks
    halo = {axis: reaches for axis, reaches in halo.items() if any(reaches)}
    inside = [slice(None)] * array.ndim
    for axis, (before, after) in halo.items():
        if axis in borders and borders[axis] is not Border.UNDEFINED:
            array = _padded(array, axis, before, after, borders[axis], colour)
            inside[axis] = slice(before, before + shape[axis])

    depth = {axis: min(max(reaches), array.shape[axis]) for axis, reaches in halo.items()}
    # A halo comes from the next chunk alone, so thinner chunks are merged. At an edge, a reflection
    # turns the reach on one side into more reach on the other.
    merged = {
        axis: ensure_minimum_chunksize(min(sum(reaches), array.shape[axis]), array.chunks[axis])
        for axis, reaches in halo.items()
    }
    meta = np.empty((0,) * array.ndim, dtype)
    result = array.rechunk(merged).map_overlap(function, depth, "none", dtype=dtype, meta=meta)
    result = result[tuple(inside)].rechunk(chunks)

    for axis, (before, after) in halo.items():
        if axis in borders and borders[axis] is Border.UNDEFINED:
            result[along(axis, None, before)] = 0
            result[along(axis, max(shape[axis] - after, 0), None)] = 0
    return result


def _padded(array: Any, axis: int, before: int, after: int, border: Border, colour: Array) -> Any:
    """Dask's own `pad` cannot reflect or wrap further than the array is long."""
    length, chunks = array.shape[axis], list(array.chunks[axis])
    chunks[0] += before
    chunks[-1] += after
    first, last = (
        da.take(array, border.sources(positions, length), axis)
        for positions in (np.arange(-before, 0), np.arange(length, length + after))
    )
    if border is Border.CONSTANT:
        if colour.ndim and colour.shape[axis] > 1:
            raise ValueError("fn reads along the channels, so constant must be one value")
        values = da.from_array(colour.astype(array.dtype), -1)
        first, last = (da.broadcast_to(values, x.shape, x.chunks) for x in (first, last))
    return da.concatenate([first, array, last], axis).rechunk({axis: tuple(chunks)})
