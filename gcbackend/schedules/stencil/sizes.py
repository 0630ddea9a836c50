"""The `size` argument of a filter, and its limits."""

from typing import Any

from gcbackend.core.arguments import as_integers

LARGEST_SEPARABLE = 255
LARGEST_DENSE = 31
LARGEST_MEDIAN = 15


def as_size(value: Any, largest: int, name: str = "size") -> tuple[int, int]:
    """An odd number, or a (height, width) pair of them."""
    sides = as_integers(value, name)
    if len(sides) not in (1, 2) or not all(side % 2 and 1 <= side <= largest for side in sides):
        raise ValueError(
            f"{name} must be an odd number from 1 to {largest}, or a (height, width) pair of them; "
            f"got {value!r}"
        )
    return sides[0], sides[-1]
