"""Pipelines whose arguments are new in every frame."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import gcbackend as gcb
from gcbackend.cli.bench import changing
from gcbackend.cli.bench.cases import Array, Case
from gcbackend.cli.bench.check import Expected, Index, computed
from gcbackend.cli.bench.contender import Function
from gcbackend.cli.bench.operation import Operation, Pipeline, result_array
from gcbackend.cli.bench.operations.sampling import cropped, resized, warped
from gcbackend.cli.bench.operations.windows import filtered


def _cutting(cut: Function, case: Case, device: gcb.Device) -> Function:
    out = result_array(case, (case.count, *case.resized(*case.output)), case.dtype, device)
    return lambda frame: cut(gcb.asarray(frame, device=device)).numpy(out)


def _faces(case: Case, device: gcb.Device) -> Function:
    series = changing.matrices(case)

    def faces(x: gcb.Tensor) -> gcb.Tensor:
        if case.batched:
            return gcb.warp_affine(x, next(series), case.output)
        return gcb.stack([gcb.warp_affine(x, matrix, case.output) for matrix in next(series)])

    return _cutting(faces, case, device)


def _crops(case: Case, device: gcb.Device) -> Function:
    boxes, keys = changing.boxes(case), changing.crops(case)

    def crops(x: gcb.Tensor) -> gcb.Tensor:
        if case.batched:
            return gcb.crop_resize(x, next(boxes), case.output)
        return gcb.stack([gcb.resize(x[key], case.output) for key in next(keys)])

    return _cutting(crops, case, device)


def _frames(case: Case, device: gcb.Device) -> Function:
    series = changing.numbers(case)
    last_step: Function = gcb.threshold if case.op == "threshold" else gcb.multiply
    frame = gcb.jit(lambda x, value: last_step(gcb.gaussian(x), value))

    def frames(x: gcb.Tensor) -> Any:
        with warnings.catch_warnings():
            # Ignoring that advice is what this case measures.
            warnings.filterwarnings("ignore", "jit has traced")
            for value in next(series):
                result = frame(x, value)
        return result

    return frames


def _expect_faces(case: Case, x: Array) -> Expected:
    warps = [replace(case, matrix=tuple(matrix)) for matrix in next(changing.matrices(case))]
    return _stacked(case, [warped(warp, x) for warp in warps])


def _expect_crops(case: Case, x: Array) -> Expected:
    if case.batched:
        return cropped(case, x, next(changing.boxes(case)))
    crops = [x[crop] for crop in next(changing.crops(case))]
    return _stacked(case, [resized(replace(case, shape=crop.shape), crop) for crop in crops])


def _stacked(case: Case, images: Sequence[Expected]) -> Expected:
    def at(index: Index) -> Array:
        values = np.empty(len(index[0]))
        for number, image in enumerate(images):
            inside = index[0] == number
            values[inside] = image.at(tuple(coordinates[inside] for coordinates in index[1:]))
        return values

    return replace(images[0], shape=(len(images), *case.resized(*case.output)), at=at, reads=4)


def _last_frame(case: Case, x: Array) -> Expected:
    blurred = filtered(replace(case, op="gaussian", size=3), x)
    value = next(changing.numbers(case))[-1]

    def at(index: Index) -> Array:
        pixels = blurred.at(index)
        return np.asarray(255 * (pixels > value) if case.op == "threshold" else pixels * value)

    return computed(x.shape, x.dtype, at, blurred.reads)


def check_cut_outs(case: Case) -> None:
    if len(case.shape) not in (2, 3) or len(case.output) != 2:
        raise ValueError(
            f"a {case.op} case needs a shape of (H, W) or (H, W, C), and an output of (H, W)"
        )


_cut_outs = partial(
    Pipeline,
    keys=("count", "output", "batched", "pinned"),
    validate=check_cut_outs,
    starts_on_host=True,
)

OPERATIONS: dict[str, Operation] = {
    "faces": _cut_outs(_faces, oracle=_expect_faces),
    "crops": _cut_outs(_crops, oracle=_expect_crops),
    "threshold": Pipeline(_frames, oracle=_last_frame, keys=("count", "given_as")),
    "gain": Pipeline(_frames, oracle=_last_frame, keys=("count", "given_as")),
}
