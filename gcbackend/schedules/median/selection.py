"""Networks of comparisons that select the medians of neighbouring windows, as GLSL."""

import functools
import operator
from collections.abc import Sequence

from gcbackend.core.plan import Snippet

# A place in a footprint. Sorting keeps together those that share their first coordinates.
Cell = tuple[int, ...]


@functools.lru_cache(maxsize=32)
def median_network(cells: tuple[Cell, ...], places: tuple[Cell, ...]) -> Snippet:
    """It reads with `CELL`, and gives `RESULT` the median of a window at each of the `places`.

    Their number is a power of two, and those that follow one another should overlap most.
    """
    windows = [{tuple(map(operator.add, cell, place)) for cell in cells} for place in places]
    network = _Network()
    medians = network.medians(windows, set(), [], len(cells) // 2)
    results = (f"RESULT({_listed(at)}, v{v})" for at, v in zip(places, medians, strict=True))
    return Snippet("network", "\n".join([*network.steps(medians), *results]))


def _listed(numbers: Sequence[int], prefix: str = "") -> str:
    return ", ".join(f"{prefix}{number}" for number in numbers)


class _Network:
    """Sorts what several windows have in common only once, as in Adams's separable networks.

    Values are numbered. Each is a cell, or the lesser or greater of two earlier ones.
    """

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, tuple[int, ...]], int] = {}
        # For each value, the most steps that lead from a cell to it.
        self._depths: list[int] = []

    def medians(
        self, windows: Sequence[set[Cell]], seen: set[Cell], candidates: list[int], rank: int
    ) -> list[int]:
        """Of the cells `seen`, only the sorted `candidates` can be a median.

        Each median has this `rank` among them and the rest of its window.
        """
        common = set.intersection(*windows)
        fresh = self._sort(sorted(common - seen))
        if len(windows) == 1:
            return [self._select(candidates, fresh, rank)]
        too_low = max(rank - (len(windows[0]) - len(common)), 0)
        candidates, half = self._merge(candidates, fresh)[too_low : rank + 1], len(windows) // 2
        return [
            median
            for some in (windows[:half], windows[half:])
            for median in self.medians(some, common, candidates, rank - too_low)
        ]

    def steps(self, results: Sequence[int]) -> list[str]:
        """The code of only the values on which the results depend."""
        needed, lines = set(results), []
        for (name, arguments), value in reversed(self._numbers.items()):
            if value not in needed:
                continue
            if name == "CELL":
                lines.append(f"Value v{value} = CELL({_listed(arguments)});")
                continue
            needed.update(arguments)
            low = self._numbers.get(("lesser", arguments), value)
            # Going by depth, all networks treat a column alike, so that compilers can share it.
            if low == value - 1 and low in needed and self._depths[value] % 2:
                lines.append(f"EXCHANGE({_listed((low, value, *arguments), 'v')})")
                needed.remove(low)
            else:
                lines.append(f"Value v{value} = {name}({_listed(arguments, 'v')});")
        return lines[::-1]

    def _value(self, name: str, *arguments: int) -> int:
        value = self._numbers.setdefault((name, arguments), len(self._numbers))
        if value == len(self._depths):
            earlier = () if name == "CELL" else arguments
            self._depths.append(max((self._depths[x] + 1 for x in earlier), default=0))
        return value

    def _exchange(self, first: int, second: int) -> list[int]:
        return [self._value(name, first, second) for name in ("lesser", "greater")]

    def _sort(self, cells: Sequence[Cell]) -> list[int]:
        """Sorts each line and each plane alone first, since other windows need them too."""
        if len(cells) < 2:
            return [self._value("CELL", *cell) for cell in cells]
        axis = next(i for i in range(len(cells[0])) if cells[0][i] != cells[-1][i])
        starts = [i for i in range(len(cells)) if i == 0 or cells[i][axis] != cells[i - 1][axis]]
        middle = starts[len(starts) // 2]
        return self._merge(self._sort(cells[:middle]), self._sort(cells[middle:]))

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

    def _select(self, first: list[int], second: list[int], rank: int) -> int:
        """Over all ways to take `rank + 1` values from two sorted lists, the least largest one."""
        largest = []
        for taken in range(max(0, rank + 1 - len(first)), min(rank + 1, len(second)) + 1):
            ends = first[: rank + 1 - taken][-1:] + second[:taken][-1:]
            largest.append(functools.reduce(functools.partial(self._value, "greater"), ends))
        return functools.reduce(functools.partial(self._value, "lesser"), largest)
