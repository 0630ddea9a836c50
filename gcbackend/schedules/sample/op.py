"""The op of every sampler."""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, require_arithmetic
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import ValidRegion
from gcbackend.expr.operand import Operand
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.images import Image, result_layout
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.sample.planning import SamplePlanner
from gcbackend.schedules.sample.reference import sample_arrays
from gcbackend.schedules.sample.sampler import LONGEST_SIDE, Sampler
from gcbackend.schedules.sample.sampling import Sampling

# Many seconds of the fastest GPU. Only large windows that overlap come near it.
_MOST_READS = 1 << 44
_MOST_ELEMENTS = 1 << 32

# Crops of any size give results of one description.
_described = lru_cache(maxsize=256)(TensorInfo)


@cached
class Sample(Op):
    """The sampler is `build((height, width), dtype, *options)`. `quantization` is `out`'s.

    The inputs are the images, the sampler's own, and the border's `constant` if there is one.
    Without it, a constant border holds the images' one zero point. A sampler that has `pictures`
    of its own needs images with a batch axis.
    """

    takes_any_loads = takes_margins = True

    def __init__(
        self,
        name: str,
        info: TensorInfo,
        layout: str | None,
        border: Border,
        constant: TensorInfo | None,
        quantization: Quantization | None,
        build: Callable[..., Sampler],
        *options: Hashable,
    ) -> None:
        require_arithmetic(info)
        image = Image.of(info, layout)
        size = image.height, image.width
        if min(size) < 1 or max(size) > LONGEST_SIDE:
            raise ValueError(
                f"{name} takes a height and a width from 1 to {LONGEST_SIDE}, but x has {size}"
            )
        sampler = build(size, info.dtype, *options)
        shape = image.resized(info.shape, *sampler.output_size)
        changed = [image.height_axis, image.width_axis]
        if sampler.pictures is not None:
            if sampler.chooses_pictures or sampler.pictures != shape[0]:
                changed.append(0)
            shape = sampler.pictures, *shape[1:]
        if info.quantization and info.quantization.axis in changed:
            raise ValueError(f"x is quantised along an axis that {name} changes: dequantize it")
        quantization = quantization or info.quantization
        output = _described(shape, info.dtype, quantization, result_layout(info, layout))
        # A result too large for any device is left to the allocation, which says so.
        if min(output.size, _MOST_ELEMENTS) * sampler.taps[0] * sampler.taps[1] > _MOST_READS:
            raise ValueError(
                f"{name} would read {output.size} windows of {sampler.taps} pixels, and the limit "
                f"is {_MOST_READS} pixels in all: use smaller windows or a larger stride"
            )
        self.name, self.outputs = name, (output,)
        self.inputs = (info, *sampler.inputs, *([constant] if constant else []))
        self.partial = border is Border.UNDEFINED
        self._constant, self._options = constant, options
        self._sampling = Sampling(sampler, image, info, output, border)

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        source, *inputs = sources
        constant = inputs.pop() if self._constant else None
        SamplePlanner(builder, self._sampling, source, dests[0], inputs, constant).plan()

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        images, *others = inputs
        constant = others.pop() if self._constant else np.array(self._sampling.zero, images.dtype)
        sample_arrays(self._sampling, images, outputs[0], others, constant)

    def reach(self, axis: int) -> Reach | None:
        sampler, image = self._sampling.sampler, self._sampling.source
        if sampler.pictures is not None and not axis:
            return None
        axes: list[int | None] = [axis, *[None] * len(sampler.inputs)]
        if self._constant:
            axes.append(axis if self._constant.ndim else None)
        if axis not in (image.height_axis, image.width_axis):
            return Reach(tuple(axes))
        halo = sampler.sliding(axis - image.height_axis)
        return halo and Reach(tuple(axes), *halo, "padding" if any(halo) else None)

    @property
    def settings(self) -> Hashable:
        return self._sampling.border, self._options

    @property
    def moved_bytes(self) -> int:
        return self.inputs[0].nbytes + self.outputs[0].nbytes

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        """Under an undefined border, the pixels that have only valid taps, if they form a box."""
        sampler, image = self._sampling.sampler, self._sampling.source
        if not (self.partial and sampler.is_foreseen):
            return None
        whole = self.inputs[0].shape
        region = regions[0] or ValidRegion([0] * len(whole), whole)
        anchor, shape = list(region.anchor), list(region.shape)
        all_taps = sampler.taps_of(*(np.arange(n, dtype=np.int64) for n in sampler.output_size))
        for axis, taps in zip((image.height_axis, image.width_axis), all_taps, strict=True):
            valid = taps.inside(shape[axis], anchor[axis])
            anchor[axis], shape[axis] = int(valid.argmax()), int(valid.sum())
        return ValidRegion(anchor, shape)
