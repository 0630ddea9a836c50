"""Reductions and scans."""

import math
from typing import Any

import numpy as np

import gcbackend as gcb
from gcbackend.cli.bench.cases import Array, Case
from gcbackend.cli.bench.check import FLOAT_TOLERANCES, Expected, Index, index_with
from gcbackend.cli.bench.operation import Operation, SingleCall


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
    # The terms cancel, so rounding errors follow the spread of the sums and not their size.
    spread = math.sqrt(math.prod(case.image_size))
    return Expected(x.shape, np.float32, sums.__getitem__, tolerance=(1e-4, 1e-4 * spread))


OPERATIONS: dict[str, Operation] = {
    "integral": SingleCall(lambda case, x: gcb.integral(x), oracle=_integral),
    "softmax": SingleCall(
        lambda case, x: gcb.softmax(x, case.axis), oracle=_softmax, keys=("axis",)
    ),
}
