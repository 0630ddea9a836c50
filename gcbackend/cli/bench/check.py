"""Compare a result with an oracle: whole if it is small, else at many sampled places."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gcbackend.cli.bench.cases import Array

# One array of coordinates per axis.
Index = tuple[NDArray[np.intp], ...]

FLOAT_TOLERANCES = {"float32": (1e-4, 1e-5), "float16": (2e-3, 1e-3)}

_MOST_SAMPLES = 1 << 18
_MOST_READS = 1 << 22
_EDGE_WIDTH = 4


class WrongResultError(Exception):
    """A result differs from its oracle."""


@dataclass(frozen=True)
class Expected:
    """An array whose elements are worked out only where they are asked for."""

    shape: tuple[int, ...]
    dtype: DTypeLike
    at: Callable[[Index], Array]
    # How many input elements one element costs.
    reads: int = 1
    # Relative and absolute. None asks for the same bits.
    tolerance: tuple[float, float] | None = None

    @classmethod
    def of(cls, array: Array) -> Self:
        return cls(array.shape, array.dtype, array.__getitem__)

    def whole(self) -> Array:
        index = np.unravel_index(np.arange(math.prod(self.shape)), self.shape)
        return self.at(index).astype(self.dtype).reshape(self.shape)


def computed(
    shape: tuple[int, ...], dtype: DTypeLike, at: Callable[[Index], Array], reads: int = 1
) -> Expected:
    """Real values as a tensor holds them: floats closely, integers rounded and saturated."""
    stored: np.dtype[Any] = np.dtype(dtype)
    if stored.kind == "f":
        return Expected(shape, dtype, at, reads, FLOAT_TOLERANCES.get(stored.name, (0, 0)))
    limits = np.iinfo(stored)
    return Expected(
        shape, dtype, lambda index: np.floor(at(index) + 0.5).clip(limits.min, limits.max), reads
    )


def index_with(index: Sequence[Any], axis: int, *coordinates: Any) -> Index:
    """The index with other coordinates from `axis` on."""
    return (*index[:axis], *coordinates, *index[axis + len(coordinates) :])


def check(result: Array, expected: Expected, parts: int = 1) -> None:
    """Raise WrongResultError on any difference. The `parts` of a result share the samples."""
    dtype = np.dtype(expected.dtype)
    if (result.shape, result.dtype) != (expected.shape, dtype):
        raise WrongResultError(
            f"got {result.dtype} {result.shape}, expected {dtype} {expected.shape}"
        )
    samples = min(_MOST_SAMPLES // parts, _MOST_READS // expected.reads)
    index = _sample(result.shape, max(samples, 64))
    got, wanted = np.atleast_1d(result[index], expected.at(index))
    if expected.tolerance is None:
        bits = f"V{dtype.itemsize}"
        wrong = got.view(bits) != wanted.astype(dtype).view(bits)
    else:
        with np.errstate(invalid="ignore"):  # A wrong result may hold any bits.
            wrong = ~np.isclose(got.astype(np.float64), wanted, *expected.tolerance)
    if wrong.any():
        first = wrong.argmax()
        raise WrongResultError(
            f"{wrong.sum()} of {len(wrong)} checked elements are wrong: at "
            f"{[int(axis[first]) for axis in index]} got {got[first]}, expected {wanted[first]}"
        )


def _sample(shape: tuple[int, ...], count: int) -> Index:
    """A quarter each: the first elements, the last, anywhere, and on the edges and corners."""
    if not shape:
        return ()
    size = math.prod(shape)
    if size <= count:
        return np.unravel_index(np.arange(size), shape)
    rng, quarter = np.random.default_rng(0), count // 4
    flat = [np.arange(quarter), np.arange(size - quarter, size), rng.integers(0, size, 2 * quarter)]
    index = np.unravel_index(np.concatenate(flat), shape)
    for coordinates, length in zip(index, shape, strict=True):
        near_edge = rng.integers(-_EDGE_WIDTH, _EDGE_WIDTH, quarter) % length
        np.copyto(coordinates[-quarter:], near_edge, where=rng.random(quarter) < 0.5)
    return index
