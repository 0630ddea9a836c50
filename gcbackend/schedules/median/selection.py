"""Networks of comparisons that select the medians of neighbouring windows, as GLSL."""

import functools
import operator
from collections.abc import Sequence

# A place in a footprint. Sorting keeps together those that share their first coordinates.
Cell = tuple[int, ...]


def median_network(cells: Sequence[Cell]) -> str:
    """The body of `medians` in ops/median.comp. Cells are (column, row)."""
    network = _Network()
    left, right = set(cells), {(column + 1, row) for column, row in cells}
    common = network.sort(tuple(sorted(left & right)))
    medians = [
        network.select(common, network.sort(tuple(sorted(own))), len(cells) // 2)
        for own in (left - right, right - left)
    ]
    return "\n".join([*network.steps(medians), f"return uvec2(v{medians[0]}, v{medians[1]});"])


def block_network(cells: Sequence[Cell], places: Sequence[Cell]) -> str:
    """The body of `find_medians` in median/network.comp. Cells are (slice, row, element).

    There is a window at each of the `places`, whose number is a power of two.
    """
    windows = [{tuple(map(operator.add, cell, place)) for cell in cells} for place in places]
    network = _SharingNetwork()
    medians = network.medians(windows, set(), [], len(cells) // 2)
    results = (f"RESULT({z}, {y}, {x}, v{v})" for (z, y, x), v in zip(places, medians, strict=True))
    return "\n".join([*network.steps(medians), *results])


class _Network:
    """Values are numbered. Each is a cell, or the lesser or greater of two earlier ones."""

    def __init__(self) -> None:
        self._values: list[tuple[str, tuple[int, ...]]] = []

    def _value(self, name: str, *arguments: int) -> int:
        self._values.append((name, arguments))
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

    def steps(self, results: Sequence[int]) -> list[str]:
        """The code of only the values on which the results depend."""
        needed, lines = set(results), []
        for value, (name, arguments) in reversed(list(enumerate(self._values))):
            if value in needed:
                prefix = "" if name == "CELL" else "v"
                listed = ", ".join(f"{prefix}{argument}" for argument in arguments)
                lines.append(f"Value v{value} = {name}({listed});")
                needed.update(() if name == "CELL" else arguments)
        return lines[::-1]


class _SharingNetwork(_Network):
    """Sorts what several windows have in common only once, as in Adams's separable networks."""

    def __init__(self) -> None:
        super().__init__()
        self._numbers: dict[tuple[str, tuple[int, ...]], int] = {}

    def _value(self, name: str, *arguments: int) -> int:
        if (name, arguments) not in self._numbers:
            self._numbers[name, arguments] = super()._value(name, *arguments)
        return self._numbers[name, arguments]

    def sort(self, cells: tuple[Cell, ...]) -> list[int]:
        """Sorts each row and each slice alone first, since other windows need them too."""
        if len(cells) < 2:
            return [self._value("CELL", *cell) for cell in cells]
        axis = next(i for i in range(len(cells[0])) if cells[0][i] != cells[-1][i])
        starts = [i for i in range(len(cells)) if i == 0 or cells[i][axis] != cells[i - 1][axis]]
        middle = starts[len(starts) // 2]
        return self._merge(self.sort(cells[:middle]), self.sort(cells[middle:]))

    def medians(
        self, windows: Sequence[set[Cell]], seen: set[Cell], candidates: list[int], rank: int
    ) -> list[int]:
        """Of the cells `seen`, only the sorted `candidates` can be a median.

        Each median has this `rank` among them and the rest of its window.
        """
        common = set.intersection(*windows)
        fresh = self.sort(tuple(sorted(common - seen)))
        if len(windows) == 1:
            return [self.select(candidates, fresh, rank)]
        too_low = max(rank - (len(windows[0]) - len(common)), 0)
        candidates, half = self._merge(candidates, fresh)[too_low : rank + 1], len(windows) // 2
        return [
            median
            for some in (windows[:half], windows[half:])
            for median in self.medians(some, common, candidates, rank - too_low)
        ]
