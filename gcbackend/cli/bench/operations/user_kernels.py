"""Kernels as a user writes them, with no tuning."""

from typing import Any

import numpy as np

import gcbackend as gcb
from gcbackend.cli.bench.cases import LUMA, Array, Case
from gcbackend.cli.bench.check import Expected, Index, computed
from gcbackend.cli.bench.host import Host
from gcbackend.cli.bench.operation import Operation, SingleCall
from gcbackend.cli.bench.operations.sampling import interpolated
from gcbackend.cli.bench.operations.windows import filtered


class Sharpen(gcb.SimpleKernel):
    border_size = gcb.BorderSize(1)
    params = {"gain": 1.0}  # noqa: RUF012
    body = "return at(0,0) + gain * (4.0*at(0,0) - at(-1,0) - at(1,0) - at(0,-1) - at(0,1));"

    def reference(self, at: Any, gain: float) -> Any:
        return at(0, 0) + gain * (4 * at(0, 0) - at(-1, 0) - at(1, 0) - at(0, -1) - at(0, 1))


class Blend(gcb.SimpleKernel):
    inputs = ("a", "b", "mask")
    body = "return mix(a(0,0), b(0,0), mask(0,0) / 255.0);"

    def reference(self, a: Any, b: Any, mask: Any) -> Any:
        return a(0, 0) + (b(0, 0) - a(0, 0)) * (mask(0, 0) / 255)


class Grey(gcb.SimpleKernel):
    channels = 1
    body = "return 0.299*at(0,0,0) + 0.587*at(0,0,1) + 0.114*at(0,0,2);"

    def reference(self, at: Any) -> Any:
        return 0.299 * at(0, 0, 0) + 0.587 * at(0, 0, 1) + 0.114 * at(0, 0, 2)


def _check_rgb(case: Case) -> None:
    if len(case.shape) not in (3, 4) or case.shape[-1] != 3:
        raise ValueError(f"a {case.op} case needs a shape of (H, W, 3) or (N, H, W, 3)")


def _images_and_mask(case: Case, host: Host) -> list[Array]:
    images = [host.noise(case.shape, case.dtype) for _ in range(2)]
    return [*images, host.noise((*case.shape[:-1], 1), "uint8")]


def _blended(case: Case, a: Array, b: Array, mask: Array) -> Expected:
    def at(index: Index) -> Any:
        weight = np.broadcast_to(mask, a.shape)[index] / 255
        return a[index] * (1 - weight) + b[index] * weight

    return interpolated(computed(a.shape, a.dtype, at), 1e-3)


def _luma(case: Case, x: Array) -> Expected:
    shape = (*x.shape[:-1], 1)
    return interpolated(computed(shape, x.dtype, lambda i: (x[i[:-1]] * LUMA).sum(1)), 1e-3)


_SHARPEN, _BLEND, _GREY = Sharpen(), Blend(), Grey()

OPERATIONS: dict[str, Operation] = {
    "sharpen": SingleCall(lambda case, x: _SHARPEN(x), oracle=filtered),
    "blend": SingleCall(
        lambda case, a, b, mask: _BLEND(a, b, mask),
        oracle=_blended,
        validate=_check_rgb,
        inputs=_images_and_mask,
    ),
    "grey": SingleCall(lambda case, x: _GREY(x), oracle=_luma, validate=_check_rgb),
}
