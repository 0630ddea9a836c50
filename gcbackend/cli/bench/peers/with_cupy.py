"""CuPy, with its ndimage for filters and geometry."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import numpy as np
from cupyx.scipy import ndimage, special
from numpy.typing import NDArray

from gcbackend.cli.bench.cases import (
    CLAHE_CLIP_LIMIT,
    CLAHE_TILES,
    LUMA,
    SHARPEN_WEIGHTS,
    Case,
    gaussian_weights,
)
from gcbackend.cli.bench.contender import Contender, Function, refuse_wide_median
from gcbackend.cli.bench.peers.numpy_style import numpy_style, stored

_REPLICATE = "nearest"
# Blends the tables of the four tiles nearest to the pixel at `down` and `across`, counted in tiles.
_BLEND_TABLES = """
float row = floorf(down), column = floorf(across), sum = 0;
for (int dy = 0; dy < 2; dy++) for (int dx = 0; dx < 2; dx++) {
    int tile = min(max(int(row) + dy, 0), n - 1) * n + min(max(int(column) + dx, 0), n - 1);
    sum += tables[256 * tile + x] * fabsf(down - row + dy - 1) * fabsf(across - column + dx - 1);
}
y = rintf(sum);
"""


class CuPy(Contender):
    def __init__(self) -> None:
        name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
        self.description = f"{cupy.__version__} on {name}"

    def upload(self, array: NDArray[Any]) -> Any:
        return cupy.asarray(array)

    def function(self, case: Case) -> Function | None:
        functions: dict[str, Function] = numpy_style(cupy, case) | {
            "softmax": lambda x: special.softmax(x, case.axis),
            "gelu": lambda x: x * special.ndtr(x).astype(x.dtype, copy=False),
            # Unlike bincount, this needs no passes to find the least and greatest value.
            "histogram": lambda x: cupy.histogram(x, 256, (0, 256))[0],
            "top_k": lambda x: _top_k(case, x),
            "equalize": _equalize,
            "label": ndimage.label,
        }
        if case.op in functions:
            return functions[case.op]
        build = _IMAGE_FUNCTIONS.get(case.op)
        return build(case) if build else None

    def wait(self, result: Any) -> None:
        cupy.cuda.Device().synchronize()

    def forget(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()


def _top_k(case: Case, x: Any) -> Any:
    """CuPy has none, so whole lines are sorted."""
    order = (-x if x.dtype.kind == "f" else ~x).argsort(case.axis)
    indices = order[(slice(None),) * case.axis + (slice(case.count),)].copy()
    return cupy.take_along_axis(x, indices, case.axis), indices


def _equalize(x: Any) -> Any:
    """CuPy has none, so a table is made from the histogram."""
    below = cupy.histogram(x, 256, (0, 256))[0].cumsum()
    return stored(cupy, below * (255 / x.size), x.dtype).take(x)


def _clahe(case: Case) -> Function:
    """CuPy has none, so all tiles are counted in one histogram, and a kernel looks pixels up."""
    n, sides = CLAHE_TILES, [-(-length // CLAHE_TILES) for length in case.shape]
    area, axes = sides[0] * sides[1], zip(case.shape, sides, strict=True)
    rows, columns = (cupy.arange(length, dtype="f4") / side for length, side in axes)
    row_bins, column_bins = rows.astype("u2")[:, None] * (256 * n), columns.astype("u2") * 256
    down, across = rows[:, None] - 0.5, columns - 0.5
    bins_of = cupy.ElementwiseKernel("uint8 x, T a, T b", "T y", "y = x + a + b", "clahe_bins")
    parameters = "uint8 x, float32 down, float32 across, raw float32 tables, int32 n"
    look_up = cupy.ElementwiseKernel(parameters, "uint8 y", _BLEND_TABLES, "clahe")

    def clahe(x: Any) -> Any:
        counts = cupy.bincount(bins_of(x, row_bins, column_bins).ravel(), minlength=256 * n * n)
        clipped = counts.reshape(-1, 256).clip(None, CLAHE_CLIP_LIMIT * area / 256)
        sums = (clipped + (area - clipped.sum(1, keepdims=True)) / 256).cumsum(1)
        return look_up(x, down, across, cupy.rint(sums * (255 / area)).astype("f4"), n)

    return clahe


def _kernel(case: Case, parameters: str, formula: str) -> Any:
    """A user's own kernel, from a formula in float32."""
    value = formula if np.dtype(case.dtype).kind == "f" else f"rintf({formula})"
    return cupy.ElementwiseKernel(parameters, "T y", f"y = {value}", case.op)


def _blend(case: Case) -> Any:
    formula = "float(a) + (float(b) - float(a)) * (mask * (1.0f / 255))"
    return _kernel(case, "T a, T b, uint8 mask", formula)


def _grey(case: Case) -> Function:
    formula = "{}f * float(r) + {}f * float(g) + {}f * float(b)".format(*LUMA)
    kernel = _kernel(case, "T r, T g, T b", formula)
    return lambda x: kernel(x[..., :1], x[..., 1:2], x[..., 2:])


def _window(case: Case, size: int) -> list[int]:
    return [size if axis in case.filtered_axes else 1 for axis in range(len(case.shape))]


def _sized(image_filter: Function, case: Case) -> Function:
    refuse_wide_median(case)
    window = _window(case, case.size)
    return lambda x: image_filter(x, size=window, mode=_REPLICATE)


def _gaussian(case: Case) -> Function:
    weights = cupy.asarray(gaussian_weights(case), "float32")

    def blur(x: Any) -> Any:
        for axis in case.filtered_axes:
            x = ndimage.correlate1d(x, weights, axis, mode=_REPLICATE)
        return x

    return blur


def _sharpen(case: Case) -> Function:
    weights = cupy.asarray(SHARPEN_WEIGHTS.reshape(_window(case, 3)))
    return lambda x: stored(cupy, ndimage.correlate(x, weights, "f4", mode=_REPLICATE), x.dtype)


def _resize(case: Case) -> Function | None:
    if case.interpolation == "area":
        return None
    zoom = np.divide(case.resized(*case.output), case.shape).tolist()
    order = int(case.interpolation == "linear")
    return lambda x: ndimage.zoom(x, zoom, order=order, mode=_REPLICATE, grid_mode=True)


def _warp_affine(case: Case) -> Function:
    # ndimage maps output to input, over every axis, with rows before columns.
    rank = len(case.shape)
    places = [case.height_axis + 1, case.height_axis, rank]
    matrix = np.eye(rank + 1)
    matrix[np.ix_(places, places)] = np.linalg.inv([*case.matrix, (0, 0, 1)])
    on_device = cupy.asarray(matrix)
    return lambda x: ndimage.affine_transform(x, on_device, order=1, mode="grid-constant")


_IMAGE_FUNCTIONS: dict[str, Callable[[Case], Function | None]] = {
    "box": partial(_sized, ndimage.uniform_filter),
    "dilate": partial(_sized, ndimage.maximum_filter),
    "erode": partial(_sized, ndimage.minimum_filter),
    "median": partial(_sized, ndimage.median_filter),
    "gaussian": _gaussian,
    "sharpen": _sharpen,
    "clahe": _clahe,
    "blend": _blend,
    "grey": _grey,
    "resize": _resize,
    "warp_affine": _warp_affine,
}
