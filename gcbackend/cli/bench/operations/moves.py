"""The ops that change no bit."""

import math

import numpy as np

import gcbackend as gcb
from gcbackend.cli.bench.cases import Array, Case
from gcbackend.cli.bench.check import Expected, Index, index_with
from gcbackend.cli.bench.host import Host
from gcbackend.cli.bench.operation import Operation, SingleCall


def _bits(case: Case, host: Host) -> list[Array]:
    return [host.bits(case.shape, case.dtype)]


def permuted(case: Case, x: Array) -> Expected:
    return Expected.of(x.transpose(case.axes))


def check_permutation(case: Case) -> None:
    rank = len(case.shape)
    if sorted(case.axes) != list(range(rank)):
        raise ValueError(f"axes must name each of the {rank} axes once, got {list(case.axes)}")


def _source_and_indices(case: Case, host: Host) -> list[Array]:
    length = case.shape[case.axis]
    if case.count == length:
        return [*_bits(case, host), host.rng.permutation(length).astype(np.int32)]
    return [*_bits(case, host), host.rng.integers(length, size=case.count, dtype=np.int32)]


def _gather(case: Case, x: Array, indices: Array) -> Expected:
    axis = case.axis
    shape = (*x.shape[:axis], len(indices), *x.shape[axis + 1 :])
    return Expected(shape, x.dtype, lambda index: x[index_with(index, axis, indices[index[axis]])])


def _parts(case: Case, host: Host) -> list[Array]:
    before, after = case.shape[: case.axis], case.shape[case.axis + 1 :]
    values = host.bits(case.shape, case.dtype).reshape(-1)
    pieces = np.split(values, [cut * math.prod(before + after) for cut in case.cuts])
    return [x.reshape(*before, n, *after) for x, n in zip(pieces, case.sizes, strict=True)]


def _concat(case: Case, *parts: Array) -> Expected:
    def at(index: Index) -> Array:
        along = index[case.axis]
        values = np.empty(len(along), case.dtype)
        for start, part in zip([0, *case.cuts], parts, strict=True):
            inside = np.flatnonzero((start <= along) & (along < start + part.shape[case.axis]))
            chosen = [coordinates[inside] for coordinates in index]
            values[inside] = part[index_with(chosen, case.axis, along[inside] - start)]
        return values

    return Expected(case.shape, case.dtype, at)


def _check_sizes(case: Case) -> None:
    if sum(case.sizes) != case.shape[case.axis]:
        raise ValueError(f"sizes must add up to {case.shape[case.axis]}, got {sum(case.sizes)}")


OPERATIONS: dict[str, Operation] = {
    "permute": SingleCall(
        lambda case, x: gcb.permute(x, case.axes),
        oracle=permuted,
        keys=("axes",),
        validate=check_permutation,
        inputs=_bits,
    ),
    "gather": SingleCall(
        lambda case, x, indices: gcb.gather(x, indices, case.axis),
        oracle=_gather,
        keys=("axis", "count"),
        inputs=_source_and_indices,
        bytes_read=lambda case, x, indices: (
            case.count * x.nbytes // x.shape[case.axis] + indices.nbytes
        ),
    ),
    "concat": SingleCall(
        lambda case, *parts: gcb.concat(parts, case.axis),
        oracle=_concat,
        keys=("axis", "sizes"),
        validate=_check_sizes,
        inputs=_parts,
    ),
    "split": SingleCall(
        lambda case, x: gcb.split(x, case.sizes, case.axis),
        oracle=lambda case, x: list(map(Expected.of, np.split(x, case.cuts, case.axis))),
        keys=("axis", "sizes"),
        validate=_check_sizes,
        inputs=_bits,
    ),
}
