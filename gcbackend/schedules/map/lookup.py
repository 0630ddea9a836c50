"""Each element replaced by its entry in a table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import require_castable
from gcbackend.core.plan import Plan
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import ValidRegion
from gcbackend.expr.terms import Constant, Entries, Step, Term
from gcbackend.schedules.bands import Band, part_in
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.launches import binding_capacity
from gcbackend.schedules.map.planning import plan_formula
from gcbackend.schedules.map.pointwise import (
    Part,
    Pointwise,
    check_quantization,
    entry,
    rank_of,
    value_count,
)
from gcbackend.schedules.op import Array, cached
from gcbackend.schedules.reach import Reach


class Table(NamedTuple):
    """A table's description, and its contents unless they come as a second input."""

    info: TensorInfo
    contents: bytes | None = None


class _Lookup(Pointwise):
    shader = "lookup"

    def __init__(
        self,
        x: TensorInfo,
        table: Table,
        quantization: Quantization | None,
        part: Part | None = None,
    ) -> None:
        _check(x, table.info)
        result = TensorInfo(x.shape, table.info.dtype, table.info.quantization, x.layout)
        if result.quantization is not None:
            check_quantization(quantization, result)
        inputs = [x, table.info] if table.contents is None else [x]
        super().__init__("lookup", inputs, result, part)
        self._contents = table.contents
        operand = 1 if table.contents is None else None
        self._entries = Entries(
            result.dtype, range(table.info.nbytes), operand, table.contents or b""
        )

    def reach(self, axis: int) -> Reach | None:
        return super().reach(axis) and Reach((axis, None)[: len(self.inputs)])

    def term(self) -> Term:
        return entry(self._entries, rank_of(self._bits()))

    def plan(self, limits: Limits) -> Plan:
        """A table too large for a binding comes in parts, each of which gives zero for the rest."""
        whole, most, item = self._entries.span, binding_capacity(limits), self.result.dtype.itemsize
        if len(whole) <= most:
            return super().plan(limits)
        operands = range(len(self.inputs) + 1)
        builder = PlanBuilder(len(operands), limits)
        for start in whole[::most]:
            part = self._entries._replace(span=whole[start : start + most])
            bounds = Constant(start // item, len(part.span) // item)
            index = Step("{0} - {1}.x", (rank_of(self._bits()), bounds), "uint")
            term = Step("{1} < {2}.y ? entry_of({0}, {1}) : uvec2(0u)", (part, index, bounds))
            formula = self._formula_of(term)
            plan_formula(builder, formula, operands, self.shader, accumulates=start > 0)
        return builder.finish()

    def _parts_in(self, band: Band, inputs: Sequence[Array]) -> list[Array]:
        return [part_in(band, inputs[0]), *inputs[1:]]

    def compute(self, *inputs: Array) -> Array:
        x, contents = inputs[0], self._contents
        table = inputs[1] if contents is None else np.frombuffer(contents, self.result.dtype)
        return np.asarray(table[x.astype(np.int32) - np.iinfo(x.dtype).min])

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        return super().valid_region(regions[:1])


def _check(x: TensorInfo, table: TensorInfo) -> None:
    if x.dtype.kind not in "iu" or x.dtype.itemsize > 2:
        raise TypeError(
            f"x has dtype {x.dtype}, but lookup takes uint8, int8, uint16 or int16: "
            "cast it, or use gather"
        )
    require_castable(table.dtype, "table")
    if table.shape != (value_count(x.dtype),):
        raise ValueError(
            f"table has shape {table.shape}, but {x.dtype} needs ({value_count(x.dtype)},): "
            "one entry for each value, from the lowest up"
        )
    if table.quantization is not None and table.quantization.axis is not None:
        raise ValueError("table is quantised per axis, but it must have one scale or none")


lookup = cached(_Lookup)
