"""Cuts an index space into parts that fit a device."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from gcbackend.core.bindings import bind
from gcbackend.core.integers import round_down
from gcbackend.core.limits import Limits

# A range of positions along each axis.
Part = tuple[range, ...]


class Footprint(NamedTuple):
    """How much of something a part needs, and how much there is."""

    need: int
    room: int
    # What a step along each axis adds to the need. Cutting an axis with none gains nothing.
    strides: Sequence[int]

    @staticmethod
    def bound(extent: tuple[int, int], strides: Sequence[int], limits: Limits) -> "Footprint":
        """Of bytes that must lie in one binding."""
        return Footprint(bind(0, *extent, limits).size, limits.max_binding_bytes, strides)


def split(part: Part, footprints: Callable[[Part], Iterable[Footprint]]) -> Iterator[Part]:
    """Halve a part until each footprint of each piece has room, or no cut would shrink it."""
    for need, room, strides in footprints(part):
        if need <= room:
            continue
        reaches = [(len(span) - 1) * abs(step) for span, step in zip(part, strides, strict=True)]
        if any(reaches):
            axis = reaches.index(max(reaches))
            for half in _halves(part[axis]):
                yield from split((*part[:axis], half, *part[axis + 1 :]), footprints)
            return
    yield part


def _halves(span: range) -> tuple[range, range]:
    """A round cut keeps aligned data aligned, and tiles full. It is within an eighth of even."""
    middle = len(span) // 2
    middle = round_down(middle, 1 << max(middle.bit_length() - 3, 0))
    return span[:middle], span[middle:]
