"""Loads at a place that only the shader knows, such as a sampler's tap."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from gcbackend.core.box import Box
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.view import View
from gcbackend.expr.terms import Apply, Constant, Expr, Leaf, Load, Table, entry, substituted

_INDEX = np.dtype(np.uint32)


def with_loads_at(
    expr: Expr, loads: Sequence[Load], shape: tuple[int, ...], places: Sequence[str]
) -> Expr:
    """With each of these loads as a table's entry. `places` are a GLSL `uint` for each axis.

    A load's shape may cut the axes finer. Offsets and long strides are constants, never text.
    """
    extents: dict[Hashable, list[int]] = {}
    for buffer, view in loads:
        extents.setdefault((buffer, view.dtype), []).extend(view.extent)

    def looked_up(leaf: Leaf) -> Leaf | Apply:
        if not (isinstance(leaf, Load) and leaf in loads):
            return leaf
        (buffer, view), item = leaf, leaf.view.itemsize
        start, *_, stop = sorted(extents[buffer, view.dtype])
        terms, numbers = ["{0}.x"], [(view.offset - start) // item]
        for place, stride in _steps(view, shape, places):
            if 0 < stride <= VECTOR_BYTES:
                terms.append(f"{place} * {stride // item}u")
            else:
                terms.append(f"{place} * {{{len(numbers)}}}.x")
                numbers.append(stride // item)
        index = Apply(
            " + ".join(terms), tuple(Constant(_INDEX, n % 2**32) for n in numbers), "uint"
        )
        table = Table(buffer, View.dense(view.dtype, [(stop - start) // item], start))
        return entry(table, index)

    return substituted(expr, looked_up)


def _steps(view: View, shape: tuple[int, ...], places: Sequence[str]) -> Iterator[tuple[str, int]]:
    """The place along each of the view's own axes, with its stride."""
    axes = [axis for axis in Box.of(view).axes if axis.size > 1]
    for length, place in zip(shape, places, strict=True):
        within, size = [], 1
        while size < length:
            within.append(axes.pop(0))
            size *= within[-1].size
        for count, (stride,) in Box(tuple(within), (0,), (0,)).fused().axes:
            modulus = f" % {count}u" if size < length else ""
            size //= count
            if stride:
                yield f"({place} / {size}u{modulus})", stride
