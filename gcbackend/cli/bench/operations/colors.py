"""Colour conversion, and the letterbox that starts with it."""

from dataclasses import replace

import numpy as np

import gcbackend as gcb
from gcbackend.cli.bench import camera
from gcbackend.cli.bench.cases import LUMA, Array, Case
from gcbackend.cli.bench.check import Expected, Index, computed
from gcbackend.cli.bench.contender import Function
from gcbackend.cli.bench.host import Host
from gcbackend.cli.bench.operation import Operation, Pipeline, SingleCall, result_array
from gcbackend.cli.bench.operations.sampling import interpolated, resized

# BT.601 in limited range: what Y, U and V add to red, green and blue.
_TO_RGB = np.array(
    [[1.164384, 0, 1.596027], [1.164384, -0.391762, -0.812968], [1.164384, 2.017232, 0]]
)


def _converted(case: Case, x: Array) -> Expected:
    if case.source == "rgb":
        grey = computed(x.shape[:-1], x.dtype, lambda index: (x[index] * LUMA).sum(-1), 3)
        return interpolated(grey, 0)
    shape = camera.picture_shape(case)

    def at(index: Index) -> Array:
        *batch, row, column, channel = index
        pair = column // 2 * 2
        if case.source == "nv12":
            y = x[*batch, row, column]
            u, v = (x[*batch, shape[-3] + row // 2, pair + k] for k in (0, 1))
        else:
            y = x[*batch, row, column, 0]
            u, v = (x[*batch, row, pair + k, 1] for k in (0, 1))
        centred = np.stack([y.clip(16) - 16.0, u - 128.0, v - 128.0], -1)
        return np.asarray((centred * _TO_RGB[channel]).sum(-1))

    return interpolated(computed(shape, x.dtype, at, 3), 0)


def _letterbox(case: Case, device: gcb.Device) -> Function:
    size, widths = camera.letterbox(case)

    @gcb.jit
    def prepare(buffer: gcb.Tensor) -> gcb.Tensor:
        rgb = gcb.convert_color(camera.frame_in(case, buffer), case.source, "rgb")
        padded = gcb.pad(gcb.resize(rgb, size), widths, constant=camera.FILL)
        return gcb.normalize(padded[None], 0, 255, to_layout="NCHW")

    out = result_array(case, (1, 3, *case.output), "float32", device)
    return lambda buffer: prepare(gcb.asarray(buffer, device=device)).numpy(out)


def _pitched(case: Case, host: Host) -> list[Array]:
    return [host.bits((case.shape[0], case.pitch), case.dtype)]


def _expect_letterbox(case: Case, buffer: Array) -> Expected:
    size, widths = camera.letterbox(case)
    rgb = _converted(case, camera.frame_in(case, buffer)).whole()
    small = resized(replace(case, shape=rgb.shape, output=size), rgb).whole()
    planes = np.pad(small, widths, constant_values=camera.FILL).transpose(2, 0, 1)[None] / 255
    # The conversion and the resize may each be a level out.
    return Expected(planes.shape, "float32", planes.__getitem__, tolerance=(0, 2.01 / 255))


def _check_frames(case: Case) -> None:
    rows, columns, *channels = case.shape[-2 if case.source == "nv12" else -3 :] + (0,) * 2
    fits = {
        "nv12": rows % 3 == 0 and columns and columns % 2 == 0,
        "yuyv": channels[0] == 2 and columns % 2 == 0,
        "rgb": channels[0] == 3 and case.op != "letterbox",
    }
    if case.dtype != "uint8" or not fits[case.source]:
        raise ValueError(
            "the frames must be uint8: (3H/2, W) for nv12 or (H, W, 2) for yuyv, with an even W, "
            "or in a convert_color case (H, W, 3) for rgb"
        )


def _check_letterbox(case: Case) -> None:
    _check_frames(case)
    if len(camera.picture_shape(case)) != 3 or len(case.output) != 2:
        raise ValueError("a letterbox case needs one frame, and an output of (H, W)")
    if case.pitch < np.prod(case.shape[1:]):
        raise ValueError(f"pitch must be a row's bytes or more, got {case.pitch}")


OPERATIONS: dict[str, Operation] = {
    "convert_color": SingleCall(
        lambda case, x: gcb.convert_color(
            x, case.source, "gray" if case.source == "rgb" else "rgb"
        ),
        oracle=_converted,
        keys=("source",),
        validate=_check_frames,
    ),
    "letterbox": Pipeline(
        _letterbox,
        oracle=_expect_letterbox,
        keys=("source", "pitch", "output", "pinned"),
        validate=_check_letterbox,
        inputs=_pitched,
        starts_on_host=True,
    ),
}
