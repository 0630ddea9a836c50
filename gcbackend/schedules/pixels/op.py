"""The op behind a kernel that has several inputs, or a number of channels of its own."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.regions import BorderSize, ValidRegion, Window
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Load
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.images import PIXELS, Image, as_pixels
from gcbackend.schedules.pixels.formula import PixelFormula
from gcbackend.schedules.pixels.launches import Launcher, PixelOperand, Place, Scales
from gcbackend.schedules.pixels.planning import plan_pixels
from gcbackend.schedules.stencil.formula import Padded
from gcbackend.schedules.stencil.grid import Piece
from gcbackend.schedules.stencil.op import Windowed, check_image, padded_rows

_Input = TypeVar("_Input")


class PixelStencil(Windowed):
    """Its inputs are the images, a constant border's values for each, and the formula's `params`.

    An image may lack the result's batch or its channels, or have one of either. Its channels may
    also be any other number.
    """

    formula: PixelFormula

    def __init__(
        self,
        formula: PixelFormula,
        sources: tuple[TensorInfo, ...],
        images: tuple[Image, ...],
        dest: TensorInfo,
        image: Image,
        border: Border,
        constants: tuple[TensorInfo, ...],
        border_size: BorderSize | None,
        window: Window | None,
        region: ValidRegion | None,
    ) -> None:
        for each in zip((*images, image), (*sources, dest), strict=True):
            check_image(*each)
        super().__init__(formula, images, dest, image, border, border_size, window, region)
        self.inputs = (*sources, *constants, *filter(None, [formula.params]))

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        """A second destination is the word in which the formula's shader reports a fault."""
        if not all(self._box):
            return
        constants, params = self._values(sources)
        if any(operand.expr for operand in sources[len(self.images) :]):
            raise DeclinedError
        layouts = (image.layout for image in self.images)
        operands = list(map(pixel_operand, sources, self.inputs, layouts, constants))
        dest = pixel_operand(dests[0], self.outputs[0], self.image.layout)
        spans = dict(zip(self.image.layout, self._box, strict=True))
        piece = Piece(*(spans.get(letter, range(1)) for letter in PIXELS))
        words = params and Load(params.buffer, as_pixels(params.view, "W"))
        error_flag = dests[1].number if len(dests) > 1 else None
        run, halo = self.formula.pixel_pass(builder.tuning), self.formula.halo
        launcher = Launcher(builder, run, halo, self.border, operands, dest, words, error_flag)
        plan_pixels(launcher, piece, all(map(self.formula.is_uniform, "HW")))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if not all(self._box):
            return
        (constants, params), halo = self._values(inputs), self.formula.halo
        rows = range(self.image.height)
        padded = [
            Padded(padded_rows(x, image, rows, halo, self.border, constant), image, halo, params)
            for x, image, constant in zip(inputs, self.images, constants, strict=False)
        ]
        sources, dest = self.inputs[: len(padded)], self.outputs[0]
        result = self.formula.evaluate_pixels(padded, sources, dest, self.image.layout)
        place = tuple(slice(span.start, span.stop) for span in self._box)
        np.copyto(outputs[0][place], result[place])

    def _values(self, inputs: Sequence[_Input]) -> tuple[Sequence[_Input | None], _Input | None]:
        """Each image's constant, and the params."""
        count = len(self.images)
        constants = inputs[count : 2 * count] if self.border is Border.CONSTANT else [None] * count
        return constants, None if self.formula.params is None else inputs[-1]


def pixel_operand(
    operand: Operand, info: TensorInfo, layout: str, constant: Operand | None = None
) -> PixelOperand:
    view = operand.view
    is_whole = not any(nbytes % view.itemsize for nbytes in (view.offset, *view.strides))
    if not is_whole or operand.axis in (layout.index("H"), layout.index("W")):
        raise DeclinedError
    axis = Place.PICTURE if operand.axis == layout.find("N") else Place.CHANNEL
    values = None
    if constant:
        letters = layout if constant.view.shape else ""
        values = Load(constant.buffer, as_pixels(constant.view, letters))
    elements = Load(operand.buffer, as_pixels(view, layout))
    return PixelOperand(elements, operand.expr, axis, info.dtype, Scales.of(info, layout), values)
