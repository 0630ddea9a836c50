"""Layouts: a letter for each axis of a tensor, and how the letters follow the axes."""

import itertools
import operator
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gcbackend.core.info import TensorInfo

IMAGE_LAYOUTS = ("HW", "HWC", "CHW", "NHW", "NHWC", "NCHW")
VOLUME_LAYOUTS = ("DHW", "DHWC", "NDHWC", "NCDHW")
LAYOUTS = IMAGE_LAYOUTS + VOLUME_LAYOUTS
DEFAULT_LAYOUTS = {2: "HW", 3: "HWC", 4: "NHWC"}
# The letter of an axis that stands for nothing known.
UNKNOWN = "?"

# Any order is a layout, since permute reorders the letters.
_ORDERS = frozenset("".join(p) for name in LAYOUTS for p in itertools.permutations(name))


class Unnamed(str):
    """Letters that spell no layout, such as the "WC" of one row. They rule the default out."""

    __slots__ = ()


def name_of(layout: str | None) -> str | None:
    """The layout as users see it."""
    return None if isinstance(layout, Unnamed) else layout


def check_layout(layout: Any, shape: tuple[int, ...]) -> None:
    if not isinstance(layout, Unnamed) and not (isinstance(layout, str) and layout in _ORDERS):
        raise ValueError(
            f"layout must be one of {', '.join(LAYOUTS)}, or a permutation of one; got {layout!r}"
        )
    if len(layout) != len(shape):
        raise ValueError(f"layout {layout!r} names {len(layout)} axes, but the shape is {shape}")


def followed(layout: str | None, axes: Iterable[int | None]) -> str | None:
    """The layout of a result whose axes are these of the source. None is a new axis."""
    if layout is None:
        return None
    return _spelled("".join(UNKNOWN if axis is None else layout[axis] for axis in axes))


@lru_cache(maxsize=256)
def _spelled(letters: str) -> str | None:
    """A new axis is the batch or else the channels, wherever that makes an image or a volume."""
    if letters in _ORDERS:
        return letters
    if "H" in letters and "W" in letters:
        for name in VOLUME_LAYOUTS if "D" in letters else ("NHW", "HWC", "NHWC", "NCHW"):
            if _fits(letters, name):
                return name
    return Unnamed(letters) if letters else None


def _fits(letters: str, name: str) -> bool:
    return len(letters) == len(name) and all(
        letter in (UNKNOWN, wanted) for letter, wanted in zip(letters, name, strict=True)
    )


def reshaped_layout(layout: str, old: Sequence[int], new: Sequence[int]) -> str | None:
    """An axis that stays whole keeps its letter. Within a rank, so do the rest if none moves."""
    # Of several axes of length 1 in a row, either the first or the last may be the old one.
    backward = [
        None if axis is None else len(old) - 1 - axis
        for axis in reversed(_whole_axes(old[::-1], new[::-1]))
    ]
    forward = _whole_axes(old, new)
    if len(old) == len(new) and all(axis in (None, place) for place, axis in enumerate(forward)):
        return layout
    first, second = followed(layout, forward), followed(layout, backward)
    return second if second in LAYOUTS and first not in LAYOUTS else first


def _whole_axes(old: Sequence[int], new: Sequence[int]) -> list[int | None]:
    """For each new axis, the old one that has the same length and as many elements before it."""
    unclaimed: dict[tuple[int, int], list[int]] = {}
    for axis, place in enumerate(_places(old)):
        unclaimed.setdefault(place, []).append(axis)
    return [unclaimed[place].pop(0) if unclaimed.get(place) else None for place in _places(new)]


def _places(shape: Sequence[int]) -> Iterable[tuple[int, int]]:
    return zip(itertools.accumulate(shape, operator.mul, initial=1), shape, strict=False)


def common_layout(operands: Sequence["TensorInfo"], rank: int) -> str | None:
    """The layout of a result of `rank` axes, from operands that are joined or broadcast to it."""
    given = list(dict.fromkeys(x.layout for x in operands if x.layout))
    for first, second in itertools.combinations(given, 2):
        if len(first) == len(second) and first in LAYOUTS and second in LAYOUTS:
            raise ValueError(
                f"the operands have two layouts, {first} and {second}: permute one, "
                "or rename its axes with asarray(x, layout=...)"
            )
    if not given:
        return None
    best = min(given, key=lambda x: (isinstance(x, Unnamed), -len(x), x not in LAYOUTS))
    layout = followed(best, [*[None] * (rank - len(best)), *range(len(best))])
    # A row or a pixel that agrees with the default takes nothing from an image that relies on it.
    agrees = isinstance(layout, Unnamed) and _fits(layout, DEFAULT_LAYOUTS.get(rank, ""))
    return None if agrees and any(x.ndim == rank and not x.layout for x in operands) else layout


def check_same_axes(target: str | None, value: str | None, name: str) -> None:
    """Refuse a destination that would take other axes for the rows and the columns."""
    if target is None or value is None or len(target) != len(value):
        return
    if target in LAYOUTS and value in LAYOUTS and target.find("H") != value.find("H"):
        raise ValueError(
            f"{name} has layout {target}, but what is written to it has {value}: use permute"
        )
