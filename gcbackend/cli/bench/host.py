"""Host arrays for the cases, cut from buffers that last the whole run.

Drawing a gigabyte of random numbers, or touching a gigabyte of new pages, takes far longer than
measuring a case.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gcbackend.cli.bench.cases import Array

# Inputs repeat after this many elements: a prime, so that no shape lines up with it.
_PERIOD = 1_000_003
_BYTE = np.dtype(np.uint8)


class Host:
    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self._noise: dict[np.dtype[Any], Array] = {}
        self._scratch = np.empty(0, _BYTE)

    def bits(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """Random bits. Later arrays share their memory, so they must not be changed."""
        nbytes = math.prod(shape) * np.dtype(dtype).itemsize
        return self._draw(nbytes, _BYTE).view(dtype).reshape(shape)

    def noise(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """The same for arithmetic: floats are normally distributed."""
        if np.dtype(dtype).kind != "f":
            return self.bits(shape, dtype)
        return self._draw(math.prod(shape), np.dtype(dtype)).reshape(shape)

    def scratch(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """An array that is good until the next one is asked for."""
        nbytes = math.prod(shape) * np.dtype(dtype).itemsize
        if len(self._scratch) < nbytes:
            self._scratch = np.empty(nbytes, _BYTE)
        return self._scratch[:nbytes].view(dtype).reshape(shape)

    def _draw(self, count: int, dtype: np.dtype[Any]) -> Array:
        # Each draw starts elsewhere, so that what a case leaves in memory cannot pass the next.
        start = 64 * int(self.rng.integers(_PERIOD // 64))
        if len(self._noise.get(dtype, ())) < start + count:
            rng = self.rng
            period = rng.integers(0, 256, _PERIOD) if dtype == _BYTE else rng.normal(0, 2, _PERIOD)
            self._noise[dtype] = np.tile(period.astype(dtype), count // _PERIOD + 2)
        return self._noise[dtype][start : start + count]
