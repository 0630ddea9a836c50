"""Puts expressions into a schedule's own shader. Their values travel in buffers, never as text."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.bindings import bind, fits
from gcbackend.core.integers import round_up
from gcbackend.core.plan import WORD_BYTES, Binding, Snippet
from gcbackend.expr import glsl
from gcbackend.expr.terms import (
    PAIR,
    Constant,
    Expr,
    Load,
    Table,
    Term,
    applied,
    element,
    in_order,
    is_on_host,
    sealed,
)
from gcbackend.schedules.builder import DeclinedError, PlanBuilder


class Fused(NamedTuple):
    """What a launch adds to its own snippets and bindings."""

    snippets: tuple[Snippet, ...] = ()
    bindings: tuple[Binding, ...] = ()


def fuse(
    builder: PlanBuilder,
    first_binding: int,
    parameters: str = "uint bits, uint position",
    table: bytearray | None = None,
    **functions: Expr | None,
) -> Fused:
    """For `#include "fused"`: a function for each expression, by its keyword.

    It gives a `uint`, or a `uvec2` for 64 bits.

    The `parameters` are the expressions' variables. `position` counts along the one axis on which
    their loads vary, and is inside it. Declines if the device has too few bindings, or too small.
    A launch that has a `uvec4 table[]` may give its bytes, and the host's values are added to them.
    """
    roots = {name: _sealed_off(expr) for name, expr in functions.items() if expr is not None}
    if not roots:
        return Fused()
    values = _ValueBindings(builder, first_binding, in_order(*roots.values()), table)
    lines = [glsl.preambles(*roots.values()), *values.declarations]
    for name, root in roots.items():
        is_wide = isinstance(root.type, np.dtype) and root.type.itemsize > WORD_BYTES
        result, code = ("uvec2", "{}") if is_wide else ("uint", "{}.x")
        lines.append(glsl.function(f"{result} {name}({parameters})", root, values.code, code))
    return Fused((Snippet("fused", "\n".join(lines)),), tuple(values.bindings))


def _sealed_off(expr: Expr) -> Expr:
    """The op's own float arithmetic lies on one side or the other."""
    for term in in_order(expr):
        if not isinstance(term, Table) and isinstance(term.type, np.dtype):
            stand_in = element(term.type)
            if term == stand_in:
                return sealed(applied(expr, sealed(stand_in)))
    return expr


class _ValueBindings:
    """A binding for each buffer that some terms read, and then one for all that the host knows."""

    def __init__(
        self,
        builder: PlanBuilder,
        first_binding: int,
        terms: Sequence[Term],
        table: bytearray | None,
    ) -> None:
        self.code: dict[Term, str] = {}
        self.bindings: list[Binding] = []
        self.declarations: list[str] = []
        self._builder, self._first_binding = builder, first_binding
        self._known = bytearray() if table is None else table

        reads = [term for term in terms if isinstance(term, Load | Table)]
        by_buffer: dict[Hashable, list[Load | Table]] = {}
        for leaf in reads:
            if not is_on_host(leaf):
                by_buffer.setdefault(leaf.buffer, []).append(leaf)
        self._known_name = f"fused_{first_binding + len(by_buffer)}" if table is None else "table"
        for leaves in by_buffer.values():
            self._bind(leaves)
        # Constants come first, so that their places do not depend on the length of a table.
        for term in terms:
            if isinstance(term, Constant):
                self.code[term] = self._constant(term)
        for leaf in filter(is_on_host, reads):
            start, stop = leaf.view.extent
            assert isinstance(leaf.buffer, bytes)
            place = self._append(leaf.buffer[start:stop]) + leaf.view.offset - start
            self._read(leaf, self._known_name, f"{place}u")
        if self._known and table is None:
            self._declare(builder.table(bytes(self._known)))

    def _bind(self, leaves: Sequence[Load | Table]) -> None:
        starts, stops = zip(*(leaf.view.extent for leaf in leaves), strict=True)
        buffer, start = leaves[0].buffer, min(starts)
        assert isinstance(buffer, int)
        binding = bind(buffer, start, max(stops), self._builder.limits)
        name, lead = self._declare(binding), start - binding.offset
        # As text, each place in a binding would be another shader.
        base = f"{self._constant(Constant(np.dtype(np.uint32), lead))}.x + " if lead else ""
        for leaf in leaves:
            self._read(leaf, name, f"{base}{leaf.view.offset - start}u")

    def _declare(self, binding: Binding) -> str:
        number, limits = self._first_binding + len(self.bindings), self._builder.limits
        if number >= limits.max_bindings or not fits(binding, limits):
            raise DeclinedError
        self.bindings.append(binding)
        self.declarations.insert(0, f"INPUT({number}) Fused{number} {{ uint fused_{number}[]; }};")
        return f"fused_{number}"

    def _read(self, leaf: Load | Table, words: str, start: str) -> None:
        view = leaf.view
        if isinstance(leaf, Table):
            name = self.code[leaf] = f"fused_entry_{len(self.code)}"
            code = _element(words, f"{start} + index * {view.itemsize}u", view.itemsize)
            self.declarations.append(f"uvec2 {name}(uint index) {{ return {code}; }}")
            return
        for axis in view.varying_axes:
            start += f" + position * {view.strides[axis] % 2**32}u"
        self.code[leaf] = _element(words, start, view.itemsize)

    def _constant(self, constant: Constant) -> str:
        place = self._append(np.array(constant.bits, PAIR).tobytes())
        return _element(self._known_name, f"{place}u", max(constant.type.itemsize, 4))

    def _append(self, data: bytes) -> int:
        place = len(self._known)
        self._known += data.ljust(round_up(len(data), PAIR.itemsize), b"\0")
        return place


def _element(words: str, byte: str, itemsize: int) -> str:
    """See expr.glsl."""
    if words == "table":
        words, byte = f"table[({byte}) >> 4]", f"({byte}) & 15u"
    return f"ELEMENT_OF_{itemsize}({words}, {byte})"
