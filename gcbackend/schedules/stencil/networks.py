"""Derives from a footprint the comparisons that select two neighbouring medians."""

import functools
from collections.abc import Sequence

# A place in a footprint, as (column, row), so that sorting keeps columns together.
Cell = tuple[int, int]


def median_network(cells: Sequence[Cell]) -> str:
    """The body of `medians` in median_network.comp."""
    network = _Network()
    left, right = set(cells), {(column + 1, row) for column, row in cells}
    common = network.sort(tuple(sorted(left & right)))
    medians = [
        network.select(common, network.sort(tuple(sorted(own))), len(cells) // 2)
        for own in (left - right, right - left)
    ]
    return network.code(medians)


class _Network:
    """Values are numbers, each made by one step from earlier ones."""

    def __init__(self) -> None:
        self._steps: list[tuple[str, int, int]] = []

    def _step(self, name: str, first: int, second: int) -> int:
        self._steps.append((name, first, second))
        return len(self._steps) - 1

    def _exchange(self, first: int, second: int) -> list[int]:
        return [self._step(name, first, second) for name in ("lesser", "greater")]

    def sort(self, cells: tuple[Cell, ...]) -> list[int]:
        """Sorts each column alone first, since other medians need the same columns."""
        if len(cells) < 2:
            return [self._step("CELL", row, column) for column, row in cells]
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
            largest.append(functools.reduce(functools.partial(self._step, "greater"), ends))
        return functools.reduce(functools.partial(self._step, "lesser"), largest)

    def code(self, results: Sequence[int]) -> str:
        """Only the steps on which the results depend."""
        needed, lines = set(results), [f"return uvec2(v{results[0]}, v{results[1]});"]
        for value, (name, first, second) in reversed(list(enumerate(self._steps))):
            if value in needed:
                prefix = "" if name == "CELL" else "v"
                lines.append(f"Value v{value} = {name}({prefix}{first}, {prefix}{second});")
                needed.update(() if name == "CELL" else (first, second))
        return "\n".join(reversed(lines))
