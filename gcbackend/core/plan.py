"""What ops ask of a device: shader launches over byte ranges of numbered buffers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

# Allocations and bindings are whole multiples of the widest access, a uvec4.
VECTOR_BYTES = 16
# The narrowest access, a uint.
WORD_BYTES = 4
# The most push constants that every Vulkan device accepts.
PARAMETER_BYTES = 128
# The elements read by a workgroup that only streams through memory.
PLAIN_GROUP_WORK = 4096
# Less work than this takes a GPU less time than it takes Python to ask, even with a barrier.
SLIGHT_WORK = 1 << 20

# A number, or the numbers of a vector or array. The shader's declaration gives the type.
Parameter = int | float | Sequence[int] | Sequence[float]
Grid = tuple[int, int, int]


class Snippet(NamedTuple):
    """GLSL that is not a file in `shaders/`, which a shader reaches by `#include "name"`."""

    name: str
    text: str
    # Where errors in the text are reported.
    file: str | None = None
    first_line: int = 1


class Variant(NamedTuple):
    """One variant of a source under `shaders/`, or a user's whole shader."""

    path: str
    defines: tuple[tuple[str, int | str], ...] = ()
    snippets: tuple[Snippet, ...] = ()
    # A whole shader's `Program`, which is built before it is planned. `path` then only names it.
    whole: Any = None

    @classmethod
    def of(cls, path: str, *snippets: Snippet, **defines: int | str) -> Self:
        return cls(path, _in_order(tuple(defines), tuple(defines.values())), snippets)


@lru_cache(maxsize=512)
def _in_order(
    names: tuple[str, ...], values: tuple[int | str, ...]
) -> tuple[tuple[str, int | str], ...]:
    plain = (value if isinstance(value, str) else int(value) for value in values)
    return tuple(sorted(zip(names, plain, strict=True)))


class Binding(NamedTuple):
    """A byte range of a buffer. It starts at a multiple of the device's offset alignment."""

    buffer: int
    offset: int
    size: int


class Launch(NamedTuple):
    """One dispatch of `groups` workgroups. `bindings[i]` is the shader's binding i.

    `group_work` is about how many elements each workgroup reads.
    """

    shader: Variant
    parameters: Mapping[str, Parameter]
    groups: int
    bindings: tuple[Binding, ...]
    group_work: int = PLAIN_GROUP_WORK
    # How the workgroups are laid out in x, y and z, unless all are along x.
    grid: Grid | None = None

    @property
    def work(self) -> int:
        """What counts towards `max_launch_work`."""
        return self.groups * self.group_work

    def renumbered(self, numbers: Sequence[int]) -> Self:
        """For a larger plan, in which buffer i has become `numbers[i]`."""
        bindings = (each._replace(buffer=numbers[each.buffer]) for each in self.bindings)
        return self._replace(bindings=tuple(bindings))


@dataclass(frozen=True, eq=False)
class Plan:
    """Launches that behave as if run one after another.

    Buffers are numbered in this order: inputs, outputs, tables, temporaries. A table is constant
    data that the device uploads once; a temporary is scratch memory of the given size.
    """

    launches: tuple[Launch, ...]
    tables: tuple[bytes, ...] = ()
    temporaries: tuple[int, ...] = ()
