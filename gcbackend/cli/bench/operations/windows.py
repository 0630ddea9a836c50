"""Filters and pools: one value from each square window."""

from collections.abc import Callable

import numpy as np

import gcbackend as gcb
from gcbackend.cli.bench.cases import SHARPEN_WEIGHTS, Array, Case, binomial
from gcbackend.cli.bench.check import Expected, Index, computed, index_with
from gcbackend.cli.bench.contender import Function
from gcbackend.cli.bench.operation import Operation, SingleCall


def patches(case: Case, x: Array, index: Index, rows: Array, columns: Array) -> Array:
    """For each place, the pixels of its rows and columns, with the border replicated."""
    height, width = case.image_size
    rows, columns = rows.clip(0, height - 1)[:, :, None], columns.clip(0, width - 1)[:, None, :]
    others = [coordinates[:, None, None] for coordinates in index]
    return x[index_with(others, case.height_axis, rows, columns)].astype(np.float64)


def filtered(case: Case, x: Array) -> Expected:
    size = case.size or len(SHARPEN_WEIGHTS)
    pools = case.op.endswith("_pool")
    stride, offsets = (case.stride, np.arange(size)) if pools else (1, np.arange(size) - size // 2)
    shape = case.resized(*((n - size) // stride + 1 for n in case.image_size)) if pools else x.shape

    def at(index: Index) -> Array:
        row, column = (index[case.height_axis + k][:, None] * stride for k in (0, 1))
        return FORMULAS[case.op](patches(case, x, index, row + offsets, column + offsets))

    return computed(shape, x.dtype, at, size**2)


FORMULAS: dict[str, Callable[[Array], Array]] = {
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


def _filter(function: Function, *keys: str) -> Operation:
    return SingleCall(lambda case, x: function(x, case.size), oracle=filtered, keys=("size", *keys))


def _pool(function: Function) -> Operation:
    return SingleCall(
        lambda case, x: function(x, case.size, stride=case.stride),
        oracle=filtered,
        keys=("size", "stride"),
    )


OPERATIONS: dict[str, Operation] = {
    "box": _filter(gcb.box, "margins"),
    "gaussian": _filter(gcb.gaussian),
    "dilate": _filter(gcb.dilate),
    "erode": _filter(gcb.erode),
    "median": _filter(gcb.median),
    "max_pool": _pool(gcb.max_pool),
    "avg_pool": _pool(gcb.avg_pool),
}
