"""The ops that a case may name.

A new one is an entry in its family's file here, and a line in each of `peers/` that has it. A new
key is a field of `Case`, which `case_files.py` parses.
"""

from collections.abc import Sequence

from gcbackend.cli.bench.cases import Array, Case
from gcbackend.cli.bench.check import Expected
from gcbackend.cli.bench.operation import Operation, Pipeline
from gcbackend.cli.bench.operations import (
    antialiasing,
    colors,
    detection,
    moves,
    networks,
    per_frame,
    pipelines,
    pointwise,
    reductions,
    sampling,
    sorting,
    user_kernels,
    vision,
    windows,
)

_FAMILIES = (
    moves,
    windows,
    sampling,
    pointwise,
    reductions,
    sorting,
    user_kernels,
    pipelines,
    per_frame,
    colors,
    antialiasing,
    detection,
    vision,
    networks,
)
OPERATIONS: dict[str, Operation] = {
    op: operation for family in _FAMILIES for op, operation in family.OPERATIONS.items()
}


def expect(case: Case, inputs: Sequence[Array]) -> list[Expected]:
    """One `Expected` for each of the case's results."""
    expected = OPERATIONS[case.op].oracle(case, *inputs)
    return expected if isinstance(expected, list) else [expected]


def is_pipeline(case: Case) -> bool:
    return isinstance(OPERATIONS[case.op], Pipeline) or bool(case.margins)
