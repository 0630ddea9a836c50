"""Filters and pools: one value from each square or cubic window."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

import gcbackend as gcb
from gcbackend.cli.bench.cases import SHARPEN_WEIGHTS, Array, Case, gaussian_weights
from gcbackend.cli.bench.check import Expected, Index, computed
from gcbackend.cli.bench.contender import Function
from gcbackend.cli.bench.operation import Operation, SingleCall


def patches(case: Case, x: Array, index: Index, *lines: Array) -> Array:
    """For each place, the pixels of its `lines` along the filtered axes. The border replicates."""
    key = [places.reshape(-1, *[1] * len(lines)) for places in index]
    for number, (axis, places) in enumerate(zip(case.filtered_axes, lines, strict=True)):
        others = [1 + other for other in range(len(lines)) if other != number]
        key[axis] = np.expand_dims(places.clip(0, x.shape[axis] - 1), others)
    return x[tuple(key)].astype(np.float64)


def filtered(case: Case, x: Array) -> Expected:
    size = case.size or len(SHARPEN_WEIGHTS)
    pools = case.op.endswith("_pool")
    stride, offsets = (case.stride, np.arange(size)) if pools else (1, np.arange(size) - size // 2)
    shape = case.resized(*((n - size) // stride + 1 for n in case.image_size)) if pools else x.shape
    taps = size ** len(case.filtered_axes)

    def at(index: Index) -> Array:
        lines = (index[axis][:, None] * stride + offsets for axis in case.filtered_axes)
        return FORMULAS[case.op](case, patches(case, x, index, *lines).reshape(-1, taps))

    expected = computed(shape, x.dtype, at, taps)
    return replace(expected, tolerance=(0, 1)) if case.sigma and x.dtype.kind != "f" else expected


def _blurred(case: Case, windows: Array) -> Any:
    weights = reduce(np.multiply.outer, [gaussian_weights(case)] * len(case.filtered_axes))
    # `@` would wake BLAS's threads, which go on spinning while the case is timed.
    return np.einsum("pt,t->p", windows, weights.ravel())


# Each row of `windows` is one window's pixels.
FORMULAS: dict[str, Callable[[Case, Array], Array]] = {
    "box": lambda case, windows: windows.mean(1),
    "gaussian": _blurred,
    "dilate": lambda case, windows: windows.max(1),
    "erode": lambda case, windows: windows.min(1),
    "median": lambda case, windows: np.sort(windows)[:, windows.shape[1] // 2],
    "sharpen": lambda case, windows: (windows * SHARPEN_WEIGHTS.ravel()).sum(1),
    "max_pool": lambda case, windows: windows.max(1),
    "avg_pool": lambda case, windows: windows.mean(1),
}


def _check_volume(case: Case) -> None:
    if case.volume and (len(case.shape) != 3 or case.margins):
        raise ValueError("a volume has a shape of three axes, and no margins")


def _filter(function: Function, *keys: str) -> Operation:
    def call(case: Case, x: Any) -> Any:
        options = {"sigma": case.sigma} if case.sigma else {}
        return function(x, case.size, layout="DHW" if case.volume else None, **options)

    return SingleCall(call, oracle=filtered, keys=("size", "volume", *keys), validate=_check_volume)


def _pool(function: Function) -> Operation:
    return SingleCall(
        lambda case, x: function(x, case.size, stride=case.stride),
        oracle=filtered,
        keys=("size", "stride"),
    )


OPERATIONS: dict[str, Operation] = {
    "box": _filter(gcb.box, "margins"),
    "gaussian": _filter(gcb.gaussian, "sigma"),
    "dilate": _filter(gcb.dilate),
    "erode": _filter(gcb.erode),
    "median": _filter(gcb.median),
    "max_pool": _pool(gcb.max_pool),
    "avg_pool": _pool(gcb.avg_pool),
}
