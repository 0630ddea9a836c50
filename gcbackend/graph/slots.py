"""Numbers the memory that a replay is handed or makes."""

from gcbackend.graph.nodes import Value
from gcbackend.graph.trace import Cell


class Slots:
    """In this order: `given` cells, `new` cells for results, and the words of error flags.

    Arguments that share memory have one cell, whose number is the first of theirs.
    """

    def __init__(self, given: list[Cell], new: list[Cell]) -> None:
        self._given = given
        self.written = [cell for cell in dict.fromkeys(given) if cell.value is not cell.first]
        self.changed = self.written + new
        marks = {mark for cell in self.changed for mark in cell.marks}
        self._words = [mark for mark in marks if isinstance(mark, Value)]
        self.fresh: list[Cell | Value] = [*new, *self._words]
        self._order = [*given, *self.fresh]
        self._numbers = {each: slot for slot, each in reversed(list(enumerate(self._order)))}

    def number(self, of: Cell | Value) -> int:
        return self._numbers[of]

    def homes(self) -> dict[Value, int]:
        """Where values are when a replay starts."""
        return {cell.first: self.number(cell) for cell in self._given}

    def wanted(self) -> dict[int, Value]:
        """What slots must hold when it ends."""
        wanted = {self.number(cell): cell.value for cell in self.changed}
        return wanted | {self.number(word): word for word in self._words}

    def __len__(self) -> int:
        return len(self._order)
