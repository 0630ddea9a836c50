"""`(x - mean) / std` for each channel, with a change of dtype and layout in the same pass."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gcbackend.core.arguments import as_array, as_choice, check_count
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import IMAGE_LAYOUTS
from gcbackend.core.numbers import Array, DType, cast_values, real_values, require_arithmetic
from gcbackend.core.regions import ValidRegion
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.terms import Apply, Expr, Load, along, pairs
from gcbackend.schedules.bands import bands, part_in, scaled_axes
from gcbackend.schedules.images import Image
from gcbackend.schedules.map.pointwise import Pointwise
from gcbackend.schedules.op import cached
from gcbackend.schedules.reach import Reach

Statistic = tuple[float, ...]


def as_statistic(value: Any, name: str) -> Statistic:
    """One number, or one for each channel. Other axes of length 1 are ignored."""
    array = as_array(value, name)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be a number or one number for each channel, got {value!r}")
    if array.squeeze().ndim > 1:
        raise ValueError(f"{name} must be one number or one for each channel, got {array.shape}")
    check_count(array.size, name)
    return tuple(array.ravel().tolist())


class _Normalize(Pointwise):
    def __init__(
        self,
        x: TensorInfo,
        mean: Statistic,
        std: Statistic,
        dtype: DType,
        layout: str | None,
        to_layout: str | None,
    ) -> None:
        require_arithmetic(x)
        if dtype not in (np.float16, np.float32):
            raise TypeError(f"dtype must be float16 or float32, got {dtype}")
        needs_layout = (
            layout is not None or to_layout is not None or (len(mean), len(std)) != (1, 1)
        )
        letters = Image.of(x, layout).layout if needs_layout else None
        self._axes = _permutation(letters, to_layout) if letters else tuple(range(x.ndim))
        shape = [x.shape[axis] for axis in self._axes]
        result = TensorInfo(shape, dtype, layout=to_layout or layout or x.layout)
        super().__init__("normalize", [x], result)

        self._channel_axis = letters.index("C") if letters and "C" in letters else None
        channels = 1 if self._channel_axis is None else x.shape[self._channel_axis]
        self._mean, self._std = _checked_statistics(mean, std, channels)

    def reach(self, axis: int) -> Reach | None:
        source = self._axes[axis]
        return None if source == self._channel_axis and len(self._mean) > 1 else Reach((source,))

    def assignments(self, sources, dests):
        (source,), (dest,) = sources, dests
        whole = Assignment(
            Load(dest.buffer, dest.view.permuted(np.argsort(self._axes))), self.expr(source.load)
        )
        return [whole]

    def expr(self, *inputs: Load) -> Expr:
        mean, gain = self._mean.astype(np.float32), (1 / self._std).astype(np.float32)
        shape = self.inputs[0].shape
        arguments = (
            real_of(inputs[0], self.inputs[0], shape),
            along(self._channel_axis, shape, pairs(mean, gain)),
        )
        code = "({0} - uintBitsToFloat({1}.x)) * uintBitsToFloat({1}.y)"
        return stored(Apply(code, arguments, "float", 2), self.result)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        (x,), result = inputs, outputs[0].transpose(np.argsort(self._axes))
        channels = [] if self._channel_axis is None else [self._channel_axis - x.ndim]
        for band in bands(x.shape, channels + scaled_axes(*self.inputs)):
            part_in(band, result).transpose(self._axes)[...] = self.compute(part_in(band, x))

    def compute(self, *inputs: Array) -> Array:
        x = real_values(inputs[0], self.inputs[0])
        shape = [-1 if axis == self._channel_axis else 1 for axis in range(x.ndim)]
        mean, std = (values.astype(np.float32).reshape(shape) for values in (self._mean, self._std))
        return cast_values((x - mean) / std, self.result.dtype).transpose(self._axes)

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        if (region := regions[0]) is None:
            return None
        anchor, shape = ([side[a] for a in self._axes] for side in (region.anchor, region.shape))
        return ValidRegion(anchor, shape)


def _permutation(layout: str, to_layout: str | None) -> tuple[int, ...]:
    allowed = [known for known in IMAGE_LAYOUTS if sorted(known) == sorted(layout)]
    letters = layout if to_layout is None else to_layout
    return tuple(map(layout.index, as_choice(letters, allowed, f"to_layout, from {layout},")))


def _checked_statistics(mean: Statistic, std: Statistic, channels: int) -> Sequence[Array]:
    """Both as arrays of one length: 1, or the number of channels."""
    float32 = np.finfo(np.float32)
    for name, values, least in ("mean", mean, 0), ("std", std, float32.tiny):
        if len(values) not in (1, channels):
            raise ValueError(
                f"{name} has {len(values)} values, but x has {channels} channels: "
                "give one, or one for each"
            )
        if not np.all((np.abs(values) >= least) & (np.abs(values) <= float32.max)):
            wanted = "finite and not zero" if least else "finite"
            raise ValueError(f"{name} must be {wanted} as float32, got {list(values)}")
    return np.broadcast_arrays(np.array(mean, np.float64), np.array(std, np.float64))


normalize = cached(_Normalize)
