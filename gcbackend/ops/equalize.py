"""`equalize` and `clahe`: count each tile, make its table, and look the pixels up."""

import sys
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_integers, check_plain
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, bits_of
from gcbackend.core.regions import BorderSize
from gcbackend.core.tuning.stencil import StencilTuning
from gcbackend.core.view import dense_strides
from gcbackend.expr.operand import Operand
from gcbackend.ops.examples import GREY, ODD, example
from gcbackend.ops.pointwise import as_option, as_tensor_beside
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.count.histogram import LONGEST_LINE
from gcbackend.schedules.count.tiles import VALUES, TilePlanner, Tiling
from gcbackend.schedules.images import Image, result_layout
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.stencil.formula import Padded, StencilFormula, StencilPass
from gcbackend.schedules.stencil.grid import Piece
from gcbackend.schedules.stencil.op import check_image
from gcbackend.schedules.stencil.planning import StencilPlanner
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.values import as_input

_MOST_TILES = 256
# From an `Image`'s axes to those of tables: planes, channels, rows and columns.
_PLANAR = 0, 3, 1, 2


def equalize(x: ArrayLike, *, layout: str | None = None, out: Tensor | None = None) -> Tensor:
    """Spread each plane of a uint8 image evenly over 0 to 255, as OpenCV's `equalizeHist` does."""
    (x,) = as_tensors(x, out=out)
    check_plain(x, "x")
    check_plain(out, "out")
    return apply(_Equalize(x.info, layout, None, (1, 1)), x, out=out)


def clahe(
    x: ArrayLike,
    clip_limit: ArrayLike = 40.0,
    tiles: int | tuple[int, int] = (8, 8),
    *,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Equalise each plane of a uint8 image in (rows, columns) of `tiles`, as OpenCV's CLAHE does.

    No value counts for more than `clip_limit` times its even share of a tile. 0 sets no limit.
    """
    limit, counts = as_option(clip_limit, "clip_limit"), as_integers(tiles, "tiles")
    if len(counts) not in (1, 2) or not 1 <= min(counts) <= max(counts) <= _MOST_TILES:
        raise ValueError(
            f"tiles must be a number from 1 to {_MOST_TILES}, or a (rows, columns) pair of them; "
            f"got {tiles!r}"
        )
    x = as_tensor_beside(x, (limit,), out)
    check_plain(x, "x")
    check_plain(out, "out")
    if not isinstance(limit, Tensor):
        if limit != limit:
            raise ValueError("clip_limit must not be NaN")
        limit = as_input(np.array(float(min(max(limit, 0), sys.float_info.max))), x.device)
    op = _Equalize(x.info, layout, limit.info, (counts[0], counts[-1]))
    return apply(op, x, limit, out=out)


@cached
class _Equalize(Op):
    """With a clip limit as its second input, it is CLAHE."""

    def __init__(
        self,
        x: TensorInfo,
        layout: str | None,
        clip_limit: TensorInfo | None,
        tiles: tuple[int, int],
    ) -> None:
        self.name = "equalize" if clip_limit is None else "clahe"
        if x.dtype != np.uint8:
            raise TypeError(f"x has dtype {x.dtype}, but {self.name} takes uint8: cast it")
        self.inputs = (x,) if clip_limit is None else (x, clip_limit)
        self.outputs = (TensorInfo(x.shape, x.dtype, layout=result_layout(x, layout)),)
        self._image = image = Image.of(x, layout)
        check_image(image, x)
        # If either side does not divide, OpenCV pads both, even one that does.
        axes = (image.height, tiles[0]), (image.width, tiles[1])
        is_ragged = any(length % count for length, count in axes)
        self._down, self._across = (Tiling(n, count, n // count + is_ragged) for n, count in axes)
        self._area = self._down.side * self._across.side
        if self._area > LONGEST_LINE:
            raise ValueError(
                f"{self.name} takes at most {LONGEST_LINE:,} pixels to a table, got {self._area:,}"
            )

    def reach(self, axis: int) -> Reach | None:
        is_counted = axis in (self._image.height_axis, self._image.width_axis)
        return None if is_counted else Reach((axis, None)[: len(self.inputs)])

    @property
    def settings(self) -> Hashable:
        return self._down.tiles, self._across.tiles

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (x, *clip_limit), image = sources, self._image
        if (view := x.view.reshaped(image.shape)) is None:
            raise DeclinedError
        planar = x._replace(view=view.permuted(_PLANAR))
        tiles = TilePlanner(builder, planar, self._down, self._across, next(iter(clip_limit), None))
        for band, tables in tiles.bands():
            planes, channels, rows, columns = band.pixels
            StencilPlanner(builder, image, Border.REPLICATE, None, tables, None).plan(
                _Lookup(band.tiles, self._down, self._across),
                (self.inputs[0], self.outputs[0]),
                (x, dests[0]),
                [Piece(planes, rows, columns, channels)],
            )

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        (x, *clip_limit), down, across = inputs, self._down, self._across
        xs, results = (y.reshape(self._image.shape).transpose(_PLANAR) for y in (x, outputs[0]))
        image = Image(1, down.length, across.length, 1, "HW")
        widths = [(0, n.tiles * n.side - n.length) for n in (down, across)]
        lookup = _Lookup((range(1), range(1), range(down.tiles), range(across.tiles)), down, across)
        for index in np.ndindex(xs.shape[:2]):
            tiles = np.pad(xs[index], widths, "reflect").reshape(down.tiles, -1, *across[1:])
            lines = tiles.swapaxes(1, 2).reshape(-1, self._area)
            counts = np.stack([np.bincount(line, minlength=VALUES) for line in lines])
            tables = _clipped(counts, clip_limit[0].item()) if clip_limit else _plain(*counts)
            padded = Padded(xs[index], image, lookup.halo, tables)
            results[index] = lookup.evaluate(padded, self.inputs[0], self.outputs[0])


def _levels(parts: Array, whole: int) -> Array:
    levels: Array = np.rint(parts.astype(np.float32) * (np.float32(255) / np.float32(whole)))
    return levels.clip(0, 255)


def _plain(counts: Array) -> Array:
    sums = counts.cumsum() - counts[counts > 0][0]
    return _levels(sums, sums[-1]) if sums[-1] else np.arange(VALUES, dtype=np.float32)


def _clipped(counts: Array, clip_limit: float) -> Array:
    area, values = int(counts[0].sum()), np.arange(VALUES)
    highest = max(int(min(clip_limit * area / VALUES, area)), 1) if clip_limit > 0 else area
    sums = np.minimum(counts, highest).cumsum(1)
    each, remainder = np.divmod(area - sums[:, -1:], VALUES)
    extra = np.minimum(values // (VALUES // np.maximum(remainder, 1)) + 1, remainder)
    return _levels(sums + (values + 1) * each + extra, area)


@dataclass(frozen=True)
class _Lookup(StencilFormula):
    """Its params are the tables of these `tiles`: by plane, channel, row and column."""

    tiles: tuple[range, ...]
    down: Tiling
    across: Tiling

    name = "equalize"

    @property
    def halo(self) -> BorderSize:
        return BorderSize(0)

    def passes(
        self, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning
    ) -> Iterator[StencilPass]:
        strides = dense_strides(list(map(len, self.tiles)), 1)
        scales = 0, 0, *(bits_of(np.array(n.tiles_a_pixel)) for n in (self.down, self.across))
        axes = zip(self.tiles, strides, scales, strict=True)
        words = tuple(word for span, *others in axes for word in (span[0], span[-1], *others))
        # One table blended with itself gives its own entries.
        blends = self.down.tiles * self.across.tiles > 1
        yield StencilPass(
            "ops/equalize.comp",
            self.halo,
            {"BLENDS": blends},
            tuning.short_formula_rows,
            taps=10 if blends else 2,
            words=words,
            # Compilers start all of a block's lookups before they use any.
            total_words=4 if blends else 1,
        )

    def evaluate(self, padded: Padded, source: TensorInfo, dest: TensorInfo) -> Array:
        """For one whole plane, with float32 tables."""
        assert padded.params is not None
        x, tables = padded.values, padded.params.reshape(self.down.tiles, -1, VALUES)
        results = sum(
            sum(tables[rows[:, None], columns, x] * a for columns, a in _neighbours(self.across))
            * b[:, None]
            for rows, b in _neighbours(self.down)
        )
        return np.rint(results)


def _neighbours(tiling: Tiling) -> Iterator[tuple[Array, Array]]:
    """For each pixel, the tile before it and its weight, and then the same for the tile after."""
    positions = tiling.positions(np.arange(tiling.length))
    before = np.floor(positions)
    for tiles, weights in (before, 1 - (positions - before)), (before + 1, positions - before):
        yield tiles.astype(int).clip(0, tiling.tiles - 1), weights


EXAMPLES = [example(equalize, "", "uint8", GREY), example(clahe, "", "uint8", ODD)]
