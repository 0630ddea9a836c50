"""Collects the launches, tables and temporaries of a plan."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.integers import round_up
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, Binding, Launch, Parameter, Plan, Shader
from gcbackend.schedules.launches import launches


class PlanBuilder:
    """Operands below `operand_count` are the operation's inputs and then its outputs."""

    def __init__(self, operand_count: int, limits: Limits) -> None:
        self.limits = limits
        self._operand_count = operand_count
        self._launches: list[Launch] = []
        self._tables: dict[bytes, int] = {}
        self._temporaries: list[int] = []

    def launch(
        self,
        shader: Shader,
        parameters: Mapping[str, Parameter],
        groups: int,
        bindings: Sequence[Binding],
        work: int = 0,
    ) -> None:
        """`work` is the elements read in all, for a shader that reads each of them many times."""
        self._launches += launches(shader, parameters, groups, bindings, self.limits, work)

    def table(self, contents: bytes | ArrayLike) -> Binding:
        """Bind constant bytes, or integers as 32-bit words. Equal tables are stored once."""
        contents = table_bytes(contents)
        index = self._tables.setdefault(contents, len(self._tables))
        return Binding(self._operand_count + index, 0, len(contents))

    def temporary(self, nbytes: int) -> int:
        """The operand number of new scratch memory."""
        self._temporaries.append(round_up(nbytes, VECTOR_BYTES))
        # Temporaries come after all tables, so they count down until `finish` knows how many.
        return -len(self._temporaries)

    def finish(self) -> Plan:
        before = self._operand_count + len(self._tables) - 1

        def numbered(binding: Binding) -> Binding:
            if binding.operand >= 0:
                return binding
            return binding._replace(operand=before - binding.operand)

        return Plan(
            tuple(x._replace(bindings=tuple(map(numbered, x.bindings))) for x in self._launches),
            tuple(self._tables),
            tuple(self._temporaries),
        )


def table_bytes(contents: bytes | ArrayLike) -> bytes:
    """A table as it is stored, in whole vectors. Bytes that need no padding are not copied."""
    if not isinstance(contents, bytes):
        contents = np.asarray(contents, np.int64).astype(np.uint32).tobytes()
    return contents.ljust(round_up(len(contents), VECTOR_BYTES), b"\0")
