"""Reductions, scans and histograms."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import gcbackend as gcb
from gcbackend.cli.bench.cases import Array, Case
from gcbackend.cli.bench.check import FLOAT_TOLERANCES, Expected, Index, index_with
from gcbackend.cli.bench.contender import Function
from gcbackend.cli.bench.host import Host
from gcbackend.cli.bench.operation import Operation, SingleCall, noise

# What sums are accumulated in, for each kind of dtype.
_TOTALS = {"b": np.int64, "i": np.int64, "u": np.uint64, "f": np.float64}


def _reduced(x: Array, axes: tuple[int, ...], dtype: DTypeLike, formula: Function) -> Expected:
    """`formula` is one of NumPy's reductions."""
    kept, length = x.ndim - len(axes), math.prod(x.shape[axis] for axis in axes)
    lines = np.moveaxis(x, axes, range(kept, x.ndim))

    def at(index: Index) -> Array:
        return np.asarray(formula(lines[index].reshape(-1, length), axis=1))

    return Expected(lines.shape[:kept], dtype, at, length)


def _rounded(expected: Expected, dtype: DTypeLike, spread: float) -> Expected:
    """The terms of a sum cancel, so its error follows the spread of such sums and not its size."""
    relative, _ = FLOAT_TOLERANCES.get(np.dtype(dtype).name, FLOAT_TOLERANCES["float32"])

    def at(index: Index) -> Array:
        with np.errstate(over="ignore"):  # A long sum may be too large for float16.
            return expected.at(index).astype(dtype)

    return replace(expected, dtype=dtype, at=at, tolerance=(relative, relative * spread))


def _sum(case: Case, x: Array) -> Expected:
    total = _TOTALS[x.dtype.kind]
    sums = _reduced(x, case.axes, total, partial(np.sum, dtype=total))
    return _rounded(sums, x.dtype, math.sqrt(sums.reads)) if x.dtype.kind == "f" else sums


def _mean(case: Case, x: Array) -> Expected:
    means = _reduced(x, case.axes, np.float64, partial(np.mean, dtype=np.float64))
    dtype, scale = (x.dtype, 1) if x.dtype.kind == "f" else (np.dtype("f4"), np.iinfo(x.dtype).max)
    return _rounded(means, dtype, scale / math.sqrt(means.reads))


def _cumulative_sum(case: Case, x: Array) -> Expected:
    sums = Expected.of(x.cumsum(case.axis, _TOTALS[x.dtype.kind]))
    return _rounded(sums, x.dtype, math.sqrt(x.shape[case.axis])) if x.dtype.kind == "f" else sums


def _noise_with_peaks(case: Case, host: Host) -> list[Array]:
    """A long line of random integers reaches its maximum early, and would hide a lost tail."""
    x, length = host.noise(case.shape, case.dtype), math.prod(case.shape[a] for a in case.axes)
    if x.dtype.kind in "iu" and length > 256:
        x = x >> 1
        x.reshape(-1)[:: -length - 1] = np.iinfo(x.dtype).max
    return [x]


def _check_axes(case: Case) -> None:
    if not case.axes or len(set(case.axes)) < len(case.axes):
        raise ValueError(f"axes must name one or more axes, each once, got {list(case.axes)}")


def _noise_or_flat(case: Case, host: Host) -> list[Array]:
    return [np.full(case.shape, 200, case.dtype)] if case.flat else noise(case, host)


def _histogram(case: Case, x: Array) -> Expected:
    # In pieces, since bincount makes a copy with 8 bytes an element.
    pieces = np.array_split(x.reshape(-1), 1 + (x.size >> 20))
    return Expected.of(np.array([np.bincount(p, minlength=256) for p in pieces]).sum(0, np.int64))


def _check_bytes(case: Case) -> None:
    if case.dtype != "uint8":
        raise ValueError(f"a histogram case needs a dtype of uint8, got {case.dtype}")


def _softmax(case: Case, x: Array) -> Expected:
    length = x.shape[case.axis]

    def at(index: Index) -> Any:
        rows = x[index_with([i[:, None] for i in index], case.axis, np.arange(length))]
        return np.exp(x[index], dtype=np.float64) / np.exp(rows, dtype=np.float64).sum(1)

    # The usual absolute tolerance is larger than a long row's values.
    relative, _ = FLOAT_TOLERANCES[case.dtype]
    return Expected(x.shape, x.dtype, at, length, (relative, 1e-7))


def _integral(case: Case, x: Array) -> Expected:
    total = np.dtype({"u": np.uint32, "i": np.int32, "f": np.float64}[x.dtype.kind])
    sums = x.cumsum(case.height_axis + 1, total)
    rows = np.moveaxis(sums, case.height_axis, 0)
    for row in range(1, len(rows)):  # Many times faster than a cumsum across rows.
        rows[row] += rows[row - 1]
    if x.dtype.kind != "f":
        return Expected.of(sums)
    return _rounded(Expected.of(sums), np.float32, math.sqrt(math.prod(case.image_size)))


_over_axes = partial(SingleCall, keys=("axes",), validate=_check_axes)

OPERATIONS: dict[str, Operation] = {
    "sum": _over_axes(lambda case, x: gcb.sum(x, axis=case.axes), oracle=_sum),
    "mean": _over_axes(lambda case, x: gcb.mean(x, axis=case.axes), oracle=_mean),
    "max": _over_axes(
        lambda case, x: gcb.max(x, axis=case.axes),
        oracle=lambda case, x: _reduced(x, case.axes, x.dtype, np.max),
        inputs=_noise_with_peaks,
    ),
    "argmax": SingleCall(
        lambda case, x: gcb.argmax(x, axis=case.axis),
        oracle=lambda case, x: _reduced(x, (case.axis,), np.int32, np.argmax),
        keys=("axis",),
    ),
    "cumulative_sum": SingleCall(
        lambda case, x: gcb.cumulative_sum(x, axis=case.axis),
        oracle=_cumulative_sum,
        keys=("axis",),
    ),
    "histogram": SingleCall(
        lambda case, x: gcb.histogram(x, 256, (0, 256)),
        oracle=_histogram,
        keys=("flat",),
        validate=_check_bytes,
        inputs=_noise_or_flat,
    ),
    "integral": SingleCall(lambda case, x: gcb.integral(x), oracle=_integral),
    "softmax": SingleCall(
        lambda case, x: gcb.softmax(x, case.axis), oracle=_softmax, keys=("axis",)
    ),
}
