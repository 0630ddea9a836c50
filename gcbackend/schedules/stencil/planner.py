"""Turns one pass over a piece of an image into launches that fit a device."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gcbackend.core.bindings import fits
from gcbackend.core.integers import divisor
from gcbackend.core.numbers import Array
from gcbackend.core.plan import Binding, Parameter, Shader
from gcbackend.core.quantization import scale_words
from gcbackend.schedules.builder import INSTRUCTIONS_A_READ, PlanBuilder
from gcbackend.schedules.images import Border, Image
from gcbackend.schedules.stencil.formula import Pass
from gcbackend.schedules.stencil.schedules import Work, choose_block, choose_schedule
from gcbackend.schedules.stencil.sides import READING, WRITING, Side
from gcbackend.schedules.stencil.staging import Staging
from gcbackend.schedules.stencil.surfaces import Piece, Surface, sources_of, widen

# As in source.glsl.
_NOWHERE = -(1 << 30)
# In instructions: as long as quantising exactly is.
_LONG_STEPS = 48
# With fewer elements, a tall block takes longer to compile than it will ever save.
_SMALL_IMAGE = 1 << 20
# The instructions that fusing may add: about what an element's trip through memory is worth, or
# for a small image, what a launch is.
_TRIP = 128
_LAUNCH = 1 << 26


class PassPlanner(NamedTuple):
    builder: PlanBuilder
    staging: Staging
    image: Image
    border: Border
    step: Pass
    source: Side
    dest: Side
    # The stored value of a constant border, or one for each of its fills.
    constant: Array

    def runs_in_blocks(self) -> bool:
        return choose_block(self._work(Piece.of(self.image))) is not None

    def gains_by_fusing(self) -> bool:
        """Neighbours load the same elements, and each of them takes the steps again."""
        if self.source.steps is None:
            return True
        whole = Piece.of(self.image)
        repeated = self.source.cost * (choose_schedule(self._work(whole)).loads - 1)
        return repeated <= _TRIP or repeated * whole.size <= _LAUNCH

    def plan(self, piece: Piece, source: Surface, dest: Surface) -> None:
        """Halve the piece until its source fits one binding, where it lies or once staged."""
        if self.constant.ndim and self.border.fills:
            for part, number in self._parts_by_fill(piece):
                self._replace(constant=self.constant[number, ...]).plan(part, source, dest)
            return None
        limits, halves = self.builder.limits, piece.halves()
        read = self.sources(piece)
        if fits(dest.binding(piece, limits), limits):
            if fits(source.binding(read, limits), limits):
                return self._launch(piece, read, source, dest, extended=False)
            # A wrapped border comes from the far side, and so is staged along with the piece.
            wraps = self.border.name == "wrap"
            staged = self._neighbours(piece) if wraps else read
            if staged.size * self.source.in_memory.itemsize <= self.staging.nbytes:
                copy = self.staging.hold(staged, source, self.image)
                return self._launch(piece, staged, copy, dest, wraps)
        if halves is None:
            nbytes = self._neighbours(piece).size * self.source.in_memory.itemsize
            raise ValueError(
                f"one pixel's neighbourhood of {nbytes} bytes is too large for bindings of "
                f"{limits.max_binding_bytes} bytes: use a smaller size or fewer channels"
            )
        for half in halves:
            self.plan(half, source, dest)
        return None

    def _parts_by_fill(self, piece: Piece) -> Iterator[tuple[Piece, int]]:
        """A launch has one constant, and so covers one plane or one channel."""
        numbers = self.border.fill_numbers(self.image.planes, self.image.channels)
        if self.image.channels > 1 and self.border.every == 1:
            for channel in piece.channels:
                yield piece._replace(channels=range(channel, channel + 1)), numbers[0, channel]
        else:
            for plane in piece.planes:
                yield piece._replace(planes=range(plane, plane + 1)), numbers[plane, 0]

    def sources(self, piece: Piece) -> Piece:
        """The least piece of the source that holds all that `piece` reads."""
        around = self._neighbours(piece)
        return around._replace(
            rows=sources_of(around.rows, self.image.height, self.border),
            columns=sources_of(around.columns, self.image.width, self.border),
        )

    def _neighbours(self, piece: Piece) -> Piece:
        top, right, bottom, left = self.step.reach
        mixed = self.image.planar_channels if self.step.mixes_channels else 1
        planes = widen(piece.planes, piece.planes.start % mixed, -piece.planes.stop % mixed)
        rows, columns = widen(piece.rows, top, bottom), widen(piece.columns, left, right)
        return Piece(planes, rows, columns, range(self.image.channels))

    def _work(self, piece: Piece) -> Work:
        # A block holds one plane.
        across_planes = self.step.mixes_channels and self.image.planar_channels > 1
        step = self.step._replace(held_rows=0) if across_planes else self.step
        quantises = self.dest.quantization and not step.defines.get("CAN_PAIR")
        is_small = math.prod(self.image.shape) < _SMALL_IMAGE
        is_short = bool(quantises) or self.dest.cost > _LONG_STEPS or is_small
        sizes = self.source.in_memory.itemsize, self.dest.in_memory.itemsize
        return Work(step, piece, self.image.channels, *sizes, is_short)

    def _launch(
        self, piece: Piece, read: Piece, source: Surface, dest: Surface, extended: bool
    ) -> None:
        limits = self.builder.limits
        reading, writing = source.binding(read, limits), dest.binding(piece, limits)
        sides = _addressing(source, reading), _addressing(dest, writing)
        work = self._work(piece).placed(*sides, self.image)
        schedule = choose_schedule(work)
        spans = work.elements, piece.rows, piece.planes, piece.channels
        parameters: dict[str, Parameter] = {
            "fill": np.resize(self.constant.reshape(1).view(np.uint8), 16).view(np.uint32).tolist(),
            "first": [span.start for span in spans],
            "end": [span.stop for span in spans],
            "source": sides[0],
            "dest": sides[1],
            "source_bytes": reading.size,
            "extent": (self.image.width, self.image.height),
            "grid": schedule.grid,
            "by_grid_width": divisor(schedule.grid[0]),
            "by_grid_height": divisor(schedule.grid[1]),
            "strips": schedule.strips,
            "by_strips": divisor(schedule.strips),
        }
        defines = {"CAN_PAIR": False, **self._defines(), **schedule.defines, **self.step.defines}
        fused = {"load_steps": self.source.steps, "store_steps": self.dest.steps}
        snippets = *self.step.snippets, *(x.snippet(name) for name, x in fused.items() if x)
        shader = Shader.variant(f"stencil/{self.step.shader}", *snippets, **defines)
        scales = *scale_words(self.source.quantization), *scale_words(self.dest.quantization)
        words = *self._border_words(extended), *scales, *self.step.constants
        bindings = reading, writing, self.builder.table(words)
        steps = self.source.cost * schedule.loads + self.dest.cost
        reads = piece.size * (self.step.taps + int(steps) // INSTRUCTIONS_A_READ)
        self.builder.launch(shader, parameters, schedule.groups, bindings, reads)

    def _border_words(self, extended: bool) -> Iterator[int]:
        """Where the rows and columns around the image are read from. See source.glsl."""
        top, right, bottom, left = self.step.reach
        for before, length, after in (
            (top, self.image.height, bottom),
            (left, self.image.width, right),
        ):
            positions = np.r_[-before:1, length : length + after]
            if not extended:
                sources = self.border.sources(positions, length)
                positions = np.where(sources < 0, _NOWHERE, sources)
            yield from positions.tolist()

    def _defines(self) -> dict[str, int]:
        defines = dict(zip(("TOP", "RIGHT", "BOTTOM", "LEFT"), self.step.reach, strict=True))
        defines["CHANNELS"] = self.image.channels
        defines["HAS_CONSTANT"] = self.border.name == "constant"
        defines["REPLICATES"] = self.border.name in ("replicate", "undefined")
        defines["MIXES_CHANNELS"] = self.step.mixes_channels
        if "COMPUTE" in self.step.defines:
            defines["PLANAR_CHANNELS"] = self.image.planar_channels
        defines |= self.source.defines(READING, self.image)
        return defines | self.dest.defines(WRITING, self.image)


def _addressing(surface: Surface, binding: Binding) -> tuple[int, int, int]:
    plane, row, _ = surface.strides
    return row, plane, surface.offset - binding.offset
