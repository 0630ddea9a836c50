"""The operation behind resize, the warps, pyr_down and pooling."""

import math
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import Array, require_arithmetic
from gcbackend.core.plan import Plan
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import ValidRegion
from gcbackend.schedules.images import Border, Image, result_layout
from gcbackend.schedules.legacy import Port
from gcbackend.schedules.legacy_op import LegacyOp
from gcbackend.schedules.op import cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.sample.formula import LONGEST_SIDE, Formula
from gcbackend.schedules.sample.fusing import plan_fused
from gcbackend.schedules.sample.placement import Placement
from gcbackend.schedules.sample.planning import plan_sampling
from gcbackend.schedules.sample.reference import sample
from gcbackend.schedules.sample.sampler import Sampler
from gcbackend.schedules.sample.scales import Scales

# Many seconds of the fastest GPU. Only large windows that overlap come near it.
_MOST_READS = 1 << 44
_MOST_ELEMENTS = 1 << 32


@cached
class Sampling(LegacyOp):
    """The formula is `build((height, width), dtype, *options)`. `quantization` is `out`'s."""

    def __init__(
        self,
        name: str,
        info: TensorInfo,
        layout: str | None,
        border: Border,
        quantization: Quantization | None,
        build: Callable[..., Formula],
        *options: Hashable,
    ) -> None:
        require_arithmetic(info)
        source = Image.of(info, layout)
        size = source.height, source.width
        if min(size) < 1 or max(size) > LONGEST_SIDE:
            raise ValueError(
                f"{name} takes a height and a width from 1 to {LONGEST_SIDE}, but x has {size}"
            )
        formula = build(size, info.dtype, *options)
        height, width = formula.output_size
        shape = source.resized(info.shape, height, width)
        if info.quantization and info.quantization.axis in (source.height_axis, source.width_axis):
            raise ValueError(f"x is quantised along an axis that {name} changes: dequantize it")
        quantization = quantization or info.quantization
        output = TensorInfo(shape, info.dtype, quantization, result_layout(info, layout))
        # A result too large for any device is left to the allocation, which says so.
        if min(output.size, _MOST_ELEMENTS) * math.prod(formula.taps) > _MOST_READS:
            raise ValueError(
                f"{name} would read {output.size} windows of {formula.taps} pixels, and the limit "
                f"is {_MOST_READS} pixels in all: use smaller windows or a larger stride"
            )
        result = source._replace(height=height, width=width)
        scales = _scales(info, output, formula)
        loaded, stored = map(Placement.of, map(Port.plain, (info, output)), (source, result))

        self.name, self.inputs, self.outputs = name, (info,), (output,)
        self._settings = border, options
        self.partial = border.name == "undefined"
        self._sampler = Sampler(
            formula, info.dtype, border.around(info, source), scales, loaded, stored
        )

    def reach(self, axis: int) -> Reach | None:
        formula, source = self._sampler.formula, self._sampler.source
        if axis not in (source.height_axis, source.width_axis):
            return Reach((axis,))
        sides = formula.sliding(axis - source.height_axis)
        return sides and Reach((axis,), *sides, "padding" if any(sides) else None)

    @property
    def settings(self) -> Hashable:
        return self._settings

    def legacy_plan(self, limits: Limits) -> Plan:
        return plan_sampling(self._sampler, limits)

    def fused_plan(
        self, sources: Sequence[Port], dests: Sequence[Port], limits: Limits
    ) -> Plan | None:
        return plan_fused(self._sampler, sources[0], dests[0], limits)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        sampler = self._sampler
        images = inputs[0].reshape(sampler.source.shape)
        sample(sampler, images, outputs[0].reshape(sampler.result.shape))

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        """Under an undefined border, the pixels that have only valid taps, if they form a box."""
        formula, source = self._sampler.formula, self._sampler.source
        if not (self.partial and formula.upright):
            return None
        whole = self.inputs[0].shape
        region = regions[0] or ValidRegion([0] * len(whole), whole)
        anchor, shape = list(region.anchor), list(region.shape)
        all_taps = formula.taps_of(*map(np.arange, formula.output_size))
        for axis, taps in zip((source.height_axis, source.width_axis), all_taps, strict=True):
            valid = taps.inside(shape[axis], anchor[axis])
            anchor[axis], shape[axis] = int(valid.argmax()), int(valid.sum())
        return ValidRegion(anchor, shape)


def _scales(source: TensorInfo, result: TensorInfo, formula: Formula) -> Scales | None:
    quantization = source.quantization
    if quantization == result.quantization:
        if quantization is None or formula.largest:
            return None
        # A mean of one channel's stored values has that channel's scale and zero point.
        if quantization.axis is not None and formula.weights_add_up:
            return Scales()
    return Scales.between(source, result)
