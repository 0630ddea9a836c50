"""The graph that gives each chunk its surroundings, and takes them off the result."""

from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap, trim_internal

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.schedules.borders import Border

# How far a function reads before and after an element, along each axis where it can be cut.
Halo = dict[int, tuple[int, int]]


def along(axis: int, start: int | None, end: int | None) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(start, end))


def map_with_halo(
    function: Callable[..., Any],
    array: Any,
    made: TensorInfo,
    halo: Halo,
    borders: dict[int, Border],
    colour: Array,
) -> Any:
    """Along an axis with no border, the chunks at the array's edge end there.

    `made` describes the result. An axis whose length changes is in one chunk, and has no halo.
    """
    shape, chunks = array.shape, array.chunks

    def of_result(chunks: Sequence[tuple[int, ...]]) -> tuple[tuple[int, ...], ...]:
        axes = zip(chunks, shape, made.shape, strict=True)
        return tuple(own if old == new else (new,) for own, old, new in axes)

    if not array.size:
        return da.zeros(made.shape, dtype=made.dtype, chunks=of_result(chunks))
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
    meta, array = np.empty((0,) * array.ndim, made.dtype), array.rechunk(merged)
    array = overlap(array, depth, "none") if depth else array
    result = array.map_blocks(function, chunks=of_result(array.chunks), dtype=made.dtype, meta=meta)
    result = trim_internal(result, depth, "none") if depth else result
    result = result[tuple(inside)].rechunk(of_result(chunks))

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
