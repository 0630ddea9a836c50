"""The resize that equals Pillow's, and a classifier's preprocessing, which rests on it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

import gcbackend as gcb
from gcbackend.cli.bench import camera
from gcbackend.cli.bench.cases import MEAN, STD, Array, Case
from gcbackend.cli.bench.check import Expected, computed
from gcbackend.cli.bench.contender import Function
from gcbackend.cli.bench.host import Host
from gcbackend.cli.bench.operation import Operation, Pipeline, SingleCall
from gcbackend.core.arguments import as_choice

_FILTERS = {
    "linear": Image.Resampling.BILINEAR,
    "cubic": Image.Resampling.BICUBIC,
    "lanczos": Image.Resampling.LANCZOS,
}


def _by_pillow(case: Case, picture: Array, size: Sequence[int]) -> Array:
    """An axis at a time, in Pillow 13's order, so that every version gives its values."""
    (rows, columns, _), (height, width) = picture.shape, size
    down_first = rows - height > max(0, 2 * (columns - width))
    image = Image.fromarray(picture)
    for step in (columns, height) if down_first else (width, rows), (width, height):
        image = image.resize(step, _FILTERS[case.interpolation])
    return np.asarray(image)


def _resize(case: Case, x: Any, size: Sequence[int]) -> gcb.Tensor:
    return gcb.resize(x, size, interpolation=case.interpolation, antialias=True)


def _expect_resized(case: Case, x: Array) -> Expected:
    frames = [_by_pillow(case, frame, case.output) for frame in x.reshape(case.nhwc)]
    return Expected.of(np.reshape(frames, case.resized(*case.output)))


def _pictures(case: Case, host: Host) -> list[Array]:
    largest = np.array(case.image_size)
    sizes = np.random.default_rng(0).integers(largest // 2, largest, (case.count, 2)) + 1
    return [host.bits((*size, 3), case.dtype) for size in sizes.tolist()]


def _classify(case: Case, device: gcb.Device) -> Function:
    def middle(picture: Array) -> gcb.Tensor:
        size, crop = camera.centre_crop(case, *picture.shape[:2])
        return _resize(case, gcb.asarray(picture, device=device), size)[crop]

    def classify(*pictures: Array) -> gcb.Tensor:
        return gcb.normalize(gcb.stack(list(map(middle, pictures))), MEAN, STD, to_layout="NCHW")

    return classify


def _expect_classified(case: Case, *pictures: Array) -> Expected:
    def middle(picture: Array) -> Array:
        size, crop = camera.centre_crop(case, *picture.shape[:2])
        return _by_pillow(case, picture, size)[crop]

    planes = ((np.stack(list(map(middle, pictures))) - MEAN) / STD).transpose(0, 3, 1, 2)
    return computed(planes.shape, "float32", planes.__getitem__)


def _check_rgb(case: Case) -> None:
    as_choice(case.interpolation, _FILTERS, "interpolation")
    if (case.dtype, case.nhwc[3], len(case.output)) != ("uint8", 3, 2):
        raise ValueError(f"a {case.op} case needs uint8 RGB, and an output of (H, W)")


def _check_classify(case: Case) -> None:
    _check_rgb(case)
    if case.size < max(case.output):
        raise ValueError(f"size must be the output's longer side or more, got {case.size}")


OPERATIONS: dict[str, Operation] = {
    "antialias": SingleCall(
        lambda case, x: _resize(case, x, case.output),
        oracle=_expect_resized,
        keys=("output", "interpolation"),
        validate=_check_rgb,
    ),
    "classify": Pipeline(
        _classify,
        oracle=_expect_classified,
        keys=("count", "size", "output", "interpolation"),
        validate=_check_classify,
        inputs=_pictures,
        starts_on_host=True,
    ),
}
