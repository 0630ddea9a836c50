"""Refuses an expression so long that compilers, which recurse over it, would overrun the stack."""

import re
from dataclasses import dataclass

from gcbackend.compiler.glslang import RejectedError

# glslang overruns a stack of 8 MiB before 12,000.
MOST_OPERATORS = 10_000

_PUNCTUATION = re.compile(r"[(),]|[-+*/%&|^<>=]+")


@dataclass(slots=True)
class _Level:
    """An open parenthesis."""

    # The depth of its deepest finished argument.
    earlier: int = 0
    # In its current argument: the operators, and the depth of the deepest closed parenthesis.
    operators: int = 0
    inner: int = 0

    @property
    def depth(self) -> int:
        return max(self.earlier, self.operators + self.inner)


def check_expressions(preprocessed: str) -> None:
    start = 0
    for statement in preprocessed.split(";"):
        if len(statement) > MOST_OPERATORS and (position := _first_excess(statement)):
            line = preprocessed.count("\n", 0, start + position) + 1
            raise RejectedError(
                f"this expression has more than {MOST_OPERATORS} operators: "
                "split it into several statements, or use a loop",
                line,
            )
        start += len(statement) + 1


def _first_excess(statement: str) -> int | None:
    levels = [_Level()]
    for token in _PUNCTUATION.finditer(statement):
        if token[0] == "(":
            levels.append(_Level())
        elif token[0] == ",":
            levels[-1] = _Level(earlier=levels[-1].depth)
        elif token[0] != ")":
            levels[-1].operators += 1
        elif len(levels) > 1:
            closed = levels.pop()
            levels[-1].inner = max(levels[-1].inner, closed.depth)
        if levels[-1].depth > MOST_OPERATORS:
            return token.start()
    return None
