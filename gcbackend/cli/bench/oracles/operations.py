"""The oracles of single operations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gcbackend.cli.bench.cases import MEAN, SHARPEN_WEIGHTS, STD, Case, binomial
from gcbackend.cli.bench.check import Expected, Index

Array = NDArray[Any]

_FLOAT_TOLERANCES = {"float32": (1e-4, 1e-5), "float16": (2e-3, 1e-3)}


def computed(
    shape: tuple[int, ...], dtype: DTypeLike, at: Callable[[Index], Array], reads: int = 1
) -> Expected:
    """Real values as a tensor holds them: floats closely, integers rounded and saturated."""
    stored: np.dtype[Any] = np.dtype(dtype)
    if stored.kind == "f":
        return Expected(shape, dtype, at, reads, _FLOAT_TOLERANCES.get(stored.name, (0, 0)))
    limits = np.iinfo(stored)
    return Expected(
        shape, dtype, lambda index: np.floor(at(index) + 0.5).clip(limits.min, limits.max), reads
    )


def _with(index: Sequence[Any], axis: int, *coordinates: Any) -> Index:
    return (*index[:axis], *coordinates, *index[axis + len(coordinates) :])


def _gather(case: Case, x: Array, indices: Array) -> Expected:
    axis = case.axis
    shape = (*x.shape[:axis], len(indices), *x.shape[axis + 1 :])
    return Expected(shape, x.dtype, lambda index: x[_with(index, axis, indices[index[axis]])])


def _concat(case: Case, *parts: Array) -> Expected:
    def at(index: Index) -> Array:
        along = index[case.axis]
        values = np.empty(len(along), case.dtype)
        for start, part in zip([0, *case.cuts], parts, strict=True):
            inside = np.flatnonzero((start <= along) & (along < start + part.shape[case.axis]))
            chosen = [coordinates[inside] for coordinates in index]
            values[inside] = part[_with(chosen, case.axis, along[inside] - start)]
        return values

    return Expected(case.shape, case.dtype, at)


def pointwise(formula: Callable[[Array], Array], x: Array, dtype: DTypeLike) -> Expected:
    return computed(x.shape, dtype, lambda index: formula(x[index].astype(np.float64)))


def _gelu(x: Array) -> Array:
    return np.array([v * (1 + math.erf(v / math.sqrt(2))) / 2 for v in x.tolist()])


def _cast(case: Case, x: Array) -> Expected:
    return pointwise(np.positive if np.dtype(case.to).kind == "f" else np.rint, x, case.to)


def _preprocess(case: Case, x: Array) -> Expected:
    planes = x.transpose(0, 3, 1, 2)
    return computed(planes.shape, "float16", lambda i: (planes[i] - MEAN[i[1]]) / STD[i[1]])


def _softmax(case: Case, x: Array) -> Expected:
    length = x.shape[case.axis]

    def at(index: Index) -> Any:
        rows = x[_with([i[:, None] for i in index], case.axis, np.arange(length))]
        return np.exp(x[index], dtype=np.float64) / np.exp(rows, dtype=np.float64).sum(1)

    # The usual absolute tolerance is larger than a long row's values.
    relative, _ = _FLOAT_TOLERANCES[case.dtype]
    return Expected(x.shape, x.dtype, at, length, (relative, 1e-7))


def _integral(case: Case, x: Array) -> Expected:
    total = np.dtype({"u": np.uint32, "i": np.int32, "f": np.float64}[x.dtype.kind])
    sums = x.cumsum(case.height_axis + 1, total)
    rows = np.moveaxis(sums, case.height_axis, 0)
    for row in range(1, len(rows)):  # Many times faster than a cumsum across rows.
        rows[row] += rows[row - 1]
    if x.dtype.kind != "f":
        return Expected.of(sums)
    # The terms cancel, so rounding errors follow the spread of the sums and not their size.
    spread = math.sqrt(math.prod(case.image_size))
    return Expected(x.shape, np.float32, sums.__getitem__, tolerance=(1e-4, 1e-4 * spread))


def patches(case: Case, x: Array, index: Index, rows: Array, columns: Array) -> Array:
    """For each place, the pixels of its rows and columns, with the border replicated."""
    height, width = case.image_size
    rows, columns = rows.clip(0, height - 1)[:, :, None], columns.clip(0, width - 1)[:, None, :]
    others = [coordinates[:, None, None] for coordinates in index]
    return x[_with(others, case.height_axis, rows, columns)].astype(np.float64)


def _windows(case: Case, x: Array) -> Expected:
    """Filters and pools: one value from each square window."""
    size = case.size or len(SHARPEN_WEIGHTS)
    pools = case.op.endswith("_pool")
    stride, offsets = (case.stride, np.arange(size)) if pools else (1, np.arange(size) - size // 2)
    shape = case.resized(*((n - size) // stride + 1 for n in case.image_size)) if pools else x.shape

    def at(index: Index) -> Array:
        row, column = (index[case.height_axis + k][:, None] * stride for k in (0, 1))
        return REDUCTIONS[case.op](patches(case, x, index, row + offsets, column + offsets))

    return computed(shape, x.dtype, at, size**2)


REDUCTIONS: dict[str, Callable[[Array], Array]] = {
    "box": lambda windows: windows.mean((1, 2)),
    # `@` would wake BLAS's threads, which go on spinning while the case is timed.
    "gaussian": lambda windows: np.einsum("prc,r,c->p", windows, *[binomial(windows.shape[1])] * 2),
    "dilate": lambda windows: windows.max((1, 2)),
    "erode": lambda windows: windows.min((1, 2)),
    "median": lambda windows: np.median(windows, (1, 2)),
    "sharpen": lambda windows: (windows * SHARPEN_WEIGHTS).sum((1, 2)),
    "max_pool": lambda windows: windows.max((1, 2)),
    "avg_pool": lambda windows: windows.mean((1, 2)),
}

# Along one axis, for each place: the source pixels and their weights.
Taps = tuple[Array, Array]


def _blend(case: Case, x: Array, index: Index, down: Taps, across: Taps) -> Any:
    pixels = patches(case, x, index, down[0], across[0])
    return np.einsum("prc,pr,pc->p", pixels, down[1], across[1])


def _interpolated(expected: Expected, float_error: float) -> Expected:
    floats = np.dtype(expected.dtype).kind == "f"
    return replace(expected, tolerance=(2e-3, float_error) if floats else (0, 1))


def _linear_taps(positions: Array) -> Taps:
    pixels = np.floor(positions)[:, None].astype(np.intp) + np.arange(2)
    return pixels, 1 - abs(pixels - positions[:, None])


def _resize_taps(interpolation: str, places: Array, before: int, after: int) -> Taps:
    scale = before / after
    if interpolation == "linear":
        return _linear_taps((places + 0.5) * scale - 0.5)
    places = places[:, None]
    if interpolation == "nearest":
        return (2 * places + 1) * before // (2 * after), np.ones(places.shape)
    pixels = places * before // after + np.arange(math.ceil(scale) + 1)
    covered = np.minimum(pixels + 1, (places + 1) * scale) - np.maximum(pixels, places * scale)
    return pixels, covered.clip(0) / scale


def _resize(case: Case, x: Array) -> Expected:
    def at(index: Index) -> Any:
        axes = zip(index[case.height_axis :], case.image_size, case.output, strict=False)
        return _blend(case, x, index, *(_resize_taps(case.interpolation, *axis) for axis in axes))

    shape = case.resized(*case.output)
    reads = 4 * math.ceil(x.size / math.prod(shape))
    return _interpolated(computed(shape, x.dtype, at, reads), 1e-3)


def _warp(case: Case, x: Array) -> Expected:
    to_source = np.linalg.inv([*case.matrix, (0, 0, 1)][:3])

    def taps(positions: Array, length: int) -> Taps:
        pixels, weights = _linear_taps(positions)
        return pixels, weights * ((pixels >= 0) & (pixels < length))

    def at(index: Index) -> Any:
        row, column = index[case.height_axis : case.height_axis + 2]
        u, v, w = to_source @ [column, row, np.ones(len(row))]
        return _blend(case, x, index, *map(taps, (v / w, u / w), case.image_size))

    # Positions are float32 on the device, and the image is noise: as steep as an image can be.
    return _interpolated(computed(x.shape, x.dtype, at, 4), 1e-3 + 4e-6 * max(case.image_size))


ORACLES: dict[str, Callable[..., Expected]] = {
    "permute": lambda case, x: Expected.of(x.transpose(case.axes)),
    "gather": _gather,
    "concat": _concat,
    "relu": lambda case, x: pointwise(lambda v: v.clip(0), x, x.dtype),
    "gelu": lambda case, x: pointwise(_gelu, x, x.dtype),
    "cast": _cast,
    "preprocess": _preprocess,
    "softmax": _softmax,
    "integral": _integral,
    "resize": _resize,
    "warp_affine": _warp,
    "warp_perspective": _warp,
    **dict.fromkeys(REDUCTIONS, _windows),
}
