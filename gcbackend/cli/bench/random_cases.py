"""Moves, reductions and filters of random shapes, to find the cliffs that a fixed list misses."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gcbackend.cli.bench.case_files import parse_case
from gcbackend.cli.bench.cases import Case

MOVES = ("permute", "gather", "concat", "split")
REDUCTIONS = ("sum", "max", "mean", "argmax")
FILTERS = ("box", "gaussian", "dilate", "erode", "median")
# One of each element width.
_MOVED_DTYPES = ("uint8", "float16", "float32", "float64", "complex128")
_REDUCED_DTYPES = ("uint8", "int16", "int32", "float16", "float32")
_FILTERED_DTYPES = ("uint8", "uint16", "int16", "int32", "float16", "float32")
_MOST_PARTS = 32
_MOST_CHANNELS = 16
# A batch's pictures have about so many pixels, or more.
_LEAST_PIXELS = 256 * 256


def random_cases(count: int, seed: int, least_bytes: int = 64 << 20) -> list[Case]:
    """`count` each of moves, reductions and filters, on 1 to about 4 times `least_bytes`."""

    def drawn(
        suite: str, ops: Sequence[str], dtypes: Sequence[str], *stream: int
    ) -> Iterator[Case]:
        rng = np.random.default_rng([seed, *stream])
        for number in range(count):
            op, dtype = ops[number % len(ops)], str(rng.choice(dtypes))
            elements = least_bytes * rng.uniform(1, 3) / np.dtype(dtype).itemsize
            is_filter = op in FILTERS
            shape = _images(rng, elements) if is_filter else _shape(rng, elements)
            arguments = _arguments(rng, op, shape)
            name = f"{number} {'x'.join(map(str, shape))} {dtype}"
            if op in REDUCTIONS:
                name += f" over {arguments.get('axes') or [arguments['axis']]}"
            elif is_filter:
                name += f" of size {arguments['size']}"
            entry = {"op": op, "name": name, "shape": shape, "dtype": dtype}
            # Medians are bound by arithmetic, so they are summarised apart.
            yield parse_case(entry | arguments, "random medians" if op == "median" else suite)

    # Published figures name their seed, so each suite has its own stream, which must not change.
    return [
        *drawn("random", MOVES, _MOVED_DTYPES),
        *drawn("random reductions", REDUCTIONS, _REDUCED_DTYPES, 1),
        *drawn("random filters", FILTERS, _FILTERED_DTYPES, 2),
    ]


def _shape(rng: np.random.Generator, elements: float) -> list[int]:
    """Lengths of 2 or more. Their logarithms share out the size, so that short axes are common."""
    rank = int(rng.integers(2, 7))
    shares = rng.dirichlet(np.ones(rank))
    shape = [int(2 * (elements / 2**rank) ** share) for share in shares]
    longest = shape.index(max(shape))
    shape[longest] = math.ceil(elements * shape[longest] / math.prod(shape))
    return shape


def _images(rng: np.random.Generator, elements: float) -> list[int]:
    """HW, HWC or NHWC. Half are batches, and one side is up to 8 times the other."""
    channels = int(rng.choice([1, 1, 2, 3, 3, 4, int(rng.integers(5, _MOST_CHANNELS + 1))]))
    pixels = elements / channels
    pictures = int(max(pixels / _LEAST_PIXELS, 1) ** max(rng.uniform(-1, 1), 0))
    height = math.ceil(math.sqrt(pixels / pictures * 8 ** rng.uniform(-1, 1)))
    width = math.ceil(pixels / pictures / height)
    if pictures > 1:
        return [pictures, height, width, channels]
    return [height, width, channels] if channels > 1 else [height, width]


def _arguments(rng: np.random.Generator, op: str, shape: list[int]) -> dict[str, Any]:
    if op in FILTERS:
        return {"size": int(rng.choice([3, 5, 7]))}
    if op == "permute":
        axes = unchanged = list(range(len(shape)))
        while axes == unchanged:
            axes = rng.permutation(len(shape)).tolist()
        return {"axes": axes}
    if op in ("sum", "max", "mean"):
        # Any set of axes but the empty one is as likely as any other.
        chosen = int(rng.integers(1, 2 ** len(shape)))
        return {"axes": [axis for axis in range(len(shape)) if chosen >> axis & 1]}
    axis = int(rng.integers(len(shape)))
    if op == "argmax":
        return {"axis": axis}
    length = shape[axis]
    if op == "gather":
        return {"axis": axis, "count": math.ceil(length * rng.choice([1, rng.uniform(1, 1.5)]))}
    parts = min(length, round(_MOST_PARTS ** rng.uniform(0.2, 1)))
    cuts = np.sort(rng.choice(length - 1, parts - 1, replace=False)) + 1
    return {"axis": axis, "sizes": np.diff([0, *cuts, length]).tolist()}
