"""Collects the launches, tables and temporaries of a plan."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.integers import ceil_div, power_of_two_down, round_up
from gcbackend.core.limits import Limits
from gcbackend.core.plan import (
    PLAIN_GROUP_WORK,
    VECTOR_BYTES,
    Binding,
    Launch,
    Parameter,
    Plan,
    Variant,
)
from gcbackend.core.target import Target

# Work is counted in reads, and so many instructions take as long as one.
INSTRUCTIONS_A_READ = 8


class DeclinedError(Exception):
    """A schedule cannot take one of its operands as it is, or would be slower for it."""


class PlanBuilder:
    """Buffers numbered below `buffer_count` are the caller's."""

    def __init__(self, buffer_count: int, target: Target) -> None:
        self.target, self.limits, self.tuning = target, target.limits, target.tuning
        self.launches: list[Launch] = []
        self._buffer_count = buffer_count
        self._tables: dict[bytes, int] = {}
        self._temporaries: list[int] = []

    def launch(
        self,
        shader: Variant,
        parameters: Mapping[str, Parameter],
        groups: int,
        bindings: Sequence[Binding],
        work: int = 0,
        least_group_work: int = PLAIN_GROUP_WORK,
    ) -> None:
        """Run `groups` workgroups, in launches that fit the grid and end soon (see `GROUP_INDEX`).

        `work` is the elements read in all, for a shader that reads each of them many times.
        """
        each = max(ceil_div(work, groups or 1), least_group_work)
        most = min(self.limits.max_group_count, self.limits.max_launch_work // each or 1)
        for first in range(0, groups, most):
            count, numbered = min(groups - first, most), {"first_group": first, **parameters}
            self.launches.append(Launch(shader, numbered, count, tuple(bindings), each))

    def table(self, contents: bytes | ArrayLike) -> Binding:
        """Bind constant bytes, or integers as 32-bit words. Equal tables are stored once."""
        contents = table_bytes(contents)
        index = self._tables.setdefault(contents, len(self._tables))
        return Binding(self._buffer_count + index, 0, len(contents))

    def temporary(self, nbytes: int) -> int:
        """The buffer number of new scratch memory."""
        self._temporaries.append(round_up(nbytes, VECTOR_BYTES))
        # Temporaries come after all tables, so they count down until `finish` knows how many.
        return -len(self._temporaries)

    def tries(self, add: Callable[[], object]) -> bool:
        """Whether `add` planned its work. If it declined, all that it had added is taken back."""
        launches, tables, temporaries = map(len, (self.launches, self._tables, self._temporaries))
        try:
            add()
        except DeclinedError:
            del self.launches[launches:], self._temporaries[temporaries:]
            self._tables = dict(list(self._tables.items())[:tables])
            return False
        return True

    def finish(self) -> Plan:
        launches = self.launches
        if self._temporaries:
            count = self._buffer_count + len(self._tables)
            numbers = [*range(count), *reversed(range(count, count + len(self._temporaries)))]
            launches = [launch.renumbered(numbers) for launch in launches]
        return Plan(tuple(launches), tuple(self._tables), tuple(self._temporaries))


def table_bytes(contents: bytes | ArrayLike) -> bytes:
    """A table as it is stored, in whole vectors. Bytes that need no padding are not copied."""
    if not isinstance(contents, bytes):
        contents = np.asarray(contents, np.int64).astype(np.uint32).tobytes()
    return contents.ljust(round_up(len(contents), VECTOR_BYTES), b"\0")


def largest_group(wanted: int, limits: Limits) -> int:
    """The largest power of two that is at most `wanted` and that a workgroup may have."""
    return power_of_two_down(min(wanted, limits.max_invocations))
