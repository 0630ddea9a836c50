"""Where a tensor's elements lie in a buffer."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# A position or a range of them for each axis, with None where an axis is inserted. Unlike slices,
# ranges can be hashed.
Key = tuple[int | range | None, ...]


class View(NamedTuple):
    """An element is at byte `offset + sum(index * strides)`. Strides may be zero or negative."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @staticmethod
    def dense(dtype: np.dtype[Any], shape: Sequence[int], offset: int = 0) -> "View":
        return View(dtype, tuple(shape), dense_strides(shape, dtype.itemsize), offset)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def extent(self) -> tuple[int, int]:
        """The lowest byte of any element, and the byte after the highest."""
        dtype, shape, strides, start = self
        stop = start + dtype.itemsize
        # A strict zip would double the time, and every new view comes here.
        for axis, length in enumerate(shape):
            if not length:
                return 0, 0
            if (span := (length - 1) * strides[axis]) < 0:
                start += span
            else:
                stop += span
        return start, stop

    @property
    def is_dense(self) -> bool:
        """Whether the elements follow one another in row-major order, from `offset` on."""
        step = self.dtype.itemsize
        for length, stride in zip(reversed(self.shape), reversed(self.strides), strict=True):
            if length != 1 and stride != step:
                return 0 in self.shape
            step *= length
        return True

    @property
    def varying_axes(self) -> list[int]:
        """Those along which the elements are not one and the same."""
        steps = enumerate(zip(self.shape, self.strides, strict=True))
        return [axis for axis, (length, stride) in steps if length > 1 and stride]

    def shifted(self, nbytes: int) -> "View":
        dtype, shape, strides, offset = self
        return View(dtype, shape, strides, offset + nbytes) if nbytes else self

    def at(self, key: Iterable[int | range | None]) -> "View":
        """What NumPy's basic indexing selects. The key has an entry for every axis."""
        offset, old = self.offset, iter(self.strides)
        shape, strides = [], []
        for item in key:
            if item is None:
                shape.append(1)
                strides.append(0)
            elif isinstance(item, int):
                offset += item * next(old)
            else:
                stride = next(old)
                offset += item.start * stride
                shape.append(len(item))
                strides.append(item.step * stride)
        return View(self.dtype, tuple(shape), tuple(strides), offset)

    def permuted(self, axes: Sequence[int]) -> "View":
        shape, strides = [self.shape[a] for a in axes], [self.strides[a] for a in axes]
        return View(self.dtype, tuple(shape), tuple(strides), self.offset)

    def broadcast_to(self, shape: tuple[int, ...]) -> "View":
        """The caller has checked the shape. Leading axes of length 1 may be dropped."""
        steps = zip(self.shape, self.strides, strict=True)
        strides = [0] * len(shape) + [stride * (length != 1) for length, stride in steps]
        return View(self.dtype, shape, tuple(strides[len(self.shape) :]), self.offset)

    def reshaped(self, shape: tuple[int, ...]) -> "View | None":
        """The same elements in the same order, if strides can express that."""
        if self.is_dense:
            return View.dense(self.dtype, shape, self.offset)
        runs: list[tuple[int, int]] = []
        for length, stride in zip(self.shape, self.strides, strict=True):
            if length > 1:
                continues = runs and runs[-1][1] == length * stride
                runs.append((runs.pop()[0] * length if continues else length, stride))
        strides, (left, stride) = [], runs.pop()
        for length in reversed(shape):
            if left == 1 < length:
                left, stride = runs.pop()
            if left % length:
                return None
            strides.append(stride)
            left, stride = left // length, stride * length
        return View(self.dtype, shape, tuple(reversed(strides)), self.offset)

    def tidied(self) -> "View":
        """Where any stride would do, with the one that a dense view has."""
        if 0 in self.shape:
            return View.dense(self.dtype, self.shape)
        if 1 not in self.shape:
            return self
        strides, inner = list(self.strides), self.dtype.itemsize
        for axis in reversed(range(len(strides))):
            if self.shape[axis] == 1:
                strides[axis] = inner
            inner = abs(strides[axis]) * self.shape[axis]
        return View(self.dtype, self.shape, tuple(strides), self.offset)

    def array(self, buffer: Any) -> NDArray[Any]:
        """The elements of a buffer in host memory, with no copy."""
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        return np.ndarray(self.shape, self.dtype, buffer, self.offset, self.strides)


def dense_strides(shape: Sequence[int], itemsize: int) -> tuple[int, ...]:
    strides = []
    for length in reversed(shape):
        strides.append(itemsize)
        itemsize *= length
    return tuple(reversed(strides))
