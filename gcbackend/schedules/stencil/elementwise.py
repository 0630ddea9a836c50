"""Formulas that are written for one element, with `at`: users' kernels, and one of ours."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gcbackend.core.errors import DeviceError
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    DType,
    cast_values,
    dtype_code,
    real_values,
    stored_values,
)
from gcbackend.core.plan import Snippet
from gcbackend.core.regions import BorderSize
from gcbackend.schedules.images import Border, Image
from gcbackend.schedules.legacy import Steps
from gcbackend.schedules.stencil.formula import Formula, Padded, Pass
from gcbackend.schedules.stencil.user_code import COMPUTE_TYPES, UserCode
from gcbackend.schedules.stencil.user_params import Settings
from gcbackend.schedules.stencil.user_steps import user_steps
from gcbackend.schedules.stencil.user_survey import survey

_ROWS = 4


@dataclass(frozen=True)
class UserFormula(Formula):
    band_size = sys.maxsize

    name: str
    code: UserCode
    border_size: BorderSize
    settings: Settings
    # Takes `at`. Caches leave it out, since it would keep its kernel's tensors alive.
    function: Callable[[Callable[..., Array]], Any] | None = field(default=None, compare=False)

    @property
    def reach(self) -> BorderSize:
        return self.border_size

    def is_uniform(self, axis: str) -> bool:
        return self.code.is_uniform(axis)

    def check(self) -> None:
        self.code.check(self.border_size)

    def is_safe(self, image: Image) -> bool:
        """Whether its GLSL shows that it needs no checks as it runs. That takes the compiler."""
        channels = image.channels * image.planar_channels
        found = survey(self.code, self.settings.params, channels)
        # The survey sees only Vulkan's side of such a condition.
        return found.is_safe(self.border_size, channels) and "VULKAN" not in self.code.text

    def check_use(self, dest: TensorInfo, border: Border) -> None:
        if border.fills and border.every == 1 and any(self.reach) and self.code.mixes_channels:
            raise ValueError(
                f"{self.name} reads other channels, whose zero points differ, and so no one "
                "stored value is zero for its border: pass constant=, or dequantize x"
            )

    def one_pass(self, source: TensorInfo, dest: TensorInfo) -> Pass:
        code, (top, right, bottom, left) = self.code, self.border_size
        taps = (top + 1 + bottom) * (left + 1 + right)
        rows = _ROWS if code.is_short else 1
        defines = {"COMPUTE": dtype_code(COMPUTE_TYPES[code.compute_type])}
        params, words, _ = self.settings
        resets = ""
        if statements := survey(code, params).resets:
            resets = "\n".join(["void reset_kernel_globals() {", *statements, "}"])
            defines["RESETS_GLOBALS"] = True
        snippets = code.declarations(params), code.preamble, code.body, Snippet("resets", resets)
        return Pass(
            "custom.comp", self.reach, defines, rows, 0, taps, words, snippets, code.mixes_channels
        )

    def steps(self, source: TensorInfo, dest: TensorInfo, image: Image) -> Steps | None:
        # Steps hold the parameters as text, and would be compiled again for each value.
        if any(self.border_size) or self.settings.vary:
            return None
        if not self.is_safe(image) or survey(self.code, self.settings.params).resets:
            return None
        return user_steps(self.code, *self.settings[:2], source, dest, image)

    def evaluate(self, padded: Padded, source: TensorInfo, dest: TensorInfo) -> Array:
        if self.function is None:
            raise DeviceError(
                f"the reference device cannot run GLSL: give {self.name} a method "
                "reference(self, at, **params), or use a GPU device"
            )
        compute = np.dtype(COMPUTE_TYPES[self.code.compute_type])
        padded = padded._replace(values=_computed(padded.values, source, compute))
        top, right, bottom, left = self.border_size
        channels = padded.image.channels * padded.image.planar_channels

        def at(dy: int, dx: int, c: int | None = None) -> Array:
            if not (-top <= dy <= bottom and -left <= dx <= right):
                raise IndexError(
                    f"{self.name}.reference called at({dy}, {dx}), which is beyond its "
                    f"border_size, {self.border_size}"
                )
            if c is not None and not 0 <= c < channels:
                raise IndexError(
                    f"{self.name}.reference called at() with channel {c}, "
                    f"but the image has {channels}"
                )
            values = padded.at(dy, dx)
            if c is None or "C" not in padded.image.layout:
                return values.copy()
            return values.take([c], padded.image.layout.index("C"))

        result = _as_result(self.function(at), source.shape, self.name)
        return stored_values(result.astype(compute) if compute == FLOAT32 else result, dest)


@dataclass(frozen=True)
class NonMaxima(Formula):
    name = "non_maxima_suppression"

    @property
    def reach(self) -> BorderSize:
        return BorderSize(1)

    def one_pass(self, source: TensorInfo, dest: TensorInfo) -> Pass:
        defines = {"COMPUTE": dtype_code(_exact_dtype(source))}
        return Pass("non_maxima.comp", self.reach, defines, _ROWS, 0, 9)

    def evaluate(self, padded: Padded, source: TensorInfo, dest: TensorInfo) -> Array:
        values = _computed(padded.values, source, _exact_dtype(source))
        cells = list(padded._replace(values=values).cells())
        before, x, after = cells[:4], cells[4], cells[5:]
        kept = np.all([x >= cell for cell in before] + [x > cell for cell in after], axis=0)
        return stored_values(np.where(kept, x, 0), dest)


def _as_result(value: Any, shape: tuple[int, ...], name: str) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name}.reference must return an array of numbers, got {value!r}")
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(f"{name}.reference must return shape {shape}, got {array.shape}") from None


def _exact_dtype(info: TensorInfo) -> DType:
    if info.dtype.kind == "f" or info.quantization is not None:
        return FLOAT32
    return np.dtype(f"{info.dtype.kind}4")


def _computed(stored: Array, info: TensorInfo, compute: DType) -> Array:
    """What `at` gives in at.glsl."""
    if compute.kind == "f" or info.dtype.kind == "f" or info.quantization is not None:
        return cast_values(real_values(stored, info), compute)
    return stored.astype(compute)
