"""The operation behind every filter: a formula swept over a window of an image, with a border."""

import copy
from collections.abc import Hashable, Iterator, Sequence
from typing import Self

import numpy as np

from gcbackend.compiler import build
from gcbackend.core.arguments import as_choice
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import IMAGE_LAYOUTS
from gcbackend.core.limits import MINIMUM, Limits
from gcbackend.core.numbers import Array, DType, require_arithmetic
from gcbackend.core.plan import Plan
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import BorderSize, ValidRegion, Window
from gcbackend.schedules.images import Border, Image, default_border, result_layout
from gcbackend.schedules.legacy import Port, Steps
from gcbackend.schedules.legacy_op import LegacyOp
from gcbackend.schedules.op import cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.stencil.formula import Formula, Padded
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.schedules.stencil.passes import Operand, plan_passes
from gcbackend.schedules.stencil.surfaces import Piece, intersect, widen

# Shaders hold positions in an int, and reflecting one doubles it.
_LONGEST_AXIS = (1 << 30) - 1


def stencil(
    formula: Formula,
    source: TensorInfo,
    dest: TensorInfo | None,
    options: ImageOptions,
    dtype: DType | None = None,
) -> "Stencil":
    """The result has `dtype`, else the source's; and the destination's quantization, else the source's.

    The caller checks that the destination can hold the result.
    """
    require_arithmetic(source)
    dtype = source.dtype if dtype is None else dtype
    if dtype.kind not in "iuf" or dtype.itemsize > 4:
        raise TypeError(
            "the result's dtype must be an 8-, 16- or 32-bit integer, float16 or float32; "
            f"got {dtype}"
        )
    quantization = source.quantization if dtype == source.dtype else None
    if dest is not None and (dest.shape, dest.dtype) == (source.shape, dtype):
        require_arithmetic(dest, "out")
        quantization = dest.quantization or quantization
    name = default_border(options.constant) if options.border is None else options.border
    border = Border.of(name, options.constant, source.dtype)
    if options.layout is not None:
        as_choice(options.layout, IMAGE_LAYOUTS, "layout")
    region = options.valid_region if border.name == "undefined" else None
    where = options.layout, options.border_size, options.window, region
    return _cached_stencil(formula, source, dtype, quantization, border, *where)


class Stencil(LegacyOp):
    def __init__(
        self,
        formula: Formula,
        source: TensorInfo,
        dtype: DType,
        quantization: Quantization | None,
        border: Border,
        layout: str | None,
        border_size: BorderSize | None,
        window: Window | None,
        region: ValidRegion | None,
    ) -> None:
        dest = TensorInfo(source.shape, dtype, quantization, result_layout(source, layout))
        self.name, self.inputs, self.outputs = formula.name, (source,), (dest,)
        self._formula, self._image = formula, Image.of(source, layout)
        _check_image(self._image, source, dest)
        self.border = border.around(source, self._image)
        formula.check_use(dest, self.border)
        formula.check()

        self._window, self._margins = window, border_size or formula.reach
        self._region = None
        self._box = whole = [range(length) for length in source.shape]
        if border.name == "undefined":
            self._region = shrink(region, source.shape, self._image, border_size or formula.reach)
            corners = zip(self._region.anchor, self._region.shape, strict=True)
            self._box = [range(start, start + length) for start, length in corners]
        if window is not None:
            self._box = list(map(intersect, self._box, (range(a, b) for a, b, _ in window)))
        self.partial = self._box != whole

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        return self._region

    def reach(self, axis: int) -> Reach | None:
        letter = self._image.layout[axis]
        if not self._formula.is_uniform(letter):
            return None
        if self._window is not None and self._window[axis][:2] != (0, self.inputs[0].shape[axis]):
            return None
        top, right, bottom, left = self._margins
        sides = {"H": (top, bottom), "W": (left, right)}.get(letter, (0, 0))
        return Reach((axis,), *sides, self.border.name if any(sides) else None)

    @property
    def settings(self) -> Hashable:
        return self._formula, self.border

    def evaluated_by(self, formula: Formula) -> Self:
        """The same operation and plans, with the reference of an equivalent formula."""
        self.planned  # noqa: B018 (made now, so that the copy shares it)
        twin = copy.copy(self)
        twin._formula = formula
        return twin

    def legacy_plan(self, limits: Limits) -> Plan:
        plan = self.fused_plan([Port.plain(*self.inputs)], [Port.plain(*self.outputs)], limits)
        assert plan, "plain ports are never declined"
        return plan

    def fused_plan(
        self, sources: Sequence[Port], dests: Sequence[Port], limits: Limits
    ) -> Plan | None:
        image = self._image
        source = Operand.behind(0, self.inputs[0], sources[0], image)
        dest = Operand.behind(1, self.outputs[0], dests[0], image)
        if source is None or dest is None:
            return None
        pieces = list(self._pieces())
        return plan_passes(self._formula, source, dest, image, self.border, pieces, limits)

    def steps(self) -> Steps | None:
        steps = self._formula.steps(self.inputs[0], self.outputs[0], self._image)
        if steps is None or self.partial or not self.inputs[0].size:
            return None
        # Alone, a mistake in the user's GLSL is reported at their own line.
        build(self.cached_plan(MINIMUM).launches[0].shader, "vulkan1.1")
        return steps

    def _pieces(self) -> Iterator[Piece]:
        """The window. It is several pieces if it skips planar channels of a batch."""
        if not all(self._box):
            return
        layout = self._image.layout
        spans = {"N": range(1), "C": range(1), **dict(zip(layout, self._box, strict=True))}
        batch, channels = spans["N"], spans["C"]
        if not layout.endswith("CHW"):
            yield Piece(batch, spans["H"], spans["W"], channels)
            return
        count = self._image.planar_channels
        for items in [batch] if len(channels) == count else [[item] for item in batch]:
            planes = range(items[0] * count + channels.start, items[-1] * count + channels.stop)
            yield Piece(planes, spans["H"], spans["W"], range(1))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        (source,), (dest,), image = self.inputs, self.outputs, self._image
        top, right, bottom, left = reach = self._formula.reach
        columns = np.arange(-left, image.width + right)
        axis = image.height_axis
        step = max(1, self._formula.band_size * image.height // source.size)
        for start in range(0, image.height if all(self._box) else 0, step):
            band = range(start, min(start + step, image.height))
            rows = np.array(widen(band, top, bottom))
            values = self.border.read(inputs[0].reshape(image.shape), rows[:, None], columns[None])
            values = values.reshape(image.resized(source.shape, len(rows), len(columns)))
            result = self._formula.evaluate(Padded(values, image, reach), source, dest)

            kept = intersect(band, self._box[axis])
            place = [slice(span.start, span.stop) for span in self._box]
            place[axis] = slice(kept.start - start, kept.stop - start)
            outputs[0][(slice(None),) * axis + (slice(start, None),)][*place] = result[*place]


_cached_stencil = cached(Stencil)


def shrink(
    region: ValidRegion | None, shape: tuple[int, ...], image: Image, border: BorderSize
) -> ValidRegion:
    """What is left of a valid region, or of a whole tensor, inside an undefined border."""
    region = region or ValidRegion((0,) * len(shape), shape)
    anchor, lengths = list(region.anchor), list(region.shape)
    for axis, before, after in (
        (image.height_axis, border.top, border.bottom),
        (image.width_axis, border.left, border.right),
    ):
        anchor[axis] += min(before, lengths[axis])
        lengths[axis] = max(0, lengths[axis] - before - after)
    return ValidRegion(anchor, lengths)


def _check_image(image: Image, *infos: TensorInfo) -> None:
    if max(image.planes, image.height, image.width * image.channels) > _LONGEST_AXIS:
        raise ValueError(
            f"an image has at most {_LONGEST_AXIS} planes, rows, and elements in a row; "
            f"got shape {infos[0].shape}"
        )
    for info in infos:
        if info.quantization and info.quantization.axis in (image.height_axis, image.width_axis):
            raise ValueError(
                f"axis {info.quantization.axis} of layout {image.layout} is the quantised one, "
                "but a filter takes scales per tensor, batch item or channel: use dequantize"
            )
