"""The expression that a copy puts each element through on its way: elements.glsl."""

from collections.abc import Mapping

import numpy as np

from gcbackend.core.box import DEST, SOURCE, Box
from gcbackend.core.plan import Binding, Snippet, Variant
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Expr, Variable, applied, element, in_order
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.fusion import fuse

# The element's position along the quantised axis of the source, and of the destination. Only
# `plan_direct` knows them.
SOURCE_CHANNEL, DEST_CHANNEL = (Variable(np.dtype(np.uint32), f"channels.{x}") for x in "xy")


def expr_between(source: Operand, dest: Operand) -> Expr | None:
    """One operand's expression and then the other's. A copy does not track positions for them."""
    if source.axis is not None or dest.axis is not None:
        raise DeclinedError
    return applied(dest.expr, source.expr) if source.expr else dest.expr


def element_sizes(expr: Expr | None) -> tuple[int, int]:
    """In the source and in the destination. With no expression, the elements are bytes."""
    if expr is None:
        return 1, 1
    read = next(x for x in in_order(expr) if isinstance(x, Variable) and x == element(x.type))
    return read.type.itemsize, np.dtype(expr.type).itemsize


def as_elements(box: Box, expr: Expr | None) -> Box:
    """With the fewest axes, which walk the destination forwards."""
    return box.in_dest_order().narrowed(element_sizes(expr)[DEST]).fused()


def resizes(box: Box) -> bool:
    return box.items[SOURCE] != box.items[DEST]


def in_source(box: Box, dest_bytes: int) -> int:
    """The bytes of the source that so many of the destination come from."""
    return dest_bytes * box.items[SOURCE] // box.items[DEST]


def copy_shader(
    builder: PlanBuilder,
    path: str,
    defines: Mapping[str, int],
    expr: Expr | None,
    binding_count: int,
    *snippets: Snippet,
    table: bytearray | None = None,
) -> tuple[Variant, tuple[Binding, ...]]:
    """The shader, and the bindings that must follow the launch's own. `table` is as in `fuse`."""
    fused = fuse(builder, binding_count, "uint bits, uvec2 channels", table=table, computed=expr)
    source_item, dest_item = element_sizes(expr)
    own = {"FUSED": expr is not None, "SOURCE_ITEM": source_item, "DEST_ITEM": dest_item}
    return Variant.of(path, *snippets, *fused.snippets, **own, **defines), fused.bindings
