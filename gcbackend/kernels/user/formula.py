"""A user's kernel as a stencil's formula."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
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
from gcbackend.core.tuning import Tuning
from gcbackend.core.tuning.stencil import BlockRows, StencilTuning
from gcbackend.kernels.user.code import COMPUTE_TYPES, UserCode
from gcbackend.kernels.user.inputs import ONE_INPUT
from gcbackend.kernels.user.params import WORD, Param, values_of
from gcbackend.kernels.user.survey import MOST_LOOPING_ELEMENTS, survey
from gcbackend.schedules.images import PIXELS, Image
from gcbackend.schedules.pixels.formula import PixelFormula, PixelPass
from gcbackend.schedules.stencil.formula import Padded, StencilPass

# More than any int of GLSL's.
_ANY_CHANNEL = 1 << 31


@dataclass(frozen=True)
class UserFormula(PixelFormula):
    band_size = sys.maxsize

    name: str
    code: UserCode
    border_size: BorderSize
    types: tuple[Param, ...]
    # The result's, if the kernel sets them.
    channels: int | None
    # The kernel's `reference`. Caches leave it out, since it would keep its kernel's tensors alive.
    function: Callable[..., Any] | None = field(default=None, compare=False)

    @property
    def halo(self) -> BorderSize:
        return self.border_size

    @property
    def params(self) -> TensorInfo | None:
        count = sum(param.size for param in self.types)
        return TensorInfo((count,), WORD) if count else None

    @property
    def is_filter(self) -> bool:
        """Whether it reads only `at`, for a result of the same shape."""
        return self.code.inputs == ONE_INPUT and self.channels is None

    def readable_channels(self, images: Iterable[Image]) -> list[int]:
        """How many each input has to the text. A single one serves for all, except in a filter."""
        counts = (image.all_channels for image in images)
        return [_ANY_CHANNEL if count == 1 and not self.is_filter else count for count in counts]

    def is_uniform(self, axis: str) -> bool:
        return self.code.is_uniform(axis) and not (axis == "C" and self.channels)

    def check(self, dest: TensorInfo) -> None:
        self.code.check(self.border_size, self.types)

    def passes(
        self, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning
    ) -> Iterator[StencilPass]:
        code, (top, right, bottom, left) = self.code, self.border_size
        taps = (top + 1 + bottom) * (left + 1 + right)
        is_short = code.is_short(tuning.short_formula_characters)
        rows = tuning.short_formula_rows if is_short else tuning.long_formula_rows
        if not self._fits_registers(tuning):
            rows = BlockRows(0)
        defines, texts = self._texts()
        yield StencilPass(
            "kernels/user.comp", self.halo, defines, rows, taps, (), texts, code.mixes_channels
        )

    def pixel_pass(self, tuning: Tuning) -> PixelPass:
        code, most_elements = self.code, tuning.pixels.most_short_elements
        is_short = code.is_short(tuning.stencil.short_formula_characters)
        if not is_short or survey(code, self.types).turns:
            most_elements = MOST_LOOPING_ELEMENTS
        most_elements *= self._fits_registers(tuning.stencil)
        defines, texts = self._texts()
        snippets = code.readers(), *texts
        return PixelPass("kernels/pixels.comp", defines, snippets, code.mixed, most_elements)

    def evaluate(self, padded: Padded, source: TensorInfo, dest: TensorInfo) -> Array:
        return self.evaluate_pixels([padded], [source], dest, padded.image.layout)

    def evaluate_pixels(
        self, padded: Sequence[Padded], sources: Sequence[TensorInfo], dest: TensorInfo, layout: str
    ) -> Array:
        if self.function is None:
            raise DeviceError(
                f"the reference device cannot run GLSL: give {self.name} a method "
                f"reference(self, {', '.join(self.code.inputs)}, **params), or use a GPU device"
            )
        compute = np.dtype(COMPUTE_TYPES[self.code.compute_type])
        own = dest.shape[layout.index("C")] if "C" in layout else 1
        counts = self.readable_channels(each.image for each in padded)
        readers = []
        for name, each, info, count in zip(self.code.inputs, padded, sources, counts, strict=True):
            computed = each._replace(values=_computed(each.values, info, compute))
            readers.append(self._reader(name, computed, count, own, layout))
        words = padded[0].params
        values = {} if words is None else values_of(self.types, words)
        result = _as_result(self.function(*readers, **values), dest.shape, self.name)
        return stored_values(result.astype(compute) if compute == FLOAT32 else result, dest)

    def _reader(
        self, name: str, padded: Padded, count: int, own: int, layout: str
    ) -> Callable[..., Array]:
        """The `at` of an input with `count` readable channels. The result has `own` channels."""
        top, right, bottom, left = self.border_size

        def read(dy: int, dx: int, c: int | None = None) -> Array:
            if not (-top <= dy <= bottom and -left <= dx <= right):
                raise IndexError(
                    f"{self.name}.reference called {name}({dy}, {dx}), which is beyond its "
                    f"border_size, {self.border_size}"
                )
            if c is not None and not 0 <= c < count:
                raise IndexError(
                    f"{self.name}.reference called {name}() with channel {c}, "
                    f"but the image has {padded.image.all_channels}"
                )
            values = _rearranged(padded.at(dy, dx), padded.image.layout, PIXELS)
            values = values[..., :own] if c is None else values.take([c], -1, mode="clip")
            return _rearranged(values, PIXELS, layout).copy()

        return read

    def _fits_registers(self, tuning: StencilTuning) -> bool:
        """An offset that is known only at run time would move the inputs' values to memory."""
        return not tuning.has_few_registers or survey(self.code, self.types).is_near(self.halo)

    def _texts(self) -> tuple[dict[str, int], tuple[Snippet, ...]]:
        """The defines and the snippets of user_text.glsl."""
        code, resets = self.code, ""
        defines = {"COMPUTE": dtype_code(COMPUTE_TYPES[code.compute_type])}
        if statements := survey(code, self.types).resets:
            resets = "\n".join(["void reset_kernel_globals() {", *statements, "}"])
            defines["RESETS_GLOBALS"] = True
        texts = code.declarations(self.types), code.preamble, code.body, Snippet("resets", resets)
        return defines, texts


def _rearranged(values: Array, old: str, new: str) -> Array:
    """In another layout. The axes that are added or dropped have length 1."""
    lengths = dict(zip(old, values.shape, strict=True))
    order = sorted(range(len(old)), key=lambda axis: new.find(old[axis]))
    return values.transpose(order).reshape([lengths.get(letter, 1) for letter in new])


def _as_result(value: Any, shape: tuple[int, ...], name: str) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name}.reference must return an array of numbers, got {value!r}")
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(f"{name}.reference must return shape {shape}, got {array.shape}") from None


def _computed(stored: Array, info: TensorInfo, compute: DType) -> Array:
    """What an input gives in a shader."""
    if compute.kind == "f" or info.dtype.kind == "f" or info.quantization is not None:
        return cast_values(real_values(stored, info), compute)
    return stored.astype(compute)
