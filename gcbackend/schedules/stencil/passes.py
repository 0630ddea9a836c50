"""Turns one pass over pieces of an image into launches that fit a device."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gcbackend.core.bindings import bind, fits
from gcbackend.core.integers import divisor, round_down, round_up
from gcbackend.core.numbers import DType, dtype_code
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Binding, Parameter, Variant
from gcbackend.core.quantization import Quantization, scale_words
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Load
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import INSTRUCTIONS_A_READ, DeclinedError, PlanBuilder, table_bytes
from gcbackend.schedules.fusion import fuse
from gcbackend.schedules.images import Image
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.stencil.formula import StencilPass
from gcbackend.schedules.stencil.grid import Grid, Piece, Workload, choose_block, choose_grid
from gcbackend.schedules.stencil.pieces import (
    border_entries,
    border_table,
    copy_piece,
    holding,
    read_span,
    widen,
    wrapped_parts,
)
from gcbackend.schedules.stencil.tiles import in_tiles, suits_tiles
from gcbackend.schedules.stencil.volumes import read_planes, turned, whole_volumes

if TYPE_CHECKING:
    from gcbackend.schedules.stencil.planning import StencilPlanner

# It follows the source's and the destination's.
_TABLE_BINDING = 2
# Shorter rows would leave most of a block idle, as a halo of so many pixels does.
_SHORT_ROW = 16


class Staging:
    """Scratch memory for a piece of a pass's source, made when it is first needed."""

    def __init__(self, builder: PlanBuilder, nbytes: int) -> None:
        self._builder = builder
        self.nbytes = min(nbytes, round_down(builder.limits.max_binding_bytes, VECTOR_BYTES))

    @cached_property
    def buffer(self) -> int:
        return self._builder.temporary(self.nbytes)


class _Values(NamedTuple):
    """Where a shader finds its table, its border's constant and its params. See values.glsl."""

    bindings: list[Binding]
    defines: dict[str, int]
    starts: list[int]


@dataclass
class Pass:
    """Plans one pass. The operands' views have the `Image`'s shape."""

    planner: "StencilPlanner"
    image: Image
    run: StencilPass
    source: Operand
    dest: Operand
    # What the formula reads and writes, which the operands' expressions may change in memory.
    dtypes: tuple[DType, DType]
    scales: tuple[Quantization | None, Quantization | None]
    staging: Staging
    # A pass along depth, which makes each piece of the source as it is staged.
    maker: "Pass | None" = None

    def is_quick(self) -> bool:
        """Whether it suits tiles, if it is for those, and otherwise whether it runs in blocks."""
        work = self._workload(self._whole, self.source.view)
        return suits_tiles(work) if self.run.is_tiled else choose_block(work) is not None

    def plan(self, *pieces: Piece) -> None:
        if self.source.expr and not self._gains_by_fusing():
            raise DeclinedError
        if self.dest.expr and self.run.later_words:
            raise DeclinedError
        for part in (part for piece in pieces for part in split(piece, self._footprints)):
            piece, limits = Piece(*part), self.planner.builder.limits
            if any(need > room for need, room, _ in self._footprints(piece)):
                nbytes = self._with_halo(piece).size * self.source.view.itemsize
                raise ValueError(
                    f"one pixel's neighbourhood of {nbytes} bytes is too large for bindings of "
                    f"{limits.max_binding_bytes} bytes: use a smaller size or fewer channels"
                )
            if self._reads_in_place(read := self.sources(piece)):
                self._launch(piece, read, self.source, is_padded=False)
            else:
                staged = self._staged_part(piece)
                self._launch(piece, staged, self._stage(staged, piece), is_padded=staged != read)

    def plan_along_depth(self, piece: Piece) -> None:
        """For a pass that is written as one down an image."""
        for image, part, *views in turned(self.image, piece, self.source.view, self.dest.view):
            source, dest = self.source._replace(view=views[0]), self.dest._replace(view=views[1])
            replace(self, image=image, source=source, dest=dest).plan(part)

    def sources(self, piece: Piece) -> Piece:
        """The least piece of the source that holds all that `piece` reads."""
        around, image, border = self._with_halo(piece), self.image, self.planner.border
        if any(halo := self.run.depth_halo):
            around = around._replace(planes=read_planes(piece.planes, halo, image.depth, border))
        return around._replace(
            rows=read_span(around.rows, image.height, border),
            columns=read_span(around.columns, image.width, border),
        )

    def thrifty_cuts(self, part: Part, strides: Sequence[int]) -> Sequence[int]:
        """A `Footprint`'s strides. Axes whose halves would be mostly halo are cut last."""
        top, right, bottom, left = self.run.halo
        slices = self.maker.run.halo.top * 2 if self.maker else sum(self.run.depth_halo)
        axes = list(
            zip(part, (slices, top + bottom, left + right + _SHORT_ROW, 0), strides, strict=True)
        )
        cheap = [stride * (len(span) > max(2 * halo, 1)) for span, halo, stride in axes]
        return cheap if any(cheap) else strides

    @property
    def _whole(self) -> Piece:
        return Piece(*map(range, self.image.shape))

    def _gains_by_fusing(self) -> bool:
        """Neighbours load the same elements, and each of them runs the prologue again."""
        tuning = self.planner.builder.tuning.stencil
        loads = _grid(self._workload(self._whole, self.source.view)).loads
        cost = self.source.cost * (loads - 1)
        return cost <= tuning.most_repeated_cost or cost * self._whole.size <= tuning.launch_cost

    def _with_halo(self, piece: Piece) -> Piece:
        (top, right, bottom, left), image = self.run.halo, self.image
        mixed = image.planar_channels if self.run.mixes_channels else 1
        planes = widen(piece.planes, piece.planes.start % mixed, -piece.planes.stop % mixed)
        rows, columns = widen(piece.rows, top, bottom), widen(piece.columns, left, right)
        return Piece(widen(planes, *self.run.depth_halo), rows, columns, range(image.channels))

    def _binding(self, operand: Operand, piece: Piece) -> Binding:
        pixels = operand.view.at(piece._replace(channels=self._whole.channels))
        return bind(operand.number, *pixels.extent, self.planner.builder.limits)

    def _footprints(self, part: Part) -> Iterator[Footprint]:
        """The source must fit a binding, where it lies or once staged. Pixels are not cut."""
        piece, room = Piece(*part), self.planner.builder.limits.max_binding_bytes
        strides = (*self.dest.view.strides[:-1], 0)
        yield Footprint(self._binding(self.dest, piece).size, room, strides)
        if not self._reads_in_place(self.sources(piece)):
            need = self._staged_part(piece).size * self.source.view.itemsize
            yield Footprint(need, self.staging.nbytes, self.thrifty_cuts(part, strides))

    def _reads_in_place(self, read: Piece) -> bool:
        limits = self.planner.builder.limits
        return self.maker is None and fits(self._binding(self.source, read), limits)

    def _staged_part(self, piece: Piece) -> Piece:
        """A wrapped border comes from the far edge, and so is staged along with a small piece."""
        read, around, depth = self.sources(piece), self._with_halo(piece), self.image.depth
        # Volumes that follow one another leave no room for borders between them.
        is_several = any(self.run.depth_halo) and len(whole_volumes(piece.planes, depth)) > depth
        pads = self.planner.border is Border.WRAP and not is_several and around.size < read.size
        return around if pads else read

    def _stage(self, part: Piece, piece: Piece) -> Operand:
        """The part of the source that `piece` reads, dense. What is outside wraps round."""
        staged = Operand(self.staging.buffer, holding(part, self.source.view))
        within = self._whole
        if any(self.run.depth_halo):
            within = within._replace(planes=whole_volumes(piece.planes, self.image.depth))
        if self.maker is None:
            copy_piece(self.planner.builder, part, self.source.load, staged.load, within)
            return staged
        for written, read in wrapped_parts(part, within):
            view = staged.view.shifted(staged.view.at(written).offset - staged.view.at(read).offset)
            replace(self.maker, dest=staged._replace(view=view)).plan_along_depth(read)
        return staged

    def _workload(self, piece: Piece, source: View) -> Workload:
        run, target = self.run, self.planner.builder.target
        if run.mixes_channels and self.image.planar_channels > 1:
            # A block holds one plane.
            run = run._replace(rows=run.rows._replace(held=0))
        quantises = self.scales[1] is not None and not run.defines.get("CAN_PAIR")
        is_small = source.size < target.tuning.stencil.smallest_tall_elements
        is_short = quantises or is_small or self.dest.cost > target.tuning.stencil.long_epilogue
        return Workload(
            target, run, piece, source, self.dest.view, is_short, bool(self.source.expr)
        )

    def _launch(self, piece: Piece, read: Piece, source: Operand, is_padded: bool) -> None:
        for words in self.run.words, *self.run.later_words:
            self._launch_with(self._table(words, is_padded), piece, read, source)

    def _launch_with(self, table: bytes, piece: Piece, read: Piece, source: Operand) -> None:
        builder, image = self.planner.builder, self.image
        reading, writing = self._binding(source, read), self._binding(self.dest, piece)
        work = self._workload(piece, source.view)
        grid, values = _grid(work), self._values(table)
        bindings = [reading, writing, *values.bindings]
        defines = {**self._defines, **values.defines, **self.run.defines, **grid.defines}
        if error_flag := self.planner.error_flag:
            defines["ERROR_FLAG_BINDING"] = len(bindings)
            bindings.append(Binding(error_flag.number, 0, VECTOR_BYTES))
        fused = fuse(builder, len(bindings), prologue=self.source.expr, epilogue=self.dest.expr)
        spans = work.elements, piece.rows, piece.planes, piece.channels
        parameters: dict[str, Parameter] = {
            "first": [span.start for span in spans],
            "end": [span.stop for span in spans],
            "source": _addressing(source.view, reading),
            "dest": _addressing(self.dest.view, writing),
            "source_bytes": reading.size,
            "extent": (image.width, image.height),
            "grid": grid.shape,
            "by_grid_width": divisor(grid.shape[0]),
            "by_grid_height": divisor(grid.shape[1]),
            "strips": grid.strips,
            "by_strips": divisor(grid.strips),
            "value_starts": values.starts,
        }
        if any(self.run.depth_halo):
            parameters["depth"] = image.depth
        shader = Variant.of(self.run.shader, *self.run.snippets, *fused.snippets, **defines)
        cost = int(self.source.cost * grid.loads + self.dest.cost)
        reads = piece.size * (self.run.taps + cost // INSTRUCTIONS_A_READ)
        builder.launch(shader, parameters, grid.groups, (*bindings, *fused.bindings), reads)

    def _table(self, formula_words: Sequence[int], is_padded: bool) -> bytes:
        """As values.glsl describes it, and empty if the shader reads none of it."""
        image, border = self.image, self.planner.border
        own = [*itertools.chain(*map(scale_words, self.scales)), *formula_words]
        if not own and not border.needs_table:
            return b""
        (before, after), read = self.run.depth_halo, None if is_padded else border
        words = border_table(read, self.run.halo, image.height, image.width)
        if before or after:
            words += border_entries(read, before, image.depth, after)
        return table_bytes(words + own)

    def _values(self, table: bytes) -> _Values:
        """Each has a binding if the device has enough. Otherwise they are copied into one."""
        planner, builder = self.planner, self.planner.builder
        given = {"CONSTANT_BINDING": planner.constant, "PARAMS_BINDING": planner.params}
        loads = {name: operand.load for name, operand in given.items() if operand}
        if table or not loads:
            bound = builder.table(table or bytes(VECTOR_BYTES))
            view = View.dense(np.dtype(np.uint32), (bound.size // WORD_BYTES,))
            loads = {"TABLE_BINDING": Load(bound.buffer, view), **loads}
        bindings: dict[str, Binding] = {}
        if _TABLE_BINDING + len(loads) + bool(planner.error_flag) > builder.limits.max_bindings:
            loads, joined = _joined(builder, loads)
            bindings = dict.fromkeys(loads, joined)
        for name, load in loads.items():
            number = Operand(*load).number
            bindings.setdefault(name, bind(number, *load.view.extent, builder.limits))
        distinct = list(dict.fromkeys(bindings.values()))
        numbers = {name: _TABLE_BINDING + distinct.index(bindings[name]) for name in loads}
        starts = [loads[x].view.offset - bindings[x].offset if x in loads else 0 for x in given]
        return _Values(distinct, {name: numbers.get(name, 0) for name in given}, starts)

    @cached_property
    def _defines(self) -> dict[str, int]:
        image, border, constant = self.image, self.planner.border, self.planner.constant
        defines = dict(zip(("TOP", "RIGHT", "BOTTOM", "LEFT"), self.run.halo, strict=True))
        defines |= {
            "CHANNELS": image.channels,
            "REPLICATES": border in (Border.REPLICATE, Border.UNDEFINED),
            "HAS_CONSTANT": constant is not None,
            "MIXES_CHANNELS": self.run.mixes_channels,
            "CAN_PAIR": False,
            "IN_TILES": self.run.is_tiled,
            "FEW_REGISTERS": self.planner.builder.tuning.stencil.has_few_registers,
        }
        if any(self.run.depth_halo):
            defines |= zip(("SLICES_BEFORE", "SLICES_AFTER"), self.run.depth_halo, strict=True)
        if "COMPUTE" in self.run.defines:
            defines["PLANAR_CHANNELS"] = image.planar_channels
        if constant:
            defines["CONSTANT_DTYPE"] = dtype_code(constant.view.dtype)
            defines |= _positions("CONSTANT", image, next(iter(constant.view.varying_axes), None))
        names = ("SOURCE", "LOADED", "PROLOGUE"), ("DEST", "STORED", "EPILOGUE")
        for (seen, in_memory, fused), operand, dtype, scales in zip(
            names, (self.source, self.dest), self.dtypes, self.scales, strict=True
        ):
            defines |= {
                seen: _code(dtype),
                in_memory: _code(operand.view.dtype),
                f"{in_memory}_BYTES": operand.view.itemsize,
                f"{seen}_SCALES": len(scale_words(scales)) // 2,
                f"{seen}_EVERY": _every(image, scales.axis if scales else None),
                f"HAS_{fused}": operand.expr is not None,
                **(_positions(fused, image, operand.axis) if operand.expr else {}),
            }
        return defines


def _grid(work: Workload) -> Grid:
    return in_tiles(work) if work.run.is_tiled else choose_grid(work)


def _joined(builder: PlanBuilder, loads: dict[str, Load]) -> tuple[dict[str, Load], Binding]:
    """Copies of some dense views, one after another in a temporary."""
    sizes = [round_up(load.view.nbytes, VECTOR_BYTES) for load in loads.values()]
    temporary, copies = builder.temporary(sum(sizes)), {}
    for (name, load), start in zip(loads.items(), itertools.accumulate([0, *sizes]), strict=False):
        copies[name] = Load(temporary, load.view._replace(offset=start))
        plan_map(builder, Assignment(copies[name], load))
    return copies, Binding(temporary, 0, sum(sizes))


def _addressing(view: View, binding: Binding) -> tuple[int, int, int]:
    return view.strides[1], view.strides[0], view.offset - binding.offset


def _code(dtype: DType) -> int:
    """The 128-bit sums between two passes have none."""
    return dtype_code(dtype) if dtype.itemsize < VECTOR_BYTES else 0


def _every(image: Image, axis: int | None) -> int:
    """How many channels in a row share a position along the batch's axis, or the channels'."""
    if axis is None or axis == len(image.layout) - 1:
        return 1
    return image.depth * (image.all_channels if image.layout[axis] == "N" else 1)


def _positions(name: str, image: Image, axis: int | None) -> dict[str, int]:
    """The arguments of `position_of` in schedule.glsl."""
    by_picture = axis is not None and image.layout[axis] == "N"
    count = 1 if axis is None else image.pictures if by_picture else image.all_channels
    return {f"{name}_EVERY": _every(image, axis), f"{name}_POSITIONS": count}
