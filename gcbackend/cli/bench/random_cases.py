"""Moves of random shapes, to find the cliffs that a fixed list misses."""

import math
from typing import Any

import numpy as np

from gcbackend.cli.bench.case_files import parse_case
from gcbackend.cli.bench.cases import Case

MOVES = ("permute", "gather", "concat", "split")
# One of each element width.
_DTYPES = ("uint8", "float16", "float32", "float64", "complex128")
_MOST_PARTS = 32


def random_cases(count: int, seed: int, least_bytes: int = 64 << 20) -> list[Case]:
    """Each move in turn, of rank 2 to 6, on `least_bytes` to about four times as much."""
    rng = np.random.default_rng(seed)
    cases = []
    for number in range(count):
        op, dtype = MOVES[number % len(MOVES)], str(rng.choice(_DTYPES))
        elements = least_bytes * rng.uniform(1, 3) / np.dtype(dtype).itemsize
        shape = _shape(rng, int(rng.integers(2, 7)), elements)
        name = f"{number} {'x'.join(map(str, shape))} {dtype}"
        entry = {"op": op, "name": name, "shape": shape, "dtype": dtype}
        cases.append(parse_case(entry | _arguments(rng, op, shape), "random"))
    return cases


def _shape(rng: np.random.Generator, rank: int, elements: float) -> list[int]:
    """Lengths of 2 or more. Their logarithms share out the size, so that short axes are common."""
    shares = rng.dirichlet(np.ones(rank))
    shape = [int(2 * (elements / 2**rank) ** share) for share in shares]
    longest = shape.index(max(shape))
    shape[longest] = math.ceil(elements * shape[longest] / math.prod(shape))
    return shape


def _arguments(rng: np.random.Generator, op: str, shape: list[int]) -> dict[str, Any]:
    if op == "permute":
        axes = unchanged = list(range(len(shape)))
        while axes == unchanged:
            axes = rng.permutation(len(shape)).tolist()
        return {"axes": axes}
    axis = int(rng.integers(len(shape)))
    length = shape[axis]
    if op == "gather":
        return {"axis": axis, "count": math.ceil(length * rng.choice([1, rng.uniform(1, 1.5)]))}
    parts = min(length, round(_MOST_PARTS ** rng.uniform(0.2, 1)))
    cuts = np.sort(rng.choice(length - 1, parts - 1, replace=False)) + 1
    return {"axis": axis, "sizes": np.diff([0, *cuts, length]).tolist()}
