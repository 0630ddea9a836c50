"""The op behind every filter: a formula over a window of an image, with a border."""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, DType
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import BorderSize, ValidRegion, Window
from gcbackend.expr.operand import Operand
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.images import Image, result_layout
from gcbackend.schedules.op import Op
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.stencil.formula import Padded, StencilFormula
from gcbackend.schedules.stencil.grid import Piece
from gcbackend.schedules.stencil.pieces import LONGEST_AXIS, intersect, moved, widen
from gcbackend.schedules.stencil.planning import StencilPlanner

_Input = TypeVar("_Input")


class Windowed(Op):
    """A formula's window in its result, which is `image`. The first inputs are the `images`."""

    def __init__(
        self,
        formula: StencilFormula,
        images: tuple[Image, ...],
        dest: TensorInfo,
        image: Image,
        border: Border,
        border_size: BorderSize | None,
        window: Window | None,
        region: ValidRegion | None,
    ) -> None:
        self.name, self.outputs = formula.name, (dest,)
        self.formula, self.images, self.image, self.border = formula, images, image, border
        formula.check(dest)

        self._window, self._margins = window, border_size or formula.halo
        self._region = None
        self._box = whole = [range(length) for length in dest.shape]
        if border is Border.UNDEFINED:
            self._region = shrink(region, dest.shape, image, self._margins, formula.depth_halo)
            corners = zip(self._region.anchor, self._region.shape, strict=True)
            self._box = [range(start, start + length) for start, length in corners]
        if window is not None:
            self._box = list(map(intersect, self._box, (range(a, b) for a, b, _ in window)))
        self.partial = self._box != whole

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        return self._region

    def reach(self, axis: int) -> Reach | None:
        letter = self.image.layout[axis]
        if not self.formula.is_uniform(letter):
            return None
        if self._window is not None and self._window[axis][:2] != (0, self.outputs[0].shape[axis]):
            return None
        top, right, bottom, left = self._margins
        halos = {"D": self.formula.depth_halo, "H": (top, bottom), "W": (left, right)}
        halo = halos.get(letter, (0, 0))
        # A constant has its image's axes, or none. The params have one of their own.
        axes = tuple(
            image.layout.index(letter) if info.ndim > 1 and letter in image.layout else None
            for info, image in zip(self.inputs, itertools.cycle(self.images))
        )
        return Reach(axes, *halo, self.border.value if any(halo) else None)

    @property
    def settings(self) -> Hashable:
        return self.formula, self.border


class Stencil(Windowed):
    """Its inputs are the image, a constant border's values, and the formula's `params`."""

    def __init__(
        self,
        formula: StencilFormula,
        source: TensorInfo,
        dtype: DType,
        quantization: Quantization | None,
        border: Border,
        constant_shape: tuple[int, ...] | None,
        layout: str | None,
        border_size: BorderSize | None,
        window: Window | None,
        region: ValidRegion | None,
    ) -> None:
        dest = TensorInfo(source.shape, dtype, quantization, result_layout(source, layout))
        constant = None if constant_shape is None else TensorInfo(constant_shape, source.dtype)
        self.inputs = tuple(info for info in (source, constant, formula.params) if info is not None)
        image = Image.of(source, layout, volumes=formula.takes_volumes)
        check_image(image, source, dest)
        super().__init__(formula, (image,), dest, image, border, border_size, window, region)

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        """A second destination is the word in which the formula's shader reports a fault."""
        if all(self._box):
            error_flag = dests[1] if len(dests) > 1 else None
            planner = StencilPlanner(
                builder, self.image, self.border, *self._values(sources), error_flag
            )
            infos, operands = (self.inputs[0], self.outputs[0]), (sources[0], dests[0])
            planner.plan(self.formula, infos, operands, list(self._pieces()))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        source, dest, image = self.inputs[0], self.outputs[0], self.image
        (constant, params), halo, axis = self._values(inputs), self.formula.halo, image.height_axis
        height = max(1, self.formula.band_size * image.height // source.size)
        for start in range(0, image.height if all(self._box) else 0, height):
            band = range(start, min(start + height, image.height))
            if "D" in image.layout:
                values, places = self._with_places(inputs[0], band, constant)
            else:
                values, places = (
                    padded_rows(inputs[0], image, band, halo, self.border, constant),
                    None,
                )
            padded = Padded(values, image, halo, params, self.formula.depth_halo, places)
            result = self.formula.evaluate(padded, source, dest)

            kept = intersect(band, self._box[axis])
            place = [slice(span.start, span.stop) for span in self._box]
            place[axis] = slice(kept.start - start, kept.stop - start)
            outputs[0][(slice(None),) * axis + (slice(start, None),)][*place] = result[*place]

    def _with_places(
        self, x: Array, rows: range, constant: Array | None
    ) -> tuple[Array, dict[int, Array]]:
        """What some rows of a volume read, and its `Padded.places`."""
        image, halo, places = self.image, self.formula.halo, {}
        spans = {
            image.height_axis: widen(rows, halo.top, halo.bottom),
            image.width_axis: widen(range(image.width), halo.left, halo.right),
            image.spatial_axes[0]: widen(range(image.depth), *self.formula.depth_halo),
        }
        for axis, span in spans.items():
            sources = self.border.sources(np.array(span), x.shape[axis])
            read, places[axis] = np.unique(sources, return_inverse=True)
            x = x.take(read, axis)
            if constant is not None:
                x[(slice(None),) * axis + (read < 0,)] = constant
        return x, places

    def _values(self, inputs: Sequence[_Input]) -> tuple[_Input | None, _Input | None]:
        """The constant and the params."""
        constant = inputs[1] if self.border is Border.CONSTANT else None
        return constant, None if self.formula.params is None else inputs[-1]

    def _pieces(self) -> Iterator[Piece]:
        """The window. It is several pieces if it skips some planar channels or slices."""
        layout, shape, planes = self.image.layout, self.outputs[0].shape, [range(1)]
        for axis in range(self.image.height_axis):
            span, count = self._box[axis], shape[axis]
            if len(span) == count:
                planes = [range(run.start * count, run.stop * count) for run in planes]
            else:
                planes = [moved(span, item * count) for run in planes for item in run]
        rows, columns = self._box[self.image.height_axis], self._box[self.image.width_axis]
        channels = self._box[-1] if layout.endswith("C") else range(1)
        return (Piece(run, rows, columns, channels) for run in planes)


def padded_rows(
    x: Array, image: Image, rows: range, halo: BorderSize, border: Border, constant: Array | None
) -> Array:
    """Some rows of an array, in its own layout, with a halo around them."""
    if constant is not None:
        constant = np.broadcast_to(constant, image.resized(x.shape, 1, 1))
        constant = constant.reshape(image.planes, image.channels)
    down = np.array(widen(rows, halo.top, halo.bottom))
    across = np.arange(-halo.left, image.width + halo.right)
    values = border.read(x.reshape(image.shape), down[:, None], across[None], constant)
    return values.reshape(image.resized(x.shape, len(down), len(across)))


def shrink(
    region: ValidRegion | None,
    shape: tuple[int, ...],
    image: Image,
    border: BorderSize,
    depth_halo: tuple[int, int] = (0, 0),
) -> ValidRegion:
    """What is left of a valid region, or of a whole tensor, inside an undefined border."""
    region = region or ValidRegion((0,) * len(shape), shape)
    anchor, lengths = list(region.anchor), list(region.shape)
    for axis, before, after in (
        (image.spatial_axes[0], *depth_halo),
        (image.height_axis, border.top, border.bottom),
        (image.width_axis, border.left, border.right),
    ):
        anchor[axis] += min(before, lengths[axis])
        lengths[axis] = max(0, lengths[axis] - before - after)
    return ValidRegion(anchor, lengths)


def check_image(image: Image, *infos: TensorInfo) -> None:
    if max(image.planes, image.height, image.width * image.channels) > LONGEST_AXIS:
        raise ValueError(
            f"an image has at most {LONGEST_AXIS} planes, rows, and elements in a row; "
            f"got shape {infos[0].shape}"
        )
    for info in infos:
        if info.quantization and info.quantization.axis in image.spatial_axes:
            raise ValueError(
                f"axis {info.quantization.axis} of layout {image.layout} is the quantised one, "
                "but a filter takes scales per tensor, batch item or channel: use dequantize"
            )
