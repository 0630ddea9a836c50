"""Resize, the warps and remap."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import gcbackend as gcb
from gcbackend.cli.bench.cases import Array, Case
from gcbackend.cli.bench.check import Expected, Index, computed
from gcbackend.cli.bench.contender import Function
from gcbackend.cli.bench.host import Host
from gcbackend.cli.bench.operation import Operation, SingleCall, noise
from gcbackend.cli.bench.operations.windows import patches
from gcbackend.core.arguments import as_choice

# Along one axis, for each place: the source pixels and their weights.
Taps = tuple[Array, Array]


def _blend(case: Case, x: Array, index: Index, down: Taps, across: Taps) -> Any:
    pixels = patches(case, x, index, down[0], across[0])
    return np.einsum("prc,pr,pc->p", pixels, down[1], across[1])


def interpolated(expected: Expected, float_error: float) -> Expected:
    floats = np.dtype(expected.dtype).kind == "f"
    return replace(expected, tolerance=(2e-3, float_error) if floats else (0, 1))


def _linear_taps(positions: Array) -> Taps:
    pixels = np.floor(positions)[:, None].astype(np.intp) + np.arange(2)
    return pixels, 1 - abs(pixels - positions[:, None])


def _resize_taps(interpolation: str, places: Array, before: int, after: int) -> Taps:
    scale = before / after
    if interpolation == "linear":
        return _linear_taps((places + 0.5) * scale - 0.5)
    places = places[:, None]
    if interpolation == "nearest":
        return (2 * places + 1) * before // (2 * after), np.ones(places.shape)
    pixels = places * before // after + np.arange(math.ceil(scale) + 1)
    covered = np.minimum(pixels + 1, (places + 1) * scale) - np.maximum(pixels, places * scale)
    return pixels, covered.clip(0) / scale


def resized(case: Case, x: Array) -> Expected:
    def at(index: Index) -> Any:
        axes = zip(index[case.height_axis :], case.image_size, case.output, strict=False)
        return _blend(case, x, index, *(_resize_taps(case.interpolation, *axis) for axis in axes))

    shape = case.resized(*case.output)
    reads = 4 * math.ceil(x.size / math.prod(shape))
    return interpolated(computed(shape, x.dtype, at, reads), 1e-3)


def cropped(case: Case, x: Array, boxes: Array) -> Expected:
    def at(index: Index) -> Any:
        x1, y1, x2, y2 = boxes[index[0]].T.astype(np.float64)
        down = _linear_taps(y1 + (index[1] + 0.5) * (y2 - y1) / case.output[0] - 0.5)
        across = _linear_taps(x1 + (index[2] + 0.5) * (x2 - x1) / case.output[1] - 0.5)
        return _blend(case, x, index[1:], down, across) * ((x1 < x2) & (y1 < y2))

    return _sampled(case, (len(boxes), *case.resized(*case.output)), at)


def _sampled(case: Case, shape: tuple[int, ...], at: Callable[[Index], Array]) -> Expected:
    # Positions are float32 on the device, and the image is noise: as steep as an image can be.
    return interpolated(computed(shape, case.dtype, at, 4), 1e-3 + 4e-6 * max(case.image_size))


def _mapped(case: Case, x: Array, source_of: Function) -> Expected:
    """`source_of` takes rows and columns of the result to the source's. Outside it is zero."""

    def taps(positions: Array, length: int) -> Taps:
        pixels, weights = _linear_taps(positions)
        return pixels, weights * ((pixels >= 0) & (pixels < length))

    def at(index: Index) -> Any:
        positions = source_of(*index[case.height_axis : case.height_axis + 2])
        return _blend(case, x, index, *map(taps, positions, case.image_size))

    return _sampled(case, x.shape, at)


def warped(case: Case, x: Array) -> Expected:
    to_source = np.linalg.inv([*case.matrix, (0, 0, 1)][:3])

    def source_of(row: Array, column: Array) -> tuple[Array, Array]:
        u, v, w = to_source @ [column, row, np.ones(len(row))]
        return v / w, u / w

    return _mapped(case, x, source_of)


def _remapped(case: Case, x: Array, positions: Array) -> Expected:
    return _mapped(case, x, lambda row, column: positions[row, column].T[::-1])


def _frames_and_lens(case: Case, host: Host) -> list[Array]:
    """The map undoes a barrel distortion, which has drawn the corners in by a tenth."""
    middle = (np.array(case.image_size[::-1]) - 1) / 2
    offsets = np.indices(case.image_size[::-1]).T - middle
    bend = 1 - 0.1 * np.square(offsets).sum(-1, keepdims=True) / (np.square(middle).sum() + 1)
    return [*noise(case, host), np.ascontiguousarray(middle + offsets * bend, np.float32)]


def _check_resize(case: Case) -> None:
    as_choice(case.interpolation, ("nearest", "linear", "area"), "interpolation")


def _warp(function: Function) -> Operation:
    return SingleCall(
        lambda case, x: function(x, case.matrix, case.image_size), oracle=warped, keys=("matrix",)
    )


OPERATIONS: dict[str, Operation] = {
    "resize": SingleCall(
        lambda case, x: gcb.resize(x, case.output, interpolation=case.interpolation),
        oracle=resized,
        keys=("output", "interpolation", "margins"),
        validate=_check_resize,
    ),
    "warp_affine": _warp(gcb.warp_affine),
    "warp_perspective": _warp(gcb.warp_perspective),
    "remap": SingleCall(
        lambda case, x, positions: gcb.remap(x, positions),
        oracle=_remapped,
        inputs=_frames_and_lens,
    ),
}
