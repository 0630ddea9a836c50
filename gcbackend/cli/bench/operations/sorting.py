"""The ops that put elements in order. They take several passes, so they count as pipelines."""

import numpy as np

import gcbackend as gcb
from gcbackend.cli.bench.cases import Array, Case
from gcbackend.cli.bench.check import Expected
from gcbackend.cli.bench.operation import Operation, Pipeline


def _order(case: Case, x: Array) -> Array:
    return x.argsort(case.axis, kind="stable").astype(np.int32)


def _top_k(case: Case, x: Array) -> list[Expected]:
    indices = _order(case, -x if x.dtype.kind == "f" else ~x).take(range(case.count), case.axis)
    return [Expected.of(np.take_along_axis(x, indices, case.axis)), Expected.of(indices)]


OPERATIONS: dict[str, Operation] = {
    "argsort": Pipeline(
        lambda case, device: lambda x: gcb.argsort(x, axis=case.axis),
        oracle=lambda case, x: Expected.of(_order(case, x)),
        keys=("axis",),
    ),
    "top_k": Pipeline(
        lambda case, device: lambda x: gcb.top_k(x, case.count, axis=case.axis),
        oracle=_top_k,
        keys=("axis", "count"),
    ),
}
