"""The ops that take each element by itself."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

import gcbackend as gcb
from gcbackend.cli.bench.cases import MEAN, STD, Array, Case
from gcbackend.cli.bench.check import Expected, computed
from gcbackend.cli.bench.operation import Operation, SingleCall


def pointwise(formula: Callable[[Array], Array], x: Array, dtype: DTypeLike) -> Expected:
    return computed(x.shape, dtype, lambda index: formula(x[index].astype(np.float64)))


def _gelu(x: Array) -> Array:
    return np.array([v * (1 + math.erf(v / math.sqrt(2))) / 2 for v in x.tolist()])


def _cast(case: Case, x: Array) -> Expected:
    return pointwise(np.positive if np.dtype(case.to).kind == "f" else np.rint, x, case.to)


def _preprocessed(case: Case, x: Array) -> Expected:
    planes = x.transpose(0, 3, 1, 2)
    return computed(planes.shape, "float16", lambda i: (planes[i] - MEAN[i[1]]) / STD[i[1]])


def preprocess(x: gcb.Tensor) -> gcb.Tensor:
    return gcb.normalize(x, MEAN, STD, dtype="float16", to_layout="NCHW")


OPERATIONS: dict[str, Operation] = {
    "relu": SingleCall(
        lambda case, x: gcb.relu(x),
        oracle=lambda case, x: pointwise(lambda v: v.clip(0), x, x.dtype),
    ),
    "gelu": SingleCall(
        lambda case, x: gcb.gelu(x), oracle=lambda case, x: pointwise(_gelu, x, x.dtype)
    ),
    "cast": SingleCall(lambda case, x: gcb.cast(x, case.to), oracle=_cast, keys=("to",)),
    "preprocess": SingleCall(lambda case, x: preprocess(x), oracle=_preprocessed),
}
