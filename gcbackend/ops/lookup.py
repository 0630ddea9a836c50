"""Each element replaced by its entry in a table."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.bindings import binding_capacity
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, require_castable
from gcbackend.core.quantization import Quantization
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Apply, Constant, Expr, Load, Table, entry
from gcbackend.ops.examples import GREY, example
from gcbackend.schedules.bands import Band, part_in
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.map.pointwise import (
    OutputWindow,
    Pointwise,
    check_quantization,
    entries_of,
    host_table,
    rank_of,
)
from gcbackend.schedules.op import cached
from gcbackend.tensors.calls import apply, as_tensors, quantization_of
from gcbackend.tensors.tensor import Tensor


def lookup(x: ArrayLike, table: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """Replace each 8- or 16-bit integer by its entry in a table, whose dtype the result has.

    The table has 256 or 65,536 entries, from x's lowest value up: int8 reads `table[x + 128]`.
    """
    x, table = as_tensors(x, table, out=out)
    return apply(lookup_op(x.info, table.info, None, quantization_of(out)), x, table, out=out)


class _Lookup(Pointwise):
    """The table is a second input, unless the op has its `contents`."""

    def __init__(
        self,
        x: TensorInfo,
        table: TensorInfo,
        contents: bytes | None,
        quantization: Quantization | None,
        window: OutputWindow | None = None,
    ) -> None:
        _check(x, table)
        result = TensorInfo(x.shape, table.dtype, table.quantization, x.layout)
        if result.quantization is not None:
            check_quantization(quantization, result)
        super().__init__("lookup", [x], result, window=window)
        self._contents = None if contents is None else np.frombuffer(contents, table.dtype)
        if contents is None:
            self.inputs = x, table

    def expr(self, x: Load, table: Table) -> Expr:
        return entry(table, rank_of(x))

    def compute(self, x: Array, table: Array) -> Array:
        return entries_of(table, x)

    def assignments(self, sources: Sequence[Operand], dests: Sequence[Operand]) -> list[Assignment]:
        """There is none for a strided table, which is staged."""
        table = self._table_of(sources)
        whole = self._windowed(dests[0], self.expr(sources[0].load, table))
        return [whole] if table.view.is_dense else []

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        """A table too large for a binding comes in parts, each of which gives zero for the rest."""
        table = self._table_of(sources)
        if any(operand.expr for operand in (*sources, *dests)) or not table.view.is_dense:
            raise DeclinedError
        size, most = table.view.size, binding_capacity(builder.limits) // table.view.itemsize
        if size <= most:
            super().plan(builder, sources, dests)
            return
        for start in range(0, size, most):
            part = Table(table.buffer, table.view.at([range(start, min(start + most, size))]))
            bounds = Constant.pair(start, part.view.size)
            index = Apply("{0} - {1}.x", (rank_of(sources[0].load), bounds), "uint")
            code = "{1} < {2}.y ? {0}({1}) : uvec2(0u)"
            expr = Apply(code, (part, index, bounds), self.result.dtype)
            plan_map(builder, self._windowed(dests[0], expr), accumulates=start > 0)

    def _table_of(self, sources: Sequence[Operand]) -> Table:
        return Table(*sources[1].load) if self._contents is None else host_table(self._contents)

    def _computed(self, band: Band, inputs: Sequence[Array]) -> Array:
        table = inputs[1] if self._contents is None else self._contents
        return self.compute(part_in(band, inputs[0]), table)


def _check(x: TensorInfo, table: TensorInfo) -> None:
    if x.dtype.kind not in "iu" or x.dtype.itemsize > 2:
        raise TypeError(
            f"x has dtype {x.dtype}, but lookup takes uint8, int8, uint16 or int16: "
            "cast it, or use gather"
        )
    require_castable(table.dtype, "table")
    if table.shape != (count := 256**x.dtype.itemsize,):
        raise ValueError(
            f"table has shape {table.shape}, but {x.dtype} needs ({count},): "
            "one entry for each value, from the lowest up"
        )
    if table.quantization is not None and table.quantization.axis is not None:
        raise ValueError("table is quantised per axis, but it must have one scale or none")


lookup_op = cached(_Lookup)

EXAMPLES = [example(lookup, "", "uint8", GREY, table=np.arange(256, dtype=np.uint8))]
