"""The launches for one piece: in runs (runs.glsl), in words (words.glsl), or some of each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Self

from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import ceil_div, divisor
from gcbackend.core.numbers import DType, dtype_code
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Binding, Parameter, Variant
from gcbackend.core.quantization import scale_words
from gcbackend.core.regions import BorderSize
from gcbackend.core.view import View
from gcbackend.expr.terms import Expr, Load, cost_of
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import (
    INSTRUCTIONS_A_READ,
    DeclinedError,
    PlanBuilder,
    largest_group,
    table_bytes,
)
from gcbackend.schedules.fusion import fuse
from gcbackend.schedules.pixels.formula import PixelPass, Subsampling
from gcbackend.schedules.pixels.runs import Held, Read, Runs
from gcbackend.schedules.stencil.grid import Piece
from gcbackend.schedules.stencil.pieces import border_table, intersect

# It follows the destination's and the table's.
FIRST_INPUT_BINDING = 2


class Place(IntEnum):
    """Components of a place in the shader."""

    PICTURE = 2
    CHANNEL = 3


class Scales(NamedTuple):
    """A tensor's scales and zero points, and the words from one pair to the next."""

    words: tuple[int, ...]
    per_picture: int
    per_channel: int

    @classmethod
    def of(cls, info: TensorInfo, layout: str) -> Self:
        axis = info.quantization.axis if info.quantization else None
        words = tuple(scale_words(info.quantization).tolist())
        letter = layout[axis] if axis is not None and len(words) > 2 else None
        return cls(words, 2 * (letter == "N"), 2 * (letter == "C"))


class PixelOperand(NamedTuple):
    """A source, or the destination."""

    elements: Load
    # Its prologue or epilogue, and the axis along which that one's values vary.
    expr: Expr | None
    axis: Place
    # What the formula reads or writes, which the expression may change in memory.
    dtype: DType
    scales: Scales
    constant: Load | None
    subsampling: Subsampling = Subsampling()

    @property
    def view(self) -> View:
        return self.elements.view

    @property
    def cost(self) -> int:
        return 0 if self.expr is None else cost_of(self.expr)


class Bound(NamedTuple):
    """A view of a whole image, of which the binding holds a part."""

    view: View
    binding: Binding
    # Whether the border lies around that part.
    is_padded: bool = False


class _Grid(NamedTuple):
    across: int
    defines: Mapping[str, int]
    parameters: Mapping[str, Parameter]
    held: Sequence[Held]
    elements: int
    # How many times a prologue runs for each element.
    repeats: int


@dataclass
class Launcher:
    builder: PlanBuilder
    run: PixelPass
    halo: BorderSize
    border: Border
    sources: Sequence[PixelOperand]
    dest: PixelOperand
    params: Load | None = None
    # The buffer in which the shader reports a fault.
    error_flag: int | None = None

    def __post_init__(self) -> None:
        view = self.dest.view
        _, _, width, channels = view.shape
        self._packed = channels if view.strides[3] == view.itemsize else 1
        if width > 1 and view.strides[2] != self._packed * view.itemsize:
            raise DeclinedError
        self._threads = largest_group(self.builder.tuning.pixels.group_size, self.builder.limits)
        top, right, bottom, left = self.halo
        self._rows = top + 1 + bottom
        self._taps = self._rows * (left + 1 + right)

    @cached_property
    def loads(self) -> list[Load]:
        """The sources' elements, their constants, and the params."""
        values = *(operand.constant for operand in self.sources), self.params
        return [*(operand.elements for operand in self.sources), *filter(None, values)]

    def follows_channels(self, number: int) -> bool:
        """Whether a source has the result's channels, and each is read for its own result alone."""
        is_alike = self.sources[number].view.shape[3] == self.dest.view.shape[3]
        return is_alike and not self.run.mixes_channels[number]

    def add(self, piece: Piece, dest: Bound, reads: Sequence[Bound]) -> None:
        """There is one of the `reads` for each of the `loads`."""
        inside = range(self.halo.left, self.dest.view.shape[2] - self.halo.right)
        inner = piece._replace(columns=intersect(piece.columns, inside))
        if grid := self._in_runs(inner, [read.view for read in reads[: len(self.sources)]]):
            self._launch(inner, grid, dest, reads)
        if not grid or inner != piece:
            end = piece.columns.stop
            gap = inner.columns if grid else range(end, end)
            self._launch(piece, self._in_words(piece, gap), dest, reads)

    def _in_runs(self, piece: Piece, sources: Sequence[View]) -> _Grid | None:
        tuning, dest = self.builder.tuning.pixels, self.dest.view
        is_narrow = len(piece.columns) * self._packed * dest.itemsize <= WORD_BYTES
        if is_narrow or piece.size * dest.itemsize < tuning.smallest_run_bytes:
            return None
        reads = [
            Read(view, self.follows_channels(n), self.sources[n].subsampling)
            for n, view in enumerate(sources)
        ]
        for unit_bytes in VECTOR_BYTES, WORD_BYTES:
            runs = Runs(dest, piece, self._packed, unit_bytes)
            if runs.is_possible(self.run.most_elements) and (
                held := runs.holding(reads, self.halo, tuning.most_held_words)
            ):
                defines = {
                    "IN_RUNS": True,
                    "UNIT_BYTES": unit_bytes,
                    "PIXELS": runs.pixels,
                    "SKEW_FACTOR": runs.skew_factor,
                    "HELD_UNITS": self._rows * sum(each.lines * each.units for each in held),
                    "RELAYS": tuning.relays and runs.pixels * runs.pixel_bytes > unit_bytes,
                }
                unused: dict[str, Parameter] = {"gap": (0, 0), "words_before_gap": 0}
                return _Grid(runs.across, defines, unused, held, piece.size, self._rows)
        return None

    def _in_words(self, piece: Piece, gap: range) -> _Grid:
        item = self.dest.view.itemsize
        sides = gap.start - piece.columns.start, piece.columns.stop - gap.stop
        # A row may start anywhere in its first word.
        before, after = (
            columns and ceil_div((columns * self._packed - 1) * item + WORD_BYTES, WORD_BYTES)
            for columns in sides
        )
        defines = {"IN_RUNS": False, "UNIT_BYTES": WORD_BYTES}
        parameters: dict[str, Parameter] = {
            "gap": (gap.start, gap.stop),
            "words_before_gap": before,
        }
        elements = piece._replace(columns=range(sum(sides))).size
        held = [Held()] * len(self.sources)
        return _Grid(before + after, defines, parameters, held, elements, self._taps)

    def _launch(self, piece: Piece, grid: _Grid, dest: Bound, reads: Sequence[Bound]) -> None:
        builder, (_, height, width, _) = self.builder, self.dest.view.shape
        cost = sum(operand.cost for operand in self.sources)
        repeated, tuning = cost * (grid.repeats - 1), builder.tuning.stencil
        if repeated > tuning.most_repeated_cost and repeated * grid.elements > tuning.launch_cost:
            raise DeclinedError

        inputs = list(dict.fromkeys(read.binding for read in reads))
        flags = [] if self.error_flag is None else [Binding(self.error_flag, 0, VECTOR_BYTES)]
        numbers = {binding: n for n, binding in enumerate(inputs, FIRST_INPUT_BINDING)}
        words = [x for each in (dest, *reads) for x in _entry(each, grid.defines["UNIT_BYTES"])]
        defines = self._defines(words, reads, numbers, grid.held)
        if flags:
            defines["ERROR_FLAG_BINDING"] = FIRST_INPUT_BINDING + len(inputs)
        table = bytearray(table_bytes(words))
        exprs = {f"prologue_{n}": operand.expr for n, operand in enumerate(self.sources)}
        exprs["epilogue"] = self.dest.expr
        first_free = FIRST_INPUT_BINDING + len(inputs) + len(flags)
        fused = fuse(builder, first_free, "uint bits, uint position", table, **exprs)

        shape = grid.across, len(piece.channels) if self._packed == 1 else 1, len(piece.rows)
        spans = piece.columns, piece.rows, piece.planes, piece.channels
        parameters: dict[str, Parameter] = {
            "first": [span.start for span in spans],
            "end": [span.stop for span in spans],
            "grid": shape,
            **dict(zip(("by_across", "by_planes", "by_rows"), map(divisor, shape), strict=True)),
            "extent": (width, height),
            **grid.parameters,
        }
        defines |= {**grid.defines, **self.run.defines, "FUSED": bool(fused.snippets)}
        shader = Variant.of(self.run.shader, *self.run.snippets, *fused.snippets, **defines)
        groups = ceil_div(shape[0] * shape[1] * shape[2] * len(piece.planes), self._threads)
        bindings = dest.binding, builder.table(bytes(table)), *inputs, *flags, *fused.bindings
        pairs = zip(self.sources, self.run.mixes_channels, strict=True)
        taps = self._taps * sum(operand.view.shape[3] if mixes else 1 for operand, mixes in pairs)
        work = taps + (cost * grid.repeats + self.dest.cost) // INSTRUCTIONS_A_READ
        builder.launch(shader, parameters, groups, bindings, grid.elements * work)

    def _defines(
        self,
        words: list[int],
        reads: Sequence[Bound],
        numbers: Mapping[Binding, int],
        held: Sequence[Held],
    ) -> dict[str, int | str]:
        """As sources.glsl reads them. The border and the scales join the table's `words`."""

        def scales(operand: PixelOperand) -> str:
            first = len(words) if operand.scales.words else 0
            words.extend(operand.scales.words)
            return _struct("Scales", (first, *operand.scales[1:]))

        streams = [
            _struct("Stream", (dtype_code(view.dtype), numbers[binding], 2 * n))
            for n, (view, binding, _) in enumerate(reads, 1)
        ]
        count, has_constant = len(self.sources), self.border is Border.CONSTANT
        has_table = self.border.needs_table and any(self.halo)
        defines: dict[str, int | str] = {
            **dict(zip(("TOP", "RIGHT", "BOTTOM", "LEFT"), self.halo, strict=True)),
            "THREADS": self._threads,
            "PACKED": self._packed,
            "STAYS_INSIDE": self.run.stays_inside,
            "HAS_CONSTANT": has_constant and any(self.halo),
            "BORDER_WORD": len(words) if has_table else 0,
            "DEST": _struct("Stream", (dtype_code(self.dest.view.dtype), 0, 0)),
            "RESULT_DTYPE": dtype_code(self.dest.dtype),
            "PARAMS": streams[-1],
            "EACH_INPUT(DO)": " ".join(f"DO({n}, Input{n}, input_{n})" for n in numbers.values()),
            "EACH_SOURCE(DO)": " ".join(f"DO(SOURCE_{n})" for n in range(count)),
            "EACH_PROLOGUE(DO)": " ".join(
                f"DO({2 * (n + 1)}, prologue_{n})" for n in range(count) if self.sources[n].expr
            ),
        }
        if has_table:
            words += border_table(self.border, self.halo, *self.dest.view.shape[1:3])
        defines["DEST_SCALES"] = scales(self.dest)
        if self.dest.expr:
            defines["EPILOGUE_AXIS"] = self.dest.axis
        for n, operand in enumerate(self.sources):
            parts = [streams[n], streams[n + count * has_constant], scales(operand)]
            facts = (
                dtype_code(operand.dtype),
                operand.view.shape[3],
                operand.axis,
                reads[n].is_padded,
            )
            parts += _struct("Held", held[n]), _struct("ivec2", reversed(operand.subsampling))
            defines[f"SOURCE_{n}"] = _struct("Source", (*parts, *facts))
        return defines


def _entry(bound: Bound, unit_bytes: int) -> tuple[int, ...]:
    """A stream's two vectors of the table."""
    (picture, row, column, channel), binding = bound.view.strides, bound.binding
    start, last = bound.view.offset - binding.offset, binding.size // unit_bytes - 1
    return column, row, picture, channel, start, last, 0, 0


def _struct(name: str, fields: Iterable[int | str]) -> str:
    return f"{name}({', '.join(x if isinstance(x, str) else str(int(x)) for x in fields)})"
