"""Pads each band of the source, so that the shaders meet no border and no view: band.glsl."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from gcbackend.core.bindings import bind, binding_capacity, fits
from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import ceil_div, divisor, round_up
from gcbackend.core.numbers import dtype_code
from gcbackend.core.plan import WORD_BYTES, Binding, Parameter, Variant
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.terms import Expr, Load
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.copy.padding import plan_pad
from gcbackend.schedules.images import Image
from gcbackend.schedules.map.planning import plan_map


class Band(NamedTuple):
    """The views' axes are volumes, slices, rows and a row's elements. Rows start at words."""

    builder: PlanBuilder
    source: Load
    dest: Load
    channels: int

    @property
    def defines(self) -> dict[str, int]:
        return {"SOURCE": dtype_code(self.source.view.dtype), "REQUANTISES": False}

    def launch(
        self,
        shader: Variant,
        block: tuple[int, int, int],
        blocks_a_group: int,
        block_work: int,
        tables: Sequence[Binding] = (),
        **own: int,
    ) -> None:
        """A `block` is so many slices, rows and elements. The shader has `own` parameters too."""
        volumes, *extent = self.dest.view.shape
        depth, height, width = map(ceil_div, extent, block)
        limits, count = self.builder.limits, volumes * depth * height * width
        reading, writing = (
            bind(Operand(*load).number, *load.view.extent, limits)
            for load in (self.source, self.dest)
        )
        parameters: dict[str, Parameter] = {
            "extent": (*extent[::-1], volumes),
            "source": [stride // WORD_BYTES for stride in self.source.view.strides[2::-1]],
            "dest": [stride // WORD_BYTES for stride in self.dest.view.strides[2::-1]],
            "dest_start": (self.dest.view.offset - writing.offset) // WORD_BYTES,
            "grid": (width, height, depth),
            "by_grid_width": divisor(width),
            "by_grid_height": divisor(height),
            "by_grid_depth": divisor(depth),
            **own,
        }
        groups, bindings = ceil_div(count, blocks_a_group), (reading, writing, *tables)
        self.builder.launch(shader, parameters, groups, bindings, count * block_work)


class Strategy(Protocol):
    # The window's depth, height and width.
    sides: tuple[int, ...]
    # It reads as if a band's slices, rows and columns were multiples of these.
    block: tuple[int, int, int]

    def plan(self, band: Band) -> None: ...


@dataclass
class BandPlanner:
    """Its parts, like its operands, have the tensor's own axes."""

    builder: PlanBuilder
    strategy: Strategy
    image: Image
    border: Border
    # The source's and the destination's.
    infos: tuple[TensorInfo, TensorInfo]
    source: Operand
    constant: Operand | None
    dest: Operand

    def plan(self, box: Part) -> None:
        if self.constant and self.constant.expr:
            raise DeclinedError
        builder, parts = self.builder, list(split(box, self._footprints))
        nbytes = max(self._padded(part).nbytes for part in parts)
        check_fits(nbytes, builder)
        padded = builder.temporary(nbytes)
        spans = [self._results(part).extent[1] for part in parts if not self._in_dest(part)]
        results = builder.temporary(max(spans)) if spans else None
        for part in parts:
            view, direct = self._padded(part), self._in_dest(part)
            self._pad(part, Operand(padded, view))
            dest = direct or Load(results, self._as_rows(self._results(part)))
            channels = math.prod(view.shape[self.image.width_axis + 1 :])
            self.strategy.plan(Band(builder, Load(padded, self._as_rows(view)), dest, channels))
            if not direct:
                self._store(part, Load(results, self._results(part)))

    @property
    def _sides(self) -> list[int]:
        """The window's, along each axis."""
        sides = dict(zip("DHW", self.strategy.sides, strict=True))
        return [sides.get(letter, 1) for letter in self.image.layout]

    def _footprints(self, part: Part) -> Iterator[Footprint]:
        """Cuts go where they add the least halo. Rows stay long, and pixels whole."""
        room = min(self.builder.tuning.median.band_bytes, binding_capacity(self.builder.limits))
        layout, (depth, height, width) = self.image.layout, self.strategy.sides
        weights = {"D": 4096 // depth, "H": 4096 // height, "W": 512 // width, "N": room}
        weights["C"] = 1 if layout.endswith("C") else room
        # A band that is nearly all halo gains nothing by a cut, unless it must fit a binding.
        least = min(8 * math.prod(self._sides) * WORD_BYTES, binding_capacity(self.builder.limits))
        yield Footprint(self._padded(part).nbytes, max(room, least), [weights[x] for x in layout])

    def _padded(self, part: Part) -> View:
        dtype, layout = self.infos[0].dtype, self.image.layout
        multiples = dict(zip("DHW", self.strategy.block, strict=True))
        shape = [
            round_up(len(span), multiples.get(letter, 1)) + side - 1
            for span, letter, side in zip(part, layout, self._sides, strict=True)
        ]
        return self._in_whole_words(View.dense(dtype, shape))

    def _results(self, part: Part) -> View:
        shape = list(map(len, part))
        return self._in_whole_words(View.dense(self.infos[0].dtype, shape)).at(map(range, shape))

    def _in_whole_words(self, view: View) -> View:
        """With columns added until each row starts at a word."""
        shape, axis = list(view.shape), self.image.width_axis
        shape[axis] = round_up(shape[axis], WORD_BYTES // math.gcd(WORD_BYTES, view.strides[axis]))
        return View.dense(view.dtype, shape)

    def _row_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        first, rows = self.image.spatial_axes[0], self.image.height_axis
        groups = shape[:first], shape[first:rows], shape[rows : rows + 1], shape[rows + 1 :]
        return tuple(map(math.prod, groups))

    def _as_rows(self, view: View) -> View:
        """A temporary's view, with a `Band`'s axes."""
        rows = view.reshaped(self._row_shape(view.shape))
        assert rows
        return rows

    def _in_dest(self, part: Part) -> Load | None:
        """The part of the destination, if a shader can write its results there in whole words."""
        view = self.dest.view.at(part)
        rows = view.reshaped(self._row_shape(view.shape))
        if rows is None or self.dest.expr or self._requantises:
            return None
        rows = rows.tidied()
        row = rows.at((0, 0, 0, range(rows.shape[-1])))
        is_aligned = not any(n % WORD_BYTES for n in (rows.offset, row.nbytes, *rows.strides[:3]))
        is_bound = fits(bind(0, *rows.extent, self.builder.limits), self.builder.limits)
        return Load(self.dest.buffer, rows) if row.is_dense and is_aligned and is_bound else None

    @property
    def _requantises(self) -> bool:
        return self.infos[0].quantization != self.infos[1].quantization

    def _pad(self, part: Part, padded: Operand) -> None:
        """A negative width leaves out what the band does not read."""
        shape, constant = self.infos[0].shape, self.constant
        starts = [span.start - side // 2 for span, side in zip(part, self._sides, strict=True)]
        axes = zip(starts, padded.view.shape, shape, strict=True)
        widths = tuple((-start, start + size - length) for start, size, length in axes)
        if constant:
            spatial = self.image.spatial_axes
            key = (range(1) if axis in spatial else span for axis, span in enumerate(part))
            constant = constant._replace(view=constant.view.broadcast_to(shape).at(key))
        border = Border.REPLICATE if self.border is Border.UNDEFINED else self.border
        plan_pad(self.builder, border, widths, self.source, constant, padded)

    def _store(self, part: Part, results: Load) -> None:
        # Scales and fused values have the whole shape. So do the results, until all are cut.
        source, dest = self.infos
        whole = results.view._replace(shape=dest.shape)
        value: Expr = Load(results.buffer, whole.shifted(-whole.at(part).offset))
        if self._requantises:
            value = stored(real_of(value, source, dest.shape), dest)
        plan_map(self.builder, Assignment.to(self.dest, value).with_views(lambda x: x.at(part)))


def check_fits(nbytes: int, builder: PlanBuilder) -> None:
    if not fits(bind(0, 0, nbytes, builder.limits), builder.limits):
        raise ValueError(
            f"one pixel's neighbourhood of {nbytes} bytes is too large for bindings of "
            f"{builder.limits.max_binding_bytes} bytes: use a smaller size"
        )
