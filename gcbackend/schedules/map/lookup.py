"""Each element replaced by its entry in a table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gcbackend.core.bindings import binding_capacity
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, require_castable
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import ValidRegion
from gcbackend.core.view import View
from gcbackend.expr.terms import Apply, Constant, Expr, Load, entry
from gcbackend.expr.terms import Table as Entries
from gcbackend.schedules.bands import Band, part_in
from gcbackend.schedules.builder import DeclinedError
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.map.pointwise import (
    Part,
    Pointwise,
    check_quantization,
    rank_of,
    value_count,
)
from gcbackend.schedules.op import cached
from gcbackend.schedules.reach import Reach


class Table(NamedTuple):
    """A table's description, and its contents unless they come as a second input."""

    info: TensorInfo
    contents: bytes | None = None


class _Lookup(Pointwise):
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

    def reach(self, axis: int) -> Reach | None:
        return super().reach(axis) and Reach((axis, None)[: len(self.inputs)])

    def expr(self, *inputs: Load) -> Expr:
        return entry(self._entries(inputs), rank_of(inputs[0]))

    def _entries(self, inputs):
        if self._contents is None:
            return Entries(*inputs[1])
        return Entries(
            self._contents, View.dense(self.result.dtype, (value_count(self.inputs[0].dtype),))
        )

    def assignments(self, sources, dests):
        if len(sources) > 1 and not sources[1].view.is_dense:
            return []
        return [self._windowed(dests[0], self.expr(*(x.load for x in sources)))]

    def plan(self, builder, sources, dests) -> None:
        """A table too large for a binding comes in parts, each of which gives zero for the rest."""
        loads = [x.load for x in sources]
        whole = self._entries(loads)
        if any(x.expr for x in (*sources, *dests)) or not whole.view.is_dense:
            raise DeclinedError
        most = binding_capacity(builder.limits) // whole.view.itemsize
        if whole.view.size <= most:
            return super().plan(builder, sources, dests)
        for start in range(0, whole.view.size, most):
            part = Entries(
                whole.buffer, whole.view.at([range(whole.view.size)[start : start + most]])
            )
            bounds = Constant.pair(start, part.view.size)
            index = Apply("{0} - {1}.x", (rank_of(loads[0]), bounds), "uint")
            expr = Apply(
                "{1} < {2}.y ? {0}({1}) : uvec2(0u)", (part, index, bounds), self.result.dtype
            )
            plan_map(builder, self._windowed(dests[0], expr), accumulates=start > 0)
        return None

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
