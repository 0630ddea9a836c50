"""Connected regions with NumPy."""

import itertools

import numpy as np

from gcbackend.core.numbers import Array


def labels_of(mask: Array, connectivity: int) -> Array:
    """One boolean image's regions, numbered from 1 in the order of their first elements."""
    starts = mask.copy()
    starts[..., 1:] &= ~mask[..., :-1]
    # Each run along a row has a number, and the background has 0.
    runs = np.cumsum(starts, dtype=np.int32).reshape(mask.shape) * mask
    parents = np.arange(np.count_nonzero(starts) + 1, dtype=np.int32)
    for step in itertools.product((-1, 0, 1), repeat=mask.ndim):
        if step[:-1] > (0,) * (mask.ndim - 1) and np.count_nonzero(step) <= connectivity:
            here, there = (
                tuple(slice(max(sign * n, 0), min(sign * n, 0) or None) for n in step)
                for sign in (-1, 1)
            )
            touches = mask[here] & mask[there] & (starts[here] | starts[there])
            parents = _united(parents, runs[here][touches], runs[there][touches])
    labels: Array = np.cumsum(parents == np.arange(parents.size), dtype=np.int32) - 1
    return labels[parents][runs]


def _united(roots: Array, ones: Array, others: Array) -> Array:
    """Each node's root, the lowest of its tree, once these pairs are joined."""
    while (apart := roots[ones] != roots[others]).any():
        ones, others = roots[ones[apart]], roots[others[apart]]
        np.minimum.at(roots, np.maximum(ones, others), np.minimum(ones, others))
        while ((higher := roots[roots]) != roots).any():
            roots = higher
    return roots
