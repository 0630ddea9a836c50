"""`median`: by a network of comparisons under a small footprint, and by a search under others."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.plan import Snippet
from gcbackend.core.tuning.stencil import BlockRows, StencilTuning
from gcbackend.ops.filtering import apply_filter, sized_examples
from gcbackend.ops.ranks import RankFormula
from gcbackend.schedules.stencil.formula import Padded, StencilPass
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.tensor import Tensor

# A place in a footprint, as (column, row), so that sorting keeps columns together.
Cell = tuple[int, int]


def median(
    x: Tensor | ArrayLike,
    size: int | Sequence[int] | None = None,
    *,
    footprint: ArrayLike | None = None,
    border: str | None = None,
    constant: Tensor | ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`sorted[count // 2]` of each window. `size` and `footprint` are as in `dilate`, up to 15."""
    return apply_filter(
        MedianFormula.of(size, footprint), x, ImageOptions(border, constant, layout), out
    )


class MedianFormula(RankFormula):
    name = "median"
    largest_size = largest_footprint = 15
    # The reference sorts a copy of each cell.
    band_size = 1 << 17

    def passes(
        self, source: TensorInfo, dest: TensorInfo, tuning: StencilTuning
    ) -> Iterator[StencilPass]:
        count, shader = sum(self._cells), "ops/median.comp"
        is_bytes = source.dtype.itemsize == 1
        searches = count > tuning.most_unrolled_cells
        searches |= is_bytes and count > tuning.largest_byte_network
        defines = self._key_defines(source, dest) | {"SEARCHES": searches}
        if searches:
            defines |= {"RANK": count // 2, "MASKED": self.mask is not None}
            taps = len(self._cells) * 8 * source.dtype.itemsize
            # A block of wider keys would loop for longer than some drivers allow.
            rows = BlockRows(0, int(is_bytes))
            yield StencilPass(shader, self.halo, defines, rows, taps, self._mask_words)
        else:
            places = itertools.compress(np.ndindex(self.height, self.width), self._cells)
            network = Snippet("network", median_network([(x, y) for y, x in places]))
            rows = tuning.sorting_rows(count)
            yield StencilPass(shader, self.halo, defines, rows, 4 * count, snippets=(network,))

    def _select(self, padded: Padded) -> Array:
        stacked = np.stack(list(itertools.compress(padded.cells(), self._cells)), axis=-1)
        rank = stacked.shape[-1] // 2
        return np.partition(stacked, rank)[..., rank]


def median_network(cells: Sequence[Cell]) -> str:
    """The body of `medians` in median.comp."""
    network = _Network()
    left, right = set(cells), {(column + 1, row) for column, row in cells}
    common = network.sort(tuple(sorted(left & right)))
    medians = [
        network.select(common, network.sort(tuple(sorted(own))), len(cells) // 2)
        for own in (left - right, right - left)
    ]
    return network.code(medians)


class _Network:
    """Values are numbered. Each is a cell, or the lesser or greater of two earlier ones."""

    def __init__(self) -> None:
        self._values: list[tuple[str, int, int]] = []

    def _value(self, name: str, first: int, second: int) -> int:
        self._values.append((name, first, second))
        return len(self._values) - 1

    def _exchange(self, first: int, second: int) -> list[int]:
        return [self._value(name, first, second) for name in ("lesser", "greater")]

    def sort(self, cells: tuple[Cell, ...]) -> list[int]:
        """Sorts each column alone first, since other medians need the same columns."""
        if len(cells) < 2:
            return [self._value("CELL", row, column) for column, row in cells]
        starts = [i for i, cell in enumerate(cells) if i == 0 or cell[0] != cells[i - 1][0]]
        middle = starts[len(starts) // 2] or len(cells) // 2
        return self._merge(self.sort(cells[:middle]), self.sort(cells[middle:]))

    def _merge(self, first: list[int], second: list[int]) -> list[int]:
        """Batcher's odd-even merge, which holds for any two lengths."""
        if not first or not second:
            return first + second
        if len(first) == len(second) == 1:
            return self._exchange(first[0], second[0])
        smallest, *evens = self._merge(first[::2], second[::2])
        odds = self._merge(first[1::2], second[1::2])
        paired = [
            value for pair in zip(odds, evens, strict=False) for value in self._exchange(*pair)
        ]
        return [smallest, *paired, *evens[len(odds) :], *odds[len(evens) :]]

    def select(self, first: list[int], second: list[int], rank: int) -> int:
        """Over all ways to take `rank + 1` values from two sorted lists, the least largest one."""
        largest = []
        for taken in range(max(0, rank + 1 - len(first)), min(rank + 1, len(second)) + 1):
            ends = first[: rank + 1 - taken][-1:] + second[:taken][-1:]
            largest.append(functools.reduce(functools.partial(self._value, "greater"), ends))
        return functools.reduce(functools.partial(self._value, "lesser"), largest)

    def code(self, results: Sequence[int]) -> str:
        """Only the values on which the results depend."""
        needed, lines = set(results), [f"return uvec2(v{results[0]}, v{results[1]});"]
        for value, (name, first, second) in reversed(list(enumerate(self._values))):
            if value in needed:
                prefix = "" if name == "CELL" else "v"
                lines.append(f"Value v{value} = {name}({prefix}{first}, {prefix}{second});")
                needed.update(() if name == "CELL" else (first, second))
        return "\n".join(reversed(lines))


EXAMPLES = sized_examples(median)
