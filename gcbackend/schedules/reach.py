"""How far an operation reads along an axis, which tells whether it can be run in chunks."""

from typing import NamedTuple


class Reach(NamedTuple):
    """Along an output axis, every element is made in the same way from nearby positions.

    `axes` has the axis of each input that lines up with it, or None for an input that has none.
    """

    axes: tuple[int | None, ...]
    before: int = 0
    after: int = 0
    # How the inputs continue past the axis's ends.
    border: str | None = None
