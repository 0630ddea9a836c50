"""Writes expressions as GLSL functions."""

from collections.abc import Mapping

from gcbackend.expr.terms import Apply, Constant, Expr, Term, Variable, in_order


def preambles(*roots: Expr) -> str:
    """All that the expressions call."""
    needed = {term.preamble: None for term in in_order(*roots) if isinstance(term, Apply)}
    return "\n".join(['#include "expr.glsl"', *filter(None, needed)])


def function(head: str, root: Expr, leaves: Mapping[Term, str], result: str = "{}") -> str:
    """A function's definition. `leaves` has the code for each load, table and constant."""
    names, lines = dict(leaves), [f"{head} {{"]
    for term in in_order(root):
        if isinstance(term, Variable):
            names.setdefault(term, f"uvec2({term.name}, 0u)")
        elif isinstance(term, Apply):
            names[term] = f"term_{len(lines)}"
            code = term.code.format(*map(names.__getitem__, term.arguments))
            glsl_type = term.type if isinstance(term.type, str) else "uvec2"
            lines.append(f"    {glsl_type} {names[term]} = {code};")
    return "\n".join([*lines, f"    return {result.format(names[root])};", "}"])


def words_of(constant: Constant) -> tuple[int, int]:
    high, low = divmod(constant.bits, 1 << 32)
    return low, high
