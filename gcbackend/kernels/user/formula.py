"""A user's kernel as a stencil's formula."""

import sys
from collections.abc import Callable, Iterator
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
from gcbackend.core.tuning.stencil import BlockRows, StencilTuning
from gcbackend.kernels.user.code import COMPUTE_TYPES, UserCode
from gcbackend.kernels.user.params import WORD, Param, values_of
from gcbackend.kernels.user.survey import survey
from gcbackend.schedules.stencil.formula import Padded, StencilFormula, StencilPass


@dataclass(frozen=True)
class UserFormula(StencilFormula):
    band_size = sys.maxsize

    name: str
    code: UserCode
    border_size: BorderSize
    types: tuple[Param, ...]
    # The kernel's `reference`. Caches leave it out, since it would keep its kernel's tensors alive.
    function: Callable[..., Any] | None = field(default=None, compare=False)

    @property
    def halo(self) -> BorderSize:
        return self.border_size

    @property
    def params(self) -> TensorInfo | None:
        count = sum(param.length or 1 for param in self.types)
        return TensorInfo((count,), WORD) if count else None

    def is_uniform(self, axis: str) -> bool:
        return self.code.is_uniform(axis)

    def check(self, dest: TensorInfo) -> None:
        self.code.check(self.border_size)

    def passes(
        self, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning
    ) -> Iterator[StencilPass]:
        code, (top, right, bottom, left) = self.code, self.border_size
        taps = (top + 1 + bottom) * (left + 1 + right)
        is_short = code.is_short(tuning.short_formula_characters)
        rows = tuning.short_formula_rows if is_short else tuning.long_formula_rows
        found = survey(code, self.types)
        # An offset that is known only at run time would move a block from registers to memory.
        if tuning.has_few_registers and not found._replace(channels=()).is_safe(
            self.border_size, 1
        ):
            rows = BlockRows(0)
        defines = {"COMPUTE": dtype_code(COMPUTE_TYPES[code.compute_type])}
        resets = ""
        if statements := found.resets:
            resets = "\n".join(["void reset_kernel_globals() {", *statements, "}"])
            defines["RESETS_GLOBALS"] = True
        texts = code.declarations(self.types), code.preamble, code.body, Snippet("resets", resets)
        yield StencilPass(
            "kernels/user.comp", self.halo, defines, rows, taps, (), texts, code.mixes_channels
        )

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

        values = {} if padded.params is None else values_of(self.types, padded.params)
        result = _as_result(self.function(at, **values), source.shape, self.name)
        return stored_values(result.astype(compute) if compute == FLOAT32 else result, dest)


def _as_result(value: Any, shape: tuple[int, ...], name: str) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name}.reference must return an array of numbers, got {value!r}")
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(f"{name}.reference must return shape {shape}, got {array.shape}") from None


def _computed(stored: Array, info: TensorInfo, compute: DType) -> Array:
    """What `at` gives in at.glsl."""
    if compute.kind == "f" or info.dtype.kind == "f" or info.quantization is not None:
        return cast_values(real_values(stored, info), compute)
    return stored.astype(compute)
