"""The `inputs` and the `channels` of a user's kernel, checked.

Both are words that a subclass may well use for attributes of its own, such as the channels that it
changes. So a value that could not be meant as names, or as a count, is left to it.
"""

import re
from numbers import Number
from typing import Any

from gcbackend.core.arguments import as_integer
from gcbackend.kernels.user.params import check_name
from gcbackend.schedules.op import cached

ONE_INPUT: tuple[str, ...] = ("at",)
# One launch has a table of where its inputs lie, with room for so many.
_MOST_INPUTS = 32

# An input is a function, and would hide one of these.
_BUILT_IN = re.compile(
    r"""radians|degrees|a?(sin|cos|tan)h?|pow|(exp|log)2?|(inverse)?sqrt|abs|sign|floor|trunc|ceil
    | round(Even)?|fract|modf?|min|max|clamp|mix|(smooth)?step|isnan|isinf|frexp|ldexp|fma
    | floatBitsTo(Int|Uint)|u?intBitsToFloat|(un)?pack(Unorm|Snorm|Half)\w+
    | length|distance|dot|cross|normalize|faceforward|reflect|refract
    | matrixCompMult|outerProduct|transpose|determinant|inverse
    | (less|greater)Than(Equal)?|equal|notEqual|any|all|not|bitfield(Extract|Insert|Reverse)
    | bitCount|find[LM]SB|uaddCarry|usubBorrow|[iu]mulExtended
    | texture([A-Z]\w*)?|texelFetch\w*|image(Load|Store|Size)|atomic[A-Z]\w*
    | barrier|(groupM|m)emoryBarrier\w*""",
    re.VERBOSE,
)


def as_input_names(names: object) -> tuple[str, ...]:
    if names is ONE_INPUT:
        return ONE_INPUT
    if isinstance(names, str | set):
        raise TypeError(f"inputs must be a tuple of names, such as ('a', 'b'); got {names!r}")
    # An empty list is one that the subclass has yet to fill.
    if not isinstance(names, list | tuple) or names == []:
        return ONE_INPUT
    return ONE_INPUT if names and not isinstance(names[0], str) else _checked(tuple(names))


def as_channels(channels: Any) -> int | None:
    if channels is None or not _is_number(channels):
        return None
    if (count := as_integer(channels, "channels")) < 1:
        raise ValueError(f"channels must be None or at least 1, got {count}")
    return count


def check_count(kernel_name: str, names: tuple[str, ...], count: int) -> None:
    if count != len(names):
        raise TypeError(
            f"{kernel_name} takes {len(names)} input{'s' * (len(names) > 1)} "
            f"({', '.join(names)}), got {count}"
        )


def _is_number(value: Any) -> bool:
    if isinstance(value, str):
        return value.isdigit()
    return isinstance(value, Number) or getattr(value, "shape", None) == ()


@cached
def _checked(names: tuple[str, ...]) -> tuple[str, ...]:
    if not 1 <= len(names) <= _MOST_INPUTS:
        raise ValueError(f"inputs must have 1 to {_MOST_INPUTS} names, got {len(names)}")
    for name in names:
        if name not in ONE_INPUT:
            check_name(name, "an input")
        if _BUILT_IN.fullmatch(name):
            raise ValueError(f"an input's name cannot be {name!r}, which is a function of GLSL's")
        if names.count(name) > 1:
            raise ValueError(f"inputs has the name {name!r} twice")
    return names
