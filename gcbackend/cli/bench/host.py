"""Host arrays for the cases, cut from buffers that last the whole run.

Drawing a gigabyte of random numbers, or touching a gigabyte of new pages, takes far longer than
measuring a case.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gcbackend.cli.bench.cases import MOVES, Case

# Inputs repeat after this many elements: a prime, so that no shape lines up with it.
_PERIOD = 1_000_003
_BYTE = np.dtype(np.uint8)


class Host:
    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)
        self._noise: dict[np.dtype[Any], NDArray[Any]] = {}
        self._scratch = np.empty(0, _BYTE)

    def inputs(self, case: Case) -> list[NDArray[Any]]:
        """Random bits, or normally distributed floats where arithmetic is done on them."""
        dtype, size = np.dtype(case.dtype), math.prod(case.shape)
        if dtype.kind == "f" and case.op not in MOVES:
            values = self._draw(size, dtype)
        else:
            values = self._draw(size * dtype.itemsize, _BYTE).view(dtype)
        if case.op == "concat":
            return _parts(values, case)
        if case.op == "gather":
            return [values.reshape(case.shape), self._indices(case.shape[case.axis], case.count)]
        return [values.reshape(case.shape)]

    def scratch(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """An array that is good until the next one is asked for."""
        nbytes = math.prod(shape) * np.dtype(dtype).itemsize
        if len(self._scratch) < nbytes:
            self._scratch = np.empty(nbytes, _BYTE)
        return self._scratch[:nbytes].view(dtype).reshape(shape)

    def _draw(self, count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        # Each draw starts elsewhere, so that what a case leaves in memory cannot pass the next.
        start = 64 * int(self._rng.integers(_PERIOD // 64))
        if len(self._noise.get(dtype, ())) < start + count:
            rng = self._rng
            period = rng.integers(0, 256, _PERIOD) if dtype == _BYTE else rng.normal(0, 2, _PERIOD)
            self._noise[dtype] = np.tile(period.astype(dtype), count // _PERIOD + 2)
        return self._noise[dtype][start : start + count]

    def _indices(self, length: int, count: int) -> NDArray[np.int32]:
        if count == length:
            return self._rng.permutation(length).astype(np.int32)
        return self._rng.integers(length, size=count, dtype=np.int32)


def _parts(values: NDArray[Any], case: Case) -> list[NDArray[Any]]:
    """Contiguous arrays that make up the case's shape along its axis."""
    before, after = case.shape[: case.axis], case.shape[case.axis + 1 :]
    pieces = np.split(values, [cut * math.prod(before + after) for cut in case.cuts])
    return [x.reshape(*before, n, *after) for x, n in zip(pieces, case.sizes, strict=True)]
