"""A colour conversion as passes over the planes of its two formats."""

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.regions import BorderSize, ValidRegion
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Apply, Load, along, include
from gcbackend.ops import color_steps as steps
from gcbackend.ops.color_formats import UINT8, Format, converted_info, regrouped, source_image
from gcbackend.ops.color_steps import Components, Step, argument, matrix_of, picked
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.images import PIXELS, Image, as_pixels
from gcbackend.schedules.op import Op, plan_assignments
from gcbackend.schedules.pixels.formula import PixelPass, Subsampling
from gcbackend.schedules.pixels.launches import Launcher, PixelOperand
from gcbackend.schedules.pixels.op import pixel_operand
from gcbackend.schedules.pixels.planning import plan_pixels
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.stencil.grid import Piece

# Where red, green and blue are, in the formats that have them as they are.
_PRIMARIES = dict.fromkeys(("rgb", "rgba"), range(3))
_PRIMARIES |= dict.fromkeys(("bgr", "bgra"), range(3)[::-1]) | {"gray": range(1)}


class _Plane(NamedTuple):
    """Some of each pixel's components. The view has the axes of `PIXELS`."""

    elements: Load
    subsampling: Subsampling = Subsampling()


class _Pass(NamedTuple):
    """Fills a plane of the result."""

    dest: View
    step: Step
    # The planes that hold each of the step's arguments.
    arguments: Sequence[Sequence[_Plane]]


class Conversion(Op):
    """Its inputs are a frame, or a pair of planes.

    A YUV target takes a source that has whole pixels, or else one of its own format.
    """

    name = "convert_color"

    def __init__(
        self,
        inputs: tuple[TensorInfo, ...],
        source: Format,
        target: Format,
        matrix: str,
        full_range: bool,
        layout: str | None,
    ) -> None:
        image = source_image(inputs, source, layout)
        self.inputs, self.outputs = inputs, (converted_info(image, target),)
        # The result's.
        self.layout = Image.of(self.outputs[0]).layout
        self._layouts = (image.layout, f"{image.layout}C")[: len(inputs)]
        self._source, self._target, self._matrix = source, target, matrix_of(matrix, full_range)
        self._is_pointwise = source.has_whole_pixels and target.has_whole_pixels
        self._only_moves = (
            source == target
            or (source.is_yuv and target.name == "gray")
            or (source.name in _PRIMARIES and target.name in ("rgb", "bgr"))
        )

    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment] | None:
        if not self._only_moves:
            return None
        source, target, dest = self._source, self._target, as_pixels(dests[0].view, self.layout)
        reads, writes = self._frames(sources), [dest]
        if source == target:
            writes = [target.luma(dest), target.chroma(dest)] if len(reads) > 1 else writes
        elif source.is_yuv:
            reads = reads[:1] if len(reads) > 1 else [source.luma(reads[0])]
        else:
            channels = _PRIMARIES[source.name][:: _PRIMARIES[target.name].step]
            reads = [reads[0].at((*map(range, dest.shape[:3]), channels)).broadcast_to(dest.shape)]
        return [
            Assignment(Load(dests[0].buffer, written), Load(operand.buffer, read))
            for operand, read, written in zip(sources, reads, writes, strict=False)
        ]

    def as_load(self, sources: Sequence[Operand], dests: Sequence[Operand]) -> Assignment | None:
        """Rows and columns are each cut in two, so that a shared sample is a stride of 0."""
        if self._source.red or self._target.is_yuv or not self.outputs[0].size:
            return None
        try:
            planes = self._planes(sources)
        except DeclinedError:
            return None
        dest = as_pixels(dests[0].view, self.layout)
        (pictures, height, width, channels), (down, across) = dest.shape, self._source.subsampling
        shape = pictures, height >> down, 1 << down, width >> across, 1 << across, channels

        def cut(view: View) -> View:
            rows, columns = view.shape[1] // shape[1], view.shape[2] // shape[3]
            parts = view.reshaped((pictures, shape[1], rows, shape[3], columns, view.shape[3]))
            assert parts is not None
            return parts.broadcast_to(shape)

        loads: list[Load] = []
        texts = []
        for (buffer, view), _ in planes:
            for part, patterns in _component_views(view):
                texts += [pattern.format(f"{{{len(loads)}}}.x") for pattern in patterns]
                loads.append(Load(buffer, cut(part)))
        step = steps.conversion(self._source, self._target, self._matrix)
        code = step.code.format(f"ivec4({', '.join([*texts, '0', '0', '0'][:4])})")
        pixel = Apply(code, tuple(loads), "ivec4", step.cost, preamble=include("ops/color.glsl"))
        channel = along(len(shape) - 1, shape, np.arange(channels, dtype=UINT8))
        value = Apply("uvec2(channel_of({0}, int({1}.x)), 0u)", (pixel, channel), UINT8, cost=3)
        return Assignment(Load(dests[0].buffer, cut(dest)), value)

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        if self._only_moves:
            plan_assignments(builder, self, sources, dests)
            return
        # The channels of a YUV frame are not those of its planes.
        yuv = (*sources,) * self._source.is_yuv + (*dests,) * self._target.is_yuv
        if any(operand.axis is not None for operand in yuv):
            raise DeclinedError
        operands = list(map(pixel_operand, sources, self.inputs, self._layouts))
        result = pixel_operand(dests[0], self.outputs[0], self.layout)
        red = self._source.red
        halo = BorderSize(*[1 if red else 0] * 4)
        for dest, step, arguments in self._passes(sources, dests[0]):
            reads: list[PixelOperand] = []
            calls = []
            for planes in arguments:
                names = ", ".join(f"SOURCE_{len(reads) + n}" for n in range(len(planes)))
                calls.append(f"bayer_sums({names}, ivec2{red})" if red else f"pixel_of({names})")
                # Luma is of the first input, and chroma of the last.
                pairs = zip((operands[0], operands[-1]), planes, strict=False)
                reads += (operand._replace(**plane._asdict()) for operand, plane in pairs)
            code = step.code.format(*calls)
            defines: dict[str, int | str] = {"CONVERTED": code, "CHANNELS": dest.shape[3]}
            most_elements = builder.tuning.pixels.most_short_elements
            mixes = (True,) * len(reads)
            run = PixelPass("ops/color.comp", defines, (), mixes, most_elements, bool(red))
            written = result._replace(elements=Load(dests[0].buffer, dest))
            launcher = Launcher(builder, run, halo, Border.REPLICATE, reads, written)
            plan_pixels(launcher, Piece(*map(range, dest.shape)))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        buffers = [*map(np.ascontiguousarray, inputs), outputs[0]]
        *sources, result = map(Operand.whole, range(len(buffers)), self.inputs + self.outputs)

        def array(load: Load) -> Array:
            assert isinstance(load.buffer, int)
            return load.view.array(buffers[load.buffer])

        def components(planes: Sequence[_Plane], picture: int) -> Components:
            found: list[Array] = []
            for load, (down, across) in planes:
                values = array(load)[picture].repeat(1 << down, 0).repeat(1 << across, 1)
                found.extend(np.moveaxis(values.astype(np.int32), -1, 0))
            return steps.bayer_sums(found[0], *self._source.red) if self._source.red else found

        for move in self.assignments(sources, [result]) or ():
            array(move.dest)[...] = array(move.loads[0])
        for dest, step, arguments in () if self._only_moves else self._passes(sources, result):
            for picture, pixels in enumerate(dest.array(outputs[0])):
                values = step.compute(*(components(planes, picture) for planes in arguments))
                for channel in range(dest.shape[3]):
                    pixels[..., channel] = values[channel]

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        if not (regions[0] and self._is_pointwise):
            return None
        spans = zip(regions[0].anchor, regions[0].shape, strict=True)
        by_letter = dict(zip(self._layouts[0], spans, strict=True))
        by_letter["C"] = 0, self._target.channels
        return ValidRegion(*zip(*map(by_letter.__getitem__, self.layout), strict=True))

    def reach(self, axis: int) -> Reach | None:
        letter = self.layout[axis]
        if letter not in ("NHW" if self._is_pointwise else "N"):
            return None
        return Reach(tuple(layout.index(letter) for layout in self._layouts))

    @property
    def settings(self) -> Hashable:
        return self._source.name, self._target.name, self._matrix

    def _frames(self, sources: Sequence[Operand]) -> list[View]:
        return list(map(as_pixels, (each.view for each in sources), self._layouts))

    def _planes(self, sources: Sequence[Operand]) -> tuple[_Plane, ...]:
        """Of YUV, the luma and then U and V."""
        source, frames = self._source, self._frames(sources)
        if not source.is_yuv:
            return (_Plane(Load(sources[0].buffer, frames[0])),)
        luma, chroma = frames if frames[1:] else (source.luma(frames[0]), source.chroma(frames[0]))
        if source.name == "nv21":
            chroma = chroma.at((*map(range, chroma.shape[:3]), range(2)[::-1]))
        first, last = sources[0].buffer, sources[-1].buffer
        return _Plane(Load(first, luma)), _Plane(Load(last, chroma), source.subsampling)

    def _passes(self, sources: Sequence[Operand], result: Operand) -> Iterator[_Pass]:
        planes, target, matrix = self._planes(sources), self._target, self._matrix
        dest = as_pixels(result.view, self.layout)
        if not target.is_yuv:
            yield _Pass(dest, steps.conversion(self._source, target, matrix), [planes])
            return
        (buffer, view), rgba = planes[0].elements, steps.to_rgba(self._source, matrix)
        pictures, rows, columns, channels = map(range, view.shape)

        def every_other(rows: range, first_column: int) -> list[_Plane]:
            part = view.at((pictures, rows, columns[first_column::2], channels))
            return [_Plane(Load(buffer, as_pixels(part, PIXELS)))]

        if target.is_stacked:
            yuv = steps.yuv_of(matrix.to_yuv).of(rgba)
            yield _Pass(target.luma(dest), yuv, [planes])
            chroma = picked(2, 1) if target.name == "nv21" else picked(1, 2)
            yield _Pass(target.chroma(dest), chroma.of(yuv), [every_other(rows[::2], 0)])
        else:
            step = steps.yuyv_of(matrix.to_yuyv).of(rgba.of(argument(0)), rgba.of(argument(1)))
            step = picked(1, 0, 3, 2).of(step) if target.name == "uyvy" else step
            pairs = regrouped(dest, (len(pictures), len(rows), len(columns) // 2, 4))
            yield _Pass(pairs, step, [every_other(rows, 0), every_other(rows, 1)])


def _component_views(plane: View) -> list[tuple[View, Sequence[str]]]:
    """Views of one channel, and the GLSL for the components in each. U and V may share a load."""
    *pixels, channels = map(range, plane.shape)
    views = [plane.at((*pixels, channels[n : n + 1])) for n in channels]
    first, step = min(views, key=lambda view: view.offset), plane.strides[3]
    if len(views) == 2 and abs(step) == 1 and math.gcd(first.offset, *first.strides[:3]) % 2 == 0:
        return [(first._replace(dtype=np.dtype(np.uint16)), ["{} & 255u", "{} >> 8"][::step])]
    return [(view, ["{}"]) for view in views]
