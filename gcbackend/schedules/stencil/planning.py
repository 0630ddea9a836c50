"""Turns a formula over pieces of an image into launches that fit a device."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gcbackend.core.bindings import bind, fits
from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import divisor, round_down, round_up
from gcbackend.core.numbers import DType, dtype_code
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Binding, Parameter, Shader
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
from gcbackend.schedules.stencil.formula import StencilFormula, StencilPass, TwoPasses
from gcbackend.schedules.stencil.grid import Piece, Workload, choose_block, choose_grid
from gcbackend.schedules.stencil.pieces import border_table, copy_piece, holding, read_span, widen

# It follows the source's and the destination's.
_TABLE_BINDING = 2


@dataclass
class StencilPlanner:
    """Plans a stencil as one pass, or as two with a temporary between them."""

    builder: PlanBuilder
    image: Image
    border: Border
    # A constant border's values, the formula's `params`, and the word in which it reports a fault.
    constant: Operand | None
    params: Operand | None
    error_flag: Operand | None

    def plan(
        self,
        formula: StencilFormula,
        infos: tuple[TensorInfo, TensorInfo],
        operands: tuple[Operand, Operand],
        pieces: Sequence[Piece],
    ) -> None:
        """`infos` and `operands` are the source's and the destination's."""
        if any(x and (x.expr or not x.view.is_dense) for x in (self.constant, self.params)):
            raise DeclinedError
        source, dest = map(self._as_images, operands)
        dtypes, scales = (
            (infos[0].dtype, infos[1].dtype),
            (infos[0].quantization, infos[1].quantization),
        )
        ways = list(formula.passes(*infos, self.builder.tuning.stencil))
        for way in ways:
            if isinstance(way, TwoPasses):
                # Scales apply to the final sums, and so the first pass sees none.
                down = _Pass(self, way.down, source, dest, (dtypes[0], way.dtype), (None, None))
                across = _Pass(self, way.across, source, dest, (way.dtype, dtypes[1]), scales)
                return self._plan_bands(down, across, pieces)
            single = _Pass(self, way, source, dest, dtypes, scales)
            if way is ways[-1] or single.runs_in_blocks():
                return single.plan(*pieces)
        return None

    @cached_property
    def staging_bytes(self) -> int:
        most = round_down(self.builder.limits.max_binding_bytes, VECTOR_BYTES)
        return min(self.builder.tuning.stencil.staging_bytes, most)

    @cached_property
    def staging(self) -> int:
        """Scratch memory for a piece whose neighbours lie too far apart for one binding."""
        return self.builder.temporary(self.staging_bytes)

    def _as_images(self, operand: Operand) -> Operand:
        """In the `Image`'s shape. A row's elements must follow one another, at any pitch."""
        image, view = self.image, operand.view.reshaped(self.image.shape)
        if view is None or operand.axis in (image.height_axis, image.width_axis):
            raise DeclinedError
        view = view.tidied()
        is_whole = not any(nbytes % view.itemsize for nbytes in (view.offset, *view.strides))
        if not (is_whole and view.at((0, 0, range(image.width), range(image.channels))).is_dense):
            raise DeclinedError
        return operand._replace(view=view)

    def _plan_bands(self, down: "_Pass", across: "_Pass", pieces: Sequence[Piece]) -> None:
        """Go band by band, so that the temporary stays small."""
        image, dtype, dest = self.image, down.dtypes[1], across.dest.view
        whole = View.dense(dtype, image.shape)
        plane, row = whole.strides[:2]

        def footprints(part: Part) -> Iterator[Footprint]:
            need = len(part[0]) * len(part[1]) * row
            yield Footprint(need, self.builder.tuning.stencil.band_bytes, (plane, row, 0, 0))

        bands = [Piece(*part) for piece in pieces for part in split(piece, footprints)]
        most_rows = max(len(band.planes) * len(band.rows) for band in bands)
        temporary = self.builder.temporary(most_rows * row + VECTOR_BYTES)
        for band in bands:
            rows = Piece(band.planes, band.rows, range(image.width), range(image.channels))
            # In step with the destination, so that both passes know their shifts.
            lead = dest.at(rows).offset // dest.itemsize * dtype.itemsize % VECTOR_BYTES
            between = Operand(temporary, holding(rows, whole).shifted(lead))
            first = band._replace(columns=across.sources(band).columns)
            replace(down, dest=between).plan(first)
            replace(across, source=between).plan(band)


class _Values(NamedTuple):
    """Where a shader finds its table, its border's constant and its params. See values.glsl."""

    bindings: list[Binding]
    defines: dict[str, int]
    starts: list[int]


@dataclass
class _Pass:
    """Plans one pass. The operands' views have the `Image`'s shape."""

    planner: StencilPlanner
    run: StencilPass
    source: Operand
    dest: Operand
    # What the formula reads and writes, which the operands' expressions may change in memory.
    dtypes: tuple[DType, DType]
    scales: tuple[Quantization | None, Quantization | None]

    def runs_in_blocks(self) -> bool:
        return choose_block(self._workload(self._whole, self.source.view)) is not None

    def plan(self, *pieces: Piece) -> None:
        if self.source.expr and not self._gains_by_fusing():
            raise DeclinedError
        for part in (part for piece in pieces for part in split(piece, self._footprints)):
            piece, limits = Piece(*part), self.planner.builder.limits
            if any(need > room for need, room, _ in self._footprints(piece)):
                nbytes = self._with_halo(piece).size * self.source.view.itemsize
                raise ValueError(
                    f"one pixel's neighbourhood of {nbytes} bytes is too large for bindings of "
                    f"{limits.max_binding_bytes} bytes: use a smaller size or fewer channels"
                )
            if fits(self._binding(self.source, read := self.sources(piece)), limits):
                self._launch(piece, read, self.source, is_padded=False)
            else:
                read, wraps = self._staged_part(piece), self.planner.border is Border.WRAP
                self._launch(piece, read, self._stage(read), is_padded=wraps)

    def sources(self, piece: Piece) -> Piece:
        """The least piece of the source that holds all that `piece` reads."""
        around, image, border = self._with_halo(piece), self.planner.image, self.planner.border
        return around._replace(
            rows=read_span(around.rows, image.height, border),
            columns=read_span(around.columns, image.width, border),
        )

    @property
    def _whole(self) -> Piece:
        return Piece(*map(range, self.planner.image.shape))

    def _gains_by_fusing(self) -> bool:
        """Neighbours load the same elements, and each of them runs the prologue again."""
        tuning = self.planner.builder.tuning.stencil
        loads = choose_grid(self._workload(self._whole, self.source.view)).loads
        cost = self.source.cost * (loads - 1)
        return cost <= tuning.most_repeated_cost or cost * self._whole.size <= tuning.launch_cost

    def _with_halo(self, piece: Piece) -> Piece:
        (top, right, bottom, left), image = self.run.halo, self.planner.image
        mixed = image.planar_channels if self.run.mixes_channels else 1
        planes = widen(piece.planes, piece.planes.start % mixed, -piece.planes.stop % mixed)
        rows, columns = widen(piece.rows, top, bottom), widen(piece.columns, left, right)
        return Piece(planes, rows, columns, range(image.channels))

    def _binding(self, operand: Operand, piece: Piece) -> Binding:
        pixels = operand.view.at(piece._replace(channels=self._whole.channels))
        return bind(operand.number, *pixels.extent, self.planner.builder.limits)

    def _footprints(self, part: Part) -> Iterator[Footprint]:
        """The source must fit a binding, where it lies or once staged. Pixels are not cut."""
        piece, room = Piece(*part), self.planner.builder.limits.max_binding_bytes
        strides = (*self.dest.view.strides[:-1], 0)
        yield Footprint(self._binding(self.dest, piece).size, room, strides)
        if self._binding(self.source, self.sources(piece)).size > room:
            need = self._staged_part(piece).size * self.source.view.itemsize
            yield Footprint(need, self.planner.staging_bytes, strides)

    def _staged_part(self, piece: Piece) -> Piece:
        """A wrapped border comes from the far edge, and so is staged along with the piece."""
        return self._with_halo(piece) if self.planner.border is Border.WRAP else self.sources(piece)

    def _stage(self, piece: Piece) -> Operand:
        """A dense copy of a piece of the source. Any part of it outside the image wraps round."""
        staged = Operand(self.planner.staging, holding(piece, self.source.view))
        copy_piece(self.planner.builder, piece, self.source.load, staged.load)
        return staged

    def _workload(self, piece: Piece, source: View) -> Workload:
        run, target = self.run, self.planner.builder.target
        if run.mixes_channels and self.planner.image.planar_channels > 1:
            # A block holds one plane.
            run = run._replace(rows=run.rows._replace(held=0))
        quantises = self.scales[1] is not None and not run.defines.get("CAN_PAIR")
        is_small = source.size < target.tuning.stencil.smallest_tall_elements
        is_short = quantises or is_small or self.dest.cost > target.tuning.stencil.long_epilogue
        return Workload(target, run, piece, source, self.dest.view, is_short)

    def _launch(self, piece: Piece, read: Piece, source: Operand, is_padded: bool) -> None:
        builder, image = self.planner.builder, self.planner.image
        reading, writing = self._binding(source, read), self._binding(self.dest, piece)
        work = self._workload(piece, source.view)
        grid, values = choose_grid(work), self._values(self._table(is_padded))
        bindings = [reading, writing, *values.bindings]
        defines = {**self._defines, **values.defines, **grid.defines, **self.run.defines}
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
        shader = Shader.variant(self.run.shader, *self.run.snippets, *fused.snippets, **defines)
        cost = int(self.source.cost * grid.loads + self.dest.cost)
        reads = piece.size * (self.run.taps + cost // INSTRUCTIONS_A_READ)
        builder.launch(shader, parameters, grid.groups, (*bindings, *fused.bindings), reads)

    def _table(self, is_padded: bool) -> bytes:
        """As values.glsl describes it, and empty if the shader reads none of it."""
        image, border = self.planner.image, self.planner.border
        own = [*itertools.chain(*map(scale_words, self.scales)), *self.run.words]
        if not own and not border.needs_table:
            return b""
        words = border_table(None if is_padded else border, self.run.halo, *image.shape[1:3])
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
        image, border, constant = self.planner.image, self.planner.border, self.planner.constant
        defines = dict(zip(("TOP", "RIGHT", "BOTTOM", "LEFT"), self.run.halo, strict=True))
        defines |= {
            "CHANNELS": image.channels,
            "REPLICATES": border in (Border.REPLICATE, Border.UNDEFINED),
            "HAS_CONSTANT": constant is not None,
            "MIXES_CHANNELS": self.run.mixes_channels,
            "CAN_PAIR": False,
            "FEW_REGISTERS": self.planner.builder.tuning.stencil.has_few_registers,
        }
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
    by_picture = axis is not None and image.layout[axis] == "N"
    return image.channels * image.planar_channels if by_picture else 1


def _positions(name: str, image: Image, axis: int | None) -> dict[str, int]:
    """The arguments of `position_of` in schedule.glsl."""
    pictures, channels = (
        image.planes // image.planar_channels,
        image.channels * image.planar_channels,
    )
    count = 1 if axis is None else pictures if image.layout[axis] == "N" else channels
    return {f"{name}_EVERY": _every(image, axis), f"{name}_POSITIONS": count}
