"""The arguments of the cases in which they change with every call.

Each library, and the oracle, draws the same endless series, so no repeat finds them in a cache.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gcbackend.cli.bench.cases import Case

_RANGES = {"threshold": (96.0, 160.0), "gain": (0.5, 2.0)}
# So many are drawn at once, or NumPy's calls would be a tenth of what is timed.
_FRAMES = 32


def matrices(case: Case) -> Iterator[NDArray[np.float64]]:
    """`count` at a time. Each turns and scales a face somewhere in the frame to fill the output."""
    rng, shape = np.random.default_rng(0), (_FRAMES, case.count, 4)
    (height, width), middle = case.image_size, complex(*case.output[::-1]) / 2
    while True:
        scale, angle, x, y = rng.uniform((0.3, -0.5, 0, 0), (1.2, 0.5, width, height), shape).T
        turn = scale * np.exp(1j * angle)
        images = np.stack([turn, 1j * turn, middle - turn * (x + 1j * y)]).T
        yield from np.stack([images.real, images.imag], 2)


def boxes(case: Case) -> Iterator[NDArray[np.float32]]:
    """`count` of x1, y1, x2, y2 at a time, with a tenth to a half of the frame's sides."""
    rng, frame = np.random.default_rng(0), np.array(case.image_size[::-1])
    shape = _FRAMES, case.count, 2
    while True:
        sizes = rng.integers(frame // 10, frame // 2, shape, endpoint=True).clip(1)
        starts = rng.integers(frame - sizes, endpoint=True)
        yield from np.dstack([starts, starts + sizes]).astype(np.float32)


def crops(case: Case) -> Iterator[list[tuple[slice, slice]]]:
    """The same boxes, as indices."""
    for corners in boxes(case):
        yield [(slice(y1, y2), slice(x1, x2)) for x1, y1, x2, y2 in corners.astype(int).tolist()]


def numbers(case: Case) -> Iterator[list[Any]]:
    """A threshold or a gain for each of `count` frames."""
    rng = np.random.default_rng(0)
    while True:
        values = rng.uniform(*_RANGES[case.op], case.count).tolist()
        yield list(map(np.array, values)) if case.given_as == "array" else values
